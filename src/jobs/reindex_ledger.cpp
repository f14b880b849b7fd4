#include "jobs/reindex_ledger.h"

#include <filesystem>

#include "core/errors.h"
#include "core/strings.h"
#include "expr/instant.h"
#include "jobs/runs.h"
#include "net/url.h"

namespace widescan::jobs {
namespace {

using journal::Job;

bool needs_ledger(const Request& request) {
  return request.run.resume || request.run.shard || !request.run.ledger.empty();
}

/// There is one for each pair of source and target, so that any other change is noticed and
/// refused.
std::optional<std::string> default_folder(const Request& request, const targets::Target& target) {
  const std::optional<std::string> state = state_folder();
  if (!state) return std::nullopt;
  const targets::Identity identity = target.identity();
  const auto folder_for = [&](const std::string& source) {
    const std::string key = fmt::format("{:?} {:?} {:?} {}", source, identity.server, identity.name,
                                        request.run.shard ? request.run.shard->count : 0);
    return fmt::format("{}/reindex-{}", *state, journal::digest(key));
  };

  // The earliest ledgers lie under the source's address as it was spelt.
  const bool is_path = request.source.find("://") == std::string::npos;
  std::string by_spelling =
      folder_for(is_path ? std::filesystem::absolute(request.source).lexically_normal().string()
                         : net::redact(request.source));
  std::error_code unknown;
  if (std::filesystem::exists(by_spelling + "/_ledger.json", unknown)) return by_spelling;
  return folder_for(target.contents().identify_source().name);
}

}  // namespace

std::optional<std::string> state_folder() {
  std::optional<std::string> state = environment("XDG_STATE_HOME");
  if (const auto home = environment("HOME"); home && !(state && state->starts_with('/'))) {
    state = *home + "/.local/state";
  }
  return state ? std::optional(*state + "/widescan") : std::nullopt;
}

ReindexLedger::ReindexLedger(const Request& request, Context& context,
                             const targets::Target& target)
    : request_(request), context_(context) {
  const std::optional<std::string> folder =
      request.run.ledger.empty() ? default_folder(request, target) : request.run.ledger;
  if (!folder) {
    if (!needs_ledger(request)) return;
    throw Error(Fault::kUsage, "neither XDG_STATE_HOME nor HOME says where to keep the ledger",
                "name a folder with --ledger");
  }
  if (std::error_code unknown; std::filesystem::is_regular_file(*folder, unknown)) {
    throw Error(Fault::kUsage, fmt::format("{} is not a folder", *folder),
                "give --ledger the folder that holds _ledger.json, or a new one");
  }
  journal_.emplace(context, *folder, request.settings.destination_storage());
  if (needs_ledger(request)) journal_->refresh();
}

std::optional<Job> ReindexLedger::job_to_continue() const {
  if (!request_.run.resume && !request_.run.shard) return std::nullopt;
  std::optional<Job> begun = journal_->job();
  if (!begun || begun->run_id != request_.run.id) return std::nullopt;
  if (request_.run.resume) return begun;
  // A finished run without a name does not bind the shards that come after it.
  const bool is_over = begun->run_id.empty() && journal_->missing_shards(*begun).empty();
  return begun->shards && !is_over ? begun : std::nullopt;
}

void ReindexLedger::begin(const targets::Target& target) {
  targets::Identity identity = target.identity();
  plan_ = target.contents().plan;
  coverage_.emplace(plan_);
  job_ = job_planned(job_asked(request_, std::move(identity.facts)), *plan_, *coverage_,
                     target.contents().identify_source());
  try {
    if (journal_) start_recording(identity.name);
  } catch (const Error& error) {
    if (needs_ledger(request_) || error.fault() != Fault::kFailed) throw;
    context_.warn(
        fmt::format("this run cannot be resumed: {}; --ledger names another place", error.what()));
    attempt_.reset();
    journal_.reset();
  }
}

void ReindexLedger::start_recording(const std::string& target_name) {
  if (!request_.run.shard && !request_.run.dry_run) journal_->lock();
  journal_->refresh();
  const std::optional<Job> begun = job_to_continue();
  if (const auto change = begun ? job_.change_since(*begun) : std::nullopt) {
    throw Error(Fault::kUsage,
                fmt::format("cannot continue the reindex of {} begun at {}: {}", target_name,
                            begun->started, *change),
                request_.run.shard
                    ? "to start afresh, give every shard a new --run-id, such as the time"
                    : "to start afresh, leave out --resume");
  }
  if (request_.run.dry_run) return;
  if (request_.run.shard && request_.run.ledger.empty()) {
    context_.notice("without a shared --ledger, only shards on this machine see each other");
  }

  if (begun) {
    job_ = *begun;
    continues_ = true;
  } else if (!request_.run.shard || journal_->job().value_or(Job()).id != job_.id) {
    job_.started = journal_->begin(job_, {});
  }
  attempt_.emplace(*journal_, job_, *coverage_, request_.run.shard.value_or(Shard()),
                   journal::Attempt::Output::kDocuments);
  if (begun && (request_.run.resume || !request_.run.id.empty())) attempt_->inherit(context_);
}

targets::JobStart ReindexLedger::job_start() const {
  const std::optional<expr::Nanoseconds> time = expr::parse_instant(job_.started);
  if (!time || *time < 0 || *time > INT64_MAX) {
    throw Error(Fault::kFailed,
                fmt::format("the ledger is damaged: '{:.40}' is not a time", job_.started),
                "to start afresh, leave out --resume");
  }
  return {.time = std::chrono::system_clock::time_point(std::chrono::nanoseconds(*time)),
          .has_other_runs = continues_ || request_.run.shard.has_value()};
}

Outcome ReindexLedger::write_share(Sink& sink) {
  ScanOptions options{.ordered = request_.rows.limit.has_value(), .limit = request_.rows.limit};
  if (options.limit && attempt_)
    options.limit = std::max<int64_t>(0, *options.limit - attempt_->rows());
  const Delivery delivery = attempt_
                                ? deliver_recorded(request_, context_, options, sink, *attempt_)
                                : deliver(context_, plan_, options, sink);
  Outcome outcome{delivery.rows};
  if (!delivery.complete) outcome.status = Outcome::Status::kSkipped;
  if (attempt_) {
    outcome.rows += attempt_->inherited_rows();
    if (attempt_->inherited_rows() > 0) outcome.fields["resumed_rows"] = attempt_->inherited_rows();
    if (delivery.complete) {
      attempt_->finish();
    } else {
      attempt_->save();
    }
  }
  sink.commit();
  return outcome;
}

bool ReindexLedger::has_every_share(Outcome& outcome) {
  if (!request_.run.shard) return true;
  journal_->confirm(job_);
  const std::vector<int> missing = journal_->missing_shards(job_);
  note_missing_shards(context_, missing, outcome);
  if (!missing.empty()) return false;

  int64_t rows = 0;
  for (int shard = 0; shard < request_.run.shard->count; ++shard) {
    journal_->follow(journal_->tip(job_, shard).value_or(""),
                     [&](const journal::Step& step) { rows += step.rows; });
  }
  outcome.fields["total_rows"] = rows;
  return true;
}

void ReindexLedger::close() {
  if (journal_ && !request_.run.shard) journal_->erase(job_, {});
}

}  // namespace widescan::jobs
