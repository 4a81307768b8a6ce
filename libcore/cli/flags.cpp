// Splits the command line with CLI11, and prints the help.
#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "libcore/cli/command_line.hpp"
#include "libcore/cli/fail.hpp"

namespace warpseq {
namespace {

CLI::Option* declare(CLI::App& app, const Option& option) {
  const std::string names = fmt::to_string(fmt::join(option.names, ","));
  const std::string help = option.default_text.empty() ? option.help : option.help + " [" + option.default_text + "]";
  CLI::Option* flag = option.is_switch() ? app.add_flag(names, help) : app.add_option(names, help);
  if (!option.is_switch() && !option.is_positional()) flag->type_name(option.value_name);
  // A workflow appends its user's flags to its own, so the last of a repeated flag counts.
  return flag->take_all()->group(option.group);
}

}  // namespace

std::optional<CommandLine::Values> CommandLine::read_flags(const std::vector<std::string>& arguments,
                                                           std::string& config_path) const {
  CLI::App app(purpose_, name_);
  app.footer("Examples:\n" + examples_)->allow_extras()->set_help_flag();
  app.get_formatter()->column_width(38);
  std::vector<const CLI::Option*> flags;
  std::vector<std::string> known{"--config", "--version", "--help"};
  for (const auto& option : options_) {
    flags.push_back(declare(app, *option));
    known.insert(known.end(), option->names.begin(), option->names.end());
  }
  app.add_option("--config", config_path, "YAML or JSON with the long flags as keys; flags win")
      ->type_name("FILE")
      ->group("Running");
  app.set_version_flag("--version", fmt::format("{} {}", name_.substr(0, name_.find(' ')), version()),
                       "Print the version")
      ->group("Running");
  app.set_help_flag(app.get_option_no_throw("-h") == nullptr ? "-h,--help" : "--help", "Print this help")
      ->group("Running");

  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    fail(Exit::usage, "{}; see {} --help.", error.what(), name_);
  }
  Values values;
  for (size_t index = 0; index < flags.size(); ++index) {
    const std::vector<std::string>& given = flags[index]->results();
    if (given.empty()) continue;
    values[options_[index].get()] = options_[index]->takes_many() ? given : std::vector{given.back()};
  }

  // CLI11's own lists would split a name like [a,b], so a list of arguments gets those that it left over.
  const auto list =
      std::ranges::find_if(options_, [](const auto& one) { return one->is_positional() && one->takes_many(); });
  bool flags_ended = false;
  for (const std::string& extra : app.remaining()) {
    if (extra == "--" && !std::exchange(flags_ended, true)) continue;
    if (!flags_ended && extra.size() > 1 && extra[0] == '-') {
      const std::string name = extra.substr(0, extra.find('='));
      if (name[1] != '-') fail(Exit::usage, "there is no option {}; see {} --help.", excerpt(name), name_);
      fail(Exit::usage, "there is no option {}. Did you mean {}?", excerpt(name), nearest_word(name, known));
    }
    if (list == options_.end())
      fail(Exit::usage, "'{}' is one argument too many; see {} --help.", excerpt(extra), name_);
    values[list->get()].push_back(extra);
  }
  return values;
}

}  // namespace warpseq
