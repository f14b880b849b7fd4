#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/errors.h"
#include "core/strings.h"
#include "documents/document_plan.h"
#include "documents/mapping.h"
#include "jobs/indexing.h"
#include "jobs/selection.h"
#include "jobs/sources.h"

namespace widescan::jobs {
namespace {

using Names = std::vector<std::string>;

Names id_columns(const Request& request, const Source& source) {
  Names id = request.id.empty() ? source.key_columns() : request.id;
  if (id.empty()) {
    throw Error(Fault::kUsage, "this source has no primary key to make document ids from",
                "name the columns that tell its rows apart with --id");
  }
  for (const std::string& name : id) source.field(name);
  return id;
}

Names source_columns(const Request& request, const Source& source, const Names& id) {
  // The server keeps this name for itself, so such a column can only be the id.
  const std::string reserved = "_id";
  Names columns = selected_columns(request, source);
  if (std::erase(columns, reserved) > 0 && id != Names{reserved}) {
    throw Error(Fault::kUsage, "a document cannot have a field named '_id'",
                "pass --id _id, or leave that column out with --columns");
  }
  return columns;
}

/// The server's rules, so that a dry run finds what creating the index would.
void check_new_index_name(const std::string& name) {
  constexpr std::string_view kForbidden = R"(\/*?"<>|,#: )";
  constexpr size_t kMostBytes = 255;
  const bool starts_well = name.find_first_of("-_+") != 0;
  if (name == to_lower(name) && name.find_first_of(kForbidden) == std::string::npos &&
      starts_well && name.size() <= kMostBytes) {
    return;
  }
  throw Error(Fault::kUsage, fmt::format("'{}' cannot be the name of a search index", name),
              "use lower-case letters and digits, with - or _ between them");
}

bool holds_key(const Names& id, const Names& key) {
  const auto is_in_id = [&](const std::string& name) { return std::ranges::count(id, name) > 0; };
  return !key.empty() && std::ranges::all_of(key, is_in_id);
}

}  // namespace

Indexing open_table_indexing(const Request& request, Context& context) {
  Indexing indexing{
      .client = std::make_unique<search::Client>(
          context, search::Settings::read(request.options, "index.search.", request.to)),
      .bulk = {.index = request.index}};
  const std::unique_ptr<Source> source = open_source(request, context);
  const Names id = id_columns(request, *source);
  indexing.ids_may_repeat = !holds_key(id, source->key_columns());

  Names columns = source_columns(request, *source, id);
  documents::Layout layout;
  arrow::FieldVector fields;
  for (const std::string& name : columns) {
    layout.source.push_back(static_cast<int>(fields.size()));
    fields.push_back(source->field(name));
  }
  for (const std::string& name : id) {
    layout.id.push_back(static_cast<int>(std::ranges::find(columns, name) - columns.begin()));
    if (layout.id.back() == std::ssize(columns)) columns.push_back(name);
  }
  indexing.fields = fmt::format("{}\nid: {::?}", arrow::schema(fields)->ToString(), id);
  indexing.plan =
      documents::to_documents(plan_rows(request, *source, std::move(columns)), std::move(layout));

  request.options.refuse_unused();
  if (std::optional<search::IndexInfo> found = indexing.client->find_index(request.index)) {
    indexing.index = std::move(*found);
  } else {
    check_new_index_name(request.index);
    indexing.missing_index = to_text({{"mappings", documents::derive_mapping(fields, id)}});
  }
  return indexing;
}

}  // namespace widescan::jobs
