#include "app/cli/command.h"

#include <algorithm>

#include "core/base/text.h"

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

Command& Command::add(std::string name, std::string summary) {
  return nested_.emplace_back(context_, std::move(name), std::move(summary));
}

void Command::words_after_dashes(std::vector<std::string>& values, std::string summary) {
  after_dashes_ = &values;
  after_dashes_summary_ = std::move(summary);
}

void Command::allow_junit(std::string& path, std::string summary) {
  takes("--junit XML", path, std::move(summary)).writes();
}

void Command::allow_force(std::string summary) {
  takes("--force", context_.force, std::move(summary));
  writes_files_ = true;
}

const Command* Command::find_nested(std::string_view name) const {
  return element_or_null(nested_, name, &Command::name_);
}

std::vector<Option> Command::options() const {
  std::vector<Option> all;
  if (action_ && takes_json_) all.push_back({"--json", "", &context_.json, "Print JSON Lines"});
  if (takes_module_)
    all.push_back(
        {"--module", "FILE", &context_.module, "Run this driver, from 'fabscope driver build'"});
  all.insert(all.end(), options_.begin(), options_.end());
  return all;
}

Option& Command::keep(std::string_view usage, Option::Target target, std::string summary) {
  const std::vector<std::string_view> words = split(usage, ' ');
  std::string placeholder = std::holds_alternative<Option::Number>(target) ? "N" : "";
  if (words.size() > 1) placeholder = words[1];
  return options_.emplace_back(
      Option{std::string(words[0]), placeholder, std::move(target), std::move(summary)});
}

}  // namespace fabscope::cli
