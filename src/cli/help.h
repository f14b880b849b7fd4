#pragma once

#include <array>
#include <string_view>

#include "cli/arguments.h"

// What --help, the man page and the completions say beyond the tables of commands and flags.
namespace widescan::cli {

inline constexpr const char* kPurpose = "Reads whole tables in parallel, inside one memory limit.";

inline constexpr const char* kSqlHelp =
    "Run a SQL query over any sources (needs the Python package)";

/// A flag of every command that belongs to the program, and not to the request.
struct StyleSwitch {
  std::string_view name;
  /// The short form, if there is one.
  std::string_view letter;
  std::string_view help;
  bool Style::* setting;
};

inline constexpr std::array kStyleSwitches = {
    StyleSwitch{"json", "", "Write JSON lines on stderr", &Style::json},
    StyleSwitch{"quiet", "q", "Report only warnings and errors", &Style::quiet},
    StyleSwitch{"verbose", "v", "Report each split", &Style::verbose},
};

}  // namespace widescan::cli
