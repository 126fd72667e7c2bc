/* The flag is written on another queue pair than the data that it announces. */

#include "tests/host/races/link.h"

int main(int count, char** arguments) {
  struct Link data = begin(count, arguments);
  struct Link control = begin(count, arguments);
  if (is_server) {
    bind_to(&control, first_port + 1);
    EQUAL(rdma_listen(control.listener, 1), 0);
  }
  prepare(&data, first_port);
  establish(&data);
  prepare(&control, first_port + 1);
  establish(&control);
  volatile unsigned char* flag = &slots[1][slot_size - 1];
  if (is_server) {
    while (*flag == 0) {
    }
    CHECK(holds(slots[0], slot_size, 1));
  } else {
    fill(slots[0], slot_size, 1);
    *flag = 1;
    post(&data, IBV_WR_RDMA_WRITE, 0); /* culprit */
    if (is_fixed) await_completions(&data, 1);
    post(&control, IBV_WR_RDMA_WRITE, 1);
    await_completions(&control, 1);
    if (!is_fixed) await_completions(&data, 1);
  }
  finish(&data);
  finish(&control);
}
