#include "cassandra/scalar_encoders.h"

#include <arpa/inet.h>
#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "cassandra/numbers.h"
#include "core/errors.h"
#include "core/strings.h"
#include "expr/column.h"
#include "expr/instant.h"
#include "expr/lexer.h"
#include "expr/number.h"
#include "text/scalars.h"
#include "text/values.h"

namespace widescan::cql {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using Wide = __int128;

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kDay = 86'400'000 * kMillisecond;

// Each of these reads the values of an array, and is empty if the array has none of its kind.
template <typename Value>
using Getter = std::function<Value(int64_t row)>;

template <typename Value, typename Array>
Getter<Value> views_of(const ArrayPtr& values) {
  return [array = std::static_pointer_cast<Array>(values)](int64_t row) -> Value {
    return array->GetView(row);
  };
}

template <typename Stored>
Getter<Wide> stored_as(const ArrayPtr& values) {
  return [values, first = values->data()->GetValues<Stored>(1)](int64_t row) -> Wide {
    return first[row];
  };
}

/// This also serves the times, which are stored as integers.
Getter<Wide> integers_of(const ArrayPtr& values) {
  const bool is_signed = !arrow::is_unsigned_integer(values->type_id());
  switch (values->type()->byte_width()) {
    case 1: return is_signed ? stored_as<int8_t>(values) : stored_as<uint8_t>(values);
    case 2: return is_signed ? stored_as<int16_t>(values) : stored_as<uint16_t>(values);
    case 4: return is_signed ? stored_as<int32_t>(values) : stored_as<uint32_t>(values);
    default: return is_signed ? stored_as<int64_t>(values) : stored_as<uint64_t>(values);
  }
}

Getter<std::string_view> bytes_of(const ArrayPtr& values) {
  using std::string_view;
  const arrow::Type::type id = values->type_id();
  if (arrow::is_binary_like(id)) return views_of<string_view, arrow::BinaryArray>(values);
  if (arrow::is_large_binary_like(id))
    return views_of<string_view, arrow::LargeBinaryArray>(values);
  if (arrow::is_binary_view_like(id)) return views_of<string_view, arrow::BinaryViewArray>(values);
  if (id != arrow::Type::FIXED_SIZE_BINARY) return {};
  return views_of<string_view, arrow::FixedSizeBinaryArray>(values);
}

bool is_text(const ArrayPtr& values) {
  return arrow::is_string(values->type_id()) || values->type_id() == arrow::Type::STRING_VIEW;
}

Getter<std::string_view> text_of(const ArrayPtr& values) {
  return is_text(values) ? bytes_of(values) : nullptr;
}

/// Numbers of different types meet as text, in which none loses a digit.
Getter<std::string_view> numerals_of(const ArrayPtr& values) {
  const arrow::Type::type id = values->type_id();
  if (!arrow::is_numeric(id) && !arrow::is_decimal(id)) return text_of(values);
  return [writer = std::shared_ptr(text::ValueWriter::make(values)),
          numeral = std::string()](int64_t row) mutable -> std::string_view {
    numeral.clear();
    writer->append_plain(numeral, row);
    return numeral;
  };
}

Error misfit(std::string_view value, const Type& type) {
  return failure("{:?} does not fit the type {}", fmt::format("{:.100}", value), to_string(type));
}

/// Writes text by `parse(out, text)`, which returns whether it could.
template <typename Parse>
ValueEncoder parsing(Getter<std::string_view> get, const Type& type, Parse parse) {
  if (!get) return {};
  return [get = std::move(get), type, parse](WireWriter& out, int64_t row) {
    const std::string_view text = get(row);
    if (!parse(out, text)) throw misfit(text, type);
  };
}

template <typename Integer>
bool fits(Wide value) {
  return value >= std::numeric_limits<Integer>::min() &&
         value <= std::numeric_limits<Integer>::max();
}

/// Above 2^53 the shortest text of a whole float is another number than the float.
Getter<std::string_view> whole_numerals_of(const ArrayPtr& values) {
  const bool is_double = values->type_id() == arrow::Type::DOUBLE;
  if (!is_double && values->type_id() != arrow::Type::FLOAT) return numerals_of(values);
  return [get = is_double ? views_of<double, arrow::DoubleArray>(values)
                          : views_of<double, arrow::FloatArray>(values),
          numeral = std::string()](int64_t row) mutable -> std::string_view {
    const double value = get(row);
    return numeral =
               value == std::trunc(value) ? fmt::format("{:.0f}", value) : fmt::to_string(value);
  };
}

template <typename Integer>
ValueEncoder integer_encoder(const ArrayPtr& values, const Type& type) {
  if (arrow::is_integer(values->type_id())) {
    return [get = integers_of(values), type](WireWriter& out, int64_t row) {
      const Wide value = get(row);
      if (!fits<Integer>(value)) throw misfit(fmt::to_string(value), type);
      out.write(static_cast<Integer>(value));
    };
  }
  return parsing(whole_numerals_of(values), type, [](WireWriter& out, std::string_view text) {
    WireWriter varint;
    if (!parse_varint(varint, text) || varint.size() > sizeof(Integer)) return false;
    const char sign = static_cast<int8_t>(varint.view()[0]) < 0 ? '\xFF' : '\0';
    out.raw(std::string(sizeof(Integer) - varint.size(), sign)).raw(varint.view());
    return true;
  });
}

template <typename Real>
void write_real(WireWriter& out, Real value) {
  out.write(std::bit_cast<std::conditional_t<sizeof value == 4, int32_t, int64_t>>(value));
}

/// A number fits if the nearest float is that number, or prints as it, as 0.1 does.
template <typename Real>
bool parse_real(WireWriter& out, std::string_view text) {
  const std::optional<Real> value = parse_number<Real>(text.substr(text.starts_with('+') ? 1 : 0));
  if (!value) return false;
  write_real(out, *value);
  if (!std::isfinite(*value)) return true;
  const std::optional<expr::Number> number = expr::Number::parse(text);
  return number == expr::Number::parse(fmt::to_string(*value)) ||
         number == expr::Number::parse(fmt::to_string(double{*value})) ||
         number == expr::Number::of(*value);
}

template <typename Real>
ValueEncoder real_encoder(const ArrayPtr& values, const Type& type) {
  const auto widening = [](Getter<Real> get) -> ValueEncoder {
    return [get = std::move(get)](WireWriter& out, int64_t row) { write_real(out, get(row)); };
  };
  if (values->type_id() == arrow::Type::FLOAT)
    return widening(views_of<Real, arrow::FloatArray>(values));
  if (values->type_id() == arrow::Type::DOUBLE && std::is_same_v<Real, double>) {
    return widening(views_of<Real, arrow::DoubleArray>(values));
  }
  return parsing(numerals_of(values), type, parse_real<Real>);
}

/// Returns nothing for a time between two units, or one that is out of range.
template <typename Integer>
std::optional<Integer> count_of(std::optional<expr::Nanoseconds> time, int64_t unit) {
  if (!time || *time % unit != 0 || !fits<Integer>(*time / unit)) return std::nullopt;
  return static_cast<Integer>(*time / unit);
}

/// Writes times by `write(out, nanoseconds)`, which returns whether it could.
template <typename Write>
ValueEncoder time_encoder(const ArrayPtr& values, const Type& type, Write write) {
  const bool of_day = type.id == Type::kTime;
  const arrow::Type::type id = values->type_id();
  if (!arrow::is_temporal(id) || arrow::is_time(id) != of_day) {
    return parsing(text_of(values), type, [write, of_day](WireWriter& out, std::string_view text) {
      return write(out, of_day ? expr::parse_time_of_day(text) : expr::parse_instant(text));
    });
  }
  return [values, type, write, get = integers_of(values), tick = expr::tick_of(*values->type())](
             WireWriter& out, int64_t row) {
    if (write(out, get(row) * tick)) return;
    std::string text;
    text::ValueWriter::make(values)->append_plain(text, row);
    throw Error(
        Fault::kFailed, misfit(text, type).what(),
        "a timestamp holds whole milliseconds, and a date whole days: round it in the source");
  };
}

bool write_date(WireWriter& out, std::optional<expr::Nanoseconds> time) {
  const auto days = count_of<int32_t>(time, kDay);
  if (days) out.write(static_cast<uint32_t>(*days) + (1U << 31));
  return days.has_value();
}

bool write_time_of_day(WireWriter& out, std::optional<expr::Nanoseconds> time) {
  if (!time || *time < 0 || *time >= kDay) return false;
  out.write(static_cast<int64_t>(*time));
  return true;
}

bool parse_boolean(WireWriter& out, std::string_view text) {
  const std::string word = to_lower(text);
  out.write<uint8_t>(word == "true" ? 1 : 0);
  return word == "true" || word == "false";
}

bool parse_inet(WireWriter& out, std::string_view text) {
  const bool is_v6 = text.find(':') != std::string_view::npos;
  std::array<char, sizeof(in6_addr)> bytes{};
  const int parsed = inet_pton(is_v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data());
  out.raw({bytes.data(), is_v6 ? sizeof(in6_addr) : sizeof(in_addr)});
  return parsed == 1 && text.find('\0') == std::string_view::npos;
}

ValueEncoder uuid_encoder(const ArrayPtr& values, const Type& type) {
  const auto write = [needs_time = type.id == Type::kTimeuuid](WireWriter& out,
                                                               std::string_view bytes) {
    out.raw(bytes);
    return bytes.size() == 16 && (!needs_time || (bytes[6] & 0xF0) == 0x10);
  };
  if (is_text(values)) {
    return parsing(text_of(values), type, [write](WireWriter& out, std::string_view text) {
      const std::optional<std::string> bytes = expr::parse_uuid(text);
      return bytes && write(out, *bytes);
    });
  }
  Getter<std::string_view> get = bytes_of(values);
  if (!get) return {};
  return [get = std::move(get), type, write](WireWriter& out, int64_t row) {
    if (!write(out, get(row))) throw misfit("0x" + to_hex(get(row).substr(0, 50)), type);
  };
}

ValueEncoder bytes_encoder(const ArrayPtr& values, const Type& type) {
  arrow::util::InitializeUTF8();
  return parsing(bytes_of(values), type, [id = type.id](WireWriter& out, std::string_view bytes) {
    out.raw(bytes);
    if (id == Type::kAscii)
      return std::ranges::all_of(bytes, [](char c) { return (c & 0x80) == 0; });
    return id != Type::kText || arrow::util::ValidateUTF8(bytes);
  });
}

}  // namespace

ValueEncoder make_ticks_encoder(const ArrayPtr& values, int64_t unit) {
  return time_encoder(values, {Type::kTimestamp},
                      [unit](WireWriter& out, std::optional<expr::Nanoseconds> time) {
                        const auto count = count_of<int64_t>(time, unit);
                        if (count) out.write(*count);
                        return count.has_value();
                      });
}

ValueEncoder make_scalar_encoder(const ArrayPtr& values, const Type& type) {
  switch (type.id) {
    case Type::kBoolean:
      if (values->type_id() != arrow::Type::BOOL)
        return parsing(text_of(values), type, parse_boolean);
      return [get = views_of<uint8_t, arrow::BooleanArray>(values)](WireWriter& out, int64_t row) {
        out.write(get(row));
      };
    case Type::kTinyint: return integer_encoder<int8_t>(values, type);
    case Type::kSmallint: return integer_encoder<int16_t>(values, type);
    case Type::kInt: return integer_encoder<int32_t>(values, type);
    case Type::kBigint:
    case Type::kCounter: return integer_encoder<int64_t>(values, type);
    case Type::kFloat: return real_encoder<float>(values, type);
    case Type::kDouble: return real_encoder<double>(values, type);
    case Type::kVarint: return parsing(whole_numerals_of(values), type, parse_varint);
    case Type::kDecimal: return parsing(numerals_of(values), type, parse_decimal);
    case Type::kTimestamp: return make_ticks_encoder(values, kMillisecond);
    case Type::kDate: return time_encoder(values, type, write_date);
    case Type::kTime: return time_encoder(values, type, write_time_of_day);
    case Type::kUuid:
    case Type::kTimeuuid: return uuid_encoder(values, type);
    case Type::kInet: return parsing(text_of(values), type, parse_inet);
    // Text for a blob may be hexadecimal, base64 or the bytes themselves.
    case Type::kBlob:
    case Type::kCustom: return is_text(values) ? nullptr : bytes_encoder(values, type);
    default: return bytes_encoder(values, type);
  }
}

}  // namespace widescan::cql
