#pragma once

#include <span>
#include <string>
#include <string_view>

#include "jobs/jobs.h"

namespace widescan::jobs {

/// One setting of a request. The command line, its help and Python's keywords all come from these.
struct Flag {
  /// What the user typed, and for which flag.
  struct Value {
    std::string flag;
    std::string text;
  };

  /// Without the dashes.
  std::string_view name;
  /// Empty for a switch.
  std::string_view value_name;
  /// CommandId bits.
  unsigned commands;
  std::string_view help;
  void (*set)(Request& request, const Value& value);
  /// Null if every source takes it.
  const Scope* scope = nullptr;
  bool repeatable = false;

  /// Throws a usage error for a value that makes no sense.
  void apply(Request& request, const Value& value) const;
};

std::span<const Flag> flags();

}  // namespace widescan::jobs
