/* The client disconnects with its last message still in flight. */

#include "tests/host/races/link.h"

int main(int count, char** arguments) {
  struct Link link = begin(count, arguments);
  prepare(&link, first_port);
  if (is_server) post_receive(&link, 0);
  establish(&link);
  if (!is_server) post(&link, IBV_WR_SEND, 0); /* culprit */
  if (is_server || is_fixed) await_completions(&link, 1);
  finish(&link);
}
