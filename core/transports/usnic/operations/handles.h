#pragma once

// What a scenario's handles stand for, and the arguments that several operations share.

#include "core/scenario/core_operations.h"
#include "core/transports/usnic/model/endpoint.h"

namespace fabscope::usnic {

template <class T>
struct Handle : Resource {
  Handle(std::shared_ptr<T> target, Subject traced) : object(std::move(target)) {
    subject = traced;
  }
  std::shared_ptr<T> object;
};

struct VectorHandle final : Handle<AddressVector> {
  using Handle::Handle;
  std::vector<std::weak_ptr<Resource>> addresses;
};

struct AddressHandle final : Handle<AddressVector> {
  using Handle::Handle;
  [[nodiscard]] FiAddr value() const { return FiAddr{raw(subject.id)}; }
};

struct EndpointHandle final : Handle<Endpoint> {
  using Handle::Handle;
  std::vector<std::shared_ptr<CompletionQueue>> own_queues;  ///< They close with it.
};

struct RegionHandle final : Handle<Region> {
  using Handle::Handle;
  Device* device = nullptr;
};

template <class T>
[[nodiscard]] T& object_of(const Call& call, std::size_t index) {
  return *call.handle<Handle<T>>(index).object;
}

namespace argument {
using Type = Argument::Type;

[[nodiscard]] constexpr Argument handle(std::string_view name, std::string_view type) {
  return {.name = name, .type = Type::handle, .words = type, .local = true};
}
[[nodiscard]] constexpr Argument optional(Argument required, std::string_view summary) {
  required.summary = summary;
  required.fallback = reference::absent;
  return required;
}

inline constexpr Argument vic = handle("vic", "usnic.vic");
inline constexpr Argument ep = handle("ep", "usnic.endpoint");
inline constexpr Argument av = handle("av", "usnic.av");
inline constexpr Argument cq = handle("cq", "usnic.cq");
inline constexpr Argument eq = handle("eq", "usnic.eq");
inline constexpr Argument mr = handle("mr", "usnic.mr");
inline constexpr Argument info = handle("info", "usnic.info");
inline constexpr Argument dest = handle("dest", "usnic.addr");
inline constexpr Argument buffer = handle("buffer", handle_type::buffer);
inline constexpr Argument remote_vic{.name = "holder",
                                     .type = Type::handle,
                                     .summary = "the VIC with that address",
                                     .words = vic.words};

inline constexpr std::array<std::uint64_t, 2> usual_ports{5000, 5001};
inline constexpr Argument port{.name = "port", .max = UINT16_MAX, .notable = usual_ports};

/// Any of the FI_ flags, by their names in lower case.
[[nodiscard]] constexpr Argument flags(std::string_view name,
                                       std::span<const std::uint64_t> usual) {
  return {.name = name,
          .type = Type::flags,
          .fallback = 0,
          .max = UINT64_MAX,
          .words =
              "- msg - - - - - - read - recv send - - - - - - more - - - - - completion inject "
              "inject_complete transmit_complete - - - - - - - - - - - - - - - - - - - - - - - "
              "local_comm remote_comm - - local_mr - source msg_prefix selective_completion",
          .notable = usual};
}
}  // namespace argument

[[nodiscard]] std::vector<Operation> setup_operations();
[[nodiscard]] std::vector<Operation> address_operations();
[[nodiscard]] std::vector<Operation> message_operations();
[[nodiscard]] std::vector<Operation> hardware_operations();

}  // namespace fabscope::usnic
