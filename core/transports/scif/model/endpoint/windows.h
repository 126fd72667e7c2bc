#pragma once

#include "core/transports/scif/model/driver.h"

namespace fabscope::scif {

/// `struct reg_range_t`: registered memory, its peer's copy of it, or a temporary window.
struct Window {
  Part part = Part::self_window;
  Subject subject;
  Handle handle{};
  Handle counterpart{};  ///< The same window on the other node.
  Endpoint* endpoint = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t page_count = 0;
  std::uint32_t protection = 0;
  std::vector<BusAddress> pages;
  bool listed = false;

  // Where the memory is this node's.
  Exposed memory;
  std::size_t pinned_size = 0;
  bool owns_memory = false;
  OpState registration = OpState::idle;
  OpState unregistration = OpState::idle;

  // A PEER copy.
  Exposed descriptor;
  Exposed lookup;
  std::uint64_t references = 0;
  bool unregistered = false;

  [[nodiscard]] std::uint64_t end() const { return offset + page_count * page_size; }
};

using WindowPtr = std::shared_ptr<Window>;

/// A caller's memory. Without a block, the driver finds some, and frees it afterwards.
struct UserMemory {
  BlockPtr block;
  std::uint64_t offset = 0;
  bool foreign = false;  ///< It is not this node's.
};

struct Range {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Bytes within one page.
struct Run {
  BusAddress address;
  std::uint64_t size;
};

/// What a range of offsets comes to.
struct Lookup {
  struct Extent {
    WindowPtr window;
    Range range;  ///< Counted from the window's start.
  };

  int error = 0;
  std::vector<Extent> extents;

  [[nodiscard]] std::vector<Run> runs() const;
};

/// What `scif_mmap` or `scif_get_pages` gives.
struct Mapping final : Resource {
  static constexpr std::string_view type_name = "scif.mapping";

  Driver* driver = nullptr;
  Peer* peer = nullptr;
  std::shared_ptr<Endpoint> endpoint;
  std::uint64_t life = 0;
  std::uint64_t size = 0;
  std::uint32_t protection = 0;
  Lookup pages;  ///< Empty once revoked.
  std::function<void()> on_revoke;

  /// A processor's accesses. They give 0 or -EFAULT.
  [[nodiscard]] int store(std::uint64_t offset, ByteView bytes) const;
  [[nodiscard]] int load(std::uint64_t offset, MutableBytes bytes) const;
  Task<> unmap();

 private:
  /// Nothing if the access would fault.
  [[nodiscard]] std::optional<std::vector<Run>> runs(Range range, std::uint32_t needed) const;
};

/// An endpoint's registered address space, and its copy of the peer's.
class Windows : Immovable {
 public:
  struct Registration {
    UserMemory memory;
    Range range;
    std::uint32_t protection = 0;
    std::uint32_t flags = 0;
  };

  explicit Windows(Endpoint& endpoint);

  /// `scif_register`: the offset, or a negative errno.
  Task<std::int64_t> register_memory(Registration request);
  Task<std::int64_t> unregister(Range range);
  Task<std::int64_t> map(Range range, std::uint32_t protection, std::string_view name,
                         std::shared_ptr<Mapping>& made);
  static Task<> handle(Driver& driver, Peer& from, Message message);

  [[nodiscard]] Lookup find(Part part, Range range, std::uint32_t protection) const;
  /// Pins memory that the peer never learns of. Gives 0 or a negative errno.
  int make_temporary(const UserMemory& memory, std::uint64_t size, WindowPtr& made);
  /// Unpins and frees the window, when the DMA that is queued has finished.
  void release(const WindowPtr& window);
  /// The same at once, for a window that no DMA uses.
  void destroy(Window& window);

  [[nodiscard]] bool has_own() const { return !own_.empty(); }
  [[nodiscard]] bool empty() const { return live_count_ == 0; }
  /// Before the endpoint is freed.
  void destroy_lock();
  Task<> unregister_all();
  /// The peer's node is gone, and with it every reason to wait for its messages.
  void abandon();

  /// Where the peer polls for the end of a proxy DMA.
  BusAddress remote_proxy_status = BusAddress::none;

 private:
  friend struct Mapping;
  using List = std::map<std::uint64_t, WindowPtr>;

  WindowPtr create(Part part, Range range, std::uint32_t protection);
  int pin(Window& window, const UserMemory& memory, std::uint64_t size);

  void publish(const Window& window) const;
  /// False for a range that leaves the 63 bits of `off_t`.
  [[nodiscard]] bool representable(Range range) const;
  [[nodiscard]] static bool is_free(const List& list, Range range);

  Task<std::int64_t> do_register(Registration request);
  Task<int> offer(WindowPtr window, UserMemory memory);
  bool describe(const Window& window, BusAddress descriptor);
  Task<std::int64_t> do_unregister(Range range);
  Task<int> withdraw(WindowPtr window);

  Task<> grant(Message message);
  Task<> list_copy(WindowPtr window, Message message);
  bool decode(Window& window) const;
  Task<> unregister_copy(WindowPtr window, Message message);
  void note_answer(const WindowPtr& window, Opcode uop);
  Task<std::int64_t> do_map(Range range, std::uint32_t protection, std::string_view name,
                            std::shared_ptr<Mapping>& made);
  Task<> unmap(Lookup pages);

  Endpoint& endpoint_;
  Driver& driver_;
  List own_;     ///< From when the offset is reserved.
  List copies_;  ///< Those that are listed.
  UsedRanges own_offsets_;
  std::map<Handle, WindowPtr> granted_;

  std::optional<Lock> rma_lock_;  ///< Made by the first call that needs it.
  std::size_t live_count_ = 0;
};

}  // namespace fabscope::scif
