#include "core/files.h"

#include <array>
#include <cerrno>
#include <cstdio>

#include "core/errors.h"
#include "core/owned.h"
#include "core/resource_limits.h"
#include "core/units.h"

namespace widescan {

std::string read_small_file(const std::string& path, int64_t most_bytes) {
  const Owned<std::FILE, std::fclose> file(std::fopen(path.c_str(), "rbe"));
  std::string bytes;
  std::array<char, 4096> block{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ssize(bytes) > most_bytes) {
      throw usage_error("{} is longer than the limit of {}", path, format_size(most_bytes));
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    const int cause = errno;
    const Error error = system_failure("cannot read " + path, cause);
    const bool is_exhaustion = cause == EMFILE || cause == ENFILE || cause == ENOMEM;
    throw is_exhaustion ? error : Error(Fault::kUsage, error.what());
  }
  return bytes;
}

}  // namespace widescan
