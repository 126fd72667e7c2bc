/* What the programs with a race share. Each is run as `PROGRAM server|client [fixed]`, and marks
   the line that a report has to name with the word "culprit". */

#pragma once

#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

#include "tests/host/check.h"

enum { first_port = 7471, depth = 16, slot_size = 64, slot_count = 16 };

static int is_server;
static int is_fixed;
static unsigned char slots[slot_count][slot_size];

struct Link {
  struct rdma_event_channel* events;
  struct rdma_cm_id* listener;
  struct rdma_cm_id* id;
  struct ibv_comp_channel* channel;
  struct ibv_cq* cq;
  struct ibv_mr* mr;
  struct {
    uint64_t address;
    uint32_t key;
  } own, remote;
  int cq_size;
  uint8_t rnr_retry;
};

static inline struct Link begin(int count, char** arguments) {
  is_server = strcmp(arguments[1], "server") == 0;
  is_fixed = count > 2;
  return (struct Link){.events = rdma_create_event_channel(), .cq_size = 2 * depth, .rnr_retry = 7};
}

static inline void await_event(struct Link* link, enum rdma_cm_event_type type) {
  struct rdma_cm_event* event = NULL;
  EQUAL(rdma_get_cm_event(link->events, &event), 0);
  EQUAL(event->event, type);
  link->id = event->id;
  if (event->param.conn.private_data_len >= sizeof link->remote)
    memcpy(&link->remote, event->param.conn.private_data, sizeof link->remote);
  rdma_ack_cm_event(event);
}

static inline struct sockaddr_in server_address(int port) {
  return (struct sockaddr_in){AF_INET, htons(port), {inet_addr("192.0.2.1")}};
}

static inline void bind_to(struct Link* link, int port) {
  struct sockaddr_in address = server_address(port);
  EQUAL(rdma_create_id(link->events, &link->listener, NULL, RDMA_PS_TCP), 0);
  EQUAL(rdma_bind_addr(link->listener, (struct sockaddr*)&address), 0);
}

/* Up to a queue pair that is not yet connected. A server that has no listener gets one. */
static inline void prepare(struct Link* link, int port) {
  struct sockaddr_in address = server_address(port);
  if (is_server && link->listener == NULL) {
    bind_to(link, port);
    EQUAL(rdma_listen(link->listener, 1), 0);
  }
  if (!is_server) {
    EQUAL(rdma_create_id(link->events, &link->id, NULL, RDMA_PS_TCP), 0);
    EQUAL(rdma_resolve_addr(link->id, NULL, (struct sockaddr*)&address, 1000), 0);
    await_event(link, RDMA_CM_EVENT_ADDR_RESOLVED);
    EQUAL(rdma_resolve_route(link->id, 1000), 0);
  }
  await_event(link, is_server ? RDMA_CM_EVENT_CONNECT_REQUEST : RDMA_CM_EVENT_ROUTE_RESOLVED);
  link->channel = ibv_create_comp_channel(link->id->verbs);
  link->cq = ibv_create_cq(link->id->verbs, link->cq_size, NULL, link->channel, 0);
  struct ibv_qp_init_attr wanted = {
      .send_cq = link->cq, .recv_cq = link->cq, .cap = {depth, depth, 1, 1}, .qp_type = IBV_QPT_RC};
  EQUAL(rdma_create_qp(link->id, NULL, &wanted), 0);
  link->mr = ibv_reg_mr(link->id->pd, slots, sizeof slots,
                        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ);
  CHECK(link->mr != NULL);
  link->own.address = (uintptr_t)slots;
  link->own.key = link->mr->rkey;
}

static inline void offer(struct Link* link) {
  struct rdma_conn_param parameters = {.private_data = &link->own,
                                       .private_data_len = sizeof link->own,
                                       .responder_resources = 1,
                                       .initiator_depth = 1,
                                       .retry_count = 7,
                                       .rnr_retry_count = link->rnr_retry};
  EQUAL((is_server ? rdma_accept : rdma_connect)(link->id, &parameters), 0);
}

static inline void establish(struct Link* link) {
  offer(link);
  await_event(link, RDMA_CM_EVENT_ESTABLISHED);
}

static inline void post_receive(const struct Link* link, int slot) {
  struct ibv_sge range = {(uintptr_t)slots[slot], slot_size, link->mr->lkey};
  struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &range, .num_sge = 1};
  struct ibv_recv_wr* refused = NULL;
  EQUAL(ibv_post_recv(link->id->qp, &request, &refused), 0);
}

/* A WRITE or a READ is between the slots of that number. */
static inline void post(const struct Link* link, enum ibv_wr_opcode opcode, int slot) {
  struct ibv_sge range = {(uintptr_t)slots[slot], slot_size, link->mr->lkey};
  struct ibv_send_wr request = {
      .wr_id = slot,
      .sg_list = &range,
      .num_sge = 1,
      .opcode = opcode,
      .send_flags = IBV_SEND_SIGNALED,
      .wr.rdma = {link->remote.address + (uint64_t)slot * slot_size, link->remote.key}};
  struct ibv_send_wr* refused = NULL;
  EQUAL(ibv_post_send(link->id->qp, &request, &refused), 0);
}

static inline int take_completion(const struct Link* link) {
  struct ibv_wc completion;
  const int count = ibv_poll_cq(link->cq, 1, &completion);
  if (count != 0) EQUAL(completion.status, IBV_WC_SUCCESS);
  return count;
}

static inline void await_completions(const struct Link* link, int count) {
  while (count > 0) count -= take_completion(link);
}

/* The client goes first. */
static inline void finish(struct Link* link) {
  if (!is_server) EQUAL(rdma_disconnect(link->id), 0);
  await_event(link, RDMA_CM_EVENT_DISCONNECTED);
  rdma_destroy_qp(link->id);
  EQUAL(ibv_dereg_mr(link->mr), 0);
  EQUAL(ibv_destroy_cq(link->cq), 0);
  EQUAL(ibv_destroy_comp_channel(link->channel), 0);
  EQUAL(rdma_destroy_id(link->id), 0);
  if (is_server) EQUAL(rdma_destroy_id(link->listener), 0);
  rdma_destroy_event_channel(link->events);
}
