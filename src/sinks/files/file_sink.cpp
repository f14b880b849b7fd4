#include "sinks/files/file_sink.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "core/owned.h"
#include "core/shares.h"
#include "core/stopwatch.h"
#include "core/thread_pool.h"
#include "sinks/files/committer.h"
#include "sinks/files/partial_positions.h"
#include "sinks/files/partition_layout.h"
#include "sinks/files/partitioned_sink.h"
#include "store/store.h"

namespace widescan::files {
namespace {

using Kind = Destination::Kind;
using store::OutputStore;

/// This is how a sink's floor is spent.
struct Allowance {
  int64_t encoder_bytes = 0;
  int64_t output_bytes = 0;
};

Allowance divide_memory(Context& context, const SinkOptions& options) {
  constexpr int64_t kMostUploadBytes = 128 * kMiB;
  const Destination& destination = options.destination;
  Share& memory = context.memory().sink;
  const Encoder::MemoryRange range = Encoder::memory_range(destination.format, destination.codec,
                                                           *options.schema, context.pool().size());
  const bool is_upload = store::traits_of(destination.address).buffers_outputs;
  int64_t output_bytes = destination.kind == Kind::kStdout ? kStdoutBufferBytes : 0;
  memory.need(range.least_bytes + (is_upload ? OutputStore::kLeastBufferBytes : output_bytes));

  const int64_t share = memory.spare_bytes();
  if (is_upload) {
    const int64_t available = share - range.least_bytes;
    int64_t wanted = std::max(share / 2, share - range.most_bytes);
    if (available >= OutputStore::kAmpleBufferBytes) {
      wanted = std::max(wanted, OutputStore::kAmpleBufferBytes);
    }
    output_bytes =
        std::clamp(std::min(wanted, available), OutputStore::kLeastBufferBytes, kMostUploadBytes);
  }
  return {std::clamp(share - output_bytes, range.least_bytes, range.most_bytes), output_bytes};
}

/// Counts a shared buffer each time, which is far quicker than arrow::util::TotalBufferSize().
int64_t total_bytes(const arrow::ArrayDataVector& arrays) {
  int64_t bytes = 0;
  for (const auto& array : arrays) {
    for (const auto& buffer : array->buffers) bytes += buffer ? buffer->size() : 0;
    bytes += total_bytes(array->child_data);
    if (array->dictionary) bytes += total_bytes({array->dictionary});
  }
  return bytes;
}

std::unique_ptr<Committer> open_committer(Context& context, const SinkOptions& options,
                                          int64_t buffer_bytes) {
  const Destination& destination = options.destination;
  if (destination.kind == Kind::kStdout) return open_stdout(context);
  auto outputs = OutputStore::open(context, destination.address, buffer_bytes, options.storage);
  return destination.kind == Kind::kFile
             ? open_file(context, options, std::move(outputs))
             : open_folder(*options.folder, destination.format, std::move(outputs));
}

/// Feeds batches to an encoder, and cuts its bytes into parts.
///
/// A part normally ends with a batch, at a moment when no split is in mid-position. Then the sealed
/// parts hold exactly the rows of whole positions, and are durable. A part that would grow far past
/// its size is cut wherever it is, and becomes durable with a later one.
class FileSink final : public Sink {
 public:
  FileSink(Context& context, SinkOptions options, Allowance allowance)
      : context_(context),
        options_(std::move(options)),
        part_bytes_(is_folder() ? options_.file_bytes : INT64_MAX),
        floor_(context.memory().sink.reserve(allowance.encoder_bytes + allowance.output_bytes,
                                             "writing to " + options_.destination.describe())),
        committer_(open_committer(context, options_, allowance.output_bytes)),
        encoder_(Encoder::make(encoder_setup(context, options_, allowance.encoder_bytes,
                                             [this](std::string_view bytes) { emit(bytes); }))) {
    // It begins at once, so that a destination that takes no file fails before the first read.
    begin_part();
  }

  void write(Batch batch) override {
    if (is_folder()) partial_.note(batch);
    if (batch.rows->num_rows() > 0) encode(std::move(batch));
    ++batches_;
    if (is_folder() && is_open_ && part_.rows > 0 &&
        (encoder_->is_file_full() || (is_part_due() && partial_.empty()))) {
      end_part();
    }
    if (!is_open_ && partial_.empty()) {
      durable_batches_ = batches_;
      cut_at_.reset();
    }
  }

  bool awaits_whole_positions() const override { return !partial_.empty() && is_part_due(); }
  int64_t durable_batches() const override { return durable_batches_; }

  void flush() override {
    if (is_open_) end_part();
    durable_batches_ = batches_;
  }

  void commit() override { committer_->commit(); }

 private:
  bool is_folder() const { return options_.destination.kind == Kind::kFolder; }
  int64_t expected_bytes() const { return part_.bytes + encoder_->held_bytes(); }

  bool is_part_due() const {
    // A short part is the price of not losing much after a cut, but not one to pay all the time.
    constexpr double kMostSecondsAtRisk = 1;
    return (is_open_ && expected_bytes() >= part_bytes_) ||
           (cut_at_ && cut_at_->seconds() >= kMostSecondsAtRisk);
  }

  void encode(Batch batch) {
    if (batch.rows->num_columns() == 0) throw failure("no format can hold rows without columns");
    const int64_t rows = batch.rows->num_rows();
    const int64_t bytes = total_bytes(batch.rows->column_data());
    const int64_t row_bytes = std::max<int64_t>(1, bytes / rows);
    const int64_t slice_rows = std::clamp<int64_t>(part_bytes_ / 8 / row_bytes, 1, rows);
    for (int64_t first = 0; first < rows; first += slice_rows) {
      context_.throw_if_stopped();
      if (is_open_ && part_.rows > 0 && expected_bytes() - part_bytes_ >= part_bytes_ / 8) {
        end_part();
      }
      if (!is_open_) begin_part();
      const auto slice = slice_rows == rows ? batch.rows : batch.rows->Slice(first, slice_rows);
      charge_extra(batch, encoder_->extra_bytes(*slice));
      encoder_->write(*slice, slice->num_rows() * row_bytes);
      part_.rows += slice->num_rows();
    }
  }

  /// Makes `batch` hold `bytes` beyond its rows, as a floor.
  void charge_extra(Batch& batch, int64_t bytes) {
    if (bytes == 0) return;
    const int64_t needed = arrow::util::TotalBufferSize(*batch.rows) + bytes;
    if (batch.charge.bytes() >= needed) return;
    batch.charge = {};  // Whoever waits for a floor must hold no loan.
    batch.charge = context_.memory().sink.reserve(needed, "writing a very large row");
  }

  void begin_part() {
    part_ = committer_->create_file();
    is_open_ = true;
    XXH3_64bits_reset(checksum_.get());
    encoder_->begin_file();
  }

  void emit(std::string_view bytes) {
    context_.throw_if_stopped();
    if (is_folder()) XXH3_64bits_update(checksum_.get(), bytes.data(), bytes.size());
    part_.output->write(bytes);
    part_.bytes += std::ssize(bytes);
    bytes_written_ += std::ssize(bytes);
  }

  void end_part() {
    encoder_->end_file();
    part_.checksum = XXH3_64bits_digest(checksum_.get());
    part_.output->seal();
    committer_->keep(std::exchange(part_, {}));
    if (!cut_at_) cut_at_.emplace();
    is_open_ = false;
  }

  Context& context_;
  const SinkOptions options_;
  const int64_t part_bytes_;
  Counters::Counter& bytes_written_ = context_.counters().named("bytes_written");
  const Reservation floor_;
  const std::unique_ptr<Committer> committer_;
  PendingFile part_;
  const Owned<XXH3_state_t, &XXH3_freeState> checksum_{XXH3_createState()};
  const std::unique_ptr<Encoder> encoder_;
  bool is_open_ = false;  ///< It says whether part_ is being written.
  PartialPositions partial_;
  /// It runs from the end of the first part that is not durable yet.
  std::optional<Stopwatch> cut_at_;
  int64_t batches_ = 0;
  int64_t durable_batches_ = 0;
};

}  // namespace

SinkOptions choose_options(const std::string& to, const Flags& flags) {
  SinkOptions options{.destination = Destination::parse(to, flags.format, flags.compression),
                      .overwrite = flags.overwrite,
                      .escape_formulas = flags.escape_formulas,
                      .delimiter = flags.delimiter.value_or(','),
                      .partition_by = flags.partition_by};
  if (!flags.partition_by.empty() && options.destination.kind != Kind::kFolder) {
    throw Error(Fault::kUsage, "--partition-by applies to a folder of parts",
                "give --to a folder, such as out/");
  }
  if (flags.delimiter && options.destination.format.encoding != Encoding::kCsv) {
    throw Error(Fault::kUsage, "--delimiter applies to CSV", "pass --format csv");
  }
  if (flags.file_bytes && options.destination.kind != Kind::kFolder) {
    throw Error(Fault::kUsage, "--file-size applies to a folder of parts",
                "give --to a folder, such as out/");
  }
  if (flags.escape_formulas && options.destination.format.encoding != Encoding::kCsv) {
    throw Error(Fault::kUsage, "--escape-formulas applies to CSV", "pass --format csv");
  }
  options.file_bytes = flags.file_bytes.value_or(options.file_bytes);
  return options;
}

std::vector<journal::Fact> facts_of(const SinkOptions& options) {
  const Destination& destination = options.destination;
  std::string format = destination.format.name();
  // The usual codec goes unnamed, as it does in ledgers from before there was a choice.
  if (destination.format.encoding == Encoding::kParquet &&
      destination.codec.compression != CodecChoice().compression) {
    format += fmt::format(" with --compression {}", destination.codec.name());
  }
  // These join a fact that every release compares, so that none continues without them.
  if (options.delimiter != ',') format += fmt::format(" with --delimiter {:?}", options.delimiter);
  if (!options.partition_by.empty()) {
    format += fmt::format(" with --partition-by {}", fmt::join(options.partition_by, ","));
  }
  return {{"the format", format}, {"--escape-formulas", fmt::to_string(options.escape_formulas)}};
}

std::shared_ptr<arrow::Schema> partition_keys(const SinkOptions& options,
                                              const arrow::Schema& schema) {
  if (options.partition_by.empty()) return nullptr;
  return PartitionLayout(schema, options.partition_by).keys();
}

EncoderSetup encoder_setup(Context& context, const SinkOptions& options, int64_t memory_bytes,
                           Emit emit) {
  const Destination& destination = options.destination;
  return {.context = context,
          .schema = options.schema,
          .format = destination.format,
          .emit = std::move(emit),
          .memory_bytes = memory_bytes,
          .file_bytes = destination.kind == Kind::kFolder ? options.file_bytes : INT64_MAX,
          .escape_formulas = options.escape_formulas,
          .codec = destination.codec,
          .delimiter = options.delimiter,
          .temp_dir = options.temp_dir};
}

void check_destination(Context& context, const SinkOptions& options) {
  open_committer(context, options, OutputStore::kLeastBufferBytes);
}

std::unique_ptr<Sink> open_file_sink(Context& context, SinkOptions options) {
  if (!options.partition_by.empty()) return open_partitioned_sink(context, std::move(options));
  const Allowance allowance = divide_memory(context, options);
  return std::make_unique<FileSink>(context, std::move(options), allowance);
}

}  // namespace widescan::files
