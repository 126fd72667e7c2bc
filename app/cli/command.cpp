#include "app/cli/command.h"

#include <algorithm>

namespace fabscope::cli {

Option& Option::required() {
  is_required = true;
  return *this;
}

Option& Option::reads() {
  use = Use::read;
  return *this;
}

Option& Option::writes() {
  use = Use::written;
  return *this;
}

Option& Option::shown_as(std::string text) {
  placeholder = std::move(text);
  return *this;
}

Option& Option::excludes(std::string other) {
  excluded = std::move(other);
  return *this;
}

Option& Option::offers(std::span<const std::string_view> values) {
  words.assign(values.begin(), values.end());
  return *this;
}

Option& Option::offers_listed(std::string_view what) {
  lists.push_back(what);
  return *this;
}

Command::Command(std::string name, std::string summary)
    : name_(std::move(name)), summary_(std::move(summary)) {}

Command& Command::add(std::string name, std::string summary) {
  return nested_.emplace_back(std::move(name), std::move(summary));
}

Option& Command::flag(std::string name, bool& value, std::string summary) {
  return keep({std::move(name), std::move(summary), &value});
}

Option& Command::text(std::string name, std::string& value, std::string summary) {
  return keep({std::move(name), std::move(summary), &value});
}

Option& Command::texts(std::string name, std::vector<std::string>& values, std::string summary) {
  return keep({std::move(name), std::move(summary), &values});
}

void Command::words_after_dashes(std::vector<std::string>& values, std::string summary) {
  after_dashes_ = &values;
  after_dashes_summary_ = std::move(summary);
}

void Command::allow_junit(std::string& path, std::string summary) {
  text("--junit", path, std::move(summary)).shown_as("XML").writes();
}

void Command::allow_force(std::string summary) {
  keep({"--force", std::move(summary), &Context::force});
  writes_files_ = true;
}

void Command::refuse_json() { takes_json_ = false; }

const Command* Command::find_nested(std::string_view name) const {
  const auto found = std::ranges::find(nested_, name, &Command::name_);
  return found == nested_.end() ? nullptr : &*found;
}

std::vector<Option> Command::options() const {
  std::vector<Option> all;
  if (action_ && takes_json_) all.push_back({"--json", "Print JSON Lines", &Context::json});
  if (takes_module_)
    all.push_back(
        {"--module", "Run this driver, from 'fabscope driver build'", &Context::module, "FILE"});
  all.insert(all.end(), options_.begin(), options_.end());
  return all;
}

Option& Command::keep(Option option) { return options_.emplace_back(std::move(option)); }

}  // namespace fabscope::cli
