#pragma once

// These do for all tables of a sources::Database what the plain jobs do for one, by calling those.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "jobs/jobs.h"
#include "journal/records.h"
#include "sources/connector.h"

namespace widescan::jobs {

/// Writes a folder for each table, the schema, and last of all one manifest.
Outcome export_database(const Request& request, Context& context);
/// Returns nothing unless the source is the folder of such an export, finished or not.
std::optional<Outcome> verify_database_export(const Request& request, Context& context);
/// The source is such a folder, or another database.
Outcome load_database(const Request& request, Context& context);

// The three share what follows.

/// Opens the request's source, and says what a copy of it loses.
sources::Database open_database(const Request& request, Context& context);
std::string table_address(const std::string& database, const std::string& table);

/// A job for all tables, whose ledger gives each table's own job its run id. So a resumed run never
/// takes what an earlier one left for its own work. Its start is now() in every table.
journal::Job database_job(const Request& request, journal::Identity source,
                          std::vector<journal::Fact> facts);
bool is_database_job(const journal::Job& job);
std::string run_id_of_tables(const journal::Job& job);
bool is_table_of_a_database(const journal::Job& job);

/// Runs the job of one table, and names the table in its error.
Outcome run_for_table(const std::function<Outcome(const Request&, Context&)>& job,
                      const std::string& table, const Request& request, Context& context);
/// Adds the outcome of one table to that of all.
void add_outcome(const Outcome& table, Outcome& all);

}  // namespace widescan::jobs
