#include "core/transports/roce/wire/path.h"

namespace fabscope::roce {
namespace {

namespace path_bytes {
constexpr std::string_view layout = "roce-path";
constexpr std::size_t size = 56;
constexpr BitField local = text_field("path.local", 0, 16, BitField::Text::ip);
constexpr BitField remote = text_field("path.remote", 16, 16, BitField::Text::ip);
constexpr BitField qpn{"path.qpn", 33, 3, Format::hex};
constexpr BitField remote_qpn{"path.remote_qpn", 37, 3, Format::hex};
constexpr BitField has_send_psn{"path.has_send_psn", 40};
constexpr BitField send_psn{"path.send_psn", 41, 3};
constexpr BitField has_receive_psn{"path.has_receive_psn", 44};
constexpr BitField receive_psn{"path.receive_psn", 45, 3};
constexpr BitField mtu{"path.mtu", 48, 2};
constexpr BitField timeout{"path.timeout", 50};
constexpr BitField retry_count{"path.retry_count", 51};
constexpr BitField rnr_retry{"path.rnr_retry", 52};
constexpr BitField rnr_timer{"path.rnr_timer", 53};
constexpr std::array fields{local,       remote,          qpn,         remote_qpn, has_send_psn,
                            send_psn,    has_receive_psn, receive_psn, mtu,        timeout,
                            retry_count, rnr_retry,       rnr_timer};
}  // namespace path_bytes

}  // namespace

std::optional<Path> Path::of(const Event& event) {
  namespace at = path_bytes;
  const ByteView bytes = event.bytes;
  if (event.layout != at::layout || bytes.size() < at::size) return std::nullopt;
  const auto psn = [&](const BitField& known, const BitField& value) {
    return known.get(bytes) == 0 ? std::nullopt : std::optional(Psn(value.get(bytes)));
  };
  return Path{.local = Address::from(at::local.view(bytes)),
              .remote = Address::from(at::remote.view(bytes)),
              .qpn = Qpn{at::qpn.get32(bytes)},
              .remote_qpn = Qpn{at::remote_qpn.get32(bytes)},
              .send_psn = psn(at::has_send_psn, at::send_psn),
              .receive_psn = psn(at::has_receive_psn, at::receive_psn),
              .mtu = at::mtu.get32(bytes),
              .timeout_code = at::timeout.get32(bytes),
              .retry_count = at::retry_count.get32(bytes),
              .rnr_retry = at::rnr_retry.get32(bytes),
              .rnr_timer_code = at::rnr_timer.get32(bytes)};
}

void announce_path(Tracer& tracer, const PathEnds& ends, std::string_view state, const Path& path) {
  namespace at = path_bytes;
  std::array<std::uint8_t, at::size> bytes{};
  at::local.set_bytes(bytes, path.local.bytes);
  at::remote.set_bytes(bytes, path.remote.bytes);
  at::qpn.set(bytes, raw(path.qpn));
  at::remote_qpn.set(bytes, raw(path.remote_qpn));
  at::has_send_psn.set(bytes, path.send_psn ? 1 : 0);
  at::send_psn.set(bytes, path.send_psn.value_or(Psn()).value());
  at::has_receive_psn.set(bytes, path.receive_psn ? 1 : 0);
  at::receive_psn.set(bytes, path.receive_psn.value_or(Psn()).value());
  at::mtu.set(bytes, path.mtu);
  at::timeout.set(bytes, path.timeout_code);
  at::retry_count.set(bytes, path.retry_count);
  at::rnr_retry.set(bytes, path.rnr_retry);
  at::rnr_timer.set(bytes, path.rnr_timer_code);
  tracer.emit(ends.queue_pair,
              {.action = Action::changed, .name = state, .layout = at::layout, .bytes = bytes},
              PathChange{.peer = ends.peer, .tap = ends.tap});
}

Layout path_layout() {
  return fixed_layout<path_bytes::fields, path_bytes::size>(
      path_bytes::layout, "The settings of one end of a connection, as state events carry them",
      "path.mtu path.send_psn path.receive_psn");
}

}  // namespace fabscope::roce
