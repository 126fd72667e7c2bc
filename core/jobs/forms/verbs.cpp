// perftest and rdma-core's own programs, and last what any program may say.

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
      {aborted, "perftest", "Completion|Unable",
       "Completion with error at (client|server)|Unable to Connect the HCA's through the link",
       "Completion with error at client", ""},
      {gpudirect, "perftest", "cuMemAlloc|--use_cuda|--use_rocm",
       R"(cuMemAlloc\(\) of a|--use_(cuda|rocm))", "cuMemAlloc() of a 131072 bytes GPU buffer", ""},
      {connect_failed, "perftest", "Failed", R"(Failed to modify QP (\d+ )?to (INIT|RTR|RTS))",
       "Failed to modify QP 291 to RTR", ""},
      {register_failed, "perftest", "Couldn't", "Couldn't allocate MR( with error={code})?",
       "Couldn't allocate MR with error=14", "code=14"},
      {create_failed, "perftest", "Couldn't|Unable", "(Couldn't|Unable to) create (CQ|QP|SRQ)",
       "Couldn't create CQ", ""},
      {port_inactive, "perftest", "Port", R"(Port number {port} state is \w+)",
       "Port number 1 state is Down", "port=1"},
      {no_device, "perftest", "found|Did",
       "IB device {device} not found|Did not detect devices|No IB devices found",
       "IB device ib_9 not found", "device=ib_9"},
      {socket_failed, "perftest", "Couldn't", R"(Couldn't connect to {peer:[\w.-]+}:\d+)",
       "Couldn't connect to 192.0.2.2:18515", "peer=192.0.2.2"},
      {peer_closed, "perftest", "Failed|Couldn't",
       "Failed to exchange dat[ae] between server and clients|Couldn't read remote address",
       "ethernet_read_keys: Couldn't read remote address", ""},
      {rejected, "perftest", "blka", "Unexpected CM event bl blka 8",
       "Unexpected CM event bl blka 8", ""},
      {connection_failed, "perftest", "blka", R"(Unexpected CM event bl blka \d+)",
       "Unexpected CM event bl blka 7", ""},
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
      {register_failed, "a program", "ibv_reg_|fail|Fail|Unable|unable",
       R"((ibv_reg_\w+(\([^)\n]*\))?:? [Ff]ailed|(?i:(fail|failed|unable) to register (the |a )"
       R"()?(RDMA memory|memory region|mr\b)))(: {error})?)",
       "ibv_reg_mr() failed: Cannot allocate memory", "error=Cannot allocate memory",
       LogForm::Use::fallback},
      {create_failed, "a program", "ibv_create_|fail|Fail|Unable|unable|(CQ)",
       R"(((ibv|rdma)_create_(qp|cq|srq)\w*(\([^)\n]*\))?:? [Ff]ailed|(?i:(fail|failed|unable) to )"
       "create (the |a )?(comp(letion)? channel( for CQ)?|completion queue|queue pair|shared "
       "receive "
       R"(queue|(cq|qp|srq)\b))|create a completion queue \(CQ\))(: {error})?)",
       "ibv_create_qp failed: Invalid argument", "error=Invalid argument", LogForm::Use::fallback},
      {connect_failed, "a program", "fail|Fail|Unable|unable",
       R"((ibv_modify_qp(\([^)\n]*\))?:? [Ff]ailed|(?i:(fail|failed|unable) to modify (the )"
       R"()?qp\b( state)?( to \w+)?))(: {error})?)",
       "ibv_modify_qp failed: Invalid argument", "error=Invalid argument", LogForm::Use::fallback},
      {no_device, "a program", "fail|Fail",
       R"(ibv_(open_device|get_device_list)(\([^)\n]*\))?:? [Ff]ailed|Failed to get IB devices )"
       "list",
       "Failed to get IB devices list: Function not implemented", "", LogForm::Use::fallback},
      {no_provider, "a program", "fi_getinfo",
       R"(fi_getinfo(\(\))?(: -61|:? failed|: \S+, ret=-61))", "fi_getinfo: -61", "",
       LogForm::Use::fallback},
      {unreachable, "a program", "rdma_resolve_",
       R"(rdma_resolve_(addr|route)(\([^)\n]*\))?:? ([Ff]ailed|error))",
       "rdma_resolve_addr() failed", "", LogForm::Use::fallback},
      {listen_failed, "a program", "fail|Fail|such",
       R"(rdma_(cm_)?(bind_addr|listen|create_id|create_event_channel)(\([^)\n]*\))?:? )"
       "([Ff]ailed|No such device)",
       "rdma_bind_addr() failed", "", LogForm::Use::fallback},
  });
  return forms;
}

}  // namespace fabscope::jobs
