#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace widescan::store {

/// A file without a name, so that even a killed process leaves nothing behind. Any threads may read
/// it at once, while none appends.
class TempFile {
 public:
  /// An empty `folder` stands for the system's.
  explicit TempFile(const std::string& folder);
  TempFile(const TempFile&) = delete;
  ~TempFile();

  const std::string& folder() const { return folder_; }
  int64_t size() const { return size_; }
  /// Returns how much room its file system has left.
  int64_t free_bytes() const;

  void append(std::string_view bytes);
  /// Fills `into` with bytes that have been appended.
  void read(int64_t offset, int64_t bytes, char* into) const;

 private:
  [[noreturn]] void fail(int code) const;

  const std::string folder_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

/// Throws a usage error if `folder` is given and takes no file, since a job may first need it after
/// hours.
void check_temp_dir(const std::string& folder);

}  // namespace widescan::store
