#include "verify/source_documents.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <xxhash.h>

#include <algorithm>
#include <set>

#include "widescan/scan.h"

namespace widescan::verify {
namespace {

uint64_t begin_of(const Split* split) { return split->positions.begin; }

}  // namespace

SourceDocuments::SourceDocuments(Context& context, std::shared_ptr<const Plan> plan, Locator locate,
                                 std::optional<Shard> shard)
    : context_(context),
      locate_(std::move(locate)),
      shard_(shard),
      plan_(share_of(std::move(plan), locate_ ? shard : std::nullopt)) {
  if (!locate_) return;
  for (const Split& split : plan_->splits()) by_position_.push_back(&split);
  std::ranges::sort(by_position_, {}, begin_of);
}

bool SourceDocuments::owns(std::string_view id) const {
  if (!shard_) return true;
  if (locate_) return split_at(locate_(id)) != nullptr;
  return std::cmp_equal(XXH3_64bits(id.data(), id.size()) % shard_->count, shard_->index);
}

int64_t SourceDocuments::read_all(const Visitor& visit) {
  const int64_t count = scan(plan_->splits(), visit);
  plan_->confirm();
  return count;
}

void SourceDocuments::read(const std::vector<std::string_view>& ids, const Visitor& visit) {
  if (!locate_) {
    read_all(visit);
    return;
  }
  std::set<uint64_t> positions;
  for (const std::string_view id : ids) positions.insert(locate_(id));
  std::vector<Split> splits;
  splits.reserve(positions.size());
  for (const uint64_t position : positions) {
    splits.push_back(narrow(*split_at(position), {position, position + 1}));
  }
  scan(std::move(splits), visit);
  // After a truncation, every document would look like an orphan.
  plan_->confirm();
}

bool SourceDocuments::may_be_unread(std::string_view id) const {
  return std::ranges::any_of(unread_, [&](Interval unread) {
    return !locate_ || (unread.begin <= locate_(id) && locate_(id) < unread.end);
  });
}

int64_t SourceDocuments::scan(std::vector<Split> splits, const Visitor& visit) {
  int64_t count = 0;
  Scan documents(context_, plan_, std::move(splits));
  while (const std::optional<Batch> batch = documents.next()) {
    if (batch->failed) unread_.push_back(batch->completes);
    const arrow::StringArray ids(batch->rows->column_data(0));
    const arrow::StringArray sources(batch->rows->column_data(1));
    for (int64_t row = 0; row < ids.length(); ++row) {
      if (!locate_ && !owns(ids.GetView(row))) continue;
      visit(ids.GetView(row), sources.GetView(row));
      ++count;
    }
  }
  return count;
}

const Split* SourceDocuments::split_at(uint64_t position) const {
  const auto after = std::ranges::upper_bound(by_position_, position, {}, begin_of);
  if (after == by_position_.begin()) return nullptr;
  const Split* const split = *std::prev(after);
  return position < split->positions.end ? split : nullptr;
}

}  // namespace widescan::verify
