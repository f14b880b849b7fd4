#include <gtest/gtest.h>

#include "core/errors.h"
#include "core/options.h"
#include "core/strings.h"
#include "core/units.h"

namespace widescan {
namespace {

TEST(Units, ReadsSizesAsPeopleAndPaimonWriteThem) {
  for (const char* text : {"256MiB", "256 mb", "256m", " 0.25GB ", "268435456"}) {
    EXPECT_EQ(parse_size("--memory", text), 268435456) << text;
  }
  for (const char* text :
       {"", "0", "0MiB", "-1", "MiB", "1,5g", "1.2.3m", "5 miles", "99999999t"}) {
    EXPECT_THROW(parse_size("--memory", text), Error) << text;
  }
}

TEST(Units, ADurationNeedsItsUnit) {
  EXPECT_EQ(parse_duration("--retry-for", "1.5m").count(), 90000);
  EXPECT_EQ(parse_duration("--retry-for", "0").count(), 0);
  EXPECT_THROW(parse_duration("--retry-for", "15"), Error);
}

TEST(Options, RefusesAKeyThatNobodyAskedForAndNamesTheNearest) {
  Options options;
  options.set("storage.prot", "1");
  EXPECT_EQ(options.integer("storage.port", 0), std::nullopt);
  try {
    options.refuse_unused();
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.hint(), "did you mean 'storage.port'?");
  }
}

TEST(Errors, AShortNameIsNotTakenForAnother) {
  EXPECT_EQ(unknown_name_error("column", "eu", {"id"}).hint(), "choose from: id");
  EXPECT_EQ(unknown_name_error("column", "ID", {"id", "to"}).hint(), "did you mean 'id'?");
}

TEST(Strings, AQuotedWordStaysOneWord) { EXPECT_EQ(shell_quote("a'b $c"), R"('a'\''b $c')"); }

}  // namespace
}  // namespace widescan
