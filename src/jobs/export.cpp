#include <fmt/ranges.h>

#include <algorithm>

#include "core/errors.h"
#include "core/shares.h"
#include "core/transfer.h"
#include "jobs/jobs.h"
#include "jobs/runs.h"
#include "jobs/selection.h"
#include "jobs/sources.h"
#include "sinks/files/file_sink.h"
#include "sinks/files/folder.h"
#include "sinks/files/part_names.h"
#include "store/temp_file.h"

namespace widescan::jobs {
namespace {

bool is_folder(const files::SinkOptions& options) {
  return options.destination.kind == files::Destination::Kind::kFolder;
}

std::vector<journal::Fact> output_facts(const Request& request, const files::SinkOptions& options) {
  std::vector<journal::Fact> facts = files::facts_of(options);
  const std::optional<bool> ordered = request.rows.ordered;
  facts.push_back({"--ordered", ordered ? fmt::to_string(*ordered) : "default"});
  return facts;
}

std::shared_ptr<const Plan> plan_export(const Request& request, const Source& source) {
  return plan_rows(request, source, selected_columns(request, source));
}

std::string plan_line(const Request& request, const files::SinkOptions& options, const Plan& plan) {
  std::string to = options.destination.describe();
  if (!options.partition_by.empty())
    to += fmt::format(", partitioned by {}", fmt::join(options.partition_by, ", "));
  return fmt::format("export to {}: {}", to, summary_of(request, plan));
}

Outcome export_to_stream(const Request& request, Context& context, files::SinkOptions options) {
  const std::unique_ptr<Source> source = open_source(request, context);
  const std::shared_ptr<const Plan> plan =
      share_of(plan_export(request, *source), request.run.shard);

  context.memory().expect_scan(*plan);
  options.schema = plan->schema();
  std::unique_ptr<Sink> sink;
  if (request.run.dry_run) {
    files::check_destination(context, options);
  } else {
    sink = files::open_file_sink(context, options);
  }
  if (auto dry_run = announce(request, context, plan_line(request, options, *plan)))
    return *dry_run;

  try {
    return with_snapshot({transfer(context, plan, scan_options(request, *source), *sink)},
                         plan->snapshot());
  } catch (const files::OutputClosed&) {
    return {.rows = context.counters().rows_written, .status = Outcome::Status::kOutputClosed};
  }
}

class FolderExport {
 public:
  FolderExport(const Request& request, Context& context, files::SinkOptions options)
      : request_(request),
        context_(context),
        options_(std::move(options)),
        asked_(job_asked(request, output_facts(request, options_))),
        folder_(context, options_.destination.address,
                {request.run.shard, request.run.resume, options_.overwrite}, options_.storage) {}

  /// With `may_yield`, it returns nothing if it cannot begin, having written nothing.
  std::optional<Outcome> run(bool may_yield) {
    const journal::Job* finished = folder_.finished_job(asked_);
    const std::optional<IdentifiedSource> opened =
        finished != nullptr ? open_unless_finished(request_, context_, asked_, *finished)
                            : open_to_continue(request_, context_, folder_.unfinished_job());
    if (!opened) return published_earlier();
    const std::shared_ptr<const Plan> plan = plan_export(opened->request, *opened->source);
    partition_keys_ = files::partition_keys(options_, *plan->schema());
    Coverage coverage(plan);
    journal::Job job = job_planned(asked_, *plan, coverage, opened->identity);
    request_.settings.options.refuse_unused();
    if (request_.run.dry_run) {
      if (!folder_.check(job)) return published_earlier();
      return Outcome{.text = plan_line(request_, options_, *plan) + "\n"};
    }

    may_yield = may_yield && plan->pins().contains(config::kNowOption);
    try {
      if (folder_.begin(std::move(job), std::move(coverage))) {
        may_yield = false;
        return write_share(*opened->source, *plan) ? publish(*plan) : incomplete();
      }
    } catch (const Error&) {
      if (may_yield && !context_.cause()) return std::nullopt;
      // Whoever publishes deletes the ledger and the hidden files, also under a slower attempt.
      if (request_.run.shard && !context_.cause() && folder_.is_published()) return published();
      context_.fail(std::current_exception());  // Then cleaning up does not outwait a server.
      throw;
    }
    return published_earlier();
  }

 private:
  /// Returns whether the share is complete, and so has its receipt.
  bool write_share(const Source& source, const Plan& plan) {
    journal::Attempt& attempt = folder_.attempt();
    context_.memory().expect_scan(plan);
    files::SinkOptions options = options_;
    options.schema = plan.schema();
    options.folder = &folder_;
    const auto sink = attempt.has_receipt() ? nullptr : files::open_file_sink(context_, options);
    context_.observer().on_start(plan_line(request_, options_, plan));
    if (!sink) return true;

    ScanOptions scanning = scan_options(request_, source);
    if (scanning.limit) scanning.limit = std::max<int64_t>(0, *scanning.limit - attempt.rows());
    if (!deliver_recorded(request_, context_, scanning, *sink, attempt).complete) return false;
    sink->commit();
    return true;
  }

  Outcome publish(const Plan& plan) {
    const std::vector<int> missing =
        folder_.publish({request_.rows.where, request_.rows.limit, plan.summary(),
                         options_.destination.format.name(), plan.schema()},
                        partition_keys_);
    const journal::Attempt& attempt = folder_.attempt();
    Outcome outcome =
        missing.empty() ? published() : with_snapshot({attempt.rows()}, plan.snapshot());
    if (request_.run.shard) note_missing_shards(context_, missing, outcome);
    if (attempt.inherited_rows() > 0) outcome.fields["resumed_rows"] = attempt.inherited_rows();
    return outcome;
  }

  Outcome incomplete() {
    folder_.attempt().save();
    context_.warn(fmt::format("{} gets no manifest{} until --resume has read what was skipped",
                              folder_.name(),
                              folder_.reveal_parts() ? "" : ", and its parts stay hidden,"));
    return {.rows = folder_.attempt().rows(), .status = Outcome::Status::kSkipped};
  }

  Outcome published_earlier() {
    folder_.check_published(/*reads_parts=*/!request_.run.dry_run);
    const std::string news =
        fmt::format("{} holds this export already, as read from {} to {}", folder_.name(),
                    folder_.manifest().first_read, folder_.manifest().last_read);
    if (request_.run.dry_run) return {.text = news + "\n"};
    context_.warn(fmt::format(
        "nothing was exported: {}; to replace it, pass --overwrite and a new --run-id", news));
    return published();
  }

  Outcome published() {
    folder_.tidy();
    Outcome outcome;
    for (const journal::Part& part : folder_.manifest().parts) {
      if (files::is_part_of(request_.run.shard, part.name)) outcome.rows += part.rows;
    }
    if (request_.run.shard) {
      outcome.fields = {{"shards_missing", int64_t{0}}, {"total_rows", folder_.manifest().rows()}};
    }
    return with_snapshot(std::move(outcome), folder_.manifest().job.snapshot);
  }

  const Request& request_;
  Context& context_;
  const files::SinkOptions options_;
  const journal::Job asked_;
  files::Folder folder_;
  std::shared_ptr<arrow::Schema> partition_keys_;
};

}  // namespace

Outcome run_export(const Request& request, Context& context) {
  files::SinkOptions options =
      files::choose_options(request.destination.to, request.settings.get<files::Flags>());
  options.storage = request.settings.destination_storage();
  options.temp_dir = request.settings.temp_dir;
  store::check_temp_dir(options.temp_dir);
  if (!is_folder(options)) {
    if (request.run.resume || !request.run.id.empty()) {
      throw Error(Fault::kUsage, "--resume and --run-id apply to a folder of parts",
                  "give --to a folder, such as out/");
    }
    return export_to_stream(request, context, std::move(options));
  }
  refuse_limit_of_shard(request);
  return run_again_if_yielded(request, [&](bool may_yield) {
    return FolderExport(request, context, options).run(may_yield);
  });
}

}  // namespace widescan::jobs
