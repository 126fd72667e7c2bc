// The commands that librdmacm gives the kernel.

#include "core/transports/verbs/hosted/service.h"
#include "core/transports/verbs/model/connection_manager.h"

namespace fabscope::verbs {
namespace {

template <class Call>
int make_offer(const ServiceRequest<Call>& request, CmId& id,
               int (CmId::*offer)(const ConnectionParameters&, ByteView)) {
  if (request.tag != 0) id.tag = request.tag;
  return (id.*offer)(request.call.values.template as<ConnectionParameters, Call>(),
                     as_bytes(request.call.bytes));
}

int query_route(const ServiceRequest<calls::QueryRoute>& request, const CmId& id) {
  const bool has_path = id.state() >= CmState::route_resolved;
  request.answer({.mtu_code = has_path ? static_cast<std::uint32_t>(id.mtu_code()) : 0,
                  .guid = id.local().ip == 0 ? 0 : id.adapter.guid()});
  request.reply.values.append(id.local());
  request.reply.values.append(id.remote());
  return 0;
}

int init_qp_attributes(const ServiceRequest<calls::InitQpAttributes>& request, const CmId& id) {
  QpAttributes attributes{.state = static_cast<QpState>(std::min(*request.number, 255U))};
  AddressVector vector;
  const int result = id.attributes_for(attributes, vector);
  request.reply.values.append(attributes);
  request.reply.values.append(vector);
  return result;
}

}  // namespace

template <class Call>
void VerbsService::on_cm_message(std::string_view message, auto handler, Doorbells doorbells,
                                 CallTrait trait) {
  on_object<Call, CmId>(
      [handler, &manager = *adapter_.connection_manager](const ServiceRequest<Call>& request,
                                                         CmId& id) {
        if (request.call.perturbation == Perturbation::late_transfer)
          manager.hold_messages(
              request.program.holds->begin(request.call, [&manager] { manager.resume(); }));
        return handler(request, id);
      },
      doorbells, trait);
  set_leeway<Call>({message, {Perturbation::late_transfer, Perturbation::lost_request}});
}

void VerbsService::offer_cm_calls() {
  on_device<calls::CreateCmChannel>([this](const auto& request) {
    return open<CmChannel>(request.program, request.reply, "cm-channel");
  });
  on_get_event<calls::GetCmEvent, CmChannel>();
  on_object<calls::CreateId, CmChannel>([this](const auto& request, CmChannel& channel) {
    const auto made = adapter_.make<CmId>(naming(request.program, "id"),
                                          channel.shared_as<CmChannel>(), request.space);
    if (made.object) made.object->tag = request.tag;
    return result_of(made);
  });
  on_destroy<calls::DestroyId, CmId>();
  on_object<calls::MigrateId, CmChannel>([this](const auto& request, CmChannel& channel) {
    const auto id = adapter_.find<CmId>(request.id);
    if (!id) return -EINVAL;
    id->migrate(channel.shared_as<CmChannel>());
    request.answer({.event_count = static_cast<std::uint32_t>(id->taken_event_count)});
    return 0;
  });

  on_object<calls::BindAddress, CmId>(
      [](const ServiceRequest<calls::BindAddress>& request, CmId& id) {
        return id.bind(request.call.values.as<SocketAddress, calls::BindAddress>());
      });
  on_object<calls::ResolveAddress, CmId>(
      [](const ServiceRequest<calls::ResolveAddress>& request, CmId& id) {
        const CallValues& values = request.call.values;
        return id.resolve_address(values.as<SocketAddress, calls::ResolveAddress>(),
                                  values.as<SocketAddress, calls::ResolveAddress, SocketAddress>());
      });
  on_object<calls::ResolveRoute, CmId>([](const auto&, CmId& id) { return id.resolve_route(); });
  on_object<calls::QueryRoute, CmId>(query_route);
  on_object<calls::InitQpAttributes, CmId>(init_qp_attributes);
  on_object<calls::SetAckTimeout, CmId>([](const auto& call, CmId& id) {
    id.ack_timeout = std::min(*call.number, 31U);
    return 0;
  });

  on_object<calls::Listen, CmId>([](const auto& call, CmId& id) { return id.listen(call.number); });
  on_cm_message<calls::Connect>(
      "connection request",
      [](const auto& request, CmId& id) { return make_offer(request, id, &CmId::connect); },
      Doorbells::ring, CallTrait::needs_server);
  on_cm_message<calls::Accept>("acceptance", [](const auto& request, CmId& id) {
    return make_offer(request, id, &CmId::accept);
  });
  on_object<calls::Reject, CmId>([](const auto& request, CmId& id) {
    return id.reject(static_cast<std::uint16_t>(request.number), as_bytes(request.call.bytes));
  });
  on_cm_message<calls::Establish>("confirmation (RTU)",
                                  [](const auto&, CmId& id) { return id.establish(); });
  on_object<calls::Notify, CmId>([](const auto&, CmId& id) { return id.note_traffic(); });
  on_cm_message<calls::Disconnect>(
      "disconnection", [](const auto&, CmId& id) { return id.disconnect(); },
      Doorbells::ring_and_wait);
}

}  // namespace fabscope::verbs
