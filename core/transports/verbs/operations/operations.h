#pragma once

// What the operations of scenarios share.

#include "core/hosting/service.h"
#include "core/scenario/core_operations.h"
#include "core/transports/verbs/model/queue_pair.h"

namespace fabscope::verbs {

/// An adapter as a scenario declares it. All its threads share one context.
struct Hca final : Adapter, ServiceProvider {
  Hca(Machine& owner, Node& home, Switch& lan, std::string_view device_name, std::uint64_t mtu);
  std::unique_ptr<Service> serve(Node& host) override;

  const std::shared_ptr<Context> context;
};

/// A handle of the caller's own node.
[[nodiscard]] constexpr Argument own_handle(std::string_view name) {
  return {.name = name, .local = true};
}
[[nodiscard]] constexpr Argument optional_handle(std::string_view name, std::string_view summary,
                                                 bool is_local = true) {
  return {.name = name,
          .summary = summary,
          .fallback = reference::absent,
          .local = is_local,
          .harmless = true};
}
[[nodiscard]] constexpr Argument count_argument(std::string_view name, std::uint64_t fallback,
                                                std::uint64_t usual_max) {
  return {.name = name,
          .fallback = fallback,
          .usual_min = 1,
          .usual_max = usual_max,
          .stress = 4 * usual_max};
}
inline constexpr std::uint32_t usual_qkey = 0x1111;
inline constexpr Argument mtu_argument{
    .name = "mtu", .fallback = 4, .words = "256 512 1024 2048 4096"};

inline constexpr Argument outside_host_argument{.name = "host",
                                                .summary = "the N of its address 192.0.2.N",
                                                .min = 1,
                                                .max = Switch::max_hosts};

/// The base of an operation that makes an object.
struct Maker : Arguments {
  [[nodiscard]] Naming naming_on(const Adapter& adapter) const { return {adapter.subject, name()}; }
  template <class T>
  [[nodiscard]] std::int64_t hand_over(const Made<T>& made) const {
    give(made.object);
    return made.error;
  }
};

template <class T>
struct DestroyObject : Arguments {
  T* object = take(own_handle("object"));

  [[nodiscard]] std::int64_t run() const { return object->destroy(); }
};

template <class T>
[[nodiscard]] Operation destroyer(std::string_view name, std::string_view summary) {
  return operation<DestroyObject<T>>({.name = name, .summary = summary, .consumes = true});
}

[[nodiscard]] std::vector<Operation> setup_operations();
[[nodiscard]] std::vector<Operation> queue_pair_operations();
[[nodiscard]] std::vector<Operation> work_operations();
[[nodiscard]] std::vector<Operation> cm_operations();
/// Those whose peer is on a wire, and so has no handle.
[[nodiscard]] Operation connect_outside_operation();
[[nodiscard]] Operation dial_outside_operation();
[[nodiscard]] Operation post_outside_operation();

}  // namespace fabscope::verbs
