#include "cli/last_line.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "connectors/connectors.h"
#include "core/units.h"
#include "jobs/targets.h"
#include "net/url.h"
#include "sinks/files/file_sink.h"

namespace widescan::cli {
namespace {

using Status = jobs::Outcome::Status;

/// Words the end of one job, as "VERDICT: WHAT WAS DONE; WHAT TO DO NEXT".
class Ending {
 public:
  Ending(jobs::CommandId command, const jobs::Request& request, const jobs::Outcome& outcome,
         const Json& summary)
      : command_(command), request_(request), outcome_(outcome), summary_(summary) {}

  std::string line() const {
    std::vector<std::string> clauses = {work() + " in " + format_duration(summary_["seconds"]),
                                        findings(), outcome_.shortfall, next_step()};
    std::erase(clauses, "");
    return fmt::format("{}: {}", verdict(), fmt::join(clauses, "; "));
  }

 private:
  int64_t count(const char* field) const { return summary_.value(field, int64_t{0}); }
  bool is_verify() const { return command_ == jobs::kVerify; }
  bool verifies_folder() const { return is_verify() && jobs::names_only_a_folder(request_); }
  int64_t unmade_checks() const {
    return std::ranges::count_if(outcome_.checks,
                                 [](const auto& check) { return !check.obstacle.empty(); });
  }

  std::string_view verdict() const {
    if (!outcome_.complete()) return "incomplete";
    if (outcome_.status == Status::kDifferences) return "differences found";
    if (is_verify()) return count("repaired") > 0 ? "repaired" : "no differences";
    return count("shards_missing") > 0 ? "shard complete" : "complete";
  }

  std::string work() const {
    const std::string rows = counted(outcome_.rows, "row");
    const std::string entries =
        fmt::format("{} entr{}", outcome_.rows, outcome_.rows == 1 ? "y" : "ies");
    const std::string& to = request_.destination.to;
    switch (command_) {
      case jobs::kCount: return fmt::format("counted {}{}", rows, of_snapshot());
      case jobs::kExport:
        return fmt::format("wrote {}{} ({}) to {}", rows, of_snapshot(), size_of_export(),
                           to.empty() ? "stdout" : net::redact(to));
      case jobs::kLoad:
        return fmt::format("wrote {}{} to {}", rows, of_earlier_runs(), net::redact(to));
      case jobs::kReindex:
        return fmt::format("wrote {}{} to the index", entries, of_earlier_runs());
      case jobs::kDiscard: return fmt::format("deleted {}{}", entries, of_earlier_runs());
      case jobs::kVerify:
        return "checked " + (verifies_folder() || connectors::names_server(to) ? rows : entries);
      default: return "read " + rows;
    }
  }

  std::string of_snapshot() const {
    return summary_.contains("snapshot") ? fmt::format(" of snapshot {}", count("snapshot")) : "";
  }

  std::string of_earlier_runs() const {
    const int64_t resumed = count("resumed_rows");
    return resumed > 0 ? fmt::format(" ({} in earlier runs)", resumed) : "";
  }

  /// Only the bytes of this run are known.
  std::string size_of_export() const {
    const int64_t resumed = count("resumed_rows");
    return resumed > 0 ? fmt::format("{} in earlier runs", resumed)
                       : format_size(count("bytes_written"));
  }

  std::string findings() const {
    std::vector<std::string> counts;
    int64_t in_table = 0;
    for (const jobs::Outcome::Check& check : outcome_.checks) in_table += check.found;
    if (in_table > 0) counts.push_back(counted(in_table, "difference"));
    for (const char* kind : {"missing", "stale", "orphaned"}) {
      if (in_table == 0 && count(kind) > 0)
        counts.push_back(fmt::format("{} {}", count(kind), kind));
    }
    if (in_table == 0 && count("duplicates") > 0) {
      counts.push_back(counted(count("duplicates"), "duplicate"));
    }
    if (count("repaired") > 0) counts.push_back(fmt::format("{} repaired", count("repaired")));
    if (unmade_checks() > 0) counts.push_back(counted(unmade_checks(), "check") + " not made");
    return fmt::format("{}", fmt::join(counts, ", "));
  }

  std::string next_step() const {
    if (outcome_.status == Status::kSkipped) {
      return fmt::format("mend the cause, and run it again{}",
                         keeps_ledger() ? " with --resume" : "");
    }
    if (outcome_.status == Status::kDifferences) return remedy();
    if (count("shards_missing") > 0) {
      return fmt::format("the job waits for {}", counted(count("shards_missing"), "other shard"));
    }
    if (summary_.value("enabled", false)) return "the index is enabled";
    const bool has_steps =
        (command_ & (jobs::kReindex | jobs::kDiscard)) != 0 && !outcome_.text.empty();
    return has_steps ? "next, take the steps that were printed" : "";
  }

  bool keeps_ledger() const {
    if (command_ != jobs::kExport) return (command_ & (jobs::kCount | jobs::kVerify)) == 0;
    const auto& flags = request_.settings.get<files::Flags>();
    return files::choose_options(request_.destination.to, flags).destination.kind ==
           files::Destination::Kind::kFolder;
  }

  std::string remedy() const {
    if (verifies_folder()) return "to replace the export, run it again with --overwrite";
    if (!outcome_.checks.empty()) return "the table says how to mend them";
    if (is_verify() && !request_.repair.enabled) return "to mend them, run it again with --repair";
    return "the warnings say what to do";
  }

  const jobs::CommandId command_;
  const jobs::Request& request_;
  const jobs::Outcome& outcome_;
  const Json& summary_;
};

}  // namespace

std::string last_line(jobs::CommandId command, const jobs::Request& request,
                      const jobs::Outcome& outcome, const Json& summary) {
  return Ending(command, request, outcome, summary).line();
}

std::string counters_line(const Json& summary) {
  std::vector<std::string> counts;
  for (const auto& [name, value] : summary.items()) {
    if (value.is_number_integer() && value != 0) counts.push_back(name + " " + to_text(value));
  }
  return fmt::format("counters: {}", fmt::join(counts, ", "));
}

}  // namespace widescan::cli
