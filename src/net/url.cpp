#include "net/url.h"

#include <curl/curl.h>

#include <memory>

#include "core/strings.h"

namespace widescan::net {
namespace {

using CurlText = std::unique_ptr<char, decltype([](char* text) { curl_free(text); })>;

/// Whether `text` ends in HOST or HOST:PORT, rather than in USER: and the start of a password.
bool ends_in_host(std::string_view text) {
  const size_t last = text.find_last_of(":@");
  if (last == std::string_view::npos || text[last] == '@' || text.ends_with(']')) return true;
  return parse_number<uint16_t>(text.substr(last + 1)).has_value();
}

}  // namespace

// Given a length of zero, libcurl looks for a terminator instead, hence the copies.

std::string percent_encode(std::string_view text) {
  const std::string copy(text);
  return CurlText(curl_easy_escape(nullptr, copy.c_str(), static_cast<int>(copy.size()))).get();
}

std::string percent_decode(std::string_view text) {
  const std::string copy(text);
  int size = 0;
  const CurlText plain(
      curl_easy_unescape(nullptr, copy.c_str(), static_cast<int>(copy.size()), &size));
  return {plain.get(), static_cast<size_t>(size)};
}

std::string redact(std::string_view address) {
  const size_t scheme_end = address.find("://");
  if (scheme_end == std::string_view::npos) return std::string(address);
  const std::string_view scheme = address.substr(0, scheme_end + 3);
  std::string_view rest = address.substr(scheme.size());
  // Elsewhere, a question mark is part of a glob.
  const bool has_queries = to_lower(scheme).starts_with("http") || scheme.starts_with("ws");

  // An @ in a query must not pass for the end of a login: the signature may come after it.
  const size_t slash = rest.find('/');
  if (has_queries && ends_in_host(rest.substr(0, slash))) {
    rest = rest.substr(0, rest.find('?', slash));
  }
  // A password may hold a slash, so whatever has a colon before its last @ is taken for a login.
  const size_t at = rest.rfind('@');
  if (at != std::string_view::npos && (at < slash || rest.find(':') < slash)) {
    rest.remove_prefix(at + 1);
  }
  if (has_queries) rest = rest.substr(0, rest.find('?'));
  return std::string(scheme).append(rest);
}

}  // namespace widescan::net
