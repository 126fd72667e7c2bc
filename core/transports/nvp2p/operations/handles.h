#pragma once

// What scenarios hold of the provider and the reference client.

#include <algorithm>

#include "core/scenario/core_operations.h"
#include "core/transports/nvp2p/model/client.h"

namespace fabscope::nvp2p {

namespace handle_types {
inline constexpr std::string_view gpu = "nvp2p.gpu";
inline constexpr std::string_view context = "nvp2p.context";
inline constexpr std::string_view memory = "nvp2p.memory";
inline constexpr std::string_view table = "nvp2p.table";
inline constexpr std::string_view mapping = "nvp2p.mapping";
inline constexpr std::string_view client = "nvp2p.client";
inline constexpr std::string_view region = "nvp2p.region";
}  // namespace handle_types

struct GpuHandle final : Resource {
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
  PointerHandle(const PointerHandle&) = delete;
  PointerHandle& operator=(const PointerHandle&) = delete;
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

using MemoryHandle = PointerHandle<Allocation>;

/// The handle has to be of the type `memory`.
[[nodiscard]] const Allocation& allocation_of(const Resource& handle);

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

/// The size at `index`, where 0 means all that `total` has from the offset before it.
[[nodiscard]] inline std::uint64_t size_or_rest(const Call& call, std::size_t index,
                                                std::uint64_t total) {
  return call.values[index] != 0 ? call.values[index]
                                 : total - std::min(total, call.values[index - 1]);
}

namespace arguments {

/// Generated runs keep to a few pages, on which pins overlap often.
inline constexpr std::uint64_t unit = bytes_in(PageSize::kib64);
inline constexpr auto page_multiples = std::to_array<std::uint64_t>({unit, 2 * unit, 3 * unit});
inline constexpr std::uint64_t max_access_size = 64U << 20U;

[[nodiscard]] constexpr Argument handle(std::string_view name, std::string_view type) {
  return {.name = name, .type = Argument::Type::handle, .words = type, .local = true};
}
[[nodiscard]] constexpr Argument word(std::string_view name, std::string_view summary,
                                      std::string_view words, std::uint64_t fallback = 0) {
  return {.name = name,
          .type = Argument::Type::word,
          .summary = summary,
          .fallback = fallback,
          .words = words};
}

inline constexpr Argument gpu = handle("gpu", handle_types::gpu);
inline constexpr Argument memory = handle("memory", handle_types::memory);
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
inline constexpr Argument access = word("access", "", "read write");

}  // namespace arguments

/// Those of an application, those of a client written in the scenario, and the reference client's.
std::vector<Operation> application_operations();
std::vector<Operation> interface_operations();
std::vector<Operation> client_operations();

}  // namespace fabscope::nvp2p
