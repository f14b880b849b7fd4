#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace widescan::expr {

struct Token {
  enum class Kind { kWord, kQuotedName, kText, kBytes, kNumber, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  /// The quotes are removed, and the digits of kBytes are decoded.
  std::string text;
  size_t offset = 0;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  /// Throws a usage error for what is no token, and offset() is then its start.
  Token next();
  size_t offset() const { return offset_; }

 private:
  Token take(Token::Kind kind, size_t size);
  Token take_quoted(Token::Kind kind);
  Token take_number();

  std::string_view text_;
  size_t offset_ = 0;
};

/// Returns the 16 bytes of a UUID, if `text` is one in its usual form with four hyphens.
std::optional<std::string> parse_uuid(std::string_view text);

}  // namespace widescan::expr
