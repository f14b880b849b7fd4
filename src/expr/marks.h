#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>
#include <vector>

// A column that is exported as text or bytes says in its field's metadata what its values are, so
// that they compare as that, in the source and in any export of it. docs/reference/filters.md
// lists the marks.
namespace widescan::expr {

/// The metadata key of a column's CQL type.
inline constexpr const char* kCqlTypeKey = "widescan.cql";

enum class Meaning {
  kPlain,  ///< The values compare as their Arrow type does.
  kNumber,
  kTimestamp,
  kTime,
  kDuration,
  kBoolean,
  kInet,
  kTimeuuid,
  kCqlUuid,
};

struct Mark {
  Meaning meaning = Meaning::kPlain;
  /// No schema says so: the values only look like it. Such a column is text to other text.
  bool is_guess = false;

  bool operator==(const Mark&) const = default;
};

/// What the metadata says, whatever the field's type.
Mark mark_of(const arrow::Field& field);

/// `field` with `mark`, which is one that `widescan.text` can name.
std::shared_ptr<arrow::Field> with_mark(const std::shared_ptr<arrow::Field>& field, Mark mark);

/// The text field with a guess at its meaning, if all of `values` agree on one.
std::shared_ptr<arrow::Field> mark_by_values(const std::shared_ptr<arrow::Field>& field,
                                             const std::vector<std::string_view>& values);

/// Names the meaning in a message.
std::string_view to_string(Meaning meaning);

}  // namespace widescan::expr
