// Arrow's writer keeps a row group in memory, compressed, and the footer until the file ends. This
// cuts row groups by what the writer has really allocated, and accounts for the footer.

#include <arrow/extension_type.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/thread_pool.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "core/thread_pool.h"
#include "sinks/files/emitting_stream.h"
#include "sinks/files/encoder.h"

namespace widescan::files {
namespace {

/// Rows of more than this, as Arrow holds them, make a row group that other readers choke on.
constexpr int64_t kLargestRowGroupBytes = 128 * kMiB;
/// Enough for a reader to fetch a column efficiently. More only takes memory, which is slow to
/// touch for the first time.
constexpr int64_t kAmpleChunkBytes = 4 * kMiB;
/// It compresses as well as a larger one, and stays in a core's cache meanwhile.
constexpr int64_t kLargestPageBytes = 256 * kKiB;
/// Longer minima and maxima are left out of the footer.
constexpr int64_t kLongestStatistic = 128;
/// One column of one row group, in the footer as it is gathered and once more as it is written.
constexpr int64_t kChunkFooterBytes = 2 * kKiB;
/// A column's writer, with a small page.
constexpr int64_t kLeastColumnBytes = 24 * kKiB;
/// A dictionary starts with a hash table that a smaller share cannot afford.
constexpr int64_t kLeastDictionaryColumnBytes = 256 * kKiB;

int64_t count_leaves(const arrow::FieldVector& fields) {
  int64_t leaves = 0;
  for (const auto& field : fields) {
    const arrow::DataType* type = field->type().get();
    if (type->id() == arrow::Type::EXTENSION) {
      type = static_cast<const arrow::ExtensionType*>(type)->storage_type().get();
    }
    leaves += std::max<int64_t>(1, count_leaves(type->fields()));
  }
  return leaves;
}

/// The most rows in a row group, in bytes as Arrow holds them.
int64_t row_group_bytes(int64_t leaves) {
  return std::clamp(leaves * kAmpleChunkBytes, 4 * kAmpleChunkBytes, kLargestRowGroupBytes);
}

/// Has Arrow encode columns on the job's pool, and not on threads of its own.
class PoolExecutor final : public arrow::internal::Executor {
 public:
  explicit PoolExecutor(ThreadPool& pool) : pool_(pool) {}

  int GetCapacity() override { return pool_.size(); }

  /// For little work, waking a thread costs more than it saves.
  bool stays_on_caller = false;

 private:
  arrow::Status SpawnReal(arrow::internal::TaskHints /*hints*/,
                          arrow::internal::FnOnce<void()> task, arrow::StopToken /*stop*/,
                          StopCallback&& /*on_stop*/) override {
    if (stays_on_caller) {
      std::move(task)();
    } else {
      pool_.submit(
          [shared = std::make_shared<decltype(task)>(std::move(task))] { std::move (*shared)(); });
    }
    return arrow::Status::OK();
  }

  ThreadPool& pool_;
};

class ParquetEncoder final : public Encoder {
 public:
  explicit ParquetEncoder(EncoderSetup setup)
      : setup_(std::move(setup)),
        leaves_(std::max<int64_t>(1, count_leaves(setup_.schema->fields()))),
        executor_(setup_.context.pool()) {}

  ~ParquetEncoder() override {
    // The writer's destructor would give the file a footer.
    if (stream_) stream_->abandon();
  }

  void begin_file() override {
    stream_ = std::make_shared<EmittingStream>(setup_.emit);
    row_groups_ = 0;
    const auto threaded = parquet::ArrowWriterProperties::Builder()
                              .store_schema()
                              ->set_use_threads(true)
                              ->set_executor(&executor_)
                              ->build();
    auto opened =
        parquet::arrow::FileWriter::Open(*setup_.schema, &pool_, stream_, properties(), threaded);
    if (!opened.ok()) {
      throw Error(Fault::kUsage, "Parquet cannot hold these columns: " + opened.status().message(),
                  "choose others with --columns, or another --format");
    }
    writer_ = std::move(opened).MoveValueUnsafe();
  }

  void write(const arrow::RecordBatch& rows, int64_t bytes) override {
    if (row_groups_ == 0 || is_row_group_full()) {
      close_row_group([&] { return writer_->NewBufferedRowGroup(); });
      ++row_groups_;
    }
    executor_.stays_on_caller = leaves_ == 1 || bytes < 32 * kKiB;
    stream_->confirm(writer_->WriteRecordBatch(rows));
    input_bytes_ += std::max(bytes, rows.num_rows());
  }

  void end_file() override {
    close_row_group([&] { return writer_->Close(); });
    writer_.reset();
  }

  int64_t slice_bytes() const override { return std::max(setup_.memory_bytes / 16, 256 * kKiB); }

  int64_t held_bytes() const override {
    return static_cast<int64_t>(input_bytes_ * shrinkage_.value_or(0));
  }

  int64_t excess_bytes() const override {
    const int64_t footer_bytes = writer_ ? row_groups_ * leaves_ * kChunkFooterBytes : 0;
    return std::max<int64_t>(0, footer_bytes - setup_.memory_bytes / 4);
  }

 private:
  std::shared_ptr<parquet::WriterProperties> properties() {
    const int64_t column_bytes = setup_.memory_bytes / leaves_;
    parquet::WriterProperties::Builder builder;
    builder.memory_pool(&pool_)
        ->compression(parquet::Compression::ZSTD)
        ->enable_page_checksum()
        ->max_row_group_length(INT32_MAX)
        ->max_statistics_size(kLongestStatistic)
        ->data_pagesize(std::clamp(column_bytes / 16, 4 * kKiB, kLargestPageBytes))
        // Its hash table takes many times the dictionary's size.
        ->dictionary_pagesize_limit(std::min(column_bytes / 64, 256 * kKiB))
        // It would grow with every page until the file ends.
        ->disable_write_page_index();
    if (column_bytes < kLeastDictionaryColumnBytes) builder.disable_dictionary();
    return builder.build();
  }

  bool is_row_group_full() const {
    // A quarter is the footer's, and a quarter is for buffers to grow into during the next slice.
    if (pool_.bytes_allocated() >= setup_.memory_bytes / 2) return true;
    // The first row group shows how well the rows compress, so it must not fill a file.
    return input_bytes_ >= row_group_bytes(leaves_) ||
           (!shrinkage_ && input_bytes_ >= setup_.file_bytes / 2);
  }

  template <typename Close>
  void close_row_group(const Close& close) {
    const int64_t before = stream_->bytes();
    stream_->confirm(close());
    if (input_bytes_ > 0) {
      shrinkage_ = static_cast<double>(stream_->bytes() - before) / input_bytes_;
    }
    input_bytes_ = 0;
  }

  const EncoderSetup setup_;
  const int64_t leaves_;
  arrow::ProxyMemoryPool pool_{Context::memory_pool()};
  PoolExecutor executor_;
  std::shared_ptr<EmittingStream> stream_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  int64_t row_groups_ = 0;
  int64_t input_bytes_ = 0;  ///< Of the open row group.
  /// The last row group's size in the file over that of its rows.
  std::optional<double> shrinkage_;
};

}  // namespace

Encoder::Appetite parquet_appetite(const arrow::Schema& schema) {
  const int64_t leaves = count_leaves(schema.fields());
  return {2 * kMiB + leaves * kLeastColumnBytes, 2 * row_group_bytes(leaves) + leaves * kMiB};
}

std::unique_ptr<Encoder> make_parquet_encoder(EncoderSetup setup) {
  return std::make_unique<ParquetEncoder>(std::move(setup));
}

}  // namespace widescan::files
