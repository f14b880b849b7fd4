#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "journal/records.h"
#include "sinks/files/encoder.h"
#include "sinks/files/flags.h"
#include "sinks/files/format.h"
#include "store/settings.h"
#include "widescan/error.h"
#include "widescan/sink.h"

namespace widescan::files {

class Folder;

struct SinkOptions {
  Destination destination;
  std::shared_ptr<arrow::Schema> schema;
  /// A destination that is a folder needs this, which has begun its job and outlives the sink.
  /// Committing writes a receipt there.
  Folder* folder = nullptr;
  /// A folder's part ends at about this size.
  int64_t file_bytes = 256 * kMiB;
  bool overwrite = false;
  bool escape_formulas = false;
  char delimiter = ',';
  /// These columns name a folder's `key=value` folders, and its parts hold only the others.
  std::vector<std::string> partition_by;
  /// If this is empty, the system's is used.
  std::string temp_dir;
  store::Settings storage = store::Settings::from_environment();
};

/// Returns the options that `--to` and the flags ask for, without a schema or a folder. Throws a
/// usage error for a flag that would have no effect there.
SinkOptions choose_options(const std::string& to, const Flags& flags);
/// Returns what must stay the same for one run to add parts to those of another.
std::vector<journal::Fact> facts_of(const SinkOptions& options);
/// Returns the columns of `schema` that `partition_by` names, or null if it is empty. Throws a
/// usage error if they cannot partition it.
std::shared_ptr<arrow::Schema> partition_keys(const SinkOptions& options,
                                              const arrow::Schema& schema);
EncoderSetup encoder_setup(Context& context, const SinkOptions& options, int64_t memory_bytes,
                           Emit emit);

/// Stops a job when the reader of stdout has gone, as `head` does once it has enough.
class OutputClosed final : public Error {
 public:
  OutputClosed() : Error(Fault::kInterrupted, "the reader of stdout has closed it") {}
};

/// Throws a usage error if the destination, which is no folder, is taken, and writes nothing.
void check_destination(Context& context, const SinkOptions& options);

/// Checks the destination too, and reserves its floor from the sink's share.
std::unique_ptr<Sink> open_file_sink(Context& context, SinkOptions options);

}  // namespace widescan::files
