#pragma once

// Glyphs of Font Awesome, which can stand in any text.

#include <array>
#include <string_view>

namespace fabscope::gui::icon {

inline constexpr std::string_view list = "\uf03a";
inline constexpr std::string_view tree = "\uf03c";
inline constexpr std::string_view tiles = "\uf009";
inline constexpr std::string_view columns = "\uf0db";
inline constexpr std::string_view rows = "\uf150";
inline constexpr std::string_view search = "\uf002";
inline constexpr std::string_view hidden = "\uf070";
inline constexpr std::string_view add = "\uf067";
inline constexpr std::string_view gauge = "\uf0e4";
inline constexpr std::string_view graphs = "\uf1fe";
inline constexpr std::string_view open = "\uf07c";
inline constexpr std::string_view save = "\uf0c7";
inline constexpr std::string_view play = "\uf04b";
inline constexpr std::string_view pause = "\uf04c";
inline constexpr std::string_view step_back = "\uf048";
inline constexpr std::string_view step = "\uf051";
inline constexpr std::string_view stop = "\uf04d";
inline constexpr std::string_view bug = "\uf188";
inline constexpr std::string_view filter = "\uf0b0";
inline constexpr std::string_view bookmark = "\uf02e";
inline constexpr std::string_view help = "\uf059";
inline constexpr std::string_view theme = "\uf042";
inline constexpr std::string_view home = "\uf015";
inline constexpr std::string_view close = "\uf00d";
inline constexpr std::string_view left = "\uf053";
inline constexpr std::string_view right = "\uf054";
inline constexpr std::string_view up = "\uf077";
inline constexpr std::string_view down = "\uf078";
inline constexpr std::string_view folded = "\uf0da";
inline constexpr std::string_view unfolded = "\uf0d7";
inline constexpr std::string_view warning = "\uf071";
inline constexpr std::string_view error = "\uf057";
inline constexpr std::string_view note = "\uf05a";
inline constexpr std::string_view lock = "\uf023";
inline constexpr std::string_view fault = "\uf0e7";
inline constexpr std::string_view fork = "\uf126";
inline constexpr std::string_view campaign = "\uf0c3";
inline constexpr std::string_view hand = "\uf256";
inline constexpr std::string_view breakpoint = "\uf28e";
inline constexpr std::string_view node = "\uf233";
inline constexpr std::string_view device = "\uf2db";
inline constexpr std::string_view message = "\uf0e0";
inline constexpr std::string_view again = "\uf01e";
inline constexpr std::string_view pin = "\uf08d";
inline constexpr std::string_view file = "\uf016";
inline constexpr std::string_view folder = "\uf07b";
inline constexpr std::string_view recent = "\uf1da";
inline constexpr std::string_view unchecked = "\uf096";
inline constexpr std::string_view checked = "\uf14a";
inline constexpr std::string_view menu = "\uf0c9";
inline constexpr std::string_view ring = "\uf1ce";
inline constexpr std::string_view pair = "\uf0ec";
inline constexpr std::string_view map = "\uf279";
inline constexpr std::string_view calls = "\uf036";
inline constexpr std::string_view chart = "\uf201";
inline constexpr std::string_view sequence = "\uf0e8";
inline constexpr std::string_view block = "\uf1b2";
inline constexpr std::string_view wait = "\uf254";
inline constexpr std::string_view plug = "\uf1e6";
inline constexpr std::string_view fit = "\uf065";
inline constexpr std::string_view callback = "\uf112";
inline constexpr std::string_view thread = "\uf013";
inline constexpr std::string_view share = "\uf1e0";
inline constexpr std::string_view dot = "\uf10c";
inline constexpr std::string_view check = "\uf00c";
inline constexpr std::string_view code = "\uf121";
inline constexpr std::string_view edit = "\uf040";

/// Only these are loaded.
inline constexpr std::array all{
    gauge,    graphs,    code,       edit,     open,     save,    play,  pause, step_back, step,
    stop,     bug,       filter,     bookmark, help,     theme,   home,  close, left,      right,
    up,       down,      folded,     unfolded, warning,  error,   note,  lock,  fault,     fork,
    campaign, hand,      breakpoint, node,     device,   message, again, pin,   file,      folder,
    recent,   unchecked, checked,    menu,     ring,     pair,    map,   calls, chart,     sequence,
    block,    wait,      plug,       fit,      callback, thread,  share, dot,   check,     list,
    tree,     tiles,     columns,    search,   hidden,   add,     rows};

}  // namespace fabscope::gui::icon
