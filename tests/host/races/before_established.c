/* The server takes a message that comes before ESTABLISHED for an error. */

#include <poll.h>

#include "tests/host/races/link.h"

int main(int count, char** arguments) {
  struct Link link = begin(count, arguments);
  prepare(&link, first_port);
  if (is_server) {
    post_receive(&link, 0);
    EQUAL(ibv_req_notify_cq(link.cq, 0), 0);
    offer(&link);
    struct pollfd waits[] = {{link.events->fd, POLLIN}, {link.channel->fd, POLLIN}};
    CHECK(poll(waits, 2, -1) > 0);
    CHECK(is_fixed || waits[0].revents != 0);
    await_event(&link, RDMA_CM_EVENT_ESTABLISHED);
  } else {
    establish(&link); /* culprit */
    post(&link, IBV_WR_SEND, 0);
  }
  await_completions(&link, 1);
  finish(&link);
}
