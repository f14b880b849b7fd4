#include "cli/arguments.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "cli/help.h"
#include "cli/usage.h"
#include "connectors/connectors.h"
#include "core/errors.h"
#include "jobs/flags.h"
#include "net/url.h"

namespace widescan::cli {
namespace {

bool has_flag(const CLI::App& parser, const std::string& name) {
  return name.starts_with('-') && parser.get_option_no_throw(name) != nullptr;
}

Error missing_value_error(std::string_view flag) {
  return {Fault::kUsage, fmt::format("{} needs a value", flag),
          "if a variable holds it, check that the variable is set"};
}

void add_flag(CLI::App& parser, const jobs::Flag& flag, jobs::Request& request) {
  const std::string name = "--" + std::string(flag.name);
  const auto turn_on = [&flag, &request, name] { flag.apply(request, {name, ""}); };
  const auto take_value = [&parser, &flag, &request, name](const std::string& text) {
    // An unset variable leaves one of these, and the default may be a production server.
    if (text.empty() || has_flag(parser, text)) throw missing_value_error(name);
    if (!flag.repeatable && parser.count(name) > 1) throw usage_error("{} is given twice", name);
    flag.apply(request, {name, text});
  };

  if (flag.value_name.empty()) {
    parser.add_flag_callback(name, turn_on);
  } else {
    parser.add_option_function<std::string>(name, take_value)
        ->take_last()
        ->trigger_on_parse(flag.repeatable);
  }
}

void add_command(CLI::App& app, const jobs::Command& command, Invocation& invocation) {
  CLI::App& parser = *app.add_subcommand(std::string(command.name));
  parser.add_option("SOURCE", invocation.request.source);
  for (const jobs::Flag& flag : jobs::flags()) {
    if ((flag.commands & command.id) != 0) add_flag(parser, flag, invocation.request);
  }
  for (const StyleSwitch& entry : kStyleSwitches) {
    const std::string letter = entry.letter.empty() ? "" : fmt::format("-{},", entry.letter);
    parser.add_flag(fmt::format("{}--{}", letter, entry.name), invocation.style.*entry.setting);
  }
  parser.callback([&] { invocation.command = &command; });
}

Error stray_flag_error(const CLI::App& app, const CLI::App& parser, const std::string& flag) {
  std::vector<std::string> owners;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (has_flag(*command, flag)) owners.push_back(command->get_name());
  }
  if (owners.empty()) {
    std::vector<std::string> known;
    for (const CLI::Option* option : parser.get_options()) {
      if (option->nonpositional()) known.push_back(option->get_name());
    }
    return unknown_name_error("flag", flag, known);
  }
  if (&parser == &app) return usage_error("{} must come after the command", flag);
  return {Fault::kUsage, fmt::format("{} does not take {}", parser.get_name(), flag),
          fmt::format("it is a flag of {}", fmt::join(owners, ", "))};
}

/// CLI11 would echo every stray argument whole, and one of them may be a password.
std::string shown(const std::string& argument) {
  const std::string redacted = net::redact(argument);
  return redacted.substr(0, redacted.find('='));
}

Error unknown_command_error(const std::string& name) {
  std::vector<std::string> known = {"sql", "help"};
  for (const jobs::Command& command : jobs::commands()) known.emplace_back(command.name);
  return unknown_name_error("command", shown(name), known);
}

std::string usage_of(const std::string& name) {
  for (const jobs::Command& command : jobs::commands()) {
    if (command.name == name) return command_usage(command);
  }
  if (name == "help") return program_usage();
  throw unknown_command_error(name);
}

void refuse_strays_before_command(const CLI::App& app) {
  const std::vector<std::string> strays = app.remaining();
  if (strays.empty()) return;
  const std::string first = shown(strays.front());
  if (first.starts_with('-')) throw stray_flag_error(app, app, first);
  throw unknown_command_error(first);
}

/// Tells a further file from a destination without its --to, or a word of an unquoted expression.
bool may_be_file(const std::string& argument) {
  if (connectors::names_server(argument) || argument.ends_with('/')) return false;
  std::error_code unknown;
  return argument.find("://") != std::string::npos ||
         std::filesystem::is_regular_file(argument, unknown);
}

/// Takes the command's further arguments as files that follow the source.
void take_more_files(const CLI::App& app, const CLI::App& parser, jobs::Request& request) {
  std::vector<std::string> files = parser.remaining();
  std::erase(files, "--");
  for (const std::string& argument : files) {
    if (argument.starts_with('-')) throw stray_flag_error(app, parser, shown(argument));
    if (may_be_file(argument) && !connectors::names_server(request.source)) continue;
    throw Error(
        Fault::kUsage,
        fmt::format(
            "'{}' is one argument too many{}", shown(argument),
            connectors::names_server(request.source) ? "" : ", or a file that is not there"),
        fmt::format("name one source or several files{}, and put a glob or an expression in quotes",
                    has_flag(parser, "--to") ? ", give a destination with --to" : ""));
  }
  request.settings.more_files = std::move(files);
}

}  // namespace

Invocation parse_arguments(std::span<char*> arguments) {
  Invocation invocation;
  if (arguments.size() > 1 && arguments[1] == std::string_view("help")) {
    const bool names_command = arguments.size() > 2 && *arguments[2] != '-';
    return {.answer = names_command ? usage_of(arguments[2]) : program_usage()};
  }
  CLI::App app;
  app.set_version_flag("--version", "widescan " WIDESCAN_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  for (const jobs::Command& command : jobs::commands()) add_command(app, command, invocation);

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    const std::vector<CLI::App*> named = app.get_subcommands();
    return {.answer = named.empty() ? program_usage() : usage_of(named.front()->get_name())};
  } catch (const CLI::CallForVersion& version) {
    return {.answer = std::string(version.what()) + "\n"};
  } catch (const CLI::ArgumentMismatch&) {
    throw missing_value_error(arguments.back());  // Any earlier flag takes the word after it.
  } catch (const CLI::ParseError& error) {
    throw Error(Fault::kUsage, error.what(), "see widescan COMMAND --help");
  }
  refuse_strays_before_command(app);
  if (invocation.command == nullptr) {
    throw Error(Fault::kUsage, "name a command", "see widescan --help");
  }
  take_more_files(app, *app.get_subcommands().front(), invocation.request);
  if (invocation.request.source.empty()) {
    if (invocation.command->id == jobs::kList) {
      throw Error(Fault::kUsage, "name what to list", "see widescan ls --help");
    }
    throw Error(Fault::kUsage, "name a source", connectors::address_forms());
  }
  return invocation;
}

}  // namespace widescan::cli
