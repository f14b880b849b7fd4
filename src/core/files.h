#pragma once

#include <cstdint>
#include <string>

namespace widescan {

/// Reads a small local file that the user named, such as a settings file or a key store.
/// Throws a usage error if it cannot be read or is longer than `most_bytes`.
std::string read_small_file(const std::string& path, int64_t most_bytes);

}  // namespace widescan
