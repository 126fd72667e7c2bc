#include <cerrno>

#include "core/scenario/core_operations.h"
#include "core/transports/roce/model/region.h"
#include "core/transports/roce/operations/operations.h"

namespace fabscope::roce {
namespace {

/// A generated request lies within this, unless it is misuse.
constexpr std::uint64_t usual_region_size = 2 * usual_message_size;

constexpr Argument offset_argument(std::string_view name,
                                   std::span<const std::uint64_t> notable = {}) {
  return {.name = name, .fallback = 0, .stress = usual_region_size, .notable = notable};
}

constexpr Argument operand_argument(std::string_view name, std::uint64_t fallback) {
  return {.name = name,
          .fallback = fallback,
          .max = UINT64_MAX,
          .usual_max = UINT64_MAX,
          .format = Format::address};
}

constexpr Argument length_argument{.name = "bytes",
                                   .fallback = 64,
                                   .max = max_message_size,
                                   .usual_max = usual_message_size,
                                   .stress = 2 * usual_region_size,
                                   .notable = mtu_multiples};

struct RegisterRegion : Arguments {
  Cable* cable = take({.name = "cable"});
  Side at = take(at_argument);
  std::size_t size = take({.name = "bytes",
                           .summary = "of fresh memory with test data",
                           .fallback = usual_region_size,
                           .min = 1,
                           .max = max_message_size,
                           .stress = usual_region_size});
  BufferHandle* buffer =
      take({.name = "buffer", .summary = "the memory, in place of bytes", .fallback = 0});
  std::uint32_t rights = take({.name = "access",
                               .type = Argument::Type::flags,
                               .fallback = access::all,
                               .max = access::all,
                               .stress = access::all,
                               .words = access::words});

  [[nodiscard]] std::int64_t run() const {
    if ((rights & (access::remote_write | access::remote_atomic)) != 0 &&
        (rights & access::local_write) == 0)
      return -EINVAL;
    if (buffer != nullptr && &buffer->node != &cable->port(at).node) return -EFAULT;
    const ResourcePtr region =
        Region::create(cable->port(at), cable->keys(at),
                       {name(), buffer == nullptr ? nullptr : buffer->block, size, rights});
    give(region);
    return region ? 0 : -ENOMEM;
  }
};

struct DeregisterRegion : Arguments {
  Region* region = take({.name = "region"});

  void run() const { region->deregister(); }
};

/// The arguments that WRITE, READ and the atomics start with.
struct RdmaRequest : OnConnection {
  static constexpr std::array<std::uint64_t, 3> aligned_offsets{8, 1000, usual_message_size};

  Region* region = take({.name = "region"});
  std::uint32_t offset = take(offset_argument("offset", aligned_offsets));
  Key key = take({.name = "r_key",
                  .summary = "0 for the region's own",
                  .fallback = 0,
                  .stress_min = 0x100,
                  .stress = 0x104,
                  .format = Format::hex});
  Region* local = take({.name = "local",
                        .summary = "the requester's region, in place of fresh memory",
                        .fallback = 0,
                        .harmless = true});
  std::uint32_t local_offset = take(offset_argument("local_offset"));

  /// Posts it at the end that is opposite the region.
  [[nodiscard]] std::int64_t post(WorkRequest request) const {
    const bool outward = &region->port == &connection->end(Side::far).port();
    if (!outward && &region->port != &connection->end(Side::near).port()) return -EINVAL;
    Endpoint& requester = connection->end(outward ? Side::near : Side::far);
    request.target.address = raw(region->address) + offset;
    request.target.key = key == Key{} ? region->key : key;
    std::optional<LocalRange> range;
    if (local != nullptr) {
      if (&local->port != &requester.port()) return -EINVAL;
      range = {local->address + local_offset, local->key};
    }
    return requester.post(request, range) ? 0 : -ENOMEM;
  }
};

struct PostWrite : RdmaRequest {
  std::uint32_t length = take(length_argument);
  std::uint32_t immediate = take({.name = "immediate",
                                  .summary = "unless 0, it is sent along and uses up a receive",
                                  .fallback = 0,
                                  .usual_max = 2,
                                  .format = Format::hex});

  [[nodiscard]] std::int64_t run() const {
    return post({.opcode = immediate == 0 ? opcode::write_only : opcode::write_only_imm,
                 .target = {.length = length},
                 .immediate = immediate});
  }
};

struct PostRead : RdmaRequest {
  std::uint32_t length = take(length_argument);

  [[nodiscard]] std::int64_t run() const {
    return post({.opcode = opcode::read_request, .target = {.length = length}});
  }
};

struct PostFetchAdd : RdmaRequest {
  std::uint64_t add = take(operand_argument("add", 1));

  [[nodiscard]] std::int64_t run() const {
    return post({opcode::fetch_add, {.length = atomic_size}, {.swap_or_add = add}});
  }
};

struct PostCompareSwap : RdmaRequest {
  std::uint64_t swap = take(operand_argument("swap", 1));
  std::uint64_t compare = take(operand_argument("compare", 0));

  [[nodiscard]] std::int64_t run() const {
    return post(
        {opcode::compare_swap, {.length = atomic_size}, {.swap_or_add = swap, .compare = compare}});
  }
};

struct ForgePacket : OnConnection {
  static constexpr std::array<std::uint64_t, 3> sizes{64, 1024, 2048};

  Region* region = take({.name = "region"});
  std::uint8_t opcode = take({.name = "opcode", .max = UINT8_MAX, .usual_max = 0x1f});
  std::uint32_t psn =
      take({.name = "packet_psn", .fallback = 0, .max = Psn::modulus - 1, .usual_max = 8});
  std::size_t size =
      take({.name = "bytes", .fallback = 0, .max = 4096, .usual_max = 1024, .notable = sizes});
  std::uint8_t syndrome =
      take({.name = "syndrome", .fallback = aeth::ack, .max = UINT8_MAX, .usual_max = 0x7f});
  std::uint32_t offset = take(offset_argument("offset"));
  std::uint32_t length = take({.name = "length",
                               .summary = "the RETH's",
                               .fallback = 0,
                               .usual_max = usual_region_size,
                               .notable = sizes});

  void run() const {
    const Bytes payload = pattern_bytes(size, machine().next_serial());
    QueuePair& sender = connection->end(Side::near).queue_pair();
    sender.forge({.opcode = opcode,
                  .psn = Psn(psn),
                  .ack_request = true,
                  .syndrome = syndrome,
                  .payload = payload,
                  .target = {raw(region->address) + offset, region->key, length}});
  }
};

}  // namespace

std::vector<Operation> rdma_operations() {
  return {
      operation<RegisterRegion>({.name = "roce.register",
                                 .summary = "Register memory with one adapter, and get its key",
                                 .makes = Region::type_name}),
      operation<DeregisterRegion>({.name = "roce.deregister",
                                   .summary = "Withdraw a region's key and unmap it",
                                   .consumes = true,
                                   // A generated caller does not wait for its requests first.
                                   .conduct = Conduct::misuse}),
      operation<PostWrite>({.name = "roce.write",
                            .summary = "Post a WRITE to a region, at the other end",
                            .weight = 3}),
      operation<PostRead>({.name = "roce.read",
                           .summary = "Post a READ of a region, at the other end",
                           .weight = 3}),
      operation<PostFetchAdd>(
          {.name = "roce.fetch_add",
           .summary = "Post an atomic addition to 8 aligned bytes of a region"}),
      operation<PostCompareSwap>(
          {.name = "roce.compare_swap",
           .summary = "Post an atomic compare and swap of 8 aligned bytes of a region"}),
      operation<ForgePacket>(
          {.name = "roce.forge",
           .summary = "Have the near end send any packet, naming a region where it has a key",
           .conduct = Conduct::lie,
           .weight = 2,
           .actor_suffixes = ".near"}),
  };
}

}  // namespace fabscope::roce
