// Protection domains, regions and address handles.

#include <sys/mman.h>
#include <unistd.h>

#include "app/host/libraries/libibverbs/objects.h"
#include "app/host/libraries/wire/linux_numbers.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

namespace fabscope::ibverbs {
namespace {

/// Faults the pages in, as pinning them does.
bool pin(void* address, std::size_t size, unsigned rights) {
  const std::uint64_t start = number(address) & -number(getpagesize());
  const int how = (rights & IBV_ACCESS_LOCAL_WRITE) != 0 ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
  // Before Linux 5.14 even the empty range is refused, and nothing can be told.
  return size > verbs::limit::region_size || madvise(nullptr, 0, how) != 0 ||
         madvise(pointer(start), number(address) - start + size, how) == 0;
}

template <class Call>
int register_region(ObjectId object, Region& region) {
  const bool may_pin = (region.rights & IBV_ACCESS_ON_DEMAND) == 0;
  const auto answer =
      client::call(Call{.object = object,
                        .domain = id_of(region.pd),
                        .address = number(region.addr),
                        .size = region.length,
                        .iova = region.iova,
                        .rights = region.rights,
                        .is_pinned = may_pin && pin(region.addr, region.length, region.rights)});
  region.handle = handle_of(answer);
  region.lkey = region.rkey = std::to_underlying(*answer.reply().key);
  if ((region.rights & IBV_ACCESS_ZERO_BASED) != 0) region.iova = 0;
  return error_of(answer.result);
}

}  // namespace
}  // namespace fabscope::ibverbs

using namespace fabscope;
using namespace fabscope::ibverbs;

// NOLINTBEGIN(readability-i*): the names are libibverbs'.
ibv_pd* ibv_alloc_pd(ibv_context* context) {
  const auto answer = client::call(calls::AllocPd{.object = own(context).id});
  return error_of(answer.result) != 0 ? nullptr : new ibv_pd{context, handle_of(answer)};
}

int ibv_dealloc_pd(ibv_pd* domain) { return destroy<calls::DeallocPd>(domain, id_of(domain)); }

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* address, std::size_t size, std::uint64_t iova,
                         unsigned rights) {
  auto region =
      std::make_unique<Region>(Region{{domain->context, domain, address, size}, iova, rights});
  if (register_region<calls::RegMr>(id_of(domain), *region) != 0) return nullptr;
  Context& context = own(domain->context);
  const std::scoped_lock lock(context.mutex);
  context.regions[verbs::Key{region->lkey}] = region.get();
  return region.release();
}

ibv_mr* ibv_reg_mr_iova(ibv_pd* domain, void* address, std::size_t size, std::uint64_t iova,
                        int rights) {
  return ibv_reg_mr_iova2(domain, address, size, iova, static_cast<unsigned>(rights));
}

ibv_mr* ibv_reg_mr(ibv_pd* domain, void* address, std::size_t size, int rights) {
  return ibv_reg_mr_iova(domain, address, size, number(address), rights);
}

int ibv_rereg_mr(ibv_mr* region, int flags, ibv_pd* domain, void* address, std::size_t size,
                 int rights) {
  const bool moves = (flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0;
  const bool has_rights = (flags & IBV_REREG_MR_CHANGE_ACCESS) != 0;
  if (flags == 0 || (flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) != 0 ||
      (moves && (address == nullptr || size == 0)) || (rights != 0 && !has_rights)) {
    error_of(-EINVAL);
    return IBV_REREG_MR_ERR_INPUT;
  }
  Region changed = static_cast<Region&>(*region);
  if ((flags & IBV_REREG_MR_CHANGE_PD) != 0) changed.pd = domain;
  if (has_rights) changed.rights = static_cast<unsigned>(rights);
  if (moves) {
    changed.addr = address;
    changed.iova = number(address);
    changed.length = size;
  }
  if (register_region<calls::ReregMr>(id_of(region), changed) != 0) return IBV_REREG_MR_ERR_CMD;
  const std::scoped_lock lock(own(region->context).mutex);
  static_cast<Region&>(*region) = changed;
  return 0;
}

int ibv_dereg_mr(ibv_mr* region) {
  {
    Context& context = own(region->context);
    const std::scoped_lock lock(context.mutex);
    context.regions.erase(verbs::Key{region->lkey});
  }
  return destroy<calls::DeregMr>(static_cast<Region*>(region), id_of(region));
}

ibv_ah* ibv_create_ah(ibv_pd* domain, ibv_ah_attr* attributes) {
  const auto answer = call_with(calls::CreateAh{.object = id_of(domain)}, vector_of(*attributes));
  return error_of(answer.result) != 0 ? nullptr
                                      : new ibv_ah{domain->context, domain, handle_of(answer)};
}

int ibv_init_ah_from_wc(ibv_context* /*context*/, std::uint8_t port, ibv_wc* completion,
                        ibv_grh* header, ibv_ah_attr* attributes) {
  *attributes = {.port_num = port};
  if ((completion->wc_flags & IBV_WC_GRH) == 0) return 0;
  // An IPv4 header fills the last 20 bytes, and has the source at its 12th.
  const ByteView bytes(reinterpret_cast<const std::uint8_t*>(header), sizeof *header);
  const bool is_ipv6 = bytes[0] >> 4U == 6;
  const auto source = verbs::Address::from(is_ipv6 ? bytes.subspan(8, 16) : bytes.subspan(32, 4));
  fill_address(*attributes, verbs::AddressVector::to(source, is_ipv6 ? 1 : 0));
  attributes->port_num = port;
  return 0;
}

ibv_ah* ibv_create_ah_from_wc(ibv_pd* domain, ibv_wc* completion, ibv_grh* header,
                              std::uint8_t port) {
  ibv_ah_attr attributes{};
  ibv_init_ah_from_wc(domain->context, port, completion, header, &attributes);
  return ibv_create_ah(domain, &attributes);
}

int ibv_destroy_ah(ibv_ah* handle) { return destroy<calls::DestroyAh>(handle, id_of(handle)); }
// NOLINTEND(readability-i*)
