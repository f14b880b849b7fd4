#include "lake/partitions.h"

#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/extension/uuid.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/string.h>
#include <arrow/util/utf8.h>

#include <algorithm>

#include "core/arrow_check.h"
#include "core/errors.h"
#include "expr/marks.h"
#include "lake/directory.h"
#include "net/url.h"

namespace widescan::lake {
namespace {

constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";
/// Older releases of DuckDB spell a null like this, and other writers mean the word.
constexpr std::string_view kDuckDbNull = "NULL";

std::string unescape(std::string_view escaped) {
  arrow::util::InitializeUTF8();
  std::string text = net::percent_decode(escaped);
  // A folder that was never escaped may have a percent sign in it, as in `rate=5%ab`.
  return arrow::util::ValidateUTF8(text) ? text : std::string(escaped);
}

/// Unlike a literal, a folder's name need not have the hyphens.
std::shared_ptr<arrow::Scalar> parse_uuid(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  std::string bytes(16, '\0');
  if (digits.size() != 2 * bytes.size() ||
      !arrow::ParseHexValues(digits, reinterpret_cast<uint8_t*>(bytes.data())).ok()) {
    return nullptr;
  }
  return std::make_shared<arrow::ExtensionScalar>(
      std::make_shared<arrow::FixedSizeBinaryScalar>(std::move(bytes)), arrow::extension::uuid());
}

/// Returns null if `text` is no value of `type`.
std::shared_ptr<arrow::Scalar> parse(const std::shared_ptr<arrow::DataType>& type,
                                     std::string_view text) {
  if (const auto* dictionary = dynamic_cast<const arrow::DictionaryType*>(type.get())) {
    const std::shared_ptr<arrow::Scalar> entry = parse(dictionary->value_type(), text);
    if (!entry) return nullptr;
    return std::make_shared<arrow::DictionaryScalar>(
        arrow::DictionaryScalar::ValueType{check(arrow::MakeScalar(dictionary->index_type(), 0)),
                                           check(arrow::MakeArrayFromScalar(*entry, 1))},
        type);
  }
  if (type->id() == arrow::Type::STRING_VIEW) {
    return std::make_shared<arrow::StringViewScalar>(std::string(text));
  }
  if (type->Equals(arrow::extension::uuid())) return parse_uuid(text);
  if (arrow::is_decimal(type->id())) {
    // Unlike Scalar::Parse, a cast checks the scale and the precision.
    const auto cast = arrow::compute::Cast(arrow::MakeScalar(std::string(text)), type);
    return cast.ok() ? cast->scalar() : nullptr;
  }
  return arrow::Scalar::Parse(type, text).ValueOr(nullptr);
}

bool is_written_as(const std::shared_ptr<arrow::DataType>& type, std::string_view text) {
  const std::shared_ptr<arrow::Scalar> value = parse(type, text);
  return value && value->ToString() == text;
}

}  // namespace

Partitions::Partitions(std::span<const std::string_view> paths,
                       const arrow::FieldVector& declared) {
  std::vector<std::string> keys;
  std::map<std::string_view, int> numbers;
  partition_of_.reserve(paths.size());
  for (const std::string_view path : paths) {
    const std::string_view folders = parent_of(path);
    const auto [entry, is_new] = numbers.emplace(folders, size());
    partition_of_.push_back(entry->second);
    if (!is_new) continue;

    Values& values = values_.emplace_back();
    for (const std::string_view folder : path_segments(folders)) {
      if (!is_partition_folder(folder)) continue;
      const size_t equals = folder.find('=');
      const std::string key = unescape(folder.substr(0, equals));
      const std::string_view text = folder.substr(equals + 1);
      const auto value = text == kHiveNull ? std::nullopt : std::optional(unescape(text));
      if (values.try_emplace(key, value).first->second != value) {
        throw failure("the folders {} give '{}' two values", folders, key);
      }
      if (std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
    }
  }
  for (const std::string& key : keys) {
    const std::shared_ptr<arrow::Field> field = declared_field(key, declared);
    fields_.push_back(field ? field : infer_field(key));
  }
}

std::shared_ptr<arrow::Field> Partitions::declared_field(const std::string& key,
                                                         const arrow::FieldVector& declared) const {
  std::shared_ptr<arrow::Field> found;
  for (const auto& field : declared) {
    if (field->name() != key) continue;
    if (found && !found->type()->Equals(field->type())) return nullptr;
    found = field;
  }
  for (int partition = 0; found && partition < size(); ++partition) {
    const std::shared_ptr<arrow::Scalar> value = try_value(partition, *found);
    if (!value) return nullptr;
    if (!value->is_valid) found = found->WithNullable(true);
  }
  return found;
}

std::shared_ptr<arrow::Field> Partitions::infer_field(const std::string& key) {
  std::vector<std::string_view> texts;
  std::vector<std::optional<std::string>*> null_words;
  for (Values& values : values_) {
    const auto found = values.find(key);
    if (found == values.end()) continue;
    std::optional<std::string>& value = found->second;
    if (value == kDuckDbNull) {
      null_words.push_back(&value);
    } else if (value) {
      texts.emplace_back(*value);
    }
  }
  std::shared_ptr<arrow::Field> text = arrow::field(key, arrow::utf8());
  if (texts.empty()) return text;
  for (const auto& type : {arrow::int64(), arrow::date32()}) {
    const auto fits = [&](std::string_view value) { return is_written_as(type, value); };
    if (null_words.empty() && std::ranges::all_of(texts, fits)) return arrow::field(key, type);
  }

  text = expr::mark_by_values(text, texts);
  // Among numbers, times or booleans, the word can only stand for a null.
  if (expr::mark_of(*text) != expr::Mark()) {
    for (std::optional<std::string>* word : null_words) word->reset();
  }
  return text;
}

std::shared_ptr<arrow::Scalar> Partitions::try_value(int partition,
                                                     const arrow::Field& field) const {
  const auto found = values_[partition].find(field.name());
  if (found == values_[partition].end()) return arrow::MakeNullScalar(field.type());
  const std::optional<std::string>& text = found->second;
  return text ? parse(field.type(), *text) : arrow::MakeNullScalar(field.type());
}

std::shared_ptr<arrow::Scalar> Partitions::value(int partition, const arrow::Field& field) const {
  if (std::shared_ptr<arrow::Scalar> parsed = try_value(partition, field)) return parsed;
  throw failure("the folder {}={} does not fit {}, which other files give that column",
                field.name(), values_[partition].at(field.name()).value_or(""),
                field.type()->ToString());
}

bool is_partition_folder(std::string_view name) {
  const size_t equals = name.find('=');
  return equals != 0 && equals != std::string_view::npos;
}

}  // namespace widescan::lake
