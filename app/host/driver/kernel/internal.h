#pragma once

// What the parts of the stand-in share, and drivers do not see.

#include <fabscope/kernel.h>

/// Zeroed memory of the kernel's own, which no fault refuses. No thread switches.
#define fabscope_own(type, name) \
  ((type*)fabscope_ask(FABSCOPE_ALLOCATE, sizeof(type), true, name, true))
#define fabscope_disown(block) fabscope_ask(FABSCOPE_FREE, block)
#define fabscope_crash_if(condition, text) fabscope_assert(condition, FABSCOPE_CRASH, text)
#define fabscope_warn_if(condition, text) fabscope_assert(condition, FABSCOPE_WARNING, text)
// After either of these, the run cannot pass.
#define fabscope_limit_if(condition, text) fabscope_assert(condition, FABSCOPE_LIMIT, text)
#define fabscope_made_up_if(condition, text) fabscope_assert(condition, FABSCOPE_MADE_UP, text)

/// What a module registers, so that a scenario can call it.
enum fabscope_interface { FABSCOPE_DEVICE, FABSCOPE_CLIENT, FABSCOPE_HANDLER, FABSCOPE_INTERFACES };
void fabscope_note_registered(enum fabscope_interface kind);

/// Checks an access as compiled code does.
void fabscope_check(const volatile void* address, size_t size, bool writes);
/// Complains if the bytes, which are on their way to a user, were never written.
void fabscope_check_initialised(const void* bytes, size_t size);
struct mm_struct* fabscope_addresses_of(unsigned long process);
/// Stands for waking one thread, which may wait on any queue. Waits ask for their condition again.
void fabscope_wake_everyone(void);

/// The BARs are the device's own, and no leak of a module that maps them without binding to it.
void fabscope_release_unbound(void);

/// How many items of work, timers, tasklets and kernel threads have yet to end.
int fabscope_unfinished_count(void);
/// Has `function` called with `item` on a thread of that name, in atomic context.
void fabscope_soon(const char* thread, void (*function)(void*), void* item);
/// The same, but it may sleep.
void fabscope_later(struct workqueue_struct* queue, void (*function)(void*), void* item);

// The entries of abi.h.
long fabscope_open(unsigned long index, unsigned minor);
void fabscope_close(struct file* file);
long fabscope_ioctl(struct file* file, unsigned command, unsigned long argument);
long fabscope_mmap(struct file* file, unsigned long start, unsigned long size, pgoff_t offset);
void fabscope_munmap(struct vm_area_struct* area);
long fabscope_fork_area(struct vm_area_struct* area, unsigned long process);
long fabscope_touch(struct vm_area_struct* area, unsigned long offset, bool writes);
struct fabscope_region;
long fabscope_register(unsigned long address, size_t size, unsigned long only);
void fabscope_deregister(struct fabscope_region* region);
long fabscope_transfer(struct fabscope_region* region, size_t offset, size_t size, bool writes);
