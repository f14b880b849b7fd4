#include "documents/document_plan.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "core/arrow_check.h"
#include "core/forwarding_plan.h"
#include "documents/batch.h"
#include "documents/ids.h"
#include "text/rows.h"

namespace widescan::documents {
namespace {

/// JSON may be many times the size of its rows, so it is handed on in batches of this size.
constexpr int64_t kBatchBytes = 256 * kKiB;
/// A batch being built, with room to grow.
constexpr int64_t kOwnFloor = 3 * kBatchBytes;

/// The lane as the reader of rows sees it: without the part of the floor that documents take.
class InnerLane final : public Lane {
 public:
  explicit InnerLane(std::shared_ptr<Lane> lane) : lane_(std::move(lane)) {}

  int64_t floor_bytes() const override {
    return std::max<int64_t>(0, lane_->floor_bytes() - kOwnFloor);
  }
  bool try_set_floor(int64_t bytes) override { return lane_->try_set_floor(bytes + kOwnFloor); }
  std::optional<Reservation> try_borrow(int64_t bytes) override { return lane_->try_borrow(bytes); }
  void wake() override { lane_->wake(); }
  std::stop_token stop_token() const override { return lane_->stop_token(); }

 private:
  const std::shared_ptr<Lane> lane_;
};

/// One batch of rows, on its way into documents.
class Conversion {
 public:
  Conversion(Reader::Rows rows, const Layout& layout)
      : rows_(std::move(rows)),
        ids_(check(rows_.batch->SelectColumns(layout.id))->columns()),
        sources_(*check(rows_.batch->SelectColumns(layout.source))) {}

  bool done() const { return next_ == rows_.batch->num_rows(); }

  /// Only the last batch completes the rows' positions. Those before it stay at `reached`.
  Reader::Rows take(uint64_t reached) {
    BatchBuilder documents;
    std::string source;
    const int64_t first = next_;
    for (; !done() && documents.bytes() < kBatchBytes; ++next_) {
      source.clear();
      sources_.append(source, next_);
      documents.add(ids_.id(next_), source);
    }
    if (!done()) return {documents.take(), reached, true};
    return {documents.take(), rows_.reached, rows_.partial, rows_.rows_read - first, rows_.failed};
  }

 private:
  const Reader::Rows rows_;
  IdWriter ids_;
  const text::JsonObjectWriter sources_;
  int64_t next_ = 0;
};

class DocumentReader final : public Reader {
 public:
  DocumentReader(std::unique_ptr<Reader> rows, const Layout& layout, uint64_t begin)
      : rows_(std::move(rows)), layout_(layout), reached_(begin) {}

  Step poll() override {
    if (!conversion_) {
      Step step = rows_->poll();
      if (auto* lacking = std::get_if<NeedsFloor>(&step)) lacking->bytes += kOwnFloor;
      if (!std::holds_alternative<Rows>(step)) return step;
      conversion_.emplace(std::get<Rows>(std::move(step)), layout_);
    }
    Rows documents = conversion_->take(reached_);
    reached_ = documents.reached;
    if (conversion_->done()) conversion_.reset();
    return documents;
  }

  void read_ahead() override { rows_->read_ahead(); }
  void suspend() noexcept override { rows_->suspend(); }

 private:
  const std::unique_ptr<Reader> rows_;
  const Layout& layout_;
  std::optional<Conversion> conversion_;
  uint64_t reached_;
};

class DocumentPlan final : public ForwardingPlan {
 public:
  DocumentPlan(std::shared_ptr<const Plan> rows, Layout layout)
      : ForwardingPlan(std::move(rows)), layout_(std::move(layout)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return document_schema(); }
  int64_t floor_bytes(const Split& split) const override {
    return inner().floor_bytes(split) + kOwnFloor;
  }
  std::unique_ptr<Reader> open(const Split& split, std::shared_ptr<Lane> lane) const override {
    return std::make_unique<DocumentReader>(
        inner().open(split, std::make_shared<InnerLane>(std::move(lane))), layout_,
        split.positions.begin);
  }

 private:
  const Layout layout_;
};

}  // namespace

std::shared_ptr<const Plan> to_documents(std::shared_ptr<const Plan> rows, Layout layout) {
  return std::make_shared<DocumentPlan>(std::move(rows), std::move(layout));
}

}  // namespace widescan::documents
