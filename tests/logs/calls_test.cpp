// Failed calls in any program's words, and lines that only look like them. All are made up.

#include "tests/logs/logs.h"

namespace fabscope::test {
namespace {

using ::testing::StartsWith;

TEST(FailedCalls, AreReadHoweverTheyAreSaid) {
  const std::vector<std::pair<std::string, std::string>> calls{
      {"ibv_reg_mr", "register-failed"},     {"fi_mr_regattr", "register-failed"},
      {"rdma_create_qp", "create-failed"},   {"ibv_modify_qp", "connect-failed"},
      {"ibv_open_device", "no-device"},      {"rdma_listen", "listen-failed"},
      {"rdma_resolve_route", "unreachable"}, {"rdma_connect", "connection-failed"},
      {"fi_endpoint", "no-provider"},        {"ibv_alloc_pd", "call-failed"}};
  for (const auto& [call, symptom] : calls) {
    for (const char* way :
         {"{}: Invalid argument", "{}() failed: Invalid argument",
          "app: {} error, errno 22 (Invalid argument)", "Failed to {}: Invalid argument",
          "error in {}(a, b): Invalid argument", "{} returned -1 (Invalid argument)"}) {
      const std::string line = fmt::format(fmt::runtime(way), call) + '\n';
      EXPECT_THAT(read_log(line).records,
                  ElementsAre(AllOf(StartsWith(symptom), HasSubstr("error=Invalid argument\n"))))
          << line;
    }
  }
}

TEST(FailedCalls, TheirErrorAndLibraryChooseTheAdvice) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"Could not register the receive MR, errno 14", "modprobe nvidia-peermem"},
      {"ibv_alloc_pd: Permission denied", "ls -l /dev/infiniband"},
      {"ibv_post_send failed, ret=12", "the queue is full"},
      {"ibv_destroy_cq failed: Device or resource busy", "could not be released"},
      {"ibv_create_srq: Operation not supported", "does not offer"},
      {"[n1:41 :0] rc_ep.c:9 UCX ERROR error modifying QP to RTR: Invalid argument",
       "UCX_IB_GID_INDEX"},
      {"NET/OFI Request 0x7 completed with error. RC: 5. Error: 15 (Unreachable remote)",
       "security group"},
      {"[n1:41 :0] ucp_mm.c:9 UCX ERROR failed to register address 0x7f00 (cuda) length 64 on "
       "md[4]=ib_0: Input/output error",
       "GPUDirect RDMA is in use"}};
  for (const auto& [line, advice] : cases)
    EXPECT_THAT(read_log(line + '\n').findings, ElementsAre(HasSubstr(advice))) << line;
}

TEST(FailedCalls, ABadHandleIsNoLostPeer) {
  EXPECT_THAT(read_log("fi_tsend() failed, rc: -9 (Bad file descriptor)\n").records,
              ElementsAre(StartsWith("provider-refused")));
}

TEST(FailedCalls, ProbesCodeAndOtherSoftwareAreNone) {
  for (const char* line : {
           "[n1:41:0] cm.c:9 UCX  DIAG  rdma_create_event_channel failed: No such device",
           "[n1:41:0] md.c:9 UCX  DEBUG ibv_reg_mr(address=0x1, length=8) failed: Bad address",
           "n1:30:39 [0] NCCL INFO Call to ibv_set_ece failed with error Operation not supported",
           "libfabric:40:verbs:fabric:f():9<info> rdma_create_ep: Invalid argument(22)",
           "libfabric:40:1::verbs:fabric:f():9<warn> rdma_resolve_addr: Invalid argument (22)",
           R"(  perror("ibv_create_qp failed");)",
           R"(  log_error("rdma_listen() failed: %m", id);)",
           "  if (event->type == IBV_EVENT_PORT_ERR) {",
           "ibv_poll_cq returned 1",
           "ibv_reg_mr returned 0, no error",
           "fi_tsend returned -11",
           "rdma_listen\nerror count: 0",
           "ibv_modify_qp error: 0",
           "Failed to create QP solver",
           "failed to create PD client: Connection refused",
           "Failed to create MR for branch main",
           "cannot get gid for user nobody",
           "cannot open device /dev/sda: No such device",
       })
    EXPECT_THAT(read_log(std::string(line) + '\n').findings, IsEmpty()) << line;
}

TEST(FailedCalls, AreFoundAnywhereInALongLine) {
  for (std::size_t size = 0; size < 2000; size += 37)
    EXPECT_THAT(read_log(std::string(size, '-') + " ibv_reg_mr() failed: Bad address " +
                         std::string(1000, '-') + '\n')
                    .records,
                ElementsAre(HasSubstr("error=Bad address\n")))
        << size;
}

TEST(FailedCalls, LeadACrashWhoseOrderIsUnknown) {
  EXPECT_THAT(
      read_logs({"[n1:41] Signal: Segmentation fault (11)\n", "ibv_reg_mr: Bad address\n"}).rules,
      ElementsAre("job.call-failed", "job.process-died"));
}

}  // namespace
}  // namespace fabscope::test
