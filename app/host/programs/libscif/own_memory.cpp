#include "app/host/programs/libscif/own_memory.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <mutex>
#include <sstream>

#include "app/host/programs/client/client.h"

namespace fabscope::client {
namespace {

/// A line of /proc/self/maps.
struct Area {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  int protection = 0;
  bool in_window_file = false;
  bool in_other_shared_file = false;
  void* copy = nullptr;  ///< During a fork.
};

struct WindowFile {
  std::mutex mutex;
  wire::File file;
  ino_t inode = 0;
  std::vector<Area> forking;
  std::vector<Area> replaced;
};

WindowFile& window_file() {
  static auto* const own = new WindowFile;
  return *own;
}

std::size_t whole_pages(std::size_t size) {
  return (size + scif_page_size - 1) / scif_page_size * scif_page_size;
}

/// The parts of the range that are mapped.
std::vector<Area> areas_in(std::uint64_t start, std::uint64_t end) {
  std::vector<Area> areas;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    Area area;
    char dash = 0;
    std::string rights;
    std::string device;
    std::string path;
    std::uint64_t offset = 0;
    ino_t inode = 0;
    std::istringstream(line) >> std::hex >> area.start >> dash >> area.end >> rights >> offset >>
        device >> std::dec >> inode >> path;
    if (area.end <= start || area.start >= end) continue;
    area.protection = (rights.contains('r') ? PROT_READ : 0) |
                      (rights.contains('w') ? PROT_WRITE : 0) |
                      (rights.contains('x') ? PROT_EXEC : 0);
    area.in_window_file =
        rights.contains('s') && inode == window_file().inode && offset == area.start;
    area.in_other_shared_file = rights.contains('s') && !area.in_window_file && path != "/dev/zero";
    area.start = std::max(area.start, start);
    area.end = std::min(area.end, end);
    areas.push_back(area);
  }
  return areas;
}

/// The copies are made first, since afterwards the parent's stores would reach the child.
void before_fork() {
  WindowFile& own = window_file();
  own.mutex.lock();
  if (!own.file) return;
  for (Area& area : areas_in(0, UINT64_MAX)) {
    if (!area.in_window_file || (area.protection & PROT_READ) == 0) continue;
    const std::size_t size = area.end - area.start;
    area.copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area.copy != MAP_FAILED) own.forking.push_back(area);
  }
  for (const Area& area : own.forking)
    std::memcpy(area.copy, pointer(area.start), area.end - area.start);
}

void after_fork_in_parent() {
  WindowFile& own = window_file();
  for (const Area& area : own.forking) munmap(area.copy, area.end - area.start);
  own.forking.clear();
  own.mutex.unlock();
}

void after_fork_in_child() {
  WindowFile& own = window_file();
  for (const Area& area : own.forking) {
    const std::size_t size = area.end - area.start;
    mprotect(area.copy, size, area.protection);
    mremap(area.copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, pointer(area.start));
  }
  own.forking.clear();
  own.file = {};
  own.inode = 0;
  own.mutex.unlock();
}

bool open_window_file(WindowFile& own) {
  constexpr off_t address_space_size = off_t{1} << 48U;
  [[maybe_unused]] static const int registered =
      pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  if (own.file) return true;
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return false;
  wire::File file(memfd_create("scif-windows", MFD_CLOEXEC));
  struct stat status{};
  if (!file || ftruncate(file.get(), address_space_size) != 0 || fstat(file.get(), &status) != 0 ||
      call(wire::share, {}, {}, file.get()).result != 0)
    return false;
  own.file = std::move(file);
  own.inode = status.st_ino;
  return true;
}

bool move_to(const wire::File& file, const Area& area) {
  for (std::uint64_t next = area.start; next < area.end;) {
    const ssize_t count =
        pwrite(file.get(), pointer(next), area.end - next, static_cast<off_t>(next));
    if (count <= 0) return false;
    next += number(count);
  }
  return mmap(pointer(area.start), area.end - area.start, area.protection, MAP_SHARED | MAP_FIXED,
              file.get(), static_cast<off_t>(area.start)) != MAP_FAILED;
}

}  // namespace

bool is_usable(const void* address, std::size_t size, bool written) {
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
  if (!is_usable(address, size, written)) return Access::faults;
  WindowFile& own = window_file();
  const std::scoped_lock lock(own.mutex);
  if (!open_window_file(own)) return Access::usable;
  const std::vector<Area> areas = areas_in(number(address), number(address) + size);
  const bool shared = !areas.empty() && std::ranges::all_of(areas, [&](const Area& area) {
    return area.in_window_file || (!area.in_other_shared_file && move_to(own.file, area));
  });
  return shared ? Access::shareable : Access::usable;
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
