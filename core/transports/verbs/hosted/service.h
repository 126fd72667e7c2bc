#pragma once

#include "core/hosting/service.h"
#include "core/transports/verbs/hosted/calls.h"
#include "core/transports/verbs/model/cm_id.h"
#include "core/transports/verbs/model/queue_pair.h"

namespace fabscope::verbs {

/// Answers the calls of our libibverbs for one adapter. service.cpp has what they share, and
/// verbs_calls.cpp and cm_calls.cpp their handlers; perturbed_sends.cpp is for a search.
class VerbsService final : public Service {
 public:
  explicit VerbsService(Adapter& adapter);

  Task<> release(HostedProgram& program) override;
  void set_link(bool is_up) override { adapter_.set_link(is_up); }
  [[nodiscard]] std::optional<std::uint64_t> readiness_count() const override {
    return adapter_.event_count;
  }

 private:
  /// What a call does about the sends whose doorbells have not rung.
  enum class Doorbells : std::uint8_t {
    leave,
    ring,
    /// It would end them, so they get the time that it takes on a real machine.
    ring_and_wait
  };

  /// Calls `handler(request, object)` between the call's events, if it names a `T`.
  template <class Call, class T>
  void on_object(auto handler, Doorbells doorbells = Doorbells::ring,
                 CallTrait trait = CallTrait::none) {
    on<Call>(
        [this, doorbells,
         body = bound(handler)](const ServiceRequest<Call>& request) -> Task<std::int64_t> {
          // What strikes this call's packets must not strike earlier ones.
          const Doorbells first = request.call.perturbation >= Perturbation::late_datagram
                                      ? Doorbells::ring_and_wait
                                      : doorbells;
          if (first != Doorbells::leave && ring_doorbells() && first == Doorbells::ring_and_wait)
            co_await await_sends();
          request.program.holds->aim_at_packets(request.call);
          const std::shared_ptr<T> object = adapter_.find<T>(request.object);
          if (!object) co_return -EINVAL;
          const Subject subject = object->subject;
          tracer_.emit(subject, request.event());
          const std::int64_t result = body(request, *object);
          landings_seen_[request.program.id] = adapter_.landing_count;
          tracer_.leave_call(subject, Call::name, std::min<std::int64_t>(result, 0));
          co_return result;
        },
        trait);
  }

  template <class Call, class T>
  void on_destroy(Doorbells doorbells = Doorbells::ring_and_wait) {
    on<Call>([this, doorbells](const ServiceRequest<Call>& request) {
      return destroy(adapter_.find<T>(request.object), Call::name, doorbells, request.reply);
    });
  }

  template <class Call, class T>
  void on_get_event() {
    on<Call>([this](const ServiceRequest<Call>& request) {
      return take_event(adapter_.find<T>(request.object), Call::name, request.waits, request.reply);
    });
    on_empty_poll<Call>([this](const Call& call) -> std::optional<EmptyPoll> {
      const auto channel = adapter_.find<T>(call.object);
      if (call.waits || !channel || !channel->empty()) return std::nullopt;
      return EmptyPoll{-EAGAIN, channel->subject, "an event"};
    });
  }

  /// Calls `handler(request)` between the events of a call that is about the adapter.
  template <class Call>
  void on_device(auto handler) {
    on<Call>([this, handler](const ServiceRequest<Call>& request) {
      tracer_.enter_call(adapter_.subject, Call::name);
      const std::int64_t result = handler(request);
      request.answer({.ip = adapter_.plug.ip,
                      .guid = adapter_.guid(),
                      .mtu_code = static_cast<std::uint32_t>(adapter_.mtu_code),
                      .is_up = !adapter_.plug.is_down});
      tracer_.leave_call(adapter_.subject, Call::name, std::min<std::int64_t>(result, 0));
      return result;
    });
  }

  template <class T>
  static std::int64_t result_of(const Made<T>& made) {
    return made.object ? static_cast<std::int64_t>(made.object->subject.id) : made.error;
  }
  /// A context or a channel of the connection manager ends with its program.
  template <class T>
  std::int64_t open(const HostedProgram& program, ProgramReply& reply, std::string_view kind) {
    const Made<T> made = adapter_.make<T>(adapter_, naming(program, kind));
    if (made.object) {
      owners_[made.object->subject.id] = program.id;
      reply.descriptor = raw(made.object->subject.id);
    }
    return result_of(made);
  }
  /// Good until the next.
  Naming naming(const HostedProgram& program, std::string_view kind);

  void offer_device_calls();
  void offer_memory_calls();
  void offer_completion_calls();
  void offer_queue_pair_calls();
  void offer_cm_calls();

  Task<std::int64_t> destroy(std::shared_ptr<VerbsObject> object, std::string_view call,
                             Doorbells doorbells, ProgramReply& reply);
  Task<std::int64_t> take_event(std::shared_ptr<EventChannel> channel, std::string_view call,
                                bool waits, ProgramReply& reply);
  template <class Call>
  std::int64_t register_memory(const ServiceRequest<Call>& request, VerbsObject& object);
  std::int64_t post_send(const ServiceRequest<calls::PostSend>& request, QueuePair& pair);
  [[nodiscard]] Leeway leeway_of_send(const ProgramCall& call) const;
  void perturb_send(const ServiceRequest<calls::PostSend>& request, QueuePair& pair,
                    QueuePair::Post& post);
  /// For a call that sends that message of the connection manager.
  template <class Call>
  void on_cm_message(std::string_view message, auto handler, Doorbells doorbells = Doorbells::ring,
                     CallTrait trait = CallTrait::none);
  /// Gives whether there were any.
  bool ring_doorbells();
  Task<> await_sends();

  Adapter& adapter_;
  Tracer& tracer_;
  std::map<ObjectId, ProgramId> owners_;
  std::map<std::pair<ProgramId, std::string_view>, unsigned> name_counts_;
  /// The adapter's count at each program's latest call. A post's checksums are no older than that.
  std::map<ProgramId, std::uint64_t> landings_seen_;
  std::string name_;
  std::map<ObjectId, std::uint64_t> acknowledged_counts_;
  WaitQueue acknowledgements_;
  std::set<ObjectId> unrung_;
  Timer doorbell_timer_;
};

}  // namespace fabscope::verbs
