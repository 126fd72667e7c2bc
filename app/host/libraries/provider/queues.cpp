// Completion queues and event queues.

#include <cstdio>
#include <cstring>

#include "app/host/libraries/provider/objects.h"

namespace fabscope::provider {
namespace {

struct CompletionQueue : fid_cq, Remote {
  std::size_t entry_size;
};
struct EventQueue : fid_eq, Remote {};

const char* error_text(int error, char* buffer, std::size_t size) {
  if (buffer == nullptr || size == 0) return fi_strerror(error);
  static_cast<void>(std::snprintf(buffer, size, "%s", fi_strerror(error)));
  return buffer;
}

template <class Call>
ssize_t read_completions(fid_cq* handle, void* entries, std::size_t count, fi_addr_t* sources,
                         int timeout) {
  const auto& queue = static_cast<CompletionQueue&>(*handle);
  const auto answer = call(Call{.object = queue.id, .count = count, .timeout = timeout});
  for (std::size_t index = 0; const calls::CqEntry& given : answer.entries()) {
    // The smaller formats are its beginning.
    const fi_cq_data_entry entry{pointer(given.context), given.flags, given.length};
    std::memcpy(static_cast<char*>(entries) + index * queue.entry_size, &entry, queue.entry_size);
    if (sources != nullptr) sources[index] = given.source;
    ++index;
  }
  return answer.result;
}

void completion_base_operations(fi_ops& table) {
  table.close = close_remote<CompletionQueue, fid_cq>;
}

void completion_operations(fi_ops_cq& table) {
  table.read = [](fid_cq* queue, void* entries, std::size_t count) {
    return read_completions<calls::CqRead>(queue, entries, count, nullptr, 0);
  };
  table.readfrom = [](fid_cq* queue, void* entries, std::size_t count, fi_addr_t* sources) {
    return read_completions<calls::CqReadFrom>(queue, entries, count, sources, 0);
  };
  table.sread = [](fid_cq* queue, void* entries, std::size_t count, const void* /*condition*/,
                   int timeout) {
    return read_completions<calls::CqSread>(queue, entries, count, nullptr, timeout);
  };
  table.readerr = [](fid_cq* handle, fi_cq_err_entry* entry, std::uint64_t /*flags*/) -> ssize_t {
    const auto& queue = static_cast<CompletionQueue&>(*handle);
    const auto answer = call(calls::CqReadError{.object = queue.id});
    if (answer.result != 1) return answer.result;
    entry->op_context = pointer(answer.reply().context);
    entry->flags = 0;
    entry->err = entry->prov_errno = answer.reply().error;
    if (queue.parent->api_version >= FI_VERSION(1, 5)) entry->err_data_size = 0;
    return 1;
  };
  table.strerror = [](fid_cq* /*queue*/, int error, const void* /*data*/, char* buffer,
                      std::size_t size) { return error_text(error, buffer, size); };
}

/// `Entry` has the three members that an error shares with an event.
template <class Call, class Entry>
ssize_t read_event(fid_eq* queue, Entry& entry, std::uint64_t flags, int timeout) {
  const auto answer = call(Call{.object = static_cast<EventQueue&>(*queue).id,
                                .peek = (flags & FI_PEEK) != 0,
                                .timeout = timeout});
  if (answer.result != 1) return answer.result;
  auto* insertion = static_cast<Insertion*>(pointer(answer.reply().context));
  entry.fid = insertion->vector;
  entry.context = insertion->context;
  entry.data = answer.reply().data;
  if constexpr (std::is_same_v<Entry, fi_eq_err_entry>) {
    entry.err = entry.prov_errno = answer.reply().error;
    entry.err_data_size = 0;
  } else if ((flags & FI_PEEK) == 0) {
    delete insertion;
  }
  return sizeof entry;
}

template <class Call>
ssize_t read_insertion(fid_eq* queue, std::uint32_t* event, void* entry, std::size_t size,
                       int timeout, std::uint64_t flags) {
  if (size < sizeof(fi_eq_entry)) return -FI_ETOOSMALL;
  const ssize_t result = read_event<Call>(queue, *static_cast<fi_eq_entry*>(entry), flags, timeout);
  if (result > 0) *event = FI_AV_COMPLETE;
  return result;
}

void event_base_operations(fi_ops& table) { table.close = close_remote<EventQueue, fid_eq>; }

void event_operations(fi_ops_eq& table) {
  table.read = [](fid_eq* queue, std::uint32_t* event, void* entry, std::size_t size,
                  std::uint64_t flags) {
    return read_insertion<calls::EqRead>(queue, event, entry, size, 0, flags);
  };
  table.sread = [](auto... arguments) { return read_insertion<calls::EqSread>(arguments...); };
  table.readerr = [](fid_eq* queue, fi_eq_err_entry* entry, std::uint64_t flags) {
    return read_event<calls::EqReadError>(queue, *entry, flags, 0);
  };
  table.strerror = [](fid_eq* /*queue*/, int error, const void* /*data*/, char* buffer,
                      std::size_t size) { return error_text(error, buffer, size); };
}

}  // namespace

std::uint64_t id_of(fid* handle) {
  if (handle == nullptr) return 0;
  if (handle->fclass == FI_CLASS_CQ) return own<CompletionQueue, fid_cq>(handle).id;
  if (handle->fclass == FI_CLASS_EQ) return own<EventQueue, fid_eq>(handle).id;
  return handle->fclass == FI_CLASS_AV ? id_of_vector(handle) : 0;
}

int open_completion_queue(fid_domain* domain, fi_cq_attr* attr, fid_cq** made, void* context) {
  if (attr == nullptr || made == nullptr) return -FI_EINVAL;
  const auto answer = call(calls::OpenCq{
      .size = attr->size, .format = number(attr->format), .wait = number(attr->wait_obj)});
  auto* queue =
      adopt<CompletionQueue>(answer, static_cast<Domain&>(*domain),
                             {FI_CLASS_CQ, context, table<fi_ops, completion_base_operations>()});
  if (queue == nullptr) return status_of(answer);
  queue->ops = table<fi_ops_cq, completion_operations>();
  queue->entry_size = sizeof(fi_cq_entry);
  if (attr->format == FI_CQ_FORMAT_MSG) queue->entry_size = sizeof(fi_cq_msg_entry);
  if (attr->format == FI_CQ_FORMAT_DATA) queue->entry_size = sizeof(fi_cq_data_entry);
  *made = queue;
  return 0;
}

int open_event_queue(fid_fabric* fabric, fi_eq_attr* attr, fid_eq** made, void* context) {
  if (attr == nullptr || made == nullptr) return -FI_EINVAL;
  if (attr->wait_obj != FI_WAIT_NONE && attr->wait_obj != FI_WAIT_UNSPEC) return -FI_ENOSYS;
  const auto answer = call(calls::OpenEq{});
  auto* queue = adopt<EventQueue>(answer, static_cast<Fabric&>(*fabric),
                                  {FI_CLASS_EQ, context, table<fi_ops, event_base_operations>()});
  if (queue == nullptr) return status_of(answer);
  queue->ops = table<fi_ops_eq, event_operations>();
  *made = queue;
  return 0;
}

}  // namespace fabscope::provider
