#include "net/authorities.h"

#include <unistd.h>

#include <array>

#include "core/strings.h"

namespace widescan::net {
namespace {

constexpr std::array kBundles = {
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat, Fedora, Amazon Linux
    "/etc/ssl/ca-bundle.pem",                             // SUSE
    "/etc/ssl/cert.pem",
};

std::string find_bundle() {
  if (const auto chosen = environment("SSL_CERT_FILE")) return *chosen;
  for (const char* bundle : kBundles) {
    if (access(bundle, R_OK) == 0) return bundle;
  }
  return "";
}

}  // namespace

const SystemAuthorities& system_authorities() {
  static const SystemAuthorities found{.file = find_bundle(),
                                       .folder = environment("SSL_CERT_DIR").value_or("")};
  return found;
}

}  // namespace widescan::net
