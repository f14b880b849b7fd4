#include "jobs/reindex.h"

#include "core/errors.h"
#include "core/shares.h"
#include "jobs/reindex_ledger.h"
#include "jobs/runs.h"
#include "jobs/selection.h"
#include "jobs/verify.h"
#include "verify/distinct_keys.h"
#include "verify/noting_sink.h"

namespace widescan::jobs {
namespace {

using Purpose = targets::OpenArguments::Purpose;
using Status = Outcome::Status;

/// A rebuild copies, and may have to keep the keys that it has written.
constexpr Division kRebuildingDivision{
    .source = 1. / 3, .metadata = 1. / 5, .sink = 1. / 3, .work = 1. / 8};

verify::ComparisonOptions options_of_repair(const Request& request, bool is_read_back) {
  return {.repair = true,
          .allow_mass_delete = request.repair.allow_mass_delete,
          .temp_dir = request.settings.temp_dir,
          .is_second_reading = true,
          .is_read_back = is_read_back};
}

/// Adds the outcome of a repair to that of the rebuild, whose rows stay the ones that count.
void add_repair(Context& context, const Outcome& repair, Outcome& outcome) {
  outcome.text += repair.text;
  outcome.shortfall = repair.shortfall;
  outcome.fields.insert(repair.fields.begin(), repair.fields.end());
  const bool has_skipped = context.counters().named_values()["skipped"] > 0;
  outcome.status = has_skipped ? Status::kSkipped : repair.status;
}

/// Writes this run's share of a target, and finds out whether the whole job is complete.
class Rebuild {
 public:
  /// Reserves its floors, so that a limit that is too small fails before anything is created.
  Rebuild(const Request& request, Context& context, targets::Target& target, ReindexLedger& ledger)
      : request_(request), context_(context), target_(target), ledger_(ledger) {
    const targets::Publication publication = target.publication();
    context.memory().expect_scan(*target.contents().plan);
    if (target.contents().plan_keys) context.memory().work.need(verify::Tally::kLeastBytes);
    if (publication.needs_repair || publication.needs_read_back) verify::expect_comparison(context);
    sink_ = target.open_sink();
    if (target.contents().plan_keys) keys_.emplace(context, target, request.settings.temp_dir);
    // A repair of the whole target finds all that this would.
    if (publication.needs_read_back && !publication.needs_repair) prepare_read_back();
  }

  Outcome write_share() {
    verify::NotingSink sink(*sink_, [&](const arrow::RecordBatch& entries) {
      if (keys_ && ledger_.writes_every_row()) keys_->add(entries);
      if (read_back_ && ledger_.writes_whole_share()) read_back_->add_source_entries(entries);
    });
    Outcome outcome = ledger_.write_share(sink);
    target_.confirm();
    outcome.rows -= sink_->skipped_rows();
    sink_.reset();  // A repair needs its memory.
    if (read_back_ && outcome.status == Status::kComplete) {
      Outcome repair;
      run_comparison(request_, *read_back_, /*repairs=*/true, repair);
      add_repair(context_, repair, outcome);
    }
    return outcome;
  }

  /// Call it once every share is complete. Throws if rows have replaced one another, and returns
  /// false if a skip leaves that open.
  bool confirm_distinct_keys() {
    if (!keys_) return true;
    if (!ledger_.writes_every_row() && !keys_->add_from_source()) return false;
    keys_->finish();
    return true;
  }

 private:
  void prepare_read_back() {
    const verify::ComparisonOptions options = options_of_repair(request_, /*is_read_back=*/true);
    targets::Audit audit =
        std::move(target_.open_audits(verify::audit_options(context_, options)).front());
    audit.source = share_of(audit.source, request_.run.shard);
    read_back_.emplace(context_, std::move(audit), options);
  }

  const Request& request_;
  Context& context_;
  targets::Target& target_;
  ReindexLedger& ledger_;
  std::unique_ptr<targets::EntrySink> sink_;
  std::optional<verify::DistinctKeys> keys_;
  std::optional<verify::Comparison> read_back_;
};

/// Mends what live writers or other shards got wrong together with this run, anywhere in the
/// target.
void repair_whole(const Request& request, Context& context, targets::Target& target,
                  bool is_read_back, Outcome& outcome) {
  context.notice(is_read_back ? "looking for keys that several shards wrote"
                              : "looking for live writes that the reindex overwrote");
  context.memory().divide(kComparingDivision);
  add_repair(
      context,
      compare_with_source(request, context, target, options_of_repair(request, is_read_back)),
      outcome);
}

/// A target that is known to lack rows is not for readers.
void publish_if_complete(const Request& request, Context& context, targets::Target& target,
                         Outcome& outcome) {
  const targets::Publication publication = target.publication();
  std::string_view obstacle = "the rebuild is incomplete";
  const bool joins_shards = publication.needs_joint_read_back && request.run.shard;
  if (outcome.status == Status::kComplete && (publication.needs_repair || joins_shards)) {
    repair_whole(request, context, target, !publication.needs_repair, outcome);
    obstacle = "the repair is incomplete";
  }
  const bool is_complete = outcome.status == Status::kComplete;
  if (is_complete) outcome.text += target.publish();

  if (publication.summary_field.empty()) return;
  outcome.fields[publication.summary_field] = is_complete;
  if (is_complete) return;
  outcome.shortfall = fmt::format("{}: {}", publication.denial, obstacle);
  context.warn(outcome.shortfall);
}

/// With `may_yield`, it returns nothing if it cannot begin, having written no row.
std::optional<Outcome> try_reindex(const Request& request, Context& context,
                                   const TargetOpener& open, std::string_view action,
                                   bool may_yield) {
  std::unique_ptr<targets::Target> target = open(request);
  ReindexLedger ledger(request, context, *target);
  if (const auto begun = ledger.job_to_continue();
      begun && begun->pins != target->contents().plan->pins()) {
    target.reset();  // Its plan may hold memory that the next one needs.
    target = open(pin_snapshot(request, begun));
  }
  const targets::Identity identity = target->identity();
  const std::string summary = fmt::format("{} {} at {}: {}", action, identity.name, identity.server,
                                          summary_of(request, *target->contents().plan));

  std::optional<Rebuild> rebuild(std::in_place, request, context, *target, ledger);
  if (!request.run.dry_run) target->create();
  try {
    ledger.begin(*target);
  } catch (const Error&) {
    if (may_yield && target->contents().plan->pins().contains(config::kNowOption))
      return std::nullopt;
    throw;
  }
  target->start(ledger.job_start());
  if (auto dry_run = announce(request, context, summary)) return dry_run;

  Outcome outcome = rebuild->write_share();
  if (outcome.status == Status::kComplete) {
    if (!ledger.has_every_share(outcome)) return outcome;
    if (request.run.shard) target->refresh();  // This shows what the other shards wrote last.
    if (!rebuild->confirm_distinct_keys()) outcome.status = Status::kSkipped;
  }
  rebuild.reset();  // A repair needs its memory.
  publish_if_complete(request, context, *target, outcome);
  // Until then, --resume repeats only these last steps.
  if (outcome.status == Status::kComplete) ledger.close();
  return outcome;
}

}  // namespace

TargetOpener opener(Context& context, Purpose purpose) {
  return
      [&context, purpose](const Request& pinned) { return open_target(pinned, context, purpose); };
}

Outcome reindex(const Request& given, Context& context, const TargetOpener& open,
                std::string_view action) {
  context.memory().divide(kRebuildingDivision);
  Request request = given;
  // The default ledger is not shared with shards on other machines.
  request.run.has_ledger = !request.run.ledger.empty();
  return run_again_if_yielded(request, [&](bool may_yield) {
    return try_reindex(request, context, open, action, may_yield);
  });
}

Outcome run_reindex(const Request& request, Context& context) {
  return reindex(request, context, opener(context, Purpose::kRebuild));
}

Outcome run_discard(const Request& request, Context& context) {
  return reindex(request, context, opener(context, Purpose::kDiscard), "discard");
}

}  // namespace widescan::jobs
