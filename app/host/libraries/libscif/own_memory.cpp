#include "app/host/libraries/libscif/own_memory.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <mutex>
#include <set>
#include <span>
#include <sstream>

#include "app/host/libraries/client/client.h"
#include "app/host/libraries/client/watchpoints.h"
#include "app/host/libraries/wire/linux_numbers.h"

namespace fabscope::client {
namespace {

/// A line of /proc/self/maps.
struct Area {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  int protection = 0;
  bool in_window_file = false;
  bool in_other_shared_file = false;
  ino_t anonymous_inode = 0;  ///< Of a mapping with MAP_SHARED and MAP_ANONYMOUS.
  bool inherited = true;      ///< By a child of `fork`.
  void* copy = nullptr;       ///< During a fork.

  [[nodiscard]] std::size_t size() const { return end - start; }
};

struct WindowFile {
  std::mutex mutex;
  wire::File file;
  ino_t inode = 0;
  /// Not on the heap, whose pages parent and child still share if they have once been a window.
  std::span<Area> forking;
  std::vector<Area> replaced;
  /// The parts of the file that stand for shared memory, which a child of `fork` must share too.
  std::vector<Area> shared;
};

/// The shared anonymous mappings that a `fork` has given to two processes.
struct ForkedMappings {
  std::mutex mutex;
  std::set<ino_t> inodes;
};

ForkedMappings& forked_mappings() {
  static auto* const own = new ForkedMappings;
  return *own;
}

WindowFile& window_file() {
  static auto* const own = new WindowFile;
  return *own;
}

/// Whether the program has used MADV_DONTFORK. Only `smaps` says where, and it is slow to read.
std::atomic<bool> withholds_pages;

std::size_t whole_pages(std::size_t size) {
  return (size + scif_page_size - 1) / scif_page_size * scif_page_size;
}

Area parse_area(const std::string& line) {
  Area area;
  char dash = 0;
  std::string rights;
  std::string device;
  std::string path;
  std::uint64_t offset = 0;
  ino_t inode = 0;
  std::istringstream(line) >> std::hex >> area.start >> dash >> area.end >> rights >> offset >>
      device >> std::dec >> inode >> path;
  area.protection = (rights.contains('r') ? PROT_READ : 0) |
                    (rights.contains('w') ? PROT_WRITE : 0) |
                    (rights.contains('x') ? PROT_EXEC : 0);
  area.in_window_file =
      rights.contains('s') && inode == window_file().inode && offset == area.start;
  area.in_other_shared_file = rights.contains('s') && !area.in_window_file && path != "/dev/zero";
  if (rights.contains('s') && path == "/dev/zero") area.anonymous_inode = inode;
  return area;
}

/// The parts of the range that are mapped.
std::vector<Area> areas_in(std::uint64_t start, std::uint64_t end) {
  std::vector<Area> areas;
  std::ifstream maps(withholds_pages ? "/proc/self/smaps" : "/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.starts_with("VmFlags:") && !areas.empty())
      areas.back().inherited = !line.contains(" dc");
    // Each window can add two lines, so those before the range are passed over quickly.
    const char* line_end = line.data() + line.size();
    std::uint64_t bound = 0;
    const char* dash = std::from_chars(line.data(), line_end, bound, 16).ptr;
    if (*dash != '-') continue;
    if (bound >= end) break;
    std::from_chars(dash + 1, line_end, bound, 16);
    if (bound <= start) continue;
    Area& area = areas.emplace_back(parse_area(line));
    area.start = std::max(area.start, start);
    area.end = std::min(area.end, end);
  }
  return areas;
}

/// Null if there are none to be had.
void* fresh_pages(std::size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

/// What is left of the areas without the addresses of `cut`.
std::vector<Area> without(const std::vector<Area>& areas, const Area& cut) {
  std::vector<Area> rest;
  for (const Area& area : areas) {
    if (area.start < cut.start) rest.emplace_back(area).end = std::min(area.end, cut.start);
    if (cut.end < area.end) rest.emplace_back(area).start = std::max(area.start, cut.end);
  }
  return rest;
}

void note_forked(const std::vector<Area>& areas) {
  ForkedMappings& forked = forked_mappings();
  const std::scoped_lock lock(forked.mutex);
  for (const Area& area : areas)
    if (area.anonymous_inode != 0 && area.inherited) forked.inodes.insert(area.anonymous_inode);
}

/// To move pages that another process has would part the two.
bool may_move(const Area& area) {
  ForkedMappings& forked = forked_mappings();
  const std::scoped_lock lock(forked.mutex);
  return !area.in_other_shared_file && !forked.inodes.contains(area.anonymous_inode);
}

std::span<Area> list_private_windows() {
  std::vector<Area> areas = areas_in(0, UINT64_MAX);
  note_forked(areas);
  if (!window_file().file) return {};
  std::erase_if(areas, [](const Area& area) {
    return !area.in_window_file || !area.inherited || (area.protection & PROT_READ) == 0;
  });
  for (const Area& shared : window_file().shared) areas = without(areas, shared);
  auto* list =
      areas.empty() ? nullptr : static_cast<Area*>(fresh_pages(areas.size() * sizeof(Area)));
  if (list == nullptr) return {};
  return {list, std::ranges::copy(areas, list).out};
}

/// The copies are made first, since afterwards the parent's stores would reach the child.
void copy_windows_for_child() {
  WindowFile& own = window_file();
  own.forking = list_private_windows();
  for (Area& area : own.forking) {
    area.copy = fresh_pages(area.size());
    if (area.copy != nullptr) std::memcpy(area.copy, pointer(area.start), area.size());
  }
}

void drop_copy(const Area& area) { munmap(area.copy, area.size()); }

void put_copy_in_place(const Area& area) {
  mprotect(area.copy, area.size(), area.protection);
  mremap(area.copy, area.size(), area.size(), MREMAP_MAYMOVE | MREMAP_FIXED, pointer(area.start));
}

template <void (*Dispose)(const Area&)>
void finish_fork() {
  const std::span<Area> areas = std::exchange(window_file().forking, {});
  for (const Area& area : areas)
    if (area.copy != nullptr) Dispose(area);
  if (!areas.empty()) munmap(areas.data(), areas.size_bytes());
}

/// The earliest handlers are the closest to the fork. Any that ran in between could write to the
/// heap, which for the child is then partly its parent's.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork(copy_windows_for_child, finish_fork<drop_copy>, finish_fork<put_copy_in_place>);
}

void leave_parents_file() {
  WindowFile& own = window_file();
  own.file = {};
  own.inode = 0;
  own.shared.clear();
  own.mutex.unlock();
}

bool open_window_file(WindowFile& own) {
  constexpr off_t address_space_size = off_t{1} << 48U;
  // These come after the client's, since a thread that has this mutex may need that one.
  [[maybe_unused]] static const int registered = pthread_atfork(
      [] { window_file().mutex.lock(); }, [] { window_file().mutex.unlock(); }, leave_parents_file);
  if (own.file) return true;
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return false;
  wire::File file(memfd_create("scif-windows", MFD_CLOEXEC));
  struct stat status{};
  if (!file || ftruncate(file.get(), address_space_size) != 0 || fstat(file.get(), &status) != 0 ||
      exchange({wire::share}, file.get()).result != 0)
    return false;
  own.file = std::move(file);
  own.inode = status.st_ino;
  return true;
}

bool move_to(WindowFile& own, const Area& area) {
  const wire::File& file = own.file;
  for (std::uint64_t next = area.start; next < area.end;) {
    const ssize_t count =
        pwrite(file.get(), pointer(next), area.end - next, static_cast<off_t>(next));
    if (count <= 0) return false;
    next += number(count);
  }
  if (mmap(pointer(area.start), area.size(), area.protection, MAP_SHARED | MAP_FIXED, file.get(),
           static_cast<off_t>(area.start)) == MAP_FAILED)
    return false;
  if (!area.inherited) withhold_from_children(pointer(area.start), area.size());
  own.shared = without(own.shared, area);
  if (area.anonymous_inode != 0) own.shared.push_back(area);
  return true;
}

}  // namespace

bool is_usable(const void* address, std::size_t size, bool written) {
  if (is_watched({number(address), size})) return true;
  if (size == 0) return true;
  static const std::uint64_t page = number(sysconf(_SC_PAGESIZE));
  // Before Linux 5.14 a program can only ask whether pages are mapped at all.
  static const bool can_populate = madvise(nullptr, 0, MADV_POPULATE_READ) == 0;
  const std::uint64_t lead = number(address) % page;
  if (size > INT64_MAX) return false;
  void* start = pointer(number(address) - lead);
  if (!can_populate) return msync(start, lead + size, MS_ASYNC) == 0;
  return madvise(start, lead + size, written ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0;
}

Access share_pages(void* address, std::size_t size, bool written) {
  // To move them is no use by the program. The call that follows begins the watch again.
  watch({});
  if (!is_usable(address, size, written)) return Access::faults;
  WindowFile& own = window_file();
  const std::scoped_lock lock(own.mutex);
  if (!open_window_file(own)) return Access::usable;
  const std::vector<Area> areas = areas_in(number(address), number(address) + size);
  const bool shared = !areas.empty() && std::ranges::all_of(areas, [&](const Area& area) {
    return area.in_window_file || (may_move(area) && move_to(own, area));
  });
  return shared ? Access::shareable : Access::usable;
}

void withhold_from_children(void* address, std::size_t size) {
  syscall(SYS_madvise, address, size, MADV_DONTFORK);
}

void note_replacement(void* address, std::size_t size) {
  WindowFile& own = window_file();
  const std::scoped_lock lock(own.mutex);
  for (const Area& area : areas_in(number(address), number(address) + whole_pages(size)))
    if (!area.in_other_shared_file && (area.protection & PROT_WRITE) != 0)
      own.replaced.push_back(area);
}

int unmap_pages(void* address, std::size_t size) {
  WindowFile& own = window_file();
  const std::scoped_lock lock(own.mutex);
  const std::uint64_t start = number(address);
  const std::uint64_t end = start + whole_pages(size);
  // Nothing may be allocated while there is a hole.
  std::vector<Area> kept;
  kept.reserve(2 * own.replaced.size());
  if (munmap(address, size) != 0) return -1;
  for (const Area& area : own.replaced) {
    const std::uint64_t from = std::clamp(start, area.start, area.end);
    const std::uint64_t to = std::clamp(end, area.start, area.end);
    if (from < to && mmap(pointer(from), to - from, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
      return -1;
    if (area.start < from) kept.push_back({area.start, from});
    if (to < area.end) kept.push_back({to, area.end});
  }
  own.replaced = std::move(kept);
  return 0;
}

}  // namespace fabscope::client

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): it is the C library's.
int madvise(void* address, size_t size, int advice) noexcept {
  if (advice == MADV_DONTFORK) fabscope::client::withholds_pages = true;
  return static_cast<int>(syscall(SYS_madvise, address, size, advice));
}
