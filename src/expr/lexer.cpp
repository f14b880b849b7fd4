#include "expr/lexer.h"

#include <algorithm>
#include <charconv>

#include "core/errors.h"
#include "core/strings.h"
#include "expr/number.h"

namespace widescan::expr {
namespace {

constexpr std::string_view kUuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_hex_digit(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F');
}
bool starts_word(char c) { return is_letter(c) || c == '_' || c == '~' || (c & 0x80) != 0; }
bool continues_word(char c) { return starts_word(c) || is_digit(c) || c == '.' || c == '$'; }

size_t word_size(std::string_view text) {
  return std::ranges::find_if_not(text, continues_word) - text.begin();
}

std::string decode_hex(std::string_view digits) {
  if (digits.size() % 2 != 0 || !std::ranges::all_of(digits, is_hex_digit)) {
    throw usage_error("bytes are written as pairs of hexadecimal digits");
  }
  std::string bytes(digits.size() / 2, 0);
  for (size_t i = 0; i < bytes.size(); ++i) {
    unsigned char byte = 0;
    std::from_chars(&digits[2 * i], &digits[2 * i] + 2, byte, 16);
    bytes[i] = static_cast<char>(byte);
  }
  return bytes;
}

bool spells_uuid(std::string_view text) {
  return std::ranges::equal(text, kUuidShape, [](char given, char wanted) {
    return wanted == '-' ? given == '-' : is_hex_digit(given);
  });
}

}  // namespace

Token Lexer::next() {
  using enum Token::Kind;
  offset_ = std::min(text_.find_first_not_of(" \t\r\n\f", offset_), text_.size());
  const std::string_view rest = text_.substr(offset_);
  if (rest.empty()) return take(kEnd, 0);
  if (rest.front() == '\'') return take_quoted(kText);
  if (rest.front() == '"' || rest.front() == '`') return take_quoted(kQuotedName);
  // CQL writes UUIDs and bytes without quotes.
  if (spells_uuid(rest.substr(0, kUuidShape.size()))) return take(kText, kUuidShape.size());
  const std::string start = to_lower(rest.substr(0, 2));
  if (start == "0x" || start == "x'") {
    const size_t end = start == "0x" ? word_size(rest) : rest.find('\'', 2);
    if (end == std::string_view::npos) throw usage_error("this quote is never closed");
    std::string bytes = decode_hex(rest.substr(2, end - 2));
    Token token = take(kBytes, start == "0x" ? end : end + 1);
    token.text = std::move(bytes);
    return token;
  }
  if (is_digit(rest.front()) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) {
    return take_number();
  }
  if (rest.starts_with("‘") || rest.starts_with("“")) {
    throw Error(Fault::kUsage, "this is a typographic quote", "use ' for text and \" for names");
  }
  if (start == "--" || start == "/*") {
    throw Error(Fault::kUsage, "a comment cannot stand here", "leave it out, or write - -");
  }
  if (starts_word(rest.front())) {
    const size_t size = word_size(rest);
    // In `device."os"` and `device.*`, the dot is no part of the name.
    const bool leads_on = rest[size - 1] == '.' && size < rest.size() &&
                          std::string_view("\"`*").find(rest[size]) != std::string_view::npos;
    return take(kWord, leads_on ? size - 1 : size);
  }
  for (const std::string_view symbol :
       {"<=", ">=", "<>", "!=", "==", "::", "||", "//", "**", "!~", "<<", ">>", "->"}) {
    if (start == symbol) return take(kSymbol, 2);
  }
  return take(kSymbol, 1);
}

Token Lexer::take(Token::Kind kind, size_t size) {
  Token token{kind, std::string(text_.substr(offset_, size)), offset_};
  offset_ += size;
  return token;
}

Token Lexer::take_quoted(Token::Kind kind) {
  const char quote = text_[offset_];
  Token token{kind, "", offset_};
  for (size_t at = offset_ + 1; at < text_.size(); ++at) {
    if (text_[at] == quote) {
      ++at;  // A doubled quote stands for itself.
      if (!text_.substr(at).starts_with(quote)) {
        offset_ = at;
        return token;
      }
    }
    token.text += text_[at];
  }
  throw usage_error("this quote is never closed");
}

Token Lexer::take_number() {
  const std::string_view rest = text_.substr(offset_);
  size_t size = word_size(rest);
  const bool ends_with_mark = rest[size - 1] == 'e' || rest[size - 1] == 'E';
  if (ends_with_mark && size < rest.size() && (rest[size] == '-' || rest[size] == '+')) {
    size += 1 + word_size(rest.substr(size + 1));
  }
  if (!Number::parse(rest.substr(0, size))) {
    throw Error(Fault::kUsage, "this is not a number",
                "put text in 'single quotes', and a name that starts with a digit in \"double\"");
  }
  return take(Token::Kind::kNumber, size);
}

std::optional<std::string> parse_uuid(std::string_view text) {
  if (!spells_uuid(text)) return std::nullopt;
  std::string digits(text);
  std::erase(digits, '-');
  return decode_hex(digits);
}

}  // namespace widescan::expr
