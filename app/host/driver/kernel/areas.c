// The areas of a process's addresses that map a file.

#include "internal.h"

static LIST_HEAD(areas);

bool pat_enabled(void) { return true; }
void vm_flags_set(struct vm_area_struct* area, vm_flags_t flags) { area->vm_flags |= flags; }
void vm_flags_clear(struct vm_area_struct* area, vm_flags_t flags) { area->vm_flags &= ~flags; }

struct vm_area_struct* find_vma(struct mm_struct* addresses, unsigned long address) {
  struct vm_area_struct *area, *first = NULL;
  u8 byte;
  fabscope_made_up_if(fabscope_ask(FABSCOPE_COPY, &byte, address, 1, false) == 0,
                      "find_vma and vma_lookup know no area for a user's buffer");
  list_for_each_entry(area, &areas, all_areas) {
    if (area->vm_mm == addresses && address < area->vm_end &&
        (!first || area->vm_end < first->vm_end))
      first = area;
  }
  return first;
}

struct vm_area_struct* vma_lookup(struct mm_struct* addresses, unsigned long address) {
  struct vm_area_struct* area = find_vma(addresses, address);
  return area && area->vm_start <= address ? area : NULL;
}

int remap_pfn_range(struct vm_area_struct* area, unsigned long address, unsigned long frame,
                    unsigned long size, pgprot_t protection) {
  size = PAGE_ALIGN(size);
  if (fabscope_warn_if(address < area->vm_start || address > area->vm_end ||
                           size > area->vm_end - address || !PAGE_ALIGNED(address),
                       "remap_pfn_range is given addresses outside its area"))
    return -EINVAL;
  area->vm_flags |= VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP;
  return (int)fabscope_ask(FABSCOPE_MAP, area, address, PFN_PHYS(frame), size, false);
}

int vm_iomap_memory(struct vm_area_struct* area, phys_addr_t start, unsigned long size) {
  if (area->vm_pgoff + vma_pages(area) > PFN_UP(offset_in_page(start) + size)) return -EINVAL;
  return remap_pfn_range(area, area->vm_start, PFN_DOWN(start) + area->vm_pgoff,
                         area->vm_end - area->vm_start, area->vm_page_prot);
}

vm_fault_t vmf_insert_pfn(struct vm_area_struct* area, unsigned long address, unsigned long frame) {
  return remap_pfn_range(area, address & PAGE_MASK, frame, PAGE_SIZE, area->vm_page_prot) == 0
             ? VM_FAULT_NOPAGE
             : VM_FAULT_SIGBUS;
}

void zap_vma_ptes(struct vm_area_struct* area, unsigned long address, unsigned long size) {
  if (address >= area->vm_start && address + size <= area->vm_end)
    fabscope_ask(FABSCOPE_UNMAP, area, address, size);
}

void unmap_mapping_range(struct address_space* mapping, loff_t start, loff_t size,
                         int even_copies) {
  fabscope_might_sleep("unmap_mapping_range");
  fabscope_switch();
  fabscope_check(mapping, sizeof(*mapping), false);
  const pgoff_t first = PFN_DOWN((u64)start);
  const pgoff_t end = size == 0 ? ULONG_MAX : first + PFN_UP((u64)size);
  struct vm_area_struct* area;
  list_for_each_entry(area, &areas, all_areas) {
    const pgoff_t from = max(first, area->vm_pgoff);
    const pgoff_t to = min(end, area->vm_pgoff + vma_pages(area));
    if (area->vm_file->f_mapping == mapping && from < to)
      zap_vma_ptes(area, area->vm_start + PFN_PHYS(from - area->vm_pgoff), PFN_PHYS(to - from));
  }
}

static struct vm_area_struct* add_area(struct vm_area_struct wanted) {
  struct vm_area_struct* area = fabscope_own(struct vm_area_struct, "vma");
  *area = wanted;
  get_file(area->vm_file);
  list_add_tail(&area->all_areas, &areas);
  return area;
}

/// Also releases the lock on its process's addresses, before the file can be released.
static void remove_area(struct vm_area_struct* area, bool closes) {
  struct file* file = area->vm_file;
  struct mm_struct* addresses = area->vm_mm;
  fabscope_ask(FABSCOPE_UNMAP, area, 0, ULONG_MAX);
  list_del(&area->all_areas);
  if (closes && area->vm_ops && area->vm_ops->close) area->vm_ops->close(area);
  fabscope_disown(area);
  mmap_write_unlock(addresses);
  fput(file);
}

long fabscope_mmap(struct file* file, unsigned long start, unsigned long size, pgoff_t offset) {
  if (!file->f_op->mmap) return -ENODEV;
  struct vm_area_struct* area = add_area((struct vm_area_struct){
      start, start + size, offset,
      VM_READ | VM_WRITE | VM_SHARED | VM_MAYREAD | VM_MAYWRITE | VM_MAYSHARE, PAGE_SHARED,
      fabscope_addresses_of(fabscope_module.process), .vm_file = file});
  mmap_write_lock(area->vm_mm);
  const int result = file->f_op->mmap(file, area);
  if (result != 0) {
    remove_area(area, false);
    return result < 0 ? result : -EINVAL;
  }
  mmap_write_unlock(area->vm_mm);
  return (long)area;
}

void fabscope_munmap(struct vm_area_struct* area) {
  mmap_write_lock(area->vm_mm);
  remove_area(area, true);
}

long fabscope_fork_area(struct vm_area_struct* area, unsigned long process) {
  if (area->vm_flags & VM_DONTCOPY) return 0;
  struct vm_area_struct* copy = add_area(*area);
  copy->vm_mm = fabscope_addresses_of(process);
  fabscope_ask(FABSCOPE_MAP_ALIKE, area, copy);
  if (copy->vm_ops && copy->vm_ops->open) copy->vm_ops->open(copy);
  return (long)copy;
}

static bool is_listed(const struct vm_area_struct* wanted) {
  const struct vm_area_struct* area;
  list_for_each_entry(area, &areas, all_areas) {
    if (area == wanted) return true;
  }
  return false;
}

static bool reaches_page(struct vm_area_struct* area, unsigned long offset, bool writes) {
  if (offset >= area->vm_end - area->vm_start) return false;
  struct vm_fault fault = {area, (area->vm_start + offset) & PAGE_MASK,
                           area->vm_pgoff + PFN_DOWN(offset), writes ? FAULT_FLAG_WRITE : 0};
  if (fabscope_ask(FABSCOPE_BUS_ADDRESS, area, fault.address) != -1) return true;
  return area->vm_ops && area->vm_ops->fault &&
         !(area->vm_ops->fault(&fault) & (VM_FAULT_SIGBUS | VM_FAULT_OOM));
}

long fabscope_touch(struct vm_area_struct* area, unsigned long offset, bool writes) {
  struct mm_struct* addresses = area->vm_mm;
  mmap_read_lock(addresses);
  // Another thread may have unmapped it before the lock was had.
  const bool reached = is_listed(area) && reaches_page(area, offset, writes);
  mmap_read_unlock(addresses);
  return reached ? 0 : -EFAULT;
}
