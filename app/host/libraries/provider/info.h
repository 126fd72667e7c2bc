#pragma once

// `struct fi_info` and addresses as the machine takes them: lines of NAME=VALUE, and an IPv4 number
// above its port.

#include <netinet/in.h>
#include <rdma/fabric.h>

#include <cstdint>
#include <optional>
#include <string>

namespace fabscope::provider {

enum class Address : std::uint64_t {};

[[nodiscard]] Address address_of(const sockaddr_in& address);
[[nodiscard]] sockaddr_in to_sockaddr(Address address);
/// "fi_sockaddr_in://192.0.2.1:5000"
[[nodiscard]] std::string to_text(Address address);
/// Either may be null. A node may be such a text.
[[nodiscard]] std::optional<Address> resolve(const char* node, const char* service,
                                             std::uint64_t flags);
/// Copies as much of a `sockaddr_in` as fits, and gives its whole size in `size`.
void copy_address(Address address, void* into, std::size_t& size);

[[nodiscard]] std::string describe(const fi_info& info);

int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** made);

}  // namespace fabscope::provider
