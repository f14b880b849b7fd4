#pragma once

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

namespace widescan::text {

inline constexpr const char* kTextKindKey = "widescan.text";
inline constexpr const char* kNumberKind = "number";

/// A text column of exact numbers, such as `-12.50` or `1E+400`, for which Arrow has no type.
inline std::shared_ptr<arrow::Field> number_field(const std::string& name) {
  return arrow::field(name, arrow::utf8(),
                      arrow::key_value_metadata({kTextKindKey}, {kNumberKind}));
}

inline bool holds_numbers(const arrow::Field& field) {
  return field.metadata() && field.metadata()->Get(kTextKindKey).ValueOr("") == kNumberKind;
}

}  // namespace widescan::text
