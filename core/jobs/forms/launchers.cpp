// What starts and watches the ranks: PyTorch, Ray and Slurm.

#include "core/jobs/forms/forms.h"

namespace fabscope::jobs {

Forms launcher_forms() {
  using enum Symptom;
  static constexpr auto forms = std::to_array<LogForm>({
      {collective_timeout, "PyTorch", "Watchdog",
       R"(Watchdog caught collective operation timeout(: WorkNCCL\((SeqNum={code}, )?OpType=\w+)?)",
       "[E ProcessGroupNCCL.cpp:9] [Rank 3] Watchdog caught collective operation timeout: "
       "WorkNCCL(SeqNum=17, OpType=ALLREDUCE, Timeout(ms)=600000) ran for 600001 milliseconds "
       "before timing out.",
       "rank=3, code=17"},
      {collective_timeout, "PyTorch", "watchdog", R"(watchdog got stuck for \d+ seconds)",
       "[PG 0 Rank 3] ProcessGroupNCCL's watchdog got stuck for 600 seconds without making "
       "progress",
       "rank=3"},
      {remote_error, "NCCL's caller", "rror",
       R"(NCCL [Ee]rror( in: \S+| \d+:|:) remote process exited or there was a network error)",
       "[Rank 3] NCCL error: remote process exited or there was a network error, NCCL version "
       "2.22.3",
       "rank=3"},
      {aborted, "NCCL's caller", "rror",
       R"(NCCL [Ee]rror( in: \S+| \d+:|:) (unhandled \w+ error|internal )"
       R"(error)|nccl(System|UnhandledCuda|Internal)Error: \w+ \w+)",
       "RuntimeError: NCCL error: unhandled system error", ""},
      {remote_error, "NCCL's caller", "rror",
       "remote process exited or there was a network error|ncclRemoteError: A call failed",
       "ncclAllReduce failed: remote process exited or there was a network error", "",
       LogForm::Use::fallback},
      {aborted, "NCCL's caller", "unhandled|rror",
       R"((?i:nccl)[^\n]*?(unhandled (system|cuda) error|invalid usage))",
       "ncclCommInitRank failed: unhandled system error", "", LogForm::Use::fallback},
      {socket_failed, "PyTorch", "failed|Timed",
       R"(The server socket has failed to listen on any local network address|Timed out after \d+ seconds )"
       "waiting for clients",
       "DistStoreError: Timed out after 901 seconds waiting for clients. 1/2 clients joined.", ""},
      {peer_closed, "Gloo", "rror", R"((Read|writev?) error \[{peer}\]:\d+: {error})",
       "RuntimeError: [pair.cc:9] Read error [192.0.2.2]:4100: Connection reset by peer",
       "peer=192.0.2.2"},
      {collective_timeout, "PyTorch", "Timed|retrieving",
       R"(Timed out waiting \d+ms for (recv|send) operation|retrieving ncclUniqueId from \[\d+\] via c10d )"
       R"(key-value store by key '[^'\n]*', but store->get\('[^'\n]*'\) got error: (Socket Timeout|wait timeout))",
       "RuntimeError: [unbound_buffer.cc:9] Timed out waiting 1800000ms for recv operation to "
       "complete",
       ""},
      {peer_closed, "PyTorch", "closed", R"(Connection closed by peer \[{peer}\])",
       "RuntimeError: [pair.cc:9] Connection closed by peer [192.0.2.2]:4100", "peer=192.0.2.2"},
      {socket_failed, "PyTorch", "trying",
       R"(client socket has timed out after \d+m?s while trying to connect to \({peer:[\w.:-]+},)",
       "The client socket has timed out after 60000ms while trying to connect to (n2, 29500).",
       "peer=n2"},
      {completion, "Gloo", "IBV_WC_SUCCESS.",
       R"(status == IBV_WC_SUCCESS\. {status} vs 0(\. [\w ]+: {status:words})?)",
       "[enforce fail at pair.cc:9] wc->status == IBV_WC_SUCCESS. 12 vs 0. Send for slot 0",
       "status=12"},
      {socket_failed, "Gloo", "connectFullMesh", "Gloo connectFullMesh failed",
       "RuntimeError: Gloo connectFullMesh failed with [pair.cc:9] no error", ""},
      {aborted, "PyTorch", "ProcessGroup",
       "Some NCCL operations have failed or timed out|[Ww]e are taking the entire process down",
       "[E ProcessGroupNCCL.cpp:9] To avoid data inconsistency, we are taking the entire "
       "process down.",
       ""},
      {gpu_out_of_memory, "PyTorch", "CUDA|HIP", "(CUDA|HIP)( error:)? out of memory",
       "[rank5]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", "rank=5"},
      {gpu_memory_error, "PyTorch", "ECC", "CUDA error: uncorrectable ECC error",
       "RuntimeError: CUDA error: uncorrectable ECC error encountered", ""},
      {gpu_link_error, "PyTorch", "NVLink", "CUDA error: uncorrectable NVLink error",
       "RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution", ""},
      {gpu_program_fault, "PyTorch", "CUDA",
       R"(CUDA error: (an illegal \w+( access)?|device-side assert|misaligned address|unspecified )"
       "launch failure)",
       "RuntimeError: CUDA error: an illegal memory access was encountered", ""},
      // The launcher names the first rank that ended, and stops the others with SIGTERM.
      {killed, "torchrun", "exitcode:", R"(failed \(exitcode: -9\) local_rank: \d+)",
       "api.py:9] failed (exitcode: -9) local_rank: 2 (pid: 40) of binary: python", ""},
      {crashed, "torchrun", "exitcode:", R"(failed \(exitcode: -{code:11|7|4|8}\) local_rank: \d+)",
       "api.py:9] failed (exitcode: -11) local_rank: 2 (pid: 40) of binary: python", "code=11"},
      {aborted, "torchrun", "exitcode:", R"(failed \(exitcode: -?\d+\) local_rank: \d+)",
       "api.py:9] failed (exitcode: 1) local_rank: 2 (pid: 40) of binary: python", ""},
      {detail, "torchrun", "host", R"(\bhost : {host} rank : {rank} \(local_rank)",
       "failed (exitcode: -9) local_rank: 2\n  host      : n2\n  rank      : 10 (local_rank: 2)",
       "host=n2, rank=10"},
      {crashed, "a program", "SIGSEGV|SIGBUS", "Program received signal SIG(SEGV|BUS)",
       "Program received signal SIGSEGV: Segmentation fault - invalid memory reference.", ""},

      {out_of_memory, "Ray", "killed",
       "killed due to (the node running low on memory|memory pressure)",
       "Task was killed due to the node running low on memory.", ""},
      {out_of_memory, "Slurm", "oom-kill|oom_kill|error:",
       R"(Detected \d+ oom.kill event|error: {host}: tasks? {rank}[\d,-]*: Out Of Memory)",
       "srun: error: n2: task 9: Out Of Memory", "host=n2, rank=9"},
      {killed, "Slurm", "srun:", "error: {host}: task {rank}: Killed",
       "srun: error: n2: task 9: Killed", "host=n2"},
      {crashed, "Slurm",
       "srun:", R"(error: {host}: tasks? {rank}[\d,-]*: (Segmentation fault|Bus error))",
       "srun: error: n2: task 9: Segmentation fault (core dumped)", "host=n2"},
      {aborted, "Slurm",
       "srun:", R"(error: {host}: tasks? {rank}[\d,-]*: (Exited with exit code \d+|Aborted))",
       "srun: error: n2: tasks 8-15: Exited with exit code 1", "host=n2"},
      {host_lost, "Slurm", "failure|FAILURE",
       R"(Node failure on {host}|CANCELLED AT \S+ DUE TO NODE FAILURE)",
       "srun: error: Node failure on n2", "host=n2"},
      {time_limit, "Slurm", "CANCELLED", R"(CANCELLED AT \S+ DUE TO TIME LIMIT)",
       "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-10-23T11:51:15 DUE TO TIME LIMIT "
       "***",
       ""},
  });
  return forms;
}

}  // namespace fabscope::jobs
