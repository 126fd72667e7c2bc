#pragma once

#include "core/base/range_index.h"
#include "core/base/used_ranges.h"
#include "core/transports/nvp2p/model/objects.h"

namespace fabscope::nvp2p {

inline constexpr std::string_view arm_failure_defect = "nvp2p.arm-failure-double-free";
inline constexpr std::string_view late_put_defect = "nvp2p.late-put-reads-table";

/// Who asks for a pin.
struct Requester {
  ObjectId process = ObjectId::none;  ///< The calling thread's tgid.
  Subject holder;                     ///< The object that has to release it.
  std::string_view name = "pin";
};

/// A GPU and its driver, which provides `nv-p2p.h` to other drivers and memory to applications.
/// Each function is called on a thread of the machine, traces itself, and gives 0 or a negative
/// errno. Other threads may run wherever one takes the API lock. References and spans have to last
/// until the call returns.
class Provider : Immovable {
 public:
  static constexpr std::uint64_t bar1_reserved = 36U << 20U;
  static constexpr GpuAddress first_address{0x7f00'0000'0000};
  static constexpr GpuAddress end_of_addresses{0x8000'0000'0000};
  static constexpr std::uint64_t max_allocation_size = std::uint64_t{4} << 30U;

  enum class Order : std::uint8_t { oldest_first, newest_first };
  struct Options {
    Profile profile = Profile::current;
    PageSize page_size = PageSize::kib64;
    std::uint64_t bar1_size = 256U << 20U;  ///< At least `bar1_reserved`.
    bool coherent = false;                  ///< It has a coherent link to the processor.
    Order revocation = Order::oldest_first;
  };

  Provider(Machine& owner, Node& home, std::string_view name, const Options& chosen);
  ~Provider() override;

  Machine& machine;
  Node& node;
  const Options options;
  const Subject subject;

  [[nodiscard]] std::uint64_t page_bytes() const { return bytes_in(options.page_size); }
  [[nodiscard]] const Window& bar1() const { return bar1_; }

  // `nv-p2p.h`, without the prefix `nvidia_p2p_`. A null pointer, or no bytes, stand for NULL.

  Task<int> init_mapping(Token token, MutableBytes parameters, Callback on_destroy);
  Task<int> destroy_mapping(Token token);
  /// Sets `table` before the callback can run, which may be before it returns. Null on failure.
  Task<int> get_pages(const Requester& requester, Token token, VaSpace va_space, GpuAddress address,
                      std::uint64_t length, PinPtr& table, Callback on_free);
  Task<int> put_pages(ObjectId process, Token token, VaSpace va_space, GpuAddress address,
                      const PinPtr& table);
  int free_page_table(const PinPtr& table);
  Task<int> get_pages_persistent(const Requester& requester, GpuAddress address,
                                 std::uint64_t length, PinPtr& table, std::uint32_t flags);
  Task<int> put_pages_persistent(GpuAddress address, const PinPtr& table, std::uint32_t flags);
  Task<int> dma_map_pages(PciDevice peer, const PinPtr& table, DmaMappingPtr& mapping);
  Task<int> dma_unmap_pages(PciDevice peer, const PinPtr& table, const DmaMappingPtr& mapping);
  int free_dma_mapping(const DmaMappingPtr& mapping);

  // What applications do.

  struct MemoryRequest {
    std::string_view name;
    std::uint64_t size = 0;
    GpuAddress address{};  ///< 0 for the lowest that the process has free.
    VaSpace va_space = Context::first_va_space;
  };

  Task<int> create_context(ObjectId process, Link link, std::string_view name, ContextPtr& context);
  /// Gives the new space's number.
  static int add_va_space(Context& context);
  /// Revokes its pins and frees its memory, unless its process's exit has done so.
  Task<int> destroy_context(const ContextPtr& context);
  Task<int> allocate(const ContextPtr& context, const MemoryRequest& request,
                     AllocationPtr& allocation);
  Task<int> free(const AllocationPtr& allocation);
  /// The process closes the GPU's file. A kernel thread tears its contexts down, so this races
  /// with whatever a client does at exit.
  void begin_exit(ObjectId process);
  Task<> await_exit(ContextPtr context);

  /// The GPU falls off the bus, or comes back.
  void set_lost(bool lost);
  /// Drops what the kernel thread is doing, at the end of a run.
  void discard_tasks() { worker_.discard(); }

 private:
  struct Get {
    Requester requester;
    Token token{};
    VaSpace va_space{};
    GpuAddress address{};
    std::uint64_t length = 0;
    bool persistent = false;
    bool forces_bar1 = false;
    Registration on_free;
  };
  /// The arrays in which the provider's core returns addresses and registers.
  using Scratch = std::array<BlockPtr, 2>;

  // In provider.cpp.
  [[nodiscard]] bool legacy() const { return options.profile == Profile::legacy; }
  static Task<int> at_once(int result);
  Task<int> traced(Event call, Task<int> body);
  int traced_at_once(const Event& call, const std::function<int()>& body);
  /// Runs one of the two under the API lock.
  Task<int> locked(Task<int> body);
  Task<int> locked(std::function<int()> body);
  /// Lets other threads run first, as taking any other lock would.
  Task<int> unlocked(std::function<int()> body);
  [[nodiscard]] Registration registration_of(Callback callback) const;
  Task<> call_back(Registration& registration, std::string_view name);
  void remove(Registration& registration, std::string_view name);
  [[nodiscard]] ContextPtr find_context(Token token) const;

  // In provider_memory.cpp.
  int add_context(ObjectId process, Link link, std::string_view name, ContextPtr& context);
  int add_allocation(const ContextPtr& context, const MemoryRequest& request,
                     AllocationPtr& allocation);
  /// Those of any process that are not freed and may overlap the range, by address and age.
  [[nodiscard]] std::vector<Allocation*> allocations_near(std::uint64_t address,
                                                          std::uint64_t size) const;
  [[nodiscard]] std::vector<AllocationPtr> allocations_of(const Context& context) const;
  Task<int> tear_down(ContextPtr context);
  Task<int> close(ContextPtr context);
  Task<> close_files();
  Task<int> withdraw(AllocationPtr allocation);
  void release_if_unused(Allocation& allocation);

  // In provider_get.cpp.
  [[nodiscard]] int check_arguments(const Get& request) const;
  Task<int> get(Get request, PinPtr& table);
  bool allocate_table(Pin& pin, Scratch& scratch);
  bool allocate_pages(Pin& pin);
  void free_scratch(const Scratch& scratch);
  Task<int> get_in_one_half(Get& request, PinPtr pin, Scratch& scratch);
  Task<int> get_in_two_halves(Get& request, PinPtr pin, Scratch& scratch);
  int find_by_token(const Get& request, std::uint64_t length, Allocation*& found) const;
  int find_by_process(const Get& request, std::uint64_t length, Allocation*& found) const;
  int admit(const Get& request, const PinPtr& pin);
  int arm(Get& request, Pin& pin);
  void fill_table(const Pin& pin);
  void fill_pages(const Pin& pin);

  // In provider_put.cpp.
  Task<int> put(ObjectId process, Token token, PinPtr pin);
  int release_if_found(ObjectId process, Token token, Pin& pin);
  Task<int> put_persistent(PinPtr pin, std::uint32_t flags);
  void read_table(const Pin& pin);
  Task<> revoke_pins(AllocationPtr allocation);
  Task<> revoke(PinPtr pin);
  void end_pin(Pin& pin, std::string_view state);
  void free_table(Pin& pin);

  // In provider_mappings.cpp.
  Task<int> initialise(Token token, MutableBytes parameters, Registration on_destroy);
  int set_up_mailboxes(Token token, MutableBytes parameters, Registration& on_destroy);
  Task<int> uninitialise(Token token);
  Task<int> map_for(PciDevice peer, PinPtr pin, DmaMappingPtr& mapping);
  int add_mapping(PciDevice peer, Pin& pin, DmaMappingPtr& mapping);
  int remove_mapping(Pin& pin, const DmaMappingPtr& mapping);
  void free_mapping(DmaMapping& mapping);

  Tracer& tracer_;
  Window bar1_;
  std::optional<Window> coherent_window_;
  Lock api_lock_;
  ObjectId lock_holder_ = ObjectId::none;
  Seq locking_call_ = Seq::none;  ///< The call that holds the lock, and causes what it revokes.
  bool lost_ = false;
  std::uint64_t token_count_ = 0;
  std::map<Token, ContextPtr> contexts_;
  std::multimap<GpuAddress, AllocationPtr> allocations_;
  // Of those that are not freed.
  RangeIndex<Allocation*> allocation_index_;
  std::map<ObjectId, UsedRanges> used_addresses_;  ///< By process.
  std::deque<ContextPtr> exiting_;
  WaitQueue exit_waiters_;
  Thread worker_;
};

}  // namespace fabscope::nvp2p
