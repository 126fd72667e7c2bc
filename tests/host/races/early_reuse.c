/* The send buffer is filled again before its completion. */

#include "tests/host/races/link.h"

int main(int count, char** arguments) {
  struct Link link = begin(count, arguments);
  prepare(&link, first_port);
  for (int slot = 0; is_server && slot < 2; ++slot) post_receive(&link, slot);
  establish(&link);
  for (int round = 0; !is_server && round < 2; ++round) {
    fill(slots[0], slot_size, round);
    post(&link, IBV_WR_SEND, 0); /* culprit */
    if (is_fixed) await_completions(&link, 1);
  }
  if (is_server || !is_fixed) await_completions(&link, 2);
  CHECK(!is_server || holds(slots[0], slot_size, 0));
  finish(&link);
}
