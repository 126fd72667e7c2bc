/* The server tells its port over TCP before it listens on it. */

#include "tests/host/races/link.h"

int main(int count, char** arguments) {
  struct Link link = begin(count, arguments);
  const struct sockaddr_in side = server_address(first_port);
  const int own = socket(AF_INET, SOCK_STREAM, 0);
  uint16_t port = 0;
  if (is_server) {
    EQUAL(bind(own, (const struct sockaddr*)&side, sizeof side), 0);
    EQUAL(listen(own, 1), 0);
    const int client = accept(own, NULL, NULL);
    bind_to(&link, 0);
    port = ntohs(rdma_get_src_port(link.listener));
    if (is_fixed) EQUAL(rdma_listen(link.listener, 1), 0);
    EQUAL(write(client, &port, sizeof port), sizeof port);
    if (!is_fixed) EQUAL(rdma_listen(link.listener, 1), 0); /* culprit */
  } else {
    EQUAL(connect(own, (const struct sockaddr*)&side, sizeof side), 0);
    EQUAL(read(own, &port, sizeof port), sizeof port);
  }
  prepare(&link, port);
  establish(&link);
  finish(&link);
}
