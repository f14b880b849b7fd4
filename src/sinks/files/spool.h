#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sinks/files/byte_buffer.h"
#include "store/temp_file.h"

namespace widescan::files {

/// Bytes that are written in order and then read. Beyond `memory_bytes`, they lie in a temporary
/// file in `temp_dir`.
class Spool {
 public:
  Spool(int64_t memory_bytes, std::string temp_dir)
      : memory_bytes_(memory_bytes), temp_dir_(std::move(temp_dir)) {}

  int64_t size() const { return spilled_bytes() + std::ssize(held_); }
  /// Returns null while all bytes are in memory.
  const store::TempFile* file() const { return file_ ? &*file_ : nullptr; }

  void append(std::string_view bytes) {
    if (std::ssize(held_) + std::ssize(bytes) > memory_bytes_) [[unlikely]] {
      spill(bytes);
    } else {
      held_.append(bytes);
    }
  }
  /// Copies any of the bytes. Several threads may do so at once.
  void copy(int64_t offset, int64_t count, char* into) const;
  /// Returns the next `count` bytes, which last until the next call.
  std::string_view read(int64_t count);

 private:
  int64_t spilled_bytes() const { return file_ ? file_->size() : 0; }
  void spill(std::string_view more);

  const int64_t memory_bytes_;
  const std::string temp_dir_;
  /// The bytes are those in file_, and then those in held_.
  std::optional<store::TempFile> file_;
  ByteBuffer held_;
  int64_t read_bytes_ = 0;
  std::string piece_;
};

}  // namespace widescan::files
