// A driver for the tests of reports. Each of its mistakes has a -D of its own.

#include <linux/miscdevice.h>
#include <linux/module.h>

struct item {
  int first, second;
};

static DEFINE_MUTEX(lock);
static struct item* item;
static int table[256];

static void never_called(void) { table[0] = 0; }

static int make(void) {
  if (item) return -EBUSY;
  item = kzalloc(sizeof(*item), GFP_KERNEL);
  if (!item) return -ENOMEM;
  return 0;
}

static int drop(void) {
  kfree(item);
#ifndef DANGLES
  item = NULL;
#endif
  return 0;
}

static int read_first(void) { return item ? item->first : 0; }
static int read_second(void) { return item ? item->second : 0; }

static int warn(void) {
#ifdef WARNS
  WARN_ON(table[1] == 1);
#endif
#ifdef WARNS_AGAIN
  WARN_ON(table[1] == 1);
#endif
  return 0;
}

static DEFINE_MUTEX(left);
static DEFINE_MUTEX(right);

static int left_first(void) {
  mutex_lock(&left);
  mutex_lock(&right);
  mutex_unlock(&right);
  mutex_unlock(&left);
  return 0;
}

static int right_first(void) {
  mutex_lock(&right);
  mutex_lock(&left);
  mutex_unlock(&left);
  mutex_unlock(&right);
  return 0;
}

static long reported_ioctl(struct file* file, unsigned int command, unsigned long argument) {
  long result;

#ifdef INVERTS
  command == _IO('R', 3) ? left_first() : right_first();
#endif
#ifdef RACES
  if (command == _IO('R', 3)) return table[2];
  if (command == _IO('R', 4)) return table[2] + 1;
#endif
#ifdef LEAKS
  if (command == _IO('R', 5)) {
    kmalloc(8, GFP_KERNEL);
    kmalloc(16, GFP_KERNEL);
  }
#endif
  mutex_lock(&lock);
  if (command == _IO('R', 1)) {
    result = make();
  } else if (command == _IO('R', 2)) {
    result = drop();
  } else if (command == _IO('R', 3)) {
    result = read_first();
  } else if (command == _IO('R', 4)) {
    result = read_second();
  } else if (command == _IO('R', 5)) {
    result = warn();
  } else {
    never_called();
    result = -ENOTTY;
    goto out;
  }
  table[2] = 2;
out:
  mutex_unlock(&lock);
  return result;
}

static const struct file_operations operations = {.owner = THIS_MODULE,
                                                  .unlocked_ioctl = reported_ioctl};
static struct miscdevice device = {
    .minor = MISC_DYNAMIC_MINOR, .name = "reported", .fops = &operations};

static int __init start(void) {
  for (int index = 0; index < 256; ++index)
    // As often as makes a counter of 8 bits 0 again.
    table[index] = index;
  return misc_register(&device);
}

static void __exit stop(void) {
  misc_deregister(&device);
#ifndef DANGLES
  kfree(item);
#endif
}

module_init(start);
module_exit(stop);
MODULE_LICENSE("GPL");
