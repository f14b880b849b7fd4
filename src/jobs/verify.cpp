#include "jobs/verify.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/errors.h"
#include "jobs/selection.h"
#include "jobs/sources.h"
#include "text/scalars.h"

namespace widescan::jobs {

Outcome run_verify(const Request& request, Context& context) {
  if (request.allow_mass_delete && !request.repair) {
    throw usage_error("--allow-mass-delete needs --repair");
  }
  if (request.index.empty()) {
    if (request.repair || is_in_cassandra(request.source)) {
      throw usage_error("name the index with --index");
    }
    return verify_folder(request, context);
  }
  check_temp_dir(request);
  const Indexing indexing = open_indexing(request, context);
  const std::string place = fmt::format("{} at {}", indexing.bulk.index, indexing.client->url());
  if (indexing.missing_index) {
    throw Error(Fault::kFailed, "there is no search index " + place,
                "check --index and --to, or build it with reindex");
  }
  announce(request, context,
           fmt::format("{} {} against {}", request.repair ? "repair" : "verify", place,
                       indexing.plan->summary()));
  return verify_index(request, context, indexing, request.repair);
}

void check_temp_dir(const Request& request) {
  // The slash fails a file.
  if (request.temp_dir.empty() || ::access((request.temp_dir + "/").c_str(), W_OK) == 0) return;
  throw usage_error("cannot write in --temp-dir {}: {}", request.temp_dir,
                    std::generic_category().message(errno));
}

std::string difference_line(std::string_view kind, std::string_view name) {
  std::string quoted;
  text::append_json_string(quoted, name);
  const bool is_plain = quoted.size() == name.size() + 2;
  return fmt::format("{} {}\n", kind, is_plain ? name : quoted);
}

}  // namespace widescan::jobs
