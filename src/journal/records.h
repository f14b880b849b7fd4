#pragma once

// What a ledger's files hold. docs/resuming.md describes their format.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.h"
#include "widescan/source.h"

namespace widescan::journal {

/// Something that must stay the same for one process to continue the work of another.
struct Fact {
  /// As it reads in "... has changed".
  std::string name;
  std::string value;
};

/// Whose work a ledger records.
struct Job {
  /// Part of the name of every other file of the ledger. Shards each work out the same one.
  std::string id;
  std::string started;
  /// Holds no secret.
  std::string source;
  /// A digest of the request, by which a repeated one is known without opening the source.
  std::string request;
  std::optional<int> shards;
  std::string run_id;
  std::optional<int64_t> snapshot;
  Plan::Pins pins;
  std::vector<Fact> facts;

  /// The first way in which this job is not `earlier`, as a clause, if there is any.
  std::optional<std::string> change_since(const Job& earlier) const;
};

/// A finished file of an export.
struct Part {
  /// Within its folder.
  std::string name;
  int64_t rows = 0;
  int64_t bytes = 0;
  /// XXH3, as checksum_text() spells it.
  std::string checksum;
  /// See store::Output::detach(). A manifest has none.
  std::string handle;
};

/// Work that is durable. A shard's progress is a chain of these.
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

/// Throws if the object's `version` is above `newest`, since a later widescan wrote it.
void check_version(const Json& json, int newest);
/// For a parser's callback: throws at a depth that no file of ours reaches.
void check_depth(int depth);

/// In 16 hexadecimal digits.
std::string checksum_text(uint64_t checksum);
/// The checksum_text() of their XXH3.
std::string digest(std::string_view bytes);
/// In UTC and ISO 8601, so that later times sort after earlier ones.
std::string time_now();

}  // namespace widescan::journal
