#include "app/gui/kit/compatibility.h"

#include <GLFW/glfw3.h>
#include <imgui_internal.h>
#if __has_include(<backends/imgui_impl_glfw.h>)
#include <backends/imgui_impl_glfw.h>
#include <backends/imgui_impl_opengl3.h>
#else
#include <imgui_impl_glfw.h>
#include <imgui_impl_opengl3.h>
#endif

#include <array>

namespace fabscope::gui {
namespace {

/// The back end translates these for both versions.
void forward_input(GLFWwindow* window, const Input& input) {
  if (input.type == Input::Type::key)
    ImGui_ImplGlfw_KeyCallback(window, input.code, glfwGetKeyScancode(input.code), input.action,
                               input.modifiers);
  if (input.type == Input::Type::character)
    ImGui_ImplGlfw_CharCallback(window, static_cast<unsigned>(input.code));
  if (input.type == Input::Type::wheel)
    ImGui_ImplGlfw_ScrollCallback(window, input.amount.x, input.amount.y);
}

}  // namespace

void start_back_ends(GLFWwindow* window) {
  ImGui_ImplGlfw_InitForOpenGL(window, false);
  ImGui_ImplOpenGL3_Init("#version 130");
}

void stop_back_ends() {
  ImGui_ImplOpenGL3_Shutdown();
  ImGui_ImplGlfw_Shutdown();
}

void finish_frame() {
  ImGui::Render();
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
}

#if IMGUI_VERSION_NUM < 18700

void start_frame(GLFWwindow* window, std::span<const Input> inputs) {
  ImGuiIO& io = ImGui::GetIO();
  ImVec2 pointer = io.MousePos;
  std::array buttons = std::to_array(io.MouseDown);
  ImGui_ImplOpenGL3_NewFrame();
  ImGui_ImplGlfw_NewFrame();
  for (const Input& input : inputs) {
    forward_input(window, input);
    if (input.type == Input::Type::move) pointer = input.amount;
    if (input.type == Input::Type::button && input.code < std::ssize(buttons))
      buttons[static_cast<std::size_t>(input.code)] = input.action == GLFW_PRESS;
  }
  io.MousePos = pointer;
  std::ranges::copy(buttons, io.MouseDown);
  ImGui::NewFrame();
}

#else

void start_frame(GLFWwindow* window, std::span<const Input> inputs) {
  ImGuiIO& io = ImGui::GetIO();
  io.ConfigInputTrickleEventQueue = false;
  // The back end polls the pointer unless it has been told that the pointer is inside.
  ImGui_ImplGlfw_CursorEnterCallback(window, GLFW_TRUE);
  for (const Input& input : inputs) {
    forward_input(window, input);
    if (input.type == Input::Type::move)
      ImGui_ImplGlfw_CursorPosCallback(window, input.amount.x, input.amount.y);
    if (input.type == Input::Type::button && input.code < ImGuiMouseButton_COUNT)
      io.AddMouseButtonEvent(input.code, input.action == GLFW_PRESS);
    if (input.type != Input::Type::key) continue;
    io.AddKeyEvent(ImGuiMod_Ctrl, (input.modifiers & GLFW_MOD_CONTROL) != 0);
    io.AddKeyEvent(ImGuiMod_Shift, (input.modifiers & GLFW_MOD_SHIFT) != 0);
  }
  ImGui_ImplOpenGL3_NewFrame();
  ImGui_ImplGlfw_NewFrame();
  ImGui::NewFrame();
}

#endif

#if IMGUI_VERSION_NUM < 19200

void upload_fonts() {
  // It makes the texture by itself before the first frame.
  if (ImGui::GetFrameCount() == 0) return;
  ImGui_ImplOpenGL3_DestroyFontsTexture();
  ImGui_ImplOpenGL3_CreateFontsTexture();
}

void leave_to_icons(ImFontConfig& /*config*/) {}

void push_font(ImFont* font, float /*height*/) { ImGui::PushFont(font); }

void colour_text_cursor(ImU32 /*colour*/) {}

#else

void upload_fonts() {}

void leave_to_icons(ImFontConfig& config) {
  static constexpr auto private_use = std::to_array<ImWchar>({0xe000, 0xf8ff, 0});
  config.GlyphExcludeRanges = private_use.data();
}

void push_font(ImFont* font, float height) { ImGui::PushFont(font, height); }

void colour_text_cursor(ImU32 colour) {
  ImGui::GetStyle().Colors[ImGuiCol_InputTextCursor] = ImGui::ColorConvertU32ToFloat4(colour);
}

#endif

Point scroll_of_last_editor() {
  const ImVector<ImGuiWindow*>& children = ImGui::GetCurrentWindow()->DC.ChildWindows;
  const ImGuiInputTextState* state = ImGui::GetInputTextState(ImGui::GetActiveID());
  const float down = children.empty() ? 0 : children.back()->Scroll.y;
  if (state == nullptr || !ImGui::IsItemActive()) return {0, down};
#if IMGUI_VERSION_NUM < 19120
  return {state->ScrollX, down};
#else
  return {state->Scroll.x, down};
#endif
}

void outline(ImDrawList& canvas, const Box& box, ImU32 colour, float rounding, float thickness) {
#if IMGUI_VERSION_NUM < 19276
  canvas.AddRect(box.corner(), box.end(), colour, rounding, 0, thickness);
#else
  canvas.AddRect(box.corner(), box.end(), colour, rounding, thickness);
#endif
}

}  // namespace fabscope::gui
