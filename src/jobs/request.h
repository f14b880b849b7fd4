#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/coverage.h"
#include "core/options.h"
#include "store/settings.h"
#include "widescan/context.h"

namespace widescan::jobs {

/// Bits, so that a flag can name several.
enum SourceKind : unsigned {
  kCqlTable = 1,
  kGraph = 2,
  kParquetFiles = 4,
  kPaimonTable = 8,
  kExportedFolder = 16,  ///< As `verify` reads it, without looking into its parts.
};

/// The sources to which a flag applies.
struct Scope {
  /// SourceKind bits.
  unsigned kinds;
  std::string_view name;
};

/// What a user asks of a job, from the command line or from Python. flags.cpp says what each means.
struct Request {
  std::string source;
  Options options;
  /// How to reach a source in S3.
  store::Settings storage = store::Settings::from_environment();
  bool raw_files = false;
  /// The flags given that only some sources take, as the user spelt them.
  std::vector<std::pair<std::string, Scope>> scoped_flags;

  // The rows.
  std::vector<std::string> columns;
  std::string where;
  std::vector<std::string> labels;
  std::optional<int64_t> limit;
  std::optional<int> per_partition_limit;
  std::optional<bool> ordered;

  // Where they go.
  std::string to;
  std::string format;
  std::optional<int64_t> file_bytes;
  bool overwrite = false;
  bool escape_formulas = false;
  std::string index;
  std::vector<std::string> id;
  std::string alias;
  bool dry_run = false;
  std::string enable_via;
  bool writers_paused = false;
  std::string metrics_file;

  // Which run this is.
  std::optional<Shard> shard;
  std::string run_id;
  bool resume = false;
  std::string ledger;

  // What to do about differences and bad records.
  bool repair = false;
  bool allow_mass_delete = false;
  std::string temp_dir;
  int64_t max_errors = 0;
  std::string rejects;
  /// Takes the lines of a long answer as they come. Without it, they gather in Outcome::text.
  std::function<void(const std::string& line)> print;

  // How hard to push.
  int64_t memory_bytes = 256 * kMiB;
  bool has_memory_limit = false;  ///< The user chose it.
  Limits limits;
  std::optional<int> splits;
  std::optional<int> page_size;
};

}  // namespace widescan::jobs
