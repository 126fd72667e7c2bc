/* The completion queue is armed after its last poll, and not polled again before the sleep. */

#include "tests/host/races/link.h"

static void sleep_for_completion(const struct Link* link) {
  while (take_completion(link) == 0) {
    EQUAL(ibv_req_notify_cq(link->cq, 0), 0); /* culprit */
    if (is_fixed && take_completion(link) != 0) return;
    struct ibv_cq* cq = NULL;
    void* context = NULL;
    EQUAL(ibv_get_cq_event(link->channel, &cq, &context), 0);
    ibv_ack_cq_events(cq, 1);
  }
}

int main(int count, char** arguments) {
  struct Link link = begin(count, arguments);
  prepare(&link, first_port);
  post_receive(&link, 0);
  establish(&link);
  if (is_server) {
    await_completions(&link, 1);
    for (int index = 0; index < 4; ++index) post_receive(&link, 0);
    post(&link, IBV_WR_SEND, 1);
    await_completions(&link, 1);
  } else {
    post(&link, IBV_WR_SEND, 1);
    await_completions(&link, 1);
    sleep_for_completion(&link);
  }
  finish(&link);
}
