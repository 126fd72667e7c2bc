#pragma once

// Numbers of Linux's interface that the headers of Rocky 8 lack. An older kernel refuses them.

#include <sys/mman.h>
#include <sys/syscall.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
