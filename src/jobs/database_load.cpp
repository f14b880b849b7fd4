#include <fmt/ranges.h>

#include "connectors/connectors.h"
#include "connectors/places.h"
#include "core/errors.h"
#include "core/units.h"
#include "jobs/databases.h"
#include "jobs/reindex_ledger.h"
#include "jobs/targets.h"
#include "journal/journal.h"
#include "journal/manifest.h"
#include "lake/database_manifest.h"
#include "net/url.h"

namespace widescan::jobs {
namespace {

using journal::Job;

/// What there is to load.
struct Payload {
  struct Table {
    std::string name;
    std::string source;
    std::vector<std::string> columns;
  };

  journal::Identity identity;
  std::vector<Table> tables;
  /// Each names a table that may have rows and cannot be loaded, with the reason.
  std::vector<std::string> obstacles;
};

Payload payload_of_database(const Request& request, Context& context) {
  sources::Database database = open_database(request, context);
  Payload payload{std::move(database.identity)};
  for (sources::Database::Table& table : database.tables) {
    if (!table.load_obstacle.empty()) {
      payload.obstacles.push_back(fmt::format("{} ({})", table.name, table.load_obstacle));
      continue;
    }
    payload.tables.push_back(
        {table.name, table_address(request.source, table.name), std::move(table.columns)});
  }
  return payload;
}

Error no_export_error(const Request& request) {
  return {Fault::kUsage,
          fmt::format("{} is not a finished export of several tables, and --to names no one table",
                      net::redact(request.source)),
          "finish the export with --resume, or add /TABLE to the address after --to"};
}

Payload payload_of_folder(const Request& request, Context& context) {
  const std::string& folder = request.source;
  if (connectors::names_server(folder) || !store::traits_of(folder).has_folders ||
      !request.settings.more_files.empty()) {
    throw no_export_error(request);
  }
  const auto store = store::Store::open(context, folder, request.settings.source_storage());
  const std::optional<lake::DatabaseManifest> manifest =
      lake::DatabaseManifest::read(*store, folder);
  if (!manifest) throw no_export_error(request);

  Payload payload{{.name = "the export " + manifest->job.id}};
  for (const lake::DatabaseManifest::Table& table : manifest->tables) {
    const std::string source = store::join(folder, table.name);
    const std::optional<journal::Manifest> own = journal::read_manifest(*store, source);
    if (!own || own->job.id != table.job) {
      throw Error(Fault::kFailed,
                  fmt::format("the export in {} does not match its {}: the table {} is {}",
                              net::redact(folder), journal::kManifestName, table.name,
                              own ? "from another export" : "missing"),
                  "restore the table's folder, or load the tables one by one");
    }
    if (table.load_obstacle.empty()) {
      payload.tables.push_back({table.name, source, request.rows.columns});
    } else if (table.rows > 0) {
      payload.obstacles.push_back(fmt::format("{} ({})", table.name, table.load_obstacle));
    }
  }
  return payload;
}

/// Says which tables are finished, since a table's own ledger goes once it is. A table's number
/// stands where the journal has a shard's.
class FinishedTables {
 public:
  FinishedTables(const Request& request, Context& context, const std::string& folder, Job asked)
      : journal_(context, folder, request.settings.destination_storage()), job_(std::move(asked)) {
    journal_.lock();
    journal_.refresh();
    const std::optional<Job> begun = request.run.resume ? journal_.job() : std::nullopt;
    if (!begun || begun->run_id != job_.run_id) {
      journal_.begin(job_, {});
      return;
    }
    if (const std::optional<std::string> change = job_.change_since(*begun)) {
      throw Error(Fault::kUsage,
                  fmt::format("cannot continue the load begun at {}: {}", begun->started, *change),
                  "to start afresh, leave out --resume");
    }
    job_ = *begun;
  }

  const Job& job() const { return job_; }

  std::optional<int64_t> rows_of(int table) const {
    std::optional<int64_t> rows;
    if (const std::optional<std::string> receipt = journal_.tip(job_, table)) {
      journal_.follow(*receipt, [&](const journal::Step& step) { rows = step.rows; });
    }
    return rows;
  }

  void add(int table, int64_t rows) {
    journal_.write(journal::Journal::step_name(job_, table, 0, job_.id, /*is_receipt=*/true),
                   {.rows = rows});
  }

  void close() { journal_.erase(job_, {}); }

 private:
  journal::Journal journal_;
  Job job_;
};

class DatabaseLoad {
 public:
  DatabaseLoad(const Request& request, Context& context)
      : request_(request),
        context_(context),
        payload_(connectors::names_database(request.source) ? payload_of_database(request, context)
                                                            : payload_of_folder(request, context)) {
  }

  Outcome run() {
    const Job job =
        database_job(request_, payload_.identity, {{"a target table", check_targets()}});
    if (!payload_.obstacles.empty()) context_.warn(shortfall());
    // The ledgers of shards stay, so each table's own says that it is finished.
    if (!request_.run.dry_run && !request_.run.shard) open_ledger(job);
    if (!request_.run.dry_run) {
      context_.observer().on_start(fmt::format("load {} into {}",
                                               counted(std::ssize(payload_.tables), "table"),
                                               net::redact(request_.destination.to)));
    }

    Outcome outcome{.fields = {{"tables", std::ssize(payload_.tables)}}};
    for (int table = 0; table < std::ssize(payload_.tables); ++table)
      add_outcome(load(table), outcome);
    if (outcome.fields.contains("shards_missing") &&
        std::get<int64_t>(outcome.fields["shards_missing"]) > 0) {
      outcome.fields.erase("total_rows");
    }
    if (finished_ && outcome.status == Outcome::Status::kComplete) finished_->close();
    if (!payload_.obstacles.empty() && !request_.run.dry_run) {
      add_outcome({.status = Outcome::Status::kSkipped, .shortfall = shortfall()}, outcome);
    }
    return outcome;
  }

 private:
  std::string shortfall() const {
    return fmt::format("these tables are not loaded: {}", fmt::join(payload_.obstacles, ", "));
  }

  Request request_for(const Payload::Table& table) const {
    Request own = request_;
    own.source = table.source;
    own.rows.columns = table.columns;
    own.destination.to = table_address(request_.destination.to, table.name);
    if (!own.run.ledger.empty()) own.run.ledger = store::join(own.run.ledger, table.name);
    if (finished_) own.run.id = run_id_of_tables(finished_->job());
    own.settings.started = now_;
    return own;
  }

  /// Opens every target, so that none is written while another is missing or does not fit. Returns
  /// a digest of what they are.
  std::string check_targets() const {
    std::string terms;
    for (const Payload::Table& table : payload_.tables) {
      Request trial = request_for(table);
      trial.run.dry_run = true;
      trial.run.has_ledger = !trial.run.ledger.empty();
      const auto identify = [&](const Request& own, Context& context) {
        const targets::Identity identity =
            open_target(own, context, targets::OpenArguments::Purpose::kLoad)->identity();
        terms += fmt::format("{:?}", identity.name);
        for (const journal::Fact& fact : identity.facts) terms += fmt::format("{:?}", fact.value);
        return Outcome();
      };
      run_for_table(identify, table.name, trial, context_);
    }
    return journal::digest(terms);
  }

  void open_ledger(const Job& job) {
    std::string folder = request_.run.ledger;
    const bool is_needed = request_.run.resume || !folder.empty();
    if (const std::optional<std::string> state = state_folder(); state && folder.empty()) {
      const std::string key =
          fmt::format("{:?} {:?}", payload_.identity.name, request_.destination.to);
      folder = fmt::format("{}/load-{}", *state, journal::digest(key));
    }
    if (folder.empty()) return;  // The first table's job says so, if it needs one.
    try {
      now_ = finished_.emplace(request_, context_, folder, job).job().started;
    } catch (const Error& error) {
      if (is_needed || error.fault() != Fault::kFailed) throw;
      context_.warn(fmt::format("this run cannot be resumed: {}; --ledger names another place",
                                error.what()));
    }
  }

  /// Shards have no ledger for all tables, so they take now() from that of the first.
  void take_time_from(const std::string& ledger) {
    journal::Journal journal(context_, ledger, request_.settings.destination_storage());
    journal.refresh();
    const Plan::Pins pins = journal.job().value_or(Job()).pins;
    if (const auto now = pins.find(config::kNowOption); now != pins.end()) now_ = now->second;
  }

  Outcome load(int number) {
    if (const auto rows = finished_ ? finished_->rows_of(number) : std::nullopt) {
      return {.rows = *rows, .fields = {{"resumed_rows", *rows}}};
    }
    const Payload::Table& table = payload_.tables[number];
    const Request own = request_for(table);
    Outcome outcome = run_for_table(run_load, table.name, own, context_);
    if (number == 0 && own.run.shard && !own.run.ledger.empty()) take_time_from(own.run.ledger);
    if (finished_ && outcome.status == Outcome::Status::kComplete) {
      finished_->add(number, outcome.rows);
    }
    return outcome;
  }

  const Request& request_;
  Context& context_;
  const Payload payload_;
  std::optional<FinishedTables> finished_;
  std::string now_ = request_.settings.started;
};

}  // namespace

Outcome load_database(const Request& request, Context& context) {
  return DatabaseLoad(request, context).run();
}

}  // namespace widescan::jobs
