#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "targets/check.h"

// Cassandra keeps the write with the greatest timestamp, and on a tie a deletion. So widescan
// leaves live writes standing by choosing timestamps that they beat, in whichever order the two
// arrive. docs/reference/composite-indexes.md gives the argument.
namespace widescan::janusgraph {

/// When the cells that an entry derives from were written, in the graph's unit.
struct WriteTimes {
  int64_t newest = 0;
  int64_t oldest = 0;
  /// Its keys were written by several commits, so a reading may have seen only a part of the last.
  bool mixes_commits = false;
  bool has_inline_keys = false;
};

class WriteRule {
 public:
  using Time = std::chrono::microseconds;
  enum class Unit { kNano, kMicro, kMilli };

  /// What to do next about a cell that is wrong.
  struct Step {
    enum Action { kWrite, kDelete, kWait, kGiveUp };

    Action action = kGiveUp;
    int64_t timestamp = 0;
    Time wait{0};

    bool operator==(const Step&) const = default;
  };

  /// No commit takes longer than `margin`, clock skew included. Paused writers have none.
  WriteRule(Unit unit, std::optional<Time> margin) : unit_(unit), margin_(margin) {}

  const std::optional<Time>& margin() const { return margin_; }

  // In all of these, `read_at` is a time since the epoch before the cells were read.

  /// Returns the timestamp at which to add an entry without knowing what the index holds, or
  /// nothing if the entry has to be read again later.
  std::optional<int64_t> blind_write(const WriteTimes& source, Time read_at) const;
  /// Each of these counts its step in `history`. `held` is the timestamp of the stored cell, which
  /// must have been read before its source was.
  Step add(const WriteTimes& source, Time read_at, targets::Suspect::History& history) const;
  Step replace(const WriteTimes& source, int64_t held, Time read_at,
               targets::Suspect::History& history) const;
  Step remove(int64_t held, Time read_at, targets::Suspect::History& history) const;

  /// Whether every commit with this timestamp or an earlier one had ended by `read_at`.
  bool is_settled(int64_t timestamp, Time read_at) const {
    return time_to_settle(timestamp, read_at) <= Time(0);
  }

 private:
  Unit unit_of(int64_t timestamp) const;
  Time time_to_settle(int64_t timestamp, Time read_at) const;
  /// Returns the latest settled timestamp, in the unit of `like`.
  int64_t horizon(int64_t like, Time read_at) const;
  Step wait(Time duration, targets::Suspect::History& history) const;

  Unit unit_;
  std::optional<Time> margin_;
};

}  // namespace widescan::janusgraph
