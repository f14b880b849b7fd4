#include "core/files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/errors.h"
#include "core/owned.h"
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
    throw usage_error("cannot read {}: {}", path, std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace widescan
