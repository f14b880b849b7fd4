#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/coverage.h"
#include "journal/records.h"
#include "store/output.h"
#include "store/store.h"

namespace widescan::journal {

inline constexpr std::string_view kManifestName = "_manifest.json";

/// The fields of a manifest that widescan reads back. docs/reference/exports.md has the rest.
struct Manifest {
  Job job;
  /// No row was read before the first or after the last.
  std::string first_read;
  std::string last_read;
  std::vector<Part> parts;
  /// These columns name the parts' folders. It is null unless the export is partitioned.
  std::shared_ptr<arrow::Schema> partition_keys;

  int64_t rows() const;
};

/// The fields of a manifest that are written for other programs, and never read back.
struct Provenance {
  std::string where;
  std::optional<int64_t> limit;
  /// The plan's summary.
  std::string plan;
  std::string format;
  std::shared_ptr<arrow::Schema> schema;
};

void write_manifest(store::Output& output, const Manifest& manifest, const Provenance& from,
                    const Coverage& coverage);
/// `text` is that of the file at `address`. Throws if it is damaged, or of a later version.
Manifest parse_manifest(const std::string& address, std::string_view text);
/// Returns nothing if the folder has no such file.
std::optional<std::string> read_manifest_text(store::Store& store, const std::string& folder);
/// Returns nothing if the folder has no such file, or if it is the JSON of another program. Throws
/// as parse_manifest() does.
std::optional<Manifest> read_manifest(store::Store& store, const std::string& folder);
/// Does read_manifest() for many folders at once. `take` gets each one's index, in order.
void read_manifests(store::Store& store, const std::vector<std::string>& folders,
                    const std::function<void(size_t, std::optional<Manifest>)>& take);

/// Returns whether a file's name starts as that of a part does, whatever its extension.
bool is_part_name(std::string_view name);
/// Returns the object of each part, in the manifest's order. `objects` is a listing of `folder`,
/// sorted by address. Throws, naming the part, if one is missing or has another size.
std::vector<store::Object> find_parts(const Manifest& manifest, const std::string& folder,
                                      std::span<const store::Object> objects);
/// `change` completes the sentence "the part ...".
Error damaged_export_error(const std::string& folder, const Part& part, std::string_view change);

}  // namespace widescan::journal
