// The two files in /dev/infiniband: librdmacm writes to one, and UCX wants to see the other.

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstdarg>
#include <cstring>

#include "app/host/libraries/shim/interpose.h"

namespace fabscope::shim {
namespace {

constexpr const char* cm_path = "/dev/infiniband/rdma_cm";
constexpr const char* any_character_device = "/dev/null";

/// By descriptor, the inode of the socket that was last opened as the connection manager's device.
constinit std::array<std::atomic<ino_t>, 1U << 16U> cm_inodes{};

bool is_path(const char* path, const char* wanted) {
  return path != nullptr && std::strcmp(path, wanted) == 0;
}

const char* stand_in_for(const char* path) {
  return is_path(path, "/dev/infiniband/" FABSCOPE_VERBS_NODE) ? any_character_device : path;
}

ino_t socket_inode(int descriptor) {
  struct stat status{};
  return fstatat(descriptor, "", &status, AT_EMPTY_PATH) == 0 && S_ISSOCK(status.st_mode)
             ? status.st_ino
             : 0;
}

bool is_cm_device(int descriptor) {
  const auto index = static_cast<std::size_t>(descriptor);
  if (index >= cm_inodes.size() || cm_inodes[index] == 0) return false;
  // It may have been closed, and its number used again.
  if (cm_inodes[index] != socket_inode(descriptor)) cm_inodes[index] = 0;
  return cm_inodes[index] != 0;
}

template <auto Ours>
int open_with(const char* name, const char* path, int flags, va_list rest) {
  if (const Hooks* verbs = is_path(path, cm_path) ? hooks() : nullptr) {
    const int descriptor = verbs->open_cm_device();
    if (const auto index = static_cast<std::size_t>(descriptor); index < cm_inodes.size())
      cm_inodes[index] = socket_inode(descriptor);
    return descriptor;
  }
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  return next<Ours>(name)(path, flags, has_mode ? va_arg(rest, mode_t) : 0);
}

/// On a machine with real RDMA, librdmacm expects the numbers of the real device.
int stat_cm_device(struct stat* status) {
  return fstatat(AT_FDCWD, cm_path, status, 0) == 0
             ? 0
             : fstatat(AT_FDCWD, any_character_device, status, 0);
}

/// Signal handlers write, and must not be the first to look it up.
[[gnu::constructor]] void find_write() { next<write_file>("write"); }

}  // namespace

// NOLINTBEGIN(cert-dcl50-cpp, modernize-avoid-variadic-functions): the C library's are so.
int open_file(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = open_with<open_file>("open", path, flags, rest);
  va_end(rest);
  return descriptor;
}

int open_file64(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = open_with<open_file64>("open64", path, flags, rest);
  va_end(rest);
  return descriptor;
}
// NOLINTEND(cert-dcl50-cpp, modernize-avoid-variadic-functions)

ssize_t write_file(int descriptor, const void* bytes, std::size_t size) {
  return (is_cm_device(descriptor) ? hooks()->write_cm_device : next<write_file>("write"))(
      descriptor, bytes, size);
}

int stat_descriptor(int descriptor, struct stat* status) {
  return is_cm_device(descriptor) ? stat_cm_device(status)
                                  : next<stat_descriptor>("fstat")(descriptor, status);
}

int stat_descriptor64(int descriptor, struct stat* status) {
  return is_cm_device(descriptor) ? stat_cm_device(status)
                                  : next<stat_descriptor64>("fstat64")(descriptor, status);
}

int stat_path(const char* path, struct stat* status) {
  return next<stat_path>("stat")(stand_in_for(path), status);
}

int old_stat_descriptor(int /*version*/, int descriptor, struct stat* status) {
  return is_cm_device(descriptor) ? stat_cm_device(status)
                                  : fstatat(descriptor, "", status, AT_EMPTY_PATH);
}

int old_stat_descriptor64(int version, int descriptor, struct stat* status) {
  return old_stat_descriptor(version, descriptor, status);
}

int old_stat_path(int /*version*/, const char* path, struct stat* status) {
  return fstatat(AT_FDCWD, stand_in_for(path), status, 0);
}

int access_path(const char* path, int mode) {
  return next<access_path>("access")(stand_in_for(path), mode);
}

}  // namespace fabscope::shim
