#pragma once

#include "app/gui/input_queue.h"
#include "app/gui/workbench.h"

namespace fabscope::gui {

/// The window system's window around a workbench. It draws only while something changes.
class Display : Immovable {
 public:
  /// Throws InputError if there is no display.
  Display(Workbench& workbench, const WindowRequest& request);
  ~Display() override;

  /// Draws a frame if one is needed, and otherwise sleeps until there is input or news.
  void turn();
  /// Draws until nothing changes any more.
  void settle();
  /// Returns true if another is needed at once.
  bool draw_frame();
  /// Of the next frame, as a PNG file.
  [[nodiscard]] std::string screenshot();

 private:
  /// A scroll or a new dialog takes effect a frame or two after its cause.
  static constexpr int settling_frames = 3;

  static Display& of(GLFWwindow* window);
  void listen();
  void receive(const Input& input);
  void follow_look();
  bool render();
  /// Of what has just been rendered, as a PNG file.
  [[nodiscard]] std::string picture_of(Box area) const;
  void write_transcript(bool is_settled) const;

  Workbench& workbench_;
  std::optional<float> scale_;  ///< Unless the monitor's is followed.
  std::string transcript_;
  GLFWwindow* window_ = nullptr;
  std::optional<Look> look_;
  std::string title_;
  InputQueue inputs_;
  std::uint64_t input_count_ = 0;
  int frames_left_ = settling_frames;
  int frames_without_input_ = 0;
  bool owes_tooltip_ = false;
  Clock::time_point last_input_ = Clock::now();
  Clock::time_point last_poll_;
};

}  // namespace fabscope::gui
