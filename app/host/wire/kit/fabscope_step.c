// It is both C and C++, since Verilator compiles it as the latter.

#include "fabscope_step.h"

#include <endian.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { header_size = 9, max_message = header_size + 16384 };

struct Frame {
  struct Frame* next;
  size_t size;
  size_t taken;
  uint8_t* bytes;
};

static int peer = -1;
static bool has_turn;
static long long turn_end_ns;
static struct Frame* oldest;
static struct Frame** end_of_frames = &oldest;
static uint8_t outgoing[max_message];
static size_t outgoing_size = header_size;
static void (*line_handler)(const char*);

int fabscope_step_open(const char* path) {
  struct sockaddr_un address = {AF_UNIX, ""};
  if (strlen(path) >= sizeof address.sun_path) return 0;
  memcpy(address.sun_path, path, strlen(path) + 1);
  peer = socket(AF_UNIX, SOCK_SEQPACKET, 0);
  for (int tries = 0; tries < 1000; ++tries, usleep(10000))
    if (connect(peer, (struct sockaddr*)&address, sizeof address) == 0) return 1;
  return 0;
}

void fabscope_step_on_line(void (*answer)(const char* line)) { line_handler = answer; }

static void end_turn(uint8_t* message, size_t size, char type, long long now_ns) {
  const uint64_t time = htole64((uint64_t)now_ns);
  message[0] = (uint8_t)type;
  memcpy(message + 1, &time, sizeof time);
  send(peer, message, size, MSG_NOSIGNAL);
  has_turn = false;
}

/// False once the tester has no more to ask. An input that never had a line is not the tester's.
static bool take_line(void) {
  static bool is_agent;
  char line[512];
  size_t size = 0;
  for (char letter = 0; letter != '\n';) {
    if (read(STDIN_FILENO, &letter, 1) != 1) {
      line_handler = NULL;
      return !is_agent;
    }
    if (size + 1 < sizeof line) line[size++] = letter;
  }
  line[size] = '\0';
  line_handler(line);
  is_agent = true;
  return true;
}

static bool take_message(void) {
  static uint8_t message[max_message];
  struct pollfd waits[] = {{peer, POLLIN, 0},
                           {line_handler == NULL ? -1 : STDIN_FILENO, POLLIN, 0}};
  if (poll(waits, 2, -1) < 0) return true;
  if (waits[0].revents == 0) return line_handler == NULL || take_line();
  const ssize_t size = recv(peer, message, sizeof message, 0);
  if (size < header_size) return false;
  if (message[0] == 'R') {
    uint64_t time = 0;
    memcpy(&time, message + 1, sizeof time);
    turn_end_ns = (long long)le64toh(time);
    has_turn = true;
  } else if (size > header_size) {
    const size_t frame_size = (size_t)size - header_size;
    struct Frame* frame = (struct Frame*)calloc(1, sizeof *frame + frame_size);
    if (frame == NULL) return false;
    frame->size = frame_size;
    frame->bytes = (uint8_t*)memcpy(frame + 1, message + header_size, frame_size);
    *end_of_frames = frame;
    end_of_frames = &frame->next;
  }
  return true;
}

int fabscope_step_sync(long long now_ns) {
  while (!has_turn || now_ns >= turn_end_ns) {
    uint8_t reached[header_size];
    if (has_turn) end_turn(reached, sizeof reached, 'T', now_ns);
    if (!take_message()) return 0;
  }
  return 1;
}

int fabscope_step_take(void) {
  struct Frame* frame = oldest;
  if (frame == NULL) return -1;
  const int byte = frame->bytes[frame->taken++];
  if (frame->taken < frame->size) return byte;
  oldest = frame->next;
  if (oldest == NULL) end_of_frames = &oldest;
  free(frame);
  return byte + 256;
}

void fabscope_step_put(int byte, int is_last, long long now_ns) {
  if (outgoing_size < sizeof outgoing) outgoing[outgoing_size++] = (uint8_t)byte;
  if (is_last == 0) return;
  if (has_turn || fabscope_step_sync(now_ns) != 0) end_turn(outgoing, outgoing_size, 'F', now_ns);
  outgoing_size = header_size;
}
