#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>

#include "app/host/libraries/provider/info.h"
#include "app/host/libraries/provider/objects.h"

namespace fabscope::provider {
namespace {

/// Each address of an insert can come back with a handle and an error.
constexpr std::size_t max_addresses = wire::max_values / 2;

struct AddressVector : fid_av, Remote {
  bool reports_events;
};

int insert_addresses(fid_av* handle, std::span<const calls::PackedAddress> addresses,
                     fi_addr_t* handles, std::uint64_t flags, void* context) {
  const auto& vector = static_cast<AddressVector&>(*handle);
  // Its events may be read after the vector has closed, so the last of them frees it.
  auto* insertion = vector.reports_events ? new Insertion{&handle->fid, context} : nullptr;
  const auto answer = call(
      calls::InsertAddresses{.object = vector.id, .flags = flags, .context = number(insertion)},
      addresses);
  if (answer.result < 0) {
    delete insertion;
    return status_of(answer);
  }
  const std::vector<calls::Inserted> entries = answer.entries();
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (handles != nullptr) handles[index] = entries[index].fi_addr;
    if ((flags & FI_SYNC_ERR) != 0 && context != nullptr)
      static_cast<int*>(context)[index] = entries[index].error;
  }
  return status_of(answer);
}

/// One that cannot be read becomes 0.0.0.0, for which nobody answers.
Address read_address(const fid_av* handle, const void* all, std::size_t index) {
  if (static_cast<const AddressVector&>(*handle).parent->address_format == FI_ADDR_STR)
    return resolve(static_cast<const char* const*>(all)[index], nullptr, FI_NUMERICHOST)
        .value_or(Address{});
  sockaddr_in address{};
  std::memcpy(&address, static_cast<const char*>(all) + index * sizeof address, sizeof address);
  return address_of(address);
}

void vector_base_operations(fi_ops& table) {
  table.close = [](fid* handle) {
    ++address_removals();
    return close_remote<AddressVector, fid_av>(handle);
  };
  table.bind = [](fid* handle, fid* other, std::uint64_t /*flags*/) {
    return status_of(call(calls::BindAv{.object = id_of(handle), .events = id_of(other)}));
  };
}

void vector_operations(fi_ops_av& table) {
  table.insert = [](fid_av* handle, const void* all, std::size_t count, fi_addr_t* handles,
                    std::uint64_t flags, void* context) {
    if (count > max_addresses || (count != 0 && all == nullptr)) return -FI_EINVAL;
    std::vector<calls::PackedAddress> addresses(count);
    for (std::size_t index = 0; index < count; ++index)
      addresses[index].address = number(read_address(handle, all, index));
    return insert_addresses(handle, addresses, handles, flags, context);
  };
  table.insertsvc = [](fid_av* handle, const char* node, const char* service, fi_addr_t* made,
                       std::uint64_t flags, void* context) {
    const std::optional<Address> address = resolve(node, service, 0);
    if (!address) return -FI_EINVAL;
    const calls::PackedAddress packed{.address = number(*address)};
    return insert_addresses(handle, {&packed, 1}, made, flags, context);
  };
  table.remove = [](fid_av* handle, fi_addr_t* handles, std::size_t count,
                    std::uint64_t /*flags*/) {
    if (count > max_addresses) return -FI_EINVAL;
    ++address_removals();
    std::vector<calls::AddressEntry> entries(count);
    for (std::size_t index = 0; index < count; ++index) entries[index].fi_addr = handles[index];
    const auto answer = call(calls::RemoveAddresses{.object = id_of(&handle->fid)}, entries);
    std::ranges::transform(answer.entries(), handles, &calls::AddressEntry::fi_addr);
    return status_of(answer);
  };
  table.lookup = [](fid_av* handle, fi_addr_t wanted, void* address, std::size_t* size) {
    const auto answer =
        call(calls::LookUpAddress{.object = id_of(&handle->fid), .fi_addr = wanted});
    if (answer.result == 0) copy_address(Address{*answer.reply().address}, address, *size);
    return status_of(answer);
  };
  table.straddr = [](fid_av* /*handle*/, const void* address, char* buffer,
                     std::size_t* size) -> const char* {
    const std::string text = to_text(address_of(*static_cast<const sockaddr_in*>(address)));
    static_cast<void>(std::snprintf(buffer, *size, "%s", text.c_str()));
    *size = text.size() + 1;
    return buffer;
  };
}

}  // namespace

std::atomic<std::uint64_t>& address_removals() {
  static std::atomic<std::uint64_t> count;
  return count;
}

std::uint64_t id_of_vector(fid* handle) { return own<AddressVector, fid_av>(handle).id; }

int open_address_vector(fid_domain* domain, fi_av_attr* attr, fid_av** made, void* context) {
  if (attr == nullptr || made == nullptr) return -FI_EINVAL;
  auto& parent = static_cast<Domain&>(*domain);
  const auto answer =
      call(calls::OpenAv{.type = number(attr->type),
                         .flags = attr->flags,
                         .rx_ctx_bits = attr->rx_ctx_bits,
                         .shared = attr->name != nullptr || attr->map_addr != nullptr,
                         .version = parent.api_version});
  auto* vector = adopt<AddressVector>(
      answer, parent, {FI_CLASS_AV, context, table<fi_ops, vector_base_operations>()});
  if (vector == nullptr) return status_of(answer);
  vector->ops = table<fi_ops_av, vector_operations>();
  vector->reports_events = (attr->flags & FI_EVENT) != 0;
  *made = vector;
  return 0;
}

}  // namespace fabscope::provider
