#pragma once

// What export and reindex share in order to be resumed and sharded.

#include <optional>
#include <string>
#include <vector>

#include "jobs/jobs.h"
#include "journal/attempt.h"

namespace widescan::jobs {

/// The job as far as the request alone tells. `output` has the facts of how rows are written.
journal::Job job_asked(const Request& request, std::vector<journal::Fact> output);
/// Adds what the open source tells, and gives the job its id.
journal::Job job_planned(journal::Job asked, const Plan& plan, const Coverage& coverage);

/// The request with the pins of `begun`, if it is the same run and chooses no snapshot itself.
Request pin_snapshot(Request request, const std::optional<journal::Job>& begun);

/// deliver() into the attempt. If that fails, it says how to continue.
Delivery deliver_recorded(const Request& request, Context& context, ScanOptions options, Sink& sink,
                          journal::Attempt& attempt);

/// The plan's summary, with the shard if there is one.
std::string summary_of(const Request& request, const Plan& plan);
/// Says that a shard is done, and which others are not.
void note_missing_shards(Context& context, const std::vector<int>& missing, Outcome& outcome);

}  // namespace widescan::jobs
