#include "jobs/skipping.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <system_error>

#include "core/errors.h"
#include "core/json.h"

namespace widescan::jobs {
namespace {

/// One JSON object a line, each written through at once, so that a kill loses none.
class RejectsFile {
 public:
  /// Keeps an earlier run's list for now, since this run may yet be refused.
  explicit RejectsFile(std::string path) : path_(std::move(path)), file_(path_, std::ios::app) {
    check(Fault::kUsage);
  }

  void add(const std::string& what, const Error& why) {
    drop_earlier_list();
    const std::scoped_lock lock(mutex_);
    file_ << to_text({{"what", what}, {"reason", why.what()}}) << '\n' << std::flush;
    check(Fault::kTransient);
  }

  /// Only the first call does anything.
  void drop_earlier_list() {
    std::call_once(dropped_, [this] {
      std::error_code not_a_file;  // A pipe or a terminal has no list to drop.
      std::filesystem::resize_file(path_, 0, not_a_file);
    });
  }

 private:
  void check(Fault fault) const {
    if (file_) return;
    throw Error(fault,
                fmt::format("cannot write {}: {}", path_, std::generic_category().message(errno)));
  }

  const std::string path_;
  std::once_flag dropped_;
  std::mutex mutex_;
  std::ofstream file_;
};

}  // namespace

Outcome run_skipping(Outcome (*job)(const Request&, Context&), const Request& request,
                     Context& context) {
  if (request.max_errors == 0) {
    if (!request.rejects.empty()) throw usage_error("--rejects needs --max-errors");
    return job(request, context);
  }
  const bool keeps_file = !request.rejects.empty() && !request.dry_run;
  const auto file = keeps_file ? std::make_shared<RejectsFile>(request.rejects) : nullptr;
  context.allow_skips(
      request.max_errors, [file, &context](const std::string& what, const Error& why) {
        if (file) {
          file->add(what, why);
        } else {
          context.observer().on_warning(fmt::format("going on without {}: {}", what, why.what()));
        }
      });
  const Counters::Counter& skipped = context.counters().named("skipped");
  Outcome outcome = job(request, context);
  if (file) file->drop_earlier_list();
  if (skipped > 0) outcome.status = Outcome::Status::kSkipped;
  return outcome;
}

}  // namespace widescan::jobs
