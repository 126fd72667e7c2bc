// Writes that no correct BTL makes, from one side into the other's SMA.

#include "core/transports/btl/model/bridge.h"
#include "core/transports/btl/operations/operations.h"

namespace fabscope::btl {
namespace {

template <Result (*Write)(const Call&, Endpoint&)>
std::int64_t as_rogue(Call& call) {
  auto& endpoint = call.handle<Endpoint>(0);
  const ActingAs rogue(call.machine->tracer, Host::of(endpoint).bridge().rogue);
  call.machine->tracer.inject(endpoint.adapter.subject, lie_fault);
  return code_of(Write(call, endpoint));
}

Result forge_entry(const Call& call, Endpoint& endpoint) {
  const Result result = endpoint.forge_entry(
      (call.number(1) == 0 ? entry::type_ack : entry::type_send) | call.values[2]);
  if (result == Result::success) Host::of(endpoint).bridge().lose_step();
  return result;
}

Result forge_header(const Call& call, Endpoint& endpoint) {
  std::array<std::uint8_t, header::size> bytes{};
  header::tag.set(bytes, call.number(2));
  header::length.set(bytes, call.number(3));
  in_order(header::send_frag, endpoint.adapter.order).set(bytes, call.values[4]);
  endpoint.adapter.write_fragment(endpoint.fragment_base() + call.number(1), bytes);
  const Result result = call.number(5) == 0
                            ? Result::success
                            : endpoint.forge_entry(entry::type_send | call.number(1));
  Host::of(endpoint).bridge().lose_step();
  return result;
}

/// It leaves the FIFOs in step, so the rules on them go on.
Result forge_status(const Call& /*call*/, Endpoint& endpoint) {
  endpoint.adapter.write_status();
  return Result::success;
}

// The ends of the fragment area and of the first buffers, and the first cookies.
constexpr auto forged_values =
    std::to_array<std::uint64_t>({0, 1, 2, 0x400, 0x3c00, 0x13000, 0xf'f7e0, 0xf'f7f0, sma::size});
constexpr auto forged_cookies = std::to_array<std::uint64_t>({0, 1, 2, entry::type_mask});
constexpr auto forged_lengths = std::to_array<std::uint64_t>({0, 1009, sma::size, UINT32_MAX});

}  // namespace

std::vector<Operation> lying_operations() {
  const auto lie = [](std::string_view name, std::string_view summary,
                      std::vector<Argument> arguments, std::int64_t (*run)(Call&)) {
    arguments.insert(arguments.begin(), endpoint_argument);
    return Operation{.name = name,
                     .summary = summary,
                     .arguments = std::move(arguments),
                     .conduct = Conduct::lie,
                     .run_at_once = run,
                     .actor_suffixes = ".rogue"};
  };
  return {
      lie("btl.forge_entry", "Write any entry to the peer's FIFO",
          {{.name = "type", .type = Argument::Type::word, .words = "ack send"},
           {.name = "data",
            .summary = "the cookie or the offset",
            .max = entry::data_mask,
            .usual_max = entry::data_mask,
            .notable = forged_values,
            .format = Format::address}},
          as_rogue<forge_entry>),
      lie("btl.forge_header", "Write any header to the peer's fragment area",
          {{.name = "offset",
            .max = sma::size,
            .usual_max = 0x4000,
            .notable = forged_values,
            .format = Format::hex},
           {.name = "tag",
            .fallback = raw(Tag::pml),
            .max = UINT8_MAX,
            .usual_max = UINT8_MAX,
            .format = Format::hex},
           {.name = "length", .fallback = 8, .usual_max = 8192, .notable = forged_lengths},
           {.name = "cookie",
            .fallback = 1,
            .max = UINT64_MAX,
            .notable = forged_cookies,
            .format = Format::address},
           {.name = "announce",
            .type = Argument::Type::word,
            .summary = "whether a SEND entry follows",
            .fallback = 1,
            .words = "no yes"}},
          as_rogue<forge_header>),
      lie("btl.forge_status", "Set the peer's DMA status word", {}, as_rogue<forge_status>),
  };
}

}  // namespace fabscope::btl
