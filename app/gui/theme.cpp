#include "app/gui/theme.h"

#include <filesystem>

namespace fabscope::gui {
namespace {

/// The first of the files that exists, or else ImGui's own font.
void add_font(std::initializer_list<const char*> paths, float size) {
  ImFontAtlas& atlas = *ImGui::GetIO().Fonts;
  std::error_code ignored;
  for (const char* path : paths)
    if (std::filesystem::is_regular_file(path, ignored) &&
        atlas.AddFontFromFileTTF(path, size) != nullptr)
      return;
  ImFontConfig config;
  config.SizePixels = size;
  atlas.AddFontDefault(&config);
}

}  // namespace

ImU32 colour::of(Severity severity) { return std::array{blue, amber, red}[raw(severity)]; }

ImU32 colour::of(Kind kind) {
  switch (kind) {
    case Kind::message: return blue;
    case Kind::ring: return green;
    case Kind::mapping:
    case Kind::memory: return teal;
    case Kind::callback: return violet;
    case Kind::state: return amber;
    case Kind::fault: return red;
    case Kind::call:
    case Kind::return_: return text;
    default: return faint;
  }
}

void apply_theme(float scale) {
  add_font({"/usr/share/fonts/opentype/inter/Inter-Regular.otf",
            "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"},
           16 * scale);
  add_font({"/usr/share/fonts/truetype/jetbrains-mono/JetBrainsMono-Regular.ttf",
            "/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf"},
           16 * scale);

  ImGui::StyleColorsDark();
  ImGuiStyle& style = ImGui::GetStyle();
  style.WindowPadding = {8, 8};
  style.FramePadding = {8, 4};
  style.ItemSpacing = {6, 5};
  style.IndentSpacing = 12;
  style.ScrollbarSize = 12;
  style.WindowBorderSize = 0;
  style.ChildRounding = style.FrameRounding = style.GrabRounding = style.TabRounding = 4;
  style.ScaleAllSizes(scale);
  const auto paint = [&](ImU32 value, std::initializer_list<ImGuiCol> parts) {
    for (const ImGuiCol part : parts) style.Colors[part] = ImGui::ColorConvertU32ToFloat4(value);
  };
  paint(colour::background, {ImGuiCol_WindowBg, ImGuiCol_PopupBg});
  paint(colour::pane, {ImGuiCol_ChildBg, ImGuiCol_ScrollbarBg});
  paint(colour::card,
        {ImGuiCol_FrameBg, ImGuiCol_Button, ImGuiCol_Tab, ImGuiCol_TableHeaderBg, ImGuiCol_Border});
  paint(colour::line, {ImGuiCol_Separator, ImGuiCol_FrameBgHovered, ImGuiCol_ButtonHovered,
                       ImGuiCol_ScrollbarGrab});
  paint(colour::text, {ImGuiCol_Text});
  paint(colour::faint, {ImGuiCol_TextDisabled});
  paint(colour::faded(colour::blue, 40), {ImGuiCol_HeaderHovered});
  paint(colour::faded(colour::blue, 90),
        {ImGuiCol_Header, ImGuiCol_TabActive, ImGuiCol_TabHovered, ImGuiCol_SliderGrab});
}

}  // namespace fabscope::gui
