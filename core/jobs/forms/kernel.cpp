// Linux, apart from the drivers of adapters and GPUs, which are their transports'.

#include "core/jobs/forms/forms.h"

namespace fabscope::jobs {

Forms kernel_forms() {
  using enum Symptom;
  static constexpr auto forms = std::to_array<LogForm>({
      {iommu_fault, "the kernel", "DMAR:",
       R"(DMAR: ?\[DMA (Read|Write)[^\]]*\] Request device \[(0x)?{pci}\]( PASID \w+)? fault addr )"
       R"(\w+( \[fault reason \w+\])?)",
       "DMAR: [DMA Read NO_PASID] Request device [3b:00.0] fault addr 0xc1234000 [fault reason "
       "0x06] PTE Read access is not set",
       "pci=3b:00.0"},
      {iommu_fault, "the kernel", "DRHD:", R"(DRHD: handling fault status reg \w+)",
       "DMAR: DRHD: handling fault status reg 2", "", LogForm::Use::lead_in},
      {iommu_fault, "the kernel", "IO_PAGE_FAULT",
       R"(Event logged \[IO_PAGE_FAULT( device={pci})? domain=\w+ address=\w+)",
       "ib_core 0000:3b:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0011 address=0x1000 "
       "flags=0x0020]",
       "pci=0000:3b:00.0"},
      {pcie_corrected, "the kernel",
       "severity=", R"(PCIe Bus Error: severity=Correct\w+(, type=[\w ]+)?)",
       "pcieport 0000:3a:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, "
       "(Receiver ID)",
       "pci=0000:3a:00.0"},
      {pcie_error, "the kernel",
       "severity=", R"(PCIe Bus Error: severity=Uncorrect\w+ \([\w-]+\)(, type=[\w ]+)?)",
       "pcieport 0000:3a:00.0: AER: PCIe Bus Error: severity=Uncorrected (Fatal), "
       "type=Transaction Layer, (Requester ID)",
       "pci=0000:3a:00.0"},
      {pcie_corrected, "the kernel",
       "AER:", R"(AER: (Multiple )?Correct\w+ error (message )?received(:| from) {pci}?)",
       "pcieport 0000:3a:00.0: AER: Corrected error received: 0000:3b:00.0", "pci=0000:3b:00.0",
       LogForm::Use::lead_in},
      {pcie_error, "the kernel", "AER:",
       R"(AER: (Multiple )?Uncorrect\w+ \([\w-]+\) error (message )?received(:| from) {pci}?)",
       "pcieport 0000:3a:00.0: AER: Uncorrected (Non-Fatal) error received: 0000:3b:00.0",
       "pci=0000:3b:00.0", LogForm::Use::lead_in},
      {ignored, "the kernel", "status/mask=", R"(device \[\w+:\w+\] error status/mask=)",
       "pcieport 0000:3a:00.0: AER: device [8086:2030] error status/mask=00000001/00002000", ""},
      {out_of_memory, "the kernel", "Kill",
       R"([Oo]ut of memory: Kill(ed)? process \d+ \([^)\n]*\))",
       "Memory cgroup out of memory: Killed process 40 (python) total-vm:9kB", ""},
      {command_timeout, "the kernel", "cleared",
       R"(command 0x\w+ timed out \(go bit not cleared\))",
       "mlx4_core 0000:3b:00.0: command 0x49 timed out (go bit not cleared)", "pci=0000:3b:00.0"},
      {transmit_timeout, "the kernel",
       "WATCHDOG:", R"(NETDEV WATCHDOG: ({netdev} \(\w+\)|CPU: \d+): transmit queue \d+ timed out)",
       "NETDEV WATCHDOG: eth2 (nic_core): transmit queue 3 timed out", "netdev=eth2"},
      {completion, "IPoIB", "vend_err",
       R"(failed (cm )?(send|recv) event \(status={status}, wrid=\d+ vend_err ({vendor:0x\w+}|\w+)\))",
       "ib0: failed send event (status=12, wrid=3 vend_err 0x81)", "status=12, vendor=0x81"},

      {completion, "NVMe-oF", "CQE",
       R"((nvme {device}: )?([A-Z_]+ )+for CQE (\S+ )?failed with status [\w\s]+\({status}\))",
       "nvme nvme0: RECV for CQE 0x55 failed with status local protection error (4)",
       "device=nvme0, status=4"},
      {rejected, "NVMe-oF",
       "rejected:", R"(nvme {device}: Connect rejected: status {code} \([^)]*\))",
       "nvme nvme0: Connect rejected: status 8 (invalid service ID).", "device=nvme0, code=8"},
      {unreachable, "NVMe-oF", "establishment",
       R"(nvme {device}: rdma connection establishment failed \(-(110|101|113)\))",
       "nvme nvme0: rdma connection establishment failed (-110)", "device=nvme0"},
      // The driver gives this for a rejection, and for any error of the connection manager.
      {connection_failed, "NVMe-oF", "establishment",
       R"(nvme {device}: rdma connection establishment failed \(-104\))",
       "nvme nvme0: rdma connection establishment failed (-104)", "device=nvme0"},
      {aborted, "NVMe-oF", "Failed|failed",
       R"(nvme {device}: (Failed reconnect attempt|rdma_resolve_addr wait failed \(-104\)))",
       "nvme nvme0: Failed reconnect attempt 3", "device=nvme0"},
      {aborted, "NVMe-oF", "establishment|recovery",
       R"(nvme {device}: (rdma connection establishment failed \(-\d+\)|starting error recovery))",
       "nvme nvme0: starting error recovery", "device=nvme0"},
      {peer_timeout, "NVMe-oF", "QID|keep-alive",
       R"(nvme {device}: I/O [^\n]*QID \d+ timeout[ ]*$|nvmet: ctrl \d+ keep-alive timer \(\d+ )"
       R"(seconds\) expired)",
       "nvme nvme0: I/O 7 QID 3 timeout", "device=nvme0"},
      {peer_timeout, "Lustre", "Timed", R"(Timed out (tx for|RDMA with) {peer}@o2ib\d*)",
       "LNetError: 20:0:(o2iblnd_cb.c:9:kiblnd_check_conns()) Timed out RDMA with "
       "192.0.2.7@o2ib (55): c: 0",
       "peer=192.0.2.7"},
      {peer_timeout, "Lustre", "kiblnd_check_txs", R"(kiblnd_check_txs\w*\(\)\) Timed out tx: \w+)",
       "LNetError: 20:0:(o2iblnd_cb.c:9:kiblnd_check_txs_locked()) Timed out tx: active_txs, 3 "
       "seconds",
       "", LogForm::Use::lead_in},
      {peer_closed, "Lustre", "@o2ib", R"(operation \w+ to node {peer}@o2ib\d* failed: rc = -107)",
       "LustreError: 11-0: fs-MDT0000-mdc: operation obd_ping to node 192.0.2.7@o2ib failed: rc "
       "= -107",
       "peer=192.0.2.7"},
      {rejected, "Lustre", "@o2ib", R"({peer}@o2ib\d* rejected: [\w ]+)",
       "LNetError: 20:0:(o2iblnd_cb.c:9:kiblnd_rejected()) 192.0.2.7@o2ib rejected: no listener "
       "at 987",
       "peer=192.0.2.7"},
      {unreachable, "Lustre", "@o2ib",
       R"({peer}@o2ib\d*: (ADDR ERROR|ROUTE ERROR|UNREACHABLE) -?\d+)",
       "LNet: 20:0:(o2iblnd_cb.c:9:kiblnd_cm_callback()) 192.0.2.7@o2ib: ADDR ERROR -110",
       "peer=192.0.2.7"},
  });
  return forms;
}

}  // namespace fabscope::jobs
