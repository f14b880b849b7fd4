#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sources/connector.h"
#include "targets/connector.h"

namespace widescan::connectors {

/// Every kind of source, in the order in which they are offered an address.
std::span<const sources::Connector* const> sources();
/// Adds a kind of source, which must live as long as the process. Call it before any other
/// function of this folder or of jobs/.
void add_source(const sources::Connector& connector);

/// Every kind of target, in the order in which they are offered a request.
std::span<const targets::Connector* const> targets();

/// What each source, sink and target declares. One flag may be in several lists.
std::vector<std::vector<config::Flag>> flag_lists();

/// Judges by the spelling alone. Whatever lies in a store counts as files, even if its listing will
/// show a table.
const sources::Connector& source_for(std::string_view address);
/// Whether a connector claims the address, so that it is no place in a store.
bool names_server(std::string_view address);

/// The forms of a source's address, for the help and for hints.
std::string address_forms();

/// Throws a usage error for a given flag whose scope is not among `scopes`.
void refuse_flags_outside(std::span<const std::string_view> scopes,
                          const config::Settings& settings);
/// Does the same for the source at `address`, as far as the spelling shows its kind.
void refuse_misplaced_flags(std::string_view address, const config::Settings& settings);

/// Opens the source through the connector that claims its address, or else its listing.
sources::OpenSource open_source(sources::OpenArguments arguments);

/// The identity that a source at `address` had, if that is in a store and nothing is there now.
std::optional<sources::Identity> identify_if_gone(const std::string& address,
                                                  const config::Settings& settings,
                                                  Context& context);

}  // namespace widescan::connectors
