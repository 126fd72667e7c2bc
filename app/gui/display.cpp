#include "app/gui/display.h"

#include <GLFW/glfw3.h>
#include <png.h>

#include "replay/io/files.h"

namespace fabscope::gui {
namespace {

constexpr std::chrono::milliseconds poll_interval(250);

[[noreturn]] void fail_to_open() {
  const char* reason = nullptr;
  glfwGetError(&reason);
  const std::string message = fmt::format(
      "cannot open a window ({}). Without a display, 'check', 'info', 'events', 'state' and 'diff' "
      "print the same things, and 'xvfb-run fabscope open FILE --screenshot PNG' draws a view",
      reason == nullptr ? "no reason given" : reason);
  glfwTerminate();
  throw InputError(message);
}

/// What was asked for, or else a good part of the screen.
std::pair<int, int> initial_size(const WindowRequest& request) {
  std::pair size{1440, 900};
  if (GLFWmonitor* monitor = request.screenshot.empty() ? glfwGetPrimaryMonitor() : nullptr) {
    int width = 0;
    int height = 0;
    glfwGetMonitorWorkarea(monitor, nullptr, nullptr, &width, &height);
    if (width > 0 && height > 0)
      size = {std::min(width, std::max(size.first, width * 5 / 6)),
              std::min(height, std::max(size.second, height * 5 / 6))};
  }
  return {request.width.value_or(size.first), request.height.value_or(size.second)};
}

/// The whole window if this frame has none.
Box area_of_views() {
  if (frame().views.empty()) return Layer::screen();
  Box area = frame().views.front();
  for (const Box& view : frame().views)
    area = {std::min(area.left, view.left), std::min(area.top, view.top),
            std::max(area.right, view.right), std::max(area.bottom, view.bottom)};
  if (area.is_empty()) return Layer::screen();
  // With the margin of its pane.
  return area.inset(-em(0.25F), -em(0.25F)).within(Layer::screen());
}

}  // namespace

Display::Display(Workbench& workbench, const WindowRequest& request)
    : workbench_(workbench), transcript_(request.transcript) {
  constexpr int lines_at_normal_scale = 1080;
  if (glfwInit() == GLFW_FALSE) fail_to_open();
  const auto [width, height] = initial_size(request);
  if (!request.screenshot.empty()) scale_ = as_float(std::max(1, height / lines_at_normal_scale));
  if (request.scale_percent) scale_ = as_float(*request.scale_percent) / 100;
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_DEPTH_BITS, 0);
  glfwWindowHint(GLFW_STENCIL_BITS, 0);
  glfwWindowHintString(GLFW_X11_CLASS_NAME, "Fabscope");
  window_ = glfwCreateWindow(width, height, "Fabscope", nullptr, nullptr);
  if (window_ == nullptr) fail_to_open();
  glfwSetWindowSizeLimits(window_, 640, 480, GLFW_DONT_CARE, GLFW_DONT_CARE);
  glfwMakeContextCurrent(window_);
  glfwSwapInterval(1);
  glfwSetWindowUserPointer(window_, this);
  listen();
  ImGui::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  // Blinking would need frames while nothing happens.
  io.ConfigInputTextCursorBlink = false;
  // Keys repeat as the window system says, since a slow frame would look like a long press.
  io.KeyRepeatDelay = FLT_MAX;
  start_back_ends(window_);
}

Display::~Display() {
  stop_back_ends();
  ImGui::DestroyContext();
  glfwDestroyWindow(window_);
  glfwTerminate();
}

Display& Display::of(GLFWwindow* window) {
  return *static_cast<Display*>(glfwGetWindowUserPointer(window));
}

void Display::listen() {
  using Type = Input::Type;
  glfwSetKeyCallback(window_,
                     [](GLFWwindow* window, int key, int /*code*/, int action, int modifiers) {
                       if (key != GLFW_KEY_UNKNOWN)
                         of(window).receive({Type::key, key, action, modifiers});
                     });
  glfwSetCharCallback(window_, [](GLFWwindow* window, unsigned letter) {
    of(window).receive({Type::character, static_cast<int>(letter)});
  });
  glfwSetCursorPosCallback(window_, [](GLFWwindow* window, double x, double y) {
    of(window).receive({.type = Type::move, .amount = {as_float(x), as_float(y)}});
  });
  glfwSetCursorEnterCallback(window_, [](GLFWwindow* window, int entered) {
    if (entered == GLFW_FALSE && !ImGui::IsAnyMouseDown())
      of(window).receive({.type = Type::move, .amount = {-FLT_MAX, -FLT_MAX}});
  });
  glfwSetMouseButtonCallback(window_,
                             [](GLFWwindow* window, int button, int action, int modifiers) {
                               of(window).receive({Type::button, button, action, modifiers});
                             });
  glfwSetScrollCallback(window_, [](GLFWwindow* window, double x, double y) {
    of(window).receive({.type = Type::wheel, .amount = {as_float(x), as_float(y)}});
  });
  glfwSetDropCallback(window_, [](GLFWwindow* window, int count, const char** paths) {
    of(window).workbench_.drop(std::vector<std::string>(paths, paths + count));
    of(window).frames_left_ = settling_frames;
  });
  glfwSetWindowCloseCallback(window_, [](GLFWwindow* window) {
    of(window).workbench_.perform(Command::quit);
    of(window).frames_left_ = settling_frames;
  });
  constexpr auto stir = [](GLFWwindow* window, auto... /*details*/) {
    of(window).frames_left_ = settling_frames;
  };
  glfwSetFramebufferSizeCallback(window_, stir);
  glfwSetWindowContentScaleCallback(window_, stir);
  glfwSetWindowRefreshCallback(window_, stir);
}

void Display::receive(const Input& input) {
  inputs_.add(input);
  ++input_count_;
  last_input_ = Clock::now();
  frames_left_ = settling_frames;
}

void Display::follow_look() {
  float monitor = 1;
  int width = 0;
  int height = 0;
  int pixels = 0;
  glfwGetWindowContentScale(window_, &monitor, nullptr);
  glfwGetWindowSize(window_, &width, &height);
  glfwGetFramebufferSize(window_, &pixels, nullptr);
  // Where the window system counts in points, it has done the scaling.
  if (pixels > width && width > 0) monitor /= as_float(pixels) / as_float(width);
  const Preferences& preferences = workbench_.preferences();
  // The layout needs the room that the smallest window has at the normal scale.
  const float most = std::max(1.0F, std::min(as_float(width) / 640, as_float(height) / 480));
  const Look look{
      preferences.light,
      std::round(std::min(most, scale_.value_or(monitor) * preferences.zoom) * 16) / 16};
  if (look_ != look) apply_look(look, !look_ || look_->scale != look.scale);
  look_ = look;
}

bool Display::render() {
  constexpr float longest_frame_s = 0.1F;
  follow_look();
  const std::vector<Input> inputs =
      frames_without_input_ > 0 ? std::vector<Input>() : inputs_.take();
  start_frame(window_, inputs);
  frame() = {.shield = frame().next_shield};
  for (const Input& input : inputs)
    if (std::string key = name_of_key(input); !key.empty()) frame().key = std::move(key);
  if (!transcript_.empty()) frame().labels.emplace();
  const std::chrono::duration<float> elapsed(std::min(ImGui::GetIO().DeltaTime, longest_frame_s));
  const Clock::duration rest = Clock::now() - last_input_;
  const bool is_busy = workbench_.draw(std::chrono::duration_cast<Time>(elapsed), rest);
  finish_frame();
  frames_without_input_ = std::max(frames_without_input_ - 1, frame().frames_without_input);
  owes_tooltip_ = !frame().tooltip.empty() && rest < tooltip_delay;
  if (const std::string title = workbench_.title(); title != title_)
    glfwSetWindowTitle(window_, (title_ = title).c_str());
  return is_busy || frame().wants_another || !inputs.empty() || !inputs_.is_empty() ||
         frames_without_input_ > 0;
}

bool Display::draw_frame() {
  const bool takes_picture = workbench_.wants_picture();
  const bool needs_another = render() || takes_picture;
  if (takes_picture) workbench_.save_picture(picture_of(area_of_views()));
  glfwSwapBuffers(window_);
  frames_left_ = needs_another ? settling_frames : std::max(0, frames_left_ - 1);
  if (!transcript_.empty()) write_transcript(frames_left_ == 0);
  return needs_another;
}

void Display::turn() {
  constexpr std::chrono::duration<double> waiting_frame(0.06);
  if (frames_left_ == 0)
    glfwWaitEventsTimeout(std::chrono::duration<double>(poll_interval).count());
  else if (!frame().wants_another && inputs_.is_empty() && workbench_.only_waits())
    glfwWaitEventsTimeout(waiting_frame.count());
  else
    glfwPollEvents();
  if (const Clock::time_point now = Clock::now(); now - last_poll_ >= poll_interval) {
    last_poll_ = now;
    if (workbench_.poll()) frames_left_ = settling_frames;
  }
  if (owes_tooltip_ && Clock::now() - last_input_ >= tooltip_delay)
    frames_left_ = std::max(frames_left_, 1);
  if (frames_left_ > 0) draw_frame();
}

void Display::settle() {
  for (frames_left_ = settling_frames; frames_left_ > 0;) draw_frame();
}

std::string Display::screenshot() {
  render();
  return picture_of(Layer::screen());
}

std::string Display::picture_of(Box area) const {
  constexpr int channels = 3;
  int all_rows = 0;
  glfwGetFramebufferSize(window_, nullptr, &all_rows);
  const auto in_pixels = [scale = as_float(all_rows) / Layer::screen().height()](float length) {
    return static_cast<int>(std::lround(length * scale));
  };
  const int width = in_pixels(area.width());
  const int height = in_pixels(area.height());
  Bytes pixels(static_cast<std::size_t>(width) * static_cast<std::size_t>(height) * channels);
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  glReadPixels(in_pixels(area.left), all_rows - in_pixels(area.bottom), width, height, GL_RGB,
               GL_UNSIGNED_BYTE, pixels.data());
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(height),
                  .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string png(size, '\0');
  // OpenGL gives the bottom row first, which a negative stride says.
  if (png_image_write_to_memory(&image, png.data(), &size, 0, pixels.data(), -width * channels,
                                nullptr) == 0)
    throw std::runtime_error("cannot encode the screenshot");
  png.resize(size);
  return png;
}

void Display::write_transcript(bool is_settled) const {
  std::string text =
      fmt::format("{} {} {}\n", is_settled ? "settled" : "busy", input_count_, title_);
  for (const auto& [box, layer, label] : frame().labels.value_or(std::vector<Frame::Label>()))
    text += fmt::format("{} {:.0f} {:.0f} {:.0f} {:.0f} {}\n", layer, box.left, box.top, box.right,
                        box.bottom, label);
  write_whole(transcript_, text);
}

}  // namespace fabscope::gui
