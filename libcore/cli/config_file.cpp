// Reads options from a YAML or JSON file.
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "libcore/cli/command_line.hpp"
#include "libcore/cli/fail.hpp"
#include "libcore/io/outputs.hpp"
#include "libcore/io/text.hpp"
#include "libcore/io/text_reader.hpp"

namespace warpseq {
namespace {

constexpr size_t kLargestConfig = size_t{4} << 20;

/// The parser would pass over all but the first document, so the marks between documents are left out.
std::string read_text(const std::string& path) {
  std::string text;
  bool began = false;
  for (TextReader reader(path); const std::optional<std::string_view> line = reader.next_line();) {
    text.append(began && *line == "---" ? "" : *line).append("\n");
    began = began || line->find_first_not_of(" #%") == 0;
    if (text.size() > kLargestConfig) {
      fail(Exit::usage, "{} is larger than a config file's limit of {} MiB. Is it the right file?", path,
           kLargestConfig >> 20);
    }
  }
  return text;
}

std::vector<std::string> values_of(const std::string& key, const YAML::Node& node) {
  if (node.IsScalar()) return {node.Scalar()};
  if (node.IsSequence()) return node.as<std::vector<std::string>>();
  fail(Exit::usage, "{} takes a value or a list of values.", key);
}

}  // namespace

std::string config_key(std::string name) {
  name.erase(0, name.find_first_not_of('-'));
  std::ranges::replace(name, '-', '_');
  return in_lower_case(name);
}

void fail_unknown_key(const std::string& key, const std::vector<std::string>& known) {
  fail(Exit::usage, "there is no key '{}'. Did you mean '{}'?", excerpt(key), nearest_word(config_key(key), known));
}

void CommandLine::read_config(const std::string& path, const Values& flags) {
  protect_input(path);
  const std::string text = read_text(path);

  std::map<std::string, const Option*> options;
  std::vector<std::string> known;
  for (const auto& option : options_) {
    for (const std::string& name : option->names) {
      if (name.starts_with("--") && options.emplace(config_key(name), option.get()).second)
        known.push_back(config_key(name));
    }
  }
  for (const auto& [key, read] : sections_) known.push_back(key);

  int line = 0;
  try {
    const YAML::Node root = YAML::Load(text);
    if (!root.IsMap() && !root.IsNull()) fail(Exit::usage, "a config file holds lines of the form 'key: value'.");
    std::set<std::string> seen;
    for (const auto& entry : root) {
      line = entry.first.Mark().line;
      const auto typed = entry.first.as<std::string>();
      const std::string key = config_key(typed);
      if (!seen.insert(key).second) fail(Exit::usage, "{} is set twice.", key);
      const auto section = std::ranges::find(sections_, key, [](const auto& one) { return one.first; });
      const auto option = options.find(key);
      if (section != sections_.end()) {
        section->second(entry.second);
      } else if (option == options.end()) {
        fail_unknown_key(typed, known);
      } else if (!entry.second.IsNull() && !flags.contains(option->second)) {
        option->second->set(key, values_of(key, entry.second));
        given_.push_back(option->second);
      }
    }
  } catch (const YAML::Exception& error) {
    fail(Exit::usage, "{}, line {}: {}.", path, std::max(error.mark.line, line) + 1, excerpt(error.msg));
  } catch (const Error& error) {
    fail(error.code(), "{}, line {}: {}", path, line + 1, error.what());
  }
}

}  // namespace warpseq
