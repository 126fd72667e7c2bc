/* A libfabric program: `CASE MODE ROLE`, where the mode is plain or prefix, and role 0 on the first
 * node is the server of role 1. Expected values are those of the usnic provider. */

#include <arpa/inet.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <unistd.h>

#include "tests/host/check.h"

#define ROOM ((size_t)2048)
#define MAX_PAYLOAD ((size_t)1472)

static int serves;
static size_t prefix;
static uint64_t tx_binding = FI_SEND;
static struct fi_info* info;
static struct fid_fabric* fabric;
static struct fid_domain* domain;
static struct fid_av* av;
static struct fid_cq* tx;
static struct fid_cq* rx;
static struct fid_ep* ep;
static struct fid_mr* mr;
static fi_addr_t peer;
static unsigned char memory[2 * ROOM];
static unsigned char* const out = memory;
static unsigned char* const in = memory + ROOM;

static int negotiate(size_t iov_limit) {
  struct fi_info* hints = fi_allocinfo();
  hints->fabric_attr->prov_name = strdup("fabscope");
  hints->ep_attr->type = FI_EP_DGRAM;
  hints->mode = prefix == 0 ? 0 : FI_MSG_PREFIX;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_ALLOCATED;
  hints->tx_attr->iov_limit = iov_limit;
  const int result = fi_getinfo(FI_VERSION(1, 17), NULL, "5000", FI_SOURCE, hints, &info);
  fi_freeinfo(hints);
  return result;
}

static void open_all(void) {
  struct fi_av_attr av_attr = {.type = FI_AV_MAP};
  struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_UNSPEC};
  EQUAL(negotiate(0), 0);
  EQUAL(info->ep_attr->max_msg_size, prefix + MAX_PAYLOAD);
  EQUAL(fi_fabric(info->fabric_attr, &fabric, NULL), 0);
  EQUAL(fi_domain(fabric, info, &domain, NULL), 0);
  EQUAL(fi_av_open(domain, &av_attr, &av, NULL), 0);
  EQUAL(fi_cq_open(domain, &cq_attr, &rx, NULL), 0);
  cq_attr.format = FI_CQ_FORMAT_CONTEXT;
  EQUAL(fi_cq_open(domain, &cq_attr, &tx, NULL), 0);
  EQUAL(fi_mr_reg(domain, memory, sizeof memory, FI_SEND | FI_RECV, 0, 0, 0, &mr, NULL), 0);
  EQUAL(fi_endpoint(domain, info, &ep, NULL), 0);
  EQUAL(fi_ep_bind(ep, &av->fid, 0), 0);
  EQUAL(fi_ep_bind(ep, &tx->fid, tx_binding), 0);
  EQUAL(fi_ep_bind(ep, &rx->fid, FI_RECV), 0);
  EQUAL(fi_enable(ep), 0);
  EQUAL(fi_av_insertsvc(av, serves ? "192.0.2.2" : "192.0.2.1", "5000", &peer, 0, NULL), 1);
}

static void close_all(void) {
  EQUAL(fi_close(&rx->fid), -FI_EBUSY);
  EQUAL(fi_close(&domain->fid), -FI_EBUSY);
  struct fid* all[] = {&ep->fid, &mr->fid,     &tx->fid,    &rx->fid,
                       &av->fid, &domain->fid, &fabric->fid};
  for (size_t index = 0; index < sizeof all / sizeof all[0]; ++index)
    EQUAL(fi_close(all[index]), 0);
  fi_freeinfo(info);
}

static void post_receive(size_t size, size_t verb) {
  const struct iovec iov[2] = {{in, prefix + size / 2}, {in + prefix + size / 2, size - size / 2}};
  const struct fi_msg message = {iov, NULL, 2, FI_ADDR_UNSPEC, in, 0};
  if (verb % 3 == 0) EQUAL(fi_recv(ep, in, prefix + size, fi_mr_desc(mr), 0, in), 0);
  if (verb % 3 == 1) EQUAL(fi_recvv(ep, iov, NULL, 2, 0, in), 0);
  if (verb % 3 == 2) EQUAL(fi_recvmsg(ep, &message, 0), 0);
}

static void await_datagram(size_t size) {
  struct fi_cq_msg_entry entry;
  EQUAL(fi_cq_sread(rx, &entry, 1, NULL, size % 2 == 0 ? -1 : 100), 1);
  CHECK(entry.op_context == in && entry.flags == (FI_MSG | FI_RECV));
  EQUAL(entry.len, prefix + size);
  CHECK(holds(in + prefix, size, size));
}

static void await_send(void) {
  struct fi_cq_entry entry;
  ssize_t count = 0;
  while ((count = fi_cq_read(tx, &entry, 1)) == -FI_EAGAIN) {
  }
  CHECK(count == 1 && entry.op_context == out);
}

static void send_datagram(size_t size) {
  const struct iovec iov[2] = {{out, prefix + size / 2},
                               {out + prefix + size / 2, size - size / 2}};
  const struct fi_msg message = {iov, NULL, 2, peer, out, 0};
  fill(out + prefix, size, size);
  const size_t verb = size % (size <= info->tx_attr->inject_size ? 4 : 3);
  if (verb == 0) EQUAL(fi_send(ep, out, prefix + size, fi_mr_desc(mr), peer, out), 0);
  if (verb == 1) EQUAL(fi_sendv(ep, iov, NULL, 2, peer, out), 0);
  if (verb == 2) EQUAL(fi_sendmsg(ep, &message, FI_COMPLETION), 0);
  if (verb == 3)
    EQUAL(fi_inject(ep, out, prefix + size, peer), 0);
  else
    await_send();
}

/* With its peer's port not yet open, a datagram would be lost. */
static void await_server(void) {
  if (serves)
    (void)fclose(fopen("listening", "w"));
  else
    while (access("listening", F_OK) != 0) usleep(1000);
}

/* There and back at each size, by each verb in turn. */
static void sizes(void) {
  open_all();
  post_receive(MAX_PAYLOAD, 0);
  await_server();
  for (size_t size = 0; size <= MAX_PAYLOAD; ++size) {
    if (!serves) send_datagram(size);
    await_datagram(size);
    post_receive(MAX_PAYLOAD, size);
    if (serves) send_datagram(size);
  }
  close_all();
}

/* The server's timeout of 100 ms is shorter than the client's sleep. */
static void late(void) {
  open_all();
  if (serves) post_receive(101, 0);
  await_server();
  if (serves) {
    await_datagram(101);
  } else {
    usleep(1500000);
    send_datagram(101);
  }
}

static void truncated(void) {
  struct fi_cq_err_entry entry = {0};
  open_all();
  if (serves) post_receive(100, 0);
  await_server();
  if (!serves) {
    send_datagram(200);
    return;
  }
  EQUAL(fi_cq_sread(rx, &entry, 1, NULL, -1), -FI_EAVAIL);
  EQUAL(fi_cq_readerr(rx, &entry, 0), 1);
  CHECK(entry.op_context == in && entry.err == FI_ETRUNC);
}

static void inserting(void) {
  struct fi_eq_attr eq_attr = {.wait_obj = FI_WAIT_UNSPEC};
  struct fi_av_attr av_attr = {.flags = FI_EVENT};
  struct fid_eq* eq = NULL;
  struct fid_av* later = NULL;
  struct fi_eq_entry entry;
  struct fi_eq_err_entry error = {0};
  uint32_t event = 0;
  EQUAL(fi_eq_open(fabric, &eq_attr, &eq, NULL), 0);
  EQUAL(fi_av_open(domain, &av_attr, &later, NULL), 0);
  EQUAL(fi_av_bind(later, &eq->fid, 0), 0);
  EQUAL(fi_av_insertsvc(later, "192.0.2.99", "1", &peer, 0, &event), 0);
  EQUAL(fi_eq_sread(eq, &event, &entry, sizeof entry, -1, 0), -FI_EAVAIL);
  EQUAL(fi_eq_readerr(eq, &error, 0), sizeof error);
  EQUAL(error.err, FI_EHOSTUNREACH);
  EQUAL(fi_eq_read(eq, &event, &entry, sizeof entry, 0), sizeof entry);
  CHECK(event == FI_AV_COMPLETE && entry.fid == &later->fid && entry.context == &event);
  EQUAL(fi_close(&eq->fid), -FI_EBUSY);
  EQUAL(fi_close(&later->fid), 0);
  EQUAL(fi_close(&eq->fid), 0);
}

static void alone(void) {
  struct sockaddr_in name;
  size_t size = 0;
  struct fi_cq_entry entry;
  struct fi_cntr_attr counter_attr = {0};
  struct fid_cntr* counter = NULL;
  struct fid_pep* passive = NULL;
  open_all();
  EQUAL(fi_getname(&ep->fid, NULL, &size), -FI_ETOOSMALL);
  EQUAL(fi_getname(&ep->fid, &name, &size), 0);
  CHECK(name.sin_addr.s_addr == inet_addr("192.0.2.1") && name.sin_port == htons(5000));
  EQUAL(fi_av_lookup(av, peer, &name, &size), 0);
  EQUAL(name.sin_addr.s_addr, inet_addr("192.0.2.2"));
  EQUAL(fi_av_remove(av, &peer, 1, 0), 0);
  EQUAL(fi_cq_readfrom(tx, &entry, 1, &peer), 0);
  EQUAL(fi_cq_sread(tx, &entry, 1, NULL, 50), -FI_EAGAIN);

  EQUAL(fi_tsend(ep, out, 1, NULL, 0, 0, NULL), -FI_ENOSYS);
  EQUAL(fi_read(ep, in, 1, NULL, 0, 0, 0, NULL), -FI_ENOSYS);
  EQUAL(fi_senddata(ep, out, 1, NULL, 0, 0, NULL), -FI_ENOSYS);
  EQUAL(fi_connect(ep, &name, NULL, 0), -FI_ENOSYS);
  EQUAL(fi_cancel(&ep->fid, NULL), -FI_ENOSYS);
  EQUAL(fi_cq_signal(tx), -FI_ENOSYS);
  EQUAL(fi_control(&tx->fid, FI_GETWAIT, &size), -FI_ENOSYS);
  EQUAL(fi_av_insertsym(av, "192.0.2.1", 1, "1", 1, &peer, 0, NULL), -FI_ENOSYS);
  EQUAL(fi_cntr_open(domain, &counter_attr, &counter, NULL), -FI_ENOSYS);
  EQUAL(fi_passive_ep(fabric, info, &passive, NULL), -FI_ENOSYS);
  inserting();
  close_all();
}

/* Like posts do not wait for their answers, yet each has its own bytes, and fails when it must. */
static void burst(void) {
  enum { COUNT = 30, SIZE = 60 };
  struct fi_cq_msg_entry entry;
  open_all();
  for (size_t index = 0; serves && index < COUNT; ++index)
    EQUAL(fi_recv(ep, in + index * SIZE, SIZE, NULL, 0, NULL), 0);
  await_server();
  for (size_t index = 0; index < COUNT; ++index) {
    if (serves) {
      EQUAL(fi_cq_sread(rx, &entry, 1, NULL, -1), 1);
      CHECK(holds(in + index * SIZE, SIZE, index));
    } else {
      fill(out, SIZE, index);
      EQUAL(fi_inject(ep, out, SIZE, peer), 0);
    }
  }
  if (!serves) return;
  /* A ring of 4096 has 4095 credits, and a plain receive takes two. */
  size_t posted = 0;
  while (fi_recv(ep, in, SIZE, NULL, 0, NULL) == 0) ++posted;
  EQUAL(posted, 2047);
}

static void refused(void) { EQUAL(negotiate(9), -FI_ENODATA); }

static void reuse(void) {
  open_all();
  EQUAL(fi_send(ep, out, 1200, fi_mr_desc(mr), peer, out), 0);
  out[1000] = 1;
  await_send();
}

/* The buffer that is reused is that of the last of many sends with no completion of their own. */
static void silent(void) {
  enum { COUNT = 40 };
  struct iovec iov = {out, 1200};
  tx_binding |= FI_SELECTIVE_COMPLETION;
  open_all();
  const struct fi_msg message = {&iov, NULL, 1, peer, out, 0};
  for (size_t index = 1; index <= COUNT; ++index) {
    iov.iov_base = index == COUNT ? in : out;
    EQUAL(fi_sendmsg(ep, &message, 0), 0);
  }
  iov.iov_base = out;
  EQUAL(fi_sendmsg(ep, &message, FI_COMPLETION), 0);
  in[1000] = 1;
  await_send();
}

/* The region goes while a receive is posted in it, and the endpoint is then used again. */
static void deregister(void) {
  open_all();
  post_receive(100, 0);
  EQUAL(fi_close(&mr->fid), 0);
  EQUAL(fi_inject(ep, out, 1, peer), 0);
}

int main(int count, char** arguments) {
  static const struct Case cases[] = {
      {"sizes", sizes},     {"late", late},   {"truncated", truncated}, {"alone", alone},
      {"refused", refused}, {"reuse", reuse}, {"burst", burst},         {"deregister", deregister},
      {"silent", silent},   {NULL, NULL}};
  EQUAL(count, 4);
  prefix = strcmp(arguments[2], "prefix") == 0 ? 64 : 0;
  serves = strcmp(arguments[3], "0") == 0;
  return run_case(cases, arguments[1]);
}
