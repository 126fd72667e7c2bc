#include "app/host/driver/runtime/image.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>

#include "app/host/driver/compile/module_file.h"
#include "app/host/driver/events.h"
#include "core/base/input_error.h"
#include "replay/io/files.h"

namespace fabscope::driver {
namespace {

Image* the_image = nullptr;

std::array<Extent, 4> reserved_extents() {
  const Extent all{FABSCOPE_IMAGE_START, FABSCOPE_HEAP_END - FABSCOPE_IMAGE_START};
  return {{{FABSCOPE_MARKS_START, FABSCOPE_IMAGE_START - FABSCOPE_MARKS_START},
           {FABSCOPE_STACKS_START, FABSCOPE_HEAP_END - FABSCOPE_STACKS_START},
           all.shadow(),
           all.unwritten_bits()}};
}

void reserve_addresses(Extent extent) {
  void* wanted = extent.bytes().data();
  if (mmap(wanted, extent.size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != wanted)
    throw InputError("a module needs the addresses from {:#x}, and cannot have them: {}",
                     extent.start, std::generic_category().message(errno));
}

/// A module holds its own; no server is asked.
constexpr Dwfl_Callbacks no_other_files{.find_debuginfo = [](auto... /*unused*/) { return -1; }};

}  // namespace

Image& Image::load(const std::filesystem::path& path) {
  delete std::exchange(the_image, nullptr);
  // From a copy in memory, so that it may be built again while this one runs, and may lie on a file
  // system that lets nothing be executed.
  const std::string contents = read_whole(path);
  const int copy = memfd_create("module", MFD_CLOEXEC);
  if (write(copy, contents.data(), contents.size()) != std::ssize(contents))
    throw std::system_error(errno, std::generic_category(), "cannot copy the module");
  the_image = new Image(fmt::format("/proc/self/fd/{}", copy));
  return *the_image;
}

Image* Image::loaded() { return the_image; }

Image::Image(const std::filesystem::path& path) : debugging_session_(dwfl_begin(&no_other_files)) {
  std::ranges::for_each(reserved_extents(), reserve_addresses);
  for (std::uint64_t index = 0; index < stack_count; ++index)
    mprotect(Extent{FABSCOPE_STACKS_START + index * stack_spacing}.bytes().data(), stack_guard_size,
             PROT_NONE);
  library_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library_ == nullptr) throw InputError("the module does not load: {}", dlerror());
  exports_ = static_cast<fabscope_module*>(dlsym(library_, "fabscope_module"));
  find_segments();
  if (!globals_.holds(reinterpret_cast<std::uint64_t>(exports_), sizeof(fabscope_module)) ||
      globals_.start + globals_.size > FABSCOPE_STACKS_START)
    throw InputError("the module does not fit its addresses: it may have 64 MiB of code and data");
  fresh_globals_.assign(globals_.bytes().begin(), globals_.bytes().end());
  debugging_ = dwfl_report_elf(debugging_session_, "module", path.c_str(), -1, 0, true);
  dwfl_report_end(debugging_session_, nullptr, nullptr);
}

Image::~Image() {
  dwfl_end(debugging_session_);
  dlclose(library_);
  for (const Extent extent : reserved_extents()) munmap(extent.bytes().data(), extent.size);
}

void Image::keep_marks_in(const std::filesystem::path& path) const {
  const Extent marks{FABSCOPE_MARKS_START,
                     (globals_.start - FABSCOPE_IMAGE_START) / FABSCOPE_BYTES_PER_MARK};
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  // With room taken now, a full disk is an error here and not a signal in the driver's code.
  const bool is_shared = file >= 0 &&
                         (errno = posix_fallocate(file, 0, static_cast<off_t>(marks.size))) == 0 &&
                         mmap(marks.bytes().data(), marks.size, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
  if (!is_shared)
    throw InputError("{}: cannot write the file: {}", path.string(),
                     std::generic_category().message(errno));
  close(file);
}

void Image::find_segments() {
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* self) {
        auto& image = *static_cast<Image*>(self);
        for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || library->dlpi_addr != 0 ||
              segment.p_vaddr < FABSCOPE_IMAGE_START)
            continue;
          const Extent extent{segment.p_vaddr, segment.p_memsz};
          if ((segment.p_flags & PF_W) != 0)
            image.globals_ = extent;
          else
            image.constants_.push_back(extent);
        }
        return 0;
      },
      this);
}

bool Image::is_constant(std::uint64_t address, std::uint64_t size) const {
  return std::ranges::any_of(constants_, [&](Extent it) { return it.holds(address, size); });
}

std::string Image::frame_text(std::uint64_t address) const {
  if (debugging_ == nullptr || !is_constant(address, 1)) return {};
  int line = 0;
  const char* file = dwfl_lineinfo(dwfl_module_getsrc(debugging_, address), nullptr, &line, nullptr,
                                   nullptr, nullptr);
  const char* function = dwfl_module_addrname(debugging_, address);
  if (file == nullptr || function == nullptr || std::string_view(file).contains(stand_in_folder))
    return {};
  // The instrumentation at the start of a block has no line, and belongs to what follows it.
  constexpr std::uint64_t reach = 64;
  for (std::uint64_t ahead = 1; line == 0 && ahead < reach; ++ahead)
    dwfl_lineinfo(dwfl_module_getsrc(debugging_, address + ahead), nullptr, &line, nullptr, nullptr,
                  nullptr);
  return fmt::format("{} ({}:{})", function, std::filesystem::path(file).filename().string(), line);
}

std::string_view Image::stack_text(std::span<const std::uint64_t> addresses) {
  const auto [entry, is_new] =
      stacks_.try_emplace(XXH3_64bits(addresses.data(), addresses.size_bytes()));
  std::string& text = entry->second;
  if (!is_new) return text;
  for (const std::uint64_t address : addresses)
    if (const std::string frame = frame_text(address); !frame.empty())
      text.append(text.empty() ? "" : Note::frame_separator).append(frame);
  return text;
}

}  // namespace fabscope::driver
