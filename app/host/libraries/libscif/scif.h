/* The user API of Intel's Symmetric Communications Interface, for programs that run under
 * `fabscope host`. A call that fails gives -1 and sets errno. */

#ifndef FABSCOPE_SCIF_H
#define FABSCOPE_SCIF_H

/* NOLINTBEGIN: this is C, and its names are given. */

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/select.h>
#include <sys/types.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An endpoint is a file descriptor. */
typedef int scif_epd_t;

/* The host is node 0, and the cards follow. */
struct scif_portID {
  uint16_t node;
  uint16_t port;
};
#define portID scif_portID
typedef struct scif_portID portID_t;

struct scif_pollepd {
  scif_epd_t epd;
  short events;
  short revents;
};

#define SCIF_OPEN_FAILED ((scif_epd_t)(-1))
#define SCIF_REGISTER_FAILED ((off_t)(-1))
#define SCIF_MMAP_FAILED ((void*)(-1))

#define SCIF_ACCEPT_SYNC 1
#define SCIF_SEND_BLOCK 1
#define SCIF_RECV_BLOCK 1
#define ACCEPT_SYNC SCIF_ACCEPT_SYNC
#define SEND_BLOCK SCIF_SEND_BLOCK
#define RECV_BLOCK SCIF_RECV_BLOCK

#define SCIF_PROT_READ 1
#define SCIF_PROT_WRITE 2
#define SCIF_MAP_FIXED 0x10
#define SCIF_MAP_KERNEL 0x20

#define SCIF_RMA_USECPU 1   /* Copy at once, without DMA. */
#define SCIF_RMA_USECACHE 2 /* Keep the buffer of a `v` form pinned. */
#define SCIF_RMA_SYNC 4     /* Return when the bytes have landed. */
#define SCIF_RMA_ORDERED 8  /* The last cache line lands last. */

#define SCIF_FENCE_INIT_SELF 1
#define SCIF_FENCE_INIT_PEER 2
#define SCIF_FENCE_RAS_SELF 4 /* These two are always refused. */
#define SCIF_FENCE_RAS_PEER 8
#define SCIF_SIGNAL_LOCAL 0x10
#define SCIF_SIGNAL_REMOTE 0x20

#define SCIF_POLLIN POLLIN
#define SCIF_POLLOUT POLLOUT
#define SCIF_POLLERR POLLERR
#define SCIF_POLLHUP POLLHUP
#define SCIF_POLLNVAL POLLNVAL

scif_epd_t scif_open(void);
int scif_close(scif_epd_t epd);
int scif_get_fd(scif_epd_t epd);
/* Gives the number of nodes that are online, and lists at most `len` of them. */
int scif_get_nodeIDs(uint16_t* nodes, int len, uint16_t* self);

/* Port 0 asks for any. `scif_bind` and `scif_connect` give the local port. */
int scif_bind(scif_epd_t epd, uint16_t pn);
int scif_listen(scif_epd_t epd, int backlog);
int scif_connect(scif_epd_t epd, struct scif_portID* dst);
int scif_accept(scif_epd_t epd, struct scif_portID* peer, scif_epd_t* newepd, int flags);

/* They give the count of bytes, which is 0 if a call that does not block can move none. */
int scif_send(scif_epd_t epd, void* msg, int len, int flags);
int scif_recv(scif_epd_t epd, void* msg, int len, int flags);
/* The timeout is in milliseconds, and a negative one is for ever. */
int scif_poll(struct scif_pollepd* epds, unsigned int nepds, long timeout);

/* Opens whole pages to the peer as a window, and gives its offset. */
off_t scif_register(scif_epd_t epd, void* addr, size_t len, off_t offset, int prot_flags,
                    int map_flags);
int scif_unregister(scif_epd_t epd, off_t offset, size_t len);
/* Maps the peer's windows. */
void* scif_mmap(void* addr, size_t len, int prot_flags, int map_flags, scif_epd_t epd,
                off_t offset);
int scif_munmap(void* addr, size_t len);

/* Copy from or to the peer's windows: between windows, or for the `v` forms with any memory. */
int scif_readfrom(scif_epd_t epd, off_t loffset, size_t len, off_t roffset, int rma_flags);
int scif_writeto(scif_epd_t epd, off_t loffset, size_t len, off_t roffset, int rma_flags);
int scif_vreadfrom(scif_epd_t epd, void* addr, size_t len, off_t offset, int rma_flags);
int scif_vwriteto(scif_epd_t epd, void* addr, size_t len, off_t offset, int rma_flags);

/* A mark stands for the copies that one side has begun so far. */
int scif_fence_mark(scif_epd_t epd, int flags, int* mark);
int scif_fence_wait(scif_epd_t epd, int mark);
/* Writes 8 bytes to a window of either side, or both, once those copies have landed. */
int scif_fence_signal(scif_epd_t epd, off_t loff, uint64_t lval, off_t roff, uint64_t rval,
                      int flags);

/* Ports below the first need an administrator; automatic ones start at the second. */
#define SCIF_ADMIN_PORT_END 1024
#define SCIF_PORT_RSVD 1088

/* The well-known ports. */
#define SCIF_COI_PORT_0 40
#define SCIF_COI_PORT_1 41
#define SCIF_COI_PORT_2 42
#define SCIF_COI_PORT_3 43
#define SCIF_COI_PORT_4 44
#define SCIF_COI_PORT_5 45
#define SCIF_COI_PORT_6 46
#define SCIF_COI_PORT_7 47
#define SCIF_COI_PORT_8 48
#define SCIF_COI_PORT_9 49
#define SCIF_OFED_PORT_0 60
#define SCIF_OFED_PORT_1 61
#define SCIF_OFED_PORT_2 62
#define SCIF_OFED_PORT_3 63
#define SCIF_OFED_PORT_4 64
#define SCIF_OFED_PORT_5 65
#define SCIF_OFED_PORT_6 66
#define SCIF_OFED_PORT_7 67
#define SCIF_OFED_PORT_8 68
#define SCIF_OFED_PORT_9 69
#define SCIF_NETDEV_PORT_0 80
#define SCIF_NETDEV_PORT_1 81
#define SCIF_NETDEV_PORT_2 82
#define SCIF_NETDEV_PORT_3 83
#define SCIF_NETDEV_PORT_4 84
#define SCIF_NETDEV_PORT_5 85
#define SCIF_NETDEV_PORT_6 86
#define SCIF_NETDEV_PORT_7 87
#define SCIF_NETDEV_PORT_8 88
#define SCIF_NETDEV_PORT_9 89
#define SCIF_RAS_PORT_0 100
#define SCIF_RAS_PORT_1 101
#define SCIF_RAS_PORT_2 102
#define SCIF_RAS_PORT_3 103
#define SCIF_RAS_PORT_4 104
#define SCIF_RAS_PORT_5 105
#define SCIF_RAS_PORT_6 106
#define SCIF_RAS_PORT_7 107
#define SCIF_RAS_PORT_8 108
#define SCIF_RAS_PORT_9 109
#define SCIF_PM_PORT_0 120
#define SCIF_PM_PORT_1 121
#define SCIF_PM_PORT_2 122
#define SCIF_PM_PORT_3 123
#define SCIF_PM_PORT_4 124
#define SCIF_PM_PORT_5 125
#define SCIF_PM_PORT_6 126
#define SCIF_PM_PORT_7 127
#define SCIF_PM_PORT_8 128
#define SCIF_PM_PORT_9 129
#define SCIF_BT_PORT_0 130
#define SCIF_BT_PORT_1 131
#define SCIF_BT_PORT_2 132
#define SCIF_BT_PORT_3 133
#define SCIF_BT_PORT_4 134
#define SCIF_BT_PORT_5 135
#define SCIF_BT_PORT_6 136
#define SCIF_BT_PORT_7 137
#define SCIF_BT_PORT_8 138
#define SCIF_BT_PORT_9 139
#define SCIF_MYO_PORT_0 1025
#define SCIF_MYO_PORT_1 1026
#define SCIF_MYO_PORT_2 1027
#define SCIF_MYO_PORT_3 1028
#define SCIF_MYO_PORT_4 1029
#define SCIF_MYO_PORT_5 1030
#define SCIF_MYO_PORT_6 1031
#define SCIF_MYO_PORT_7 1032
#define SCIF_MYO_PORT_8 1033
#define SCIF_MYO_PORT_9 1034
#define SCIF_ST_PORT_0 1044
#define SCIF_ST_PORT_1 1045
#define SCIF_ST_PORT_2 1046
#define SCIF_ST_PORT_3 1047
#define SCIF_ST_PORT_4 1048
#define SCIF_ST_PORT_5 1049
#define SCIF_ST_PORT_6 1050
#define SCIF_ST_PORT_7 1051
#define SCIF_ST_PORT_8 1052
#define SCIF_ST_PORT_9 1053
#define MPSSD_MONRECV 160
#define MIC_NOTIFY 161
#define MPSSD_CRED 162
#define MPSSD_MONSEND 163
#define MPSSD_MICCTRL 164
#define MPSSD_RESV5 165
#define MPSSD_RESV6 166
#define MPSSD_RESV7 167
#define MPSSD_RESV8 168
#define MPSSD_RESV9 169

#ifdef __cplusplus
}
#endif

/* NOLINTEND */

#endif
