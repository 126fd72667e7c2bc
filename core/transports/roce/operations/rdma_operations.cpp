#include <cerrno>

#include "core/scenario/core_operations.h"
#include "core/transports/roce/model/connection.h"
#include "core/transports/roce/operations/operations.h"
#include "core/transports/roce/model/region.h"

namespace fabscope::roce {
namespace {

constexpr std::string_view region_type = "roce.region";
/// A generated request lies within this, unless it is misuse.
constexpr std::uint64_t usual_region_size = 2 * usual_message_size;

/// The arguments that WRITE, READ and the atomics start with.
namespace common {
enum : std::uint8_t { connection, region, offset, key, local, local_offset, count };
}  // namespace common

std::int64_t register_region(Call& call) {
  auto& cable = call.handle<Cable>(0);
  const auto side = static_cast<Side>(call.number(1));
  Region::Setup setup{.name = call.name, .size = call.number(2), .rights = call.number(4)};
  if ((setup.rights & (access::remote_write | access::remote_atomic)) != 0 &&
      (setup.rights & access::local_write) == 0)
    return -EINVAL;
  if (call.handles[3]) {
    if (&call.handle<BufferHandle>(3).node != &cable.port(side).node) return -EFAULT;
    setup.block = call.handle<BufferHandle>(3).block;
  }
  call.made = Region::create(cable.port(side), cable.keys(side), setup);
  return call.made ? 0 : -ENOMEM;
}

std::int64_t deregister_region(Call& call) {
  call.handle<Region>(0).deregister();
  return 0;
}

/// Posts it at the end that is opposite the region.
std::int64_t post_request(const Call& call, WorkRequest request) {
  auto& connection = call.handle<Connection>(common::connection);
  const auto& region = call.handle<Region>(common::region);
  const bool outward = &region.port == &connection.end(Side::far).port();
  if (!outward && &region.port != &connection.end(Side::near).port()) return -EINVAL;
  Endpoint& requester = connection.end(outward ? Side::near : Side::far);
  request.target.address = raw(region.address) + call.number(common::offset);
  request.target.key = call.number(common::key) == 0 ? region.key : Key{call.number(common::key)};
  std::optional<LocalRange> local;
  if (call.handles[common::local]) {
    const auto& own = call.handle<Region>(common::local);
    if (&own.port != &requester.port()) return -EINVAL;
    local = {own.address + call.number(common::local_offset), own.key};
  }
  return requester.post(request, local) ? 0 : -ENOMEM;
}

std::int64_t post_write(Call& call) {
  const std::uint32_t immediate = call.number(common::count + 1);
  return post_request(call, {.opcode = immediate == 0 ? opcode::write_only : opcode::write_only_imm,
                             .target = {.length = call.number(common::count)},
                             .immediate = immediate});
}

std::int64_t post_read(Call& call) {
  return post_request(
      call, {.opcode = opcode::read_request, .target = {.length = call.number(common::count)}});
}

template <std::uint8_t Opcode>
std::int64_t post_atomic(Call& call) {
  return post_request(call,
                      {.opcode = Opcode,
                       .target = {.length = atomic_size},
                       .operands = {call.values[common::count], call.values[common::count + 1]}});
}

std::int64_t forge_packet(Call& call) {
  const auto& region = call.handle<Region>(1);
  const Bytes payload = pattern_bytes(call.number(4), call.machine->next_serial());
  call.handle<Connection>(0)
      .end(Side::near)
      .queue_pair()
      .forge({.opcode = static_cast<std::uint8_t>(call.number(2)),
              .psn = Psn(call.number(3)),
              .ack_request = true,
              .syndrome = static_cast<std::uint8_t>(call.number(5)),
              .payload = payload,
              .target = {raw(region.address) + call.number(6), region.key, call.number(7)}});
  return 0;
}

constexpr Argument region_argument{
    .name = "region", .type = Argument::Type::handle, .words = region_type};

constexpr Argument offset_argument(std::string_view name) {
  return {.name = name, .fallback = 0, .stress = usual_region_size};
}

std::vector<Argument> request_arguments(std::initializer_list<Argument> own) {
  static constexpr std::array<std::uint64_t, 3> aligned_offsets{8, 1000, usual_message_size};
  Argument offset = offset_argument("offset");
  offset.notable = aligned_offsets;
  std::vector<Argument> arguments{connection_argument,
                                  region_argument,
                                  offset,
                                  {.name = "r_key",
                                   .summary = "0 for the region's own",
                                   .fallback = 0,
                                   .stress_min = 0x100,
                                   .stress = 0x104,
                                   .format = Format::hex},
                                  {.name = "local",
                                   .type = Argument::Type::handle,
                                   .summary = "the requester's region, in place of fresh memory",
                                   .fallback = 0,
                                   .words = region_type,
                                   .harmless = true},
                                  offset_argument("local_offset")};
  arguments.insert(arguments.end(), own);
  return arguments;
}

std::vector<Operation> region_operations() {
  return {
      {.name = "roce.register",
       .summary = "Register memory with one adapter, and get its key",
       .arguments =
           {cable_argument,
            {.name = "at", .type = Argument::Type::word, .fallback = 1, .words = "near far"},
            {.name = "bytes",
             .summary = "of fresh memory with test data",
             .fallback = usual_region_size,
             .min = 1,
             .max = max_message_size,
             .stress = usual_region_size},
            {.name = "buffer",
             .type = Argument::Type::handle,
             .summary = "the memory, in place of bytes",
             .fallback = 0,
             .words = handle_type::buffer},
            {.name = "access",
             .type = Argument::Type::flags,
             .fallback = access::all,
             .max = access::all,
             .stress = access::all,
             .words = access::words}},
       .makes = region_type,
       .run_at_once = register_region},
      {.name = "roce.deregister",
       .summary = "Withdraw a region's key and unmap it",
       .arguments = {region_argument},
       .consumes = true,
       // A generated caller does not wait for its requests first.
       .conduct = Conduct::misuse,
       .run_at_once = deregister_region},
  };
}

std::vector<Operation> request_operations() {
  const Argument size{.name = "bytes",
                      .fallback = 64,
                      .max = max_message_size,
                      .usual_max = usual_message_size,
                      .stress = 2 * usual_region_size};
  const auto operand = [](std::string_view name, std::uint64_t fallback) {
    return Argument{.name = name,
                    .fallback = fallback,
                    .max = UINT64_MAX,
                    .usual_max = UINT64_MAX,
                    .format = Format::address};
  };
  const Argument immediate{.name = "immediate",
                           .summary = "unless 0, it is sent along and uses up a receive",
                           .fallback = 0,
                           .usual_max = 2,
                           .format = Format::hex};
  return {
      {.name = "roce.write",
       .summary = "Post a WRITE to a region, at the other end",
       .arguments = request_arguments({size, immediate}),
       .weight = 3,
       .run_at_once = post_write},
      {.name = "roce.read",
       .summary = "Post a READ of a region, at the other end",
       .arguments = request_arguments({size}),
       .weight = 3,
       .run_at_once = post_read},
      {.name = "roce.fetch_add",
       .summary = "Post an atomic addition to 8 aligned bytes of a region",
       .arguments = request_arguments({operand("add", 1)}),
       .run_at_once = post_atomic<opcode::fetch_add>},
      {.name = "roce.compare_swap",
       .summary = "Post an atomic compare and swap of 8 aligned bytes of a region",
       .arguments = request_arguments({operand("swap", 1), operand("compare", 0)}),
       .run_at_once = post_atomic<opcode::compare_swap>},
  };
}

Operation forging_operation() {
  static constexpr std::array<std::uint64_t, 3> sizes{64, 1024, 2048};
  return {.name = "roce.forge",
          .summary = "Have the near end send any packet, naming a region where it has a key",
          .arguments =
              {connection_argument,
               region_argument,
               {.name = "opcode", .max = UINT8_MAX, .usual_max = 0x1f},
               {.name = "packet_psn", .fallback = 0, .max = Psn::modulus - 1, .usual_max = 8},
               {.name = "bytes", .fallback = 0, .max = 4096, .usual_max = 1024, .notable = sizes},
               {.name = "syndrome", .fallback = aeth::ack, .max = UINT8_MAX, .usual_max = 0x7f},
               offset_argument("offset"),
               {.name = "length",
                .summary = "the RETH's",
                .fallback = 0,
                .usual_max = usual_region_size,
                .notable = sizes}},
          .conduct = Conduct::lie,
          .weight = 2,
          .run_at_once = forge_packet,
          .actor_suffixes = ".near"};
}

}  // namespace

std::vector<Operation> rdma_operations() {
  std::vector<Operation> all = region_operations();
  std::ranges::move(request_operations(), std::back_inserter(all));
  all.push_back(forging_operation());
  return all;
}

}  // namespace fabscope::roce
