#include "app/gui/restart.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "fuzz/campaign/worker_command.h"
#include "fuzz/targets/worker_protocol.h"

namespace fabscope::gui {
namespace {

constexpr const char* restart_mark = "FABSCOPE_WINDOW_RESTARTS";

std::vector<std::string> restart_command(const WindowRequest& request, const ModuleFile& module) {
  std::vector<std::string> words{find_worker(), std::string(worker::command_option), "open"};
  const auto add_text = [&](std::string_view option, const std::string& text) {
    if (!text.empty()) words.push_back(fmt::format("{}={}", option, text));
  };
  const auto add_number = [&](std::string_view option, const auto& number) {
    if (number) add_text(option, std::to_string(*number));
  };
  add_text("--module", module.path);
  add_text("--view", request.view);
  add_text("--filter", request.filter);
  for (const std::string& folder : request.source_folders) add_text("--sources", folder);
  add_text("--theme", request.theme);
  add_text("--transcript", request.transcript);
  // The transcript is the last process's.
  if (!request.transcript.empty()) words.emplace_back("--force");
  add_number("--at", request.at);
  add_number("--width", request.width);
  add_number("--height", request.height);
  add_number("--scale", request.scale_percent);
  add_number("--seed", request.config.seed);
  if (request.explore != 0) add_text("--explore", std::to_string(request.explore));
  for (const auto& [name, value] : request.config.settings)
    add_text("--set", fmt::format("{}={}", name, value));
  for (const std::string& defect : request.config.defects) add_text("--defect", defect);
  for (const std::string& file : {request.file, request.other})
    if (!file.empty()) words.push_back(file.starts_with('-') ? "./" + file : file);
  return words;
}

}  // namespace

void restart_window(const WindowRequest& request, const ModuleFile& module) {
  std::vector<std::string> words = restart_command(request, module);
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  setenv(restart_mark, "1", 1);
  execv(pointers[0], pointers.data());
  throw InputError("{}: cannot start it again for the rebuilt module: {}", words[0],
                   std::generic_category().message(errno));
}

bool take_restart_mark() {
  const bool is_marked = std::getenv(restart_mark) != nullptr;
  unsetenv(restart_mark);
  return is_marked;
}

}  // namespace fabscope::gui
