#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "store/temp_file.h"

namespace widescan::verify {

/// Holds records that are written once and then read once, in order. Beyond a small buffer they go
/// to a temporary file.
class Spool {
 public:
  static constexpr size_t kUsualBufferBytes = 32 << 10;

  /// An empty `folder` stands for the system's.
  explicit Spool(std::string folder, size_t buffer_bytes = kUsualBufferBytes);

  void write(std::string_view record);
  /// Moves all that was written to the file, and frees the buffer.
  void seal();
  /// Returns nothing at the end. The record lasts until the next call.
  std::optional<std::string_view> read();

 private:
  void spill();
  /// Returns false unless the buffer then has `bytes` that are unread.
  bool fill(size_t bytes);

  std::string folder_;
  size_t buffer_bytes_;
  std::unique_ptr<store::TempFile> file_;
  int64_t file_read_ = 0;
  std::string buffer_;
  size_t buffer_read_ = 0;
  bool is_reading_ = false;
};

// A record never leaves its process, so it may hold a struct as it lies in memory.

template <typename Plain>
void append_plain(std::string& record, const Plain& value) {
  record.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline std::string_view take_bytes(std::string_view& record, size_t count) {
  const std::string_view taken = record.substr(0, count);
  record.remove_prefix(count);
  return taken;
}

template <typename Plain>
Plain take_plain(std::string_view& record) {
  Plain value;
  std::memcpy(&value, &record.front(), sizeof value);
  record.remove_prefix(sizeof value);
  return value;
}

}  // namespace widescan::verify
