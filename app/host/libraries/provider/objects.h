#pragma once

// The provider's objects. Each is libfabric's structure and the id of the machine's.

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <array>
#include <atomic>
#include <bit>

#include "app/host/libraries/client/client.h"
#include "core/transports/usnic/hosted/calls.h"

namespace fabscope::provider {

using client::call;
using client::number;
using client::pointer;
namespace calls = usnic::calls;

/// What has to stay open for as long as anything that was opened in it.
struct Parent {
  std::atomic<int> child_count = 0;
  std::uint32_t api_version = 0;
  std::uint32_t address_format = 0;
};

struct Remote {
  std::uint64_t id = 0;
  Parent* parent = nullptr;
};

struct Fabric : fid_fabric, Parent {};
struct Domain : fid_domain, Parent, Remote {};

/// The object whose first member is that.
template <class T, class Base>
[[nodiscard]] T& own(fid* handle) {
  return static_cast<T&>(*reinterpret_cast<Base*>(handle));
}

/// A table of operations that all answer -FI_ENOSYS, since a null one would crash its caller.
template <class Operations>
[[nodiscard]] Operations unsupported() {
  ssize_t (*const refuse)() = [] { return ssize_t{-FI_ENOSYS}; };
  std::array<std::uintptr_t, sizeof(Operations) / sizeof(refuse)> slots{};
  slots.fill(reinterpret_cast<std::uintptr_t>(refuse));
  slots[0] = sizeof(Operations);
  return std::bit_cast<Operations>(slots);
}

/// A table that `Fill` has given the supported operations.
template <class Operations, void (*Fill)(Operations&)>
[[nodiscard]] Operations* table() {
  static Operations operations = [] {
    auto made = unsupported<Operations>();
    Fill(made);
    return made;
  }();
  return &operations;
}

template <class Operations>
[[nodiscard]] Operations* refusing_table() {
  static auto operations = unsupported<Operations>();
  return &operations;
}

[[nodiscard]] inline int status_of(const wire::Message& answer) {
  return static_cast<int>(answer.result);
}

/// Makes our side of what the machine has opened. Null if it has not.
template <class T>
[[nodiscard]] T* adopt(const wire::Message& answer, Parent& parent, const fid& identity) {
  if (answer.result < 0) return nullptr;
  auto* object = new T{};
  object->fid = identity;
  object->id = number(answer.result);
  object->parent = &parent;
  ++parent.child_count;
  return object;
}

template <class T, class Base>
int close_remote(fid* handle) {
  T& object = own<T, Base>(handle);
  if (const int result = status_of(call(calls::Close{.object = object.id})); result != 0)
    return result;
  --object.parent->child_count;
  delete &object;
  return 0;
}

/// The id of a queue or an address vector; 0 for anything else.
[[nodiscard]] std::uint64_t id_of(fid* handle);
[[nodiscard]] std::uint64_t id_of_vector(fid* handle);

/// Counts the calls that may have made an address invalid.
[[nodiscard]] std::atomic<std::uint64_t>& address_removals();

/// The context that the machine keeps for an insert that reports to an event queue.
struct Insertion {
  fid* vector;
  void* context;
};

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** made, void* context);
int open_completion_queue(fid_domain* domain, fi_cq_attr* attr, fid_cq** made, void* context);
int open_event_queue(fid_fabric* fabric, fi_eq_attr* attr, fid_eq** made, void* context);
int open_address_vector(fid_domain* domain, fi_av_attr* attr, fid_av** made, void* context);

}  // namespace fabscope::provider
