#include "text/scalars.h"

#include <fmt/compile.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstring>

#include "text/copying.h"
#include "text/digits.h"

namespace widescan::text {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr int64_t kSecondsPerDay = 86'400;

bool needs_escape(unsigned char byte) { return byte < 0x20 || byte == '"' || byte == '\\'; }

char* put_text(char* out, std::string_view text) { return std::ranges::copy(text, out).out; }

char* put_escape(char* out, unsigned char byte) {
  switch (byte) {
    case '"': return put_text(out, "\\\"");
    case '\\': return put_text(out, "\\\\");
    case '\n': return put_text(out, "\\n");
    case '\r': return put_text(out, "\\r");
    case '\t': return put_text(out, "\\t");
    default:
      out = put_text(out, "\\u00");
      *out++ = kHexDigits[byte >> 4];
      *out++ = kHexDigits[byte & 15];
      return out;
  }
}

template <typename Real>
char* put_real(char* out, Real value) {
  if (!std::isfinite(value)) [[unlikely]] {
    if (value < 0) *out++ = '-';
    return put_text(out, std::isnan(value) ? "NaN" : "Infinity");
  }
  // GCC warns wrongly of an overflow unless it knows fmt's buffer.
  std::array<char, 32> text;
  char* const end = out + (fmt::format_to(text.data(), FMT_COMPILE("{}"), value) - text.data());
  std::memcpy(out, text.data(), text.size());
  // Readers that guess types would take "1" for an integer, and drop the sign of "-0".
  const bool looks_whole = std::none_of(out, end, [](char c) { return c == '.' || c == 'e'; });
  return looks_whole ? put_text(end, ".0") : end;
}

struct Division {
  int64_t quotient;
  int64_t remainder;  ///< It is never negative.
};

Division divide_down(int64_t value, int64_t divisor) {
  const int64_t remainder = value % divisor;
  if (remainder < 0) return {value / divisor - 1, remainder + divisor};
  return {value / divisor, remainder};
}

Division split_seconds(int64_t value, int fraction_digits) {
  // Each case divides by a constant, which is several times faster than by a variable.
  switch (fraction_digits) {
    case 0: return {value, 0};
    case 3: return divide_down(value, 1'000);
    case 6: return divide_down(value, 1'000'000);
    default: return divide_down(value, 1'000'000'000);
  }
}

/// Writes the last six of eight digits as three pairs, with `mark` between them.
char* put_pairs(char* out, uint64_t spread, char mark) {
  const uint64_t digits = spread | kAsciiZeros;
  const uint64_t text = (digits >> 16 & 0xffff) | (digits >> 32 & 0xffff) << 24 |
                        (digits >> 48) << 48 | mark * uint64_t{0x010000010000};
  std::memcpy(out, &text, sizeof text);
  return out + sizeof text;
}

char* put_clock(char* out, uint32_t seconds, int64_t fraction, int fraction_digits) {
  const uint32_t clock = seconds / 3600 % 100 * 10'000 + seconds / 60 % 60 * 100 + seconds % 60;
  out = put_pairs(out, spread_digits(clock), ':');
  if (fraction_digits == 0) return out;
  *out++ = '.';
  return put_padded(out, fraction, fraction_digits);
}

}  // namespace

void append_json_string(std::string& out, std::string_view utf8) {
  out += '"';
  append_json_escaped(out, utf8);
  out += '"';
}

void append_json_escaped(std::string& out, std::string_view utf8) {
  constexpr size_t kStepBytes = 512;
  std::array<char, kStepBytes * kMostEscapeBytes + kScalarBytes> text;
  for (size_t first = 0; first < utf8.size(); first += kStepBytes) {
    const char* const end = put_json_escaped(text.data(), utf8.substr(first, kStepBytes));
    out.append(text.data(), end - text.data());
  }
}

char* put_json_escaped(char* out, std::string_view utf8) {
  while (utf8.size() >= sizeof(Bytes)) {
    Bytes bytes;
    std::memcpy(&bytes, utf8.data(), sizeof bytes);
    std::memcpy(out, &bytes, sizeof bytes);
    const size_t plain = first_set(json_escapes_in(bytes));
    // The usual step is a constant, so that the next load need not wait for this comparison.
    if (plain == sizeof bytes) {
      out += sizeof bytes;
      utf8.remove_prefix(sizeof bytes);
    } else {
      out = put_escape(out + plain, utf8[plain]);
      utf8.remove_prefix(plain + 1);
    }
  }
  Bytes escapes{};
  copy_and_inspect(out, utf8, [&](Bytes bytes) { escapes |= json_escapes_in(bytes); });
  if (!any_set(escapes)) return out + utf8.size();
  for (const char byte : utf8) {
    if (needs_escape(byte)) {
      out = put_escape(out, byte);
    } else {
      *out++ = byte;
    }
  }
  return out;
}

void append_integer(std::string& out, int64_t value) { append_with(out, put_integer, value); }

void append_double(std::string& out, double value) { append_with(out, put_double, value); }

void append_float(std::string& out, float value) { append_with(out, put_float, value); }

void append_uuid(std::string& out, std::string_view bytes) { append_with(out, put_uuid, bytes); }

void append_base64(std::string& out, std::string_view bytes) {
  const size_t start = out.size();
  out.resize(start + (bytes.size() + 2) / 3 * 4);
  // It ends with a NUL, which lands on the string's own.
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&out[start]),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
}

void append_date(std::string& out, int64_t days_since_1970) {
  append_with(out, put_date, days_since_1970);
}

void append_time(std::string& out, int64_t since_midnight, int fraction_digits) {
  append_with(out, put_time, since_midnight, fraction_digits);
}

void append_timestamp(std::string& out, int64_t since_1970, int fraction_digits) {
  append_with(out, put_timestamp, since_1970, fraction_digits);
}

char* put_double(char* out, double value) { return put_real(out, value); }

char* put_float(char* out, float value) { return put_real(out, value); }

char* put_uuid(char* out, std::string_view bytes) {
  constexpr std::array kPlaces = {0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};
  char* const end = std::fill_n(out, 36, '-');
  for (size_t i = 0; i < kPlaces.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    out[kPlaces[i]] = kHexDigits[byte >> 4];
    out[kPlaces[i] + 1] = kHexDigits[byte & 15];
  }
  return end;
}

char* put_date(char* out, int64_t days_since_1970) {
  // The calendar repeats every 400 years, and std::chrono's years end at 32,767.
  constexpr int64_t kDaysPerCycle = 146'097;
  const bool is_near = days_since_1970 > -kDaysPerCycle && days_since_1970 < kDaysPerCycle;
  const auto [cycles, days] =
      is_near ? Division{0, days_since_1970} : divide_down(days_since_1970, kDaysPerCycle);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  const int64_t year = static_cast<int>(date.year()) + 400 * cycles;
  const unsigned month = static_cast<unsigned>(date.month());
  const unsigned day = static_cast<unsigned>(date.day());
  if (year < 0 || year > 9999) [[unlikely]] {
    return fmt::format_to(out, "{:+05}-{:02}-{:02}", year, month, day);
  }
  const uint64_t spread = spread_digits(year * 10'000 + month * 100 + day);
  put_last_digits(out, spread, 8);
  return put_pairs(out + 2, spread, '-');
}

char* put_time(char* out, int64_t since_midnight, int fraction_digits) {
  const auto [seconds, fraction] = split_seconds(since_midnight, fraction_digits);
  return put_clock(out, seconds, fraction, fraction_digits);
}

char* put_timestamp(char* out, int64_t since_1970, int fraction_digits) {
  const auto [seconds, fraction] = split_seconds(since_1970, fraction_digits);
  const auto [days, seconds_of_day] = divide_down(seconds, kSecondsPerDay);
  out = put_date(out, days);
  *out++ = 'T';
  return put_clock(out, seconds_of_day, fraction, fraction_digits);
}

void respell_as_sql(std::string& time) {
  std::ranges::replace(time, 'T', ' ');
  if (time.find('.') == std::string::npos) return;
  const size_t end = time.size() - (time.ends_with('Z') ? 1 : 0);
  size_t last = time.find_last_not_of('0', end - 1);
  if (time[last] == '.') --last;
  time.erase(last + 1, end - last - 1);
}

}  // namespace widescan::text
