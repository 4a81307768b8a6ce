#include "libcore/cli/command_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "libcore/cli/fail.hpp"

namespace warpseq {
namespace {

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

/// The argument as a shell would need it, on one line and without tabs, since it goes into SAM headers.
std::string shell_word(std::string argument) {
  std::ranges::replace_if(argument, [](unsigned char letter) { return letter < ' '; }, ' ');
  if (!argument.empty() && argument.find_first_of(" \"'\\$`|&;<>()*?[]{}#~!") == std::string::npos) return argument;
  return "'" + replace_all(argument, "'", "'\\''") + "'";
}

size_t edit_distance(const std::string& from, const std::string& to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t best =
          std::min({row[column] + 1, row[column - 1] + 1, diagonal + (letter == to[column - 1] ? 0 : 1)});
      diagonal = std::exchange(row[column], best);
    }
  }
  return row.back();
}

}  // namespace

CommandLine::CommandLine(std::string name, std::string purpose, std::string examples)
    : name_(std::move(name)), purpose_(std::move(purpose)), examples_(std::move(examples)) {}

void CommandLine::group(std::string title) { group_ = std::move(title); }

Option& CommandLine::add(std::string names, Option::Target target, std::string help) {
  return *options_.emplace_back(std::make_unique<Option>(std::move(names), std::move(target), std::move(help), group_));
}

void CommandLine::add_runtime(RuntimeOptions* runtime, const std::string& thread_names) {
  runtime_ = runtime;
  const std::string outer_group = std::exchange(group_, "Running");
  add_choice("--device", &runtime->device, {{"auto", Device::automatic}, {"cpu", Device::cpu}, {"gpu", Device::gpu}},
             "Where to run; auto takes a GPU when there is one and the input repays its start");
  add("--gpus", &runtime->gpus, "The most GPUs to use").range(1, 64);
  add(thread_names, &runtime->threads, "CPU threads; 0 is as many as the job was given").range(0, 4096);
  add("--batch-size", &runtime->batch_kib, "KiB of input in a batch; 0 fits it to the device")
      .value("KIB")
      .range(0, 1 << 19);
  add("--quiet", &runtime->quiet, "Print only warnings and errors");
  group_ = outer_group;
}

void CommandLine::add_config_section(std::string key, std::function<void(const YAML::Node&)> read) {
  sections_.emplace_back(std::move(key), std::move(read));
}

bool CommandLine::parse(const std::vector<std::string>& arguments) {
  if (arguments == std::vector<std::string>{"--help-table"}) {
    std::fputs(help_table().c_str(), stdout);
    return false;
  }
  if (arguments == std::vector<std::string>{"-v"}) return parse({"--version"});
  std::string config_path;
  const std::optional<Values> flags = read_flags(arguments, config_path);
  if (!flags) return false;
  if (!config_path.empty()) read_config(config_path, *flags);
  for (const auto& option : options_) {
    if (const auto values = flags->find(option.get()); values != flags->end()) {
      option->set(option->names.back(), values->second);
      given_.push_back(option.get());
    }
    if (option->is_required && !given(option->names.back())) {
      fail(Exit::usage, "{} is missing; see {} --help.", option->names.back(), name_);
    }
  }
  if (runtime_ != nullptr) {
    runtime_->command_line = name_;
    for (const std::string& argument : arguments) runtime_->command_line += " " + shell_word(argument);
  }
  return true;
}

bool CommandLine::given(const std::string& name) const {
  return std::ranges::any_of(given_, [&](const Option* option) { return std::ranges::count(option->names, name) > 0; });
}

std::string CommandLine::help_table() const {
  std::string table = "| Option | Default | Meaning |\n| --- | --- | --- |\n";
  for (const auto& option : options_) {
    std::string usage = fmt::to_string(fmt::join(option->names, ", "));
    if (!option->is_switch() && !option->is_positional()) usage += " " + option->value_name;
    table += fmt::format("| `{}` | {} | {} |\n", replace_all(usage, "|", "\\|"), option->default_text,
                         replace_all(option->help, "|", "\\|"));
  }
  return table;
}

std::string nearest_word(const std::string& word, const std::vector<std::string>& known) {
  return std::ranges::min(known, {}, [&](const std::string& candidate) { return edit_distance(word, candidate); });
}

}  // namespace warpseq
