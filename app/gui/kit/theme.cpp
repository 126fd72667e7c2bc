#include "app/gui/kit/theme.h"

#include "app/gui/kit/compatibility.h"
#include "app/gui/kit/font_data.h"

namespace fabscope::gui {
namespace {

constexpr Colour rgb(std::uint32_t value) {
  return IM_COL32(value >> 16U, value >> 8U & 0xffU, value & 0xffU, 0xff);
}

constexpr Palette dark_palette{rgb(0x121419), rgb(0x1b1e25), rgb(0x272b35), rgb(0x404756),
                               rgb(0xe2e6ee), rgb(0x97a0b3), rgb(0x66aaff), rgb(0x5fd39a),
                               rgb(0x4cc9d6), rgb(0xbb9bff), rgb(0xf2b955), rgb(0xff7479)};
constexpr Palette light_palette{rgb(0xe3e6ec), rgb(0xffffff), rgb(0xeef0f4), rgb(0xbcc3cf),
                                rgb(0x1a1e27), rgb(0x5b6475), rgb(0x1561c9), rgb(0x11784a),
                                rgb(0x08727f), rgb(0x7141c8), rgb(0x9a5b00), rgb(0xc6262e)};

constexpr float plain_height = 16;
constexpr std::array face_heights{1.0F, 1.0F, 0.875F, 0.875F, 1.5F};

/// It belongs with ImGui's context, of which there is likewise one.
struct Theme {
  Look look;
  std::array<ImFont*, face_heights.size()> fonts{};
};

Theme& current_theme() {
  static Theme theme;
  return theme;
}

ImFont* add_font(std::span<const std::uint8_t> file, float height, const ImWchar* glyphs,
                 ImFontConfig config = {}) {
  config.FontDataOwnedByAtlas = false;
  config.OversampleH = 2;
  return ImGui::GetIO().Fonts->AddFontFromMemoryTTF(const_cast<std::uint8_t*>(file.data()),
                                                    static_cast<int>(file.size()), height, &config,
                                                    glyphs);
}

void load_fonts() {
  // Latin, Greek and Cyrillic letters, punctuation, arrows and the sign for what cannot be read.
  static constexpr auto letters = std::to_array<ImWchar>(
      {0x20, 0x17f, 0x391, 0x3c9, 0x401, 0x451, 0x2013, 0x2026, 0x2190, 0x2194, 0xfffd, 0xfffd, 0});
  static ImVector<ImWchar> icons;
  ImFontGlyphRangesBuilder builder;
  for (const std::string_view glyph : icon::all)
    builder.AddText(glyph.data(), glyph.data() + glyph.size());
  ImGui::GetIO().Fonts->Clear();
  icons.clear();
  builder.BuildRanges(&icons);

  const FontData data = FontData::embedded();
  const std::array files{data.plain, data.bold, data.plain, data.mono, data.bold};
  for (std::size_t index = 0; index < files.size(); ++index) {
    const auto face = static_cast<Face>(index);
    ImFontConfig own;
    leave_to_icons(own);
    current_theme().fonts[index] = add_font(files[index], height_of(face), letters.data(), own);
    ImFontConfig merged;
    merged.MergeMode = true;
    add_font(data.icons, std::round(height_of(face) * 0.8F), icons.Data, merged);
  }
  upload_fonts();
}

}  // namespace

Colour Palette::of(Severity severity) const { return of(hue_of(severity)); }

Colour Palette::of(Hue hue) const {
  return std::array{faint, blue, green, teal, violet, amber, red}[raw(hue)];
}

Colour Palette::of(Kind kind) const {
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

void apply_look(const Look& look, bool reloads_fonts) {
  current_theme().look = look;
  if (reloads_fonts) load_fonts();
  ImGuiStyle& style = ImGui::GetStyle() = {};
  style.WindowPadding = style.ItemSpacing = {0, 0};
  style.WindowBorderSize = style.ChildBorderSize = 0;
  style.ScrollbarSize = em(0.75F);
  style.ScrollbarRounding = em(0.4F);
  style.CellPadding = {em(0.3F), 0};
  style.GrabMinSize = em(1.5F);
  const auto set = [&](Colour colour, std::initializer_list<ImGuiCol> parts) {
    for (const ImGuiCol part : parts) style.Colors[part] = ImGui::ColorConvertU32ToFloat4(colour);
  };
  set(paint().blue, {ImGuiCol_SeparatorHovered, ImGuiCol_SeparatorActive});
  set(0, {ImGuiCol_WindowBg, ImGuiCol_ChildBg, ImGuiCol_ScrollbarBg, ImGuiCol_FrameBg});
  set(paint().line, {ImGuiCol_ScrollbarGrab});
  set(paint().text, {ImGuiCol_Text});
  set(paint().card, {ImGuiCol_TableHeaderBg});
  set(paint().line, {ImGuiCol_Header, ImGuiCol_HeaderHovered, ImGuiCol_HeaderActive,
                     ImGuiCol_TableBorderLight, ImGuiCol_TableBorderStrong});
  set(paint().faint,
      {ImGuiCol_TextDisabled, ImGuiCol_ScrollbarGrabHovered, ImGuiCol_ScrollbarGrabActive});
  set(faded(paint().blue, 0.35F), {ImGuiCol_TextSelectedBg});
  colour_text_cursor(paint().text);
}

const Palette& paint() { return current_theme().look.light ? light_palette : dark_palette; }

float em(float count) { return count * std::round(plain_height * current_theme().look.scale); }

float stroke(float count) { return std::max(1.0F, count * em() / plain_height); }

ImFont* font_of(Face face) { return current_theme().fonts[raw(face)]; }

float height_of(Face face) { return std::round(em(face_heights[raw(face)])); }

Colour faded(Colour colour, float opacity) {
  const auto alpha = static_cast<Colour>(as_float(colour >> 24U) * opacity);
  return (colour & 0xffffffU) | alpha << 24U;
}

Colour tint(Colour colour, float share) {
  const ImVec4 top = ImGui::ColorConvertU32ToFloat4(colour);
  const ImVec4 ground = ImGui::ColorConvertU32ToFloat4(paint().pane);
  if (current_theme().look.light) share *= 0.7F;
  return ImGui::ColorConvertFloat4ToU32({std::lerp(ground.x, top.x, share),
                                         std::lerp(ground.y, top.y, share),
                                         std::lerp(ground.z, top.z, share), 1});
}

std::string_view icon_of(Severity severity) {
  return std::array{icon::note, icon::warning, icon::error}[raw(severity)];
}

std::string_view icon_of(ObjectType type) {
  switch (type) {
    case ObjectType::node: return icon::node;
    case ObjectType::process:
    case ObjectType::thread: return icon::thread;
    case ObjectType::device: return icon::device;
    case ObjectType::port:
    case ObjectType::endpoint: return icon::plug;
    case ObjectType::queue_pair: return icon::pair;
    case ObjectType::ring: return icon::ring;
    case ObjectType::block: return icon::block;
    case ObjectType::mapping: return icon::map;
    case ObjectType::lock: return icon::lock;
    case ObjectType::callback: return icon::callback;
    default: return icon::dot;
  }
}

}  // namespace fabscope::gui
