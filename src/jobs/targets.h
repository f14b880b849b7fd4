#pragma once

#include <functional>
#include <memory>

#include "jobs/request.h"
#include "targets/connector.h"

namespace widescan::jobs {

/// A job that continues another may call it again, with the source's version pinned.
using TargetOpener = std::function<std::unique_ptr<targets::Target>(const Request& request)>;

/// Whether the request names a target, of any connector.
bool names_target(const Request& request);
/// Whether it names neither a target nor a server, so that `verify` checks an export.
bool names_only_a_folder(const Request& request);

/// Opens the target that the request names. Throws a usage error if it names none.
std::unique_ptr<targets::Target> open_target(const Request& request, Context& context,
                                             targets::OpenArguments::Purpose purpose);
/// Does the same for what the request asks to have compared.
std::unique_ptr<targets::Verifiable> open_verifiable(const Request& request, Context& context);

/// Adds to the description of a source what its targets can tell, if it has any.
void describe_target(const Request& request, Context& context, Json& description);

}  // namespace widescan::jobs
