// The libfabric provider "fabscope": its entry, and the fabric and domain, which are one in the
// machine.

#include <rdma/providers/fi_prov.h>
#include <sys/uio.h>

#include <span>

#include "app/host/libraries/provider/info.h"
#include "app/host/libraries/provider/objects.h"

namespace fabscope::provider {
namespace {

constexpr std::size_t max_region_parts = 64;

struct Region : fid_mr, Remote {};

void region_operations(fi_ops& table) { table.close = close_remote<Region, fid_mr>; }

int register_vector(fid* domain, const iovec* iov, std::size_t count, std::uint64_t /*access*/,
                    std::uint64_t /*offset*/, std::uint64_t /*key*/, std::uint64_t flags,
                    fid_mr** made, void* context) {
  if (count > max_region_parts) return -FI_EINVAL;
  std::vector<calls::Extent> extents;
  for (const iovec& part : std::span(iov, count))
    extents.push_back({.address = number(part.iov_base), .size = part.iov_len});
  const auto answer = call(calls::RegisterMemory{.flags = flags}, extents);
  auto* region = adopt<Region>(answer, own<Domain, fid_domain>(domain),
                               {FI_CLASS_MR, context, table<fi_ops, region_operations>()});
  if (region == nullptr) return status_of(answer);
  region->mem_desc = pointer(region->id);
  *made = region;
  return 0;
}

void registration_operations(fi_ops_mr& table) {
  table.regv = register_vector;
  table.reg = [](fid* domain, const void* buffer, std::size_t size, std::uint64_t access,
                 std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** made,
                 void* context) {
    const iovec whole{const_cast<void*>(buffer), size};
    return register_vector(domain, &whole, 1, access, offset, key, flags, made, context);
  };
  table.regattr = [](fid* domain, const fi_mr_attr* attr, std::uint64_t flags, fid_mr** made) {
    return register_vector(domain, attr->mr_iov, attr->iov_count, attr->access, attr->offset,
                           attr->requested_key, flags, made, attr->context);
  };
}

void domain_base_operations(fi_ops& table) {
  table.close = [](fid* handle) {
    auto& domain = own<Domain, fid_domain>(handle);
    if (domain.child_count != 0) return -FI_EBUSY;
    --domain.parent->child_count;
    delete &domain;
    return 0;
  };
}

void domain_operations(fi_ops_domain& table) {
  table.av_open = open_address_vector;
  table.cq_open = open_completion_queue;
  table.endpoint = open_endpoint;
}

int open_domain(fid_fabric* handle, fi_info* info, fid_domain** made, void* context) {
  if (info == nullptr) return -FI_EINVAL;
  auto* domain = adopt<Domain>({}, static_cast<Fabric&>(*handle),
                               {FI_CLASS_DOMAIN, context, table<fi_ops, domain_base_operations>()});
  domain->ops = table<fi_ops_domain, domain_operations>();
  domain->mr = table<fi_ops_mr, registration_operations>();
  domain->api_version = handle->api_version;
  domain->address_format = info->addr_format;
  *made = domain;
  return 0;
}

void fabric_base_operations(fi_ops& table) {
  table.close = [](fid* handle) {
    auto& fabric = own<Fabric, fid_fabric>(handle);
    if (fabric.child_count != 0) return -FI_EBUSY;
    delete &fabric;
    return 0;
  };
}

void fabric_operations(fi_ops_fabric& table) {
  table.domain = open_domain;
  table.eq_open = open_event_queue;
}

int open_fabric(fi_fabric_attr* /*attr*/, fid_fabric** made, void* context) {
  client::notify(wire::provider_chosen);
  auto* fabric = new Fabric{};
  fabric->fid = {FI_CLASS_FABRIC, context, table<fi_ops, fabric_base_operations>()};
  fabric->ops = table<fi_ops_fabric, fabric_operations>();
  *made = fabric;
  return 0;
}

}  // namespace
}  // namespace fabscope::provider

extern "C" fi_provider* fi_prov_ini() {
  // A provider is hidden from programs that ask for a later API than it declares.
  static fi_provider provider{.version = FI_VERSION(1, 0),
                              .fi_version = FI_VERSION(2, UINT16_MAX),
                              .name = "fabscope",
                              .getinfo = fabscope::provider::get_info,
                              .fabric = fabscope::provider::open_fabric,
                              .cleanup = [] {}};
  fabscope::client::notify(fabscope::wire::provider_loaded);
  return &provider;
}
