#include "net/url.h"

#include <gtest/gtest.h>

namespace widescan::net {
namespace {

TEST(Redact, DropsALoginWhateverItsPasswordHolds) {
  for (const std::string password : {"plain", "a/b", "a@b", "a?b", "a/b?c", "12/b", "a]b/c?d"}) {
    EXPECT_EQ(redact("https://me:" + password + "@host:9000/t?sig=1"), "https://host:9000/t");
  }
}

TEST(Redact, DropsAQueryWhateverItHolds) {
  for (const std::string server : {"https://host", "HTTPS://host:9000", "ws://[::1]"}) {
    EXPECT_EQ(redact(server + "/t?mail=me@example.com&sig=1"), server + "/t");
    EXPECT_EQ(redact(server + "?sig=1"), server);
  }
  EXPECT_EQ(redact("http://me:pw@host:9000/t?mail=me@example.com&sig=1"), "http://host:9000/t");
}

TEST(Redact, KeepsPathsAndGlobs) {
  for (const char* address : {"me@host/t?.parquet", "s3://lake/me@host/t?.parquet"}) {
    EXPECT_EQ(redact(address), address);
  }
}

}  // namespace
}  // namespace widescan::net
