#pragma once

// Not declared with the rest, because a driver that does not include this may use the name.

#include <fabscope/kernel.h>

void sort(void* items, size_t count, size_t size, int (*compare)(const void*, const void*),
          void (*exchange)(void*, void*, int));
