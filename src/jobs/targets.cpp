#include "jobs/targets.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "connectors/connectors.h"
#include "core/errors.h"
#include "jobs/selection.h"
#include "jobs/sources.h"
#include "store/temp_file.h"

namespace widescan::jobs {
namespace {

using Purpose = targets::OpenArguments::Purpose;

const targets::Connector* find_connector(const Request& request) {
  const auto found = std::ranges::find_if(connectors::targets(), [&](const auto* connector) {
    return connector->claims(request.source, request.destination.to, request.settings);
  });
  return found == connectors::targets().end() ? nullptr : *found;
}

bool serves(const targets::Connector& connector, Purpose purpose) {
  return purpose == Purpose::kCompare || purpose == Purpose::kRepair ||
         connector.holds_rows() == (purpose == Purpose::kLoad);
}

Error no_target_error(Purpose purpose) {
  std::vector<std::string_view> ways;
  for (const targets::Connector* connector : connectors::targets() | std::views::reverse) {
    if (serves(*connector, purpose)) ways.push_back(connector->usage());
  }
  std::erase(ways, "");
  return usage_error("{}", fmt::join(ways, ", or "));
}

/// Returns the request without the flags that are no mistake for any source, given its target.
Request for_source(Request request) {
  for (const std::string_view scope : find_connector(request)->scopes()) {
    std::erase_if(request.settings.scoped_flags,
                  [&](const auto& flag) { return flag.scope == scope; });
  }
  return request;
}

targets::SelectedRows open_rows(const Request& request, Context& context) {
  sources::OpenSource opened = open_identified(for_source(request), context);
  const std::shared_ptr<const Source> source = std::move(opened.source);
  const auto planner = [&](const Request& asked) {
    return [asked, source](std::vector<std::string> columns) {
      return plan_rows(asked, *source, std::move(columns));
    };
  };
  Request unfiltered = request;
  unfiltered.rows.where.clear();
  return {.source = source,
          .identify = std::move(opened.identify),
          .columns = selected_columns(request, *source),
          .plan = planner(request),
          .where = request.rows.where,
          .plan_unfiltered = planner(unfiltered)};
}

targets::OpenArguments arguments_of(const Request& request, Context& context, Purpose purpose) {
  return {.purpose = purpose,
          .source = request.source,
          .to = request.destination.to,
          .settings = request.settings,
          .context = context,
          .open_rows = [&] { return open_rows(request, context); },
          .narrows_rows = !request.rows.columns.empty() || !request.rows.where.empty(),
          .allows_mass_delete = request.repair.allow_mass_delete,
          .has_temp_dir = !request.settings.temp_dir.empty(),
          .is_dry_run = request.run.dry_run};
}

const targets::Connector& checked_connector(const Request& request, Purpose purpose) {
  const targets::Connector* const connector = find_connector(request);
  if (connector != nullptr && connector->holds_rows() && purpose == Purpose::kRebuild) {
    throw Error(Fault::kUsage, "--to names a table, and not the server of an index",
                "widescan load writes rows to a table");
  }
  if (connector == nullptr || !serves(*connector, purpose)) throw no_target_error(purpose);
  connectors::refuse_misplaced_flags(request.source, for_source(request).settings);
  store::check_temp_dir(request.settings.temp_dir);
  return *connector;
}

}  // namespace

bool names_target(const Request& request) { return find_connector(request) != nullptr; }

bool names_only_a_folder(const Request& request) {
  return !names_target(request) && !connectors::names_server(request.source);
}

std::unique_ptr<targets::Target> open_target(const Request& request, Context& context,
                                             Purpose purpose) {
  // A target refuses the options that nobody has read, and the ledger is opened only after it.
  if (!request.run.ledger.empty()) request.settings.destination_storage();
  return checked_connector(request, purpose).open(arguments_of(request, context, purpose));
}

std::unique_ptr<targets::Verifiable> open_verifiable(const Request& request, Context& context) {
  const Purpose purpose = request.repair.enabled ? Purpose::kRepair : Purpose::kCompare;
  return checked_connector(request, purpose)
      .open_verifiable(arguments_of(request, context, purpose));
}

void describe_target(const Request& request, Context& context, Json& description) {
  if (const targets::Connector* const connector = find_connector(request)) {
    connector->describe(arguments_of(request, context, Purpose::kCompare), description);
  }
}

}  // namespace widescan::jobs
