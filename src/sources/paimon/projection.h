#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sources/paimon/casts.h"
#include "sources/paimon/data_file.h"

namespace widescan::paimon {

/// Some columns of the table, and how to get them from files of each of its schemas.
class Projection {
 public:
  /// `table` must outlive this.
  Projection(const Schema& table, std::vector<Field> columns);

  /// Prepares for files of this schema. Throws a refusal if a column cannot be read from them.
  void admit(const Schema& written);

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  /// The names in `file` of the columns that must be read from it. The others are partition
  /// values, or were added after it was written.
  std::vector<std::string> stored_names(const DataFile& file) const;
  /// What those others add to a row of a batch.
  int64_t constant_row_bytes(const DataFile& file) const;
  /// `stored` has the stored columns, or the ones among them that the file turns out to hold.
  arrow::ArrayVector apply(const DataFile& file, const arrow::RecordBatch& stored,
                           arrow::MemoryPool* pool) const;

 private:
  struct Origin {
    std::optional<size_t> partition_index;
    std::string stored_name;
    Cast cast;  ///< Only if it is stored.
  };

  const Schema& table_;
  const std::vector<Field> columns_;
  std::shared_ptr<arrow::Schema> schema_;
  std::map<const Schema*, std::vector<Origin>> origins_;
};

std::shared_ptr<arrow::Schema> arrow_schema(const std::vector<Field>& columns);

}  // namespace widescan::paimon
