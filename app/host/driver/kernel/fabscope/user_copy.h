#pragma once

// Copies from and to a user.

#include "base.h"

unsigned long copy_from_user(void* to, const void __user* from, unsigned long size);
unsigned long copy_to_user(void __user* to, const void* from, unsigned long size);
unsigned long clear_user(void __user* to, unsigned long size);
long strncpy_from_user(char* to, const char __user* from, long most);
void* memdup_user(const void __user* from, size_t size);
#define __copy_from_user copy_from_user
#define __copy_to_user copy_to_user
// Before Linux 5.0 it had one more argument, at the front.
#define FABSCOPE_LAST_TWO(a, b, c, name, ...) name
#define FABSCOPE_IS_USERS(address, size) (size_add((ulong)(address), size) < BIT(47))
#define FABSCOPE_IS_USERS_FOR(manner, address, size) FABSCOPE_IS_USERS(address, size)
#define access_ok(...) \
  FABSCOPE_LAST_TWO(__VA_ARGS__, FABSCOPE_IS_USERS_FOR, FABSCOPE_IS_USERS)(__VA_ARGS__)
#define u64_to_user_ptr(address) ((void __user*)(uintptr_t)(address))
#define get_user(place, from)                                                      \
  ({                                                                               \
    u64 got_ = 0;                                                                  \
    const int error_ = copy_from_user(&got_, from, sizeof(*(from))) ? -EFAULT : 0; \
    (place) = *(typeof(*(from))*)&got_;                                            \
    error_;                                                                        \
  })
#define put_user(value, to)                              \
  ({                                                     \
    typeof(*(to)) put_ = (value);                        \
    copy_to_user(to, &put_, sizeof(put_)) ? -EFAULT : 0; \
  })
#define __get_user get_user
#define __put_user put_user
