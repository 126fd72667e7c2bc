#include "app/host/programs/processes/symbolizer.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <boost/core/demangle.hpp>
#include <filesystem>

#include "app/host/programs/placement.h"
#include "core/base/text.h"
#include "core/rules/general/program_events.h"

namespace fabscope::host {
namespace {

namespace fs = std::filesystem;

struct Frame {
  std::string function;
  std::string file;
  std::uint64_t line = 0;
};

/// The usual search for a separate file would ask the servers of DEBUGINFOD_URLS.
constexpr Dwfl_Callbacks local_only{.find_debuginfo = [](auto...) { return -1; },
                                    .section_address = dwfl_offline_section_address};

std::string text_or_nothing(const char* text) { return text == nullptr ? "" : text; }

Frame call_site_of(Dwarf_Die& unit, Dwarf_Die& inlined) {
  const auto number = [&](unsigned name) {
    Dwarf_Attribute attribute{};
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(&inlined, name, &attribute), &value);
    return value;
  };
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  return {.file = text_or_nothing(dwarf_filesrc(files, number(DW_AT_call_file), nullptr, nullptr)),
          .line = number(DW_AT_call_line)};
}

/// Appends the functions below `scope` that hold the address, outermost first.
void find_functions(Dwarf_Die& scope, Dwarf_Addr address, std::vector<Dwarf_Die>& functions) {
  Dwarf_Die child{};
  for (int status = dwarf_child(&scope, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    const bool has_address = dwarf_haspc(&child, address) > 0;
    if (has_address && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine))
      functions.push_back(child);
    if (has_address || tag == DW_TAG_namespace) find_functions(child, address, functions);
    if (has_address) return;
  }
}

/// Innermost first: one for each function that is inlined there. None without debug information.
std::vector<Frame> frames_at(Dwfl_Module* module, Dwarf_Addr address) {
  std::vector<Frame> frames;
  Dwarf_Addr bias = 0;
  // One by one, since clang writes no table of the units' addresses.
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    Dwarf_Line* row =
        dwarf_haspc(unit, address - bias) > 0 ? dwarf_getsrc_die(unit, address - bias) : nullptr;
    if (row == nullptr) continue;
    int line = 0;
    dwarf_lineno(row, &line);
    frames.push_back({.file = text_or_nothing(dwarf_linesrc(row, nullptr, nullptr)),
                      .line = static_cast<std::uint64_t>(line)});
    std::vector<Dwarf_Die> functions;
    find_functions(*unit, address - bias, functions);
    for (; !functions.empty(); functions.pop_back()) {
      frames.back().function = text_or_nothing(dwarf_diename(&functions.back()));
      if (functions.size() > 1) frames.push_back(call_site_of(*unit, functions.back()));
    }
    Dwarf_Attribute folder{};
    for (Frame& frame : frames)
      frame.file =
          fs::path(text_or_nothing(dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &folder)))) /
          frame.file;
    break;
  }
  return frames;
}

std::string symbol_at(Dwfl_Module* module, Dwarf_Addr address) {
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name =
      dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  if (name == nullptr || offset >= symbol.st_size) return "?";
  const std::string plain = boost::core::demangle(name);
  return plain.substr(0, plain.find_first_of("(@", 1));
}

}  // namespace

const Symbolizer::File& Symbolizer::file_at(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  File& file = entry->second;
  if (!is_new) return file;
  std::error_code ignored;
  const std::string name = fs::path(path).filename();
  file.is_left_out = name.starts_with("libc.so") || name.starts_with("ld-linux") ||
                     fs::equivalent(fs::path(path).parent_path(), library_folder(), ignored);
  if (file.is_left_out || !fs::is_regular_file(path, ignored)) return file;
  file.session = {dwfl_begin(&local_only), dwfl_end};
  file.module = dwfl_report_elf(file.session.get(), name.c_str(), path.c_str(), -1, 0, true);
  dwfl_report_end(file.session.get(), nullptr, nullptr);
  return file;
}

std::vector<std::string> Symbolizer::describe_frame(std::string_view line) {
  const std::size_t space = line.find(' ');
  if (space == std::string_view::npos) return {};
  const std::uint64_t address =
      parse_number(fmt::format("0x{}", line.substr(0, space))).value_or(0);
  const fs::path path = line.substr(space + 1);
  const File& file = file_at(path);
  if (file.is_left_out) return {};
  const std::string symbol = file.module == nullptr ? "?" : symbol_at(file.module, address);
  const std::vector<Frame> frames =
      file.module == nullptr ? std::vector<Frame>() : frames_at(file.module, address);
  if (frames.empty())
    return {fmt::format("{} ({}+{:#x})", symbol, path.filename().string(), address)};
  std::vector<std::string> shown;
  for (const Frame& frame : frames) {
    const fs::path source = fs::path(frame.file).lexically_normal();
    // The libraries' inline functions, wherever they are installed.
    constexpr std::array headers{"/usr/include/", "/include/infiniband/", "/include/rdma/"};
    if (std::ranges::any_of(headers, [&](const char* it) { return source.native().contains(it); }))
      continue;
    shown.push_back(fmt::format("{} ({}:{})", frame.function.empty() ? symbol : frame.function,
                                source.filename().string(), frame.line));
    std::error_code ignored;
    if (source_names_.insert(source).second)
      sources_.push_back(SourceStamp::of(frame.file, fs::last_write_time(path, ignored)));
  }
  return shown;
}

std::string Symbolizer::describe(std::string_view frames) {
  constexpr std::size_t max_shown = 12;
  std::vector<std::string> shown;
  for (const std::string_view line : split(frames, '\n')) {
    if (shown.size() >= max_shown || (!shown.empty() && shown.back().starts_with("main ("))) break;
    const auto [known, is_new] = frames_.try_emplace(std::string(line));
    if (is_new) known->second = describe_frame(line);
    shown.insert(shown.end(), known->second.begin(), known->second.end());
  }
  return fmt::to_string(fmt::join(shown, program_trace::frame_separator));
}

}  // namespace fabscope::host
