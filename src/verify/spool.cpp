#include "verify/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <utility>

#include "core/errors.h"

namespace widescan::verify {
namespace {

struct Head {
  Fingerprint in_source;
  Fingerprint in_index;
  uint64_t id_bytes;
};

}  // namespace

void Spool::write(const Entry& entry) {
  const Head head{entry.in_source, entry.in_index, entry.id.size()};
  if (buffer_.size() + sizeof head + entry.id.size() > kBufferBytes) spill();
  buffer_.reserve(kBufferBytes);
  buffer_.append(reinterpret_cast<const char*>(&head), sizeof head).append(entry.id);
}

bool Spool::read(Entry& entry) {
  if (!std::exchange(reading_, true) && file_ && std::fseek(file_.get(), 0, SEEK_SET) != 0) fail();
  const bool from_file = in_file_ > 0;
  if (!from_file && buffer_read_ == buffer_.size()) return false;
  const auto take = [&](void* out, size_t size) {
    if (from_file) {
      if (std::fread(out, 1, size, file_.get()) != size) fail();
      in_file_ -= static_cast<int64_t>(size);
    } else {
      buffer_read_ += buffer_.copy(static_cast<char*>(out), size, buffer_read_);
    }
  };
  Head head{};
  take(&head, sizeof head);
  entry.in_source = head.in_source;
  entry.in_index = head.in_index;
  entry.id.resize(head.id_bytes);
  take(entry.id.data(), entry.id.size());
  return true;
}

void Spool::spill() {
  if (!file_) {
    std::string path = folder_ + "/widescan-XXXXXX";
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) fail();
    unlink(path.c_str());
    file_.reset(fdopen(descriptor, "w+b"));
  }
  if (!file_ || std::fwrite(buffer_.data(), 1, buffer_.size(), file_.get()) != buffer_.size()) {
    fail();
  }
  in_file_ += std::ssize(buffer_);
  buffer_.clear();
}

void Spool::fail() const {
  throw Error(Fault::kFailed,
              fmt::format("cannot use a temporary file in {}: {}", folder_,
                          std::generic_category().message(errno)),
              "name a folder with room, about 100 bytes a document, with --temp-dir");
}

}  // namespace widescan::verify
