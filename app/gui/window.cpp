#include "app/gui/window.h"

#include <GLFW/glfw3.h>
#include <backends/imgui_impl_glfw.h>
#include <backends/imgui_impl_opengl3.h>
#include <fmt/core.h>
#include <stb_image_write.h>

#include <csignal>

#include "app/gui/theme.h"
#include "app/gui/workbench.h"

namespace fabscope::gui {
namespace {

// A signal handler can reach nothing but a global. Closing in order removes the temporary capture.
volatile std::sig_atomic_t asked_to_close = 0;

extern "C" void ask_to_close(int /*signal*/) { asked_to_close = 1; }

/// Keys come from GLFW, because ImGui's interface for them differs between its versions.
std::optional<Shortcut> shortcut_for(int key, int modifiers) {
  if ((modifiers & GLFW_MOD_CONTROL) != 0)
    return key == GLFW_KEY_F ? std::optional(Shortcut::filter) : std::nullopt;
  switch (key) {
    case GLFW_KEY_RIGHT:
    case GLFW_KEY_DOWN: return Shortcut::next;
    case GLFW_KEY_LEFT:
    case GLFW_KEY_UP: return Shortcut::previous;
    case GLFW_KEY_PAGE_DOWN: return Shortcut::page_down;
    case GLFW_KEY_PAGE_UP: return Shortcut::page_up;
    case GLFW_KEY_HOME: return Shortcut::first;
    case GLFW_KEY_END: return Shortcut::last;
    case GLFW_KEY_SPACE: return Shortcut::play;
    case GLFW_KEY_N:
      return (modifiers & GLFW_MOD_SHIFT) != 0 ? Shortcut::previous_finding
                                               : Shortcut::next_finding;
    case GLFW_KEY_1: return Shortcut::rings;
    case GLFW_KEY_2: return Shortcut::queues;
    case GLFW_KEY_3: return Shortcut::mappings;
    case GLFW_KEY_4: return Shortcut::callbacks;
    default: return std::nullopt;
  }
}

[[noreturn]] void fail_to_open() {
  const char* reason = nullptr;
  glfwGetError(&reason);
  const std::string message = fmt::format(
      "cannot open a window ({}); without a display, use 'check', 'info', 'events' and 'state'",
      reason == nullptr ? "no reason given" : reason);
  glfwTerminate();
  throw InputError(message);
}

class Window : Pinned {
 public:
  Window(Workbench& workbench, const WindowRequest& request) : workbench_(workbench) {
    if (glfwInit() == GLFW_FALSE) fail_to_open();
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
    glfwWindowHint(GLFW_SCALE_TO_MONITOR, request.screenshot.empty() ? GLFW_TRUE : GLFW_FALSE);
    window_ = glfwCreateWindow(request.width, request.height, "Fabscope", nullptr, nullptr);
    if (window_ == nullptr) fail_to_open();
    glfwSetWindowSizeLimits(window_, 640, 480, GLFW_DONT_CARE, GLFW_DONT_CARE);
    glfwMakeContextCurrent(window_);
    glfwSwapInterval(1);
    glfwSetWindowUserPointer(window_, this);
    // Set first, so that ImGui's back end passes input on to them.
    glfwSetKeyCallback(window_,
                       [](GLFWwindow* window, int key, int /*code*/, int action, int modifiers) {
                         stir(window);
                         const auto shortcut = shortcut_for(key, modifiers);
                         if (shortcut && action != GLFW_RELEASE && !ImGui::GetIO().WantTextInput)
                           of(window).workbench_.apply(*shortcut);
                       });
    glfwSetDropCallback(window_, [](GLFWwindow* window, int count, const char** paths) {
      stir(window);
      if (count > 0) of(window).workbench_.open(paths[0]);
    });
    glfwSetCharCallback(window_, stir);
    glfwSetCursorPosCallback(window_, stir);
    glfwSetCursorEnterCallback(window_, stir);
    glfwSetMouseButtonCallback(window_, stir);
    glfwSetScrollCallback(window_, stir);
    glfwSetWindowFocusCallback(window_, stir);
    glfwSetFramebufferSizeCallback(window_, stir);
    glfwSetWindowRefreshCallback(window_, stir);

    ImGui::CreateContext();
    ImGui::GetIO().IniFilename = nullptr;
    float scale = 1;
    if (request.screenshot.empty()) glfwGetWindowContentScale(window_, &scale, nullptr);
    apply_theme(scale);
    ImGui_ImplGlfw_InitForOpenGL(window_, true);
    ImGui_ImplOpenGL3_Init("#version 130");
  }

  ~Window() override {
    ImGui_ImplOpenGL3_Shutdown();
    ImGui_ImplGlfw_Shutdown();
    ImGui::DestroyContext();
    glfwDestroyWindow(window_);
    glfwTerminate();
  }

  void run() {
    constexpr double wake_interval_s = 0.5;
    for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, ask_to_close));
    while (glfwWindowShouldClose(window_) == GLFW_FALSE && asked_to_close == 0) {
      if (frames_left_ > 0) {
        glfwPollEvents();
        frames_left_ = draw_frame() ? settling_frames : frames_left_ - 1;
        glfwSwapBuffers(window_);
        continue;
      }
      // At rest nothing is drawn until there is input, or a text cursor to blink.
      glfwWaitEventsTimeout(wake_interval_s);
      if (ImGui::GetIO().WantTextInput) stir(window_);
    }
  }

  std::string screenshot() {
    for (int frames_left = settling_frames; frames_left > 0;
         frames_left = draw_frame() ? settling_frames : frames_left - 1) {
      glfwSwapBuffers(window_);
      glfwPollEvents();
    }
    constexpr int channels = 3;
    int width = 0;
    int height = 0;
    glfwGetFramebufferSize(window_, &width, &height);
    Bytes pixels(static_cast<std::size_t>(width) * static_cast<std::size_t>(height) * channels);
    glPixelStorei(GL_PACK_ALIGNMENT, 1);
    glReadPixels(0, 0, width, height, GL_RGB, GL_UNSIGNED_BYTE, pixels.data());
    std::string png;
    stbi_flip_vertically_on_write(1);
    const auto append = [](void* text, void* data, int size) {
      static_cast<std::string*>(text)->append(static_cast<const char*>(data),
                                              static_cast<std::size_t>(size));
    };
    if (stbi_write_png_to_func(append, &png, width, height, channels, pixels.data(),
                               width * channels) == 0)
      throw std::runtime_error("cannot encode the screenshot");
    return png;
  }

 private:
  /// ImGui needs a few frames to settle its layout after a change.
  static constexpr int settling_frames = 4;

  static Window& of(GLFWwindow* window) {
    return *static_cast<Window*>(glfwGetWindowUserPointer(window));
  }

  /// Any input starts the settling again, also one that comes during its last frame.
  template <class... Details>
  static void stir(GLFWwindow* window, Details... /*details*/) {
    of(window).frames_left_ = settling_frames;
  }

  bool draw_frame() {
    constexpr float longest_frame_s = 0.1F;
    ImGui_ImplOpenGL3_NewFrame();
    ImGui_ImplGlfw_NewFrame();
    ImGui::NewFrame();
    const std::chrono::duration<float> elapsed(std::min(ImGui::GetIO().DeltaTime, longest_frame_s));
    const bool busy = workbench_.draw(std::chrono::duration_cast<Time>(elapsed));
    ImGui::Render();
    ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
    if (const std::string title = workbench_.title(); title != title_)
      glfwSetWindowTitle(window_, (title_ = title).c_str());
    return busy || ImGui::IsAnyMouseDown();
  }

  Workbench& workbench_;
  GLFWwindow* window_ = nullptr;
  std::string title_;
  int frames_left_ = settling_frames;
};

}  // namespace

void open_window(const Registry& registry, const WindowRequest& request) {
  // The input first: its errors are the same with or without a display.
  Workbench workbench(registry, request);
  if (request.screenshot.empty()) {
    Window(workbench, request).run();
    return;
  }
  OutputFile file(request.screenshot, request.overwrite);
  file.commit(Window(workbench, request).screenshot());
}

}  // namespace fabscope::gui
