#pragma once

// The messages of real programs, as their sources print them. `docs/diagnosis.md` lists those.

#include "core/jobs/records/log_form.h"

namespace fabscope::jobs {

using Forms = std::span<const LogForm>;

[[nodiscard]] Forms nccl_forms();
[[nodiscard]] Forms ucx_forms();
[[nodiscard]] Forms open_mpi_forms();
/// With Intel MPI, MVAPICH and PSM.
[[nodiscard]] Forms mpich_forms();
/// PyTorch, Slurm and what else starts and watches ranks.
[[nodiscard]] Forms launcher_forms();
/// libfabric, NIXL, NVSHMEM, Mooncake and SPDK.
[[nodiscard]] Forms middleware_forms();
[[nodiscard]] Forms kernel_forms();
/// perftest and rdma-core, and last what any program may say.
[[nodiscard]] Forms verbs_forms();

/// Reads them all.
[[nodiscard]] std::unique_ptr<LogFormat> program_format();

}  // namespace fabscope::jobs
