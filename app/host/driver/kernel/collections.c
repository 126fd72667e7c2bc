#include <linux/sort.h>

#include "internal.h"

void list_add(struct list_head* node, struct list_head* after) {
  struct list_head* before = after->next;
  fabscope_crash_if(before->prev != after || node == after || node == before,
                    "list_add finds the list corrupt, or the entry in it already");
  *node = (struct list_head){before, after};
  before->prev = after->next = node;
}

void list_del(struct list_head* node) {
  fabscope_crash_if(node->next == LIST_POISON1 || node->prev == LIST_POISON2,
                    "list_del is given an entry that was deleted already");
  fabscope_crash_if(node->prev->next != node || node->next->prev != node,
                    "list_del finds the list corrupt");
  node->prev->next = node->next;
  node->next->prev = node->prev;
  *node = (struct list_head){LIST_POISON1, LIST_POISON2};
}

void list_splice(const struct list_head* list, struct list_head* after) {
  if (list_empty(list)) return;
  list->prev->next = after->next;
  after->next->prev = list->prev;
  list->next->prev = after;
  after->next = list->next;
}

void hlist_add_head(struct hlist_node* node, struct hlist_head* head) {
  *node = (struct hlist_node){head->first, &head->first};
  if (head->first) head->first->pprev = &node->next;
  head->first = node;
}

void hlist_del_init(struct hlist_node* node) {
  if (hlist_unhashed(node)) return;
  *node->pprev = node->next;
  if (node->next) node->next->pprev = node->pprev;
  INIT_HLIST_NODE(node);
}

struct fabscope_slot {
  struct fabscope_slot* next;
  unsigned long id;
  void* pointer;
};

/// The link to the first slot whose number is at least that.
static struct fabscope_slot** slot_from(const struct idr* table, unsigned long id) {
  struct fabscope_slot* const* link = &table->first;
  while (*link && (*link)->id < id) link = &(*link)->next;
  return (struct fabscope_slot**)link;
}

int idr_alloc(struct idr* table, void* pointer, int start, int end, gfp_t flags) {
  struct fabscope_slot* slot = kmalloc(sizeof(*slot), flags);
  if (!slot) return -ENOMEM;
  struct fabscope_slot** link = slot_from(table, start);
  for (; *link && (*link)->id == start; link = &(*link)->next) ++start;
  if (end > 0 && start >= end) {
    fabscope_disown(slot);
    return -ENOSPC;
  }
  *slot = (struct fabscope_slot){*link, start, pointer};
  *link = slot;
  return start;
}

int idr_alloc_cyclic(struct idr* table, void* pointer, int start, int end, gfp_t flags) {
  int id = idr_alloc(table, pointer, max(start, table->cursor), end, flags);
  if (id == -ENOSPC) id = idr_alloc(table, pointer, start, end, flags);
  if (id >= 0) table->cursor = id + 1;
  return id;
}

void* idr_find(const struct idr* table, unsigned long id) {
  const struct fabscope_slot* slot = *slot_from(table, id);
  return slot && slot->id == id ? slot->pointer : NULL;
}

void* idr_remove(struct idr* table, unsigned long id) {
  struct fabscope_slot** link = slot_from(table, id);
  struct fabscope_slot* slot = *link;
  if (!slot || slot->id != id) return NULL;
  void* pointer = slot->pointer;
  *link = slot->next;
  fabscope_disown(slot);
  return pointer;
}

void* idr_get_next(struct idr* table, int* id) {
  const struct fabscope_slot* slot = *slot_from(table, *id);
  if (!slot) return NULL;
  *id = (int)slot->id;
  return slot->pointer;
}

void idr_destroy(struct idr* table) {
  while (table->first) idr_remove(table, table->first->id);
}

int idr_for_each(struct idr* table, int (*visit)(int id, void* pointer, void* data), void* data) {
  void* pointer;
  int id;
  idr_for_each_entry(table, pointer, id) {
    const int result = visit(id, pointer, data);
    if (result != 0) return result;
  }
  return 0;
}

void* xa_erase(struct xarray* array, unsigned long index) {
  xa_lock(array);
  void* entry = __xa_erase(array, index);
  xa_unlock(array);
  return entry;
}

/// Gives the index.
static int add_entry(struct xarray* array, void* entry, int start, int end, gfp_t flags) {
  if (flags & __GFP_DIRECT_RECLAIM) fabscope_might_sleep("allocating with GFP_KERNEL");
  xa_lock(array);
  const int index = idr_alloc(&array->slots, entry, start, end, GFP_NOWAIT);
  xa_unlock(array);
  return index == -ENOSPC ? -EBUSY : index;
}

int xa_alloc(struct xarray* array, u32* index, void* entry, struct xa_limit limit, gfp_t flags) {
  const int found =
      add_entry(array, entry, max_t(int, limit.min, array->slots.cursor), limit.max + 1, flags);
  if (found >= 0) *index = found;
  return min(found, 0);
}

int xa_insert(struct xarray* array, unsigned long index, void* entry, gfp_t flags) {
  fabscope_limit_if(index >= INT_MAX, "an index of an xarray from INT_MAX on");
  return min(add_entry(array, entry, index, index + 1, flags), 0);
}

void* xa_store(struct xarray* array, unsigned long index, void* entry, gfp_t flags) {
  if (!entry) return xa_erase(array, index);
  for (;;) {
    const int error = xa_insert(array, index, entry, flags);
    if (error != -EBUSY) return ERR_PTR(error);
    struct fabscope_slot* slot = *slot_from(&array->slots, index);
    if (!slot || slot->id != index) continue;
    swap(slot->pointer, entry);
    return entry;
  }
}

static struct rb_node* leftmost(struct rb_node* node) {
  while (node && node->rb_left) node = node->rb_left;
  return node;
}

struct rb_node* rb_first(const struct rb_root* root) { return leftmost(root->rb_node); }

struct rb_node* rb_next(const struct rb_node* node) {
  if (node->rb_right) return leftmost(node->rb_right);
  while (node->parent && node->parent->rb_right == node) node = node->parent;
  return node->parent;
}

void rb_erase(struct rb_node* node, struct rb_root* root) {
  struct rb_node* parent = node->parent;
  struct rb_node* heir = node->rb_right ?: node->rb_left;
  if (node->rb_left && node->rb_right) {
    node->rb_left->parent = leftmost(node->rb_right);
    node->rb_left->parent->rb_left = node->rb_left;
  }
  if (heir) heir->parent = parent;
  *(!parent                   ? &root->rb_node
    : parent->rb_left == node ? &parent->rb_left
                              : &parent->rb_right) = heir;
}

static void swap_bytes(void* a, void* b, int size) {
  for (int index = 0; index < size; ++index) swap(((u8*)a)[index], ((u8*)b)[index]);
}

// Shell's sort.
void sort(void* items, size_t count, size_t size, int (*compare)(const void*, const void*),
          void (*exchange)(void*, void*, int)) {
  for (size_t gap = count / 2; gap != 0; gap /= 2)
    for (size_t end = gap; end < count; ++end)
      for (size_t index = end; index >= gap; index -= gap) {
        void* later = items + index * size;
        if (compare(later - gap * size, later) <= 0) break;
        (exchange ?: swap_bytes)(later - gap * size, later, (int)size);
      }
}
