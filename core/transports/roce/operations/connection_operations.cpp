#include "core/transports/roce/operations/operations.h"

namespace fabscope::roce {
namespace {

struct DeclareCable : Arguments {
  Node* near = take({.name = "on", .summary = "the near end's node"});
  Node* far = take({.name = "to", .summary = "the far end's node"});
  bool over_ipv6 = take({.name = "ip", .fallback = 0, .words = "4 6"});

  [[nodiscard]] ResourcePtr run() const {
    return std::make_shared<Cable>(machine(), name(), *near, *far, !over_ipv6);
  }
};

constexpr std::array<std::uint64_t, 5> psns_before_wrap{
    Psn::modulus - 1, Psn::modulus - 3, Psn::modulus - 9, Psn::modulus - 40, Psn::modulus / 2 - 3};

constexpr Argument first_psn(std::string_view name, std::string_view summary) {
  return {.name = name,
          .summary = summary,
          .fallback = 0,
          .max = Psn::modulus - 1,
          .usual_max = Psn::modulus - 1,
          .notable = psns_before_wrap};
}

struct Connect : Arguments {
  Cable* cable = take({.name = "cable"});
  std::uint32_t near_psn = take(first_psn("near_psn", "the near end's first PSN"));
  std::uint32_t far_psn = take(first_psn("far_psn", "the far end's first PSN"));
  std::size_t mtu_index = take({.name = "mtu", .fallback = 2, .words = "256 512 1024 2048 4096"});
  std::uint32_t timeout = take({.name = "timeout",
                                .summary = "the ACK timeout is 4.096 us x 2^timeout; 0 is never",
                                .fallback = 14,
                                .max = 31,
                                .usual_min = 10,
                                .usual_max = 18,
                                .stress_min = 1});
  std::uint32_t retry_count =
      take({.name = "retry_count", .fallback = 7, .max = 7, .usual_max = 7});
  std::uint32_t rnr_retry = take({.name = "rnr_retry",
                                  .summary = "7 is unlimited",
                                  .fallback = 7,
                                  .max = 7,
                                  .usual_min = 7,
                                  .usual_max = 7,
                                  .stress = 7});
  std::uint32_t rnr_timer = take({.name = "rnr_timer",
                                  .summary = "the code in RNR NAKs",
                                  .fallback = 0x12,
                                  .max = 31,
                                  .usual_min = 16,
                                  .usual_max = 24});

  void run() const {
    const Path path{.send_psn = Psn(near_psn),
                    .receive_psn = Psn(far_psn),
                    .mtu = mtu_sizes[mtu_index],
                    .timeout_code = timeout,
                    .retry_count = retry_count,
                    .rnr_retry = rnr_retry,
                    .rnr_timer_code = rnr_timer};
    give(cable->keep(std::make_shared<Connection>(*cable, name(), path)));
  }
};

struct PostSend : OnConnection {
  Side from = take({.name = "from", .fallback = raw(Side::near), .words = at_argument.words});
  std::size_t size = take({.name = "bytes",
                           .fallback = 64,
                           .max = max_message_size,
                           .usual_max = usual_message_size,
                           .stress = 40'000,
                           .notable = mtu_multiples});

  void run() const { connection->end(from).send(size); }
};

struct PostReceives : OnConnection {
  Side at = take(at_argument);
  std::size_t size = take({.name = "bytes",
                           .fallback = usual_message_size,
                           .max = max_message_size,
                           .usual_min = usual_message_size,
                           .usual_max = usual_message_size,
                           .stress = 40'000});
  std::uint32_t count =
      take({.name = "count", .fallback = 1, .min = 1, .max = 1U << 20U, .usual_max = 16});

  void run() const { connection->end(at).post_receives(size, count); }
};

struct CloseConnection : OnConnection {
  void run() const { connection->close(); }
};

}  // namespace

std::vector<Operation> connection_operations() {
  return {
      operation<DeclareCable>(
          {.name = "cable",
           .summary = "Two RoCEv2 adapters joined by a cable: its near and far ends",
           .makes = Cable::type_name,
           .actor_suffixes = ".near,.far"}),
      operation<Connect>(
          {.name = "roce.connect",
           .summary = "Make a reliable connection with both queue pairs ready to send",
           .makes = Connection::type_name}),
      operation<PostSend>({.name = "roce.send", .summary = "Post a SEND", .weight = 3}),
      operation<PostReceives>(
          {.name = "roce.receive", .summary = "Post receive buffers", .weight = 2}),
      operation<CloseConnection>({.name = "roce.close",
                                  .summary = "Flush and destroy both queue pairs",
                                  .consumes = true}),
  };
}

}  // namespace fabscope::roce
