#pragma once

#include "core/transports/scif/model/link/path.h"
#include "core/transports/scif/model/link/ring.h"
#include "core/transports/scif/wire/message.h"

namespace fabscope::scif {

/// `struct micscif_qp`: an inbound ring in this node's memory, and an outbound one in the peer's.
/// Each index lives with the side that reads it, so after set-up only writes cross PCIe.
class QueuePair : Immovable {
 public:
  /// `endpoint` is 0 for a node's queue pair.
  QueuePair(Path path, Subject parent, Handle endpoint);

  /// Makes the inbound ring. This and the next two give 0 or a negative errno.
  int setup_connect(std::uint32_t size);
  /// Joins the peer's queue pair at `address`, and makes the inbound ring.
  int setup_accept(BusAddress address, std::uint32_t size);
  /// Joins the peer's, after `setup_connect`.
  int setup_connect_response(BusAddress address);
  /// Frees whatever set-up has made. The C++ object stays, for those who wait on it.
  void teardown();

  [[nodiscard]] Subject subject() const { return subject_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] BusAddress address() const { return descriptor_.address; }
  [[nodiscard]] bool joined() const { return remote_ != BusAddress::none; }
  [[nodiscard]] std::uint64_t remote_version() const { return remote_version_; }

  [[nodiscard]] std::uint64_t get(const BitField& field) const;
  void set(const BitField& field, std::uint64_t value) const;
  void set_remote(const BitField& field, std::uint64_t value) const;
  void set_remote_now(const BitField& field, std::uint64_t value) const;
  /// The peer has written into the descriptor.
  void note_write();

  Ring outbound{outbound_end_, Index::write};
  Ring inbound{inbound_end_, Index::read};
  WaitQueue space_freed;

 private:
  /// The memory of one ring as this node reaches it.
  struct End final : RingMemory {
    End(QueuePair& pair, Index index) : owner(pair), own(index) {}

    std::uint32_t load_index(Index index) override;
    void store_index(Index index, std::uint32_t value) override;
    void load(std::uint32_t offset, MutableBytes into) override;
    void store(std::uint32_t offset, ByteView from) override;
    void shadows_set(std::uint32_t offset) override;
    void shadow_moved(Index index, std::uint32_t from, std::uint32_t to) override;
    /// Emits a move of the index that the peer publishes here. True if it has moved.
    bool note_published();

    QueuePair& owner;
    Index own;
    Subject ring;
    std::uint32_t size = 0;
    std::uint32_t shadow = 0;
    std::uint32_t published = 0;
  };

  /// Reads and checks the peer's descriptor.
  bool map_remote(BusAddress address);
  void start_rings();

  Path path_;
  Station& station_;
  Handle endpoint_;
  Subject subject_;
  Exposed descriptor_;
  Exposed data_;
  BusAddress remote_ = BusAddress::none;
  BusAddress remote_data_ = BusAddress::none;
  ObjectId remote_object_ = ObjectId::none;
  std::uint64_t remote_version_ = 0;
  std::uint32_t start_ = 0;  ///< Of every index.
  End outbound_end_{*this, Index::write};
  End inbound_end_{*this, Index::read};
};

}  // namespace fabscope::scif
