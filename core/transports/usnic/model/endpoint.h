#pragma once

#include "core/transports/usnic/model/address_vector.h"
#include "core/transports/usnic/model/completion_queue.h"
#include "core/transports/usnic/model/work_ring.h"
#include "core/transports/usnic/wire/events.h"

namespace fabscope::usnic {

/// `struct fi_msg`. A receive ignores the address.
struct Message {
  std::span<const Buffer> iov;
  FiAddr address = addr_notavail;
  Context context;
};

/// An FI_EP_DGRAM endpoint. No call on it blocks.
class Endpoint : public Immovable {
 public:
  /// In prefix mode it writes the prefix's size to `info`.
  static Opened<Endpoint> open(Device& device, std::string_view name, Info& info);

  struct Limits {
    std::uint64_t iov_limit = 0;
    std::uint32_t ring_size = 0;
  };
  struct Settings {
    bool prefix = false;
    Version api{};
    std::uint64_t op_flags = 0;
    std::uint16_t port = 0;        ///< Reserved already, unless it is 0.
    std::array<Limits, 2> limits;  ///< By Side.
  };
  Endpoint(Device& owner, std::string_view name, const Settings& chosen);

  Device& device;
  const Subject subject;

  int bind(const std::shared_ptr<CompletionQueue>& queue, std::uint64_t flags);
  int bind(const std::shared_ptr<AddressVector>& vector, std::uint64_t flags);
  int bind(const std::shared_ptr<EventQueue>& queue, std::uint64_t flags);
  int enable();
  /// Copies as much of a `sockaddr_in` as fits.
  int getname(MutableBytes address, std::size_t& length) const;
  int close();

  /// A message operation: upstream's plain or prefix one, as the endpoint's mode selects. Only the
  /// vectored verbs take other than one buffer, and only those that end in `msg` take flags.
  int post(Verb verb, const Message& message, std::uint64_t flags = 0);
  int rx_size_left() { return size_left(Side::receive); }
  int tx_size_left() { return size_left(Side::send); }

  /// The bytes at the start of each message that are the provider's: 64 or 0.
  [[nodiscard]] std::size_t prefix() const { return settings_.prefix ? prefix_size : 0; }
  /// Null if none is bound.
  [[nodiscard]] const std::shared_ptr<CompletionQueue>& completion_queue(Side side) const {
    return queues_[raw(side)];
  }
  /// How many posts of one buffer have room for sure. It is no event.
  [[nodiscard]] std::uint32_t room_for_posts(Side side) const {
    return number_ ? ring(side).credits() / 2 : 0;
  }
  /// Whether such a send gets a completion of its own.
  [[nodiscard]] bool is_signalled(Verb verb, std::uint64_t flags) const;
  /// Nothing unless it is enabled.
  [[nodiscard]] std::optional<QueueNumber> queue_number() const { return number_; }

  // For the completion queue.

  /// Whether the entry can be the next one for a request that is posted.
  [[nodiscard]] bool expects(const Descriptor& entry) const;
  /// Nothing if more entries belong to the same receive.
  std::optional<Completion> complete(const Descriptor& entry, bool with_source);

 private:
  enum class Path : std::uint8_t { refused, copy, gather, in_place };
  enum Area : std::uint8_t { send_ring, receive_ring, copy_slots, header_slots };

  void announce(std::string_view state);
  int bind_side(const std::shared_ptr<CompletionQueue>& queue, Side side);
  bool make_areas();
  void release_areas();

  void trace_post(Verb verb, const Message& message, std::uint64_t flags);
  int post_receive(Verb verb, const Message& message, std::uint64_t flags);
  int post_send(Verb verb, const Message& message, std::uint64_t flags, ObjectId caller);
  [[nodiscard]] Path choose_path(Verb verb, const Message& message, std::uint64_t flags) const;
  [[nodiscard]] std::vector<Buffer> send_pieces(Path path, const Message& message) const;
  [[nodiscard]] bool copy_payload(Verb verb, const Message& message, const Buffer& slot);
  [[nodiscard]] int find_room(Side side, std::span<const Buffer> pieces);
  [[nodiscard]] BusAddress address_of(const Buffer& piece) const;
  [[nodiscard]] std::uint64_t iov_limit(Side side) const;
  int size_left(Side side);

  Completion complete_send();
  Completion complete_receive(const Descriptor& entry, bool with_source);
  [[nodiscard]] FiAddr find_source(ByteView header);

  [[nodiscard]] WorkRing& ring(Side side) const { return *rings_[raw(side)]; }

  Settings settings_;
  bool selective_ = false;
  bool closed_ = false;
  std::array<std::shared_ptr<CompletionQueue>, 2> queues_;
  std::shared_ptr<AddressVector> vector_;
  std::shared_ptr<EventQueue> events_;
  std::optional<QueueNumber> number_;
  Subject queue_pair_;
  std::array<DmaArea, 4> areas_;
  std::array<std::unique_ptr<WorkRing>, 2> rings_;
  std::size_t accumulator_ = 0;  ///< The bytes of the oldest receive that entries have told of.
};

/// The CRC-32 of `size` bytes of the buffers, from `offset` on. It is no access, and no event.
[[nodiscard]] std::uint64_t checksum_of(std::span<const Buffer> buffers, std::size_t offset,
                                        std::size_t size = SIZE_MAX);

}  // namespace fabscope::usnic
