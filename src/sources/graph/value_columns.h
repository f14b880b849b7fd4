#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <utility>

#include "core/options.h"
#include "janusgraph/ids.h"
#include "janusgraph/schema.h"
#include "widescan/context.h"

// These turn a graph's values into Arrow columns. docs/reference/types.md has the table.
namespace widescan::janusgraph {

/// The column of a key: a list for SET and LIST.
std::shared_ptr<arrow::Field> field_of(const RelationType& key);
/// Vertex ids are text in a graph that allows strings, and otherwise int64.
std::shared_ptr<arrow::DataType> vertex_id_type(const Options& options);

/// Appends values to builders of those columns' types.
class ValueAppender {
 public:
  explicit ValueAppender(Context& context) : context_(context) {}

  /// `builder` is that of a SINGLE key of type `declared`, or that of a list's items.
  void append(arrow::ArrayBuilder& builder, DataType declared, const Value& value);
  /// Appends any value's exact text to a builder of strings.
  void append_as_text(arrow::ArrayBuilder& builder, const Value& value);
  void append_string(arrow::ArrayBuilder& builder, std::string_view utf8);
  void append_vertex_id(arrow::ArrayBuilder& builder, const VertexId& id);
  /// Appends the same text as append_as_text(), which is valid UTF-8.
  void write_text(std::string& out, const Value& value);

  /// What has been appended since the last reset(), beyond a slot in each column.
  int64_t bytes() const { return bytes_; }
  /// This also frees what the longest value took.
  void reset() {
    bytes_ = 0;
    std::string().swap(text_);
  }
  /// How many it has replaced since the last call.
  int64_t take_lone_surrogates() { return std::exchange(lone_surrogates_, 0); }

 private:
  void write_array(std::string& out, const Value& array);

  Context& context_;
  std::string text_;
  int64_t bytes_ = 0;
  int64_t lone_surrogates_ = 0;
};

}  // namespace widescan::janusgraph
