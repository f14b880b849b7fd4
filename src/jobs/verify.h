#pragma once

#include <string>
#include <string_view>

#include "jobs/indexing.h"
#include "jobs/jobs.h"

namespace widescan::jobs {

/// Compares the index with its source by content, lists the ids that differ, and repairs them if
/// asked. With a shard, it judges that shard's share only.
Outcome verify_index(const Request& request, Context& context, const Indexing& indexing,
                     bool repair);
/// Compares an export's folder with its manifest.
Outcome verify_folder(const Request& request, Context& context);

/// Throws now for a --temp-dir that cannot be written, which a comparison may first need hours in.
void check_temp_dir(const Request& request);

/// A line of verify's answer. A name that would be ambiguous there is a JSON string.
std::string difference_line(std::string_view kind, std::string_view name);

}  // namespace widescan::jobs
