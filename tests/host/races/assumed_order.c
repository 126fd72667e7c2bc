/* Run as `assumed_order server|client [fixed]`: libfabric datagrams are expected in order. */

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "tests/host/check.h"

enum { message_count = 8 };

static int messages[message_count][16];

static void* await_completion(struct fid_cq* queue) {
  struct fi_cq_entry entry;
  while (fi_cq_read(queue, &entry, 1) != 1) {
  }
  return entry.op_context;
}

int main(int count, char** arguments) {
  const int is_server = strcmp(arguments[1], "server") == 0;
  struct fi_info* hints = fi_allocinfo();
  hints->ep_attr->type = FI_EP_DGRAM;
  hints->caps = FI_MSG;
  hints->fabric_attr->prov_name = strdup("fabscope");
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_ALLOCATED;
  struct fi_info* info = NULL;
  EQUAL(fi_getinfo(FI_VERSION(1, 9), "127.0.0.1", "5000", is_server ? FI_SOURCE : 0, hints, &info),
        0);
  struct fid_fabric* fabric = NULL;
  struct fid_domain* domain = NULL;
  struct fid_cq* queue = NULL;
  struct fid_av* vector = NULL;
  struct fid_ep* endpoint = NULL;
  struct fid_mr* region = NULL;
  EQUAL(fi_fabric(info->fabric_attr, &fabric, NULL), 0);
  EQUAL(fi_domain(fabric, info, &domain, NULL), 0);
  EQUAL(fi_cq_open(domain, &(struct fi_cq_attr){0}, &queue, NULL), 0);
  EQUAL(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_MAP}, &vector, NULL), 0);
  EQUAL(fi_endpoint(domain, info, &endpoint, NULL), 0);
  EQUAL(fi_ep_bind(endpoint, &vector->fid, 0), 0);
  EQUAL(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV), 0);
  EQUAL(fi_enable(endpoint), 0);
  EQUAL(fi_mr_reg(domain, messages, sizeof messages, FI_SEND | FI_RECV, 0, 0, 0, &region, NULL), 0);

  fi_addr_t server = 0;
  if (!is_server) EQUAL(fi_av_insert(vector, info->dest_addr, 1, &server, 0, NULL), 1);
  for (int index = 0; index < message_count; ++index) {
    int* message = messages[index];
    *message = index;
    if (is_server) EQUAL(fi_recv(endpoint, message, sizeof *messages, NULL, 0, message), 0);
    if (!is_server) EQUAL(fi_send(endpoint, message, 64, NULL, server, message), 0); /* culprit */
  }
  unsigned seen = 0;
  for (int index = 0; index < message_count; ++index) {
    const int number = *(int*)await_completion(queue);
    CHECK(count > 2 || number == index);
    seen |= 1U << (unsigned)number;
  }
  EQUAL(seen, (1U << message_count) - 1);
  struct fid* all[] = {&endpoint->fid, &region->fid, &vector->fid,
                       &queue->fid,    &domain->fid, &fabric->fid};
  for (size_t index = 0; index < sizeof all / sizeof(struct fid*); ++index)
    EQUAL(fi_close(all[index]), 0);
}
