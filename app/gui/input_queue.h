#pragma once

#include <deque>
#include <string>
#include <vector>

#include "app/gui/kit/compatibility.h"

namespace fabscope::gui {

/// Hands input on a little at a time and in order. ImGui sees only each frame's state, so a quick
/// click or key within one slow frame would otherwise be lost.
class InputQueue {
 public:
  void add(const Input& input);
  [[nodiscard]] bool is_empty() const { return inputs_.empty(); }
  /// What the next frame is to see: at most one press or release, with the motion before it.
  [[nodiscard]] std::vector<Input> take();

 private:
  std::deque<Input> inputs_;
};

/// The key that an input presses, as the help sheet names keys; or nothing.
[[nodiscard]] std::string name_of_key(const Input& input);

}  // namespace fabscope::gui
