// Queue pairs, and their states.

#include "core/transports/verbs/model/transitions.h"
#include "core/transports/verbs/operations/operations.h"

namespace fabscope::verbs {
namespace {

struct CreateQp : Maker {
  std::shared_ptr<ProtectionDomain> domain = take(own_handle("pd"));
  std::shared_ptr<CompletionQueue> send_cq = take(own_handle("cq"));
  std::uint8_t type = take({.name = "type", .fallback = 0, .words = "rc uc ud"});
  std::shared_ptr<CompletionQueue> receive_cq =
      take(optional_handle("recv_cq", "if receives complete elsewhere"));
  std::shared_ptr<SharedReceiveQueue> srq = take(optional_handle("srq", "for its receives"));
  std::uint32_t send_depth = take(count_argument("send_depth", 16, 8));
  std::uint32_t receive_depth = take(count_argument("recv_depth", 16, 8));
  std::uint32_t sges = take(count_argument("sges", 4, 4));
  std::uint32_t inline_size = take(count_argument("inline", 64, 256));
  bool signals_all = take({.name = "signal_all", .fallback = 0, .words = "no yes"});

  [[nodiscard]] std::int64_t run() const {
    return hand_over(QueuePair::create(
        domain->adapter.subject, {static_cast<QpType>(raw(QpType::rc) + type),
                                  domain,
                                  send_cq,
                                  receive_cq ? receive_cq : send_cq,
                                  srq,
                                  {.depth = send_depth, .sges = sges, .inline_size = inline_size},
                                  {.depth = receive_depth, .sges = sges},
                                  signals_all}));
  }
};

/// The attributes of any step, of which each step takes those that it needs.
struct QpSettings : Arguments {
  static constexpr std::array<std::uint64_t, 2> psns{1000, roce::Psn::modulus - 2};

  QueuePair* pair = take(own_handle("qp"));
  QueuePair* peer = take(optional_handle("peer", "its other end; by default itself", false));
  std::uint8_t mtu = take({.name = "mtu", .fallback = 2, .words = mtu_argument.words});
  std::uint8_t gid_index = take({.name = "gid", .fallback = 0, .max = 2});
  std::uint32_t psn = take({.name = "first_psn",
                            .summary = "for both directions",
                            .fallback = 0,
                            .max = roce::Psn::modulus - 1,
                            .notable = psns});
  std::uint32_t rights = take({.name = "access",
                               .type = Argument::Type::flags,
                               .fallback = access::all,
                               .max = access::all,
                               .stress = access::all,
                               .words = access::words});
  std::uint32_t qkey = take({.name = "qkey", .fallback = usual_qkey, .format = Format::hex});
  std::uint8_t timeout =
      take({.name = "timeout", .fallback = 10, .max = 32, .usual_min = 8, .usual_max = 12});
  std::uint8_t retry_count = take({.name = "retry", .fallback = 7, .max = 8, .usual_max = 7});
  std::uint8_t rnr_retry = take({.name = "rnr_retry", .fallback = 7, .max = 8, .usual_max = 7});
  std::uint8_t rnr_timer =
      take({.name = "rnr_timer", .fallback = 1, .max = 32, .usual_min = 1, .usual_max = 12});
  std::uint8_t reads = take({.name = "reads",
                             .summary = "outstanding in each direction",
                             .fallback = limit::reads,
                             .max = limit::reads + 1,
                             .usual_min = 1,
                             .usual_max = 3});

  struct OtherEnd {
    Address gid;
    Qpn number;
    std::uint32_t first_psn;
  };

  [[nodiscard]] OtherEnd simulated_end() const {
    const QueuePair& other = peer == nullptr ? *pair : *peer;
    return {other.adapter.gid(gid_index), other.number, psn};
  }

  [[nodiscard]] int connect_to(const OtherEnd& other) const {
    for (const QpState to : {QpState::init, QpState::rtr, QpState::rts})
      if (const int error = pair->state() < to ? step_to(to, other) : 0) return error;
    return 0;
  }

  [[nodiscard]] int step_to(QpState to, const OtherEnd& other, std::uint32_t flipped = 0) const {
    const auto step = transition(pair->setup.type, pair->state(), to).value_or(Transition());
    return pair->modify(
        {.mask = (attribute::state | step.required | (step.optional & attribute::notify_drained)) ^
                 flipped,
         .state = to,
         .notify_drained = 1,
         .access = rights,
         .port = limit::port,
         .qkey = qkey,
         .path_mtu = mtu + 1U,
         .timeout = timeout,
         .retry_count = retry_count,
         .rnr_retry = rnr_retry,
         .rq_psn = other.first_psn,
         .max_reads = reads,
         .rnr_timer = rnr_timer,
         .sq_psn = psn,
         .max_peer_reads = reads,
         .dest_qpn = other.number},
        AddressVector::to(other.gid, gid_index));
  }
};

struct ConnectQp : QpSettings {
  [[nodiscard]] std::int64_t run() const { return connect_to(simulated_end()); }
};

struct ConnectOutside : QpSettings {
  std::uint32_t host = take(outside_host_argument);
  std::uint32_t number =
      take({.name = "qpn", .max = roce::Psn::modulus - 1, .format = Format::hex});
  std::uint32_t peer_psn = take({.name = "peer_psn",
                                 .summary = "the first that the peer sends",
                                 .fallback = 0,
                                 .max = roce::Psn::modulus - 1});

  [[nodiscard]] std::int64_t run() const {
    return connect_to({address_of(Switch::subnet | host), Qpn{number}, peer_psn});
  }
};

struct ModifyQp : QpSettings {
  QpState state = take({.name = "state", .words = "reset init rtr rts sqd sqe err"});
  std::uint32_t flipped = take({.name = "flip",
                                .summary = "bits of attr_mask that are to be wrong",
                                .fallback = 0,
                                .stress = attribute::dest_qpn,
                                .format = Format::hex});

  [[nodiscard]] std::int64_t run() const { return step_to(state, simulated_end(), flipped); }
};

}  // namespace

Operation connect_outside_operation() {
  return operation<ConnectOutside>(
      {.name = "verbs.connect_outside",
       .summary = "Connect a queue pair to one on the wire, by numbers",
       .conduct = Conduct::manual});
}

std::vector<Operation> queue_pair_operations() {
  return {operation<CreateQp>({.name = "verbs.create_qp",
                               .summary = "Make a queue pair, in RESET",
                               .makes = QueuePair::type_name}),
          operation<ConnectQp>({.name = "verbs.connect",
                                .summary = "Take one queue pair through all the steps to RTS"}),
          operation<ModifyQp>({.name = "verbs.modify_qp",
                               .summary = "Take one step, with the attributes that it needs"}),
          destroyer<QueuePair>("verbs.destroy_qp", "Destroy a queue pair, and all its requests")};
}

}  // namespace fabscope::verbs
