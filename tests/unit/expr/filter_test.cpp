#include "expr/filter.h"

#include <arrow/array.h>
#include <arrow/extension/uuid.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <random>

#include "core/arrow_check.h"
#include "expr/lexer.h"
#include "expr/marks.h"

namespace widescan::expr {
namespace {

using FieldPtr = std::shared_ptr<arrow::Field>;

FieldPtr x(const std::shared_ptr<arrow::DataType>& type) { return arrow::field("x", type); }

FieldPtr number_text() {
  return x(arrow::utf8())->WithMetadata(arrow::key_value_metadata({"widescan.text"}, {"number"}));
}

/// Every column that `text` names is like `field`.
std::shared_ptr<const Filter> parse(std::string_view text,
                                    const FieldPtr& field = x(arrow::int32())) {
  return Filter::parse(text, [&](const std::string& name) { return field->WithName(name); });
}

/// A letter for each row: true, false or null.
std::string evaluate(std::string_view text, const arrow::FieldVector& fields,
                     const arrow::ArrayVector& columns) {
  const auto schema = arrow::schema(fields);
  const auto filter =
      Filter::parse(text, [&](const std::string& name) { return schema->GetFieldByName(name); });
  const auto results =
      filter->evaluate(*arrow::RecordBatch::Make(schema, columns[0]->length(), columns));
  std::string letters;
  for (const std::optional<bool> result : *results) letters += result ? "FT"[*result] : 'N';
  return letters;
}

std::shared_ptr<arrow::Array> array(const FieldPtr& field, const std::string& json) {
  return check(arrow::json::ArrayFromJSONString(field->type(), json));
}

std::string evaluate(std::string_view text, const FieldPtr& field, const std::string& json) {
  return evaluate(text, {field}, {array(field, json)});
}

/// For each row, how its left value stands to its right: `<`, `=`, `>`, or `?` if in no way.
std::string order(const FieldPtr& left, const std::string& left_json, const FieldPtr& right,
                  const std::string& right_json) {
  const arrow::FieldVector fields = {left, right->WithName("y")};
  const arrow::ArrayVector columns = {array(left, left_json), array(right, right_json)};
  std::string signs(columns[0]->length(), '?');
  for (const char sign : {'<', '=', '>'}) {
    const std::string letters = evaluate(fmt::format("x {} y", sign), fields, columns);
    for (size_t row = 0; row < signs.size(); ++row) {
      if (letters[row] == 'T') signs[row] = signs[row] == '?' ? sign : '!';
    }
  }
  return signs;
}

FieldPtr marked(Meaning meaning) { return with_mark(x(arrow::utf8()), {meaning}); }

FieldPtr cql(const std::shared_ptr<arrow::DataType>& type, const std::string& name) {
  return x(type)->WithMetadata(arrow::key_value_metadata({kCqlTypeKey}, {name}));
}

std::shared_ptr<arrow::Scalar> scalar(const FieldPtr& field, const std::string& json) {
  return check(arrow::json::ScalarFromJSONString(field->type(), json));
}

bool may_match(std::string_view text, const FieldPtr& field, const Bounds& bounds) {
  return parse(text, field)->may_match([&](const std::string&) { return bounds; });
}

TEST(Filter, LiteralsThatTheTypeCannotHold) {
  const FieldPtr byte = x(arrow::int8());
  const std::string bytes = "[-128, -5, 5, 127, null]";
  EXPECT_EQ(evaluate("x = 5.5", byte, bytes), "FFFFN");
  EXPECT_EQ(evaluate("x <> 5.5", byte, bytes), "TTTTN");
  EXPECT_EQ(evaluate("x >= 5.5", byte, bytes), "FFFTN");
  EXPECT_EQ(evaluate("x > -5.5", byte, bytes), "FTTTN");
  EXPECT_EQ(evaluate("x < 127.5", byte, bytes), "TTTTN");
  EXPECT_EQ(evaluate("x <= -1e999999999", byte, bytes), "FFFFN");
  EXPECT_EQ(evaluate("x > -0.5", x(arrow::uint64()), "[0, 18446744073709551615]"), "TT");
  EXPECT_EQ(evaluate("x < 1e30", x(arrow::decimal32(3, 1)), R"(["99.9", "-99.9"])"), "TT");
  EXPECT_EQ(evaluate("x > 1e300", x(arrow::float32()), "[3e38, Inf, NaN]"), "FTF");
  EXPECT_EQ(evaluate("x < 1e-999", x(arrow::float64()), "[0, 5e-324]"), "TF");
  EXPECT_EQ(evaluate("x < '9999-01-01'", x(arrow::timestamp(arrow::TimeUnit::NANO)),
                     "[9223372036854775807]"),
            "T");
  EXPECT_EQ(evaluate("x > 'a'", x(arrow::fixed_size_binary(2)), R"(["a\u0000", "`z"])"), "TF");
}

TEST(Filter, NumbersHeldAsTextCompareAsNumbers) {
  const std::string numbers = R"(["10", "9.50", "-1E+2147483647", "1E-2147483647", "0E+5", null])";
  EXPECT_EQ(evaluate("x > 9.5", number_text(), numbers), "TFFFFN");
  EXPECT_EQ(evaluate("x <= 0", number_text(), numbers), "FFTFTN");
  EXPECT_EQ(evaluate("x IN (1e1, 0.95e1, -0.0)", number_text(), numbers), "TTFFTN");
  EXPECT_THROW(evaluate("x > 1", number_text(), R"(["one"])"), Error);
  EXPECT_TRUE(parse("x = 1", number_text())->conditions().empty());
  // As text, 10 is the least of 10, 20 and 9.
  EXPECT_TRUE(may_match("x = 20", number_text(),
                        {scalar(number_text(), R"("10")"), scalar(number_text(), R"("9")")}));
}

TEST(Filter, EncodedTypesCompareByValue) {
  const std::string letters = R"(["a", "b", null])";
  EXPECT_EQ(evaluate("x > 'a'", x(arrow::utf8_view()), letters), "FTN");
  EXPECT_EQ(evaluate("x LIKE 'a%'", x(arrow::dictionary(arrow::int8(), arrow::utf8())), letters),
            "TFN");
  EXPECT_EQ(
      evaluate("x IN ('b')", x(arrow::dictionary(arrow::int8(), arrow::utf8_view())), letters),
      "FTN");
  EXPECT_EQ(order(x(arrow::utf8_view()), letters, x(arrow::binary_view()), R"(["b", "b", "b"])"),
            "<=?");
  EXPECT_EQ(evaluate("x IN (0, 1.5)", x(arrow::float16()), "[-0.0, 1.5, 2]"), "TTF");
  EXPECT_EQ(evaluate("x = 1 OR x IS NULL", x(arrow::null()), "[null]"), "T");
}

TEST(Filter, HalfFloatsFindTheValueThatTheyExport) {
  const FieldPtr half = x(arrow::float16());
  EXPECT_EQ(evaluate("x = 0.1", half, "[0.1, 0.2]"), "TF");
  EXPECT_EQ(evaluate("x >= 0.1", half, "[0.1, 0.05]"), "TF");
  EXPECT_EQ(evaluate("x IN (0.099975586, 1e-30)", half, "[0.1, 0]"), "TF");
  EXPECT_EQ(evaluate("x < 70000", half, "[65504, Inf]"), "TF");
  EXPECT_EQ(evaluate("x > -1e-30", half, "[-0.0, -1]"), "TF");
}

TEST(Filter, AnyTwoNumberTypesCompareExactly) {
  using arrow::decimal128, arrow::decimal256, arrow::float64, arrow::int64, arrow::uint64;
  EXPECT_EQ(order(x(arrow::int32()), "[-1, 7, null]", x(uint64()), "[18446744073709551615, 7, 1]"),
            "<=?");
  EXPECT_EQ(order(x(int64()), "[9007199254740993, 9007199254740992, 9223372036854775807, 0, 1, 1]",
                  x(float64()),
                  "[9007199254740992, 9007199254740992, 9223372036854775808, -0.0, NaN, Inf]"),
            ">=<=?<");
  EXPECT_EQ(order(x(arrow::int32()), "[16777217]", x(arrow::float32()), "[16777216]"), ">");
  EXPECT_EQ(order(x(arrow::float16()), "[0.1, 0.5]", x(float64()), "[0.1, 0.5]"), "<=");
  EXPECT_EQ(order(x(decimal128(38, 20)), R"(["0.10000000000000000000", "0.50000000000000000000"])",
                  x(float64()), "[0.1, 0.5]"),
            "<=");
  EXPECT_EQ(order(x(decimal128(38, 37)), R"(["1.0000000000000000000000000000000000001"])",
                  x(uint64()), "[1]"),
            ">");
  EXPECT_EQ(order(x(decimal256(76, 0)), R"(["0", "1"])", x(decimal256(76, 76)),
                  fmt::format(R"(["0.{:0>76}", "0.{:9>76}"])", 1, 9)),
            "<>");
  EXPECT_EQ(order(number_text(), R"(["10", "9.0", "1E+400", "1E+400"])", x(float64()),
                  "[9, 9, 1e308, Inf]"),
            ">=><");
  EXPECT_EQ(order(number_text(), R"(["10", "-0"])", x(arrow::int8()), "[9, 0]"), ">=");
}

TEST(Filter, TimesOfAnyTwoUnitsCompareWithoutWrapping) {
  using arrow::TimeUnit;
  const FieldPtr nanoseconds = x(arrow::timestamp(TimeUnit::NANO));
  EXPECT_EQ(order(x(arrow::timestamp(TimeUnit::SECOND)), "[253402300799, 1, -253402300799]",
                  nanoseconds, "[0, 1000000000, 0]"),
            ">=<");
  EXPECT_EQ(order(x(arrow::date32()), "[2932896, 1, 1]", nanoseconds,
                  "[0, 86400000000000, 86400000000001]"),
            ">=<");
  EXPECT_EQ(order(x(arrow::time32(TimeUnit::MILLI)), "[1]", x(arrow::time64(TimeUnit::NANO)),
                  "[1000000]"),
            "=");
  EXPECT_EQ(order(marked(Meaning::kTimestamp), R"(["1970-01-01T00:00:01.000000000Z"])", nanoseconds,
                  "[1000000000]"),
            "=");
  EXPECT_THROW(order(nanoseconds, "[1]", x(arrow::int64()), "[1]"), Error);
}

TEST(Filter, TimesAndAddressesHeldAsTextCompareByValue) {
  const std::string instants =
      R"(["2026-12-27T22:00:00.000000000Z", "2026-12-27T23:00:00.000000000Z",
          "+10000-01-01T00:00:00.000000000Z"])";
  for (const char* time : {"2026-12-27 23:00", "2026-12-27T23:00:00Z", "2026-12-28 00:00+01"}) {
    EXPECT_EQ(evaluate(fmt::format("x > '{}'", time), marked(Meaning::kTimestamp), instants),
              "FFT");
    EXPECT_EQ(evaluate(fmt::format("x IN ('{}')", time), marked(Meaning::kTimestamp), instants),
              "FTF");
  }
  EXPECT_EQ(evaluate("x LIKE '2026%'", marked(Meaning::kTimestamp), instants), "TTF");
  EXPECT_THROW(parse("x > 'noon'", marked(Meaning::kTimestamp)), Error);

  const std::string lengths = R"(["PT9.000000000S", "PT90.000000000S", "-PT100.000000000S"])";
  EXPECT_EQ(evaluate("x >= 'PT1M30S'", marked(Meaning::kDuration), lengths), "FTF");
  EXPECT_EQ(evaluate("x > '-P1DT-23H-59M'", marked(Meaning::kDuration), lengths), "TTF");

  const FieldPtr inet = cql(arrow::utf8(), "inet");
  const std::string addresses = R"(["9.0.0.1", "10.0.0.1", "2001:db8::1"])";
  EXPECT_EQ(evaluate("x < '10.0.0.0'", inet, addresses), "TFF");
  EXPECT_EQ(evaluate("x = '2001:DB8:0::1'", inet, addresses), "FFT");
}

TEST(Filter, GuessedMarksLeaveTextAsText) {
  const auto guess = [](const std::vector<std::string_view>& values) {
    return mark_by_values(x(arrow::utf8()), values);
  };
  const FieldPtr number = guess({"01", "1.10"});
  const std::string numbers = R"(["01", "1.1", "1.10", "10"])";
  EXPECT_EQ(evaluate("x = 1", number, numbers), "TFFF");
  EXPECT_EQ(evaluate("x > 9", number, numbers), "FFFT");
  EXPECT_EQ(evaluate("x IN ('01', '1.10', 10, 'none')", number, numbers), "TFTT");
  EXPECT_EQ(evaluate("x LIKE '0%'", number, numbers), "TFFF");

  const std::string hours = R"(["2025-03-01 09:00:00.000000", "2025-04-01 09:00:00.000000"])";
  const FieldPtr hour = guess({"2025-03-01 09:00:00.000000"});
  EXPECT_EQ(evaluate("x = '2025-03-01T09:00'", hour, hours), "TF");
  EXPECT_EQ(evaluate("x >= '2025-04'", hour, hours), "FT");
  EXPECT_EQ(evaluate("x = TIMESTAMP '2025-03-01 09:00:00'", x(arrow::utf8()), hours), "TF");
  EXPECT_EQ(evaluate("NOT x", guess({"True", "false"}), R"(["True", "false"])"), "FT");
  EXPECT_EQ(mark_of(*guess({"01", "May"})), Mark{});

  EXPECT_EQ(order(number, R"(["01", "9"])", x(arrow::int8()), "[1, 10]"), "=<");
  EXPECT_EQ(order(number, R"(["01", "9"])", x(arrow::utf8()), R"(["1", "10"])"), "<>");
}

TEST(Filter, UuidsOfCqlAreInItsOrder) {
  const auto expect_ascending = [](const std::string& type, const std::vector<std::string>& uuids) {
    const FieldPtr field = cql(arrow::extension::uuid(), type);
    std::string bytes;
    for (const std::string& uuid : uuids) bytes += parse_uuid(uuid).value();
    const auto values = arrow::MakeArray(arrow::ArrayData::Make(
        field->type(), std::ssize(uuids), {nullptr, arrow::Buffer::FromString(bytes)}));
    for (size_t i = 0; i < uuids.size(); ++i) {
      EXPECT_EQ(evaluate("x < " + uuids[i], {field}, {values}),
                std::string(i, 'T') + std::string(uuids.size() - i, 'F'));
    }
    const std::string after_first = "x > " + uuids[0];
    EXPECT_TRUE(parse(after_first, field)->conditions().empty());
    EXPECT_EQ(parse("x = " + uuids[0], field)->conditions().size(), 1);
    // In the order of the bytes, the first is the greatest.
    EXPECT_TRUE(may_match(after_first, field, {nullptr, check(values->GetScalar(0))}));
  };
  expect_ascending(
      "timeuuid", {"ffffffff-0000-1000-8000-000000000000", "00000000-0001-1000-8000-800000000000",
                   "00000000-0001-1000-8000-7f0000000000", "00000000-0000-1001-8000-000000000000"});
  expect_ascending(
      "uuid", {"ffffffff-0000-1000-8000-000000000000", "00000000-0001-1000-8000-7f0000000000",
               "00000000-0001-1000-8000-800000000000", "00000000-0001-4000-8000-000000000000",
               "00000001-0000-4000-8000-000000000000", "00000000-0000-f000-8000-000000000000"});
}

TEST(Filter, BoundsThatContradictThemselvesRuleNothingOut) {
  const FieldPtr whole = x(arrow::int32());
  const auto one = scalar(whole, "1");
  const auto nine = scalar(whole, "9");
  for (const char* text : {"x = 5", "x IN (0, 5)", "x > 1", "NOT x >= 9", "x IS NULL"}) {
    EXPECT_TRUE(may_match(text, whole, {nine, one, false})) << text;
    EXPECT_TRUE(may_match(text, whole, {one, nine, true, false})) << text;
  }
  const FieldPtr real = x(arrow::float64());
  const Bounds zeros{scalar(real, "0.0"), scalar(real, "-0.0"), false, true, false};
  EXPECT_TRUE(may_match("x = -0.0 AND x IN (0) AND x >= 0", real, zeros));
  EXPECT_FALSE(may_match("x <> 0 OR x NOT IN (-0.0) OR x < 0", real, zeros));
}

TEST(Filter, TestsOfUntypedColumnsMayGoEitherWay) {
  const auto may_be_true = [](std::string_view text) {
    const auto filter = parse_partly(
        text, [](const std::string& name) { return name == "x" ? x(arrow::int32()) : nullptr; },
        "");
    return filter->may_match([](auto&) { return Bounds::constant(arrow::MakeScalar(1)); });
  };
  EXPECT_TRUE(may_be_true("y = 5000000000 AND NOT y IN (1, 2) AND y LIKE 'a' AND y IS NULL AND y"));
  EXPECT_TRUE(may_be_true("x = 2 OR x < y"));
  EXPECT_FALSE(may_be_true("x = 2 AND y = 1"));
}

TEST(Filter, ToleratesClampingOnlyWhereItCannotShow) {
  const FieldPtr time = x(arrow::timestamp(arrow::TimeUnit::NANO));
  const auto tolerates = [&](std::string_view text) {
    return tolerates_clamping(*with_private_columns(*parse(text, time), {"x"}), "x");
  };
  EXPECT_TRUE(tolerates("x > '2030-01-01' OR x IS NULL OR y = '9999-12-31'"));
  EXPECT_FALSE(tolerates("NOT x IN ('2030-01-01', '9999-12-31')"));
  EXPECT_FALSE(tolerates("x < '0001-01-01'"));
  EXPECT_FALSE(tolerates("x < y"));
  EXPECT_FALSE(tolerates_clamping(*parse("x > '2030-01-01'", time), "x"));
  EXPECT_TRUE(may_match("x = '9999-12-31'", time, {}));
}

TEST(Filter, OffersItsSimpleConjuncts) {
  const auto filter =
      parse(R"(5.5 > ~id AND ("a ""b" IN (3, 1, 3, 2.5) AND (c = 1 OR WriteTime(c) = 2)))");
  EXPECT_EQ(filter->columns(), (std::vector<std::string>{"a \"b", "c", "writetime(c)", "~id"}));
  const std::vector<Condition> conditions = filter->conditions();
  ASSERT_EQ(conditions.size(), 2);
  EXPECT_EQ(conditions[0].op, Operator::kLessOrEqual);
  EXPECT_TRUE(conditions[0].values.at(0)->Equals(arrow::Int32Scalar(5)));
  ASSERT_EQ(conditions[1].values.size(), 2);
  EXPECT_TRUE(conditions[1].values[0]->Equals(arrow::Int32Scalar(1)));

  EXPECT_EQ(filter->restricted_to({"~id", "c"})->columns(), std::vector<std::string>{"~id"});
  EXPECT_EQ(filter->restricted_to({"c"}), nullptr);

  EXPECT_EQ(filter->without(conditions)->columns(),
            (std::vector<std::string>{"c", "writetime(c)"}));
  EXPECT_EQ(filter->without({conditions[1]})->conditions().at(0).column, "~id");
  EXPECT_EQ(filter->restricted_to({"~id"})->without(conditions), nullptr);
}

TEST(Filter, BoundsRuleOutWhatTheyCan) {
  const FieldPtr real = x(arrow::float64());
  const Bounds ones{scalar(real, "1"), scalar(real, "1"), false};
  EXPECT_FALSE(may_match("x > 1 OR x IS NULL OR x IN (0, 2)", real, ones));
  EXPECT_TRUE(may_match("x <> 1", real, ones));  // Of a NaN.
  EXPECT_FALSE(may_match("x <> 1", real, Bounds::constant(ones.min)));
  EXPECT_TRUE(may_match("x > 5", real, {scalar(real, "NaN"), ones.max}));
  EXPECT_TRUE(may_match("x > 5", real, {.max = arrow::MakeScalar(1)}));
  EXPECT_FALSE(may_match("NOT x = 1", real, Bounds::constant(scalar(real, "null"))));

  const FieldPtr text = x(arrow::utf8());
  const Bounds truncated{scalar(text, R"("ab")"), scalar(text, R"("ac")")};
  EXPECT_TRUE(may_match("x LIKE 'abc%'", text, truncated));
  EXPECT_FALSE(may_match("x LIKE 'aa%' OR x LIKE 'b_'", text, truncated));
}

std::string random_filter(std::mt19937& random, int depth) {
  const auto pick = [&](std::initializer_list<const char*> all) {
    return all.begin()[random() % all.size()];
  };
  const auto value = [&] { return pick({"-1", "0", "0.5", "1", "2", "3", "NULL"}); };
  switch (random() % (depth > 0 ? 6 : 3)) {
    case 0: return fmt::format("x {} {}", pick({"=", "<>", "<", "<=", ">", ">="}), value());
    case 1: return fmt::format("x IN ({}, {})", value(), value());
    case 2: return "x IS NULL";
    case 3: return "NOT " + random_filter(random, depth - 1);
    default:
      return fmt::format("({} {} {})", random_filter(random, depth - 1), pick({"AND", "OR"}),
                         random_filter(random, depth - 1));
  }
}

TEST(Filter, BoundsNeverRuleOutAMatch) {
  std::mt19937 random(3);
  const FieldPtr real = x(arrow::float64());
  int ruled_out = 0;
  for (int round = 0; round < 3000; ++round) {
    const unsigned least = random() % 3;
    const unsigned most = least + random() % 2;
    const Bounds bounds{scalar(real, std::to_string(least)), scalar(real, std::to_string(most)),
                        random() % 2 == 0, true, random() % 2 == 0};
    const std::string values =
        fmt::format("[{}, {}, {}{}{}]", least, (least + most) / 2.0, most,
                    bounds.may_have_nulls ? ", null" : "", bounds.may_have_nans ? ", NaN" : "");
    const std::string text = random_filter(random, 3);
    if (may_match(text, real, bounds)) continue;
    ++ruled_out;
    ASSERT_EQ(evaluate(text, real, values).find('T'), std::string::npos) << text << " " << values;
  }
  EXPECT_GT(ruled_out, 500);
}

TEST(Filter, AnyTextIsParsedOrRefusedAsUsage) {
  std::mt19937 random(4);
  const std::vector<std::string> pieces = {"x",    "(",     ")",      "'",    "\"",  "0x", "x'",
                                           "1",    "e",     "-",      ".",    "=",   ",",  " ",
                                           " IN ", " NOT ", " LIKE ", "\xE2", "date"};
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (size_t count = random() % 8; count > 0; --count) text += pieces[random() % pieces.size()];
    try {
      parse(text);
    } catch (const Error& error) {
      ASSERT_EQ(error.fault(), Fault::kUsage) << text;
    }
  }
}

}  // namespace
}  // namespace widescan::expr
