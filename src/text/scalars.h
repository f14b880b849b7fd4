#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

/// Values as text. Each append function adds to `out`, and only append_json_string() adds quotes.
namespace widescan::text {

/// `utf8` must be valid.
void append_json_string(std::string& out, std::string_view utf8);
/// Appends what append_json_string() puts between the quotes.
void append_json_escaped(std::string& out, std::string_view utf8);

void append_integer(std::string& out, int64_t value);

/// The shortest text that reads back as `value`, always with a point or an exponent: `1.0`,
/// `1e+20`. The rest are `NaN`, `Infinity` and `-Infinity`, which JSON allows only in quotes.
void append_double(std::string& out, double value);
void append_float(std::string& out, float value);

/// `bytes` holds 16.
void append_uuid(std::string& out, std::string_view bytes);
/// The standard alphabet, padded.
void append_base64(std::string& out, std::string_view bytes);

// ISO 8601. Years outside 0 to 9999 have a sign: `-0001-12-31`, `+10000-01-01`. A time counts in
// units of 10^-`fraction_digits` seconds, and shows that many digits: 0, 3, 6 or 9.

void append_date(std::string& out, int64_t days_since_1970);
/// `03:04:05.678`
void append_time(std::string& out, int64_t since_midnight, int fraction_digits);
/// `2024-01-02T03:04:05.678`, with no zone.
void append_timestamp(std::string& out, int64_t since_1970, int fraction_digits);
/// Turns any of these into SQL's spelling, with a space and without needless zeros:
/// `2024-01-02 03:04:05.6`. A final `Z` stays.
void respell_as_sql(std::string& time);

// These write the same text at `out`, which has kScalarBytes of room, and return its end.

inline constexpr size_t kScalarBytes = 128;

char* put_double(char* out, double value);
char* put_float(char* out, float value);
char* put_uuid(char* out, std::string_view bytes);
char* put_date(char* out, int64_t days_since_1970);
char* put_time(char* out, int64_t since_midnight, int fraction_digits);
char* put_timestamp(char* out, int64_t since_1970, int fraction_digits);

/// Needs kScalarBytes of room, and kMostEscapeBytes for each byte of `utf8`.
char* put_json_escaped(char* out, std::string_view utf8);
inline constexpr size_t kMostEscapeBytes = 6;

/// Appends what `put` writes, in kScalarBytes of room.
template <typename Put, typename... Args>
void append_with(std::string& out, const Put& put, const Args&... args) {
  std::array<char, kScalarBytes> text;
  out.append(text.data(), put(text.data(), args...) - text.data());
}

}  // namespace widescan::text
