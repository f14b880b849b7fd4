#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/coverage.h"
#include "widescan/context.h"

namespace widescan::verify {

/// The documents that a source says an index should hold, or one shard's share of them.
class SourceDocuments {
 public:
  using Visitor = std::function<void(std::string_view id, std::string_view source)>;
  /// The one position of the plan's one unit that can give a document of this id.
  using Locator = std::function<uint64_t(std::string_view id)>;

  /// `plan` gives documents::document_schema(). Without `locate`, finding any id means reading all,
  /// and shards share out the ids instead of the positions.
  SourceDocuments(Context& context, std::shared_ptr<const Plan> plan, Locator locate,
                  std::optional<Shard> shard);

  /// Whether the id is in the share. Thread-safe.
  bool owns(std::string_view id) const;
  bool finds_ids_directly() const { return locate_ != nullptr; }

  /// Returns how many it visited.
  int64_t read_all(const Visitor& visit);
  /// Visits the documents of these ids as they are now, and perhaps others.
  void read(const std::vector<std::string_view>& ids, const Visitor& visit);
  /// Whether the id may belong to a row that a read has had to skip.
  bool may_be_unread(std::string_view id) const;

 private:
  int64_t scan(std::vector<Split> splits, const Visitor& visit);
  /// Null outside the share.
  const Split* split_at(uint64_t position) const;

  Context& context_;
  const Locator locate_;
  const std::optional<Shard> shard_;
  const std::shared_ptr<const Plan> plan_;
  std::vector<const Split*> by_position_;
  std::vector<Interval> unread_;
};

}  // namespace widescan::verify
