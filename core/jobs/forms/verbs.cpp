// perftest and rdma-core's own programs, and the statuses and events that any program may log.

#include "core/jobs/forms/forms.h"

namespace fabscope::jobs {

Forms verbs_forms() {
  using enum Symptom;
  static constexpr auto forms = std::to_array<LogForm>({
      {completion, "perftest", "syndrom",
       R"(Failed status(-[\w\s]+\({status}\)| {status}): wr_id -?\d+ syndrom {vendor})",
       "Failed status 12: wr_id 0 syndrom 0x81", "status=12, vendor=0x81"},
      {detail, "perftest", "ccnt=", R"(scnt=\d+, ccnt={completed})",
       "Failed status-remote access error (10): wr_id 0 syndrom 0x88\nscnt=128, ccnt=0",
       "status=10, completed=0"},
      {aborted, "perftest", "Completion|Unable|Couldn't",
       "Completion with error at (client|server)|Unable to Connect the HCA's through the "
       "link|Couldn't "
       "create IB resources|Unable to perform rdma_(client|server) function",
       "Completion with error at client", ""},
      {gpudirect, "perftest", "cuMemAlloc|--use_cuda|--use_rocm",
       R"(cuMemAlloc\(\) of a|--use_(cuda|rocm))", "cuMemAlloc() of a 131072 bytes GPU buffer", ""},
      {connect_failed, "perftest", "Failed", R"(Failed to modify QP (\d+ )?to (INIT|RTR|RTS)[ ]*$)",
       "Failed to modify QP 291 to RTR", ""},
      {register_failed, "perftest", "Couldn't", "Couldn't allocate MR( with error={code})?",
       "Couldn't allocate MR with error=14", "code=14"},
      {create_failed, "perftest", "Couldn't|Unable",
       R"((Couldn't create (CQ|QP|SRQ)|Unable to create QP)\.?[ ]*$)", "Couldn't create CQ", ""},
      {port_inactive, "perftest", "Port", R"(Port number {port} state is \w+)",
       "Port number 1 state is Down", "port=1"},
      {no_device, "perftest", "found|Did|Couldn't",
       "IB device {device} not found|Did not detect devices|No IB devices found|Couldn't get "
       "context "
       "for (the device|{device})",
       "IB device ib_9 not found", "device=ib_9"},
      {socket_failed, "perftest", "Couldn't", R"(Couldn't connect to {peer:[\w.-]+}:\d+)",
       "Couldn't connect to 192.0.2.2:18515", "peer=192.0.2.2"},
      {peer_closed, "perftest", "Failed|Couldn't|Unable",
       "Failed to exchange dat[ae] between server and clients|Couldn't read remote address|Unable "
       "to "
       "(read|write) (from|to) socket/rdma?_cm",
       "ethernet_read_keys: Couldn't read remote address", ""},
      {rejected, "perftest", "blka", "Unexpected CM event bl blka 8",
       "Unexpected CM event bl blka 8", ""},
      {connection_failed, "perftest", "blka", R"(Unexpected CM event bl blka \d+)",
       "Unexpected CM event bl blka 7", ""},
      {rejected, "perftest", "nexpected", R"(unexpected CM event 8\b)", "unexpected CM event 8",
       ""},
      {unreachable, "perftest", "ADDR_ERROR|nexpected",
       R"(Received \d+ times ADDR_ERROR|unexpected CM event [137]\b)",
       "Received 10 times ADDR_ERROR", ""},
      {socket_failed, "perftest", "Couldn't|Unable",
       R"(Couldn't listen to port \d+|Unable to init the socket connection)",
       "Couldn't listen to port 18515", ""},
      {port_inactive, "perftest", "Couldn't", "Couldn't get local LID", "Couldn't get local LID",
       ""},
      {gpu_pin_failed, "perftest", "DMA-BUF",
       "DMA-BUF is not supported on this GPU|OFED stack does not support DMA-BUF",
       "DMA-BUF is not supported on this GPU", ""},
      {gpu_call_failed, "perftest", "Couldn't", "Couldn't (init|initialize) GPU context",
       "Couldn't init GPU context: 1", ""},
      {transfer_timeout, "perftest", "Did", R"(Did not get Message for \d+ Seconds)",
       "Did not get Message for 120 Seconds, exiting..", ""},
      {completion, "rdma-core", "Failed|failed",
       R"(Failed status [\w\s]+\({status}\) for wr_id|cq completion failed status {status})",
       "Failed status transport retry counter exceeded (12) for wr_id 2", "status=12"},
      {memlock_low, "rdma-core", "RLIMIT_MEMLOCK", R"(RLIMIT_MEMLOCK is {value:\d+ bytes})",
       "libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.", "value=32768 bytes"},
      {library_mismatch, "rdma-core", "ABI",
       R"(Driver \w+ does not support the kernel ABI of \d+( \(supports \d+ to \d+\) for device /sys/class/infiniband/{device})?)",
       "libibverbs: Warning: Driver nic does not support the kernel ABI of 6 (supports 1 to 1) for "
       "device /sys/class/infiniband/ib_0",
       "device=ib_0"},
      {rdma_unused, "rdma-core", "userspace", "no userspace device-specific driver found",
       "libibverbs: Warning: no userspace device-specific driver found for uverbs0", ""},
      {rdma_unused, "rdma-core", "libibverbs:",
       R"(libibverbs: Warning: couldn't (load driver|open config directory) '[^'\n]*')",
       "libibverbs: Warning: couldn't open config directory '/etc/libibverbs.d'.", ""},
      {no_device, "rdma-core", "UMAD", "can't (open|init) UMAD (port|library)",
       "ibwarn: [40] mad_rpc_open_port: can't open UMAD port ((null):0)", ""},
      // rping says this first, with -d.
      {ignored, "rdma-core", "cma_event", R"(cma_event type RDMA_CM_EVENT_\w+ cma_id)",
       "cma_event type RDMA_CM_EVENT_ADDR_ERROR cma_id 0x5500 (parent)", ""},
      // A transport's own format has read the start of this one.
      {ignored, "the kernel", "Message:", "Message: {status:words}",
       "Message: local protection error", ""},
      {rejected, "a program", "RDMA_CM_EVENT_", "RDMA_CM_EVENT_REJECTED(, error {code})?",
       "cma event RDMA_CM_EVENT_REJECTED, error 8", "code=8", LogForm::Use::fallback},
      // ENODEV: the route's own interface belongs to no RDMA device.
      {listen_failed, "a program", "RDMA_CM_EVENT_",
       R"(RDMA_CM_EVENT_ADDR_ERROR,? (error|status):? -19\b)",
       "cma event RDMA_CM_EVENT_ADDR_ERROR, error -19", "", LogForm::Use::fallback},
      {unreachable, "a program", "RDMA_CM_EVENT_",
       "RDMA_CM_EVENT_(ADDR_ERROR|ROUTE_ERROR|UNREACHABLE)",
       "cma event RDMA_CM_EVENT_ADDR_ERROR, error -110", "", LogForm::Use::fallback},
      {completion, "a program", "_WC_|rror|RROR|xceeded|XCEEDED|lushed",
       R"({status:words}([^\n]*?[Vv]endor[ _]?[Ee]rr\w*[ :=]+{vendor})?)",
       "poll gave transport retry counter exceeded, vendor_err 0x81", "status=12, vendor=0x81",
       LogForm::Use::fallback},
      {completion, "a program", "endor",
       R"((?i:completion|\bwc\b|\bcqe?\b)[^\n]{0,60}?[Ss]tatus[ )"
       R"(:=(]+{status:0x0?[1-9a-d]|1[0-3]|[1-9]}\b[^\n]{0,60}?[Vv]endor[ )"
       R"(_]?(?i:err\w*|syndrome?)[ :=]+{vendor})",
       "got bad completion with status: 0xc, vendor syndrome: 0x81", "status=12, vendor=0x81",
       LogForm::Use::fallback},
      {completion, "a program", "ompletion",
       "(?i:work completion (error|failed)|(error|failed|bad) work completion|RDMA completion,? "
       R"(error)[^\n]{0,40}?(?i:status)[ :=(]+{status:0x0?[1-9a-d]|1[0-3]|[1-9]}\b)",
       "Work completion error, status = 13", "status=13", LogForm::Use::fallback},
      {completion, "a program", "rror|ailed|Bad",
       R"((?i:(bad|error|failed) (wc|cqe?) status|\b(wc|cqe?) (error|failed),? (with )?status)[ :=(-]+)"
       R"({status:1[0-3]|[1-9]}\b)",
       "Poll send CQ error status=12 qp 0", "status=12", LogForm::Use::fallback},
      {connection_failed, "a program", "RDMA_CM_EVENT_",
       R"(RDMA_CM_EVENT_CONNECT_ERROR|([Uu]nexpected[\w :]*|but (received|got) )RDMA_CM_EVENT_DISCONNECTED)",
       "cma event RDMA_CM_EVENT_CONNECT_ERROR, error -110", "", LogForm::Use::fallback},
      {port_down, "a program", "IBV_EVENT_|async|Async",
       R"((?i:event)[^\n]*?(IBV_EVENT_PORT_ERR)|(?i:async\w* event)[^\n]*?\bport error)",
       "got event IBV_EVENT_PORT_ERR", "", LogForm::Use::fallback},
      {adapter_failed, "a program", "IBV_EVENT_|catastrophic",
       R"((?i:event)[^\n]*?(IBV_EVENT_DEVICE_FATAL|local catastrophic error))",
       "got event local catastrophic error", "", LogForm::Use::fallback},
      {access_violation, "a program", "IBV_EVENT_|violation",
       R"((?i:event)[^\n]*?IBV_EVENT_QP_ACCESS_ERR|local access violation work queue error)",
       "got event IBV_EVENT_QP_ACCESS_ERR", "", LogForm::Use::fallback},
      {invalid_request, "a program", "IBV_EVENT_|rror",
       R"((?i:event)[^\n]*?IBV_EVENT_QP_REQ_ERR|invalid request local work queue error)",
       "got event IBV_EVENT_QP_REQ_ERR", "", LogForm::Use::fallback},
      {queue_failed, "a program", "IBV_EVENT_|catastrophic",
       R"((?i:event)[^\n]*?IBV_EVENT_(QP_FATAL|CQ_ERR|SRQ_ERR)|local work queue catastrophic error)",
       "got event IBV_EVENT_CQ_ERR", "", LogForm::Use::fallback},
      {create_failed, "a program", "failed",
       R"(\b(?i:(qp|cq|srq) (creation|resize) failed|create[ _](qp|cq|srq):? failed)([^\n]*: {error})?)",
       "RDMA CQ resize failed: errno 22: Invalid argument", "error=Invalid argument",
       LogForm::Use::fallback},
      // Mooncake goes on over TCP.
      {rdma_unused, "Mooncake", "installation",
       "No RDMA devices found, check your device installation",
       "topology.cpp:9] No RDMA devices found, check your device installation", ""},
      {no_device, "a program", "found|detected|available",
       R"(\b[Nn]o (active |usable |available )?(RDMA|IB|Infini[Bb]and)(-capable)? devices? )"
       R"((were |was )?(found|detected|available)\b[ ]*($|[.!:]$))",
       "No RDMA devices were detected", "", LogForm::Use::fallback},
      // This ends a connection, and makes none.
      {aborted, "a program", "Failed", R"(Failed to modify (ibv )?(?i:qp)[^\n]{0,30} to ERR\b)",
       "Failed to modify QP to ERR", "", LogForm::Use::fallback},
  });
  return forms;
}

}  // namespace fabscope::jobs
