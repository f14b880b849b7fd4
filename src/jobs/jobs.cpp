#include "jobs/jobs.h"

#include <array>
#include <nlohmann/json.hpp>

#include "connectors/connectors.h"
#include "connectors/places.h"
#include "jobs/databases.h"
#include "jobs/skipping.h"
#include "jobs/targets.h"

namespace widescan::jobs {
namespace {

template <auto Job>
Outcome skipping(const Request& request, Context& context) {
  return run_skipping(Job, request, context);
}

// These three take one table, or all tables of a database.

Outcome export_any(const Request& request, Context& context) {
  return connectors::names_database(request.source) ? export_database(request, context)
                                                    : run_export(request, context);
}

Outcome load_any(const Request& request, Context& context) {
  return connectors::names_database(request.destination.to) ? load_database(request, context)
                                                            : run_load(request, context);
}

Outcome verify_any(const Request& request, Context& context) {
  if (names_only_a_folder(request) && !request.repair.enabled &&
      !request.repair.allow_mass_delete) {
    connectors::refuse_list(request.settings, "verify of an export");
    if (std::optional<Outcome> outcome = verify_database_export(request, context)) return *outcome;
  }
  return run_verify(request, context);
}

}  // namespace

void to_json(Json& json, const JsonText& value) { json = Json::parse(value.text); }

std::span<const Command> commands() {
  static constexpr std::array kCommands = {
      Command{kExport, "export", "Write rows to stdout, a file or a folder", skipping<export_any>},
      Command{kCount, "count", "Print the number of rows", skipping<run_count>},
      Command{kDescribe, "describe", "Show the schema, size, splits and indexes", run_describe},
      Command{kList, "ls", "List the tables in a folder, bucket, catalog or cluster", run_list},
      Command{kReindex, "reindex", "Rebuild an index from its source", skipping<run_reindex>},
      Command{kLoad, "load", "Write rows into a table that exists", skipping<load_any>},
      Command{kVerify, "verify", "Check indexes against their source, or an exported folder",
              skipping<verify_any>},
      Command{kDiscard, "discard", "Delete the entries of a disabled index", skipping<run_discard>},
  };
  return kCommands;
}

}  // namespace widescan::jobs
