#include "app/host/driver/report/module_code.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#include <algorithm>
#include <map>
#include <memory>

#include "app/host/driver/compile/module_file.h"
#include "core/base/input_error.h"
#include "replay/io/files.h"

namespace fabscope::driver {
namespace {

/// From the table that the compiler makes for a fuzzer: an address and flags for each block.
std::vector<std::uint64_t> block_starts(Elf* elf) {
  std::vector<std::uint64_t> starts;
  std::size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    gelf_getshdr(section, &header);
    const char* name = elf_strptr(elf, names, header.sh_name);
    if (name == nullptr || std::string_view(name) != "__sancov_pcs") continue;
    const Elf_Data* data = elf_getdata(section, nullptr);
    const ByteView table(static_cast<const std::uint8_t*>(data->d_buf), data->d_size);
    for (std::size_t at = 0; at + 8 <= table.size(); at += 16)
      starts.push_back(read_little_endian(table.subspan(at, 8)));
  }
  std::ranges::sort(starts);
  return starts;
}

class CodeReader {
 public:
  explicit CodeReader(Elf* elf) : starts_(block_starts(elf)) {}

  void read_unit(Dwarf_Die& unit) {
    Dwarf_Lines* rows = nullptr;
    std::size_t count = 0;
    if (dwarf_getsrclines(&unit, &rows, &count) != 0) return;
    for (std::size_t index = 0; index < count; ++index) read_row(dwarf_onesrcline(rows, index));
    dwarf_getfuncs(
        &unit,
        [](Dwarf_Die* function, void* self) {
          static_cast<CodeReader*>(self)->read_function(function);
          return int{DWARF_CB_OK};
        },
        this, 0);
  }

  ModuleCode code;

 private:
  void read_row(Dwarf_Line* row) {
    const char* file = dwarf_linesrc(row, nullptr, nullptr);
    Dwarf_Addr address = 0;
    int line = 0;
    int column = 0;
    bool is_past_end = false;
    dwarf_lineaddr(row, &address);
    dwarf_lineno(row, &line);
    dwarf_linecol(row, &column);
    dwarf_lineendsequence(row, &is_past_end);
    if (file == nullptr || line == 0 || is_past_end ||
        std::string_view(file).contains(stand_in_folder))
      return;
    const auto [known, is_new] = file_numbers_.try_emplace(
        std::filesystem::path(file).lexically_normal(), code.files.size());
    if (is_new) code.files.push_back(known->first);
    places_.emplace(address, ModuleCode::Place{known->second, static_cast<unsigned>(line),
                                               static_cast<unsigned>(column)});
  }

  void read_function(Dwarf_Die* entry) {
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    const char* name = dwarf_diename(entry);
    if (name == nullptr || dwarf_lowpc(entry, &start) != 0 || dwarf_highpc(entry, &end) != 0 ||
        !places_.contains(start) || !std::ranges::binary_search(starts_, start))
      return;
    ModuleCode::Function function{name, places_.lower_bound(start)->second};
    for (auto at = std::ranges::lower_bound(starts_, start); at != starts_.end() && *at < end;
         ++at) {
      ModuleCode::Block block{*at, at + 1 == starts_.end() ? end : std::min(at[1], end)};
      for (auto row = places_.lower_bound(block.start);
           row != places_.end() && row->first < block.end; ++row)
        block.places.push_back(row->second);
      function.blocks.push_back(std::move(block));
    }
    code.functions.push_back(std::move(function));
  }

  std::vector<std::uint64_t> starts_;
  std::map<std::filesystem::path, std::size_t> file_numbers_;
  std::multimap<std::uint64_t, ModuleCode::Place> places_;  ///< By address.
};

}  // namespace

ModuleCode ModuleCode::of(const std::filesystem::path& module) {
  std::string contents = read_whole(module);
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(contents.data(), contents.size()),
                                                elf_end);
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(
      elf ? dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr) : nullptr, dwarf_end);
  if (!dwarf)
    throw InputError("{}: its lines cannot be read: {}", module.string(), dwarf_errmsg(-1));
  CodeReader reader(elf.get());
  Dwarf_CU* unit = nullptr;
  for (Dwarf_Die entry{};
       dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;)
    reader.read_unit(entry);
  return std::move(reader.code);
}

}  // namespace fabscope::driver
