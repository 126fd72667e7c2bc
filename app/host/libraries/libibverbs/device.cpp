// The one device, its attributes and its asynchronous events.

#include <sys/eventfd.h>

#include "app/host/libraries/libibverbs/waiting.h"
#include "app/host/libraries/shim/hooks.h"

#undef ibv_query_port

namespace fabscope::ibverbs {
namespace {

namespace limit = verbs::limit;

/// The real one is the head of a larger structure, at which vendors' libraries look.
struct Device : ibv_device {
  std::array<char, 1024> room;
};

ibv_device* the_device() {
  static Device device{{.node_type = IBV_NODE_CA,
                        .transport_type = IBV_TRANSPORT_IB,
                        .name = "fabscope0",
                        .dev_name = FABSCOPE_VERBS_NODE,
                        .dev_path = "/sys/class/infiniband_verbs/" FABSCOPE_VERBS_NODE,
                        .ibdev_path = "/sys/class/infiniband/fabscope0"}};
  return &device;
}

calls::DeviceFacts facts() { return device_facts().value_or(calls::DeviceFacts()); }

int query_port(ibv_context* /*context*/, std::uint8_t port, ibv_port_attr* attributes,
               std::size_t size) {
  if (port != limit::port) return error_of(-EINVAL);
  const auto answer = client::call(calls::QueryPort{});
  const calls::DeviceFacts now = answer.reply();
  const ibv_port_attr known{.state = now.is_up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
                            .max_mtu = IBV_MTU_4096,
                            .active_mtu = static_cast<ibv_mtu>(*now.mtu_code),
                            .gid_tbl_len = limit::gids,
                            .port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
                            .max_msg_sz = limit::message_size,
                            .pkey_tbl_len = 1,
                            .max_vl_num = 1,
                            .active_width = 2,  // Four lanes of 10 Gbit/s.
                            .active_speed = 4,
                            .phys_state = static_cast<std::uint8_t>(now.is_up ? 5 : 3),
                            .link_layer = IBV_LINK_LAYER_ETHERNET,
                            .flags = IBV_QPF_GRH_REQUIRED};
  std::memset(attributes, 0, size);
  std::memcpy(attributes, &known, std::min(size, sizeof known));
  return error_of(answer.result);
}

int query_device(ibv_context* context, const ibv_query_device_ex_input* /*input*/,
                 ibv_device_attr_ex* attributes, std::size_t size) {
  ibv_device_attr_ex known{.phys_port_cnt_ex = 1};
  ibv_query_device(context, &known.orig_attr);
  known.device_cap_flags_ex = known.orig_attr.device_cap_flags;
  std::memset(attributes, 0, size);
  std::memcpy(attributes, &known, std::min(size, sizeof known));
  return 0;
}

int query_gid(std::uint32_t port, std::uint32_t index, ibv_gid_entry& entry) {
  if (port != limit::port || index >= limit::gids) return error_of(-EINVAL);
  entry = {.gid_index = index, .port_num = port, .gid_type = IBV_GID_TYPE_ROCE_V2};
  entry.gid.global.subnet_prefix = htobe64(index == 0 ? 0 : 0xfe80ULL << 48U);
  entry.gid.global.interface_id =
      htobe64(index == 0 ? 0xffffULL << 32U | facts().ip : *facts().guid);
  return 0;
}

}  // namespace

std::optional<calls::DeviceFacts> device_facts() {
  static const auto answer = client::call(calls::ListDevices{});
  return answer.result == 0 ? std::optional(answer.reply()) : std::nullopt;
}

}  // namespace fabscope::ibverbs

using namespace fabscope;
using namespace fabscope::ibverbs;

// NOLINTBEGIN(*-reserved-identifier, readability-i*): the names are libibverbs'.
ibv_device** ibv_get_device_list(int* count) {
  const bool is_there = device_facts().has_value();
  if (count != nullptr) *count = is_there ? 1 : 0;
  return new ibv_device*[2]{is_there ? the_device() : nullptr, nullptr};
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }

const char* ibv_get_device_name(ibv_device* device) { return device->name; }

int ibv_get_device_index(ibv_device* /*device*/) { return 0; }

__be64 ibv_get_device_guid(ibv_device* /*device*/) { return htobe64(facts().guid); }

ibv_context* ibv_open_device(ibv_device* device) {
  auto answer = client::call(calls::OpenDevice{});
  if (error_of(answer.result) != 0) return nullptr;
  auto* opened = new Context{};
  opened->id = ObjectId{handle_of(answer)};
  opened->sz = sizeof(verbs_context);
  opened->query_port = ibverbs::query_port;
  opened->query_device_ex = query_device;
  opened->context = {.device = device,
                     .cmd_fd = eventfd(0, EFD_CLOEXEC),  // Programs may only pass it on.
                     .async_fd = answer.file.release(),
                     .num_comp_vectors = 1,
                     .abi_compat = pointer(UINTPTR_MAX)};
  for (const auto offer :
       {offer_completion_queues, offer_queue_pairs, offer_posting, refuse_the_rest})
    offer(*opened);
  return &opened->context;
}

int ibv_close_device(ibv_context* context) {
  const wire::File events(context->async_fd);
  const wire::File commands(context->cmd_fd);
  return destroy<calls::CloseDevice>(&own(context), own(context).id) == 0 ? 0 : -1;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* attributes) {
  constexpr int most = limit::objects / 4;
  *attributes = {.fw_ver = "1.0.0",
                 .node_guid = ibv_get_device_guid(context->device),
                 .sys_image_guid = ibv_get_device_guid(context->device),
                 .max_mr_size = limit::region_size,
                 .page_size_cap = ~0xfffULL,
                 // No vendor's, since programs change their ways for those that they know.
                 .vendor_id = 0x02fab5,
                 .vendor_part_id = 1,
                 .max_qp = most,
                 .max_qp_wr = limit::queue_depth,
                 .device_cap_flags = IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_PORT_ACTIVE_EVENT |
                                     IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_CURR_QP_STATE_MOD,
                 .max_sge = limit::sges,
                 .max_sge_rd = limit::sges,
                 .max_cq = most,
                 .max_cqe = limit::cq_entries,
                 .max_mr = most,
                 .max_pd = most,
                 .max_qp_rd_atom = limit::reads,
                 .max_res_rd_atom = most * limit::reads,
                 .max_qp_init_rd_atom = limit::reads,
                 .atomic_cap = IBV_ATOMIC_HCA,
                 .max_ah = most,
                 .max_srq = most,
                 .max_srq_wr = limit::queue_depth,
                 .max_srq_sge = limit::sges,
                 .max_pkeys = 1,
                 .local_ca_ack_delay = 15,
                 .phys_port_cnt = 1};
  return 0;
}

int ibv_query_port(ibv_context* context, std::uint8_t port, _compat_ibv_port_attr* attributes) {
  return ibverbs::query_port(context, port, reinterpret_cast<ibv_port_attr*>(attributes),
                             offsetof(ibv_port_attr, port_cap_flags2));
}

int _ibv_query_gid_ex(ibv_context* /*context*/, std::uint32_t port, std::uint32_t index,
                      ibv_gid_entry* entry, std::uint32_t flags, std::size_t size) {
  return flags != 0 || size < sizeof *entry ? error_of(-EINVAL) : query_gid(port, index, *entry);
}

ssize_t _ibv_query_gid_table(ibv_context* /*context*/, ibv_gid_entry* entries, std::size_t count,
                             std::uint32_t flags, std::size_t size) {
  if (flags != 0 || size != sizeof *entries || count < limit::gids) return -error_of(-EINVAL);
  for (std::uint32_t index = 0; index < limit::gids; ++index)
    query_gid(limit::port, index, entries[index]);
  return limit::gids;
}

int ibv_query_gid(ibv_context* /*context*/, std::uint8_t port, int index, ibv_gid* gid) {
  ibv_gid_entry entry{};
  if (query_gid(port, static_cast<std::uint32_t>(index), entry) != 0) return -1;
  *gid = entry.gid;
  return 0;
}

/// It numbers the types as sysfs does.
extern "C" int ibv_query_gid_type(ibv_context* /*context*/, std::uint8_t port, unsigned index,
                                  int* type) {
  ibv_gid_entry entry{};
  *type = 1;
  return query_gid(port, index, entry) == 0 ? 0 : -1;
}

int ibv_query_pkey(ibv_context* /*context*/, std::uint8_t port, int index, __be16* pkey) {
  *pkey = UINT16_MAX;
  return error_of(port == limit::port && index == 0 ? 0 : -EINVAL) == 0 ? 0 : -1;
}

int ibv_get_pkey_index(ibv_context* /*context*/, std::uint8_t port, __be16 pkey) {
  return error_of(port == limit::port && pkey == UINT16_MAX ? 0 : -EINVAL) == 0 ? 0 : -1;
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  const wire::Message answer = get_event(calls::GetAsyncEvent::name, context->async_fd);
  if (error_of(answer.result) != 0) return -1;
  const auto taken = answer.values.as<calls::TakenEvent>();
  *event = {.event_type = static_cast<ibv_event_type>(*taken.type)};
  if (taken.object == ObjectId::none)
    event->element.port_num = limit::port;
  else
    event->element.cq = static_cast<ibv_cq*>(own(context).source(taken.object));
  return 0;
}

void ibv_ack_async_event(ibv_async_event* event) {
  ObjectId object = ObjectId::none;
  if (event->event_type == IBV_EVENT_CQ_ERR)
    object = id_of(event->element.cq);
  else if (event->event_type == IBV_EVENT_SRQ_LIMIT_REACHED)
    object = id_of(event->element.srq);
  else if (event->event_type != IBV_EVENT_PORT_ACTIVE && event->event_type != IBV_EVENT_PORT_ERR)
    object = id_of(event->element.qp);
  if (object != ObjectId::none) tell(calls::AckAsyncEvent{.object = object, .number = 1});
}
// NOLINTEND(*-reserved-identifier, readability-i*)
