#include "widescan/context.h"

#include <pthread.h>

#include "core/block_pool.h"
#include "core/errors.h"
#include "core/sleep.h"
#include "core/thread_pool.h"

namespace widescan {

Counters::Counter& Counters::named(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return named_[name];
}

std::map<std::string, int64_t> Counters::named_values() const {
  const std::scoped_lock lock(mutex_);
  return {named_.begin(), named_.end()};
}

Context::Context(std::shared_ptr<Budget> budget, Limits limits, Observer* observer)
    : budget_(std::move(budget)),
      limits_(limits),
      observer_(observer != nullptr ? observer : &silent_),
      pool_(std::make_unique<ThreadPool>()) {}

Context::~Context() { memory_pool()->ReleaseUnused(); }

arrow::MemoryPool* Context::memory_pool() {
  static auto* const pool = new BlockPool();  // Never destroyed: a batch may outlive main().
  constexpr auto kUnlock = [] { pool->mutex().unlock(); };
  [[maybe_unused]] static const int fork_guard =
      pthread_atfork([] { pool->mutex().lock(); }, kUnlock, kUnlock);
  return pool;
}

Reservation Context::reserve_floor(int64_t bytes, std::string_view purpose) {
  try {
    return budget_->reserve_floor(bytes, purpose, stop_token());
  } catch (const Error&) {
    throw_if_stopped();
    throw;
  }
}

bool Context::is_new(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  return said_.insert(message).second;
}

void Context::notice(const std::string& message) {
  if (is_new(message)) observer_->on_notice(message);
}

void Context::warn(const std::string& message) {
  if (is_new(message)) observer_->on_warning(message);
}

void Context::allow_skips(int64_t most, SkipListener listener) {
  most_skips_ = most;
  on_skip_ = std::move(listener);
}

void Context::skip(const std::string& what, const Error& why) {
  // A server that is away, or a wrong request, is no fault of one record.
  if (why.fault() != Fault::kFailed || !allows_skips()) throw Error(why);
  std::unique_lock lock(mutex_);
  if (!skipped_.insert(what).second) return;
  const bool too_many = std::ssize(skipped_) > most_skips_;
  lock.unlock();
  if (too_many) {
    fail(std::make_exception_ptr(
        why.within(fmt::format("more errors than the {} allowed", most_skips_))));
    throw_if_stopped();
  }
  ++counters_.named("skipped");
  on_skip_(what, why);
}

void Context::fail(std::exception_ptr cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (!cause_) cause_ = std::move(cause);
  }
  stop_.request_stop();
}

void Context::interrupt() { fail(std::make_exception_ptr(cancelled_error())); }

void Context::throw_if_stopped() const {
  if (stop_.stop_requested()) std::rethrow_exception(cause());
}

std::exception_ptr Context::cause() const {
  const std::scoped_lock lock(mutex_);
  return cause_;
}

void Context::sleep_for(std::chrono::nanoseconds duration) const {
  sleep_unless_stopped(stop_token(), duration);
  throw_if_stopped();
}

void Context::pace(int64_t rows) {
  if (limits_.max_rate == 0) return;
  // Time spent on other work counts towards the wait, but a stall earns no burst.
  constexpr std::chrono::milliseconds kMostCredit(100);
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::duration<double> cost(static_cast<double>(rows) / limits_.max_rate);
  std::unique_lock lock(mutex_);
  paced_until_ = std::max(paced_until_, now - kMostCredit) +
                 std::chrono::duration_cast<std::chrono::nanoseconds>(cost);
  const auto wait = paced_until_ - now;
  lock.unlock();
  sleep_for(wait);
}

}  // namespace widescan
