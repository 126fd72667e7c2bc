// Drives any verbs device for `fabscope conform`; docs/conform.md has the requests.
//
//   cc verbs_agent.c -libverbs -lrdmacm -lz -o verbs-agent
//   verbs-agent [DEVICE]        for --setup
//   verbs-agent --listen PORT   for --cm

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { memory_size = 1 << 20, queue_depth = 32, max_line = 512 };
static const int remote_rights =
    IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

static struct ibv_context* context;
static struct ibv_pd* domain;
static struct ibv_mr* region;
static struct ibv_mr* read_only_region;
static struct ibv_cq* completions;
static struct ibv_qp* pair;
static _Alignas(4096) uint8_t memory[memory_size];
static char line[max_line];

static void require(bool is_done, const char* deed) {
  if (is_done) return;
  printf("error cannot %s: %s\n", deed, strerror(errno));
  exit(1);
}

static const char* text_of(const char* name) {
  const size_t size = strlen(name);
  for (const char* at = line; (at = strchr(at, ' ')) != NULL; ++at)
    if (strncmp(at + 1, name, size) == 0 && at[size + 1] == '=') return at + size + 2;
  return "";
}

static uint64_t number_of(const char* name) { return strtoull(text_of(name), NULL, 0); }

static bool starts_with_word(const char* text, const char* word) {
  return strcspn(text, " \r\n") == strlen(word) && strncmp(text, word, strlen(word)) == 0;
}

static void register_memory(void) {
  require((domain = ibv_alloc_pd(context)) != NULL, "make a protection domain");
  region = ibv_reg_mr(domain, memory, memory_size, IBV_ACCESS_LOCAL_WRITE | remote_rights);
  read_only_region = ibv_reg_mr(domain, memory, memory_size, IBV_ACCESS_REMOTE_READ);
  require(region != NULL && read_only_region != NULL, "register memory");
}

static void close_pair(void) {
  if (pair != NULL) ibv_destroy_qp(pair);
  if (completions != NULL) ibv_destroy_cq(completions);
  pair = NULL;
  completions = NULL;
}

static struct ibv_qp_init_attr prepare_pair(void) {
  for (size_t index = 0; index < memory_size; ++index) memory[index] = (uint8_t)(index % 251);
  completions = ibv_create_cq(context, 2 * queue_depth, NULL, NULL, 0);
  require(completions != NULL, "make a completion queue");
  return (struct ibv_qp_init_attr){.send_cq = completions,
                                   .recv_cq = completions,
                                   .cap = {queue_depth, queue_depth, 1, 1, 0},
                                   .qp_type = IBV_QPT_RC,
                                   .sq_sig_all = 1};
}

/// Where an address has two GIDs, the later is for RoCEv2.
static struct ibv_global_route route_to_tester(void) {
  struct ibv_global_route route = {.dgid.raw = {[10] = 0xff, 0xff}, .hop_limit = 64};
  char* address = strndup(text_of("address"), strcspn(text_of("address"), " "));
  const bool is_ipv4 = inet_pton(AF_INET, address, route.dgid.raw + 12) == 1;
  require(is_ipv4 || inet_pton(AF_INET6, address, route.dgid.raw) == 1, "read the address");
  free(address);
  union ibv_gid own;
  for (int index = 0; index < 16 && ibv_query_gid(context, 1, index, &own) == 0; ++index)
    if (memcmp(own.raw, route.dgid.raw, is_ipv4 ? 12 : 2) == 0) route.sgid_index = (uint8_t)index;
  return route;
}

static void connect_pair(void) {
  close_pair();
  struct ibv_qp_init_attr setup = prepare_pair();
  require((pair = ibv_create_qp(domain, &setup)) != NULL, "make a queue pair");
  struct ibv_qp_attr wanted = {
      .qp_state = IBV_QPS_INIT,
      .path_mtu = (enum ibv_mtu)(__builtin_ctzll(number_of("mtu") | 4096U) - 7),
      .rq_psn = (uint32_t)number_of("psn"),
      .sq_psn = (uint32_t)number_of("psn"),
      .dest_qp_num = (uint32_t)number_of("qpn"),
      .qp_access_flags = remote_rights,
      .ah_attr = {.grh = route_to_tester(), .is_global = 1, .port_num = 1},
      .max_rd_atomic = 4,
      .max_dest_rd_atomic = 4,
      .min_rnr_timer = (uint8_t)number_of("rnr_timer"),
      .port_num = 1,
      .timeout = (uint8_t)number_of("timeout"),
      .retry_cnt = (uint8_t)number_of("retry"),
      .rnr_retry = (uint8_t)number_of("retry")};
  const int masks[] = {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
                       IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                       IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                           IBV_QP_MAX_QP_RD_ATOMIC};
  for (int step = 0; step < 3; ++step, ++wanted.qp_state)
    require((errno = ibv_modify_qp(pair, &wanted, IBV_QP_STATE | masks[step])) == 0, "connect");
  printf("ok qpn=%u address=%" PRIuPTR " rkey=%u read_only_rkey=%u bytes=%d\n", pair->qp_num,
         (uintptr_t)memory, region->rkey, read_only_region->rkey, memory_size);
}

static struct ibv_sge named_bytes(void) {
  const uint64_t offset = number_of("offset");
  const uint64_t size = number_of("bytes");
  errno = ERANGE;
  require(offset <= memory_size && size <= memory_size - offset, "reach those bytes");
  return (struct ibv_sge){(uintptr_t)(memory + offset), (uint32_t)size, region->lkey};
}

static void post_receive(struct ibv_qp* to, struct ibv_sge bytes) {
  struct ibv_recv_wr request = {.sg_list = &bytes, .num_sge = 1};
  struct ibv_recv_wr* refused = NULL;
  require((errno = ibv_post_recv(to, &request, &refused)) == 0, "post a receive");
}

static void post_send(void) {
  // In the order of ibv_wr_opcode.
  const char* const names[] = {"write", "write_imm",    "send",     "send_imm",
                               "read",  "compare_swap", "fetch_add"};
  struct ibv_sge bytes = named_bytes();
  struct ibv_send_wr request = {.sg_list = &bytes,
                                .num_sge = bytes.length == 0 ? 0 : 1,
                                .imm_data = htobe32((uint32_t)number_of("immediate")),
                                .wr.rdma = {number_of("address"), (uint32_t)number_of("rkey")}};
  for (size_t index = 0; index < sizeof names / sizeof *names; ++index)
    if (starts_with_word(text_of("op"), names[index])) request.opcode = (enum ibv_wr_opcode)index;
  if (request.opcode > IBV_WR_RDMA_READ) {
    const bool adds = request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
    request.wr.atomic.compare_add = number_of(adds ? "value" : "compare");
    request.wr.atomic.swap = adds ? 0 : number_of("value");
    request.wr.atomic.rkey = (uint32_t)number_of("rkey");
  }
  struct ibv_send_wr* refused = NULL;
  require((errno = ibv_post_send(pair, &request, &refused)) == 0, "post a request");
  puts("ok");
}

static void poll_once(void) {
  struct ibv_wc done;
  if (ibv_poll_cq(completions, 1, &done) != 1) {
    puts("none");
    return;
  }
  printf("ok status=%d bytes=%u", done.status, done.byte_len);
  if (done.status == IBV_WC_SUCCESS && (done.wc_flags & IBV_WC_WITH_IMM) != 0)
    printf(" immediate=%u", be32toh(done.imm_data));
  puts("");
}

static void serve_requests(const char* device_name) {
  struct ibv_device** devices = ibv_get_device_list(NULL);
  errno = ENODEV;
  for (struct ibv_device** it = devices; it != NULL && *it != NULL && context == NULL; ++it)
    if (device_name == NULL || strcmp(ibv_get_device_name(*it), device_name) == 0)
      context = ibv_open_device(*it);
  require(context != NULL, "open the device");
  ibv_free_device_list(devices);
  register_memory();
  while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin) != NULL) {
    if (starts_with_word(line, "connect")) {
      connect_pair();
    } else if (pair == NULL) {
      puts("error there is no connection");
    } else if (starts_with_word(line, "receive")) {
      post_receive(pair, named_bytes());
      puts("ok");
    } else if (starts_with_word(line, "post")) {
      post_send();
    } else if (starts_with_word(line, "poll")) {
      poll_once();
    } else if (starts_with_word(line, "crc")) {
      printf("ok crc=%lu\n", crc32(0, memory + number_of("offset"), named_bytes().length));
    } else {
      puts("unsupported");
    }
  }
  close_pair();
  ibv_dereg_mr(read_only_region);
  ibv_dereg_mr(region);
  ibv_dealloc_pd(domain);
  ibv_close_device(context);
}

static void accept_request(struct rdma_cm_id* id) {
  context = id->verbs;
  if (domain == NULL) register_memory();
  struct ibv_qp_init_attr setup = prepare_pair();
  require(rdma_create_qp(id, domain, &setup) == 0, "make a queue pair");
  // SENDs land in the upper half, which is kept from the tester.
  const uint32_t half = memory_size / 2;
  for (int count = 0; count < queue_depth; ++count)
    post_receive(id->qp, (struct ibv_sge){(uintptr_t)(memory + half), half, region->lkey});
  static struct ibv_mr* lower_half;
  if (lower_half == NULL)
    lower_half = ibv_reg_mr(domain, memory, half, IBV_ACCESS_LOCAL_WRITE | remote_rights);
  require(lower_half != NULL, "register memory");
  const struct {
    uint64_t address;
    uint32_t key;
    uint32_t size;
  } offer = {htobe64((uintptr_t)memory), htobe32(lower_half->rkey), htobe32(half)};
  struct rdma_conn_param terms = {
      .private_data = &offer, .private_data_len = sizeof offer, .responder_resources = 1};
  require(rdma_accept(id, &terms) == 0, "accept");
}

/// Each new connection takes the place of the one before.
static void serve_connections(uint16_t port) {
  struct rdma_event_channel* channel = rdma_create_event_channel();
  struct rdma_cm_id* listener = NULL;
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
  require(channel != NULL && rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP) == 0 &&
              rdma_bind_addr(listener, (struct sockaddr*)&address) == 0 &&
              rdma_listen(listener, 1) == 0,
          "listen");
  struct rdma_cm_id* current = NULL;
  for (struct rdma_cm_event* event = NULL; rdma_get_cm_event(channel, &event) == 0;) {
    struct rdma_cm_id* id = event->id;
    const enum rdma_cm_event_type type = event->event;
    rdma_ack_cm_event(event);
    if (type == RDMA_CM_EVENT_DISCONNECTED) rdma_disconnect(id);
    if (type != RDMA_CM_EVENT_CONNECT_REQUEST) continue;
    if (current != NULL) {
      rdma_destroy_qp(current);
      rdma_destroy_id(current);
      close_pair();
    }
    accept_request(current = id);
  }
}

int main(int count, char** words) {
  if (count == 3 && strcmp(words[1], "--listen") == 0)
    serve_connections((uint16_t)strtoul(words[2], NULL, 0));
  else
    serve_requests(count > 1 ? words[1] : NULL);
  return 0;
}
