#include "verify/tally.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "core/errors.h"

namespace widescan::verify {
namespace {

constexpr int64_t kSpools = 16;
/// Enough for 16^6 times what fits in memory, unless one id comes that often.
constexpr int kDeepest = 6;

using Iterator = std::deque<Entry>::iterator;

/// `first` to `last` share an id, and are sorted by their fingerprints.
Entry combine(const Iterator& first, const Iterator& last) {
  const auto sources =
      std::find_if(first, last, [](const Entry& entry) { return entry.in_source != kAbsent; });
  Entry combined{first->id, std::prev(last)->in_source};
  for (auto indexed = first; indexed != sources; ++indexed) {
    combined.in_index = indexed->in_index;
    if (std::ranges::binary_search(sources, last, indexed->in_index, {}, &Entry::in_source)) {
      combined.in_source = indexed->in_index;
      break;
    }
  }
  return combined;
}

}  // namespace

void Tally::add(Entry entry) {
  if (!spools_.empty()) return deal_out(entry);
  used_bytes_ += bytes_of(entry);
  entries_.push_back(std::move(entry));
  if (used_bytes_ + (depth_ + 1) * kSpools * static_cast<int64_t>(Spool::kBufferBytes) <
      memory_bytes_) {
    return;
  }

  if (depth_ == kDeepest) {
    throw Error(Fault::kFailed, fmt::format("very many rows have the id '{}'", entries_.back().id),
                "name columns that tell the rows apart with --id");
  }
  while (std::ssize(spools_) < kSpools) spools_.emplace_back(folder_);
  for (const Entry& kept : std::exchange(entries_, {})) deal_out(kept);
}

void Tally::deal_out(const Entry& entry) {
  spools_[XXH3_64bits_withSeed(entry.id.data(), entry.id.size(), depth_ + 1) % kSpools].write(
      entry);
}

void Tally::finish(const std::function<void(const Entry&)>& visit) {
  for (; !spools_.empty(); spools_.pop_back()) {
    Tally part(memory_bytes_, folder_, depth_ + 1);
    for (Entry entry; spools_.back().read(entry);) part.add(entry);
    part.finish(visit);
  }
  std::ranges::sort(entries_, {},
                    [](const Entry& e) { return std::tie(e.id, e.in_source, e.in_index); });
  for (auto first = entries_.begin(); first != entries_.end();) {
    const auto last =
        std::find_if(first, entries_.end(), [&](const Entry& e) { return e.id != first->id; });
    visit(combine(first, last));
    first = last;
  }
  entries_ = {};
}

}  // namespace widescan::verify
