#include "verify/spool.h"

#include <algorithm>
#include <utility>

#include "core/check.h"

namespace widescan::verify {

Spool::Spool(std::string folder, size_t buffer_bytes)
    : folder_(std::move(folder)), buffer_bytes_(buffer_bytes) {}

void Spool::write(std::string_view record) {
  if (buffer_.size() + sizeof(uint32_t) + record.size() > buffer_bytes_) spill();
  if (buffer_.empty()) buffer_.reserve(buffer_bytes_);
  append_plain(buffer_, static_cast<uint32_t>(record.size()));
  buffer_ += record;
}

void Spool::seal() {
  spill();
  buffer_.shrink_to_fit();
}

std::optional<std::string_view> Spool::read() {
  if (!std::exchange(is_reading_, true) && file_) spill();
  if (!fill(sizeof(uint32_t))) return std::nullopt;
  std::string_view unread = std::string_view(buffer_).substr(buffer_read_);
  const auto size = take_plain<uint32_t>(unread);
  buffer_read_ += sizeof size;
  CHECK(fill(size));
  return std::string_view(buffer_).substr(std::exchange(buffer_read_, buffer_read_ + size), size);
}

bool Spool::fill(size_t bytes) {
  if (buffer_.size() - buffer_read_ < bytes && file_) {
    const size_t kept = buffer_.erase(0, std::exchange(buffer_read_, 0)).size();
    const int64_t count =
        std::min<int64_t>(std::max(bytes, buffer_bytes_) - kept, file_->size() - file_read_);
    buffer_.resize(kept + count);
    file_->read(file_read_, count, buffer_.data() + kept);
    file_read_ += count;
  }
  return buffer_.size() - buffer_read_ >= bytes;
}

void Spool::spill() {
  if (!file_) file_ = std::make_unique<store::TempFile>(folder_);
  file_->append(buffer_);
  buffer_.clear();
}

}  // namespace widescan::verify
