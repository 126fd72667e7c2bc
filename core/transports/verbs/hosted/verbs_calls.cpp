// The calls about memory, completion queues and queue pairs.

#include "core/hosting/programs.h"
#include "core/transports/verbs/hosted/registered_pages.h"
#include "core/transports/verbs/hosted/service.h"

namespace fabscope::verbs {
namespace {

void publish_to(CompletionQueue& queue, const HostedProgram& program, std::uint64_t slots,
                std::uint64_t size) {
  queue.on_completion = [memory = program.memory, start = ProgramAddress{program.id, slots}, size](
                            std::uint64_t number, const Completion* completion) {
    const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(calls::Slot)>>(
        completion == nullptr ? calls::Slot() : calls::Slot{pack(*completion), number + 1});
    memory->publish(start + number % size * bytes.size(), bytes);
  };
  queue.replay_waiting();
}

void describe(const QueuePair& pair, ProgramReply& reply) {
  reply.values.append(calls::QpNumber{.qpn = pair.number});
  reply.values.append(pair.send_limits());
  reply.values.append(pair.receive_limits());
  reply.values.append(pair.attributes());
  reply.values.append(pair.address_vector());
}

}  // namespace

template <class Call>
std::int64_t VerbsService::register_memory(const ServiceRequest<Call>& request,
                                           VerbsObject& object) {
  const bool is_zero_based = (request.rights & access::zero_based) != 0;
  const Region::Setup setup{adapter_.find<ProtectionDomain>(request.domain),
                            is_zero_based ? 0 : *request.iova, request.size, request.rights};
  if (!setup.domain || setup.domain->context != object.context) return -EINVAL;
  if (const auto violation = Region::check(setup))
    return adapter_.refuse(object.subject, *violation);
  if (!request.is_pinned)
    return adapter_.refuse(
        object.subject, {problem::cannot_pin, {.address = request.address, .size = request.size}});
  const Region::Pages pages =
      RegisteredPages::of(adapter_, request.program, request.address, request.size);
  Made<Region> made = adapter_.find<Region>(object.subject.id);
  if (made.object)
    made.error = made.object->reregister(setup, pages);
  else
    made = Region::create(naming(request.program, "mr"), setup, pages);
  if (made.object) RegisteredPages::join(*made.object, pages);
  if (made.error != 0) return made.error;
  request.answer({.key = made.object->key});
  return result_of(made);
}

void VerbsService::offer_memory_calls() {
  on_object<calls::AllocPd, Context>([this](const auto& request, Context& context) {
    return result_of(adapter_.make<ProtectionDomain>(context.shared_as<Context>(),
                                                     naming(request.program, "pd")));
  });
  on_object<calls::RegMr, ProtectionDomain>(&VerbsService::register_memory<calls::RegMr>,
                                            Doorbells::leave);
  set_leeway<calls::RegMr>({"registration", {Perturbation::no_memory}});
  on_object<calls::ReregMr, Region>(&VerbsService::register_memory<calls::ReregMr>,
                                    Doorbells::leave);
  on_object<calls::CreateAh, ProtectionDomain>(
      [this](const ServiceRequest<calls::CreateAh>& request, ProtectionDomain& domain) {
        return result_of(AddressHandle::create(
            naming(request.program, "ah"), domain.shared_as<ProtectionDomain>(),
            request.call.values.as<AddressVector, calls::CreateAh>()));
      });
  on_destroy<calls::DeallocPd, ProtectionDomain>();
  on_destroy<calls::DeregMr, Region>(Doorbells::leave);
  on_destroy<calls::DestroyAh, AddressHandle>();
}

void VerbsService::offer_completion_calls() {
  on_object<calls::CreateChannel, Context>([this](const auto& request, Context& context) {
    const auto made = adapter_.make<CompletionChannel>(context.shared_as<Context>(),
                                                       naming(request.program, "channel"));
    if (made.object) request.reply.descriptor = raw(id_of(made.object));
    return result_of(made);
  });
  on_object<calls::CreateCq, Context>([this](const ServiceRequest<calls::CreateCq>& request,
                                             Context& context) {
    const auto made =
        CompletionQueue::create(naming(request.program, "cq"), context.shared_as<Context>(),
                                request.size, adapter_.find<CompletionChannel>(request.channel));
    if (made.object) publish_to(*made.object, request.program, request.slots, request.size);
    return result_of(made);
  });
  on_object<calls::ResizeCq, CompletionQueue>(
      [](const auto& request, CompletionQueue& queue) {
        const int result = queue.resize(request.size);
        if (result == 0) publish_to(queue, request.program, request.slots, request.size);
        return result;
      },
      Doorbells::ring_and_wait);
  on_object<calls::ArmCq, CompletionQueue>([](const auto& call, CompletionQueue& queue) {
    queue.arm(call.number != 0);
    return 0;
  });
  on_object<calls::PollCq, CompletionQueue>([](const auto& call, CompletionQueue& queue) {
    for (std::uint32_t count = 0; count < call.number && queue.poll(); ++count) {
    }
    return 0;
  });
  on<calls::AwaitCq>([](const calls::AwaitCq&) { return 0; });
  on_empty_poll<calls::AwaitCq>([](const calls::AwaitCq& call) {
    return EmptyPoll{0, {call.object, transport_name}, "a completion"};
  });
  on_get_event<calls::GetCqEvent, CompletionChannel>();
  on_destroy<calls::DestroyChannel, CompletionChannel>();
  on_destroy<calls::DestroyCq, CompletionQueue>();
}

std::int64_t VerbsService::post_send(const ServiceRequest<calls::PostSend>& request,
                                     QueuePair& pair) {
  const CallValues& values = request.call.values;
  const ByteView data = as_bytes(request.call.bytes);
  QueuePair::Post post{values.as<SendRequest, calls::PostSend>(),
                       values.list<Sge, calls::PostSend, SendRequest>(),
                       {data.begin(), data.end()}};
  if (request.has_checksum) post.checksums = {request.checksum, request.checksum_before_marker};
  post.landing_count = landings_seen_[request.program.id];
  const bool has_buffers = !post.request.is_inline() && total_length(post.sges) != 0;
  perturb_send(request, pair, post);
  const int result = pair.post_send(std::move(post), request.batch_size);
  if (result == 0) unrung_.insert(pair.subject.id);
  // The adapter takes its time over a buffer, so that one which is changed or deregistered too soon
  // is noticed. It waits until the program asks for a completion, or is sure to have gone on.
  constexpr Time longest_delay = Programs::horizon + std::chrono::microseconds(100);
  if (result != 0 || !has_buffers || pair.setup.send_cq->is_armed() ||
      request.call.perturbation >= Perturbation::late_datagram)
    ring_doorbells();
  else if (!doorbell_timer_.pending())
    doorbell_timer_.wake_at(tracer_.now + longest_delay);
  return result;
}

void VerbsService::offer_queue_pair_calls() {
  on_object<calls::CreateSrq, ProtectionDomain>(
      [this](const ServiceRequest<calls::CreateSrq>& request, ProtectionDomain& domain) {
        const auto made = SharedReceiveQueue::create(
            naming(request.program, "srq"), domain.shared_as<ProtectionDomain>(),
            request.call.values.as<QueueLimits, calls::CreateSrq>());
        if (made.object) request.answer(made.object->queue.ring->limits());
        return result_of(made);
      });
  on_object<calls::ArmSrq, SharedReceiveQueue>(
      [](const auto& call, SharedReceiveQueue& queue) { return queue.arm(call.number); });
  on_object<calls::QuerySrq, SharedReceiveQueue>(
      [](const auto&, const SharedReceiveQueue& queue) { return queue.level(); });
  on_destroy<calls::DestroySrq, SharedReceiveQueue>();

  on_object<calls::CreateQp, ProtectionDomain>(
      [this](const ServiceRequest<calls::CreateQp>& request,
             ProtectionDomain& domain) -> std::int64_t {
        const CallValues& values = request.call.values;
        const QueuePair::Setup setup{request.type,
                                     domain.shared_as<ProtectionDomain>(),
                                     adapter_.find<CompletionQueue>(request.send_cq),
                                     adapter_.find<CompletionQueue>(request.receive_cq),
                                     adapter_.find<SharedReceiveQueue>(request.srq),
                                     values.as<QueueLimits, calls::CreateQp>(),
                                     values.as<QueueLimits, calls::CreateQp, QueueLimits>(),
                                     request.signals_all};
        const auto made = QueuePair::create(request.program.subject, setup);
        if (made.object) describe(*made.object, request.reply);
        return result_of(made);
      });
  on_object<calls::ModifyQp, QueuePair>(
      [](const ServiceRequest<calls::ModifyQp>& request, QueuePair& pair) {
        const CallValues& values = request.call.values;
        const int result = pair.modify(values.as<QpAttributes, calls::ModifyQp>(),
                                       values.as<AddressVector, calls::ModifyQp, QpAttributes>());
        describe(pair, request.reply);
        return result;
      },
      Doorbells::ring_and_wait);
  on_object<calls::QueryQp, QueuePair>([](const auto& request, const QueuePair& pair) {
    describe(pair, request.reply);
    return 0;
  });
  on_destroy<calls::DestroyQp, QueuePair>();

  on_object<calls::PostSend, QueuePair>(&VerbsService::post_send, Doorbells::leave,
                                        CallTrait::transfers);
  on_leeway<calls::PostSend>(&VerbsService::leeway_of_send);
  on_object<calls::PostReceive, QueuePair>(
      [](const auto& call, QueuePair& pair) { return pair.post_receive({call.id, call.tail()}); },
      Doorbells::leave, CallTrait::transfers);
  on_object<calls::PostSrqReceive, SharedReceiveQueue>(
      [](const auto& call, SharedReceiveQueue& queue) {
        return queue.post({call.id, call.tail()});
      },
      Doorbells::leave, CallTrait::transfers);
}

}  // namespace fabscope::verbs
