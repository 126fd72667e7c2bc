/* The receive is posted after connecting, and the sender has no RNR retries. */

#include "tests/host/races/link.h"

int main(int count, char** arguments) {
  struct Link link = begin(count, arguments);
  link.rnr_retry = 0;
  prepare(&link, first_port);
  if (is_server && is_fixed) post_receive(&link, 0);
  establish(&link);
  if (is_server && !is_fixed) post_receive(&link, 0); /* culprit */
  if (!is_server) post(&link, IBV_WR_SEND, 0);
  await_completions(&link, 1);
  finish(&link);
}
