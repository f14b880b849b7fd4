#include "expr/literal.h"

#include <arrow/buffer.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/arrow_check.h"
#include "core/errors.h"
#include "core/strings.h"
#include "expr/instant.h"
#include "expr/lexer.h"

namespace widescan::expr {
namespace {

using arrow::Decimal256;
using arrow::Type;
using Kind = Literal::Kind;

std::string_view example_of(Meaning meaning) {
  switch (meaning) {
    case Meaning::kTimestamp: return "'2024-01-31' or '2024-01-31 13:45:00+01:00'";
    case Meaning::kTime: return "'13:45:00.5'";
    case Meaning::kDuration: return "'PT1.5S' or 'P2DT3H'";
    case Meaning::kBoolean: return "TRUE";
    case Meaning::kInet: return "'10.0.0.1' or '2001:db8::1'";
    default: return "42 or -1.5";
  }
}

Error mismatch(const Column& column, std::string_view example) {
  return {Fault::kUsage, fmt::format("column {} cannot be compared with this", column.label()),
          fmt::format("write a value such as {}", example)};
}

template <typename Value>
Placement at(const Column& column, Value value, int side = 0) {
  return {check(arrow::MakeScalar(column.type, std::move(value))), side};
}

Placement at_bytes(const Column& column, std::string bytes, int side = 0) {
  return at(column, arrow::Buffer::FromString(std::move(bytes)), side);
}

Number read_number(const Literal& literal, const Column& column) {
  const std::optional<Number> number = Number::parse(literal.text);
  if (!number || literal.kind == Kind::kBytes) throw mismatch(column, example_of(Meaning::kNumber));
  return *number;
}

struct Whole {
  Decimal256 value;
  int side = 0;
};

/// `number` × 10^`scale`, cut to a whole number of at most `most_digits` digits.
Whole to_whole(const Number& number, int scale, int most_digits) {
  const int64_t whole_digits = number.magnitude + scale;
  if (number.sign() == 0 || whole_digits <= 0) return {0, number.sign()};
  const bool fits = whole_digits <= most_digits;
  std::string digits = fits ? number.digits : std::string(most_digits, '9');
  if (fits) digits.resize(whole_digits, '0');
  const bool exact = fits && std::ssize(number.digits) <= whole_digits;
  return {check(Decimal256::FromString((number.negative ? "-" : "") + digits)),
          exact ? 0 : number.sign()};
}

__int128 to_int128(const Decimal256& value) {
  const auto words = value.little_endian_array();
  return static_cast<__int128>(static_cast<unsigned __int128>(words[1]) << 64 | words[0]);
}

Placement place_nanoseconds(Nanoseconds time, Nanoseconds tick, const Column& column) {
  const Nanoseconds left_over = time % tick;
  return place_ticks(time / tick, column, int{left_over > 0} - int{left_over < 0});
}

Placement place_count(const Literal& literal, const Column& column) {
  if (column.type->id() == Type::DURATION) {
    const auto length = parse_duration(literal.text);
    if (length) return place_nanoseconds(*length, tick_of(*column.type), column);
  } else if (column.name.starts_with("writetime(") && !column.expression) {
    // Cassandra's write times count microseconds, also in an export of them.
    const auto time = parse_instant(literal.text);
    if (time) return place_nanoseconds(*time, 1000, column);
  }
  const Whole whole = to_whole(read_number(literal, column), 0, arrow::Decimal128::kMaxPrecision);
  return place_ticks(to_int128(whole.value), column, whole.side);
}

Placement place_decimal(const Literal& literal, const Column& column) {
  const auto& type = static_cast<const arrow::DecimalType&>(*column.type);
  const Whole whole = to_whole(read_number(literal, column), type.scale(), type.precision());
  if (type.id() == Type::DECIMAL256) return at(column, whole.value, whole.side);
  const auto words = whole.value.little_endian_array();
  return at(column, arrow::Decimal128(static_cast<int64_t>(words[1]), words[0]), whole.side);
}

/// The nearest value counts as equal, so that a value as it was exported finds its row.
template <typename Real>
Placement place_real(const Literal& literal, const Column& column) {
  std::string_view text = literal.text;
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::optional<Real> value = parse_number<Real>(text);
  if (value && std::isnan(*value)) {
    throw Error(Fault::kUsage, "NaN is neither equal to, below nor above any value",
                "to find NaNs, compare the column with itself: x <> x");
  }
  if (value && literal.kind != Kind::kBytes) return at(column, *value);
  const Number beyond = read_number(literal, column);
  const Real edge = beyond.magnitude > 0 ? std::numeric_limits<Real>::max() : 0;
  return at(column, beyond.sign() * edge, beyond.sign());
}

/// The column is read as floats, each of which is a half float.
Placement place_half_float(const Literal& literal, const Column& column) {
  Column wide = column;
  wide.type = arrow::float64();
  const Placement placed = place_real<double>(literal, wide);
  const double value = static_cast<const arrow::DoubleScalar&>(*placed.value).value;
  const float nearest = arrow::util::Float16::FromDouble(value).ToFloat();
  const int sign = value < 0 ? -1 : 1;
  if (std::isinf(nearest) && !std::isinf(value)) {
    return at(column, sign * std::numeric_limits<arrow::util::Float16>::max().ToFloat(), sign);
  }
  return at(column, nearest, nearest == 0 && value != 0 ? sign : placed.side);
}

Placement place_time(const Literal& literal, const Column& column) {
  const bool of_day = arrow::is_time(column.type->id());
  const auto time = of_day ? parse_time_of_day(literal.text) : parse_instant(literal.text);
  if (!time) throw mismatch(column, example_of(of_day ? Meaning::kTime : Meaning::kTimestamp));
  return place_nanoseconds(*time, tick_of(*column.type), column);
}

Placement place_boolean(const Literal& literal, const Column& column) {
  const std::string word = to_lower(literal.text);
  if (word != "true" && word != "false") throw mismatch(column, example_of(Meaning::kBoolean));
  return at(column, word == "true");
}

Placement place_uuid(const Literal& literal, const Column& column) {
  const std::optional<std::string> bytes = parse_uuid(literal.text);
  if (!bytes) throw mismatch(column, "'123e4567-e89b-12d3-a456-426614174000'");
  return at_bytes(column, *bytes);
}

Placement place_bytes(const Literal& literal, const Column& column) {
  const bool is_text = arrow::is_string(column.type->id());
  if (literal.kind != Kind::kText && (is_text || literal.kind != Kind::kBytes)) {
    throw mismatch(column, is_text ? "'text', in single quotes" : "X'cafe'");
  }
  if (column.type->id() != Type::FIXED_SIZE_BINARY) return at_bytes(column, literal.text);
  std::string bytes = literal.text;
  bytes.resize(column.type->byte_width(), '\0');
  const int side = int{literal.text > bytes} - int{literal.text < bytes};
  return at_bytes(column, std::move(bytes), side);
}

bool spells_value(const Literal& literal, Meaning meaning) {
  return literal.kind != Kind::kBytes && sort_key(meaning, literal.text).has_value();
}

}  // namespace

std::pair<__int128, __int128> range_of_ticks(const arrow::DataType& type) {
  const int bits = type.bit_width();
  const __int128 least = arrow::is_unsigned_integer(type.id()) ? 0 : -(__int128{1} << (bits - 1));
  return {least, least + (__int128{1} << bits) - 1};
}

Placement place_ticks(__int128 ticks, const Column& column, int side) {
  const auto [least, most] = range_of_ticks(*column.type);
  if (ticks < least) side = -1;
  if (ticks > most) side = 1;
  ticks = std::clamp(ticks, least, most);
  return least == 0 ? at(column, static_cast<uint64_t>(ticks), side)
                    : at(column, static_cast<int64_t>(ticks), side);
}

Column facing(const Column& column, const Literal& literal) {
  if (column.is_plain() || column.is_guess) {
    // Nobody who writes TIMESTAMP means one spelling of the time.
    const bool is_text = arrow::is_string(column.type->id());
    if (is_text && literal.is_timestamp) return column.as(Meaning::kTimestamp);
  }
  if (!column.is_guess) return column;
  // A number or a boolean needs no quotes, so with them it is text: '1.10' is not '1.1'.
  const bool needs_quotes =
      column.meaning != Meaning::kNumber && column.meaning != Meaning::kBoolean;
  const bool fits = (literal.kind == Kind::kText) == needs_quotes;
  return fits && spells_value(literal, column.meaning) ? column : column.as(Meaning::kPlain);
}

Placement place(const Literal& literal, const Column& column) {
  const Type::type id = column.type->id();
  if (column.is_uuid) return place_uuid(literal, column);
  if (!column.is_plain()) {
    if (!spells_value(literal, column.meaning)) throw mismatch(column, example_of(column.meaning));
    return at_bytes(column, literal.text);
  }
  if (column.is_half_float) return place_half_float(literal, column);
  if (id == Type::BOOL) return place_boolean(literal, column);
  if (id == Type::FLOAT) return place_real<float>(literal, column);
  if (id == Type::DOUBLE) return place_real<double>(literal, column);
  if (arrow::is_integer(id) || id == Type::DURATION) return place_count(literal, column);
  if (arrow::is_decimal(id)) return place_decimal(literal, column);
  if (arrow::is_temporal(id)) return place_time(literal, column);
  if (arrow::is_base_binary_like(id) || id == Type::FIXED_SIZE_BINARY) {
    return place_bytes(literal, column);
  }
  throw Error(Fault::kUsage, fmt::format("column {} cannot be compared", column.label()),
              "test a part of it, as in c.field, c[1] or c['key'], or use CONTAINS or IS NULL");
}

}  // namespace widescan::expr
