/* Both ends of a connection between the host and a card; the argument says what they do. Expected
 * values are those of the MPSS 3 driver. */

#include <fcntl.h>
#include <pthread.h>
#include <scif.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/host/check.h"

#define PAGE ((size_t)4096)
#define FIRST_WINDOW ((off_t)1 << 62)
#define READ_WRITE (SCIF_PROT_READ | SCIF_PROT_WRITE)
enum { PORT = 2050 };

static int on_host;

static scif_epd_t listen_at(uint16_t port) {
  const scif_epd_t listener = scif_open();
  EQUAL(scif_bind(listener, port), port);
  EQUAL(scif_listen(listener, 4), 0);
  return listener;
}

static scif_epd_t accept_from(scif_epd_t listener) {
  struct scif_portID peer;
  scif_epd_t epd = -1;
  EQUAL(scif_accept(listener, &peer, &epd, SCIF_ACCEPT_SYNC), 0);
  EQUAL(peer.node, 1);
  CHECK(peer.port >= SCIF_PORT_RSVD);
  return epd;
}

static scif_epd_t connect_to_host(void) {
  const scif_epd_t epd = scif_open();
  struct scif_portID server = {0, PORT};
  CHECK(scif_connect(epd, &server) >= SCIF_PORT_RSVD);
  return epd;
}

static scif_epd_t join(void) {
  if (!on_host) return connect_to_host();
  const scif_epd_t listener = listen_at(PORT);
  const scif_epd_t epd = accept_from(listener);
  EQUAL(scif_close(listener), 0);
  return epd;
}

static void meet(scif_epd_t epd) {
  char byte = 0;
  EQUAL(scif_send(epd, &byte, 1, SCIF_SEND_BLOCK), 1);
  EQUAL(scif_recv(epd, &byte, 1, SCIF_RECV_BLOCK), 1);
}

static void await_reset(scif_epd_t epd) {
  char byte = 0;
  FAILS(scif_recv(epd, &byte, 1, SCIF_RECV_BLOCK), ECONNRESET);
}

static unsigned char* open_window(scif_epd_t epd, size_t size, size_t seed, off_t expected) {
  unsigned char* pages = aligned_alloc(PAGE, size);
  fill(pages, size, seed);
  EQUAL(scif_register(epd, pages, size, 0, READ_WRITE, 0), expected);
  return pages;
}

static void refusals(void) {
  uint16_t nodes[4] = {9, 9, 9, 9};
  uint16_t self = 0;
  EQUAL(scif_get_nodeIDs(nodes, 4, &self), 2);
  CHECK(nodes[0] == 0 && nodes[1] == 1 && nodes[2] == 9);
  const scif_epd_t epd = scif_open();
  struct scif_portID place = {0, 999};
  scif_epd_t accepted = -1;
  int mark = 0;
  EQUAL(scif_get_fd(epd), epd);
  FAILS(scif_listen(epd, 1), EINVAL);
  FAILS(scif_send(epd, &mark, 1, 0), ENOTCONN);
  FAILS(scif_send(epd, &mark, -1, 0), EINVAL);
  FAILS(scif_recv(epd, NULL, 1, 0), EFAULT);
  FAILS(scif_fence_mark(epd, SCIF_FENCE_INIT_SELF, &mark), ENOTCONN);
  FAILS(scif_connect(epd, NULL), EINVAL);
  FAILS(scif_connect(epd, &place), ECONNREFUSED);
  FAILS(scif_bind(epd, 0), EINVAL);
  place.node = 5;
  FAILS(scif_connect(epd, &place), ENODEV);
  EQUAL(scif_listen(epd, 1), 0);
  FAILS(scif_accept(epd, &place, &accepted, 0), EAGAIN);
  EQUAL(scif_close(epd), 0);
  FAILS(scif_bind(epd, 0), EBADF);
  FAILS(scif_close(epd), EBADF);
  /* The port is free again at once. */
  EQUAL(scif_close(listen_at(SCIF_PORT_RSVD)), 0);
}

static void stream(void) {
  static unsigned char bytes[50000];
  const scif_epd_t epd = join();
  if (on_host) {
    EQUAL(scif_recv(epd, bytes, sizeof bytes, SCIF_RECV_BLOCK), sizeof bytes);
    CHECK(holds(bytes, sizeof bytes, 1));
    EQUAL(scif_recv(epd, bytes, 100, SCIF_RECV_BLOCK), 10);
    await_reset(epd);
  } else {
    fill(bytes, sizeof bytes, 1);
    EQUAL(scif_recv(epd, bytes, 1, 0), 0);
    EQUAL(scif_send(epd, bytes, sizeof bytes, SCIF_SEND_BLOCK), sizeof bytes);
    EQUAL(scif_send(epd, bytes, 10, SCIF_SEND_BLOCK), 10);
  }
  EQUAL(scif_close(epd), 0);
}

static void fence(scif_epd_t epd, int flags) {
  int mark = -1;
  EQUAL(scif_fence_mark(epd, flags, &mark), 0);
  EQUAL(mark >> 30, flags == SCIF_FENCE_INIT_PEER);
  EQUAL(scif_fence_wait(epd, mark), 0);
}

/* The card's copies with the host's window of 4 pages, whose last takes signals. */
static void copy_pages(scif_epd_t epd, unsigned char* own) {
  unsigned char loose[5001];
  EQUAL(scif_vreadfrom(epd, loose + 1, 5000, FIRST_WINDOW, SCIF_RMA_SYNC), 0);
  CHECK(holds(loose + 1, 5000, 1));
  EQUAL(scif_readfrom(epd, FIRST_WINDOW + (off_t)PAGE, PAGE, FIRST_WINDOW, 0), 0);
  fence(epd, SCIF_FENCE_INIT_SELF);
  CHECK(holds(own + PAGE, PAGE, 1));
  EQUAL(scif_writeto(epd, FIRST_WINDOW, PAGE, FIRST_WINDOW, SCIF_RMA_ORDERED), 0);
  fill(loose, 5000, 3);
  EQUAL(scif_vwriteto(epd, loose, 5000, FIRST_WINDOW + (off_t)PAGE, SCIF_RMA_USECPU), 0);
  FAILS(scif_writeto(epd, FIRST_WINDOW, PAGE, 0, 0), ENXIO);
  FAILS(scif_vwriteto(epd, NULL, 8, FIRST_WINDOW, 0), EFAULT);
  const off_t flag = FIRST_WINDOW + (off_t)(3 * PAGE);
  EQUAL(scif_fence_signal(epd, flag, 7, flag, 8,
                          SCIF_FENCE_INIT_SELF | SCIF_SIGNAL_LOCAL | SCIF_SIGNAL_REMOTE),
        0);
}

static void await_word(const void* word, uint64_t value) {
  while (*(const volatile uint64_t*)word != value) usleep(100);
}

static void rma(void) {
  const scif_epd_t epd = join();
  unsigned char* own = open_window(epd, 4 * PAGE, on_host ? 1 : 2, FIRST_WINDOW);
  FAILS(scif_register(epd, own + 1, PAGE, 0, READ_WRITE, 0), EINVAL);
  FAILS(scif_register(epd, NULL, PAGE, 0, READ_WRITE, 0), EFAULT);
  meet(epd);
  if (!on_host) copy_pages(epd, own);
  await_word(own + 3 * PAGE, on_host ? 8 : 7);
  fence(epd, SCIF_FENCE_INIT_PEER);
  if (on_host) CHECK(holds(own, PAGE, 2) && holds(own + PAGE, 5000, 3));
  meet(epd);
  EQUAL(scif_unregister(epd, FIRST_WINDOW, 4 * PAGE), 0);
  FAILS(scif_unregister(epd, FIRST_WINDOW, 4 * PAGE), ENXIO);
  meet(epd);
  free(own);
  EQUAL(scif_close(epd), 0);
}

static void mapping(void) {
  static _Alignas(PAGE) unsigned char low[PAGE];
  const scif_epd_t epd = join();
  if (on_host) {
    /* Two windows that touch, from memory that does not. */
    _Alignas(PAGE) unsigned char high[PAGE];
    fill(low, PAGE, 1);
    fill(high, PAGE, 2);
    EQUAL(scif_register(epd, low, PAGE, 0, READ_WRITE, SCIF_MAP_FIXED), 0);
    EQUAL(scif_register(epd, high, PAGE, (off_t)PAGE, READ_WRITE, SCIF_MAP_FIXED), PAGE);
    if (fork() == 0) {
      CHECK(holds(low, PAGE, 1));
      fill(low, PAGE, 9);
      _exit(0);
    }
    int status = 1;
    CHECK(wait(&status) > 0 && status == 0);
    meet(epd);
    await_word(high, 42);
    *(volatile uint64_t*)low = 43;
    meet(epd);
    EQUAL(scif_unregister(epd, 0, 2 * PAGE), 0);
  } else {
    meet(epd);
    CHECK(scif_mmap(NULL, 3 * PAGE, READ_WRITE, 0, epd, 0) == MAP_FAILED && errno == ENXIO);
    unsigned char* far = scif_mmap(NULL, 2 * PAGE, READ_WRITE, 0, epd, 0);
    CHECK(far != MAP_FAILED && holds(far, PAGE, 1) && holds(far + PAGE, PAGE, 2));
    *(volatile uint64_t*)(far + PAGE) = 42;
    await_word(far, 43);
    EQUAL(scif_munmap(far, 2 * PAGE), 0);
    meet(epd);
    await_reset(epd);
  }
  EQUAL(scif_close(epd), 0);
}

/* What poll gives, which scif_poll has to give too. */
static int ready(scif_epd_t epd, short events, int timeout) {
  struct pollfd entry = {epd, events, 0};
  struct scif_pollepd own = {epd, events, 0};
  const int count = poll(&entry, 1, timeout);
  EQUAL(count, entry.revents != 0);
  EQUAL(scif_poll(&own, 1, 0), count);
  EQUAL(own.revents, entry.revents);
  return entry.revents;
}

/* What the kernel itself says of the descriptor. */
static uint32_t kernel_ready(scif_epd_t epd, uint32_t events, int timeout) {
  const int set = epoll_create1(0);
  struct epoll_event event = {events};
  EQUAL(epoll_ctl(set, EPOLL_CTL_ADD, epd, &event), 0);
  const int count = epoll_wait(set, &event, 1, timeout);
  close(set);
  return count == 1 ? event.events : 0;
}

static void polling(void) {
  char bytes[5000] = {0};
  if (on_host) {
    const scif_epd_t listener = listen_at(PORT);
    EQUAL(ready(listener, POLLIN, -1), POLLIN);
    const scif_epd_t epd = accept_from(listener);
    EQUAL(kernel_ready(listener, EPOLLIN, 0), 0);
    EQUAL(ready(epd, POLLIN, 20), 0);
    EQUAL(scif_send(epd, bytes, sizeof bytes, 0), 4095);
    EQUAL(kernel_ready(epd, EPOLLOUT, 0), 0);
    /* The card reads only once this second connection is made. */
    const scif_epd_t second = accept_from(listener);
    EQUAL(kernel_ready(epd, EPOLLOUT, -1), EPOLLOUT);
    meet(second);
    EQUAL(kernel_ready(epd, 0, -1), EPOLLHUP);
    EQUAL(ready(epd, POLLIN | POLLOUT, 0), POLLHUP);
    return;
  }
  const scif_epd_t epd = connect_to_host();
  EQUAL(kernel_ready(epd, EPOLLIN, -1), EPOLLIN);
  const scif_epd_t second = scif_open();
  struct scif_portID server = {0, PORT};
  EQUAL(ready(second, POLLIN, 0), POLLERR);
  EQUAL(fcntl(second, F_SETFL, O_NONBLOCK), 0);
  FAILS(scif_connect(second, &server), EINPROGRESS);
  EQUAL(ready(second, POLLOUT, -1), POLLOUT);
  EQUAL(scif_connect(second, &server), 1089);
  EQUAL(scif_recv(epd, bytes, sizeof bytes, 0), 4095);
  EQUAL(kernel_ready(epd, EPOLLIN, 0), 0);
  meet(second);
  /* An endpoint ends with the last copy of its descriptor, however that is closed. */
  const int copy = dup(epd);
  EQUAL(scif_close(epd), 0);
  EQUAL(ready(copy, POLLOUT, 0), POLLOUT);
  EQUAL(close(copy), 0);
  await_reset(second);
}

/* One call at each end, which the driver cuts into runs of 4 MiB. */
static void big(void) {
  const size_t size = (size_t)8 << 20;
  unsigned char* bytes = malloc(size);
  const scif_epd_t epd = join();
  if (on_host) {
    EQUAL(scif_recv(epd, bytes, (int)size, SCIF_RECV_BLOCK), size);
    CHECK(holds(bytes, size, 3));
  } else {
    fill(bytes, size, 3);
    EQUAL(scif_send(epd, bytes, (int)size, SCIF_SEND_BLOCK), size);
  }
  free(bytes);
}

struct Reception {
  scif_epd_t epd;
  void* pages;
};

static void* receive_in_vain(void* argument) {
  const struct Reception* reception = argument;
  FAILS(scif_recv(reception->epd, reception->pages, 2 * PAGE, SCIF_RECV_BLOCK), EFAULT);
  return NULL;
}

/* The host takes a buffer away while a receive is blocked on it. */
static void vanishing(void) {
  static char bytes[PAGE];
  const scif_epd_t epd = join();
  if (!on_host) {
    /* The ring holds less than a page, so this ends only once the receive has begun. */
    EQUAL(scif_send(epd, bytes, PAGE, SCIF_SEND_BLOCK), PAGE);
    EQUAL(scif_send(epd, bytes, 1, SCIF_SEND_BLOCK), 1);
    (void)fclose(fopen("receiving", "w"));
    EQUAL(scif_recv(epd, bytes, 1, SCIF_RECV_BLOCK), 1);
    EQUAL(scif_send(epd, bytes, PAGE - 1, SCIF_SEND_BLOCK), PAGE - 1);
    return;
  }
  struct Reception reception = {
      epd, mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
  pthread_t receiver = 0;
  EQUAL(pthread_create(&receiver, NULL, receive_in_vain, &reception), 0);
  while (access("receiving", F_OK) != 0) usleep(1000);
  EQUAL(mprotect(reception.pages, 2 * PAGE, PROT_NONE), 0);
  EQUAL(scif_send(epd, bytes, 1, SCIF_SEND_BLOCK), 1);
  EQUAL(pthread_join(receiver, NULL), 0);
}

static void* send_much(void* epd) {
  static unsigned char bytes[30000];
  fill(bytes, sizeof bytes, 5);
  EQUAL(scif_send(*(scif_epd_t*)epd, bytes, sizeof bytes, SCIF_SEND_BLOCK), sizeof bytes);
  return NULL;
}

/* Neither send can end unless a receive is in progress beside it. */
static void threads(void) {
  static unsigned char bytes[30000];
  scif_epd_t epd = join();
  pthread_t sender = 0;
  EQUAL(pthread_create(&sender, NULL, send_much, &epd), 0);
  EQUAL(scif_recv(epd, bytes, sizeof bytes, SCIF_RECV_BLOCK), sizeof bytes);
  CHECK(holds(bytes, sizeof bytes, 5));
  EQUAL(pthread_join(sender, NULL), 0);
  meet(epd);
}

/* A child serves the connection, and outlives its parent's copy of the descriptor. */
static void forking(void) {
  const scif_epd_t epd = join();
  if (on_host && fork() != 0) {
    EQUAL(scif_close(epd), 0);
    int status = 1;
    CHECK(wait(&status) > 0 && status == 0);
    return;
  }
  meet(epd);
  if (!on_host) await_reset(epd);
}

/* Gives the wait status of a child that stores there. */
static int store_in_child(volatile unsigned char* place) {
  const pid_t child = fork();
  if (child == 0) {
    (void)signal(SIGSEGV, _exit);
    *place = 0;
    _exit(0);
  }
  int status = -1;
  EQUAL(waitpid(child, &status, 0), child);
  return status;
}

/* MADV_DONTFORK holds whether it comes before the registration or after. */
static void withholding(void) {
  const scif_epd_t epd = join();
  unsigned char* own = aligned_alloc(PAGE, 3 * PAGE);
  fill(own, 3 * PAGE, 1);
  if (on_host) EQUAL(madvise(own + PAGE, PAGE, MADV_DONTFORK), 0);
  EQUAL(scif_register(epd, own, 3 * PAGE, 0, READ_WRITE, 0), FIRST_WINDOW);
  if (!on_host) EQUAL(madvise(own + PAGE, PAGE, MADV_DONTFORK), 0);
  for (size_t page = 0; page < 3; ++page)
    EQUAL(store_in_child(own + page * PAGE), W_EXITCODE(page == 1 ? SIGSEGV : 0, 0));
  CHECK(holds(own, 3 * PAGE, 1));
  EQUAL(scif_unregister(epd, FIRST_WINDOW, 3 * PAGE), 0);
  meet(epd);
  free(own);
}

static unsigned char* shared_page(void) {
  unsigned char* page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(page != MAP_FAILED);
  page[0] = 1;
  return page;
}

/* Shared pages stay shared with a child, whether it is forked after their registration or before,
 * and a private neighbour in the same window stays private. */
static void sharing(void) {
  const scif_epd_t epd = join();
  unsigned char* pair =
      mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(mmap(pair + PAGE, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == pair + PAGE);
  pair[0] = pair[PAGE] = 1;
  EQUAL(scif_register(epd, pair, 2 * PAGE, 0, READ_WRITE, 0), FIRST_WINDOW);
  EQUAL(store_in_child(pair), 0);
  EQUAL(store_in_child(pair + PAGE), 0);
  CHECK(pair[0] == 0 && pair[PAGE] == 1);

  unsigned char* earlier = shared_page();
  int gate[2];
  EQUAL(pipe(gate), 0);
  const pid_t child = fork();
  if (child == 0) _exit(read(gate[0], earlier, 1) != 1);
  const off_t second = scif_register(epd, earlier, PAGE, 0, READ_WRITE, 0);
  EQUAL(write(gate[1], "x", 1), 1);
  EQUAL(waitpid(child, NULL, 0), child);
  EQUAL(earlier[0], 'x');

  unsigned char seen = 1;
  meet(epd);
  EQUAL(scif_vreadfrom(epd, &seen, 1, FIRST_WINDOW, SCIF_RMA_SYNC), 0);
  EQUAL(seen, 0);
  EQUAL(scif_vreadfrom(epd, &seen, 1, second, SCIF_RMA_SYNC), 0);
  EQUAL(seen, 'x');
  meet(epd);
  EQUAL(scif_unregister(epd, FIRST_WINDOW, 2 * PAGE), 0);
  EQUAL(scif_unregister(epd, second, PAGE), 0);
  meet(epd);
}

static unsigned char* written_after_fork;

static void write_after_fork(void) { *written_after_fork = 0; }

/* A window's pages go back to the heap, where even a child's first handler must not reach them. */
static void recycling(void) {
  EQUAL(pthread_atfork(NULL, NULL, write_after_fork), 0);
  const scif_epd_t epd = join();
  written_after_fork = open_window(epd, PAGE, 1, FIRST_WINDOW);
  EQUAL(scif_unregister(epd, FIRST_WINDOW, PAGE), 0);
  EQUAL(store_in_child(written_after_fork + 1), 0);
  CHECK(holds(written_after_fork, PAGE, 1));
  meet(epd);
}

static void ignore(int signal) { (void)signal; }

static void interrupted(void) {
  const scif_epd_t epd = join();
  if (on_host) {
    const struct sigaction action = {.sa_handler = ignore};
    struct itimerval timer = {{0, 20000}, {0, 20000}};
    char byte = 0;
    EQUAL(sigaction(SIGALRM, &action, NULL), 0);
    EQUAL(setitimer(ITIMER_REAL, &timer, NULL), 0);
    FAILS(scif_recv(epd, &byte, 1, SCIF_RECV_BLOCK), EINTR);
  } else {
    await_reset(epd);
  }
}

/* The card dies with a window and a mapping. */
static void crash(void) {
  const scif_epd_t epd = join();
  open_window(epd, PAGE, 1, FIRST_WINDOW);
  meet(epd);
  if (!on_host) {
    CHECK(scif_mmap(NULL, PAGE, READ_WRITE, 0, epd, FIRST_WINDOW) != MAP_FAILED);
    (void)raise(SIGKILL);
  }
  await_reset(epd);
  FAILS(scif_unregister(epd, FIRST_WINDOW, PAGE), ECONNRESET);
  puts("the host saw the card go");
}

static void leak(void) {
  const scif_epd_t epd = join();
  if (on_host) open_window(epd, 2 * PAGE, 1, FIRST_WINDOW);
  meet(epd);
}

static void reuse(void) {
  const scif_epd_t epd = join();
  unsigned char* own = open_window(epd, PAGE, 1, FIRST_WINDOW);
  meet(epd);
  EQUAL(scif_vwriteto(epd, own + (on_host ? 0 : 100), 50, FIRST_WINDOW + 200, 0), 0);
  if (on_host) own[10] = 0;
  fence(epd, SCIF_FENCE_INIT_SELF);
  own[110] = 0;
  fence(epd, SCIF_FENCE_INIT_SELF);
  meet(epd);
}

/* Each maps its peer's window in place of its own, which is a block of the heap. */
static void replacing(void) {
  const scif_epd_t epd = join();
  unsigned char* own = open_window(epd, 2 * PAGE, on_host ? 1 : 2, FIRST_WINDOW);
  unsigned char copy[100];
  meet(epd);
  CHECK(scif_mmap(own, 2 * PAGE, READ_WRITE, SCIF_MAP_FIXED, epd, FIRST_WINDOW) == own);
  meet(epd);
  EQUAL(scif_vreadfrom(epd, copy, sizeof copy, FIRST_WINDOW, SCIF_RMA_SYNC), 0);
  CHECK(holds(own, 2 * PAGE, on_host ? 2 : 1) && holds(copy, sizeof copy, on_host ? 2 : 1));
  EQUAL(scif_munmap(own, 2 * PAGE), 0);
  meet(epd);
  EQUAL(scif_unregister(epd, FIRST_WINDOW, 2 * PAGE), 0);
  meet(epd);
  free(own);
  EQUAL(scif_close(epd), 0);
}

static void deadlock(void) { await_reset(join()); }

/* The host takes an error for an empty queue. */
static void heedless(void) {
  const scif_epd_t epd = join();
  char byte = 0;
  while (on_host && scif_recv(epd, &byte, 1, 0) < 1) usleep(5000);
}

/* Each polls, with and without a time limit. */
static void watching(void) {
  struct scif_pollepd entry = {join(), SCIF_POLLIN, 0};
  while (scif_poll(&entry, 1, on_host ? 20 : -1) == 0) {
  }
}

static void unanswered(void) {
  if (on_host) {
    const scif_epd_t listener = listen_at(PORT);
    /* It waits for the card's second connection, and leaves the first in the queue. */
    accept_from(listen_at(PORT + 1));
    scif_close(listener);
    return;
  }
  const scif_epd_t epd = scif_open();
  struct scif_portID server = {0, PORT};
  FAILS(scif_connect(epd, &server), ENODEV);
  server.port = PORT + 1;
  CHECK(scif_connect(epd, &server) > 0);
}

/* The host accepts only after it has slept and computed for long. */
static void late(void) {
  if (!on_host) {
    meet(connect_to_host());
    return;
  }
  const scif_epd_t listener = listen_at(PORT);
  EQUAL(ready(listener, POLLIN, -1), POLLIN);
  usleep(1200000);
  while (clock() < CLOCKS_PER_SEC / 4) {
  }
  meet(accept_from(listener));
}

int main(int count, char** arguments) {
  static const struct Case cases[] = {{"refusals", refusals},
                                      {"stream", stream},
                                      {"rma", rma},
                                      {"mapping", mapping},
                                      {"polling", polling},
                                      {"threads", threads},
                                      {"forking", forking},
                                      {"crash", crash},
                                      {"interrupted", interrupted},
                                      {"leak", leak},
                                      {"reuse", reuse},
                                      {"replacing", replacing},
                                      {"late", late},
                                      {"deadlock", deadlock},
                                      {"unanswered", unanswered},
                                      {"withholding", withholding},
                                      {"recycling", recycling},
                                      {"heedless", heedless},
                                      {"watching", watching},
                                      {"big", big},
                                      {"sharing", sharing},
                                      {"vanishing", vanishing},
                                      {NULL, NULL}};
  uint16_t self = 0;
  CHECK(count == 2 && scif_get_nodeIDs(NULL, 0, &self) > 0);
  on_host = self == 0;
  return run_case(cases, arguments[1]);
}
