#include "journal/journal.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "core/errors.h"
#include "core/strings.h"
#include "journal/locked_outputs.h"
#include "net/url.h"

namespace widescan::journal {
namespace {

constexpr std::string_view kPrefix = "_ledger-";
constexpr std::string_view kReceiptSuffix = ".receipt.json";
constexpr std::string_view kCommitSuffix = ".commit.json";
constexpr size_t kShardPrefixBytes = std::string_view("_ledger-0123456789abcdef-00000-").size();
constexpr size_t kNumberDigits = 7;
/// One step may have a part for every partition of an export.
constexpr int64_t kMostFileBytes = 256 * kMiB;

std::string job_prefix(const Job& job) { return std::string(kPrefix) + job.id; }
std::string shard_prefix(const Job& job, int shard) {
  return fmt::format("{}-{:05}-", job_prefix(job), shard);
}
std::string commit_name(const Job& job) { return job_prefix(job) + std::string(kCommitSuffix); }

Error damage_error(const std::string& address, std::string_view cause,
                   const std::string& hint = "") {
  return {Fault::kFailed,
          fmt::format("cannot use the ledger's file {}: {}", net::redact(address), cause),
          hint.empty() ? "to start afresh, delete the files named _ledger* there" : hint};
}

template <typename Record>
Record parse(const std::string& address, const std::optional<std::string>& text) {
  if (!text) throw damage_error(address, "it is gone");
  try {
    const auto within_depth = [](int depth, Json::parse_event_t, Json&) {
      check_depth(depth);
      return true;
    };
    return Json::parse(*text, within_depth).template get<Record>();
  } catch (const Json::exception& error) {
    throw damage_error(address, error.what());
  } catch (const Error& error) {
    throw damage_error(address, error.what(), error.hint());
  }
}

}  // namespace

Journal::Journal(Context& context, std::string folder, store::Settings storage)
    : context_(context),
      folder_(std::move(folder)),
      storage_(std::move(storage)),
      store_(store::Store::open(context, folder_, storage_)),
      outputs_(std::make_unique<LockedOutputs>(*store_, folder_, storage_)) {}

Journal::~Journal() = default;

store::OutputStore& Journal::outputs() const { return *outputs_; }

void Journal::lock() { outputs_->lock(address(kLockName)); }

void Journal::confirm_lock() const { outputs_->confirm_lock(); }

void Journal::refresh() {
  names_.clear();
  for (const store::Object& file :
       store_->list(folder_, {.prefix = std::string(kPrefix)}).objects) {
    names_.emplace_back(store::base_name(file.address));
  }
  job_text_ = store_->read_small(address(kJobName), kMostFileBytes);
  confirm_lock();
}

std::optional<Job> Journal::job() const {
  if (!job_text_) return std::nullopt;
  return parse<Job>(address(kJobName), job_text_);
}

bool Journal::has_steps() const { return !names_.empty(); }

std::optional<std::string> Journal::tip(const Job& job, int shard) const {
  const auto latest_first = names_from(shard_prefix(job, shard)) | std::views::reverse;
  if (latest_first.empty()) return std::nullopt;
  const auto receipt = std::ranges::find_if(latest_first, is_receipt);
  return receipt != latest_first.end() ? *receipt : latest_first.front();
}

std::vector<int> Journal::missing_shards(const Job& job) const {
  std::vector<int> missing;
  for (int shard = 0; shard < job.shards.value_or(1); ++shard) {
    if (!is_receipt(tip(job, shard).value_or(""))) missing.push_back(shard);
  }
  return missing;
}

std::string Journal::begin(const Job& job, const OnStep& visit) {
  const std::string text = to_text(job) + '\n';
  // Without a job, files of this one's id are those of a shard that has only just begun.
  std::vector<std::string> obsolete = names_;
  if (!has_job()) {
    std::erase_if(obsolete, [&](const auto& name) { return name.starts_with(job_prefix(job)); });
  }
  if (!outputs_->put(address(kJobName), text, has_job())) confirm(job);
  remove_files(obsolete, visit);
  refresh();
  return this->job().value_or(job).started;
}

void Journal::confirm(const Job& job) {
  refresh();
  const std::optional<Job> found = this->job();
  if (found && found->id == job.id) return;
  if (!found) throw damage_error(address(kJobName), "it is gone", "run the job again");
  throw Error(Fault::kTransient,
              fmt::format("another job has taken the ledger in {}: {}", net::redact(folder_),
                          job.change_since(*found).value_or("it began at " + found->started)),
              "give all shards the same flags, and run one job at a time there");
}

void Journal::follow(const std::string& tip, const OnStep& visit) const {
  std::string wanted = tip;
  const auto take = [&](const std::optional<std::string>& text) {
    const Step step = parse<Step>(address(wanted), text);
    visit(step);
    wanted = step.after;
  };
  take(store_->read_small(address(tip), kMostFileBytes));
  if (wanted.empty()) return;

  // The chain is among the shard's earlier steps. Reading them all saves a round trip for each.
  std::vector<std::string> earlier;
  for (const auto& name : names_from(tip.substr(0, kShardPrefixBytes)) | std::views::reverse) {
    if (name < tip) earlier.push_back(address(name));
  }
  store_->read_each(earlier, kMostFileBytes, [&](size_t index, const auto& text) {
    if (store::base_name(earlier[index]) == wanted) take(text);
  });
  if (!wanted.empty()) throw damage_error(address(wanted), "it is gone");
}

void Journal::write(const std::string& name, const Step& step) {
  if (const auto place = std::ranges::lower_bound(names_, name);
      place == names_.end() || *place != name) {
    names_.insert(place, name);
  }
  put(name, to_text(step) + '\n', true, step.parts);
}

std::vector<std::string> Journal::commit(const Job& job) {
  std::vector<std::string> receipts;
  for (int shard = 0; shard < job.shards.value_or(1); ++shard) {
    receipts.push_back(tip(job, shard).value_or(""));
  }
  const std::string file = address(commit_name(job));
  if (put(commit_name(job), to_text(receipts) + '\n', false)) return receipts;

  receipts = parse<std::vector<std::string>>(file, store_->read_small(file, kMostFileBytes));
  refresh();  // Its maker may have seen later steps.
  for (int shard = 0; shard < job.shards.value_or(1); ++shard) {
    const bool is_sound = std::ssize(receipts) == job.shards.value_or(1) &&
                          receipts[shard].starts_with(shard_prefix(job, shard)) &&
                          is_receipt(receipts[shard]);
    if (!is_sound) throw damage_error(file, "it does not name one receipt for each shard");
  }
  return receipts;
}

void Journal::discard(const Part& part) const {
  outputs_->discard(address(part.name), part.handle);
}

void Journal::erase(const Job& job, const OnStep& visit) {
  if (!outputs_->may_write()) return;
  remove_files(names_from(job_prefix(job)), visit);
  const std::optional<Job> found = this->job();
  if (found && found->id == job.id) {
    outputs_->remove(address(kJobName));
    // A former holder may have written since the listing. From now on it withdraws what it writes.
    if (outputs_->has_lock() && !context_.cause()) {
      refresh();
      if (!has_job()) remove_files(names_from(job_prefix(job)), visit);
    }
  }
  job_text_.reset();
  names_.clear();
}

void Journal::erase_shard(const Job& job, int shard) {
  remove_files(names_from(shard_prefix(job, shard)), [&](const Step& step) {
    for (const Part& part : step.parts) discard(part);
  });
  refresh();
}

std::string Journal::step_name(const Job& job, int shard, int64_t number, std::string_view attempt,
                               bool is_receipt) {
  return fmt::format("{}{:0{}}-{}{}", shard_prefix(job, shard), number, kNumberDigits, attempt,
                     is_receipt ? kReceiptSuffix : ".step.json");
}

int64_t Journal::step_number(std::string_view name) {
  return parse_number<int64_t>(name.substr(kShardPrefixBytes, kNumberDigits)).value_or(0);
}

bool Journal::is_receipt(std::string_view name) { return name.ends_with(kReceiptSuffix); }

std::span<const std::string> Journal::names_from(const std::string& prefix) const {
  return std::ranges::equal_range(names_, std::string_view(prefix), {}, [&](const auto& name) {
    return std::string_view(name).substr(0, prefix.size());
  });
}

bool Journal::put(const std::string& name, const std::string& text, bool replace,
                  std::span<const Part> parts) {
  try {
    return outputs_->put(address(name), text, replace);
  } catch (const Error&) {
    if (outputs_->has_lost_lock()) withdraw(name, parts);
    throw;
  }
}

// A process can be stopped between its check of the lock and its write. While its job is still the
// ledger's, the successor may be building on that file, and will delete it with the others.
void Journal::withdraw(const std::string& name, std::span<const Part> parts) const {
  try {
    // The loss of the lock has stopped the job's own context.
    Context cleanup(context_.budget(), {.retry_for = std::chrono::seconds(2)});
    const std::string job_file = address(kJobName);
    const auto text =
        store::Store::open(cleanup, folder_, storage_)->read_small(job_file, kMostFileBytes);
    if (text && name.starts_with(job_prefix(parse<Job>(job_file, text)))) return;
    for (const Part& part : parts) discard(part);
    store::OutputStore::open(cleanup, folder_, 0, storage_)->remove(address(name));
  } catch (const Error& error) {
    context_.warn(fmt::format("{} may be left behind: {}", name, error.what()));
  }
}

void Journal::remove_files(std::span<const std::string> names, const OnStep& visit) {
  // The last goes first, so that what an interruption leaves is still a chain, and has no commit.
  std::vector<std::string> files;
  for (const std::string& name : names | std::views::reverse) files.push_back(address(name));
  store_->read_each(files, kMostFileBytes, [&](size_t index, const auto& text) {
    std::optional<Step> step;
    try {
      if (visit && !files[index].ends_with(kCommitSuffix)) step = parse<Step>(files[index], text);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is damaged or already gone.
    }
    if (step) {
      confirm_lock();  // A successor may have inherited the step's parts.
      visit(*step);
    }
    outputs_->remove(files[index]);
  });
}

}  // namespace widescan::journal
