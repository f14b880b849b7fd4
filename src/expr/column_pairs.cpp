#include "expr/column_pairs.h"

#include <arrow/array/array_decimal.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/errors.h"
#include "expr/kernels.h"

namespace widescan::expr {
namespace {

using arrow::Type;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using TypePtr = std::shared_ptr<arrow::DataType>;

/// What the column's values are, whether its mark or its type says so.
Meaning meaning_of(const Column& column) {
  const Type::type id = column.type->id();
  if (!column.is_plain()) return column.meaning;
  if (arrow::is_numeric(id) || arrow::is_decimal(id)) return Meaning::kNumber;
  if (arrow::is_time(id)) return Meaning::kTime;
  if (arrow::is_temporal(id)) return Meaning::kTimestamp;
  if (id == Type::DURATION) return Meaning::kDuration;
  return id == Type::BOOL ? Meaning::kBoolean : Meaning::kPlain;
}

bool are_comparable(const Column& left, const Column& right) {
  if (meaning_of(left) != meaning_of(right)) return false;
  const Type::type left_id = left.type->id();
  const Type::type right_id = right.type->id();
  if (left_id == Type::TIMESTAMP && right_id == Type::TIMESTAMP) {
    return has_zone(*left.type) == has_zone(*right.type);
  }
  if (meaning_of(left) != Meaning::kPlain) return true;
  if (arrow::is_base_binary_like(left_id) && arrow::is_base_binary_like(right_id)) return true;
  return left.type->Equals(*right.type) && !arrow::is_nested(left_id) &&
         !arrow::is_interval(left_id);
}

/// What `column` is compared as when it meets `other`.
Column facing(const Column& column, const Column& other) {
  if (column.meaning == other.meaning) return column;
  if (column.is_uuid && other.is_uuid) return column.as(std::max(column.meaning, other.meaning));
  const bool are_text = arrow::is_string(column.type->id()) && arrow::is_string(other.type->id());
  if (!are_text || (!column.is_plain() && !column.is_guess)) return column;
  return column.as(other.is_guess ? Meaning::kPlain : other.meaning);
}

/// The digits that an integer or decimal type has on each side of the point.
struct Digits {
  explicit Digits(const arrow::DataType& type) {
    if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type)) {
      fraction = decimal->scale();
      whole = decimal->precision() - fraction;
    }
  }

  int whole = std::numeric_limits<uint64_t>::digits10 + 1;
  int fraction = 0;
};

/// A type that holds every value of two number types, or null if there is none.
TypePtr exact_common_type(const arrow::DataType& left, const arrow::DataType& right) {
  const auto both = [&](const auto& test) { return test(left) && test(right); };
  const auto fits_int64 = [](const arrow::DataType& type) {
    return arrow::is_integer(type.id()) && type.id() != Type::UINT64;
  };
  const auto fits_double = [](const arrow::DataType& type) {
    return arrow::is_floating(type.id()) || (arrow::is_integer(type.id()) && type.bit_width() < 64);
  };
  if (both(fits_int64)) return arrow::int64();
  if (both(fits_double)) return arrow::float64();
  if (arrow::is_floating(left.id()) || arrow::is_floating(right.id())) return nullptr;

  const int scale = std::max(Digits(left).fraction, Digits(right).fraction);
  const int precision = std::max(Digits(left).whole, Digits(right).whole) + scale;
  if (precision <= arrow::Decimal128Type::kMaxPrecision) return arrow::decimal128(precision, scale);
  if (precision <= arrow::Decimal256Type::kMaxPrecision) return arrow::decimal256(precision, scale);
  return nullptr;
}

/// Reads a column of numbers of any type, roughly where that will do and exactly otherwise.
class NumberReader {
 public:
  NumberReader(const Column& column, const ArrayPtr& values) : column_(column), values_(values) {
    if (!column.is_plain()) return;
    rough_ = std::static_pointer_cast<arrow::DoubleArray>(cast_unchecked(values, arrow::float64()));
    if (arrow::is_signed_integer(values->type_id()))
      values_ = cast_unchecked(values, arrow::int64());
    if (arrow::is_unsigned_integer(values->type_id()))
      values_ = cast_unchecked(values, arrow::uint64());
  }

  /// The value to within a few rounding errors. Text has none.
  std::optional<double> rough(int64_t row) const {
    return rough_ ? std::optional(rough_->Value(row)) : std::nullopt;
  }

  /// The value must be finite.
  Number exact(int64_t row) const {
    switch (values_->type_id()) {
      case Type::FLOAT:
      case Type::DOUBLE: return Number::of(rough_->Value(row));
      case Type::INT64: return *Number::parse(std::to_string(as<arrow::Int64Array>().Value(row)));
      case Type::UINT64: return *Number::parse(std::to_string(as<arrow::UInt64Array>().Value(row)));
      case Type::DECIMAL128: return *Number::parse(as<arrow::Decimal128Array>().FormatValue(row));
      case Type::DECIMAL256: return *Number::parse(as<arrow::Decimal256Array>().FormatValue(row));
      default: return std::get<Number>(column_.key(bytes_at(*values_, row)));
    }
  }

 private:
  template <typename Array>
  const Array& as() const {
    return static_cast<const Array&>(*values_);
  }

  const Column& column_;
  ArrayPtr values_;
  std::shared_ptr<arrow::DoubleArray> rough_;
};

std::partial_ordering compare_numbers(const NumberReader& left, const NumberReader& right,
                                      int64_t row) {
  constexpr double kRoundingMargin = 1e-12;
  const std::optional<double> rough_left = left.rough(row);
  const std::optional<double> rough_right = right.rough(row);
  const double x = rough_left.value_or(0);
  const double y = rough_right.value_or(0);
  const bool are_apart = rough_left && rough_right &&
                         std::abs(x - y) > kRoundingMargin * std::max(std::abs(x), std::abs(y));
  if (are_apart || !std::isfinite(x) || !std::isfinite(y)) return x <=> y;
  return left.exact(row) <=> right.exact(row);
}

/// The key of a valid value of a marked column, or of a type that has a mark's meaning.
SortKey key_at(const Column& column, const arrow::Array& values, int64_t row) {
  if (!column.is_plain()) return column.key(bytes_at(values, row));
  if (values.type_id() == Type::BOOL) {
    return __int128{static_cast<const arrow::BooleanArray&>(values).Value(row)};
  }
  const arrow::ArrayData& data = *values.data();
  const int64_t ticks = column.type->bit_width() == 32 ? data.GetValues<int32_t>(1)[row]
                                                       : data.GetValues<int64_t>(1)[row];
  return ticks * tick_of(*column.type);
}

}  // namespace

ColumnComparison pair_columns(const Column& left, Operator op, const Column& right) {
  ColumnComparison test{facing(left, right), op, facing(right, left)};
  if (are_comparable(test.left, test.right)) return test;
  // A guess gives way where the text itself can be compared, as with bytes.
  if (test.left.is_guess) test.left = left.as(Meaning::kPlain);
  if (test.right.is_guess) test.right = right.as(Meaning::kPlain);
  if (are_comparable(test.left, test.right)) return test;
  throw usage_error("columns {} and {} cannot be compared", left.label(), right.label());
}

arrow::Datum compare_columns(const ColumnComparison& test, const arrow::RecordBatch& rows) {
  const ArrayPtr left = test.left.read(rows);
  const ArrayPtr right = test.right.read(rows);
  const Meaning meaning = meaning_of(test.left);
  const char* const kernel = kernel_of(test.op);
  if (test.left.is_plain() && test.right.is_plain()) {
    if (meaning == Meaning::kPlain || left->type()->Equals(*right->type())) {
      return call(kernel, {left, right});
    }
    const TypePtr common =
        meaning == Meaning::kNumber ? exact_common_type(*left->type(), *right->type()) : nullptr;
    if (common) return call(kernel, {cast_unchecked(left, common), cast_unchecked(right, common)});
  }

  const auto by_order = [&](const auto& order_at) {
    return for_each_row(rows.num_rows(), [&](int64_t row) -> std::optional<bool> {
      if (left->IsNull(row) || right->IsNull(row)) return std::nullopt;
      return satisfies(order_at(row), test.op);
    });
  };
  if (meaning == Meaning::kNumber) {
    const NumberReader left_numbers(test.left, left);
    const NumberReader right_numbers(test.right, right);
    return by_order([&](int64_t row) { return compare_numbers(left_numbers, right_numbers, row); });
  }
  return by_order([&](int64_t row) {
    return key_at(test.left, *left, row) <=> key_at(test.right, *right, row);
  });
}

}  // namespace widescan::expr
