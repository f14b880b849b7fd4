#include "sinks/files/spool.h"

#include <algorithm>

namespace widescan::files {

void Spool::spill(std::string_view more) {
  store::TempFile& file = file_ ? *file_ : file_.emplace(temp_dir_);
  file.append(held_.view());
  held_.clear();
  if (std::ssize(more) > memory_bytes_) {
    file.append(more);
  } else {
    held_.append(more);
  }
}

void Spool::copy(int64_t offset, int64_t count, char* into) const {
  const int64_t from_file = std::clamp<int64_t>(spilled_bytes() - offset, 0, count);
  if (file_) file_->read(offset, from_file, into);
  if (from_file == count) return;
  held_.view().copy(into + from_file, count - from_file, offset + from_file - spilled_bytes());
}

std::string_view Spool::read(int64_t count) {
  piece_.resize(count);
  copy(std::exchange(read_bytes_, read_bytes_ + count), count, piece_.data());
  return piece_;
}

}  // namespace widescan::files
