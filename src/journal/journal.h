#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "journal/records.h"
#include "store/output.h"
#include "store/store.h"

namespace widescan::journal {

class LockedOutputs;

inline constexpr std::string_view kJobName = "_ledger.json";
inline constexpr std::string_view kLockName = "_ledger.lock";

/// A job's ledger as it outlives a process: files named `_ledger*`, in a folder on disk or in S3.
///
/// Any number of processes may share it without a lock, because each writes steps only under names
/// of its own. The two files that they must agree on, the job and the commit, are each made by
/// whoever comes first. What it says of the files is as of the last refresh(). One thread uses it,
/// though several may use its outputs().
class Journal {
 public:
  using OnStep = std::function<void(const Step& step)>;

  /// Writes nothing, and knows of no file before refresh().
  Journal(Context& context, std::string folder,
          store::Settings storage = store::Settings::from_environment());
  ~Journal();

  const std::string& folder() const { return folder_; }
  std::string address(std::string_view name) const { return store::join(folder_, name); }
  store::Store& store() const { return *store_; }
  /// Whatever is published, written or deleted through this is subject to the lock.
  store::OutputStore& outputs() const;

  /// Throws if a live process has the lock, which is kept until the journal is destroyed. Once it
  /// is lost, refresh() and every change throw, except that discard() works and erase() does
  /// nothing.
  void lock();
  /// Throws if the lock was taken and has been lost.
  void confirm_lock() const;
  void refresh();

  /// Says whether there is a job, whether or not it can be read.
  bool has_job() const { return job_text_.has_value(); }
  /// Throws if its file is damaged, or of a later version.
  std::optional<Job> job() const;
  /// Says whether any step has been written, of any job.
  bool has_steps() const;
  /// Names the file at the end of the shard's chain: a receipt if it has one, or else its last
  /// step.
  std::optional<std::string> tip(const Job& job, int shard) const;
  /// Lists the shards that have no receipt. A job without shards counts as shard 0.
  std::vector<int> missing_shards(const Job& job) const;

  /// Makes `job` the ledger's, in place of any that refresh() found, and deletes what that one
  /// recorded, after showing `visit` its steps. Throws if a different job got there first.
  /// Returns the job's start, which is another shard's if that one began it a moment earlier.
  std::string begin(const Job& job, const OnStep& visit);
  /// Refreshes, and throws if another job has taken the ledger over.
  void confirm(const Job& job);
  /// Visits the steps of a chain, from its tip back to the first.
  void follow(const std::string& tip, const OnStep& visit) const;
  void write(const std::string& name, const Step& step);
  /// Settles for good which receipt counts for each shard, and returns those in order. No shard may
  /// be missing.
  std::vector<std::string> commit(const Job& job);
  /// Drops the hidden file of a part. It does nothing to one that is published.
  void discard(const Part& part) const;
  /// Deletes the job's files, after showing `visit` its steps. It is safe to repeat.
  void erase(const Job& job, const OnStep& visit);
  /// Deletes the steps of one shard, and their hidden parts.
  void erase_shard(const Job& job, int shard);

  /// Makes a name for a step that sorts by shard, and then by `number`.
  static std::string step_name(const Job& job, int shard, int64_t number, std::string_view attempt,
                               bool is_receipt);
  static int64_t step_number(std::string_view name);
  static bool is_receipt(std::string_view name);

 private:
  std::span<const std::string> names_from(const std::string& prefix) const;
  bool put(const std::string& name, const std::string& text, bool replace,
           std::span<const Part> parts = {});
  void withdraw(const std::string& name, std::span<const Part> parts) const;
  void remove_files(std::span<const std::string> names, const OnStep& visit);

  Context& context_;
  const std::string folder_;
  const store::Settings storage_;
  const std::shared_ptr<store::Store> store_;
  const std::unique_ptr<LockedOutputs> outputs_;
  std::optional<std::string> job_text_;
  /// These are the sorted names of steps, receipts and commits.
  std::vector<std::string> names_;
};

}  // namespace widescan::journal
