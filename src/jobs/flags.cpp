#include "jobs/flags.h"

#include <array>

#include "core/errors.h"
#include "core/strings.h"
#include "core/units.h"

namespace widescan::jobs {
namespace {

using Value = Flag::Value;

constexpr unsigned kAll = kExport | kCount | kDescribe | kReindex | kVerify | kScan;
constexpr unsigned kIndexing = kReindex | kVerify;

constexpr Scope kForCassandra{kCqlTable | kGraph, "a Cassandra table or a graph"};
constexpr Scope kForCqlTables{kCqlTable, "a Cassandra table"};
constexpr Scope kForGraphs{kGraph, "a graph"};
constexpr Scope kForPaimon{kPaimonTable, "a Paimon table"};
constexpr Scope kForFiles{kParquetFiles | kPaimonTable, "Parquet files"};
constexpr Scope kForRows{kCqlTable | kParquetFiles | kPaimonTable,
                         "the index of a table or of files"};

int positive(const Value& value, int most) {
  return static_cast<int>(parse_integer(value.flag, value.text, 1, most));
}

/// Inside double quotes, "" is a quote. A name that is not inside them stays as it is.
std::string unquote(std::string_view name) {
  if (!name.starts_with('"') || !name.ends_with('"')) return std::string(name);
  std::string plain;
  for (size_t i = 1; i + 1 < name.size(); i += name[i] == '"' ? 2 : 1) plain += name[i];
  return plain;
}

/// Names between commas. Double quotes keep a comma or a space in a name.
std::vector<std::string> parse_names(const Value& value) {
  std::vector<std::string> items(1);
  bool quoted = false;
  for (const char letter : value.text) {
    if (letter == '"') quoted = !quoted;
    if (letter == ',' && !quoted) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  std::vector<std::string> names;
  for (const std::string& item : items) {
    const std::string_view bare = trim(item);
    if (bare.empty() || quoted) {
      throw Error(Fault::kUsage, fmt::format("{} cannot be '{}'", value.flag, value.text),
                  "give names between commas, in double quotes if one holds a comma");
    }
    names.push_back(unquote(bare));
  }
  return names;
}

void set_memory(Request& request, const Value& value) {
  request.memory_bytes = parse_size(value.flag, value.text);
  request.has_memory_limit = true;
}

void set_order(Request& request, bool ordered) {
  if (request.ordered == !ordered) throw usage_error("give --ordered or --unordered, not both");
  request.ordered = ordered;
}

void set_snapshot(Request& request, const Value& value) {
  request.options.set("scan.snapshot-id", std::to_string(parse_integer(value.flag, value.text, 1)));
}

void set_option(Request& request, const Value& value) {
  const size_t equals = value.text.find('=');
  // The text is not shown: it may be a password that lost its key.
  if (equals == std::string::npos) throw usage_error("{} takes KEY=VALUE", value.flag);
  const Value option{std::string(trim(value.text.substr(0, equals))),
                     value.text.substr(equals + 1)};
  // Paimon's names for two flags. Options are applied first, so a flag wins.
  if (option.flag == "read.parquet.row-group.parallelism") {
    request.limits.parallelism = positive(option, 4096);
  } else if (option.flag == "read.parquet.row-group.max-inflight-bytes") {
    set_memory(request, option);
  } else {
    request.options.set(option.flag, option.text);
  }
}

Shard parse_shard(const Value& value) {
  const std::string_view text = value.text;
  const size_t slash = std::min(text.find('/'), text.size());
  const auto index = parse_number<int>(trim(text.substr(0, slash)));
  const auto count = parse_number<int>(trim(text.substr(std::min(slash + 1, text.size()))));
  if (index && count && 0 <= *index && *index < *count && *count <= Shard::kMost) {
    return {*index, *count};
  }
  throw Error(Fault::kUsage, fmt::format("{} cannot be '{}'", value.flag, value.text),
              fmt::format("give I/N, with I from 0 to N-1 and N at most {}: four shards are 0/4, "
                          "1/4, 2/4 and 3/4",
                          Shard::kMost));
}

/// Unlike JanusGraph's settings, the flags check the server's name unless told not to.
void enable_cql_tls(Request& request) {
  const std::string checks_name = "storage.cql.ssl.hostname_validation";
  request.options.set("storage.cql.ssl.enabled", "true");
  if (!request.options.is_given(checks_name)) request.options.set(checks_name, "true");
}

constexpr std::array kFlags = {
    Flag{"to", "DEST", kExport, "Where to write, on disk or in S3 (default: stdout)",
         [](Request& r, const Value& v) { r.to = v.text; }},
    Flag{"to", "URL", kIndexing, "The search server (default: the graph's, or 127.0.0.1:9200)",
         [](Request& r, const Value& v) { r.to = v.text; }},
    Flag{"format", "FORMAT", kExport,
         "csv, jsonl, parquet or arrow; the first two take .gz or .zst",
         [](Request& r, const Value& v) { r.format = v.text; }},
    Flag{"file-size", "SIZE", kExport, "The size of a folder's parts (default: 256MiB)",
         [](Request& r, const Value& v) { r.file_bytes = parse_size(v.flag, v.text); }},
    Flag{"overwrite", "", kExport, "Replace the file, or the earlier export in the folder",
         [](Request& r, const Value&) { r.overwrite = true; }},
    Flag{"escape-formulas", "", kExport, "In CSV, put ' before text that a spreadsheet would run",
         [](Request& r, const Value&) { r.escape_formulas = true; }},
    Flag{"index", "NAME", kIndexing, "A graph's mixed index; for other sources, the search index",
         [](Request& r, const Value& v) { r.index = v.text; }},
    Flag{"id", "A,B", kIndexing, "The columns of a document's id (default: the primary key)",
         [](Request& r, const Value& v) { r.id = parse_names(v); }, &kForRows},
    Flag{"alias", "NAME", kReindex, "After a complete run, point this alias at the index",
         [](Request& r, const Value& v) { r.alias = v.text; }, &kForRows},
    Flag{"columns", "A,B", kExport | kScan | kDescribe | kIndexing, "Read only these columns",
         [](Request& r, const Value& v) { r.columns = parse_names(v); }},
    Flag{"where", "EXPR", kAll, "Keep only the rows that match this SQL condition",
         [](Request& r, const Value& v) { r.where = v.text; }},
    Flag{"label", "A,B", kExport | kCount | kDescribe | kScan,
         "Keep only the edges, or else the vertices, with these labels",
         [](Request& r, const Value& v) { r.labels = parse_names(v); }, &kForGraphs},
    Flag{"limit", "N", kExport | kScan | kCount, "Stop after this many rows",
         [](Request& r, const Value& v) { r.limit = parse_integer(v.flag, v.text, 0); }},
    Flag{"per-partition-limit", "N", kAll, "Keep the first N matching rows of each CQL partition",
         [](Request& r, const Value& v) { r.per_partition_limit = positive(v, INT32_MAX); },
         &kForCqlTables},
    Flag{"ordered", "", kExport | kScan, "Give Cassandra's rows in token order",
         [](Request& r, const Value&) { set_order(r, true); }},
    Flag{"unordered", "", kExport | kScan, "Give files' rows as they are ready",
         [](Request& r, const Value&) { set_order(r, false); }},
    Flag{"snapshot", "ID", kAll, "Read this snapshot of a Paimon table", set_snapshot, &kForPaimon},
    Flag{"tag", "NAME", kAll, "Read the Paimon snapshot with this tag",
         [](Request& r, const Value& v) { r.options.set("scan.tag-name", v.text); }, &kForPaimon},
    Flag{"as-of", "TIME", kAll,
         "Read a Paimon table as it was then (UTC, unless an offset is given)",
         [](Request& r, const Value& v) { r.options.set("scan.timestamp", v.text); }, &kForPaimon},
    Flag{"branch", "NAME", kAll, "Read this branch of a Paimon table",
         [](Request& r, const Value& v) { r.options.set("branch", v.text); }, &kForPaimon},
    Flag{"raw-files", "", kAll, "Read a Paimon, Iceberg, Delta or Hudi table's files as they are",
         [](Request& r, const Value&) { r.raw_files = true; }, &kForFiles},
    Flag{"dry-run", "", kExport | kCount | kReindex, "Show the plan, and read and write no rows",
         [](Request& r, const Value&) { r.dry_run = true; }},
    Flag{"enable-via", "URL", kReindex, "Afterwards, have this JanusGraph Server enable the index",
         [](Request& r, const Value& v) { r.enable_via = v.text; }, &kForGraphs},
    Flag{"writers-paused", "", kReindex,
         "Nothing writes to the graph: enable without a repair pass",
         [](Request& r, const Value&) { r.writers_paused = true; }, &kForGraphs},
    Flag{"metrics-file", "FILE", kExport | kCount | kIndexing,
         "Keep the progress in this file, in Prometheus's text format",
         [](Request& r, const Value& v) { r.metrics_file = v.text; }},

    Flag{"shard", "I/N", kExport | kScan | kCount | kIndexing,
         "Only the I-th of N disjoint shares, counting from 0",
         [](Request& r, const Value& v) { r.shard = parse_shard(v); }},
    Flag{"run-id", "NAME", kExport | kReindex, "Tells these shards from an earlier run's",
         [](Request& r, const Value& v) { r.run_id = v.text; }},
    Flag{"resume", "", kExport | kReindex,
         "Continue the same job's unfinished run, if there is one",
         [](Request& r, const Value&) { r.resume = true; }},
    Flag{"ledger", "FOLDER", kReindex, "Where progress is kept (default: under XDG_STATE_HOME)",
         [](Request& r, const Value& v) { r.ledger = v.text; }},

    Flag{"repair", "", kVerify, "Write the documents that differ, and delete the orphans",
         [](Request& r, const Value&) { r.repair = true; }},
    Flag{"allow-mass-delete", "", kIndexing, "Let a repair delete over 10% of the index",
         [](Request& r, const Value&) { r.allow_mass_delete = true; }},
    Flag{"temp-dir", "FOLDER", kIndexing, "Where to keep the ids that do not fit in memory",
         [](Request& r, const Value& v) { r.temp_dir = v.text; }},
    Flag{"max-errors", "N", kExport | kCount | kIndexing,
         "Go on without up to this many rejected documents or unreadable rows and ranges",
         [](Request& r, const Value& v) {
           r.max_errors = parse_integer(v.flag, v.text, 0, 100'000);
         }},
    Flag{"rejects", "FILE", kExport | kCount | kIndexing,
         "List what was skipped there, as JSON lines",
         [](Request& r, const Value& v) { r.rejects = v.text; }},

    Flag{"memory", "SIZE", kAll, "The memory limit (default: 256MiB)", set_memory},
    Flag{"parallelism", "N", kAll, "Splits read at once (default: as many as help and fit)",
         [](Request& r, const Value& v) { r.limits.parallelism = positive(v, 4096); }},
    Flag{"max-rate", "ROWS", kAll, "At most this many rows a second",
         [](Request& r, const Value& v) { r.limits.max_rate = positive(v, INT32_MAX); }},
    Flag{"retry-for", "DURATION", kAll,
         "How long to outwait a server that went away (default: 15m)",
         [](Request& r, const Value& v) { r.limits.retry_for = parse_duration(v.flag, v.text); }},
    Flag{"splits", "N", kAll, "Token ranges of a Cassandra scan (default: by the table's size)",
         [](Request& r, const Value& v) { r.splits = positive(v, 100'000); }, &kForCassandra},
    Flag{"page-size", "ROWS", kAll, "Rows in a page of a Cassandra scan (default: by their size)",
         [](Request& r, const Value& v) { r.page_size = positive(v, 1'000'000); }, &kForCassandra},
    Flag{"consistency", "LEVEL", kAll,
         "The consistency level of a Cassandra scan (default: QUORUM)",
         [](Request& r, const Value& v) {
           r.options.set("storage.cql.read-consistency-level", v.text);
         },
         &kForCassandra},
    Flag{"cql-tls", "", kAll, "Reach Cassandra over TLS, trusting the system's authorities",
         [](Request& r, const Value&) { enable_cql_tls(r); }, &kForCassandra},
    Flag{"cql-ca", "FILE", kAll, "Reach Cassandra over TLS, trusting this authority",
         [](Request& r, const Value& v) {
           enable_cql_tls(r);
           r.options.set("storage.cql.ssl.truststore.location", v.text);
         },
         &kForCassandra},
    Flag{"cql-cert", "FILE", kAll, "The client certificate to show to Cassandra",
         [](Request& r, const Value& v) {
           enable_cql_tls(r);
           r.options.set("storage.cql.ssl.client-authentication-enabled", "true");
           r.options.set("storage.cql.ssl.keystore.location", v.text);
         },
         &kForCassandra},
    Flag{"cql-key", "FILE", kAll, "That certificate's key, if it is in a file of its own",
         [](Request& r, const Value& v) {
           enable_cql_tls(r);
           r.options.set("widescan.cql.key-file", v.text);
         },
         &kForCassandra},
    Flag{"option", "KEY=VALUE", kAll, "A setting under the name that JanusGraph or Paimon gives it",
         set_option, nullptr, /*repeatable=*/true},
};

}  // namespace

void Flag::apply(Request& request, const Value& value) const {
  set(request, value);
  if (scope != nullptr) request.scoped_flags.emplace_back(value.flag, *scope);
}

std::span<const Flag> flags() { return kFlags; }

}  // namespace widescan::jobs
