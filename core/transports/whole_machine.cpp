// The fuzz target that belongs to no one transport, since it uses them all.

#include "core/transports/builtin.h"

namespace fabscope {
namespace {

// A connection on each transport, and a GPU page that two of them send from. It waits for nothing
// that a fault could prevent. A revocation lasts for as long as that buffer is mapped anywhere,
// which a random program may make for ever, so the thread that answers for it is excused.
constexpr std::string_view connected_machine = R"(node host
node storage
gpu gpu0 on host
p2p_client peer on gpu0
fpga card on host
cable wire on host to storage
switch lan
vic vic_host on host to lan
vic vic_storage on storage to lan
mca tuning recv_queue_len=8 free_list_max=2
axon bridge on host to storage params=tuning
scif fabric on host
mic phi on fabric

excuse borrower
thread borrower on host
  context = nvp2p.open gpu0
  frame = nvp2p.alloc context 256KiB
  region = nvp2p.pin peer frame bytes=1024
  pixels = nvp2p.lend region

thread app on host
  conn = mlx5.create card tx_size=2 rx_size=2
  mlx5.send conn buffer=pixels
  link = roce.connect wire
  av = usnic.av_open vic_host
  ep = usnic.open av port=5000 size=3
  to_storage = usnic.av_insert av vic_storage 5001
  near = btl.init bridge near

thread server on storage
  far_av = usnic.av_open vic_storage
  far_ep = usnic.open far_av port=5001 size=3
  far = btl.init bridge far

thread offload on host
  listener = scif.open fabric
  scif.bind listener port=2050
  scif.listen listener
  accepted = scif.accept listener
  scif.register accepted 8KiB
  sleep 100us
  scif.vwriteto accepted 1024 buffer=pixels

thread worker on phi
  coprocessor = scif.open fabric
  sleep 100us
  scif.connect coprocessor 0 2050
  scif.register coprocessor 8KiB
)";

// Two transports meet in far shorter runs than all do, so each also gets the GPU page to itself.
constexpr std::string_view lender = R"(node host
gpu gpu0 on host
p2p_client peer on gpu0
excuse borrower
thread borrower on host
  context = nvp2p.open gpu0
  frame = nvp2p.alloc context 256KiB
  region = nvp2p.pin peer frame bytes=1024
  pixels = nvp2p.lend region
thread app on host
)";
constexpr auto borrowers = std::to_array<std::string_view>({
    R"(  conn = mlx5.create card tx_size=1 rx_size=1
  mlx5.send conn buffer=pixels
fpga card on host
)",
    R"(  link = roce.connect wire
node storage
cable wire on host to storage
)",
    R"(  av = usnic.av_open nic
  ep = usnic.open av port=5000 size=3
  to_self = usnic.av_insert av nic 5000
switch lan
vic nic on host to lan
)",
    R"(  near = btl.init bridge near
thread server on storage
  far = btl.init bridge far
node storage
mca tuning recv_queue_len=8 free_list_max=2
axon bridge on host to storage params=tuning
)"});

}  // namespace

FuzzTarget whole_machine_target() {
  static const auto pairs = [] {
    std::array<std::string, borrowers.size()> texts;
    for (std::size_t index = 0; index < texts.size(); ++index)
      texts[index] = std::string(lender).append(borrowers[index]);
    return texts;
  }();
  std::vector<std::string_view> stages{connected_machine};
  stages.insert(stages.end(), pairs.begin(), pairs.end());
  return {.name = "machine",
          .summary = "All transports at once, on shared memory and buses",
          .stages = std::move(stages),
          .other_transports = {"mlx5", "roce", "scif", "nvp2p", "usnic", "btl"}};
}

}  // namespace fabscope
