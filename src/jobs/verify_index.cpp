#include <algorithm>
#include <array>
#include <mutex>
#include <thread>

#include "core/errors.h"
#include "core/strings.h"
#include "jobs/verify.h"
#include "verify/rechecker.h"
#include "verify/tally.h"

namespace widescan::jobs {
namespace {

using verify::Entry;
using verify::kAbsent;

constexpr std::array kDifferenceNames = {"missing", "stale", "orphaned"};
/// Deleting more of an index than this is what the wrong keyspace looks like.
constexpr int64_t kMostDeletedPercent = 10;

class Verification {
 public:
  Verification(const Request& request, Context& context, const Indexing& indexing)
      : request_(request),
        context_(context),
        indexing_(indexing),
        folder_(request.temp_dir.empty() ? environment("TMPDIR").value_or("/tmp")
                                         : request.temp_dir),
        work_bytes_(std::max(verify::Tally::kLeastBytes, context.budget()->limit_bytes() / 5)),
        floor_(context.reserve_floor(2 * work_bytes_, "comparing documents")),
        source_(context, indexing.plan, indexing.locate, request.shard),
        index_(*indexing.client, indexing.bulk.index, work_bytes_),
        suspects_(folder_) {
    for (const char* name : kDifferenceNames) context.counters().named(name);
  }

  Outcome run(bool repair) {
    refresh_if_allowed();
    find_suspects();
    const int64_t left = recheck_suspects(repair && may_delete_orphans());
    outcome_.status = left > 0 ? Outcome::Status::kDifferences : Outcome::Status::kComplete;
    return std::move(outcome_);
  }

 private:
  /// A scroll sees only what has been refreshed.
  void refresh_if_allowed() {
    try {
      indexing_.client->refresh(indexing_.bulk.index);
    } catch (const Error& error) {
      if (error.fault() != Fault::kFailed) throw;
      context_.warn(fmt::format("an orphan newer than the index's last refresh will go unseen: {}",
                                error.what()));
    }
  }

  /// Reads both sides at once, and keeps the ids on which they disagree.
  void find_suspects() {
    verify::Tally tally(work_bytes_, folder_);
    std::mutex mutex;
    const auto add = [&](Entry entry) {
      const std::scoped_lock lock(mutex);
      tally.add(std::move(entry));
    };
    const auto read_index = [&] {
      verify::Fingerprinter fingerprint(indexing_.equivalence);
      index_.scroll([&](const verify::StoredDocument& document) {
        if (!source_.owns(document.id)) return;
        add({.id = std::string(document.id), .in_index = fingerprint(*document.source)});
      });
    };
    const auto read_source = [&] {
      verify::Fingerprinter fingerprint(indexing_.equivalence);
      outcome_.rows = source_.read_all([&](std::string_view id, std::string_view source) {
        add({.id = std::string(id), .in_source = fingerprint(source)});
      });
    };
    const auto or_fail = [&](const auto& side) {
      try {
        side();
      } catch (...) {
        context_.fail(std::current_exception());
      }
    };
    {
      const std::jthread other_side([&] { or_fail(read_index); });
      or_fail(read_source);
    }
    context_.throw_if_stopped();

    since_reading_ = {};
    tally.finish([&](const Entry& entry) {
      context_.throw_if_stopped();
      if (entry.in_index != kAbsent) ++indexed_;
      if (entry.in_source == entry.in_index || source_.may_be_unread(entry.id)) return;
      if (entry.in_source == kAbsent) ++likely_orphans_;
      suspects_.write(entry);
    });
  }

  bool may_delete_orphans() {
    if (request_.allow_mass_delete || 100 * likely_orphans_ <= kMostDeletedPercent * indexed_) {
      return true;
    }
    context_.warn(fmt::format(
        "repairing nothing: {} of the index's {} documents are not in the source, which is "
        "over {}%. Check that this is the right source, then pass --allow-mass-delete",
        likely_orphans_, indexed_, kMostDeletedPercent));
    return false;
  }

  /// Returns how many differences are left.
  int64_t recheck_suspects(bool repair) {
    verify::Rechecker rechecker(
        *indexing_.client, index_, source_, indexing_.equivalence,
        repair ? std::optional(indexing_.bulk) : std::nullopt,
        [this](std::string_view id, verify::Difference kind) { report(id, kind); });
    for (auto some = next_suspects(); !some.empty(); some = next_suspects()) {
      context_.sleep_for(verify::Rechecker::kTimeInFlight -
                         std::chrono::nanoseconds(since_reading_.nanoseconds()));
      rechecker.recheck(std::move(some));
    }
    if (rechecker.repaired() > 0) indexing_.client->refresh(indexing_.bulk.index);
    if (repair) context_.counters().named("repaired") += rechecker.repaired();
    return rechecker.left();
  }

  /// Few where rows can be read one by one, so that each is fresh when it is acted on. Otherwise as
  /// many as fit, since each group costs a whole scan.
  std::vector<Entry> next_suspects() {
    constexpr int64_t kCopies = 3;
    const size_t most = source_.finds_ids_directly() ? 2000 : SIZE_MAX;
    std::vector<Entry> some;
    int64_t bytes = 0;
    for (Entry entry; some.size() < most && bytes < work_bytes_ && suspects_.read(entry);) {
      bytes += kCopies * verify::bytes_of(entry);
      some.push_back(entry);
    }
    return some;
  }

  void report(std::string_view id, verify::Difference kind) {
    const char* const name = kDifferenceNames.at(static_cast<size_t>(kind));
    ++context_.counters().named(name);
    const std::string line = difference_line(name, id);
    if (request_.print) {
      request_.print(line);
    } else {
      outcome_.text += line;
    }
  }

  const Request& request_;
  Context& context_;
  const Indexing& indexing_;
  const std::string folder_;
  /// For the ids being compared, and as much again for the index's replies.
  const int64_t work_bytes_;
  const Reservation floor_;
  verify::SourceDocuments source_;
  verify::IndexReader index_;
  verify::Spool suspects_;
  Stopwatch since_reading_;
  int64_t indexed_ = 0;
  int64_t likely_orphans_ = 0;
  Outcome outcome_;
};

}  // namespace

Outcome verify_index(const Request& request, Context& context, const Indexing& indexing,
                     bool repair) {
  if (indexing.equivalence.presence_only) {
    context.warn(
        "an ingest pipeline rewrites the documents, so only missing and orphaned ones can be "
        "found");
  }
  return Verification(request, context, indexing).run(repair);
}

}  // namespace widescan::jobs
