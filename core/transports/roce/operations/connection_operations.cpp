#include "core/scenario/core_operations.h"
#include "core/transports/roce/model/connection.h"
#include "core/transports/roce/operations/operations.h"

namespace fabscope::roce {
namespace {

ResourcePtr declare_cable(Call& call) {
  return std::make_shared<Cable>(*call.machine, call.name, call.node(0), call.node(1),
                                 call.number(2) == 0);
}

std::int64_t connect_ends(Call& call) {
  auto& cable = call.handle<Cable>(0);
  call.made = cable.keep(std::make_shared<Connection>(cable, call.name,
                                                      Path{.send_psn = Psn(call.number(1)),
                                                           .receive_psn = Psn(call.number(2)),
                                                           .mtu = mtu_sizes[call.number(3)],
                                                           .timeout_code = call.number(4),
                                                           .retry_count = call.number(5),
                                                           .rnr_retry = call.number(6),
                                                           .rnr_timer_code = call.number(7)}));
  return 0;
}

Endpoint& chosen_end(const Call& call) {
  return call.handle<Connection>(0).end(static_cast<Side>(call.number(1)));
}

std::int64_t send_message(Call& call) {
  chosen_end(call).send(call.number(2));
  return 0;
}

std::int64_t post_receives(Call& call) {
  chosen_end(call).post_receives(call.number(2), call.number(3));
  return 0;
}

std::int64_t close_connection(Call& call) {
  call.handle<Connection>(0).close();
  return 0;
}

}  // namespace

std::vector<Operation> connection_operations() {
  using Type = Argument::Type;
  const auto psn = [](std::string_view name, std::string_view summary) {
    return Argument{.name = name,
                    .summary = summary,
                    .fallback = 0,
                    .max = Psn::modulus - 1,
                    .usual_max = Psn::modulus - 1};
  };
  return {
      {.name = "cable",
       .summary = "Two RoCEv2 adapters joined by a cable: its near and far ends",
       .arguments = {{.name = "on",
                      .type = Type::handle,
                      .summary = "the near end's node",
                      .words = handle_type::node},
                     {.name = "to",
                      .type = Type::handle,
                      .summary = "the far end's node",
                      .words = handle_type::node},
                     {.name = "ip", .type = Type::word, .fallback = 0, .words = "4 6"}},
       .makes = cable_type,
       .declare = declare_cable,
       .actor_suffixes = ".near,.far"},
      {.name = "roce.connect",
       .summary = "Make a reliable connection with both queue pairs ready to send",
       .arguments =
           {cable_argument,
            psn("near_psn", "the near end's first PSN"),
            psn("far_psn", "the far end's first PSN"),
            {.name = "mtu", .type = Type::word, .fallback = 2, .words = "256 512 1024 2048 4096"},
            {.name = "timeout",
             .summary = "the ACK timeout is 4.096 us x 2^timeout; 0 is never",
             .fallback = 14,
             .max = 31,
             .usual_min = 10,
             .usual_max = 18,
             .stress_min = 1},
            {.name = "retry_count", .fallback = 7, .max = 7, .usual_max = 7},
            {.name = "rnr_retry",
             .summary = "7 is unlimited",
             .fallback = 7,
             .max = 7,
             .usual_min = 7,
             .usual_max = 7,
             .stress = 7},
            {.name = "rnr_timer",
             .summary = "the code in RNR NAKs",
             .fallback = 0x12,
             .max = 31,
             .usual_min = 16,
             .usual_max = 24}},
       .makes = connection_type,
       .run_at_once = connect_ends},
      {.name = "roce.send",
       .summary = "Post a SEND",
       .arguments = {connection_argument,
                     {.name = "from", .type = Type::word, .fallback = 0, .words = "near far"},
                     {.name = "bytes",
                      .fallback = 64,
                      .max = max_message_size,
                      .usual_max = usual_message_size,
                      .stress = 40'000}},
       .weight = 3,
       .run_at_once = send_message},
      {.name = "roce.receive",
       .summary = "Post receive buffers",
       .arguments = {connection_argument,
                     {.name = "at", .type = Type::word, .fallback = 1, .words = "near far"},
                     {.name = "bytes",
                      .fallback = usual_message_size,
                      .max = max_message_size,
                      .usual_min = usual_message_size,
                      .usual_max = usual_message_size,
                      .stress = 40'000},
                     {.name = "count", .fallback = 1, .min = 1, .max = 1U << 20U, .usual_max = 16}},
       .weight = 2,
       .run_at_once = post_receives},
      {.name = "roce.close",
       .summary = "Flush and destroy both queue pairs",
       .arguments = {connection_argument},
       .consumes = true,
       .run_at_once = close_connection},
  };
}

}  // namespace fabscope::roce
