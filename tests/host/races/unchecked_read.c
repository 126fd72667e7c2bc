/* The destination of a READ is used before its completion, and never checked. */

#include "tests/host/races/link.h"

int main(int count, char** arguments) {
  struct Link link = begin(count, arguments);
  prepare(&link, first_port);
  establish(&link);
  if (!is_server) {
    post(&link, IBV_WR_RDMA_READ, 1);
    if (is_fixed) await_completions(&link, 1);
    /* Its neighbours on the page are free to use. */
    fill(slots[0], slot_size, 0);
    fill(slots[2], slot_size, 0);
    printf("%d\n", slots[1][5]); /* culprit */
    if (!is_fixed) await_completions(&link, 1);
  }
  finish(&link);
}
