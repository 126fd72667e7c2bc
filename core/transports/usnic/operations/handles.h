#pragma once

// What a scenario's handles stand for, and the arguments that several operations share.

#include "core/scenario/core_operations.h"
#include "core/transports/usnic/model/endpoint.h"

namespace fabscope::usnic {

template <class T, FixedText Type>
struct Handle : Resource {
  static constexpr std::string_view type_name = Type;

  Handle(std::shared_ptr<T> target, Subject traced) : object(std::move(target)) {
    subject = traced;
  }
  std::shared_ptr<T> object;
};

using DeviceHandle = Handle<Device, "usnic.vic">;
using QueueHandle = Handle<CompletionQueue, "usnic.cq">;
using EventsHandle = Handle<EventQueue, "usnic.eq">;
using InfoHandle = Handle<Info, "usnic.info">;

struct VectorHandle final : Handle<AddressVector, "usnic.av"> {
  using Handle::Handle;
  std::vector<std::weak_ptr<Resource>> addresses;
};

struct AddressHandle final : Handle<AddressVector, "usnic.addr"> {
  using Handle::Handle;
  [[nodiscard]] FiAddr value() const { return FiAddr{raw(subject.id)}; }
};

struct EndpointHandle final : Handle<Endpoint, "usnic.endpoint"> {
  using Handle::Handle;
  std::vector<std::shared_ptr<CompletionQueue>> own_queues;  ///< They close with it.
};

struct RegionHandle final : Handle<Region, "usnic.mr"> {
  using Handle::Handle;
  Device* device = nullptr;
};

namespace argument {

/// A handle of the caller's own node.
[[nodiscard]] constexpr Argument local(std::string_view name) {
  return {.name = name, .local = true};
}

/// One that may be left out.
[[nodiscard]] constexpr Argument optional(std::string_view name, std::string_view summary,
                                          bool harmless) {
  return {.name = name,
          .summary = summary,
          .fallback = reference::absent,
          .local = true,
          .harmless = harmless};
}

inline constexpr Argument remote_vic{.name = "holder", .summary = "the VIC with that address"};
inline constexpr std::array<std::uint64_t, 2> usual_ports{5000, 5001};
inline constexpr Argument port{.name = "port", .max = UINT16_MAX, .notable = usual_ports};

/// Any of the FI_ flags, by their names in lower case.
[[nodiscard]] constexpr Argument flags(std::string_view name,
                                       std::span<const std::uint64_t> usual) {
  return {.name = name,
          .type = Argument::Type::flags,
          .fallback = 0,
          .max = UINT64_MAX,
          .words =
              "- msg - - - - - - read - recv send - - - - - - more - - - - - completion inject "
              "inject_complete transmit_complete - - - - - - - - - - - - - - - - - - - - - - - "
              "local_comm remote_comm - - local_mr - source msg_prefix selective_completion",
          .notable = usual};
}
}  // namespace argument

struct OnDevice : Arguments {
  DeviceHandle* vic = take(argument::local("vic"));

  [[nodiscard]] Device& device() const { return *vic->object; }
};

struct OnEndpoint : Arguments {
  EndpointHandle* ep = take(argument::local("ep"));

  [[nodiscard]] Endpoint& endpoint() const { return *ep->object; }
};

struct OnVector : Arguments {
  VectorHandle* av = take(argument::local("av"));
};

[[nodiscard]] std::vector<Operation> setup_operations();
[[nodiscard]] std::vector<Operation> address_operations();
[[nodiscard]] std::vector<Operation> message_operations();
[[nodiscard]] std::vector<Operation> hardware_operations();

}  // namespace fabscope::usnic
