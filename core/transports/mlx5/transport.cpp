#include "core/transports/mlx5/transport.h"

#include "core/transports/mlx5/connection.h"
#include "core/transports/mlx5/logged.h"
#include "core/transports/mlx5/rules.h"

namespace fabscope::mlx5 {

Transport transport() {
  std::vector<Layout> layouts = descriptor_layouts();
  std::ranges::copy(command_layouts(), std::back_inserter(layouts));
  layouts.push_back(logged::nccl_layout());
  return {
      .name = transport_name,
      .summary = "The mlx5 driver's connection to the FPGA on an Innova card",
      .operations = operations(),
      .layouts = std::move(layouts),
      .shapes = {logged::shape},
      .rule_sets = {work_queue_rules(), completion_rules(), connection_rules(), logged::rules()},
      .defects = {{unmap_size_defect,
                   "A receive buffer is unmapped with the received length, not the mapped one "
                   "(deduced from the source of MLNX_OFED 4.2 to 4.5; no published report)",
                   transport_name},
                  {stale_direction_defect,
                   "Send maps with whatever dma_dir the caller left "
                   "(deduced from the source of MLNX_OFED 4.2 to 4.5; no published report)",
                   transport_name}},
      .targets = {{.name = transport_name,
                   .summary = "The driver's state machine, with an honest or a lying card",
                   .stages = {"node host\nfpga card on host\nthread app on host\n"}}},
      .builds_on = "roce"};
}

}  // namespace fabscope::mlx5
