#include "core/transports/usnic/wire/info.h"

namespace fabscope::usnic {
namespace {

template <auto Member>
constexpr InfoField top(std::string_view name) {
  return {name, [](const Info& info) { return info.*Member; },
          [](Info& info, std::uint64_t value) { info.*Member = value; }};
}

template <auto Address, auto Member>
constexpr InfoField address(std::string_view name) {
  return {name, [](const Info& info) -> std::uint64_t { return info.*Address.*Member; },
          [](Info& info, std::uint64_t value) {
            auto& number = info.*Address.*Member;
            number = static_cast<std::remove_reference_t<decltype(number)>>(value);
          }};
}

template <auto Part, auto Member>
constexpr InfoField member(std::string_view name) {
  return {name,
          [](const Info& info) -> std::uint64_t {
            const auto& part = info.*Part;
            return part ? (*part).*Member : 0;
          },
          [](Info& info, std::uint64_t value) {
            auto& part = info.*Part;
            if (!part) part.emplace();
            (*part).*Member = value;
          }};
}

template <auto Part>
constexpr InfoField presence(std::string_view name) {
  return {name, [](const Info& info) -> std::uint64_t { return info.*Part ? 1 : 0; },
          [](Info& info, std::uint64_t value) {
            auto& part = info.*Part;
            if (value == 0)
              part.reset();
            else if (!part)
              part.emplace();
          }};
}

// A part's presence follows its members, so that decoding in this order can remove it again.
constexpr std::array info_table{
    top<&Info::caps>("info.caps"),
    top<&Info::mode>("info.mode"),
    top<&Info::addr_format>("info.addr_format"),
    top<&Info::src_addrlen>("info.src_addrlen"),
    top<&Info::dest_addrlen>("info.dest_addrlen"),
    top<&Info::handle>("info.handle"),
    address<&Info::src_addr, &SocketAddress::ip>("src_addr.ip"),
    address<&Info::src_addr, &SocketAddress::port>("src_addr.port"),
    address<&Info::dest_addr, &SocketAddress::ip>("dest_addr.ip"),
    address<&Info::dest_addr, &SocketAddress::port>("dest_addr.port"),
    member<&Info::ep_attr, &EndpointAttributes::type>("ep_attr.type"),
    member<&Info::ep_attr, &EndpointAttributes::protocol>("ep_attr.protocol"),
    member<&Info::ep_attr, &EndpointAttributes::max_msg_size>("ep_attr.max_msg_size"),
    member<&Info::ep_attr, &EndpointAttributes::msg_prefix_size>("ep_attr.msg_prefix_size"),
    member<&Info::ep_attr, &EndpointAttributes::max_order_raw_size>("ep_attr.max_order_raw_size"),
    member<&Info::ep_attr, &EndpointAttributes::max_order_war_size>("ep_attr.max_order_war_size"),
    member<&Info::ep_attr, &EndpointAttributes::max_order_waw_size>("ep_attr.max_order_waw_size"),
    member<&Info::ep_attr, &EndpointAttributes::tx_ctx_cnt>("ep_attr.tx_ctx_cnt"),
    member<&Info::ep_attr, &EndpointAttributes::rx_ctx_cnt>("ep_attr.rx_ctx_cnt"),
    member<&Info::ep_attr, &EndpointAttributes::auth_key_size>("ep_attr.auth_key_size"),
    presence<&Info::ep_attr>("ep_attr"),
    member<&Info::domain_attr, &DomainAttributes::threading>("domain_attr.threading"),
    member<&Info::domain_attr, &DomainAttributes::control_progress>("domain_attr.control_progress"),
    member<&Info::domain_attr, &DomainAttributes::data_progress>("domain_attr.data_progress"),
    member<&Info::domain_attr, &DomainAttributes::resource_mgmt>("domain_attr.resource_mgmt"),
    member<&Info::domain_attr, &DomainAttributes::av_type>("domain_attr.av_type"),
    member<&Info::domain_attr, &DomainAttributes::mr_mode>("domain_attr.mr_mode"),
    member<&Info::domain_attr, &DomainAttributes::caps>("domain_attr.caps"),
    member<&Info::domain_attr, &DomainAttributes::mr_cnt>("domain_attr.mr_cnt"),
    member<&Info::domain_attr, &DomainAttributes::mr_iov_limit>("domain_attr.mr_iov_limit"),
    member<&Info::domain_attr, &DomainAttributes::cntr_cnt>("domain_attr.cntr_cnt"),
    member<&Info::domain_attr, &DomainAttributes::auth_key_size>("domain_attr.auth_key_size"),
    presence<&Info::domain_attr>("domain_attr"),
    member<&Info::tx_attr, &QueueAttributes::caps>("tx_attr.caps"),
    member<&Info::tx_attr, &QueueAttributes::mode>("tx_attr.mode"),
    member<&Info::tx_attr, &QueueAttributes::op_flags>("tx_attr.op_flags"),
    member<&Info::tx_attr, &QueueAttributes::msg_order>("tx_attr.msg_order"),
    member<&Info::tx_attr, &QueueAttributes::comp_order>("tx_attr.comp_order"),
    member<&Info::tx_attr, &QueueAttributes::size>("tx_attr.size"),
    member<&Info::tx_attr, &QueueAttributes::iov_limit>("tx_attr.iov_limit"),
    member<&Info::tx_attr, &QueueAttributes::inject_size>("tx_attr.inject_size"),
    member<&Info::tx_attr, &QueueAttributes::rma_iov_limit>("tx_attr.rma_iov_limit"),
    presence<&Info::tx_attr>("tx_attr"),
    member<&Info::rx_attr, &QueueAttributes::caps>("rx_attr.caps"),
    member<&Info::rx_attr, &QueueAttributes::mode>("rx_attr.mode"),
    member<&Info::rx_attr, &QueueAttributes::op_flags>("rx_attr.op_flags"),
    member<&Info::rx_attr, &QueueAttributes::msg_order>("rx_attr.msg_order"),
    member<&Info::rx_attr, &QueueAttributes::comp_order>("rx_attr.comp_order"),
    member<&Info::rx_attr, &QueueAttributes::size>("rx_attr.size"),
    member<&Info::rx_attr, &QueueAttributes::iov_limit>("rx_attr.iov_limit"),
    member<&Info::rx_attr, &QueueAttributes::total_buffered_recv>("rx_attr.total_buffered_recv"),
    presence<&Info::rx_attr>("rx_attr"),
    member<&Info::fabric_attr, &FabricAttributes::prov_version>("fabric_attr.prov_version"),
    member<&Info::fabric_attr, &FabricAttributes::api_version>("fabric_attr.api_version"),
    presence<&Info::fabric_attr>("fabric_attr"),
};

constexpr std::size_t info_word = sizeof(std::uint64_t);
constexpr std::size_t info_size = info_table.size() * info_word;

constexpr auto info_header = [] {
  std::array<BitField, info_table.size()> fields;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const std::string_view name = info_table[index].name;
    const bool pattern =
        name.ends_with("caps") || name.ends_with(".mode") || name.ends_with("flags");
    fields[index] = {name, index * info_word, info_word,
                     pattern ? Format::address : Format::decimal};
  }
  return fields;
}();

}  // namespace

std::span<const InfoField> info_fields() { return info_table; }

Bytes encode_info(const Info& info) {
  Bytes bytes(info_size);
  for (std::size_t index = 0; index < info_table.size(); ++index)
    info_header[index].set(bytes, info_table[index].get(info));
  return bytes;
}

std::optional<Info> decode_info(ByteView bytes) {
  if (bytes.size() != info_size) return std::nullopt;
  Info info;
  for (std::size_t index = 0; index < info_table.size(); ++index)
    info_table[index].set(info, info_header[index].get(bytes));
  return info;
}

Layout info_layout() {
  return fixed_layout<info_header, info_size>(
      info_layout_name, "The numbers of an fi_info, as events carry them",
      "info.mode ep_attr.max_msg_size tx_attr.size tx_attr.iov_limit");
}

}  // namespace fabscope::usnic
