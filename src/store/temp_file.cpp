#include "store/temp_file.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "core/errors.h"
#include "core/strings.h"
#include "net/descriptors.h"

namespace widescan::store {
namespace {

/// Returns a descriptor, or -1 with the cause in errno.
int open_unnamed(const std::string& folder) {
  std::string path = folder + "/widescan-XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor >= 0) ::unlink(path.c_str());
  return descriptor;
}

}  // namespace

TempFile::TempFile(const std::string& folder)
    : folder_(folder.empty() ? environment("TMPDIR").value_or("/tmp") : folder) {
  descriptor_ = open_unnamed(folder_);
  if (descriptor_ < 0) fail(errno);
}

TempFile::~TempFile() { ::close(descriptor_); }

int64_t TempFile::free_bytes() const {
  struct statvfs status{};
  // Some file systems have no size to report.
  if (::fstatvfs(descriptor_, &status) != 0 || status.f_blocks == 0) return INT64_MAX;
  return static_cast<int64_t>(status.f_bavail * status.f_frsize);
}

void TempFile::append(std::string_view bytes) {
  size_ += std::ssize(bytes);
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(errno);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void TempFile::read(int64_t offset, int64_t bytes, char* into) const {
  for (int64_t done = 0; done < bytes;) {
    const ssize_t count = ::pread(descriptor_, into + done, bytes - done, offset + done);
    if (count == 0) fail(EIO);
    if (count < 0 && errno != EINTR) fail(errno);
    if (count > 0) done += count;
  }
}

void TempFile::fail(int code) const {
  throw Error(
      Fault::kFailed,
      fmt::format("cannot use a temporary file in {}: {}", folder_, net::describe_errno(code)),
      "name a folder with room with --temp-dir");
}

void check_temp_dir(const std::string& folder) {
  if (folder.empty()) return;
  const int descriptor = open_unnamed(folder);
  if (descriptor < 0) {
    throw usage_error("cannot write in --temp-dir {}: {}", folder, net::describe_errno(errno));
  }
  ::close(descriptor);
}

}  // namespace widescan::store
