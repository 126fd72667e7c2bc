#include "core/transports/usnic/model/negotiation.h"

#include <fmt/format.h>

#include <algorithm>

namespace fabscope::usnic {
namespace {

/// Checks the hints of one part, and keeps the first that fails.
class HintChecks {
 public:
  explicit HintChecks(std::string_view part) : part_(part) {}

  void require(bool holds, std::string_view hint, std::string value, std::string limit,
               int error = -ENODATA) {
    if (!holds && !refusal)
      refusal =
          Refusal{fmt::format("{}.{}", part_, hint), std::move(value), std::move(limit), error};
  }
  void at_most(std::string_view hint, std::uint64_t value, std::uint64_t limit) {
    if (value > limit)
      require(false, hint, std::to_string(value), fmt::format("at most {}", limit));
  }
  void within(std::string_view hint, std::uint64_t value, std::uint64_t mask) {
    if ((value & ~mask) != 0)
      require(false, hint, fmt::format("{:#x}", value), fmt::format("no bit outside {:#x}", mask));
  }
  void one_of(std::string_view hint, std::uint64_t value,
              std::initializer_list<std::uint64_t> accepted) {
    if (value != 0 && std::ranges::find(accepted, value) == accepted.end())
      require(false, hint, std::to_string(value),
              fmt::format("0 or {}", fmt::join(accepted, " or ")));
  }
  void named(const std::string& value, const std::string& name) {
    require(value.empty() || value == name, "name", value, name);
  }
  void has_local_mr(std::uint64_t mode) {
    if ((mode & fi::local_mr) == 0)
      require(false, "mode", fmt::format("{:#x}", mode), "FI_LOCAL_MR is needed before API 1.5");
  }

  std::optional<Refusal> refusal;

 private:
  std::string_view part_;
};

bool is_old(const Query& query) { return query.api < version(1, 5); }
bool is_second_release(const Query& query) { return query.device->release == Release::v2; }
std::uint64_t hinted_mode(const Query& query) {
  return query.hints == nullptr ? 0 : query.hints->mode;
}

template <class Part>
const Part* hinted(const Query& query, std::optional<Part> Info::* member) {
  if (query.hints == nullptr) return nullptr;
  const std::optional<Part>& part = query.hints->*member;
  return part ? &*part : nullptr;
}

std::string fabric_name(const Query& query) {
  if (query.api < version(1, 4)) return query.device->name;
  std::array<std::uint8_t, 4> subnet{};
  write_big_endian(subnet, query.device->ip & UINT32_MAX << (32 - DeviceFacts::subnet_bits));
  return fmt::format("{}/{}", format_ip(subnet), DeviceFacts::subnet_bits);
}

void check_address_length(HintChecks& checks, const Info& hints, std::string_view hint,
                          std::uint64_t length) {
  constexpr std::uint64_t longest_string = 54;
  if (hints.addr_format == fi::format_addr_str)
    checks.at_most(hint, length, longest_string);
  else
    checks.require(length == 0 || length >= SocketAddress::size, hint, std::to_string(length),
                   "at least 16");
}

std::optional<Refusal> check_top_level(const Query& query, const Info& hints) {
  const DeviceFacts& device = *query.device;
  HintChecks checks("info");
  if (!is_second_release(query) || hints.addr_format != fi::format_sockaddr_ip)
    checks.one_of("addr_format", hints.addr_format,
                  {fi::format_sockaddr, fi::format_sockaddr_in, fi::format_addr_str});
  check_address_length(checks, hints, "src_addrlen", hints.src_addrlen);
  check_address_length(checks, hints, "dest_addrlen", hints.dest_addrlen);
  checks.within("caps", hints.caps, supported_caps);
  if (hints.src_addrlen != 0)
    checks.require(hints.src_addr.ip == 0 || hints.src_addr.ip == device.ip, "src_addr",
                   hints.src_addr.text(),
                   "any address, or " + SocketAddress{device.ip, hints.src_addr.port}.text());
  if (hints.dest_addrlen != 0)
    checks.require(device.has_route_to(hints.dest_addr.ip), "dest_addr", hints.dest_addr.text(),
                   "an address in " + fabric_name({version(1, 4), nullptr, &device}));
  if (is_old(query)) checks.has_local_mr(hints.mode);
  if (checks.refusal || !hints.fabric_attr) return checks.refusal;

  HintChecks fabric("fabric_attr");
  fabric.one_of("prov_version", hints.fabric_attr->prov_version, {raw(provider_version)});
  fabric.named(hints.fabric_attr->name, fabric_name(query));
  return fabric.refusal;
}

void check_mr_mode(HintChecks& checks, const Query& query, std::uint64_t mr_mode) {
  constexpr std::uint64_t needed = fi::mr_local | fi::mr_allocated;
  const std::string value = fmt::format("{:#x}", mr_mode);
  checks.require((hinted_mode(query) & fi::local_mr) != 0 || (mr_mode & fi::mr_local) != 0,
                 "mr_mode", value, "FI_MR_LOCAL is needed, or FI_LOCAL_MR in info.mode");
  if (mr_mode == 0 || mr_mode == fi::mr_basic) return;
  checks.require(!is_old(query), "mr_mode", value, "0 or FI_MR_BASIC before API 1.5");
  checks.require((mr_mode & (needed | fi::mr_basic | fi::mr_scalable)) == needed, "mr_mode", value,
                 "0, FI_MR_BASIC alone, or bits 0x24 without FI_MR_BASIC and FI_MR_SCALABLE");
}

void take_size_hints(HintChecks& checks, const QueueAttributes& hint, QueueAttributes& attr) {
  checks.at_most("iov_limit", hint.iov_limit, max_sge);
  if (checks.refusal || (hint.size == 0 && hint.iov_limit == 0)) return;
  attr.size = hint.size != 0 ? hint.size : max_credits / hint.iov_limit;
  attr.iov_limit = hint.iov_limit != 0 ? hint.iov_limit : max_credits / hint.size;
  if (attr.iov_limit != 0 && attr.size > max_credits / attr.iov_limit)
    checks.require(
        false, "size", std::to_string(attr.size),
        fmt::format("at most {} with iov_limit {}", max_credits / attr.iov_limit, attr.iov_limit));
}

std::optional<Refusal> fill_queue_attr(const Query& query, Info& info, bool sending) {
  const auto member = sending ? &Info::tx_attr : &Info::rx_attr;
  QueueAttributes attr{.caps = supported_caps,
                       .mode = supported_mode,
                       .size = max_credits / default_sge,
                       .iov_limit = default_sge,
                       .inject_size = sending ? inject_size : 0};
  HintChecks checks(sending ? "tx_attr" : "rx_attr");
  if (const QueueAttributes* hint = hinted(query, member)) {
    checks.within("caps", hint->caps, supported_caps);
    checks.within("msg_order", hint->msg_order, msg_order);
    if (sending) {
      checks.at_most("inject_size", hint->inject_size, inject_size);
      checks.at_most("rma_iov_limit", hint->rma_iov_limit, rma_iov_limit);
    }
    if (!is_second_release(query)) {
      checks.within("comp_order", hint->comp_order, comp_order);
      if (!sending) checks.at_most("total_buffered_recv", hint->total_buffered_recv, 0);
    }
    // Upstream asks the sending side's mode in both fills.
    const QueueAttributes* tx = hinted(query, &Info::tx_attr);
    if (hinted_mode(query) != 0 || (tx != nullptr && tx->mode != 0))
      attr.mode &= hinted_mode(query) | hint->mode;
    attr.op_flags = hint->op_flags;
    take_size_hints(checks, *hint, attr);
  }
  // Without a prefix, the header takes one of the descriptors.
  if ((hinted_mode(query) & fi::msg_prefix) == 0) --attr.iov_limit;
  if (is_old(query)) checks.has_local_mr(attr.mode);
  if (!checks.refusal) info.*member = attr;
  return checks.refusal;
}

}  // namespace

std::optional<Refusal> fill_ep_attr(const Query& query, Info& info) {
  const EndpointAttributes* hint = hinted(query, &Info::ep_attr);
  const bool prefix = hint != nullptr && (hinted_mode(query) & fi::msg_prefix) != 0;
  EndpointAttributes attr{.type = fi::ep_dgram,
                          .protocol = fi::proto_udp,
                          .msg_prefix_size = prefix ? prefix_size : 0,
                          .tx_ctx_cnt = 1,
                          .rx_ctx_cnt = 1};
  attr.max_msg_size = query.api < version(1, 3)
                          ? query.device->mtu - header_size
                          : query.device->mtu - frame::ip_overhead + attr.msg_prefix_size;
  HintChecks checks("ep_attr");
  if (hint != nullptr) {
    checks.at_most("auth_key_size", hint->auth_key_size, 0);
    checks.one_of("type", hint->type, {attr.type});
    checks.at_most("max_msg_size", hint->max_msg_size, attr.max_msg_size);
    checks.one_of("protocol", hint->protocol, {attr.protocol});
    checks.at_most("tx_ctx_cnt", hint->tx_ctx_cnt, attr.tx_ctx_cnt);
    checks.at_most("rx_ctx_cnt", hint->rx_ctx_cnt, attr.rx_ctx_cnt);
    checks.at_most("max_order_raw_size", hint->max_order_raw_size, 0);
    checks.at_most("max_order_war_size", hint->max_order_war_size, 0);
    checks.at_most("max_order_waw_size", hint->max_order_waw_size, 0);
  }
  if (!checks.refusal) info.ep_attr = attr;
  return checks.refusal;
}

std::optional<Refusal> fill_dom_attr(const Query& query, Info& info) {
  DomainAttributes attr{
      .name = query.device->name,
      .threading = is_second_release(query) ? fi::thread_completion : fi::thread_endpoint,
      .control_progress = fi::progress_auto,
      .data_progress = fi::progress_manual,
      .resource_mgmt = fi::rm_disabled,
      .mr_mode = is_old(query) ? fi::mr_basic : fi::mr_local | fi::mr_allocated,
      .caps = is_old(query) ? 0 : fi::remote_comm,
      .mr_cnt = mr_count,
      .mr_iov_limit = mr_iov_limit,
      .cntr_cnt = cntr_count};
  HintChecks checks("domain_attr");
  if (const DomainAttributes* hint = hinted(query, &Info::domain_attr)) {
    checks.at_most("auth_key_size", hint->auth_key_size, 0);
    checks.named(hint->name, attr.name);
    if (is_second_release(query))
      checks.one_of("threading", hint->threading, {fi::thread_domain, fi::thread_completion});
    else
      checks.one_of(
          "threading", hint->threading,
          {fi::thread_fid, fi::thread_domain, fi::thread_completion, fi::thread_endpoint});
    checks.one_of("control_progress", hint->control_progress,
                  {fi::progress_auto, fi::progress_manual});
    checks.one_of("data_progress", hint->data_progress, {attr.data_progress});
    checks.one_of("resource_mgmt", hint->resource_mgmt, {attr.resource_mgmt});
    checks.within("caps", hint->caps, fi::remote_comm);
    checks.require(hint->caps == 0 || !is_old(query), "caps", fmt::format("{:#x}", hint->caps),
                   "0 before API 1.5", -fi::ebadflags);
    checks.one_of("av_type", hint->av_type, {fi::av_map});
    check_mr_mode(checks, query, hint->mr_mode);
    checks.at_most("mr_cnt", hint->mr_cnt, attr.mr_cnt);
    for (const auto echoed : {&DomainAttributes::threading, &DomainAttributes::control_progress,
                              &DomainAttributes::mr_cnt})
      if (hint->*echoed != 0) attr.*echoed = hint->*echoed;
  }
  if (!checks.refusal) info.domain_attr = std::move(attr);
  return checks.refusal;
}

std::optional<Refusal> fill_tx_attr(const Query& query, Info& info) {
  return fill_queue_attr(query, info, true);
}

std::optional<Refusal> fill_rx_attr(const Query& query, Info& info) {
  return fill_queue_attr(query, info, false);
}

std::optional<Refusal> negotiate(const Query& query, Info& info) {
  Info offer{
      .caps = supported_caps,
      .mode = supported_mode,
      .addr_format = fi::format_sockaddr_in,
      .src_addrlen = SocketAddress::size,
      .src_addr = {query.device->ip},
      .fabric_attr = FabricAttributes{fabric_name(query), raw(provider_version), raw(query.api)}};
  if (const Info* hints = query.hints) {
    if (auto refused = check_top_level(query, *hints)) return refused;
    offer.mode &= hints->mode;
    if (hints->addr_format != 0) offer.addr_format = hints->addr_format;
    if (hints->src_addrlen != 0) offer.src_addr.port = hints->src_addr.port;
    offer.dest_addrlen = hints->dest_addrlen == 0 ? 0 : SocketAddress::size;
    offer.dest_addr = hints->dest_addr;
  }
  if (query.api <= version(1, 0)) offer.mode &= ~fi::msg_prefix;
  for (const auto fill : {fill_ep_attr, fill_dom_attr, fill_tx_attr, fill_rx_attr})
    if (auto refused = fill(query, offer)) return refused;
  info = std::move(offer);
  return std::nullopt;
}

}  // namespace fabscope::usnic
