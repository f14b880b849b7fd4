#pragma once

// Export and reindex share these functions in order to be resumed and sharded.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jobs/jobs.h"
#include "journal/attempt.h"

namespace widescan::jobs {

/// Throws a usage error if a shard is given `--limit`.
void refuse_limit_of_shard(const Request& request);

/// Shards that start together each read the clock, and all but the first to begin must take its
/// time. So a shard's first `run` may yield: it returns nothing, and runs again.
Outcome run_again_if_yielded(const Request& request,
                             const std::function<std::optional<Outcome>(bool may_yield)>& run);

/// The job as far as the request alone tells. `output` has the facts of how rows are written.
journal::Job job_asked(const Request& request, std::vector<journal::Fact> output);
/// Shards each work out the same id, however they spell the source. Any other job's is random.
std::string new_job_id(const journal::Job& job);
/// Adds what the open source tells, and gives the job its id.
journal::Job job_planned(journal::Job asked, const Plan& plan, const Coverage& coverage,
                         journal::Identity identity = {});

/// Adds the pins of `begun` to the request, if it is the same run. What the request chooses itself,
/// a version or a time, stays.
Request pin_snapshot(Request request, const std::optional<journal::Job>& begun);

struct IdentifiedSource {
  /// It has the pins with which the source was opened, and so must be the one to plan it.
  Request request;
  std::unique_ptr<Source> source;
  journal::Identity identity;
};

/// Opens the source at the version that `begun` read, if the request continues that job.
IdentifiedSource open_to_continue(const Request& request, Context& context,
                                  const std::optional<journal::Job>& begun);

/// Opens the source for a request that may repeat the job `finished`. Returns nothing if it does,
/// though a plan could not show it: the table has gained versions since, or the source is gone.
/// Otherwise the caller compares the two jobs.
std::optional<IdentifiedSource> open_unless_finished(const Request& request, Context& context,
                                                     const journal::Job& asked,
                                                     const journal::Job& finished);

/// Calls deliver() and records its work in the attempt. If that fails, it says how to continue.
Delivery deliver_recorded(const Request& request, Context& context, ScanOptions options, Sink& sink,
                          journal::Attempt& attempt);

/// The plan's summary, with the shard if there is one.
std::string summary_of(const Request& request, const Plan& plan);
/// Says that a shard is done, and which others are not.
void note_missing_shards(Context& context, const std::vector<int>& missing, Outcome& outcome);

}  // namespace widescan::jobs
