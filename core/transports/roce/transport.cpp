#include "core/transports/roce/transport.h"

#include "core/transports/roce/defects.h"
#include "core/transports/roce/operations.h"
#include "core/transports/roce/packet.h"
#include "core/transports/roce/path.h"
#include "core/transports/roce/rules.h"

namespace fabscope::roce {
namespace {

constexpr std::string_view bare_stage = R"(node left
node right
cable wire on left to right
thread app on left
)";

// Messages of several packets, mostly one way, so that requests of all kinds queue behind each
// other.
constexpr std::string_view connected_stage = R"(node left
node right
cable wire on left to right
thread app on left
  conn = roce.connect wire mtu=256 timeout=10
  memory = roce.register wire at=far
  roce.receive conn at=far count=1000
)";

std::vector<Defect> roce_defects() {
  return {{icrc_skips_pad_defect,
           "Both ends leave the pad bytes out of the ICRC, so they agree with each other and "
           "nobody else (Linux 2030abddec68)",
           transport_name},
          {rnr_cut_short_defect,
           "The ACK timer starts a resend during an RNR wait (Linux 445fd4f4fb76)", transport_name},
          {read_retry_length_defect,
           "A retried READ advances its address and keeps its full length "
           "(deduced from the source of rxe in MLNX_OFED 4.1; no published report)",
           transport_name},
          {duplicate_read_resets_defect,
           "Answering a duplicate READ forgets the SEND in progress "
           "(deduced from the source of rxe in MLNX_OFED 4.1; no published report)",
           transport_name}};
}

}  // namespace

Transport transport() {
  std::vector<Operation> operations = connection_operations();
  std::ranges::move(rdma_operations(), std::back_inserter(operations));
  std::vector<Layout> layouts = packet_layouts();
  layouts.push_back(path_layout());
  return {.name = transport_name,
          .summary = "RoCE and InfiniBand packets, and reliable connections",
          .operations = std::move(operations),
          .layouts = std::move(layouts),
          .shapes = {path_change::shape, request_event::shape, completion_event::shape,
                     region_event::shape, overflow_event::shape, capture_state::shape,
                     merged_packet::shape},
          .rule_sets = {wire_rules(), delivery_rules()},
          .defects = roce_defects(),
          .targets = {{.name = transport_name,
                       .summary = "Both ends of reliable connections on a faulty cable",
                       .stages = {bare_stage, connected_stage}}}};
}

}  // namespace fabscope::roce
