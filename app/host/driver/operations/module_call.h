#pragma once

// What the operations that call into a module share.

#include <cerrno>

#include "app/host/driver/runtime/members.h"
#include "app/host/driver/runtime/module.h"
#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::driver {

namespace arguments = nvp2p::arguments;

/// The caller's place in the module.
struct Visit {
  Module& module;
  Kernel& kernel;
  std::size_t process;
  std::uint64_t address;  ///< Of the call's possession, if it is on one.
};

/// A call into the module, which `run_in` makes once the caller has entered it.
struct ModuleCall : Arguments {
  /// Makes the handle for what an entry gives, or else passes its error on.
  Task<std::int64_t> make(Visit visit, Possession::Type type, fabscope_entry entry,
                          Fiber::Arguments values, std::uint64_t size = 0) const {
    const std::int64_t address = co_await visit.kernel.call(entry, values);
    if (address < 0) co_return address;
    give(visit.module.keep(name(), visit.process, type,
                           {static_cast<std::uint64_t>(address), size}));
    co_return 0;
  }

  [[nodiscard]] std::uint64_t member(std::string_view called, Kernel& kernel) const {
    return value_of(call(), called, kernel).value_or(0);
  }
};

struct OnModule : ModuleCall {
  Module* module = take(arguments::local("module"));

  Task<std::int64_t> run(this const auto& self) {
    const std::optional<std::size_t> process = co_await self.module->enter(self.caller());
    if (!process) co_return -ENODEV;
    co_return co_await self.run_in({*self.module, self.module->kernel(), *process, 0});
  }
};

inline constexpr Argument file_argument{.name = "file", .words = "driver.file", .local = true};
inline constexpr Argument area_argument{.name = "area", .words = "driver.area", .local = true};
inline constexpr Argument dma_buf_argument{
    .name = "dma_buf", .words = Possession::dma_buf_type_name, .local = true};
inline constexpr Argument region_argument{
    .name = "region", .words = "driver.region", .local = true};

/// The caller's process has to hold it.
template <const Argument& Held>
struct OnPossession : ModuleCall {
  Possession* possession = take(Held);

  Task<std::int64_t> run(this const auto& self) {
    Module& module = self.possession->module;
    const std::optional<std::size_t> process = co_await module.enter(self.caller());
    if (!process || !self.possession->processes.contains(*process)) co_return -EBADF;
    co_return co_await self.run_in(
        {module, module.kernel(), *process, self.possession->place.start});
  }
};

template <class T>
void check_named(const Scenario& scenario, const Statement& statement) {
  check_values(scenario, statement, T::members);
}

/// The module's declaration, and all calls but ioctls.
std::vector<Operation> call_operations();
std::vector<Operation> ioctl_operations();

}  // namespace fabscope::driver
