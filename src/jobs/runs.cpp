#include "jobs/runs.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "connectors/connectors.h"
#include "core/errors.h"
#include "core/time_now.h"
#include "jobs/flags.h"
#include "jobs/selection.h"
#include "jobs/sources.h"
#include "net/url.h"

namespace widescan::jobs {
namespace {

using config::fact_text;
using journal::Fact;
using journal::Job;

std::string digest_of(const std::vector<Fact>& facts, std::string_view more) {
  std::string text = fmt::format("{:?}", more);
  for (const Fact& fact : facts) text += fmt::format("{:?}", fact.value);
  return journal::digest(text);
}

/// The text is short, however many files the table has.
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

/// The digest that `request` would have if its source were spelt as `source`.
std::string request_digest(const Request& request, const std::vector<Fact>& facts,
                           const std::string& source) {
  std::vector<std::string> terms = {source, request.run.id,
                                    fmt::format("{::?}", request.rows.columns)};
  for (const sources::Connector* connector : connectors::sources()) {
    std::ranges::move(connector->request_terms(request.settings), std::back_inserter(terms));
  }
  return digest_of(facts, fmt::format("{::?}", terms));
}

bool is_pin_option(const std::string& key) {
  if (key == config::kNowOption) return true;
  return std::ranges::any_of(connectors::sources(), [&](const sources::Connector* connector) {
    return std::ranges::count(connector->declaration().pin_options, key) > 0;
  });
}

bool chooses_version(const Options& options) {
  return std::ranges::any_of(connectors::sources(), [&](const sources::Connector* connector) {
    return std::ranges::any_of(connector->declaration().version_options,
                               [&](const std::string& key) { return options.is_given(key); });
  });
}

Request with_pins(Request request, Plan::Pins pins) {
  for (const auto& [key, value] : pins) {
    // Whoever can write a ledger must not get to choose a server, say.
    if (is_pin_option(key)) continue;
    throw Error(Fault::kFailed,
                fmt::format("the ledger is damaged: the option '{:.40}' pins nothing", key),
                "to start afresh, leave out --resume, and give an export --overwrite");
  }
  Options& options = request.settings.options;
  if (chooses_version(options)) {
    std::erase_if(pins, [](const auto& pin) { return pin.first != config::kNowOption; });
  }
  options = options.over(pins);
  return request;
}

IdentifiedSource open_and_identify(Request request, Context& context) {
  request.run.has_ledger = true;
  sources::OpenSource opened = open_identified(request, context);
  return {request, std::move(opened.source), opened.identify()};
}

bool source_is_gone(const Request& request, Context& context, const Job& finished) {
  const auto gone = connectors::identify_if_gone(request.source, request.settings, context);
  // The earliest ledgers have only the spelling, which is evidence where it is the canonical one.
  return gone &&
         gone->name == (finished.identity.name.empty() ? finished.source : finished.identity.name);
}

/// Whether the table still has the version that `finished` read, with the same files.
bool has_version_of(const Request& request, Context& context, const Job& asked,
                    const Job& finished) {
  try {
    const auto [pinned, source, identity] =
        open_and_identify(with_pins(request, finished.pins), context);
    const auto plan = plan_rows(pinned, *source, selected_columns(pinned, *source));
    return !job_planned(asked, *plan, Coverage(plan), identity).change_since(finished);
  } catch (const Error& error) {
    if (error.fault() != Fault::kUsage) throw;
    return false;
  }
}

}  // namespace

void refuse_limit_of_shard(const Request& request) {
  if (request.run.shard && request.rows.limit) {
    throw Error(Fault::kUsage, "shards cannot share a --limit", "leave out one of the two");
  }
}

Outcome run_again_if_yielded(const Request& request,
                             const std::function<std::optional<Outcome>(bool may_yield)>& run) {
  const std::optional<Outcome> outcome = run(/*may_yield=*/request.run.shard.has_value());
  return outcome ? *outcome : run(/*may_yield=*/false).value();
}

Job job_asked(const Request& request, std::vector<Fact> output) {
  const std::optional<Shard>& shard = request.run.shard;
  Job job{.started = time_now(),
          .source = net::redact(request.source),
          .shards = shard ? std::optional(shard->count) : std::nullopt,
          .run_id = request.run.id};
  job.facts = {{"the number of shards", fact_text(job.shards)}};
  for (const Flag& flag : flags()) {
    if (flag.fact) job.facts.push_back({std::string(flag.fact_name), flag.fact(request)});
  }
  std::ranges::move(output, std::back_inserter(job.facts));
  const Options& options = request.settings.options;
  for (const sources::Connector* connector : connectors::sources()) {
    for (const std::string& key : connector->declaration().value_options) {
      if (options.is_given(key)) job.options[key] = options.peek(key);
    }
  }
  job.request = request_digest(request, job.facts, job.source);
  return job;
}

std::string new_job_id(const Job& job) {
  return job.shards ? digest_of(job.facts, job.run_id) : store::unique_token();
}

Job job_planned(Job asked, const Plan& plan, const Coverage& coverage, journal::Identity identity) {
  Job job = std::move(asked);
  job.snapshot = plan.snapshot();
  job.pins = plan.pins();
  std::vector<std::string> columns;
  const std::shared_ptr<arrow::Schema> schema = plan.schema();
  for (const auto& field : schema->fields()) columns.push_back(field->ToString());
  job.facts.push_back({"the list of columns", fmt::format("{}", fmt::join(columns, ", "))});
  job.facts.push_back({"the snapshot", fact_text(job.snapshot)});
  job.facts.push_back({journal::kRangesFact, describe(coverage)});
  if (const auto now = job.pins.find(config::kNowOption); now != job.pins.end()) {
    job.facts.push_back({"the time of now()", now->second});
  }
  job.id = new_job_id(job);

  job.identity = std::move(identity);
  if (std::string& file = job.identity.file; !file.empty()) {
    for (const Coverage::Stretch& range : coverage.stretches()) {
      file += fmt::format(" {} {}", range.positions.begin, range.positions.end);
    }
    file = journal::digest(file);
  }
  return job;
}

Request pin_snapshot(Request request, const std::optional<Job>& begun) {
  const bool continues =
      begun && begun->run_id == request.run.id && (request.run.resume || begun->shards);
  if (!continues) return request;
  return with_pins(std::move(request), begun->pins);
}

IdentifiedSource open_to_continue(const Request& request, Context& context,
                                  const std::optional<Job>& begun) {
  const Request pinned = pin_snapshot(request, begun);
  try {
    return open_and_identify(pinned, context);
  } catch (const Error& error) {
    if (error.fault() != Fault::kUsage || !begun || begun->pins.empty()) throw;
    // The version may be missing because this is another table, which the caller will then say.
    IdentifiedSource latest = open_and_identify(request, context);
    if (latest.identity.creation == begun->identity.creation) throw;
    context.warn(error.what());
    return latest;
  }
}

std::optional<IdentifiedSource> open_unless_finished(const Request& request, Context& context,
                                                     const Job& asked, const Job& finished) {
  if (request_digest(request, asked.facts, finished.source) != finished.request ||
      asked.options != finished.options) {
    return open_and_identify(request, context);
  }
  IdentifiedSource opened;
  try {
    opened = open_and_identify(request, context);
  } catch (const Error& error) {
    if (error.fault() != Fault::kUsage || !source_is_gone(request, context, finished)) throw;
    context.warn(fmt::format("the source is gone: {}", error.what()));
    return std::nullopt;
  }
  const journal::Identity& identity = opened.identity;
  if (finished.pins.empty() || identity.change_since(finished.identity)) return opened;
  // The version that was read may have expired, so the table's creation is the first evidence.
  const bool is_the_same_table =
      !identity.creation.empty() && identity.creation == finished.identity.creation;
  if (is_the_same_table || has_version_of(request, context, asked, finished)) return std::nullopt;
  return opened;
}

Delivery deliver_recorded(const Request& request, Context& context, ScanOptions options, Sink& sink,
                          journal::Attempt& attempt) {
  try {
    return deliver(context, attempt.remaining(), options, sink, &attempt);
  } catch (const Error&) {
    // A stopped job does not outwait the ledger's server. A shard may yet find its job published.
    if (!request.run.shard) context.fail(std::current_exception());
    if (attempt.rows() > 0 && attempt.try_save()) {
      context.notice(fmt::format("the ledger has {} rows; to continue, run the same command{}",
                                 attempt.rows(), request.run.resume ? " again" : " with --resume"));
    }
    throw;
  }
}

std::string summary_of(const Request& request, const Plan& plan) {
  if (!request.run.shard) return plan.summary();
  return fmt::format("shard {}/{} of {}", request.run.shard->index, request.run.shard->count,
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
