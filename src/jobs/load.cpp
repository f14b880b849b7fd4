#include "jobs/reindex.h"
#include "jobs/runs.h"

namespace widescan::jobs {

Outcome run_load(const Request& request, Context& context) {
  refuse_limit_of_shard(request);
  return reindex(request, context, opener(context, targets::OpenArguments::Purpose::kLoad),
                 "load into");
}

}  // namespace widescan::jobs
