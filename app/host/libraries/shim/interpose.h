#pragma once

#include <dlfcn.h>
#include <ifaddrs.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <atomic>

#include "app/host/libraries/shim/hooks.h"

/// Declares our function of that name. Its C++ name is another, so that it need not agree with the
/// C library's headers about `noexcept` and fortification.
#define FABSCOPE_REPLACES(name) __asm__(#name) __attribute__((visibility("default")))

namespace fabscope::shim {

int bind_socket(int socket, const sockaddr* address, socklen_t size) FABSCOPE_REPLACES(bind);
int connect_socket(int socket, const sockaddr* address, socklen_t size) FABSCOPE_REPLACES(connect);
ssize_t send_to(int socket, const void* bytes, std::size_t count, int flags,
                const sockaddr* address, socklen_t size) FABSCOPE_REPLACES(sendto);
ssize_t send_message(int socket, const msghdr* message, int flags) FABSCOPE_REPLACES(sendmsg);
int own_name(int socket, sockaddr* address, socklen_t* size) FABSCOPE_REPLACES(getsockname);
int peer_name(int socket, sockaddr* address, socklen_t* size) FABSCOPE_REPLACES(getpeername);
int accept_plain(int socket, sockaddr* address, socklen_t* size) FABSCOPE_REPLACES(accept);
int accept_with(int socket, sockaddr* address, socklen_t* size, int flags)
    FABSCOPE_REPLACES(accept4);
int list_interfaces(ifaddrs** list) FABSCOPE_REPLACES(getifaddrs);
void free_interfaces(ifaddrs* list) FABSCOPE_REPLACES(freeifaddrs);

int open_file(const char* path, int flags, ...) FABSCOPE_REPLACES(open);
int open_file64(const char* path, int flags, ...) FABSCOPE_REPLACES(open64);
ssize_t write_file(int descriptor, const void* bytes, std::size_t size) FABSCOPE_REPLACES(write);
int stat_descriptor(int descriptor, struct stat* status) FABSCOPE_REPLACES(fstat);
int stat_descriptor64(int descriptor, struct stat* status) FABSCOPE_REPLACES(fstat64);
int stat_path(const char* path, struct stat* status) FABSCOPE_REPLACES(stat);
int access_path(const char* path, int mode) FABSCOPE_REPLACES(access);
// A program calls these in place of `fstat` and `stat` if it was built for a glibc before 2.33.
int old_stat_descriptor(int version, int descriptor, struct stat* status)
    FABSCOPE_REPLACES(__fxstat);
int old_stat_descriptor64(int version, int descriptor, struct stat* status)
    FABSCOPE_REPLACES(__fxstat64);
int old_stat_path(int version, const char* path, struct stat* status) FABSCOPE_REPLACES(__xstat);

/// The function that `Ours` stands in front of.
template <auto Ours>
auto next(const char* name) {
  static constinit std::atomic<void*> found = nullptr;
  if (found == nullptr) found = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(Ours)>(found.load());
}

/// Null unless our libibverbs is in the process.
inline const Hooks* hooks() {
  static constinit std::atomic<const Hooks*> found = nullptr;
  if (found != nullptr) return found;
  if (void* library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
    found = static_cast<const Hooks*>(dlsym(library, "fabscope_verbs_hooks"));
    dlclose(library);
  }
  return found;
}

}  // namespace fabscope::shim
