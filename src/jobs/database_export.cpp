#include <algorithm>

#include "core/errors.h"
#include "core/units.h"
#include "jobs/databases.h"
#include "journal/journal.h"
#include "journal/manifest.h"
#include "lake/database_manifest.h"
#include "net/url.h"
#include "sinks/files/file_sink.h"
#include "sinks/files/folder.h"
#include "sinks/files/part_names.h"

namespace widescan::jobs {
namespace {

using journal::Job;
using journal::kManifestName;
using lake::DatabaseManifest;
using Table = sources::Database::Table;

Job job_of(const Request& request, const files::SinkOptions& options,
           const sources::Database& database) {
  std::vector<journal::Fact> facts = files::facts_of(options);
  facts.push_back({"the schema's checksum", journal::digest(database.schema)});
  return database_job(request, database.identity, std::move(facts));
}

class DatabaseExport {
 public:
  DatabaseExport(const Request& request, Context& context, files::SinkOptions options)
      : request_(request),
        context_(context),
        options_(std::move(options)),
        database_(open_database(request, context)),
        asked_(job_of(request, options_, database_)),
        journal_(context, options_.destination.address, options_.storage) {}

  Outcome run() {
    if (admit() == Verdict::kPublished) return published_earlier();
    // A flag that suits only some tables must fail before the first is written.
    Outcome plans;
    for (const Table& table : database_.tables) {
      Request trial = request_for(table);
      trial.run.dry_run = true;
      plans.text += run_for_table(run_export, table.name, trial, context_).text;
    }
    if (request_.run.dry_run) return plans;

    if (!request_.run.shard) journal_.lock();
    const Verdict verdict = admit();
    if (verdict == Verdict::kPublished) return published_earlier();
    if (verdict == Verdict::kBegin) job_.started = journal_.begin(job_, {});
    context_.observer().on_start(fmt::format("export to {}: {} of {}", name(),
                                             counted(std::ssize(database_.tables), "table"),
                                             database_.identity.name));
    Outcome outcome = export_tables();
    if (outcome.status == Outcome::Status::kComplete) publish_if_complete(outcome);
    return outcome;
  }

 private:
  enum class Verdict { kBegin, kContinue, kPublished };

  std::string name() const { return net::redact(journal_.folder()); }

  /// Looks at the folder, and chooses the job to run there. It looks in the order in which shards
  /// write, so that no table's folder is seen without its explanation.
  Verdict admit() {
    const store::Listing listing = journal_.store().list(journal_.folder(), {});
    journal_.refresh();
    std::optional<Job> begun = journal_.job();
    read_manifest(listing, begun);
    if (begun && manifest_ && begun->id == manifest_->job.id) begun.reset();

    const Request::Run& run = request_.run;
    job_ = asked_;
    if (begun && begun->run_id == run.id && (run.resume || (run.shard && begun->shards))) {
      if (const std::optional<std::string> change = asked_.change_since(*begun)) {
        throw Error(Fault::kUsage,
                    fmt::format("cannot continue the export begun in {} at {}: {}", name(),
                                begun->started, *change),
                    afresh_hint());
      }
      job_ = *begun;
      return Verdict::kContinue;
    }
    if (manifest_ && manifest_->job.run_id == run.id && (run.resume || run.shard) &&
        !asked_.change_since(manifest_->job)) {
      // Such a shard cannot tell an export that it should replace from the one it is part of.
      if (options_.overwrite && !run.resume && run.id.empty()) throw not_empty_error();
      job_ = manifest_->job;
      return Verdict::kPublished;
    }
    if (!options_.overwrite && !is_empty(listing)) {
      if (!begun) throw not_empty_error();
      throw Error(Fault::kUsage,
                  fmt::format("the folder {} is not empty: it holds an export begun at {}", name(),
                              begun->started),
                  fmt::format("continue it with --resume and the same flags; {}", afresh_hint()));
    }
    return Verdict::kBegin;
  }

  void read_manifest(const store::Listing& listing, const std::optional<Job>& begun) {
    manifest_.reset();
    try {
      manifest_ = DatabaseManifest::read(journal_.store(), journal_.folder());
    } catch (const Error& error) {
      if (!options_.overwrite || error.fault() != Fault::kFailed) throw;
    }
    const bool has_parts = std::ranges::any_of(listing.objects, [](const store::Object& file) {
      return journal::is_part_name(store::base_name(file.address));
    });
    if (has_parts || (begun && !is_database_job(*begun))) {
      throw Error(
          Fault::kUsage,
          fmt::format("the folder {} is not empty: it holds an export of one table", name()),
          "choose another folder");
    }
  }

  static bool is_empty(const store::Listing& listing) {
    const auto is_ignored = [](std::string_view address) {
      const std::string_view name = store::base_name(address);
      return store::is_hidden_folder(name) && name != kManifestName;
    };
    return std::ranges::all_of(listing.folders, is_ignored) &&
           std::ranges::all_of(listing.objects, is_ignored, &store::Object::address);
  }

  std::string afresh_hint() const {
    return request_.run.shard
               ? "to replace it, give every shard --overwrite and a new --run-id, such as the time"
               : "to replace it, pass --overwrite without --resume";
  }

  Error not_empty_error() const {
    return {Fault::kUsage, fmt::format("the folder {} is not empty", name()), afresh_hint()};
  }

  Request request_for(const Table& table) const {
    Request own = request_;
    own.source = table_address(request_.source, table.name);
    own.rows.columns = table.columns;
    own.destination.to = journal_.address(table.name) + '/';
    own.run.id = run_id_of_tables(job_);
    own.settings.started = job_.started;
    return own;
  }

  /// Returns the table's rows if this job has published it, and then checks its parts.
  std::optional<int64_t> rows_if_finished(const Table& table) {
    files::Folder folder(context_, journal_.address(table.name) + '/',
                         {request_.run.shard, /*resume=*/true}, options_.storage);
    const Job* const finished = folder.finished_job(job_);
    if (finished == nullptr || finished->run_id != run_id_of_tables(job_)) return std::nullopt;
    folder.check_published(/*reads_parts=*/true);
    folder.tidy();
    int64_t rows = 0;
    for (const journal::Part& part : folder.manifest().parts) {
      if (files::is_part_of(request_.run.shard, part.name)) rows += part.rows;
    }
    return rows;
  }

  Outcome export_tables() {
    Outcome outcome{.fields = {{"tables", std::ssize(database_.tables)}}};
    for (const Table& table : database_.tables) {
      if (const std::optional<int64_t> rows = rows_if_finished(table)) {
        add_outcome({.rows = *rows, .fields = {{"resumed_rows", *rows}}}, outcome);
      } else {
        add_outcome(run_for_table(run_export, table.name, request_for(table), context_), outcome);
      }
      // An earlier export is whole only until one of its tables is replaced.
      if (std::exchange(manifest_, std::nullopt)) {
        journal_.outputs().remove(journal_.address(kManifestName));
      }
    }
    outcome.fields.erase("total_rows");
    return outcome;
  }

  /// Of several shards, the last to finish finds every table published.
  void publish_if_complete(Outcome& outcome) {
    DatabaseManifest manifest{job_, database_.schema_file, journal::digest(database_.schema)};
    std::vector<std::string> folders;
    folders.reserve(database_.tables.size());
    for (const Table& table : database_.tables) folders.push_back(journal_.address(table.name));
    const auto add = [&](size_t index, const std::optional<journal::Manifest>& own) {
      if (!own || own->job.run_id != run_id_of_tables(job_)) return;
      const Table& table = database_.tables[index];
      manifest.tables.push_back({table.name, own->rows(), 0, own->job.id, table.load_obstacle});
      for (const journal::Part& part : own->parts) manifest.tables.back().bytes += part.bytes;
    };
    journal::read_manifests(journal_.store(), folders, add);
    if (manifest.tables.size() < folders.size()) {
      if (request_.run.shard) return;
      throw Error(Fault::kFailed, fmt::format("a table's folder in {} has been replaced", name()),
                  "run one job at a time there");
    }

    remove_dropped_tables(folders);
    journal_.outputs().put(journal_.address(database_.schema_file), database_.schema, true);
    journal_.outputs().put(journal_.address(kManifestName), manifest.text(), true);
    journal_.refresh();
    journal_.erase(job_, {});
    note_total(manifest, outcome);
  }

  /// Deletes what an earlier export wrote of tables that are no longer there.
  void remove_dropped_tables(const std::vector<std::string>& kept) {
    std::vector<std::string> others = journal_.store().list(journal_.folder(), {}).folders;
    std::erase_if(others, [&](const auto& folder) { return std::ranges::count(kept, folder) > 0; });
    const auto remove = [&](size_t index, const std::optional<journal::Manifest>& old) {
      if (!old || !is_table_of_a_database(old->job)) return;
      for (const journal::Part& part : old->parts) {
        journal_.outputs().remove(store::join(others[index], part.name));
      }
      journal_.outputs().remove(store::join(others[index], kManifestName));
    };
    journal::read_manifests(journal_.store(), others, remove);
  }

  void note_total(const DatabaseManifest& manifest, Outcome& outcome) const {
    if (!request_.run.shard) return;
    outcome.fields["shards_missing"] = int64_t{0};
    outcome.fields["total_rows"] = manifest.rows();
  }

  Outcome published_earlier() {
    const std::string news =
        fmt::format("{} holds this export already, as begun at {}", name(), job_.started);
    if (request_.run.dry_run) return {.text = news + "\n"};
    Outcome outcome{.fields = {{"tables", std::ssize(database_.tables)}}};
    for (const Table& table : database_.tables) {
      const std::optional<int64_t> rows = rows_if_finished(table);
      if (!rows) {
        throw Error(Fault::kFailed,
                    fmt::format("the export in {} has lost the table {}", name(), table.name),
                    afresh_hint());
      }
      outcome.rows += *rows;
    }
    journal_.erase(job_, {});
    context_.warn(fmt::format(
        "nothing was exported: {}; to replace it, pass --overwrite and a new --run-id", news));
    note_total(*manifest_, outcome);
    return outcome;
  }

  const Request& request_;
  Context& context_;
  const files::SinkOptions options_;
  const sources::Database database_;
  const Job asked_;
  journal::Journal journal_;
  // These two are as of the last admit().
  Job job_;
  std::optional<DatabaseManifest> manifest_;
};

}  // namespace

Outcome export_database(const Request& request, Context& context) {
  files::SinkOptions options =
      files::choose_options(request.destination.to, request.settings.get<files::Flags>());
  options.storage = request.settings.destination_storage();
  if (options.destination.kind != files::Destination::Kind::kFolder) {
    throw Error(Fault::kUsage,
                fmt::format("{} does not name a table, and several tables need a folder",
                            net::redact(request.source)),
                "end the address in KEYSPACE/TABLE, or give --to a folder, such as out/\n" +
                    lake::listing_hint(request.source));
  }
  return DatabaseExport(request, context, std::move(options)).run();
}

}  // namespace widescan::jobs
