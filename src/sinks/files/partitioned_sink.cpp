#include "sinks/files/partitioned_sink.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <malloc.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/shares.h"
#include "sinks/files/dictionaries.h"
#include "sinks/files/folder.h"
#include "sinks/files/partial_positions.h"
#include "sinks/files/partition_writer.h"
#include "sinks/files/slicing.h"

namespace widescan::files {
namespace {

/// A row that may take more than this is large, and has memory reserved for it alone.
constexpr int64_t kSliceBytes = 512 * kKiB;
/// A large row lies in its piece, and in arrays that may have grown past it by half.
constexpr int64_t kLargeRowCopies = 3;
constexpr int64_t kSpoolBytes = kMiB;
/// More memory than this would make pieces larger, but no faster to read.
constexpr int64_t kMostBytes = 512 * kMiB;

int64_t choose_memory(Context& context, const SinkOptions& options) {
  Share& memory = context.memory().sink;
  // A spool's buffer may grow past its size by half.
  const int64_t least = PartitionWriter::least_bytes(options, *options.schema) + 2 * kSpoolBytes;
  memory.need(least);
  return std::max(least, std::min(memory.spare_bytes(), kMostBytes));
}

SinkOptions with_schema(SinkOptions options, std::shared_ptr<arrow::Schema> schema) {
  options.schema = std::move(schema);
  return options;
}

/// Writes the rows of each partition to a folder of its own.
///
/// It works in *rounds*. A round spills rows until it ends, and then writes the files of all its
/// partitions, which makes those rows durable. The two halves take turns with the same memory. Each
/// round costs every partition that is still getting rows another file, so one ends only when it
/// has about a whole file for each of those, or when the temporary folder runs short of room.
class PartitionedSink final : public Sink {
 public:
  PartitionedSink(Context& context, SinkOptions options)
      : context_(context),
        whole_schema_(without_dictionaries(*options.schema)),
        layout_(*options.schema, options.partition_by),
        options_(with_schema(std::move(options), layout_.stored())),
        floor_(context.memory().sink.reserve(choose_memory(context, options_),
                                             "writing to " + options_.destination.describe())),
        index_(context, layout_),
        writer_(context, options_, working_bytes()) {}

  void write(Batch batch) override {
    partial_.note(batch);
    if (batch.rows->num_rows() > 0) add(std::move(batch));
    ++batches_;
    index_.charge();
    if (spill_ && !is_due_) is_due_ = has_whole_files(*spill_) || is_short_of_room(*spill_);
    if (partial_.empty() && (is_due_ || !spill_)) end_round();
  }

  bool awaits_whole_positions() const override { return is_due_ && !partial_.empty(); }
  int64_t durable_batches() const override { return durable_batches_; }

  void flush() override {
    end_round();
    if (options_.folder->attempt().parts() > 0) return;
    // No folder could name the keys, so this file has them too.
    const SinkOptions whole = with_schema(options_, whole_schema_);
    const int64_t least = PartitionWriter::least_bytes(whole, *whole_schema_);
    PartitionWriter(context_, whole, least).write_empty();
  }

  void commit() override { options_.folder->attempt().finish(); }

 private:
  int64_t working_bytes() const { return floor_.bytes() - 2 * kSpoolBytes; }

  void add(Batch batch) {
    PartitionSpill& spill =
        spill_ ? *spill_ : spill_.emplace(working_bytes(), kSpoolBytes, options_.temp_dir);
    const RowPacker keys(layout_.keys_of(*batch.rows));
    const RowPacker stored(layout_.stored_of(*batch.rows));
    const auto cost = [&](IndexRange rows) {
      return keys.most_bytes(rows) + stored.most_bytes(rows);
    };
    for (const Slice& slice : cut_slices(batch.rows->num_rows(), kSliceBytes, cost)) {
      context_.throw_if_stopped();
      if (slice.cost > kSliceBytes) admit_large_row(batch, slice.cost);
      const auto partitions = index_.find(keys, slice.rows, earlier_bytes_ + spill.bytes());
      spill.add(stored, slice.rows, slice.cost, partitions.data());
    }
  }

  void admit_large_row(Batch& batch, int64_t bytes) {
    large_row_bytes_ = std::max(large_row_bytes_, bytes);
    Share& memory = context_.memory().sink;
    memory.need(floor_.bytes() + kLargeRowCopies * bytes);
    // The row is packed once, into the spill's buffer, which grows only if it must.
    if (bytes <= working_bytes()) return;
    const int64_t needed = arrow::util::TotalBufferSize(*batch.rows) + bytes - working_bytes();
    if (batch.charge.bytes() >= needed) return;
    batch.charge = {};  // Whoever waits for a floor must hold no loan.
    batch.charge = memory.reserve(needed, "writing a very large row");
  }

  bool has_whole_files(const PartitionSpill& spill) {
    const double files = static_cast<double>(spill.bytes()) * shrinkage_ / options_.file_bytes;
    if (files < next_look_) return false;
    next_look_ = files + 1;
    return files >= static_cast<double>(index_.count_open(earlier_bytes_ + spill.bytes()));
  }

  /// The other half of the room is left for the files, which may lie on the same disk.
  bool is_short_of_room(const PartitionSpill& spill) {
    const store::TempFile* const file = spill.file();
    if (file == nullptr || std::exchange(seen_spilled_bytes_, file->size()) == file->size() ||
        file->size() + working_bytes() < file->free_bytes()) {
      return false;
    }
    context_.warn(fmt::format(
        "{} is short of room, so partitions get several files; --temp-dir names another folder",
        file->folder()));
    return true;
  }

  void end_round() {
    if (spill_) {
      spill_->seal();
      const Reservation extra = context_.memory().sink.reserve(kLargeRowCopies * large_row_bytes_,
                                                               "writing a very large row");
      // Each half would otherwise keep what the other has freed, in another thread's heap.
      ::malloc_trim(0);
      const int64_t written = writer_.write(*spill_, index_, large_row_bytes_ > 0);
      ::malloc_trim(0);
      shrinkage_ = std::min(1., static_cast<double>(written) / spill_->bytes());
      earlier_bytes_ += spill_->bytes();
    }
    spill_.reset();
    is_due_ = false;
    next_look_ = 1;
    large_row_bytes_ = 0;
    durable_batches_ = batches_;
  }

  Context& context_;
  const std::shared_ptr<arrow::Schema> whole_schema_;
  const PartitionLayout layout_;
  /// These have the schema of the files.
  const SinkOptions options_;
  const Reservation floor_;
  PartitionIndex index_;
  PartitionWriter writer_;
  PartialPositions partial_;

  // These describe the round, which has a spill once it has a row.
  std::optional<PartitionSpill> spill_;
  bool is_due_ = false;
  /// The open partitions are counted again when the rows would fill this many files.
  double next_look_ = 1;
  int64_t seen_spilled_bytes_ = 0;
  int64_t large_row_bytes_ = 0;

  /// This is the size of the last round's files over that of its packed rows, or at first a guess.
  double shrinkage_ = 0.25;
  int64_t earlier_bytes_ = 0;
  int64_t batches_ = 0;
  int64_t durable_batches_ = 0;
};

}  // namespace

std::unique_ptr<Sink> open_partitioned_sink(Context& context, SinkOptions options) {
  return std::make_unique<PartitionedSink>(context, std::move(options));
}

}  // namespace widescan::files
