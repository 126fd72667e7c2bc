#include "app/host/libraries/provider/info.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <sstream>

#include "app/host/libraries/provider/objects.h"

namespace fabscope::provider {
namespace {

constexpr std::string_view address_scheme = "fi_sockaddr_in://";
/// Nobody has it, so the machine refuses it and says so.
constexpr Address unresolved{std::uint64_t{UINT32_MAX} << 16U};

void each_queue_number(const std::string& part, auto& attr, const auto& visit) {
  visit(part + ".caps", attr.caps);
  visit(part + ".mode", attr.mode);
  visit(part + ".op_flags", attr.op_flags);
  visit(part + ".msg_order", attr.msg_order);
  visit(part + ".comp_order", attr.comp_order);
  visit(part + ".size", attr.size);
  visit(part + ".iov_limit", attr.iov_limit);
}

/// Those that the provider reads or writes, in the parts that are there.
void each_number(auto& info, const auto& visit) {
  visit("info.caps", info.caps);
  visit("info.mode", info.mode);
  visit("info.addr_format", info.addr_format);
  if (auto* attr = info.ep_attr) {
    visit("ep_attr.type", attr->type);
    visit("ep_attr.protocol", attr->protocol);
    visit("ep_attr.max_msg_size", attr->max_msg_size);
    visit("ep_attr.msg_prefix_size", attr->msg_prefix_size);
    visit("ep_attr.max_order_raw_size", attr->max_order_raw_size);
    visit("ep_attr.max_order_war_size", attr->max_order_war_size);
    visit("ep_attr.max_order_waw_size", attr->max_order_waw_size);
    visit("ep_attr.tx_ctx_cnt", attr->tx_ctx_cnt);
    visit("ep_attr.rx_ctx_cnt", attr->rx_ctx_cnt);
    visit("ep_attr.auth_key_size", attr->auth_key_size);
  }
  if (auto* attr = info.domain_attr) {
    visit("domain_attr.threading", attr->threading);
    visit("domain_attr.control_progress", attr->control_progress);
    visit("domain_attr.data_progress", attr->data_progress);
    visit("domain_attr.resource_mgmt", attr->resource_mgmt);
    visit("domain_attr.av_type", attr->av_type);
    visit("domain_attr.mr_mode", attr->mr_mode);
    visit("domain_attr.caps", attr->caps);
    visit("domain_attr.mr_cnt", attr->mr_cnt);
    visit("domain_attr.mr_iov_limit", attr->mr_iov_limit);
    visit("domain_attr.cntr_cnt", attr->cntr_cnt);
    visit("domain_attr.auth_key_size", attr->auth_key_size);
  }
  if (auto* attr = info.tx_attr) {
    each_queue_number("tx_attr", *attr, visit);
    visit("tx_attr.inject_size", attr->inject_size);
    visit("tx_attr.rma_iov_limit", attr->rma_iov_limit);
  }
  if (auto* attr = info.rx_attr) {
    each_queue_number("rx_attr", *attr, visit);
    visit("rx_attr.total_buffered_recv", attr->total_buffered_recv);
  }
  if (auto* attr = info.fabric_attr) {
    visit("fabric_attr.prov_version", attr->prov_version);
    visit("fabric_attr.api_version", attr->api_version);
  }
}

std::string line(const std::string& name, std::uint64_t value) {
  return name + '=' + std::to_string(value) + '\n';
}

std::string name_line(const std::string& name, const char* value) {
  constexpr std::size_t longest = 256;
  if (value == nullptr) return {};
  std::string text(value, strnlen(value, longest));
  std::ranges::replace(text, '\n', ' ');
  return name + '=' + text + '\n';
}

std::string address_lines(const std::string& name, Address address, std::size_t size) {
  return line("info." + name + "len", size) + line(name + ".ip", number(address) >> 16U) +
         line(name + ".port", number(address) & UINT16_MAX);
}

std::string address_lines(const std::string& name, const fi_info& info, const void* address,
                          std::size_t size) {
  if (address == nullptr) return {};
  if (info.addr_format == FI_ADDR_STR) {
    const auto* text = static_cast<const char*>(address);
    const std::string node(text, strnlen(text, size));
    return address_lines(name, resolve(node.c_str(), nullptr, FI_NUMERICHOST).value_or(unresolved),
                         size);
  }
  sockaddr_in given{};
  std::memcpy(&given, address, std::min(size, sizeof given));
  return address_lines(name, given.sin_family == AF_INET ? address_of(given) : unresolved, size);
}

/// Null without memory.
fi_info* build_info(const std::string& description) {
  std::map<std::string, std::string> values;
  std::istringstream lines(description);
  for (std::string name; std::getline(lines, name, '=');) std::getline(lines, values[name]);
  const auto value = [&](const std::string& name) {
    return std::strtoull(values[name].c_str(), nullptr, 10);
  };
  fi_info* info = fi_allocinfo();
  if (info == nullptr) return nullptr;
  each_number(*info, [&]<class T>(const std::string& name, T& field) {
    field = static_cast<T>(value(name));
  });
  info->fabric_attr->name = strdup(values["fabric_attr.name"].c_str());
  info->domain_attr->name = strdup(values["domain_attr.name"].c_str());
  const auto give_address = [&](const std::string& name, void*& field, std::size_t& size) {
    if (value("info." + name + "len") == 0) return;
    const Address address{value(name + ".ip") << 16U | value(name + ".port")};
    if (info->addr_format == FI_ADDR_STR) {
      field = strdup(to_text(address).c_str());
      size = to_text(address).size() + 1;
    } else if (field = std::malloc(sizeof(sockaddr_in)); field != nullptr) {
      size = sizeof(sockaddr_in);
      copy_address(address, field, size);
    }
  };
  give_address("src_addr", info->src_addr, info->src_addrlen);
  give_address("dest_addr", info->dest_addr, info->dest_addrlen);
  return info;
}

}  // namespace

Address address_of(const sockaddr_in& address) {
  return Address{number(ntohl(address.sin_addr.s_addr)) << 16U | ntohs(address.sin_port)};
}

sockaddr_in to_sockaddr(Address address) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(address)),
          .sin_addr = {htonl(static_cast<std::uint32_t>(number(address) >> 16U))}};
}

std::string to_text(Address address) {
  const sockaddr_in parts = to_sockaddr(address);
  std::array<char, INET_ADDRSTRLEN> ip{};
  inet_ntop(AF_INET, &parts.sin_addr, ip.data(), ip.size());
  return std::string(address_scheme) + ip.data() + ':' + std::to_string(ntohs(parts.sin_port));
}

std::optional<Address> resolve(const char* node, const char* service, std::uint64_t flags) {
  if (node != nullptr && std::string_view(node).starts_with(address_scheme)) {
    const std::string rest(node + address_scheme.size());
    const std::size_t colon = rest.find(':');
    return resolve(rest.substr(0, colon).c_str(),
                   colon == std::string::npos ? service : &rest[colon + 1], flags);
  }
  const addrinfo wanted{.ai_flags = ((flags & FI_SOURCE) != 0 ? AI_PASSIVE : 0) |
                                    ((flags & FI_NUMERICHOST) != 0 ? AI_NUMERICHOST : 0),
                        .ai_family = AF_INET,
                        .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(node, service, &wanted, &found) != 0) return std::nullopt;
  const Address address = address_of(*reinterpret_cast<sockaddr_in*>(found->ai_addr));
  freeaddrinfo(found);
  return address;
}

void copy_address(Address address, void* into, std::size_t& size) {
  const sockaddr_in whole = to_sockaddr(address);
  if (size != 0) std::memcpy(into, &whole, std::min(size, sizeof whole));
  size = sizeof whole;
}

std::string describe(const fi_info& info) {
  std::string text = line("info.handle", number(info.handle));
  each_number(info, [&]<class T>(const std::string& name, T field) {
    text += line(name, number(static_cast<std::make_unsigned_t<T>>(field)));
  });
  if (info.fabric_attr != nullptr) text += name_line("fabric_attr.name", info.fabric_attr->name);
  if (info.domain_attr != nullptr) text += name_line("domain_attr.name", info.domain_attr->name);
  return text + address_lines("src_addr", info, info.src_addr, info.src_addrlen) +
         address_lines("dest_addr", info, info.dest_addr, info.dest_addrlen);
}

int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** made) {
  // With this, libfabric's layered providers ask what they could be built on. `ofi_rxd` would be
  // listed first, and then fail for want of FI_AV_TABLE.
  constexpr std::uint64_t core_providers_only = std::uint64_t{1} << 59U;
  if ((flags & core_providers_only) != 0) return -FI_ENODATA;
  const char* wanted =
      hints == nullptr || hints->fabric_attr == nullptr ? nullptr : hints->fabric_attr->prov_name;
  if (wanted != nullptr) client::explain_absence();
  // Otherwise every provider is asked, and only the fabric that is opened shows the choice.
  for (const char* name : {wanted, static_cast<const char*>(std::getenv("FI_PROVIDER"))})
    if (name != nullptr && strcasecmp(name, "fabscope") == 0) client::notify(wire::provider_chosen);
  std::string asked = hints == nullptr ? "" : describe(*hints);
  if (node != nullptr || service != nullptr)
    asked += address_lines((flags & FI_SOURCE) != 0 ? "src_addr" : "dest_addr",
                           resolve(node, service, flags).value_or(unresolved), sizeof(sockaddr_in));
  const auto answer =
      call(calls::GetInfo{.version = version, .has_hints = hints != nullptr}, asked);
  if (answer.result != 0) return answer.result == -ENODEV ? -FI_ENODATA : status_of(answer);
  *made = build_info(answer.bytes);
  return *made == nullptr ? -FI_ENOMEM : 0;
}

}  // namespace fabscope::provider
