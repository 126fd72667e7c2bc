#pragma once

// What scenarios hold of the provider and the reference client.

#include <algorithm>

#include "core/scenario/core_operations.h"
#include "core/transports/nvp2p/model/client.h"

namespace fabscope::nvp2p {

struct GpuHandle final : Resource {
  static constexpr std::string_view type_name = "nvp2p.gpu";

  GpuHandle(Machine& machine, Node& node, std::string_view name, const Provider::Options& options)
      : provider(machine, node, name, options) {
    subject = provider.subject;
  }
  void discard_tasks() override { provider.discard_tasks(); }

  Provider provider;
};

/// A handle that is a pointer's value: passing a stale one is for the provider's rules to judge,
/// so once its object has ended, it stands for the node.
template <class T>
struct PointerHandle : Resource {
  explicit PointerHandle(Provider& gpu) : provider(gpu) {}
  // NOLINTNEXTLINE(portability-template-virtual-member-function): it compiles for every T.
  ~PointerHandle() override {
    if (target) target->on_end = {};
  }

  /// Has to be called once `target` is set.
  void follow() {
    subject = target->ended ? provider.node.subject : target->subject;
    target->on_end = [this] { subject = provider.node.subject; };
  }

  Provider& provider;
  std::shared_ptr<T> target;
};

/// A size in a scenario is 0 for all that `total` has from the offset on.
[[nodiscard]] constexpr std::uint64_t size_or_rest(std::uint64_t size, std::uint64_t offset,
                                                   std::uint64_t total) {
  return size != 0 ? size : total - std::min(total, offset);
}

struct MemoryHandle final : PointerHandle<Allocation> {
  static constexpr std::string_view type_name = "nvp2p.memory";
  using PointerHandle::PointerHandle;

  [[nodiscard]] GpuAddress address_at(std::uint64_t offset) const {
    return GpuAddress{raw(target->address()) + offset};
  }
  [[nodiscard]] std::uint64_t size() const { return target->block->size(); }
};

/// The tgid of a caller. The threads that are in no process share one.
[[nodiscard]] inline ObjectId process_of(const Caller& caller) {
  return caller.process == nullptr ? caller.node->subject.id : caller.process->subject.id;
}

/// True while the handles of the caller's ended process are being released.
[[nodiscard]] inline bool at_exit(const Caller& caller) {
  // A callback would wait for what the process has lent to another transport, and has yet to
  // release.
  return caller.process != nullptr && caller.process->running_thread_count == 0 &&
         std::ranges::all_of(caller.process->holdings, [](const Process::Holding& it) {
           return it.resource->released || it.consumer->transport == transport_name ||
                  it.consumer->transport == core_transport;
         });
}

namespace arguments {

/// Generated runs keep to a few pages, on which pins overlap often.
inline constexpr std::uint64_t unit = bytes_in(PageSize::kib64);
inline constexpr auto page_multiples = std::to_array<std::uint64_t>({unit, 2 * unit, 3 * unit});
inline constexpr std::uint64_t max_access_size = 64U << 20U;

/// A handle that has to belong to the caller's node.
[[nodiscard]] constexpr Argument local(std::string_view name) {
  return {.name = name, .local = true};
}

inline constexpr Argument pin_offset{.name = "offset",
                                     .fallback = 0,
                                     .max = UINT64_MAX,
                                     .usual_max = unit,
                                     .stress = 4 * unit,
                                     .notable = page_multiples};
inline constexpr Argument pin_size{.name = "bytes",
                                   .summary = "0 for all the rest",
                                   .fallback = 0,
                                   .max = UINT64_MAX,
                                   .usual_max = 2 * unit,
                                   .stress = 8 * unit,
                                   .notable = page_multiples};
inline constexpr Argument access_offset{.name = "offset", .fallback = 0, .usual_max = unit};
inline constexpr Argument access_size{
    .name = "bytes", .fallback = 64, .min = 1, .max = max_access_size, .usual_max = 4096};
inline constexpr Argument access{.name = "access", .fallback = 0, .words = "read write"};

}  // namespace arguments

struct OnGpu : Arguments {
  GpuHandle* gpu = take(arguments::local("gpu"));
};

/// Those of an application, those of a client written in the scenario, and the reference client's.
std::vector<Operation> application_operations();
std::vector<Operation> interface_operations();
std::vector<Operation> client_operations();

}  // namespace fabscope::nvp2p
