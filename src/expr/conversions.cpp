#include "expr/conversions.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_decimal.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/division.h"
#include "core/strings.h"
#include "expr/kernels.h"
#include "expr/lexer.h"
#include "text/scalars.h"
#include "text/values.h"

namespace widescan::expr {
namespace {

using arrow::Decimal256;
using arrow::Type;

constexpr int kMostDigits = arrow::Decimal256Type::kMaxPrecision;

/// Gives null if Arrow refuses some value.
ArrayPtr cast_exactly(const ArrayPtr& values, const TypePtr& type) {
  arrow::compute::ExecContext execution(Context::memory_pool());
  auto result =
      arrow::compute::Cast(*values, type, arrow::compute::CastOptions::Safe(), &execution);
  return result.status().IsInvalid() ? nullptr : check(std::move(result));
}

ArrayPtr by_arrow(const ArrayPtr& values, const TypePtr& type) {
  return cast_unchecked(values, type);
}

/// `convert` takes the number of a row that is not null.
template <typename Builder, typename Convert, typename... Type>
ArrayPtr convert_each(const ArrayPtr& values, const Convert& convert, const Type&... type) {
  return build_each<Builder>(
      values->length(),
      [&](int64_t row) -> decltype(convert(row)) {
        if (values->IsNull(row)) return std::nullopt;
        return convert(row);
      },
      type...);
}

std::string_view trimmed_text(const ArrayPtr& values, int64_t row) {
  return trim(bytes_at(*values, row));
}

int scale_of(const arrow::DataType& type) {
  const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type);
  return decimal != nullptr ? decimal->scale() : 0;
}

/// Makes integers or decimals, from each row's value at their scale.
template <typename Scaled>
ArrayPtr fit_each(const ArrayPtr& values, const TypePtr& type, const Scaled& scaled) {
  const auto fits = [&](const Decimal256& value) {
    if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(type.get())) {
      return value.FitsInPrecision(decimal->precision());
    }
    const auto [least, most] = range_of_ticks(*type);
    return value >= Decimal256(static_cast<int64_t>(least)) &&
           value <= Decimal256(static_cast<uint64_t>(most));
  };
  const ArrayPtr wide = convert_each<arrow::Decimal256Builder>(
      values,
      [&](int64_t row) {
        const std::optional<Decimal256> value = scaled(row);
        return value && fits(*value) ? value : std::nullopt;
      },
      arrow::decimal256(kMostDigits, scale_of(*type)));
  return cast_unchecked(wide, type);
}

ArrayPtr exact_to_exact(const ArrayPtr& values, const TypePtr& type) {
  if (ArrayPtr same = cast_exactly(values, type)) return same;
  const int from_scale = scale_of(*values->type());
  const int gained = scale_of(*type) - from_scale;
  const TypePtr wide_type = arrow::decimal256(kMostDigits, from_scale);
  const arrow::Decimal256Array wide(cast_unchecked(values, wide_type)->data());
  return fit_each(values, type, [&](int64_t row) -> std::optional<Decimal256> {
    const Decimal256 value(wide.GetValue(row));
    if (std::abs(gained) >= kMostDigits) return std::nullopt;
    if (gained <= 0) return value.ReduceScaleBy(-gained, /*round=*/true);
    if (!value.FitsInPrecision(kMostDigits - gained)) return std::nullopt;
    return value.IncreaseScaleBy(gained);
  });
}

/// A half goes to the even integer, but away from zero in a decimal.
ArrayPtr real_to_exact(const ArrayPtr& values, const TypePtr& type) {
  const arrow::DoubleArray reals(cast_unchecked(values, arrow::float64())->data());
  const bool is_integer = arrow::is_integer(type->id());
  const double factor = std::pow(10.0, scale_of(*type));
  return fit_each(values, type, [&](int64_t row) -> std::optional<Decimal256> {
    const double real = reals.Value(row);
    const double whole = is_integer ? std::nearbyint(real) : std::round(real * factor);
    if (std::abs(whole) < 0x1p63) return Decimal256(static_cast<int64_t>(whole));
    const auto large = Decimal256::FromReal(whole, kMostDigits, 0);
    return large.ok() ? std::optional(*large) : std::nullopt;
  });
}

ArrayPtr to_real(const ArrayPtr& values, const TypePtr& type) {
  ArrayPtr reals = cast_unchecked(values, type);
  if (type->id() == Type::DOUBLE || values->type_id() != Type::DOUBLE) return reals;
  const arrow::Datum fits = call("equal", {call("is_inf", {reals}), call("is_inf", {values})});
  return call("if_else", {fits, reals, arrow::MakeNullScalar(type)}).make_array();
}

/// The text of a number, less a plus in front and the underscores that group its digits.
std::string bare_number(std::string_view text) {
  const auto is_digit = [&](size_t at) {
    return at < text.size() && std::isdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string bare;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool groups = text[at] == '_' && at > 0 && is_digit(at - 1) && is_digit(at + 1);
    const bool is_plus = at == 0 && text[0] == '+' && !text.starts_with("+-");
    if (!groups && !is_plus) bare += text[at];
  }
  return bare;
}

std::optional<Decimal256> scaled_number(std::string_view text, int scale) {
  if (scale == 0) {
    if (const auto whole = parse_number<int64_t>(text)) return Decimal256(*whole);
    if (text.starts_with("0x") || text.starts_with("0X")) {
      uint64_t bits = 0;
      const auto [end, error] =
          std::from_chars(text.data() + 2, text.data() + text.size(), bits, 16);
      if (error == std::errc() && end == text.data() + text.size()) return Decimal256(bits);
    }
  }
  const std::optional<Number> number = Number::parse(bare_number(text));
  if (!number) return std::nullopt;
  // One digit more decides the rounding.
  const int64_t kept = number->magnitude + scale + 1;
  if (number->sign() == 0 || kept <= 0) return Decimal256(0);
  if (kept > kMostDigits) return std::nullopt;
  std::string digits = number->digits;
  digits.resize(kept, '0');
  const Decimal256 value = check(Decimal256::FromString((number->negative ? "-" : "") + digits));
  return value.ReduceScaleBy(1, /*round=*/true);
}

ArrayPtr text_to_exact(const ArrayPtr& values, const TypePtr& type) {
  const int scale = scale_of(*type);
  return fit_each(values, type,
                  [&](int64_t row) { return scaled_number(trimmed_text(values, row), scale); });
}

template <typename Builder>
ArrayPtr text_to_real(const ArrayPtr& values, const TypePtr& /*type*/) {
  return convert_each<Builder>(values, [&](int64_t row) {
    return parse_number<typename Builder::value_type>(bare_number(trimmed_text(values, row)));
  });
}

ArrayPtr text_to_boolean(const ArrayPtr& values, const TypePtr& /*type*/) {
  return convert_each<arrow::BooleanBuilder>(values, [&](int64_t row) -> std::optional<bool> {
    const std::string word = to_lower(bytes_at(*values, row));
    for (const char* yes : {"true", "t", "yes", "y", "1"}) {
      if (word == yes) return true;
    }
    for (const char* no : {"false", "f", "no", "n", "0"}) {
      if (word == no) return false;
    }
    return std::nullopt;
  });
}

ArrayPtr text_to_uuid(const ArrayPtr& values, const TypePtr& type) {
  const ArrayPtr bytes = convert_each<arrow::FixedSizeBinaryBuilder>(
      values, [&](int64_t row) { return parse_uuid(bytes_at(*values, row)); },
      arrow::fixed_size_binary(16));
  return arrow::ExtensionType::WrapArray(type, bytes);
}

/// Makes dates, times, timestamps or durations, from each row's ticks of that type.
template <typename Ticks>
ArrayPtr count_each(const ArrayPtr& values, const TypePtr& type, const Ticks& ticks) {
  const auto [least, most] = range_of_ticks(*type);
  const ArrayPtr counts =
      convert_each<arrow::Int64Builder>(values, [&](int64_t row) -> std::optional<int64_t> {
        const std::optional<__int128> count = ticks(row);
        return count && least <= *count && *count <= most
                   ? std::optional(static_cast<int64_t>(*count))
                   : std::nullopt;
      });
  return check(
      (type->bit_width() == 32 ? cast_unchecked(counts, arrow::int32()) : counts)->View(type));
}

ArrayPtr text_to_time(const ArrayPtr& values, const TypePtr& type) {
  const auto tick = static_cast<int64_t>(tick_of(*type));
  return count_each(values, type, [&](int64_t row) -> std::optional<__int128> {
    const std::string_view text = trimmed_text(values, row);
    const auto time = is_instant(type->id())       ? parse_instant_loosely(text, has_zone(*type))
                      : arrow::is_time(type->id()) ? parse_time_of_day(text)
                                                   : parse_duration(text);
    return time ? std::optional(floor_divide(*time, tick)) : std::nullopt;
  });
}

/// A coarser timestamp is the nearest one, but a date is the day in which the time lies.
ArrayPtr time_to_time(const ArrayPtr& values, const TypePtr& type) {
  const auto from = static_cast<int64_t>(tick_of(*values->type()));
  const auto to = static_cast<int64_t>(tick_of(*type));
  const bool is_time_of_day = arrow::is_time(type->id());
  if (from == to && values->type_id() == type->id()) return check(values->View(type));
  const bool rounds = type->id() == Type::TIMESTAMP;
  const auto per_day = static_cast<int64_t>(tick_of(*arrow::date32())) / from;
  const arrow::ArrayData& data = *values->data();
  const bool is_narrow = values->type()->bit_width() == 32;
  const int64_t ratio = std::max(from, to) / std::min(from, to);
  return count_each(values, type, [&](int64_t row) -> std::optional<__int128> {
    int64_t ticks = is_narrow ? data.GetValues<int32_t>(1)[row] : data.GetValues<int64_t>(1)[row];
    if (is_time_of_day) ticks = (ticks % per_day + per_day) % per_day;
    if (from >= to) return __int128{ticks} * ratio;
    return rounds ? ticks / ratio + ticks % ratio * 2 / ratio : floor_divide(ticks, ratio);
  });
}

ArrayPtr to_text(const ArrayPtr& values, const TypePtr& /*type*/) {
  const auto writer = text::ValueWriter::make(values);
  return convert_each<arrow::StringBuilder>(values, [&](int64_t row) {
    std::optional<std::string> spelt = "";
    writer->append_plain(*spelt, row);
    if (arrow::is_temporal(values->type_id())) {
      text::respell_as_sql(*spelt);
      if (spelt->ends_with('Z')) spelt->replace(spelt->size() - 1, 1, "+00");
    }
    return spelt;
  });
}

template <typename Array>
ArrayPtr real_to_text(const ArrayPtr& values, const TypePtr& /*type*/) {
  return convert_each<arrow::StringBuilder>(values, [&](int64_t row) {
    std::optional<std::string> spelt =
        fmt::to_string(static_cast<const Array&>(*values).Value(row));
    if (spelt->find_first_of(".en") == std::string::npos) *spelt += ".0";
    return spelt;
  });
}

ArrayPtr uuid_to_text(const ArrayPtr& values, const TypePtr& /*type*/) {
  return convert_each<arrow::StringBuilder>(values, [&](int64_t row) {
    std::optional<std::string> spelt = "";
    text::append_uuid(*spelt, bytes_at(*values, row));
    return spelt;
  });
}

bool is_exact(Type::type id) { return arrow::is_integer(id) || arrow::is_decimal(id); }

Conversion conversion_to_text(const Column& from) {
  const Type::type id = from.type->id();
  if (from.is_uuid) return uuid_to_text;
  if (id == Type::FLOAT) return real_to_text<arrow::FloatArray>;
  if (id == Type::DOUBLE) return real_to_text<arrow::DoubleArray>;
  if (arrow::is_string(id) || arrow::is_integer(id) || id == Type::BOOL) return by_arrow;
  return arrow::is_decimal(id) || arrow::is_temporal(id) ? to_text : nullptr;
}

Conversion conversion_from_text(Type::type to) {
  if (is_exact(to)) return text_to_exact;
  if (arrow::is_temporal(to) || to == Type::DURATION) return text_to_time;
  switch (to) {
    case Type::BOOL: return text_to_boolean;
    case Type::FLOAT: return text_to_real<arrow::FloatBuilder>;
    case Type::DOUBLE: return text_to_real<arrow::DoubleBuilder>;
    case Type::EXTENSION: return text_to_uuid;
    default: return nullptr;
  }
}

}  // namespace

bool is_number(Type::type id) { return is_exact(id) || arrow::is_floating(id); }

bool is_instant(Type::type id) { return arrow::is_date(id) || id == Type::TIMESTAMP; }

Conversion find_conversion(const Column& from, const TypePtr& to) {
  const Type::type source = from.type->id();
  const Type::type target = to->id();
  if (target == Type::STRING) return conversion_to_text(from);
  if (arrow::is_string(source)) return conversion_from_text(target);
  if (arrow::is_base_binary_like(source) && target == Type::BINARY) return by_arrow;
  if (is_exact(source) && is_exact(target)) return exact_to_exact;
  if (arrow::is_floating(source) && is_exact(target)) return real_to_exact;
  if (is_number(source) && arrow::is_floating(target)) return to_real;
  if (source == Type::BOOL ? arrow::is_numeric(target)
                           : arrow::is_numeric(source) && target == Type::BOOL) {
    return by_arrow;
  }
  const bool are_times =
      (is_instant(source) && is_instant(target)) ||
      ((source == Type::TIMESTAMP || arrow::is_time(source)) && arrow::is_time(target)) ||
      (source == Type::DURATION && target == Type::DURATION);
  return are_times ? time_to_time : nullptr;
}

}  // namespace widescan::expr
