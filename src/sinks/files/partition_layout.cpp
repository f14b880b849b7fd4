#include "sinks/files/partition_layout.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type_traits.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <cctype>

#include "core/arrow_check.h"
#include "core/errors.h"
#include "core/strings.h"
#include "sinks/files/dictionaries.h"
#include "sinks/files/packed_rows.h"
#include "sinks/files/part_names.h"
#include "text/scalars.h"
#include "text/values.h"

namespace widescan::files {
namespace {

using arrow::Type;

constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";
/// File systems allow no longer name.
constexpr size_t kMostNameBytes = 255;
/// An S3 key has 1,024 bytes, for the export's own folder and the part's name too.
constexpr size_t kMostPathBytes = 768;

bool is_text(Type::type id) { return arrow::is_string(id) || id == Type::STRING_VIEW; }

bool is_calendar(Type::type id) {
  return arrow::is_date(id) || arrow::is_time(id) || id == Type::TIMESTAMP;
}

bool can_name_folders(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::DICTIONARY) {
    return can_name_folders(*static_cast<const arrow::DictionaryType&>(type).value_type());
  }
  if (id == Type::EXTENSION) {
    return static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.uuid";
  }
  if (arrow::is_decimal(id)) return static_cast<const arrow::DecimalType&>(type).scale() >= 0;
  return is_text(id) || is_calendar(id) || arrow::is_integer(id) || id == Type::FLOAT ||
         id == Type::DOUBLE || id == Type::BOOL || id == Type::NA;
}

/// Spark decodes each escape as a character of its own, so bytes above ASCII must stay as they are.
bool is_plain(unsigned char byte) {
  return byte >= 0x80 || std::isalnum(byte) != 0 || byte == '-' || byte == '_' || byte == '.';
}

void check_key(const arrow::Field& key) {
  const std::string& name = key.name();
  // DuckDB and Polars decode no escape in a key, and pyarrow skips hidden folders.
  const auto is_allowed = [](unsigned char byte) { return is_plain(byte) || byte == ' '; };
  if (name.empty() || is_hidden(name) || !std::ranges::all_of(name, is_allowed) ||
      !arrow::util::ValidateUTF8(name)) {
    throw Error(Fault::kUsage, fmt::format("the column name {:?} cannot name a folder", name),
                "rename it with --columns 'OLD as NEW', in letters, digits, spaces and _-. but "
                "with neither _ nor . in front");
  }
  if (!can_name_folders(*key.type())) {
    throw Error(
        Fault::kUsage,
        fmt::format("cannot partition by '{}', whose type is {}", name, key.type()->ToString()),
        "--partition-by takes text, numbers, booleans, dates, times, timestamps and UUIDs");
  }
}

std::string escape(std::string_view text) {
  // Some releases of DuckDB take the first for a null, and Spark skips a name like the second.
  const bool is_special = to_lower(text) == "null" || text.ends_with("._COPYING_");
  std::string escaped;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (is_plain(byte) && (!is_special || at + 1 < text.size())) {
      escaped += text[at];
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
  return escaped;
}

Error value_error(const std::string& key, std::string_view value, std::string_view reason) {
  constexpr size_t kMostShown = 60;
  return {Fault::kFailed,
          fmt::format("cannot partition by '{}': its value {:?}{} {}", key,
                      value.substr(0, kMostShown), value.size() > kMostShown ? "..." : "", reason),
          "leave such rows out with --where, or partition by another column"};
}

void check_text(Context& context, const std::string& key, const std::string& text) {
  if (!arrow::util::ValidateUTF8(text)) throw value_error(key, text, "is not UTF-8");
  if (text == kHiveNull) throw value_error(key, text, "is how a folder spells a null");
  if (text.empty()) {
    context.warn(fmt::format(
        "'{0}' holds empty text, and Spark refuses to read a folder named {0}=; to avoid one, "
        "leave such rows out with --where",
        key));
  } else if (const auto number = parse_number<int64_t>(text);
             number && fmt::to_string(*number) != text) {
    context.warn(fmt::format(
        "'{}' holds digits with leading zeros, which Spark, Polars and pyarrow drop unless they "
        "are told that it is text",
        key));
  }
}

std::string spell(Context& context, const std::string& key,
                  const std::shared_ptr<arrow::Array>& value) {
  std::string text;
  if (!text::ValueWriter::make(value)->append_plain(text, 0)) return std::string(kHiveNull);
  const Type::type id = value->type_id();
  if (is_text(id)) check_text(context, key, text);
  // Spark decodes no escape in a number.
  if (arrow::is_floating(id)) std::erase(text, '+');
  if (id == Type::TIMESTAMP) text::respell_as_sql(text);
  if (is_calendar(id)) {
    const auto parsed = arrow::Scalar::Parse(value->type(), text);
    if (!parsed.ok() || !(*parsed)->Equals(*check(value->GetScalar(0)))) {
      throw value_error(key, text, "would not be read back from a folder's name");
    }
  }
  return escape(text);
}

arrow::ArrayDataVector select(const arrow::RecordBatch& rows, const std::vector<int>& columns) {
  arrow::ArrayDataVector chosen;
  chosen.reserve(columns.size());
  for (const int column : columns) chosen.push_back(rows.column_data(column));
  return chosen;
}

}  // namespace

PartitionLayout::PartitionLayout(const arrow::Schema& schema,
                                 const std::vector<std::string>& names) {
  arrow::util::InitializeUTF8();
  arrow::FieldVector keys;
  for (const std::string& name : names) {
    const std::vector<int> found = schema.GetAllFieldIndices(name);
    if (found.empty()) {
      throw unknown_name_error("column", name, schema.field_names()).within("--partition-by");
    }
    if (found.size() > 1 || std::ranges::count(names, name) > 1) {
      throw usage_error("--partition-by takes each column once, and '{}' comes twice", name);
    }
    key_columns_.push_back(found.front());
    check_key(*keys.emplace_back(schema.field(found.front())));
  }
  arrow::FieldVector stored;
  for (int column = 0; column < schema.num_fields(); ++column) {
    if (std::ranges::count(key_columns_, column) > 0) continue;
    stored_columns_.push_back(column);
    stored.push_back(schema.field(column));
  }
  if (stored.empty()) {
    throw Error(Fault::kUsage, "--partition-by leaves no column for the files",
                "partition by fewer columns, or export more");
  }
  keys_ = arrow::schema(std::move(keys));
  // The schema's own metadata, such as that of pandas, describes columns that the files lack.
  stored_ = without_dictionaries(arrow::Schema(std::move(stored)));
  const RowUnpacker accepts_the_types(stored_);
}

arrow::ArrayDataVector PartitionLayout::keys_of(const arrow::RecordBatch& rows) const {
  return select(rows, key_columns_);
}

arrow::ArrayDataVector PartitionLayout::stored_of(const arrow::RecordBatch& rows) const {
  return select(rows, stored_columns_);
}

std::string partition_folder(Context& context, const arrow::RecordBatch& key) {
  std::string path;
  for (int column = 0; column < key.num_columns(); ++column) {
    const std::string& name = key.column_name(column);
    const std::string value = spell(context, name, key.column(column));
    path += fmt::format("{}={}/", name, value);
    if (name.size() + 1 + value.size() > kMostNameBytes || path.size() > kMostPathBytes) {
      throw value_error(name, value,
                        fmt::format("is too long: a folder's name has at most {} bytes, and those "
                                    "of a partition {} together",
                                    kMostNameBytes, kMostPathBytes));
    }
  }
  return path;
}

}  // namespace widescan::files
