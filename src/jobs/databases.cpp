#include "jobs/databases.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "connectors/connectors.h"
#include "core/errors.h"
#include "jobs/runs.h"

namespace widescan::jobs {
namespace {

constexpr const char* kColumnsFact = "--columns of all tables";
constexpr std::string_view kRunIdPrefix = "table-of-";

}  // namespace

sources::Database open_database(const Request& request, Context& context) {
  connectors::refuse_misplaced_flags(request.source, request.settings);
  sources::Database database =
      connectors::source_for(request.source)
          .open_database({request.source, request.settings, context, "", {}});
  if (!request.rows.columns.empty()) {
    for (sources::Database::Table& table : database.tables) table.columns = request.rows.columns;
  } else if (!database.caveat.empty()) {
    context.warn(database.caveat);
  }
  return database;
}

std::string table_address(const std::string& database, const std::string& table) {
  return connectors::source_for(database).table_address(database, table);
}

journal::Job database_job(const Request& request, journal::Identity source,
                          std::vector<journal::Fact> facts) {
  if (request.rows.limit) {
    throw Error(Fault::kUsage, "several tables cannot share a --limit",
                "leave it out, or name one table");
  }
  facts.push_back({kColumnsFact, fmt::format("{::?}", request.rows.columns)});
  journal::Job job = job_asked(request, std::move(facts));
  job.identity = std::move(source);
  job.id = new_job_id(job);
  return job;
}

bool is_database_job(const journal::Job& job) {
  return std::ranges::count(job.facts, kColumnsFact, &journal::Fact::name) > 0;
}

std::string run_id_of_tables(const journal::Job& job) { return std::string(kRunIdPrefix) + job.id; }

bool is_table_of_a_database(const journal::Job& job) {
  return job.run_id.starts_with(kRunIdPrefix);
}

Outcome run_for_table(const std::function<Outcome(const Request&, Context&)>& job,
                      const std::string& table, const Request& request, Context& context) {
  // The later tables are not planned yet, so progress is that of one table.
  context.counters().weight_planned = 0;
  context.counters().weight_done = 0;
  try {
    return job(request, context);
  } catch (const Error& error) {
    if (error.fault() == Fault::kInterrupted) throw;
    throw error.within("the table " + table);
  }
}

void add_outcome(const Outcome& table, Outcome& all) {
  all.rows += table.rows;
  all.text += table.text;
  all.status = std::max(all.status, table.status);
  if (all.shortfall.empty()) all.shortfall = table.shortfall;
  for (const auto& [name, value] : table.fields) {
    const auto* const count = std::get_if<int64_t>(&value);
    const auto [field, is_new] = all.fields.emplace(name, value);
    if (is_new || count == nullptr) continue;
    auto& sum = std::get<int64_t>(field->second);
    sum = name == "shards_missing" ? std::max(sum, *count) : sum + *count;
  }
}

}  // namespace widescan::jobs
