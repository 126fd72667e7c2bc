/* Run as `unfenced server|client read|write|page [fixed]`: a SCIF transfer is used with no fence.
   The last is a write of one page. */

#include <scif.h>

#include "tests/host/check.h"

enum { port = 2050 };

static void meet(scif_epd_t endpoint) {
  char token = 0;
  EQUAL(scif_send(endpoint, &token, 1, SCIF_SEND_BLOCK), 1);
  EQUAL(scif_recv(endpoint, &token, 1, SCIF_RECV_BLOCK), 1);
}

int main(int count, char** arguments) {
  const int is_server = strcmp(arguments[1], "server") == 0;
  const int reads = strcmp(arguments[2], "read") == 0;
  const size_t size = strcmp(arguments[2], "page") == 0 ? 4096 : 256 << 10;
  scif_epd_t endpoint = scif_open();
  struct scif_portID peer = {0, port};
  if (is_server) {
    const scif_epd_t listener = endpoint;
    EQUAL(scif_bind(listener, port), port);
    EQUAL(scif_listen(listener, 1), 0);
    EQUAL(scif_accept(listener, &peer, &endpoint, SCIF_ACCEPT_SYNC), 0);
    EQUAL(scif_close(listener), 0);
  } else {
    CHECK(scif_connect(endpoint, &peer) >= 0);
  }
  const int is_source = is_server == reads;
  unsigned char* buffer = aligned_alloc(4096, size);
  fill(buffer, size, is_source);
  EQUAL(scif_register(endpoint, buffer, size, 0, SCIF_PROT_READ | SCIF_PROT_WRITE, SCIF_MAP_FIXED),
        0);
  meet(endpoint);
  if (!is_server) {
    int mark = 0;
    EQUAL((reads ? scif_readfrom : scif_writeto)(endpoint, 0, size, 0, 0), 0); /* culprit */
    if (count > 3) EQUAL(scif_fence_mark(endpoint, SCIF_FENCE_INIT_SELF, &mark), 0);
    if (count > 3) EQUAL(scif_fence_wait(endpoint, mark), 0);
    CHECK(holds(buffer, size, 1));
  }
  meet(endpoint);
  CHECK(holds(buffer, size, 1));
  EQUAL(scif_unregister(endpoint, 0, size), 0);
  meet(endpoint);
  return scif_close(endpoint);
}
