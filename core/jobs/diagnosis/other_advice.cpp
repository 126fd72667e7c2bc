// For all but error completions.

#include "core/jobs/diagnosis/advice.h"

namespace fabscope::jobs {

std::span<const Advice> other_advice() {
  using enum Symptom;
  static constexpr auto rows = std::to_array<Advice>({
      {port_down, 0, Clue::none, "the port lost its link, so its peers run out of retries.",
       "A cable, a transceiver or the switch port is faulty.\n"
       "The switch restarted, or someone took the interface down.",
       "'mlxlink -d {device} -m -c' on {host}, and the switch's log for that port; link_downed "
       "in 'fabscope collect' counts how often it happens."},
      {adapter_failed, 0, Clue::none,
       "the adapter's firmware failed, and every queue on it with it. No setting of the job "
       "causes this.",
       "A fault of the firmware.\n"
       "The adapter overheated, or lost its PCIe link.",
       "'devlink health show' on {host}; restart the host, update the firmware, and give the "
       "vendor the synd and ext_synd lines, whose codes only they can read."},
      {driver_failed, 0, Clue::none,
       "the driver gave the adapter up, so the host has no such device.",
       "With error -22: the driver and the firmware do not fit together.\n"
       "With error -110: the firmware does not answer.",
       "read the driver's lines before it in 'dmesg'; try a driver that fits the firmware, and "
       "for -110 switch the host off and on."},
      {gpu_call_failed, 0, Clue::none,
       "the GPU's runtime refused a call. The fabric is not the cause.",
       "An earlier kernel of the program faulted.\n"
       "The GPU's driver, its fabric manager or the container does not fit the runtime.",
       "'nvidia-smi' inside the job on {host}, and 'dmesg' for an Xid; the file in the message "
       "names the feature that failed."},
      {ranks_disagree, 0, Clue::none, "the ranks were not started alike.",
       "Two ranks use one GPU.\n"
       "They differ in their library's version, their settings or the order of their calls.",
       "compare the GPU, the version and the settings that each rank logs with {debug}."},
      {provider_error, 0, Clue::on_efa, "the EFA device ended a transfer with an error.",
       "The process on {peer} ended first, or its host failed.\n"
       "If it never answered: the security group does not allow all traffic to and from itself, or "
       "the two are in different subnets.",
       "look for an earlier end of any rank; 'fi_pingpong -p efa' between the two tests the path "
       "alone."},
      {provider_error, 0, Clue::none,
       "libfabric's provider ended a transfer with an error, and gives no verbs status.",
       "The process on {peer} ended first, or the job was being stopped.\n"
       "A link on the path failed.\n"
       "The provider that was picked does not suit this network.",
       "look for an earlier end of any rank; run again with FI_LOG_LEVEL=warn, and compare "
       "'fi_info' with FI_PROVIDER."},
      {connection_failed, 0, Clue::none, "the connection manager could not connect to {peer}.",
       "Nothing listens at that address and port.\n"
       "The address belongs to no RDMA device, or cannot be reached from this one.",
       "'rdma resource show cm_id' on {peer} lists the listeners; 'rping' between the two tests "
       "the path alone."},
      {transfer_timeout, 0, Clue::none,
       "data that {host} waited for never came. No line that is understood says why.",
       "The peer ended, hangs or came late.\n"
       "The two ends use devices or GIDs that cannot reach each other.",
       "look for an earlier error in the peer's log; 'ib_write_bw' between the two tests the "
       "path alone, and {devices} and {gid} must match what passes."},
      {remote_error, 0, Clue::none, "NCCL lost a peer, and its own line on that is not here.",
       "Another rank crashed or was killed first.\n"
       "A request failed on the network, usually with status 12.",
       "find the rank that ended first; run again with NCCL_DEBUG=WARN, which names the peer "
       "and the status."},
      {no_gpu_transport, 0, Clue::none,
       "the program goes on without this transport, and fails if it needs it.",
       "For IBGDA: the GPU driver lacks PeerMappingOverride=1, or GDRCopy is missing.\n"
       "nvidia-peermem is not loaded.\n"
       "It finds no usable device, or the wrong one.",
       "run again with {debug}, which gives the reason; 'grep PeerMapping "
       "/proc/driver/nvidia/params' and 'lsmod |grep peermem' on {host}."},
      {command_timeout, 0, Clue::none, "the firmware did not answer the driver.",
       "The firmware hangs.\n"
       "The adapter's interrupts or DMA do not reach the host, through a PCIe or IOMMU fault.",
       "look for health, AER and IOMMU lines before it in 'dmesg' on {host}; restart the host, "
       "and update the firmware."},
      {overheated, 0, Clue::none, "the adapter is too hot, and may shut down.",
       "Too little air flows over it.",
       "read its temperature with 'mget_temp -d {pci}', and check the fans."},
      {pcie_error, 0, Clue::none,
       "a PCIe transaction failed, and the device may have been reset or lost.",
       "A card, riser or slot is faulty or badly seated.\n"
       "Peer-to-peer traffic was refused by ACS or the root complex.",
       "'sudo lspci -vvv -s {pci}' on {host} names the device, and its UESta line the error."},
      {iommu_fault, 0, Clue::gpudirect, "the IOMMU blocked the device's DMA.",
       "Peer-to-peer traffic to the GPU goes through the IOMMU, which has no mapping for it.\n"
       "A driver unmapped a buffer that was still in use.",
       "run again with GPUDirect off; if that passes, boot {host} with iommu=pt or the IOMMU "
       "off, and switch ACS off."},
      {iommu_fault, 0, Clue::none,
       "the IOMMU blocked the device's DMA, so the request that needed it fails.",
       "A driver gave the device an address that is not mapped, or no longer.\n"
       "Peer-to-peer traffic, as with GPUDirect, goes through the IOMMU.",
       "'lspci -s {pci}' on {host} names the device; booting with iommu=pt shows whether "
       "translation is the cause."},
      {gpu_lost, 0, Clue::none, "the driver can no longer reach the GPU over PCIe.",
       "Its power, cooling, slot or riser.\n"
       "The GPU itself has failed.",
       "run 'nvidia-bug-report.sh' on {host}, and restart it; if it recurs, take the host out "
       "of service."},
      {gpu_memory_error, 0, Clue::none, "GPU memory had an error that ECC could not correct.",
       "Faulty GPU memory.",
       "'nvidia-smi -q -d ECC,ROW_REMAPPER' on {host}; reset the GPU before the next job."},
      {gpu_link_error, 0, Clue::none, "a link between GPUs failed.",
       "A fault of the link, or of the GPU or switch at its other end.",
       "'nvidia-smi nvlink -e' on {host}, and look for other Xids there; reset the GPUs."},
      {gpu_fault, 0, Clue::none, "the GPU's driver reported a fault.", "",
       "look the Xid up in NVIDIA's catalogue, which gives its action; run "
       "'nvidia-bug-report.sh' on {host}."},
      {gpu_program_fault, 0, Clue::none,
       "a GPU kernel faulted, which ends its process. The fabric is not the cause.",
       "The program uses a bad address or index.\n"
       "If it is always the same GPU, that GPU or its driver.",
       "run the rank with CUDA_LAUNCH_BLOCKING=1, or under 'compute-sanitizer'."},
      {host_lost, 0, Clue::none, "the scheduler lost the host.",
       "It crashed, or lost its power or its network.",
       "'journalctl -k -b -1' on that host, and its management controller's log."},
      {gpu_out_of_memory, 0, Clue::none,
       "the rank ran out of GPU memory, and the others then lose it. The fabric is not the "
       "cause.",
       "The job needs more than the GPU has.\n"
       "Another process uses the same GPU.",
       "'nvidia-smi' on {host} shows who holds the memory."},
      {out_of_memory, 0, Clue::none,
       "the process was killed for lack of host memory, and the others then lose it.",
       "The job needs more than its limit, or than the host has.",
       "compare its use with its limit, as with 'sacct -o MaxRSS,ReqMem'."},
      {killed, 0, Clue::none, "the process got SIGKILL, and the others then lose it.",
       "The kernel killed it for lack of memory.\n"
       "A scheduler or a person ended it.",
       "'dmesg -T |grep -i oom' on {host}."},
      {crashed, 0, Clue::none, "the process crashed, and the others then lose it.",
       "A bug in the program or in a library.\n"
       "Libraries of versions that do not fit together.",
       "read its backtrace; 'ulimit -c unlimited' keeps a core for gdb."},
      {time_limit, 0, Clue::none, "the scheduler ended the job.",
       "It needs more time.\n"
       "It hung before that.",
       "see when its output last made progress."},
      {access_violation, 0, Clue::none,
       "a peer's request broke the access rights of memory on {host}; the peer gets status 9 or "
       "10.",
       "The region was deregistered or freed while the peer still used it.\n"
       "The request reaches outside the region, or has a wrong rkey, as when ranks disagree on "
       "a size.\n"
       "For GPU memory: ACS or the IOMMU.",
       "see whether a process on {host} was ending, and that all ranks use the same sizes and "
       "settings; for GPU memory, run again with {no_gpudirect}."},
      {invalid_request, 0, Clue::none,
       "a peer sent a request that the queue pair on {host} cannot take; the peer gets status 9.",
       "The two ends differ in their MTU or in a message's size.\n"
       "The queue pair does not allow the operation.",
       "compare active_mtu in 'ibv_devinfo' at both ends."},
      {queue_failed, 0, Clue::none, "the adapter put a queue into the error state.",
       "A completion queue overflowed.\n"
       "The adapter could not reach the queue's memory.",
       "look in 'dmesg -T' on {host} for IOMMU, PCIe and firmware lines at that time."},
      {transmit_timeout, 0, Clue::none, "the interface's send queue made no progress.",
       "The link partner pauses it without end.\n"
       "An interrupt was lost, or the firmware hangs.",
       "'devlink health show' on {host}, and the pause counters of 'ethtool -S'."},
      {memory_key_failed, 0, Clue::none,
       "the firmware refused to register memory. No queue pair is in error.",
       "With \"bad parameter\": the size, alignment or access flags are not supported.\n"
       "With \"no resources\" or \"limits exceeded\": the adapter has run out of memory keys.",
       "find the failed ibv_reg_mr in the program's log; 'rdma resource' counts the regions, "
       "and 'ibv_devinfo -v' gives max_mr and max_mr_size."},
      {command_failed, 0, Clue::none,
       "the firmware refused a command. No queue pair is in error for that.",
       "With \"bad parameter\" or \"bad operation\": this firmware or its configuration does not "
       "support what was asked.\n"
       "With \"no resources\" or \"limits exceeded\": too many such objects exist.\n"
       "With \"internal error\" or \"bad system state\": the adapter has failed.",
       "find the call that failed in the program's log; 'devlink health show' and 'rdma "
       "resource' on {host} tell the last two."},
      {gpu_pin_failed, 0, Clue::none, "GPU memory could not be pinned for another device.",
       "The peer-memory module is not loaded, or does not match the GPU driver.\n"
       "The memory is not plain device memory, or its range is not aligned to 64 KiB.\n"
       "The GPU does not support GPUDirect RDMA, or its BAR1 is used up.",
       "'lsmod |grep -e peermem -e gdrdrv' and 'nvidia-smi -q -d MEMORY' on {host}; "
       "'ib_write_bw --use_cuda=0' tests it alone."},
      {register_failed, 0, Clue::memlock_low,
       "the memory could not be pinned, and locked memory is limited.",
       "The limit on locked memory.",
       "set memlock to unlimited in limits.conf and for the scheduler's daemon, or run the "
       "container with --ulimit memlock=-1; 'ulimit -l' inside the job shows it."},
      {register_failed, 0, Clue::bad_address, "the kernel could not pin the pages at that address.",
       "It is GPU memory, and neither nvidia-peermem nor DMA-BUF is available.\n"
       "The range is not mapped, or not with the rights that were asked for.",
       "'lsmod |grep peermem' on {host}, and 'sudo modprobe nvidia-peermem'; running with "
       "{no_gpudirect} confirms it."},
      {register_failed, 0, Clue::no_memory, "the memory could not be pinned.",
       "The limit on locked memory, which containers and schedulers set low.\n"
       "The adapter's limits on regions, or for GPU memory its BAR1, are used up.",
       "'ulimit -l' inside the job must say unlimited; for a container, use --ulimit memlock=-1."},
      {register_failed, 0, Clue::none, "the memory could not be registered.",
       "For GPU memory: nvidia-peermem is not loaded, or does not fit the driver.\n"
       "The limit on locked memory.\n"
       "The adapter refuses the size or the access flags.",
       "'ulimit -l' inside the job, 'lsmod |grep peermem', and 'dmesg' for a failed "
       "CREATE_MKEY; running with {no_gpudirect} tells the first from the others."},
      {create_failed, 0, Clue::not_supported, "the device does not offer this kind of queue.",
       "The program picked a transport or feature that the adapter, or its virtual function, "
       "lacks.\n"
       "The provider library does not fit the kernel's driver.",
       "'ibv_rc_pingpong' on {host} tests a plain queue pair; if that passes, choose another "
       "transport, or "
       "leave the device out of {devices}."},
      {create_failed, 0, Clue::none, "a queue could not be made.",
       "The limit on locked memory.\n"
       "Too many queues exist, or their size or kind is more than the device supports, as is "
       "likely "
       "with \"Invalid argument\".\n"
       "With \"Too many open files\": the limit that 'ulimit -n' shows.",
       "'ulimit -l' inside the job must say unlimited; then compare 'rdma resource' with "
       "'ibv_devinfo -v'."},
      {connect_failed, 0, Clue::link_local,
       "the queue pair could not be pointed at its peer, which has a link-local GID.",
       "The GID index picks entries of different kinds at the two ends.",
       "find the v2 entry with an IP address in 'show_gids' at both ends, and give its index in "
       "{gid}."},
      {connect_failed, 0, Clue::none, "the queue pair could not be pointed at its peer.",
       "The GID index is empty or of another kind at one end, as it often is in a container.\n"
       "The two ends differ in their link layer or MTU, or a port is not active.",
       "compare 'show_gids' and 'ibv_devinfo' at both ends, and set {gid} and {devices} to "
       "match."},
      {call_failed, 0, Clue::releasing,
       "an object could not be released. This comes at the end, and is no cause of an earlier "
       "failure.",
       "Something that depends on it still exists, such as a queue pair or a memory region.\n"
       "The device was reset or removed.",
       "look for an earlier error; 'rdma resource' on {host} lists what the process still holds."},
      {call_failed, 0, Clue::posting, "the queue did not take a request. Nothing was sent.",
       "With \"Cannot allocate memory\" or 12: the queue is full, since completions are not asked "
       "for or not polled.\n"
       "With \"Invalid argument\" or 22: the queue pair is not connected, or lacks the operation "
       "or its size.",
       "look for an earlier error completion; compare the requests in flight with the queue's "
       "depth."},
      {call_failed, 0, Clue::not_permitted, "the process may not use the device in this way.",
       "It may not open the files in /dev/infiniband, as in a container.\n"
       "The operation needs a capability, as a raw queue pair needs CAP_NET_RAW.",
       "'ls -l /dev/infiniband' and 'ibv_devinfo' in the job's own environment."},
      {call_failed, 0, Clue::none, "the device or its library refused a call.",
       "The device lacks the feature, or has run out of such objects.\n"
       "The program's libraries do not fit the host's driver.",
       "'ibv_devinfo' on {host}, in the job's own environment, shows whether the device can be "
       "used; 'dmesg' may have the cause."},
      {no_device, 0, Clue::none, "the program found no device that it can use for this.",
       "The device is not there under that name, or the program's settings exclude it.\n"
       "A container lacks /dev/infiniband, or the provider library.\n"
       "Its port is not active.",
       "'ibv_devinfo' in the job's own environment, and compare it with {devices}."},
      {library_mismatch, 0, Clue::none,
       "libibverbs leaves the device out, so programs do not find it.",
       "A container has the distribution's rdma-core, and the host a vendor's driver.\n"
       "The driver was updated, and its library was not.",
       "install the library that belongs to the host's driver where the job runs; 'ibv_devinfo' "
       "there "
       "then lists the device."},
      {no_provider, 0, Clue::none, "libfabric has no provider that it can start for this program.",
       "The provider that is asked for, or picked by default, does not suit this host's adapters.\n"
       "The program loads another libfabric, which lacks the provider.\n"
       "The limit on locked memory is too low for its queues.",
       "'fi_info' in the job's own environment lists those that work; name one in FI_PROVIDER. "
       "FI_LOG_LEVEL=info says why the others fail, and FI_PROVIDER=tcp tests the rest."},
      {provider_refused, 0, Clue::none,
       "libfabric's provider does not take this operation. Nothing was sent.",
       "The provider lacks it, or its size or flags.\n"
       "The MPI library and the libfabric that it loads do not fit together.",
       "run again with FI_LOG_LEVEL=warn, and then with another provider from 'fi_info' in "
       "FI_PROVIDER."},
      {no_context, 0, Clue::none, "PSM could not get a context on the adapter.",
       "With PSM3: it was picked on a host whose adapter it does not support.\n"
       "With PSM2: other processes hold all the adapter's contexts, or its port is not active.\n"
       "The limit on locked memory is too low.",
       "choose another provider with FI_PROVIDER, or on one host set PSM3_DEVICES=self,shm; for "
       "PSM2, "
       "run with fewer ranks on {host}, and look at 'ulimit -l' inside the job."},
      {bad_gid, 0, Clue::none, "the port has no usable GID at that index.",
       "The index is wrong, or the device's interface has no address, as in a container.\n"
       "The device is not meant for RDMA, and the program tries all.",
       "'show_gids' in the job's own environment; set {gid} to an entry that it lists, or leave "
       "the device out of {devices}."},
      {bad_topology, 0, Clue::none,
       "NCCL's plan names an adapter that its view of this host lacks. Nothing was sent.",
       "A topology or graph file was made for other hardware, or is damaged.\n"
       "The hosts differ in their adapters, or a container hides some.",
       "unset NCCL_TOPO_FILE and NCCL_GRAPH_FILE; compare the 'NET/IB : Using' lines of the hosts "
       "with NCCL_DEBUG=INFO, and name the same adapters for all in {devices}."},
      {no_transport, 0, Clue::none, "no transport that is enabled at both ranks joins them.",
       "The settings leave out one that is needed, such as that for shared memory or for a rank "
       "itself.\n"
       "The two use devices of different networks or kinds.",
       "run again without UCX_TLS, UCX_NET_DEVICES and '--mca btl'; then compare 'ucx_info -d' or "
       "'ompi_info' on the two hosts."},
      {port_inactive, 0, Clue::none, "the port cannot carry traffic.",
       "It has no link, or is not the one that is cabled.\n"
       "On InfiniBand, no subnet manager runs.",
       "'ibstat' shows which ports are active; choose one with {devices}."},
      {link_mismatch, 0, Clue::none, "InfiniBand and Ethernet ports cannot talk to each other.",
       "The hosts have both kinds, and the program uses all.",
       "find the link layers with 'ibstat', and name those of one kind in {devices}."},
      {mtu_mismatch, 0, Clue::none, "large packets do not get from one end to the other.",
       "The interfaces or a switch between them differ in their MTU.",
       "compare 'ip link' at both ends; 'ping -M do -s 8972' tests a path for an MTU of 9000."},
      {no_peer_details, 0, Clue::in_mooncake,
       "the peer's segment or adapter is not known under that name.",
       "The peer has not started, or has restarted with another port.\n"
       "The two use different metadata servers, or the name is not the peer's local_server_name.",
       "compare the name in the message with the one that the peer logs at its start."},
      {no_peer_details, 0, Clue::none, "a peer published no addresses for this transport.",
       "The peer has no such device, or did not load the transport.\n"
       "The hosts have different builds of the MPI library.",
       "run 'ompi_info' and 'fi_info' on every host, and compare them."},
      {shared_memory, 0, Clue::not_permitted,
       "the ranks of one host may not reach each other's memory. The fabric is not the cause.",
       "They run in separate containers or user namespaces, or as different users.",
       "let them share their namespaces; for UCX, UCX_TLS=^posix,cma tests the rest."},
      {shared_memory, 0, Clue::none,
       "the ranks of one host could not share memory. The fabric is not the cause.",
       "/dev/shm is too small, as it is in a container by default.",
       "'df -h /dev/shm' inside the job; give a container --shm-size=1g or more."},
      {rejected, 0, Clue::none, "the path works, and {peer} refused the connection.",
       "Nothing listens at that address and port, which is status 8.\n"
       "The listener refused the connection's parameters, which is status 28.",
       "'rdma resource show cm_id' on {peer} lists the listeners, and its log says why it "
       "refused."},
      {unreachable, 0, Clue::link_local,
       "{host} cannot reach {peer}: a link-local GID does not pass a router.",
       "The GID index picks a link-local entry.\n"
       "The two devices are on networks that are not joined.",
       "find the v2 entry with an IP address in 'show_gids', and give its index in {gid}."},
      {unreachable, 0, Clue::none,
       "{host} cannot reach {peer} from this device: its address could not be resolved.",
       "Nothing routes between the two devices' networks, as between the rails of a cluster.\n"
       "The GID index picks an address of another network.\n"
       "The peer's port is down.",
       "'ping -I INTERFACE' from this device's interface to the peer's address; then run again "
       "with {rails}, and check {gid} against 'show_gids'."},
      {peer_timeout, 0, Clue::none, "{peer} did not answer in time.",
       "Its process or host hangs or has ended.\n"
       "If it never answered: the two ends use devices or GIDs that cannot reach each other.\n"
       "A link on the path is down, or congestion loses packets.",
       "read the log and 'dmesg' of {peer}; 'ib_write_bw' between the two tests the path alone, "
       "and 'fabscope collect' on both shows their counters."},
      {socket_failed, 0, Clue::none, "a TCP connection failed, before any RDMA.",
       "The program picked an interface that the other host cannot reach, or a firewall blocks "
       "it.\n"
       "With \"Connection refused\": the process on {peer} has ended, or has not started.",
       "check 'ip route get' for that address, and name the right interface in {interface}; "
       "read the log of {peer}."},
      {peer_closed, 0, Clue::none,
       "the other end went away. This is a consequence, and the cause is not in these logs.",
       "The process on {peer} failed or ended first.\n"
       "Something between the two reset the connection.",
       "add the log of {peer}, and 'dmesg -T' there."},
      {collective_timeout, 0, Clue::none,
       "a rank waited in vain for the others. No error of the fabric is in these logs.",
       "A rank never reached this collective: it is slow, stuck or has ended, or it called "
       "another.\n"
       "Packets are lost without an error, as with ACS or a wrong interface.",
       "look for the rank that did not time out; run again with NCCL_DEBUG=INFO and "
       "TORCH_NCCL_DESYNC_DEBUG=1. If the very first collective hangs, try NCCL_P2P_DISABLE=1 "
       "and NCCL_IB_DISABLE=1 in turn."},
      {aborted, 0, Clue::none,
       "this only says that something failed, and the cause is not in a line that is understood.",
       "",
       "read the lines before it, and add the logs of the other ranks and 'dmesg -T'; run again "
       "with {debug}."},
      {failover, 0, Clue::none,
       "the program tries to go on with another device, and this line does not say whether it "
       "could.",
       "", "check the ports of {host} and its peer with 'ibstat'."},
      {rdma_unused, 0, Clue::none,
       "the program goes on without this device or transport, perhaps over TCP and slowly.",
       "It is not meant to be used, and another transport does the work.\n"
       "The device, its provider library or an active port is missing, as in a container.",
       "'ibv_devinfo' in the job's own environment. For Open MPI with UCX, '--mca btl ^openib' "
       "ends the warning."},
      {setting_missing, 0, Clue::none,
       "without it, traffic between GPUs and adapters may be slow or hang.", "",
       "set it on {host} as the line says, and run again."},
      {listen_failed, 0, Clue::none, "the program could not take an RDMA address.",
       "The IP address belongs to no interface of an RDMA device, or its port is taken.\n"
       "The module rdma_ucm is not loaded, or a container lacks /dev/infiniband/rdma_cm.",
       "compare the address with 'rdma link' and 'ip address' on {host}; 'ls /dev/infiniband' "
       "in the job's own environment."},
      {memlock_low, 0, Clue::none, "registering more memory than that will fail.", "",
       "set memlock to unlimited in limits.conf and for the scheduler's daemon."},
      {slot_power, 0, Clue::none, "the slot advertises less power than the adapter may need.", "",
       "compare the slot with the adapter's specification, if its links go down."},
      {stale_pin, 0, Clue::none,
       "a known race between the release of GPU memory and its deregistration.", "",
       "update the GPU driver, and use its own nvidia-peermem."},
      {pcie_corrected, 0, Clue::none, "the hardware recovered. Many of these point to a poor link.",
       "", ""},
      {gpu_notice, 0, Clue::none, "", "", ""},
      {fabric_changed, 0, Clue::none,
       "the port came up, or its addresses or subnet manager changed. Connections may not "
       "survive that.",
       "",
       "if it recurs, look for a flapping link, or with 'sminfo' for a subnet manager that "
       "restarts."},
      {harmless, 0, Clue::none, "drivers from release 560 on no longer print it.", "", ""},
  });
  return rows;
}

}  // namespace fabscope::jobs
