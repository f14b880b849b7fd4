// Finds the connector of an address.

#include <algorithm>
#include <filesystem>

#include "connectors/connectors.h"
#include "connectors/places.h"
#include "core/errors.h"
#include "lake/file_list.h"
#include "lake/survey.h"
#include "net/url.h"
#include "sources/files/connector.h"
#include "sources/paimon/connector.h"

namespace widescan::connectors {
namespace {

using sources::Connector;

const Connector* find_by_address(std::string_view address) {
  const auto found = std::ranges::find_if(
      sources(), [&](const Connector* connector) { return connector->claims_address(address); });
  return found == sources().end() ? nullptr : *found;
}

/// Returns null if the address must be listed.
const Connector* find_without_listing(std::string_view address, const config::Settings& settings) {
  const Connector* const connector = find_by_address(address);
  return connector == nullptr && paimon::has_catalog(settings) ? &paimon::connector() : connector;
}

/// A store knows only its own schemes, so its hint would leave out those of the connectors.
void refuse_unknown_scheme(const std::string& address) {
  try {
    store::traits_of(address);
  } catch (const Error& error) {
    throw Error(error.fault(), error.what(),
                fmt::format("{}\nFor a store other than AWS's, set AWS_ENDPOINT_URL and use s3://",
                            address_forms()));
  }
}

bool lies_in_a_folder(const std::filesystem::path& path) {
  std::error_code unknown;
  return !path.has_parent_path() || std::filesystem::is_directory(path.parent_path(), unknown);
}

/// Only files of one store can be read as one table.
void check_list(std::string_view first, const config::Settings& settings) {
  if (settings.more_files.empty()) return;
  const auto store_of = [&](const std::string& address) {
    if (address.empty()) throw usage_error("an address in the list of files is empty");
    if (find_without_listing(address, settings) != nullptr) {
      throw Error(Fault::kUsage,
                  fmt::format("only files can be listed as one source, and {} names a table",
                              net::redact(address)),
                  "name one source, give a destination with --to, and put an expression in quotes");
    }
    refuse_unknown_scheme(address);
    return store::traits_of(address).name;
  };
  const std::string_view store = store_of(std::string(first));
  for (const std::string& address : settings.more_files) {
    if (store_of(address) == store) continue;
    throw Error(Fault::kUsage,
                fmt::format("{} and {} lie in different kinds of store", net::redact(first),
                            net::redact(address)),
                "list the files of one store, and give a destination with --to");
  }
}

lake::Location list(const sources::OpenArguments& arguments) {
  const std::string& address = arguments.address;
  refuse_unknown_scheme(address);
  const auto store =
      store::Store::open(arguments.context, address, arguments.settings.source_storage());
  const bool raw_files = arguments.settings.get<file_source::ListingFlags>().raw_files;
  if (std::vector<std::string> all = arguments.settings.more_files; !all.empty()) {
    all.insert(all.begin(), address);
    return lake::locate_list(store, all, raw_files);
  }
  try {
    return lake::locate(store, address, raw_files);
  } catch (const Error& error) {
    const bool is_path = store->traits().has_local_paths;
    if (!is_path || !error.hint().empty() || lies_in_a_folder(address)) throw;
    // It may be no path at all, but an address such as db1/shop/orders without its scheme.
    throw Error(error.fault(), error.what(), address_forms());
  }
}

lake::Inventory find_tables(const sources::OpenArguments& arguments) {
  const std::string& address = arguments.address;
  for (const Connector* connector : sources()) {
    if (std::optional<lake::Inventory> found = connector->list(arguments)) {
      refuse_flags_outside(connector->declaration().scopes, arguments.settings);
      return std::move(*found);
    }
  }
  if (find_by_address(address) != nullptr) {
    throw Error(Fault::kUsage,
                fmt::format("{} names one source, and no place of tables", net::redact(address)),
                "widescan describe shows it");
  }
  refuse_flags_outside({}, arguments.settings);
  refuse_unknown_scheme(address);
  const auto store =
      store::Store::open(arguments.context, address, arguments.settings.source_storage());
  arguments.settings.options.refuse_unused();
  return lake::survey(*store, address);
}

}  // namespace

const Connector& source_for(std::string_view address) {
  const Connector* const connector = find_by_address(address);
  return connector != nullptr ? *connector : file_source::connector();
}

bool names_server(std::string_view address) { return source_for(address).claims_address(address); }

std::string address_forms() {
  std::string text = "SOURCE is one of:";
  for (const Connector* connector : sources()) {
    for (const std::string_view form : connector->declaration().address_forms) {
      text += fmt::format("\n  {}", form);
    }
  }
  return text;
}

void refuse_flags_outside(std::span<const std::string_view> scopes,
                          const config::Settings& settings) {
  for (const auto& [spelling, scope] : settings.scoped_flags) {
    if (std::ranges::count(scopes, scope) > 0) continue;
    throw usage_error("{} applies only to {}", spelling, scope);
  }
}

void refuse_misplaced_flags(std::string_view address, const config::Settings& settings) {
  check_list(address, settings);
  if (const Connector* const connector = find_without_listing(address, settings)) {
    refuse_flags_outside(connector->declaration().scopes, settings);
    return;
  }
  // The listing may yet go to any connector of what lies in a store.
  std::vector<std::string_view> scopes;
  for (const Connector* connector : sources()) {
    const std::vector<std::string_view>& own = connector->declaration().scopes;
    if (std::ranges::count(own, sources::kFilesScope) == 0) continue;
    scopes.insert(scopes.end(), own.begin(), own.end());
  }
  refuse_flags_outside(scopes, settings);
}

sources::OpenSource open_source(sources::OpenArguments arguments) {
  refuse_misplaced_flags(arguments.address, arguments.settings);
  if (const Connector* const connector =
          find_without_listing(arguments.address, arguments.settings)) {
    return connector->open(arguments);
  }

  lake::Location location = list(arguments);
  const auto found = std::ranges::find_if(
      sources(), [&](const Connector* connector) { return connector->claims_listing(location); });
  if (found == sources().end()) {
    throw lake::managed_table_error(arguments.address, {{location.layout, location.root}});
  }
  refuse_flags_outside((*found)->declaration().scopes, arguments.settings);
  for (const Connector* other : sources()) {
    if (other != *found) other->refuse_options(arguments.settings.options);
  }
  arguments.location = &location;
  return (*found)->open(arguments);
}

std::optional<sources::Identity> identify_if_gone(const std::string& address,
                                                  const config::Settings& settings,
                                                  Context& context) {
  if (find_without_listing(address, settings) != nullptr || !settings.more_files.empty()) {
    return std::nullopt;
  }
  refuse_unknown_scheme(address);
  const auto store = store::Store::open(context, address, settings.source_storage());
  if (store->stat(address)) return std::nullopt;
  if (store->are_folders({address}).front()) {
    const store::Listing listing = store->list(address, {});
    if (!listing.objects.empty() || !listing.folders.empty()) return std::nullopt;
  }
  return sources::identify_address(address, settings.source_storage());
}

lake::Inventory list_tables(const sources::OpenArguments& arguments) {
  lake::Inventory found = find_tables(arguments);
  for (const Connector* connector : sources()) connector->recognise(found.tables);
  std::ranges::sort(found.tables, {}, &lake::TableEntry::name);
  return found;
}

bool names_database(std::string_view address) {
  return std::ranges::any_of(
      sources(), [&](const Connector* connector) { return connector->names_database(address); });
}

void refuse_list(const config::Settings& settings, std::string_view what) {
  if (settings.more_files.empty()) return;
  throw Error(Fault::kUsage, fmt::format("{} takes one address, and no list", what),
              "give the folder that holds them all, or run it once for each");
}

}  // namespace widescan::connectors
