#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <optional>

#include "cli/arguments.h"
#include "cli/last_line.h"
#include "cli/outline.h"
#include "cli/reporter.h"
#include "cli/sql.h"
#include "connectors/connectors.h"
#include "core/errors.h"
#include "core/resource_limits.h"
#include "core/shares.h"
#include "core/stopwatch.h"
#include "jobs/metrics.h"
#include "jobs/targets.h"

namespace widescan::cli {
namespace {

/// Turns SIGINT and SIGTERM into the job's cancellation. A later one ends the process at once.
class Interrupts {
 public:
  /// Call before any other thread starts: they inherit the mask.
  Interrupts() {
    sigemptyset(&signals_);
    for (const int number : {SIGINT, SIGTERM, kQuit}) sigaddset(&signals_, number);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  /// Signals are forwarded for as long as the returned thread lives.
  [[nodiscard]] std::jthread forward_to(Context& context) const {
    return std::jthread([this, &context](const std::stop_token& stop) {
      const std::stop_callback quit(stop, [self = pthread_self()] { pthread_kill(self, kQuit); });
      std::optional<Stopwatch> since_first;
      for (int number = 0; sigwait(&signals_, &number) == 0 && !stop.stop_requested();) {
        if (number == kQuit) continue;
        if (!since_first) {
          since_first.emplace();
          context.interrupt();
        } else if (since_first->seconds() > kEchoSeconds) {
          std::_Exit(static_cast<int>(Fault::kInterrupted));
        }
      }
    });
  }

 private:
  static constexpr int kQuit = SIGUSR2;
  /// `timeout` and other wrappers signal both the process and its group, so one can arrive twice.
  static constexpr double kEchoSeconds = 0.5;
  sigset_t signals_{};
};

/// Returns false if the reader has closed stdout.
bool print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return true;
  }
  if (errno == EPIPE) return false;
  throw failure("cannot write to stdout: {}", std::generic_category().message(errno));
}

/// The next file to be opened would take a closed stream's number, and with it the answer. Its
/// stand-in is open the wrong way round, so that using it still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

/// Returns what stdout gets once the job has ended.
std::string answer_of(const Invocation& invocation, const jobs::Outcome& outcome) {
  if (invocation.style.json) return outcome.text;
  if (invocation.command->id == jobs::kDescribe) return outline(outcome.text);
  if (invocation.command->id == jobs::kList) return table_of_listing(outcome.text);
  return outcome.text + table_of(outcome.checks);
}

/// The progress line and an export's rows cannot share a terminal.
bool writes_rows_to_terminal(const Invocation& invocation) {
  return invocation.command->id == jobs::kExport && invocation.request.destination.to.empty() &&
         isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
}

jobs::Outcome run_command(const Invocation& invocation, Context& context, Reporter& reporter,
                          jobs::ProgressMeter& meter) {
  std::atomic<bool> is_closed = false;
  jobs::Request request = invocation.request;
  request.print = [&](const std::string& text) {
    reporter.make_way_for([&] {
      if (!print(text)) is_closed = true;
    });
  };
  std::jthread following;
  if (!writes_rows_to_terminal(invocation)) following = reporter.follow(meter);
  return jobs::run_with_metrics(*invocation.command, request, context, [&](jobs::Outcome& outcome) {
    following = {};
    request.print(answer_of(invocation, outcome));
    // Any other status says more than that the answer was not read.
    if (is_closed && outcome.status == jobs::Outcome::Status::kComplete) {
      outcome.status = jobs::Outcome::Status::kOutputClosed;
    }
  });
}

Stages stages_of(const Invocation& invocation) {
  const jobs::Request& request = invocation.request;
  const jobs::CommandId command = invocation.command->id;
  std::string_view sink = "the output";
  if ((command & (jobs::kReindex | jobs::kVerify | jobs::kDiscard)) != 0) sink = "the index";
  if (command == jobs::kVerify && jobs::names_only_a_folder(request)) sink = "the checksums";
  if (connectors::names_server(request.destination.to)) sink = "the target table";
  return {std::string(connectors::source_for(request.source).declaration().system),
          std::string(sink), (command & (jobs::kCount | jobs::kVerify)) == 0};
}

/// A job that announced no plan has said all in its answer, or in a warning.
std::string last_words(const Invocation& invocation, const jobs::Outcome& outcome,
                       const Json& summary, bool has_started) {
  if (invocation.request.run.dry_run) {
    return "dry run passed: nothing was written; to run the job, leave out --dry-run";
  }
  if (invocation.command->id == jobs::kList) {
    return Json::parse(outcome.text).at("tables").empty() ? "no tables were found there" : "";
  }
  return has_started ? last_line(invocation.command->id, invocation.request, outcome, summary) : "";
}

int run(const Invocation& invocation) {
  const jobs::Request& request = invocation.request;
  const Interrupts interrupts;
  Reporter reporter(invocation.style, stages_of(invocation));
  Context context(Budget::create(request.resources.memory_bytes), request.resources.limits,
                  &reporter);
  const std::jthread forwarding = interrupts.forward_to(context);
  jobs::ProgressMeter meter(context, request.rows.limit);
  const auto conclude = [&](const Json& summary, const std::string& last) {
    reporter.report_memory(context.memory().holdings());
    reporter.conclude(summary, last);
  };
  try {
    const jobs::Outcome outcome = run_command(invocation, context, reporter, meter);
    const Json summary = meter.summary(outcome);
    const bool silent =
        outcome.status == jobs::Outcome::Status::kOutputClosed && !invocation.style.json;
    if (!silent)
      conclude(summary, last_words(invocation, outcome, summary, reporter.has_started()));
    return static_cast<int>(outcome.status);
  } catch (...) {
    // What surfaced may be a mere consequence of the job's first failure.
    context.fail(std::current_exception());
    const Error error = to_error(context.cause());
    std::string_view last;
    if (error.fault() == Fault::kTransient && error.hint().empty()) last = "hint: try it again";
    if (request.run.dry_run) last = "dry run failed: nothing was written";
    conclude(meter.summary(error), std::string(last));
    return static_cast<int>(error.fault());
  }
}

/// Reports an error for which no job can give a summary.
template <bool kAsJson>
void report_failure(const Error& error) {
  Reporter({.json = kAsJson})
      .conclude({{"type", "summary"},
                 {"complete", false},
                 {"rows", 0},
                 {"error", error.what()},
                 {"hint", error.hint()}});
}

int run_program(std::span<char*> arguments) {
  const bool is_json = std::ranges::count(arguments, std::string_view("--json")) > 0;
  const auto report = is_json ? report_failure<true> : report_failure<false>;
  exit_on_uncaught_exception(report);
  try {
    if (arguments.size() > 1 && arguments[1] == std::string_view("sql")) {
      hand_sql_to_python({arguments.begin() + 2, arguments.end()});
    }
    if (arguments.size() > 2 && arguments[1] == std::string_view("help") &&
        arguments[2] == std::string_view("sql")) {
      hand_sql_to_python({"--help"});
    }
    const Invocation invocation = parse_arguments(arguments);
    if (invocation.command != nullptr) return run(invocation);
    print(invocation.answer);
    return 0;
  } catch (...) {
    const Error error = to_error(std::current_exception());
    report(error);
    return static_cast<int>(error.fault());
  }
}

}  // namespace
}  // namespace widescan::cli

int main(int count, char** values) {
  using namespace widescan;
  cli::occupy_closed_streams();
  // A write that fails is reported, and cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // An arena for each thread would keep freed memory that the budget has given to another.
  mallopt(M_ARENA_MAX, 2);

  // All output is flushed by now. The destructors of libraries are skipped, since that of Arrow's
  // allocator crashes if it could not start for lack of memory.
  std::_Exit(cli::run_program(std::span(values, count)));
}
