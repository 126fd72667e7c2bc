// symbol_get of a module that is not loaded gives NULL in Linux.
#include <linux/module.h>
int other_vendor_pin(void);
int (*pin)(void);
static int __init start(void) {
  pin = symbol_get(other_vendor_pin);
  return pin ? -EINVAL : 0;
}
module_init(start);
