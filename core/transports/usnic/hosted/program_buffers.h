#pragma once

#include <list>

#include "core/hosting/service.h"
#include "core/transports/usnic/model/endpoint.h"

namespace fabscope::usnic {

/// Keeps the blocks that the NIC uses in step with a program's real memory. They are compared when
/// a request is posted and before its completion is read, and each difference is a write by the
/// caller. A datagram reaches the program with its completion.
class ProgramBuffers : Immovable {
 public:
  struct Extent {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    ObjectId region = ObjectId::none;  ///< From its descriptor, if it has one.
  };

  explicit ProgramBuffers(Device& device) : device_(device) {}

  Opened<Region> register_memory(const HostedProgram& program, std::span<const Extent> extents,
                                 std::uint64_t flags);
  /// Programs commonly close a region with receives still posted, and then their endpoint. No harm
  /// comes of that, so such a region lasts until the endpoint is closed, or used again after all.
  void close(const Region& region);

  /// `message` lacks its buffers. `contents` may have the bytes of a send with only one.
  int post(const HostedProgram& program, Endpoint& endpoint, Verb verb,
           std::span<const Extent> extents, Message message, std::uint64_t flags,
           ByteView contents);
  /// Looks at the requests that a read of so many entries can complete.
  void before_read(const CompletionQueue& queue, std::size_t count);
  /// Hands over the datagrams of those entries.
  void after_read(std::span<const Completion> entries);
  void forget(const Endpoint& closed);

 private:
  struct Registration {
    ProgramId program;
    std::uint64_t address;
    std::shared_ptr<Region> region;
    bool closed = false;
  };
  struct Request {
    const HostedProgram* program;
    std::size_t prefix;
    std::vector<Extent> extents;  ///< Without a region where the block is only for this request.
    std::vector<Buffer> buffers;
    bool signalled = true;
  };
  struct Posted {
    const Endpoint* endpoint;
    std::array<std::list<Request>, 2> requests;  ///< By Side, oldest first.
  };

  /// The endpoints that have a request in it.
  [[nodiscard]] std::vector<const Endpoint*> users_of(ObjectId region, Side side) const;
  /// Ends the closed registrations that a receive of that endpoint uses, and those that none does.
  void end_registrations(const Endpoint* used);
  BlockPtr stand_in(const HostedProgram& program, std::string_view name, std::size_t size);
  Buffer find_buffer(const HostedProgram& program, Extent& extent);
  void look_at(const Request& request, Side side, ByteView contents = {});
  void free_own_blocks(const Request& request);

  Device& device_;
  std::map<ObjectId, Registration> registrations_;
  std::map<ObjectId, Posted> posted_;  ///< By endpoint.
  std::size_t closed_count_ = 0;
  std::list<Request> received_;  ///< Retired by the read in progress.
};

}  // namespace fabscope::usnic
