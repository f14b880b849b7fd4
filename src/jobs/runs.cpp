#include "jobs/runs.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "core/errors.h"
#include "net/url.h"
#include "sources/paimon/time_travel.h"

namespace widescan::jobs {
namespace {

using journal::Fact;
using journal::Job;

template <typename Number>
std::string text_of(std::optional<Number> number) {
  return number ? std::to_string(*number) : "none";
}

std::string digest_of(const std::vector<Fact>& facts, std::string_view more) {
  std::string text = fmt::format("{:?}", more);
  for (const Fact& fact : facts) text += fmt::format("{:?}", fact.value);
  return journal::digest(text);
}

/// Short, however many files the table has.
std::string describe(const Coverage& coverage) {
  std::string digest;
  for (const Coverage::Stretch& range : coverage.stretches()) {
    digest = journal::digest(
        fmt::format("{} {} {} {}", digest, range.positions.begin, range.positions.end, range.unit));
  }
  if (coverage.stretches().size() == 1) {
    return fmt::format("{}, digest {}", coverage.stretches().front().unit, digest);
  }
  return fmt::format("{} ranges, digest {}", coverage.stretches().size(), digest);
}

}  // namespace

Job job_asked(const Request& request, std::vector<Fact> output) {
  if (!request.run_id.empty() && !request.shard) throw usage_error("--run-id needs --shard");
  Job job{.started = journal::time_now(),
          .source = net::redact(request.source),
          .shards = request.shard ? std::optional(request.shard->count) : std::nullopt,
          .run_id = request.run_id};
  job.facts = {{"the number of shards", text_of(job.shards)},
               {"the filter (--where)", request.where},
               {"--label", fmt::format("{::?}", request.labels)},
               {"--limit", text_of(request.limit)},
               {"--per-partition-limit", text_of(request.per_partition_limit)}};
  std::ranges::move(output, std::back_inserter(job.facts));

  std::vector<std::string> rest = {job.source, job.run_id, fmt::format("{::?}", request.columns),
                                   request.raw_files ? "raw" : ""};
  for (const char* key : paimon::kSnapshotOptions) rest.push_back(request.options.peek(key));
  rest.push_back(request.options.peek(paimon::kBranchOption));
  if (request.options.is_given(paimon::kSchemaIdOption)) {
    rest.push_back(request.options.peek(paimon::kSchemaIdOption));
  }
  job.request = digest_of(job.facts, fmt::format("{::?}", rest));
  return job;
}

Job job_planned(Job asked, const Plan& plan, const Coverage& coverage) {
  Job job = std::move(asked);
  job.snapshot = plan.snapshot();
  job.pins = plan.pins();
  std::vector<std::string> columns;
  const std::shared_ptr<arrow::Schema> schema = plan.schema();
  for (const auto& field : schema->fields()) columns.push_back(field->ToString());
  job.facts.push_back({"the list of columns", fmt::format("{}", fmt::join(columns, ", "))});
  job.facts.push_back({"the snapshot", text_of(job.snapshot)});
  job.facts.push_back({"the table or its set of files", describe(coverage)});
  job.id = job.shards ? digest_of(job.facts, job.run_id) : store::unique_token();
  return job;
}

Request pin_snapshot(Request request, const std::optional<Job>& begun) {
  const auto is_given = [&](const char* key) { return request.options.is_given(key); };
  if (begun && begun->run_id == request.run_id && (request.resume || begun->shards) &&
      std::ranges::none_of(paimon::kSnapshotOptions, is_given)) {
    request.options = request.options.over(begun->pins);
  }
  return request;
}

Delivery deliver_recorded(const Request& request, Context& context, ScanOptions options, Sink& sink,
                          journal::Attempt& attempt) {
  try {
    return deliver(context, attempt.remaining(), options, sink, &attempt);
  } catch (const Error&) {
    // A stopped job does not outwait the ledger's server. A shard may yet find its job published.
    if (!request.shard) context.fail(std::current_exception());
    if (attempt.rows() > 0 && attempt.try_save()) {
      context.notice(fmt::format("the ledger has {} rows; to continue, run the same command{}",
                                 attempt.rows(), request.resume ? " again" : " with --resume"));
    }
    throw;
  }
}

std::string summary_of(const Request& request, const Plan& plan) {
  if (!request.shard) return plan.summary();
  return fmt::format("shard {}/{} of {}", request.shard->index, request.shard->count,
                     plan.summary());
}

void note_missing_shards(Context& context, const std::vector<int>& missing, Outcome& outcome) {
  constexpr size_t kMostNamed = 20;
  outcome.fields["shards_missing"] = std::ssize(missing);
  if (missing.empty()) return;
  context.notice(
      fmt::format("this shard is done; the job still waits for {}{}",
                  fmt::join(std::span(missing).first(std::min(missing.size(), kMostNamed)), ", "),
                  missing.size() > kMostNamed ? " and more" : ""));
}

}  // namespace widescan::jobs
