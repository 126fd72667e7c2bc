/* The completion queue is smaller than the number of receives, which holds while it is polled fast.
 */

#include "tests/host/races/link.h"

enum { message_count = 12 };

int main(int count, char** arguments) {
  struct Link link = begin(count, arguments);
  if (is_server && !is_fixed) link.cq_size = 4;
  prepare(&link, first_port);
  for (int slot = 0; is_server && slot < message_count; ++slot) post_receive(&link, slot);
  establish(&link);
  for (int slot = 0; slot < message_count; ++slot) {
    if (!is_server) post(&link, IBV_WR_SEND, slot); /* culprit */
    await_completions(&link, 1);
  }
  finish(&link);
}
