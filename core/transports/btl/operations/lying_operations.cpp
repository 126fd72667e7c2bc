// Writes that no correct BTL makes, from one side into the other's SMA.

#include "core/transports/btl/operations/operations.h"

namespace fabscope::btl {
namespace {

// The ends of the fragment area and of the first buffers, and the first cookies.
constexpr auto forged_values =
    std::to_array<std::uint64_t>({0, 1, 2, 0x400, 0x3c00, 0x13000, 0xf'f7e0, 0xf'f7f0, sma::size});
constexpr auto forged_cookies = std::to_array<std::uint64_t>({0, 1, 2, entry::type_mask});
constexpr auto forged_lengths = std::to_array<std::uint64_t>({0, 1009, sma::size, UINT32_MAX});

struct Lie : OnEndpoint {
  [[nodiscard]] Bridge& bridge() const { return endpoint->host.bridge(); }

  [[nodiscard]] std::int64_t run(this const auto& self) {
    const ActingAs rogue(self.machine().tracer, self.bridge().rogue);
    self.machine().tracer.inject(self.endpoint->adapter.subject, lie_fault);
    return code_of(self.write());
  }
};

struct ForgeEntry : Lie {
  bool is_send = take({.name = "type", .words = "ack send"});
  std::uint64_t data = take({.name = "data",
                             .summary = "the cookie or the offset",
                             .max = entry::data_mask,
                             .usual_max = entry::data_mask,
                             .notable = forged_values,
                             .format = Format::address});

  [[nodiscard]] Result write() const {
    const Result result =
        endpoint->forge_entry((is_send ? entry::type_send : entry::type_ack) | data);
    if (result == Result::success) bridge().lose_step();
    return result;
  }
};

struct ForgeHeader : Lie {
  std::uint32_t offset = take({.name = "offset",
                               .max = sma::size,
                               .usual_max = 0x4000,
                               .notable = forged_values,
                               .format = Format::hex});
  std::uint8_t tag = take({.name = "tag",
                           .fallback = raw(Tag::pml),
                           .max = UINT8_MAX,
                           .usual_max = UINT8_MAX,
                           .format = Format::hex});
  std::uint32_t length =
      take({.name = "length", .fallback = 8, .usual_max = 8192, .notable = forged_lengths});
  std::uint64_t cookie = take({.name = "cookie",
                               .fallback = 1,
                               .max = UINT64_MAX,
                               .notable = forged_cookies,
                               .format = Format::address});
  bool announces = take({.name = "announce",
                         .summary = "whether a SEND entry follows",
                         .fallback = 1,
                         .words = "no yes"});

  [[nodiscard]] Result write() const {
    std::array<std::uint8_t, header::size> bytes{};
    header::tag.set(bytes, tag);
    header::length.set(bytes, length);
    in_order(header::send_frag, endpoint->adapter.order).set(bytes, cookie);
    endpoint->adapter.write_fragment(endpoint->fragment_base() + offset, bytes);
    const Result result =
        announces ? endpoint->forge_entry(entry::type_send | offset) : Result::success;
    bridge().lose_step();
    return result;
  }
};

/// It leaves the FIFOs in step, so the rules on them go on.
struct ForgeStatus : Lie {
  [[nodiscard]] Result write() const {
    endpoint->adapter.write_status();
    return Result::success;
  }
};

template <class T>
Operation lie(std::string_view name, std::string_view summary) {
  return operation<T>(
      {.name = name, .summary = summary, .conduct = Conduct::lie, .actor_suffixes = ".rogue"});
}

}  // namespace

std::vector<Operation> lying_operations() {
  return {lie<ForgeEntry>("btl.forge_entry", "Write any entry to the peer's FIFO"),
          lie<ForgeHeader>("btl.forge_header", "Write any header to the peer's fragment area"),
          lie<ForgeStatus>("btl.forge_status", "Set the peer's DMA status word")};
}

}  // namespace fabscope::btl
