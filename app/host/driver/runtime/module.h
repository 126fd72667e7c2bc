#pragma once

#include "app/host/driver/runtime/kernel.h"

namespace fabscope::driver {

class Module;

/// An open file, an area that maps one, or a registered region. Each process that has it knows it
/// by an address in the kernel. The handle stays good for a call, which then fails as it would for
/// a program.
struct Possession final : Resource {
  /// In the order in which an exit lets go of them.
  enum class Type : std::uint8_t { area, region, file };

  Possession(Module& owner, Type kind) : module(owner), type(kind) {}

  Module& module;
  Type type;
  std::map<std::size_t, std::uint64_t> addresses;  ///< By process.
};

/// A user's driver in one run, from its loading to its unloading, and what processes hold of it.
class Module final : public Resource {
 public:
  static constexpr std::string_view type_name = "driver.module";

  struct Options {
    std::string_view name;
    bool needs_callbacks = true;
    std::uint64_t spin_limit = 0;
    std::span<const Member> parameters;
  };

  Module(Image& image, nvp2p::Provider& gpu, const Options& options);

  Kernel& kernel() { return kernel_; }

  /// Waits for the module's init function. Gives the caller's process, or nothing unless the module
  /// is loaded.
  Task<std::optional<std::size_t>> enter(Caller caller);
  /// Makes the handle for what an entry has given.
  ResourcePtr keep(std::string_view name, std::size_t process, Possession::Type type,
                   std::uint64_t address);
  /// -EBADF if the process does not have it.
  Task<std::int64_t> let_go(Possession& possession, std::size_t process);
  Task<> bequeath(std::size_t parent, Process& child);
  Task<std::int64_t> unload();

  void on_threads_ended() override;
  void discard_tasks() override { kernel_.threads.discard(); }

 private:
  enum class Phase : std::uint8_t { loading, loaded, gone };
  struct Exit;

  Task<> load(std::span<const Member> parameters);
  Task<bool> set_parameter(const Member& parameter);
  Task<> complain_of_unknown(const Member& parameter);
  std::size_t admit(ObjectId id, Process* process);
  Task<> let_go_of_all(std::size_t process);
  Task<> finish();

  nvp2p::Provider& gpu_;
  Kernel kernel_;
  Phase phase_ = Phase::loading;
  WaitQueue load_waiters_;
  std::vector<std::shared_ptr<Possession>> possessions_;
  std::set<std::size_t> admitted_;
  std::size_t exit_count_ = 0;  ///< Of processes that are letting go.
  bool finishing_ = false;
};

}  // namespace fabscope::driver
