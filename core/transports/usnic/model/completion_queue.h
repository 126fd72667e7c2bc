#pragma once

#include "core/transports/usnic/model/device.h"

namespace fabscope::usnic {

class Endpoint;

/// An entry as a reader gets it. The CONTEXT format has only the first member.
struct Completion {
  std::uint64_t context = 0;
  std::uint64_t flags = 0;
  std::size_t length = 0;
  int error = 0;  ///< From `readerr`: both `err` and `prov_errno`.
  FiAddr source = addr_notavail;
};

void trace_completion(Tracer& tracer, Subject about, const Completion& done,
                      std::uint64_t checksum = 0);

class CompletionQueue : public Immovable {
 public:
  enum class EntryFormat : std::uint8_t { unspec, context, msg, data, tagged };
  enum class Wait : std::uint8_t { none, unspec, set, fd, mutex_cond };

  struct Attributes {
    std::uint64_t size = 0;
    EntryFormat format = EntryFormat::unspec;
    Wait wait = Wait::none;
  };

  static Opened<CompletionQueue> open(Device& device, std::string_view name,
                                      const Attributes& attributes);
  CompletionQueue(Device& owner, std::string_view name, const Attributes& attributes);

  Device& device;
  const Subject subject;

  /// The count, -EAGAIN, or -FI_EAVAIL while an error is latched.
  int read(std::span<Completion> entries);
  /// Gives 0 for an empty queue. `sources` is as long as `entries`, and as upstream gets one
  /// address for each receive, not for each entry.
  int readfrom(std::span<Completion> entries, std::span<FiAddr> sources);
  int readerr(Completion& entry);
  /// Waits for ever if there is no timeout. A signal ends the wait with -EINTR.
  Task<int> sread(std::span<Completion> entries, std::optional<Time> timeout);
  int close();
  /// Whether a read would find nothing. It is no event.
  [[nodiscard]] bool empty() const { return !latched_ && !next_entry(); }
  [[nodiscard]] const Attributes& attributes() const { return attributes_; }

  // For the provider's other classes.

  /// The first one makes the ring, which can fail.
  int add_binding();
  void remove_binding() { --bind_count_; }
  CompletionWriter& attach(QueueNumber number, Side side, Endpoint& endpoint);
  void detach(QueueNumber number) { users_.erase(number); }

 private:
  struct User {
    std::array<Endpoint*, 2> by_side{};
    std::uint64_t first_entry = 0;  ///< Earlier ones are from a closed endpoint with that number.
  };

  [[nodiscard]] std::optional<Descriptor> next_entry() const;
  int drain(std::span<Completion> entries, bool with_source);
  std::optional<Completion> poll(const Descriptor& entry, bool with_source);
  int traced(std::string_view call, const std::function<int()>& body);

  Attributes attributes_;
  DmaArea memory_;
  WaitQueue readers_;
  std::unique_ptr<CompletionWriter> writer_;
  RingPointer head_;
  std::uint64_t read_count_ = 0;
  std::uint64_t last_color_ = 0;
  std::optional<Completion> latched_;
  std::map<QueueNumber, User> users_;
  std::size_t bind_count_ = 0;
  bool closed_ = false;
};

}  // namespace fabscope::usnic
