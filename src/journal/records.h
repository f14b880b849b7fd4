#pragma once

// These records are what a ledger's files hold. docs/reference/resuming.md describes their format.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.h"
#include "journal/identity.h"
#include "widescan/source.h"

namespace widescan::journal {

/// Something that must stay the same for one process to continue the work of another.
struct Fact {
  /// The name reads well before "has changed".
  std::string name;
  std::string value;
};

/// The name of the fact that holds a digest of the plan's units and positions.
inline constexpr const char* kRangesFact = "the table or its set of files";

/// Whose work a ledger records.
struct Job {
  /// Part of the name of every other file of the ledger. Shards each work out the same one.
  std::string id;
  std::string started;
  /// The address as it was spelt, without its secrets.
  std::string source;
  /// A digest of `source` and of the flags that choose the rows.
  std::string request;
  std::optional<int> shards;
  std::string run_id;
  std::optional<int64_t> snapshot;
  Plan::Pins pins;
  std::vector<Fact> facts;
  /// The given options that change values.
  std::map<std::string, std::string> options;
  /// Its `file` also covers the positions that the plan reads.
  Identity identity;

  /// The first way in which this job is not `earlier`, as a clause, if there is any.
  std::optional<std::string> change_since(const Job& earlier) const;
};

/// A finished file of an export.
struct Part {
  /// The name is relative to the folder, and starts with those of its partition if it has one.
  std::string name;
  int64_t rows = 0;
  int64_t bytes = 0;
  /// XXH3, as checksum_text() spells it.
  std::string checksum;
  /// See store::Output::detach(). A manifest has none.
  std::string handle;
};

/// A step is work that is durable. A shard's progress is a chain of these.
struct Step {
  /// The file of the step before, unless this is the first.
  std::string after;
  /// Offsets of the plan's Coverage.
  std::vector<Interval> done;
  int64_t rows = 0;
  /// They hold the rows of `done`, and no others.
  std::vector<Part> parts;
  std::string first_read;
  std::string last_read;
};

// Reading throws nlohmann's exceptions, or an Error for a version that is too new.
void to_json(Json& json, const Job& job);
void from_json(const Json& json, Job& job);
void to_json(Json& json, const Part& part);
void from_json(const Json& json, Part& part);
void to_json(Json& json, const Step& step);
void from_json(const Json& json, Step& step);

/// Says whether `path` is nothing but `key=value` folders, each with its slash. Such a path cannot
/// lead out of an export.
bool is_partition_path(std::string_view path);

/// Throws if the object's `version` is above `newest`, since a later widescan wrote it.
void check_version(const Json& json, int newest);
/// For a parser's callback: throws at a depth that no file of ours reaches.
void check_depth(int depth);

/// Spells a checksum in 16 hexadecimal digits.
std::string checksum_text(uint64_t checksum);
/// Gives the checksum_text() of the bytes' XXH3.
std::string digest(std::string_view bytes);

}  // namespace widescan::journal
