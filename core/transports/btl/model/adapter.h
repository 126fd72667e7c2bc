#pragma once

#include "core/sim/links.h"
#include "core/sim/machine.h"
#include "core/transports/btl/wire/descriptors.h"

namespace fabscope::btl {

/// The Axon driver's interface, with the ioctls in their x86 encoding.
namespace axon {
inline constexpr std::uint32_t dma_register = 0xc020'7807;
inline constexpr std::uint32_t dma_deregister = 0xc008'7808;
inline constexpr std::uint32_t issue_dma_fast = 0xc004'7811;

inline constexpr std::uint64_t local_sma_offset = 0;
inline constexpr std::uint64_t remote_sma_offset = 0x10'0000;
inline constexpr std::uint64_t command_block_offset = 0x80'0000;

inline constexpr std::uint32_t local_access = 0x1;
inline constexpr std::uint32_t local_read = 0x2;
inline constexpr std::uint32_t local_write = 0x4;
inline constexpr std::uint32_t remote_access = 0x10;
inline constexpr std::uint32_t remote_read = 0x20;
inline constexpr std::uint32_t remote_write = 0x40;
inline constexpr std::uint32_t all_access =
    local_access | local_read | local_write | remote_access | remote_read | remote_write;
}  // namespace axon

/// Registered memory. Handles are never reused, so a stale one is always refused.
struct Region {
  std::uint64_t handle = 0;
  BusAddress address = BusAddress::none;
  std::uint64_t size = 0;
};

/// One host's side of an Axon bridge, with its driver: an SMA, a window on the peer's, and DMA.
class Adapter : Immovable {
 public:
  static constexpr std::size_t dma_chunk_size = 16U << 10U;
  static constexpr std::size_t dma_bytes_per_ns = 2;

  struct Setup {
    Node* node;
    std::string name;
    unsigned number;  ///< N in /dev/axonN.
    std::endian order;
  };
  /// A write that has arrived in this side's SMA.
  struct Landing {
    std::size_t offset;
    std::size_t size;
    bool is_entry;
  };

  Adapter(Machine& home, const Setup& setup, std::function<void(const Landing&)> on_landing);
  void link(Adapter& peer, ObjectId dma_actor);

  /// 0, or -1, -3, -4 or -5 if the file, either SMA or the command block cannot be had.
  int open(std::string_view device_name);
  std::optional<Region> register_region(Subject parent, const BlockPtr& block, std::size_t size,
                                        std::uint32_t permissions);
  int deregister_region(std::uint64_t handle);
  /// Starts the request, in place of any that still runs. -1 if the driver refuses it.
  int dma_request(const DmaRequest& request);
  void abort_dma() { engine_->cancel(); }

  /// Posted writes to the peer's SMA. They land in order, so a barrier costs nothing.
  void write_fragment(std::size_t offset, ByteView bytes);
  void write_entry(std::uint32_t slot, const Word& word, ObjectId request);
  void write_status();

  [[nodiscard]] Word load_word(std::size_t offset) const;
  [[nodiscard]] const Adapter& peer() const { return *peer_; }
  [[nodiscard]] std::endian peer_order() const { return peer_->order; }

  Machine& machine;
  Node& node;
  const unsigned number;
  const std::string path;
  const std::endian order;
  const Subject subject;
  const BlockPtr sma;

 private:
  /// Lets a posted write end in a member function of the adapter.
  struct Inlet final : WriteTarget {
    using Handler = void (Adapter::*)(std::size_t offset, ByteView bytes);
    Inlet(Adapter& owner, Handler function) : adapter(owner), handler(function) {}
    void land(BusAddress address, ByteView bytes) override {
      (adapter.*handler)(raw(address), bytes);
    }
    Adapter& adapter;
    Handler handler;
  };
  struct Registration {
    Region region;
    std::uint32_t permissions;
  };
  struct Transfer {
    DmaRequest request{};
    Region source;
    Region target;
    std::uint64_t moved = 0;
    bool announced = false;
    Seq sent = Seq::none;
  };

  bool map_window(std::string_view name, std::uint64_t offset, std::size_t size);
  [[nodiscard]] bool permits(const Region& range, std::uint32_t needed) const;
  [[nodiscard]] bool transfer_permitted(const Transfer& transfer) const;
  [[nodiscard]] std::uint64_t request_field(const BitField& field) const;
  [[nodiscard]] Event request_event(Action action) const;
  bool start_transfer();
  void schedule_dma();
  void run_dma();

  void land_fragment(std::size_t offset, ByteView bytes);
  void land_entry(std::size_t offset, ByteView bytes);
  void land_status(std::size_t offset, ByteView bytes);
  void store(const Landing& landing, ByteView bytes);

  Subject port_;
  BlockPtr commands_;
  FaultSite map_site_;
  std::function<void(const Landing&)> on_landing_;
  Inlet fragments_{*this, &Adapter::land_fragment};
  Inlet entries_{*this, &Adapter::land_entry};
  Inlet statuses_{*this, &Adapter::land_status};
  Adapter* peer_ = nullptr;
  std::unique_ptr<PostedLink> window_;
  std::unique_ptr<Timer> engine_;
  std::map<std::uint64_t, Registration> registrations_;
  std::uint64_t last_handle_ = 0;
  Transfer transfer_;
};

}  // namespace fabscope::btl
