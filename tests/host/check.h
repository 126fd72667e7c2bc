/* For the C programs that the tests host. */

#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check_equal(long long actual, long long expected, const char* text, int line) {
  if (actual == expected) return;
  (void)fprintf(stderr, "line %d: %s is %lld, not %lld (errno: %s)\n", line, text, actual, expected,
                strerror(errno));
  exit(3);
}

#define EQUAL(actual, expected) \
  check_equal((long long)(actual), (long long)(expected), #actual, __LINE__)
#define CHECK(condition) EQUAL(!!(condition), 1)
#define FAILS(call, error) (EQUAL(call, -1), EQUAL(errno, error))

struct Case {
  const char* name;
  void (*run)(void);
};

/* Runs the case of that name, in a list that ends with an empty one. */
static inline int run_case(const struct Case* cases, const char* name) {
  for (; cases->name != NULL; ++cases) {
    if (strcmp(cases->name, name) != 0) continue;
    cases->run();
    return 0;
  }
  return 2;
}

static inline unsigned char pattern(size_t index, size_t seed) {
  return (unsigned char)(index % 251 + seed);
}

static inline void fill(unsigned char* bytes, size_t size, size_t seed) {
  for (size_t index = 0; index < size; ++index) bytes[index] = pattern(index, seed);
}

static inline int holds(const unsigned char* bytes, size_t size, size_t seed) {
  for (size_t index = 0; index < size; ++index)
    if (bytes[index] != pattern(index, seed)) return 0;
  return 1;
}
