#include "net/curl_options.h"

#include "net/authorities.h"

namespace widescan::net {
namespace {

constexpr long kConnectTimeoutSeconds = 10;

void set_pem(CURL* easy, CURLoption option, const std::string& pem) {
  if (pem.empty()) return;
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_NOCOPY};
  curl_easy_setopt(easy, option, &blob);
}

}  // namespace

void set_connection_options(CURL* easy, const TlsSettings* tls) {
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "widescan");
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, kConnectTimeoutSeconds);
  if (tls != nullptr && !tls->authorities_file.empty()) {
    curl_easy_setopt(easy, CURLOPT_CAINFO, tls->authorities_file.c_str());
  } else if (tls == nullptr || tls->authorities.empty()) {
    const SystemAuthorities& system = system_authorities();
    if (!system.file.empty()) curl_easy_setopt(easy, CURLOPT_CAINFO, system.file.c_str());
    if (!system.folder.empty()) curl_easy_setopt(easy, CURLOPT_CAPATH, system.folder.c_str());
  }
  if (tls == nullptr) return;
  set_pem(easy, CURLOPT_CAINFO_BLOB, tls->authorities);
  set_pem(easy, CURLOPT_SSLCERT_BLOB, tls->certificates);
  set_pem(easy, CURLOPT_SSLKEY_BLOB, tls->private_key.reveal());
  curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, long{tls->verify_peer});
  curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, tls->verify_host ? 2L : 0L);
}

bool is_permanent(CURLcode code) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
         code == CURLE_SSL_CACERT_BADFILE || code == CURLE_URL_MALFORMAT ||
         code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_TOO_MANY_REDIRECTS ||
         code == CURLE_WRITE_ERROR;
}

}  // namespace widescan::net
