#include "core/transports/btl/transport.h"

#include "core/transports/btl/model/endpoint.h"
#include "core/transports/btl/operations/operations.h"
#include "core/transports/btl/rules/rules.h"

namespace fabscope::btl {
namespace {

std::string stage_with(std::string_view mca) {
  return fmt::format(R"(node a
node b
mca {}
axon bridge on a to b params=tuning
thread left on a
  near = btl.init bridge near
thread right on b
  far = btl.init bridge far
)",
                     mca);
}

// Whoever turns the size check off answers for an overrun.
constexpr std::string_view unchecked_stage = R"(node a
node b
mca tuning recv_queue_len=2 size_check=off
axon bridge on a to b params=tuning
thread starter on a
  near = btl.init bridge near
  far = btl.init bridge far
excuse starter
)";

std::vector<Defect> btl_defects() {
  return {{ack_dropped_defect,
           "An ACK refused by a full FIFO is lost, and its credit returned "
           "(deduced from the source of Open MPI r21358; no published report)",
           transport_name},
          {null_buffer_defect,
           "Send goes on when no SMA buffer is left "
           "(deduced from the source of Open MPI r21358; no published report)",
           transport_name},
          {always_swaps_defect,
           "SEND entries are byte-swapped between hosts of the same byte order "
           "(deduced from the source of Open MPI r21358; no published report)",
           transport_name},
          {shared_status_defect,
           "Puts in both directions share one status word, so one ends the other's wait "
           "(deduced from the source of Open MPI r21358; no published report)",
           transport_name}};
}

std::vector<StateDiagram> state_diagrams() {
  return {{"endpoint",
           ObjectType::queue_pair,
           {{"", "CREATED"}, {"CREATED", "ACTIVE"}, {"CREATED", "CLOSED"}, {"ACTIVE", "CLOSED"}}},
          {"fragment",
           ObjectType::resource,
           {{"", "OWNED"},
            {"", "IN_FLIGHT"},
            {"", "IN_PUT"},
            {"OWNED", "IN_FLIGHT"},
            {"OWNED", "IN_PUT"},
            {"IN_FLIGHT", "OWNED"},
            {"IN_PUT", "OWNED"}}}};
}

}  // namespace

Transport transport() {
  std::vector<Operation> operations = setup_operations();
  std::ranges::move(traffic_operations(), std::back_inserter(operations));
  std::ranges::move(lying_operations(), std::back_inserter(operations));
  std::vector<Layout> layouts = descriptor_layouts();
  std::ranges::copy(config_layouts(), std::back_inserter(layouts));
  constexpr auto shapes =
      shapes_of<SideCreation, EndpointCreation, InitRefusal, LookupResult, FragmentCreation,
                PoolCreation, PoolChange, TagRegistration, EntryPlace, EntryRefusal, PutStart>;
  // The parameters depend on each other, so each stage fixes some and leaves the rest to be varied.
  static const auto roomy = stage_with("tuning");
  static const auto few_slots = stage_with("tuning recv_queue_len=8 free_list_max=2");
  static const auto crowded_sma = stage_with("tuning free_list_num=1 max_send_size=300KiB");
  const std::vector<std::string_view> stages{roomy, few_slots, crowded_sma, unchecked_stage};
  return {.name = transport_name,
          .summary = "Open MPI's PCIe byte transfer layer, over an IBM Axon bridge",
          .revision = 2,
          .operations = std::move(operations),
          .layouts = std::move(layouts),
          .shapes = {shapes.begin(), shapes.end()},
          .rule_sets = {setup_rules(), caller_rules(), fifo_rules(), message_rules(), pool_rules(),
                        put_rules()},
          .defects = btl_defects(),
          .targets = {{.name = transport_name,
                       .summary = "Both sides of a bridge, honest or lying",
                       .stages = stages},
                      {.name = "btl-hostile",
                       .summary = "The same, with a peer that may lie in every run",
                       .stages = stages,
                       .lies = Lies::always},
                      {.name = "btl-config",
                       .summary = "Lookups in the two configuration files",
                       .check = check_config_lookups}},
          .diagrams = state_diagrams(),
          .opcodes = {{entry_layout.big,
                       entry::type.name,
                       {entry::type_names.begin(), entry::type_names.end()}},
                      {request_layout.big, dma::type.name, {{dma::type_put, "put"}}}},
          .event_names =
              ".dma .far .far.poller .near .near.poller .rogue ACTIVE CLOSED CREATED IN_FLIGHT "
              "IN_PUT OWNED cleared cmd_block complete completed current_index data dma done entry "
              "filled frag_dma frag_eager frag_max fragment given-back grown idle linked lookup "
              "message modex out-of-step port put put_complete receive recv_fifo registration "
              "send_fifo sma sma_buf_eager sma_buf_max source start taken target"};
}

}  // namespace fabscope::btl
