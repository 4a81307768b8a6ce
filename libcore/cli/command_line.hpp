#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "libcore/cli/option.hpp"
#include "warpseq/runtime_options.hpp"

namespace YAML {
class Node;
}

namespace warpseq {

/// A command's options. Each long flag is also a key of the `--config` file, with '-' and '_' alike; flags win.
class CommandLine {
 public:
  /// `name` is "warpseq-trim" or "warpseq-align-score map"; `examples` closes the help.
  CommandLine(std::string name, std::string purpose, std::string examples);

  /// Starts a section of the help.
  void group(std::string title);
  Option& add(std::string names, Option::Target target, std::string help);

  /// An option whose values name the members of an enum.
  template <class Enum>
  Option& add_choice(std::string names, Enum* target, std::vector<std::pair<std::string, Enum>> choices,
                     std::string help) {
    const auto set = [target, choices](const std::string& given) {
      for (const auto& [word, choice] : choices) {
        if (word == given) *target = choice;
      }
    };
    Option& option = add(std::move(names), set, std::move(help));
    std::vector<std::string> words;
    for (const auto& [word, choice] : choices) {
      words.push_back(word);
      if (choice == *target) option.default_text = word;
    }
    return option.one_of(words);
  }

  /// Adds --device, --gpus, --threads, --batch-size and --quiet. `thread_names` may add a peer's:
  /// "-w,--thread,--threads".
  void add_runtime(RuntimeOptions* runtime, const std::string& thread_names = "--threads");
  /// A config key with a list or map for its value. `read` runs before the flags are applied.
  void add_config_section(std::string key, std::function<void(const YAML::Node&)> read);

  /// Fills the targets; `arguments` lacks the program's name. Returns false if it printed the help or the version
  /// instead, or for --help-table the Markdown table of the docs. Throws `Error`.
  bool parse(const std::vector<std::string>& arguments);
  /// Whether the command line or the config file set the option with this name, such as "--in1".
  [[nodiscard]] bool given(const std::string& name) const;

 private:
  using Values = std::map<const Option*, std::vector<std::string>>;

  /// The flags' values, or none after printing the help or the version.
  std::optional<Values> read_flags(const std::vector<std::string>& arguments, std::string& config_path) const;
  /// Sets the options of the config file that are not among `flags`.
  void read_config(const std::string& path, const Values& flags);
  [[nodiscard]] std::string help_table() const;

  std::string name_, purpose_, examples_, group_ = "Options";
  std::vector<std::unique_ptr<Option>> options_;
  std::vector<std::pair<std::string, std::function<void(const YAML::Node&)>>> sections_;
  std::vector<const Option*> given_;
  RuntimeOptions* runtime_ = nullptr;
};

/// "--Min-Length" as "min_length".
std::string config_key(std::string name);

/// Refuses an unknown key of a config file, naming the nearest of `known`.
[[noreturn]] void fail_unknown_key(const std::string& key, const std::vector<std::string>& known);

/// The one of `known` that is fewest edits away from `word`.
std::string nearest_word(const std::string& word, const std::vector<std::string>& known);

}  // namespace warpseq
