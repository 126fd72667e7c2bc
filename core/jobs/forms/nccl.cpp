// NCCL, and RCCL, which prints the same. Their error completions have a format of their own.

#include "core/jobs/forms/forms.h"

namespace fabscope::jobs {

Forms nccl_forms() {
  using enum Symptom;
  static constexpr auto forms = std::to_array<LogForm>({
      {identity, "NCCL", "Bootstrap|OOB", R"((Bootstrap ?: Using|; OOB) (\[0\])?[\w.-]+:{address})",
       "n1:30:30 [0] NCCL INFO Bootstrap: Using eth0:192.0.2.1<0>", "host=n1, address=192.0.2.1"},
      {identity, "NCCL", "cudaDev", "rank {rank} nranks {rank_count} cudaDev",
       "n1:30:39 [0] NCCL INFO comm 0x5500 rank 8 nranks 16 cudaDev 0 busId 3b000 - Init "
       "COMPLETE",
       "host=n1, rank=8"},
      {gpudirect, "NCCL", "GDRDMA", R"(via NET/\S*GDRDMA)",
       "n1:30:39 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA", "host=n1"},
      {failover, "NCCL", "devIndex=",
       R"(Got completion with error \(devIndex=\d+, wc->status=\(\w+\){status},[^q]*qp_num={qp})",
       "n1:30:39 [0] NCCL INFO NET/IB: f: Got completion with error (devIndex=0, "
       "wc->status=(IBV_WC_RETRY_EXC_ERR)12, wc->opcode=(IBV_WC_SEND)0, wc->wr_id=3, "
       "wc->qp_num=291, wc->byte_len=0)",
       "host=n1, status=12, qp=291"},
      {port_down, "NCCL", "async",
       "({device}:{port} )?(Got )?(non-fatal )?async (fatal |error )?event[^:]*: (port error)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN NET/IB : ib_3:1 Got async event : port error",
       "host=n1, device=ib_3, port=1"},
      {adapter_failed, "NCCL", "async",
       "({device}:{port} )?(Got )?(non-fatal )?async (fatal |error )?event[^:]*: (local "
       "catastrophic error)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN NET/IB : ib_3:1 async fatal event: local "
       "catastrophic error",
       "host=n1, device=ib_3, port=1"},
      {access_violation, "NCCL", "async",
       "({device}:{port} )?(Got )?(non-fatal )?async (fatal |error )?event[^:]*: (local access "
       "violation work queue error)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN NET/IB : ib_3:1 async fatal event on QP "
       "(0x7f00): local access violation work queue error",
       "host=n1, device=ib_3, port=1"},
      {invalid_request, "NCCL", "async",
       "({device}:{port} )?(Got )?(non-fatal )?async (fatal |error )?event[^:]*: (invalid "
       "request local work queue error)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN NET/IB : ib_3:1 Got async error event: invalid "
       "request local work queue error",
       "host=n1, device=ib_3, port=1"},
      {queue_failed, "NCCL", "async",
       "({device}:{port} )?(Got )?(non-fatal )?async (fatal |error )?event[^:]*: (CQ "
       "error|(local work queue|SRQ) catastrophic error|WQ fatal)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN NET/IB : ib_3:1 async fatal event on CQ "
       "(0x7f00): CQ error",
       "host=n1, device=ib_3, port=1"},
      {fabric_changed, "NCCL", "async",
       "({device}:{port} )?(Got )?(non-fatal )?async (fatal |error )?event[^:]*: (port "
       "active|client reregistration|(GID table|LID|P_Key|SM) change)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN NET/IB : ib_3:1 Got non-fatal async event: "
       "client reregistration(17)",
       "host=n1, device=ib_3, port=1"},
      {fabric_changed, "NCCL", "GID", "{device}:{port} GID table changed",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN NET/IB : ib_3:1 GID table changed", "device=ib_3"},
      {ignored, "NCCL", "retrying", R"(INFO Call to ibv_modify_qp failed .*retrying \d+/\d+)",
       "n1:30:39 [0] NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, "
       "retrying 1/34",
       ""},
      // The kernel looks the peer's MAC address up in this call, so it can time out.
      {unreachable, "NCCL", "ibv_modify_qp",
       R"(Call to ibv_modify_qp failed with (error |\d+ ){error:Connection timed out|Network is )"
       R"(unreachable|No route to host}(, on dev {device}:{port}, curr state \w+, next state \w+, )"
       R"(local GID index {gid_index}, local GID ({gid},|\S+) remote GID {peer_gid}?)?)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Call to ibv_modify_qp failed with 110 "
       "Connection timed out, on dev ib_5:1, curr state INIT, next state RTR, local GID index "
       "3, local GID ::ffff:192.0.2.1, remote GID ::ffff:198.51.100.2",
       "device=ib_5, gid_index=3, gid=::ffff:192.0.2.1, peer_gid=::ffff:198.51.100.2"},
      {connect_failed, "NCCL", "ibv_modify_qp",
       R"(Call to ibv_modify_qp failed( with (error |\d+ ){error})?(, on dev {device}:{port}, )"
       R"(curr state \w+, next state \w+, local GID index {gid_index}, local GID ({gid},|\S+) )"
       "remote GID {peer_gid}?)?",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Call to ibv_modify_qp failed with error "
       "Invalid argument errno 22",
       "host=n1, error=Invalid argument"},
      {register_failed, "NCCL", "ibv_reg_", R"(Call to ibv_reg_\w+ failed( with error {error})?)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Call to ibv_reg_mr_iova2 failed with error "
       "Cannot allocate memory",
       "error=Cannot allocate memory"},
      {create_failed, "NCCL", "ibv_create_",
       R"(Call to ibv_create_\w+ failed( with error {error})?)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Call to ibv_create_cq failed", "host=n1"},
      {no_device, "NCCL", "ibv_open_device|Unable",
       "Call to ibv_open_device failed|NET/IB : Unable to open device {device}",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN NET/IB : Unable to open device ib_0",
       "device=ib_0"},
      {call_failed, "NCCL", "ibv_|mlx5dv_",
       R"(Call to (ibv|mlx5dv)_\w+(\(\))? failed( with error {error})?)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Call to ibv_alloc_pd failed with error "
       "Permission denied",
       "error=Permission denied"},
      {link_mismatch, "NCCL", "incompatible",
       R"((Attempted to \w+ incompatible devices:|Remote \w+ device is incompatible with the )"
       R"(local) \[\d+\]{device}:{port}/\w+( and \S+\w)?)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN NET/IB : Remote IB device is incompatible with "
       "the local [0]ib_2:1/RoCE. Try",
       "device=ib_2"},
      {bad_topology, "NCCL", "Could", R"(Could not find NET with id \w+)",
       "n1:30:39 [0] graph/topo.h:9 NCCL WARN Could not find NET with id 0", "host=n1"},
      {rdma_unused, "NCCL", "found.|libibverbs",
       R"(NET/IB : No device found|Failed to open libibverbs\.so)",
       "n1:30:30 [0] NCCL INFO NET/IB : No device found.", "host=n1"},
      {setting_missing, "NCCL", "Missing",
       R"(Missing "[\w=]+" from (kernel command line|environment))",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Missing \"iommu=pt\" from kernel command line "
       "which can lead to a hang",
       "host=n1"},
      {shared_memory, "NCCL", "Error|failed",
       "Error while (creating|attaching to) shared memory segment|failed to create shared "
       "memory file",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Error while creating shared memory segment "
       "/dev/shm/nccl-a (size 9)",
       "host=n1"},
      {gpu_out_of_memory, "NCCL", "failure", R"((Cuda|HIP) failure (\d+ )?'out of memory')",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Cuda failure 2 'out of memory'", "host=n1"},
      {gpu_call_failed, "NCCL", "failure", "(Cuda|HIP) failure ({code} )?'[^']{1,80}'",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Cuda failure 3 'initialization error'",
       "host=n1, code=3"},
      {ranks_disagree, "NCCL", "Duplicate|truncated",
       R"(Duplicate GPU detected|Message truncated : received \d+ bytes instead of \d+)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Message truncated : received 1024 bytes "
       "instead of 256",
       "host=n1"},
      {socket_failed, "NCCL", "Bootstrap|found",
       "Bootstrap : no socket interface found|NET/Socket : no interface found",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Bootstrap : no socket interface found", "host=n1"},
      {no_device, "NCCL",
       "Failed|Error:", R"(Failed to initialize any NET plugin|Error: network [\w ]+ not found)",
       "n1:30:39 [0] net.cc:9 NCCL WARN Error: network IB not found.", "host=n1"},
      {bad_gid, "NCCL", "ncclIbRoceGetVersionNum",
       "(open|read) failed in ncclIbRoceGetVersionNum: {error}",
       "n1:30:39 [0] net_ib.cc:9 NCCL WARN NET/IB: read failed in ncclIbRoceGetVersionNum: Invalid "
       "argument",
       "host=n1"},
      {call_failed, "NCCL", "Unable", R"(NET/IB : Unable to query (device {device}|port_num \d+))",
       "n1:30:39 [0] net_ib.cc:9 NCCL WARN NET/IB : Unable to query device ib_0", "device=ib_0"},
      {bad_topology, "NCCL", "Could|found|xml.cc",
       R"(WARN (Could not find (any local path from gpu \d+ to net|real path of)|No NIC found for rank|)"
       R"(XML (Parse|Import)|Attribute \w+ of node \w+ not found))",
       "n1:30:39 [0] graph/xml.h:9 NCCL WARN Attribute busid of node nic not found", "host=n1"},
      {ranks_disagree, "NCCL", "mismatch|Mismatched|checked|incorrect|truncated",
       R"(Bootstrap Root : (mismatch in|rank \d+ of \d+ ranks has already checked in)|collective mismatch )"
       "error|posted incorrect receive info|Mismatched NCCL version|message truncated : receiving",
       "n1:30:39 [0] bootstrap.cc:9 NCCL WARN Bootstrap Root : rank 1 of 4 ranks has already "
       "checked in",
       "host=n1"},
      {shared_memory, "NCCL", "failed",
       "Call to (posix_fallocate|shm_open) failed( : {error})?|failed to extend /dev/shm",
       "n1:30:39 [0] include/shm.h:9 NCCL WARN Call to posix_fallocate failed : No space left on "
       "device",
       "host=n1"},
      {gpu_call_failed, "NCCL", "ailed",
       R"(WARN ([Ff]ailed to (open CUDA IPC handle|peer with device|bind NVLink SHARP|CUDA \w*alloc)|)"
       R"(nvml\w+(\(\))? failed)[^\n]*)",
       "n1:30:39 [0] p2p.cc:9 NCCL WARN failed to open CUDA IPC handle : 30 unknown error",
       "host=n1"},
      {socket_failed, "NCCL", "found|rror|failed|exceeded|magic",
       R"(WARN (\S+ ?: )?(No (IP|usable listening) interface found|error encountered when getting address )"
       R"(info|Call to (bind|listen|accept|connect) failed( : {error})?|Accept failed|)"
       R"(exceeded (error )?retr\w+|wrong magic))",
       "n1:30:39 [0] socket.h:9 NCCL WARN Call to bind failed : Address already in use", "host=n1"},
      {aborted, "NCCL", "Proxy|Service|opId=",
       R"(Socket recv failed while polling for opId|Proxy Call to rank \d+ failed( \(\w+\))?|\[(Proxy Service[ \d]*|Service thread)\] )"
       "(Failed to execute operation|Error encountered progressing operation)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN Proxy Call to rank 1 failed (Connect)", "host=n1"},
      {peer_closed, "NCCL", "closed", R"(Connection closed by remote peer([ ]{peer}(%\S+)?<\d+>)?)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN socketProgress: Connection closed by remote "
       "peer n2<4100>",
       "host=n1, peer=n2"},
      {peer_closed, "NCCL", "failed",
       R"(Call to (recv|send)( (from|to) {peer}(%\S+)?<\d+>)? failed : {error})",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN socketProgressOpt: Call to recv from "
       "192.0.2.2<4100> failed : Broken pipe",
       "peer=192.0.2.2"},
      {socket_failed, "NCCL", "failed|returned",
       R"([Cc]onnect to {peer}(%\S+)?<\d+> (failed :|returned) {error}?)",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN socketStartConnect: Connect to 192.0.2.2<4100> "
       "failed : No route to host",
       "peer=192.0.2.2, error=No route to host"},
      {socket_failed, "NCCL",
       "Connect:", R"(socket\w+Connect: (connect returned {error}|exceeded (retries|timeouts)))",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN socketPollConnect: connect returned Connection "
       "refused, exceeded error retry count (35)",
       "error=Connection refused"},
      {aborted, "NCCL", "encountered|fatal",
       R"(communicator encountered a fatal error|NET/IB: (The error is fatal|Fatal error\. )"
       R"(Detected \d+ failed devices))",
       "n1:30:39 [0] misc/ibvwrap.cc:9 NCCL WARN communicator encountered a fatal error "
       "(detected in ncclIbTest)",
       "host=n1"},
      {aborted, "NCCL", "failure", "{host}: Test NCCL failure",
       "n1: Test NCCL failure common.cu:9 'remote process exited'", "host=n1"},
  });
  return forms;
}

}  // namespace fabscope::jobs
