#pragma once

// How a module and the simulator call each other. This is the one header that both read, so it is
// C. The module does not link with the simulator: it stops its fiber with a request, as a program
// makes a system call.

// NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming)

/// Raised with every change that makes a module that was built earlier unusable.
#define FABSCOPE_ABI 2

// The kernel's addresses are the same in every run: the module's image, the stacks, then the heap.
#define FABSCOPE_IMAGE_START 0x300000000000UL
#define FABSCOPE_STACKS_START 0x300004000000UL
#define FABSCOPE_HEAP_START 0x300008000000UL
#define FABSCOPE_HEAP_END 0x300048000000UL
/// The byte at this plus an eighth of an address says how many of eight bytes may be touched, as
/// in AddressSanitizer: 0 for all, 1 to 7 for the first ones, and a negative number for none.
#define FABSCOPE_SHADOW_OFFSET 0x2b0000000000UL
/// A byte for every few of the image. Each block of code that runs sets one of its own, for good.
#define FABSCOPE_MARKS_START 0x2fffff000000UL
#define FABSCOPE_BYTES_PER_MARK 4

/// Of threads, and likewise of processes.
#define FABSCOPE_MAX_TASKS 128

/// What the module asks for, with its arguments.
enum fabscope_service {
  FABSCOPE_SWITCH,       // Other threads may run first.
  FABSCOPE_OUT_OF_FUEL,  // It has run for long without a switch.
  FABSCOPE_BAD_ACCESS,   // address, size, writes
  FABSCOPE_COMPLAIN,     // complaint, text
  FABSCOPE_LOG,          // text
  FABSCOPE_ALLOCATE,     // size, zeroed, a name if it is the kernel's own, cannot fail
  FABSCOPE_FREE,         // address
  FABSCOPE_SIZE_OF,      // address of a block
  FABSCOPE_LOCK_INIT,    // address
  FABSCOPE_LOCK,         // address, lock type, lock flags, name; gives 0, -EBUSY or -EINTR
  FABSCOPE_UNLOCK,       // address, lock type, lock flags, name
  FABSCOPE_IS_LOCKED,    // address
  FABSCOPE_WAIT,         // address, for what or null, nanoseconds or -1, interruptible
  FABSCOPE_WAKE,         // address, or null for all
  FABSCOPE_SIGNALLED,    //
  FABSCOPE_SPAWN,        // function, its argument, the thread's name
  FABSCOPE_COPY,         // kernel address, user address, size, to user; gives 0 or -EFAULT
  FABSCOPE_MAP,          // owner, its address, bus address, size, is for a device
  FABSCOPE_UNMAP,        // owner, its address, size
  FABSCOPE_MAP_ALIKE,    // owner, new owner
  FABSCOPE_BUS_ADDRESS,  // owner, its address; gives -1 where nothing is mapped
  FABSCOPE_DMA,          // bus address, size, writes
  // These take what their namesakes of nv-p2p.h take.
  FABSCOPE_INIT_MAPPING,
  FABSCOPE_DESTROY_MAPPING,
  FABSCOPE_GET_PAGES,
  FABSCOPE_PUT_PAGES,
  FABSCOPE_FREE_PAGE_TABLE,
  FABSCOPE_GET_PAGES_PERSISTENT,
  FABSCOPE_PUT_PAGES_PERSISTENT,
  FABSCOPE_DMA_MAP_PAGES,
  FABSCOPE_DMA_UNMAP_PAGES,
  FABSCOPE_FREE_DMA_MAPPING,
};

enum fabscope_complaint {
  FABSCOPE_WARNING,
  FABSCOPE_ATOMIC_SLEEP,
  FABSCOPE_BUG,  // This and the next three stop the kernel.
  FABSCOPE_UNDEFINED,
  FABSCOPE_CRASH,
  FABSCOPE_LIMIT,      // The stand-in has no room for more.
  FABSCOPE_MADE_UP,    // The stand-in's answer is not Linux's.
  FABSCOPE_UNREACHED,  // The module has not registered what the scenario calls.
};

enum fabscope_lock_type { FABSCOPE_MUTEX, FABSCOPE_SPINLOCK, FABSCOPE_RW_SEMAPHORE };
enum fabscope_lock_flag { FABSCOPE_SHARED = 1, FABSCOPE_TRY = 2, FABSCOPE_INTERRUPTIBLE = 4 };

/// What the simulator calls, with its arguments. Each gives a negative errno if it fails.
enum fabscope_entry {
  FABSCOPE_CALL,            // function, its argument
  FABSCOPE_SET_PARAMETER,   // name, text, number, is a number
  FABSCOPE_LOAD,            //
  FABSCOPE_UNLOAD,          //
  FABSCOPE_OPEN,            // which device, minor; gives a file
  FABSCOPE_GET_FILE,        // file
  FABSCOPE_PUT_FILE,        // file
  FABSCOPE_IOCTL,           // file, command, argument
  FABSCOPE_MMAP,            // file, user address, size, page offset; gives an area
  FABSCOPE_MUNMAP,          // area
  FABSCOPE_FORK_AREA,       // area, process; gives the child's, or 0
  FABSCOPE_TOUCH,           // area, offset, writes
  FABSCOPE_REGISTER,        // user address, size, which client from 1 or 0 for any; gives a region
  FABSCOPE_DEREGISTER,      // region
  FABSCOPE_TRANSFER,        // region, offset, size, writes
  FABSCOPE_INTERRUPT,       //
  FABSCOPE_PARAMETER_NAME,  // index; gives a text
};

struct fabscope_request {
  unsigned long service;
  unsigned long arguments[7];
  unsigned long frame;  ///< The frame pointer, from which the stack is read.
};

/// The only symbol that a module exports.
struct fabscope_module {
  unsigned long profile;  ///< Of its nv-p2p.h.
  long (*enter)(unsigned long entry, unsigned long a, unsigned long b, unsigned long c,
                unsigned long d);
  /// For a fuzzer: where its counters of edges start and end, and the table of their places.
  void* counters[2];
  const void* places[2];

  // The simulator sets the rest.
  long (*serve)(const struct fabscope_request* request);
  unsigned long heap_top;
  unsigned long thread;   ///< Below FABSCOPE_MAX_TASKS.
  unsigned long process;  ///< Likewise; 0 for the kernel's threads.
  unsigned long now_ns;
  long fuel;  ///< Edges that it may yet take.
};

// NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming)
