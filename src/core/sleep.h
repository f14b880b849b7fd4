#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace widescan {

/// Returns true after `duration`, or false as soon as `stop` fires.
inline bool sleep_unless_stopped(const std::stop_token& stop, std::chrono::nanoseconds duration) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any never_notified;
  return !never_notified.wait_for(lock, stop, duration, [&] { return stop.stop_requested(); });
}

}  // namespace widescan
