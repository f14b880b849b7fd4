#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "journal/records.h"
#include "store/store.h"

namespace widescan::lake {

/// The manifest of an export of several tables. Each table is an export of its own, in the folder
/// of its name. docs/reference/keyspaces.md describes the format.
struct DatabaseManifest {
  struct Table {
    std::string name;
    int64_t rows = 0;
    int64_t bytes = 0;
    /// The id of the job in the table's own manifest.
    std::string job;
    /// Unless it is empty, this clause says why a load cannot write the rows back.
    std::string load_obstacle;
  };

  /// Throws if `text` is damaged, or of a later version.
  static DatabaseManifest parse(std::string_view text);
  /// Returns nothing if the folder has no manifest, or one of another kind.
  static std::optional<DatabaseManifest> read(store::Store& store, const std::string& folder);

  std::string text() const;
  int64_t rows() const;

  journal::Job job;
  /// The file whose statements create the tables, and the journal::digest() of its bytes.
  std::string schema_file;
  std::string schema_checksum;
  std::vector<Table> tables;
};

}  // namespace widescan::lake
