#include "app/gui/input_queue.h"

#include <GLFW/glfw3.h>

#include <map>

namespace fabscope::gui {

void InputQueue::add(const Input& input) {
  // A held key must not run on after it is let go.
  if (input.action == GLFW_REPEAT) {
    if (!inputs_.empty()) return;
    inputs_.push_back({input.type, input.code, GLFW_RELEASE, input.modifiers});
    inputs_.push_back({input.type, input.code, GLFW_PRESS, input.modifiers});
    return;
  }
  if (input.type == Input::Type::move && !inputs_.empty() && inputs_.back().type == input.type)
    inputs_.pop_back();
  inputs_.push_back(input);
}

std::vector<Input> InputQueue::take() {
  std::vector<Input> taken;
  // Letters that are typed do not need frames of their own, unless they may be shortcuts.
  const bool is_typing = ImGui::GetIO().WantTextInput;
  while (!inputs_.empty()) {
    const Input& next = inputs_.front();
    const bool is_letter = next.code < GLFW_KEY_ESCAPE && (next.modifiers & GLFW_MOD_CONTROL) == 0;
    const bool is_modifier =
        next.code >= GLFW_KEY_LEFT_SHIFT && (next.code & 3) == (GLFW_KEY_LEFT_SHIFT & 3);
    const bool needs_frame =
        next.type == Input::Type::button ||
        (next.type == Input::Type::key && !(is_typing && (is_letter || is_modifier)));
    // What is hovered follows from where the pointer was a frame ago, and text comes before Enter.
    if (needs_frame && !taken.empty()) break;
    taken.push_back(next);
    inputs_.pop_front();
    // The character of a shortcut must not land in the field that it opens.
    if (needs_frame && !inputs_.empty() && inputs_.front().type == Input::Type::character) {
      taken.push_back(inputs_.front());
      inputs_.pop_front();
    }
    if (needs_frame) break;
  }
  return taken;
}

std::string name_of_key(const Input& input) {
  static const std::map<int, std::string> names{{GLFW_KEY_RIGHT, "Right"},
                                                {GLFW_KEY_LEFT, "Left"},
                                                {GLFW_KEY_UP, "Up"},
                                                {GLFW_KEY_DOWN, "Down"},
                                                {GLFW_KEY_PAGE_UP, "Page Up"},
                                                {GLFW_KEY_PAGE_DOWN, "Page Down"},
                                                {GLFW_KEY_HOME, "Home"},
                                                {GLFW_KEY_END, "End"},
                                                {GLFW_KEY_SPACE, "Space"},
                                                {GLFW_KEY_ESCAPE, "Escape"},
                                                {GLFW_KEY_ENTER, "Enter"},
                                                {GLFW_KEY_KP_ENTER, "Enter"},
                                                {GLFW_KEY_BACKSPACE, "Backspace"},
                                                {GLFW_KEY_F1, "F1"},
                                                {GLFW_KEY_F5, "F5"},
                                                {GLFW_KEY_KP_ADD, "+"},
                                                {GLFW_KEY_KP_SUBTRACT, "-"}};
  if (input.type != Input::Type::key || input.action == GLFW_RELEASE ||
      (input.modifiers & (GLFW_MOD_ALT | GLFW_MOD_SUPER)) != 0)
    return {};
  std::string name;
  if (const auto found = names.find(input.code); found != names.end()) {
    name = found->second;
  } else if (input.code < GLFW_KEY_ESCAPE) {
    // By the user's layout, except for the digits and where that has no Latin letters.
    const char* printed = glfwGetKeyName(input.code, 0);
    const bool is_digit = input.code >= GLFW_KEY_0 && input.code <= GLFW_KEY_9;
    const bool is_own = !is_digit && printed != nullptr && std::string_view(printed).size() == 1;
    name = static_cast<char>(
        std::toupper(is_own ? static_cast<unsigned char>(printed[0]) : input.code));
  }
  if (name.empty()) return name;
  const bool is_sign = name == "=" || name == "+" || name == "-";
  if ((input.modifiers & GLFW_MOD_SHIFT) != 0 && !is_sign) name.insert(0, "Shift+");
  if ((input.modifiers & GLFW_MOD_CONTROL) != 0) name.insert(0, "Ctrl+");
  return name;
}

}  // namespace fabscope::gui
