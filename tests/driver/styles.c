// The ways in which drivers define and tell apart their commands. Each warns once it has been
// called just right, so a search has learnt them all if it finds every warning.

#include <linux/miscdevice.h>
#include <linux/module.h>

struct pair {
  __u32 kind;
  __u64 amount;
};
struct tight {
  __u8 tag;
  __u32 to;  // A word that scenarios reserve.
  __u16 bits : 3, more : 9;
} __attribute__((packed));
struct listing {
  __u32 count;
  __u64 __user* entries;
};
struct header {
  __u32 wanted;
  __u64 items[];
};
struct inner {
  __u64 unused;
  __u32 secret;
};
struct outer {
  __u64 inner;  // Its address.
};
union shared {
  struct pair pair;
  struct {
    __u64 larger[6];
  } other;
};
#define STYLE_NESTED _IOW('s', 5, struct outer)
#define STYLE_UNION _IOW('s', 6, int)
#define STYLE_WORDS _IOW('s', 7, unsigned long)
#define STYLE_POINTER _IOWR('s', 1, struct pair*)
#define STYLE_BARE _IO('s', 2)
#define STYLE_PACKED _IOW('s', 3, struct tight)
#define STYLE_TABLE _IOW('t', 0, struct pair)
enum { STYLE_LIST = _IOW('s', 4, struct listing), STYLE_PLAIN = 77, STYLE_MAKE, STYLE_USE };
#define NUMBER_REPLY 9

static long by_pointer(void __user* user) {
  struct pair pair;
  if (copy_from_user(&pair, user, sizeof(pair))) return -EFAULT;
  WARN_ON(pair.amount == 0x1234567);  // finds
  return 0;
}

static long bare(unsigned long argument) {
  struct pair* pair = memdup_user((void __user*)argument, sizeof(*pair));
  if (IS_ERR(pair)) return PTR_ERR(pair);
  WARN_ON(pair->kind == 0xabcd);  // finds
  kfree(pair);
  return 0;
}

static long packed(void __user* user) {
  struct tight tight;
  if (copy_from_user(&tight, user, sizeof(tight))) return -EFAULT;
  WARN_ON(tight.tag == 200 && tight.to == 0xfeedbeef);  // finds
  return 0;
}

static long list(struct listing __user* user) {
  u64 __user* entries;
  if (get_user(entries, &user->entries) || put_user(5, entries)) return -EFAULT;
  WARN_ON(entries != NULL);  // finds
  return 0;
}

static long reply(void __user* user) {
  static const u64 items[40];
  struct header header;
  if (copy_from_user(&header, user, sizeof(header))) return -EFAULT;
  if (header.wanted != ARRAY_SIZE(items)) return -EINVAL;
  WARN_ON(copy_to_user(user + sizeof(header), items, sizeof(items)) == 0);  // finds
  return 0;
}

static long nested(void __user* user) {
  struct outer outer;
  struct inner inner;
  if (copy_from_user(&outer, user, sizeof(outer)) ||
      copy_from_user(&inner, u64_to_user_ptr(outer.inner), sizeof(inner)))
    return -EFAULT;
  WARN_ON(inner.secret == 0x5ec2e7);  // finds
  return 0;
}

static long in_union(const struct pair* pair) {
  WARN_ON(pair->kind == 0x1111 && pair->amount == 0x2222);  // finds
  return 0;
}

static long shared(void __user* user) {
  union shared all;
  return copy_from_user(&all, user, sizeof(all)) ? -EFAULT : in_union(&all.pair);
}

static long words(void __user* user) {
  unsigned long word[32];
  if (copy_from_user(word, user, 3 * sizeof(*word))) return -EFAULT;
  WARN_ON(word[2] == 0x777777);  // finds
  return 0;
}

static long in_table(void* copy) {
  WARN_ON(((struct pair*)copy)->kind == 4242);  // finds
  return 0;
}
static long (*table[])(void*) = {in_table};

static long through_table(unsigned command, void __user* user) {
  char copy[64] __aligned(8) = {0};
  if (_IOC_NR(command) >= ARRAY_SIZE(table) || _IOC_SIZE(command) > sizeof(copy)) return -ENOTTY;
  if (copy_from_user(copy, user, _IOC_SIZE(command))) return -EFAULT;
  return table[_IOC_NR(command)](copy);
}

static long plain(unsigned long argument) {
  WARN_ON(argument == 31337);  // finds
  return 0;
}

static atomic_t ticket = ATOMIC_INIT(0x5000000);

static long use(unsigned long argument) {
  WARN_ON(argument == atomic_read(&ticket));  // finds
  return 0;
}

static long styles_ioctl(struct file* file, unsigned command, unsigned long argument) {
  void __user* user = (void __user*)argument;
  if (_IOC_TYPE(command) == 't') return through_table(command, user);
  switch (command) {
    case STYLE_POINTER: return by_pointer(user);
    case STYLE_BARE: return bare(argument);
    case STYLE_PACKED: return packed(user);
    case STYLE_NESTED: return nested(user);
    case STYLE_UNION: return shared(user);
    case STYLE_WORDS: return words(user);
    case STYLE_LIST: return list(user);
    case STYLE_PLAIN: return plain(argument);
    case STYLE_MAKE: return atomic_add_return(0x1357, &ticket);
    case STYLE_USE: return use(argument);
  }
  if (_IOC_TYPE(command) == 'n' && _IOC_NR(command) == NUMBER_REPLY) return reply(user);
  return -ENOTTY;
}

static const struct file_operations operations = {.owner = THIS_MODULE,
                                                  .unlocked_ioctl = styles_ioctl};
static struct miscdevice device = {MISC_DYNAMIC_MINOR, "styles", &operations};
module_misc_device(device);
