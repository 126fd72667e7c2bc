// Posts. One that the machine is sure to accept does not wait for its answer.

#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>

#include "app/host/libraries/client/watchpoints.h"
#include "app/host/libraries/libibverbs/queue_pair.h"
#include "app/host/libraries/libibverbs/waiting.h"
#include "core/base/lookup.h"
#include "core/transports/verbs/wire/post_checks.h"

namespace fabscope::ibverbs {
namespace {

using verbs::Sge;

std::vector<Sge> sges_of(const ibv_sge* list, std::int64_t count) {
  // Enough for the machine to refuse it, and for any inline data.
  constexpr std::int64_t most = verbs::limit::inline_size + 1;
  std::vector<Sge> sges(number(std::clamp<std::int64_t>(count, 0, most)));
  for (Sge& sge : sges) {
    sge = {.address = list->addr, .length = list->length, .key = verbs::Key{list->lkey}};
    ++list;
  }
  return sges;
}

/// `is_valid` says that only a full queue would have the machine refuse it.
int post(WorkQueue& queue, wire::Message message, bool is_valid, std::size_t batch_size = 1) {
  note_activity();
  const bool has_room = queue.used++ + batch_size <= queue.limits.depth;
  if (is_valid && has_room && client::call_ahead(message)) return 0;
  const std::int64_t result = client::exchange(std::move(message)).result;
  if (result != 0) --queue.used;
  return error_of(result);
}

/// Of the bytes as they are now, so that the machine can tell if they change before it reads them.
/// Nothing unless they are registered, and still mapped.
std::optional<verbs::Checksums> checksums_of(Context& context, std::span<const Sge> sges) {
  // To read them is no use by the program. The post that follows begins the watch again.
  client::watch({});
  verbs::Checksums checksums;
  for (const Sge& sge : sges) {
    if (sge.length == 0) continue;
    std::unique_lock lock(context.mutex);
    const Region* region = entry_or(context.regions, sge.key);
    const std::uint64_t offset = region == nullptr ? 0 : sge.address - region->iova;
    if (region == nullptr || offset > region->length || sge.length > region->length - offset)
      return std::nullopt;
    const std::uint64_t start = number(region->addr) + offset;
    lock.unlock();
    const std::uint64_t page = start & -number(getpagesize());
    if (msync(pointer(page), start - page + sge.length, MS_ASYNC) != 0) return std::nullopt;
    checksums.add({static_cast<const std::uint8_t*>(pointer(start)), sge.length},
                  [](ByteView bytes, std::uint32_t sum) {
                    return libdeflate_crc32(sum, bytes.data(), bytes.size());
                  });
  }
  return checksums;
}

std::string copy_inline(std::span<const Sge> sges) {
  std::string data;
  if (verbs::total_length(sges) > verbs::limit::inline_size) return data;
  for (const Sge& sge : sges)
    data.append(static_cast<const char*>(pointer(sge.address)), sge.length);
  return data;
}

bool is_valid(const QueuePair& pair, const SendPost& send) {
  return !verbs::check_send(static_cast<verbs::QpType>(pair.qp_base.qp_type),
                            static_cast<verbs::QpState>(pair.qp_base.state), pair.sends->limits,
                            send.request, send.sges);
}

/// The queue pair's lock is held.
int post_one_send(QueuePair& pair, SendPost send, std::size_t batch_size = 1) {
  calls::PostSend head{.object = id_of(&pair.qp_base), .batch_size = batch_size};
  wire::Message message{std::string(calls::PostSend::name)};
  if (send.request.is_inline()) {
    message.bytes = send.inline_data ? std::move(*send.inline_data) : copy_inline(send.sges);
  } else if (!verbs::takes_answer(send.request.opcode)) {
    if (const auto checksums = checksums_of(own(pair.qp_base.context), send.sges)) {
      head.has_checksum = true;
      head.checksum = checksums->whole;
      head.checksum_before_marker = checksums->before_marker;
    }
  }
  constexpr std::size_t usual_value_count = 24;
  message.values.numbers.reserve(usual_value_count);
  message.values.append(head);
  message.values.append(send.request);
  for (const Sge& sge : send.sges) message.values.append(sge);
  const int error = post(*pair.sends, std::move(message), is_valid(pair, send), batch_size);
  if (!send.request.is_inline()) note_post();
  return error;
}

verbs::SendRequest request_of(const ibv_send_wr& given, ibv_qp_type type) {
  verbs::SendRequest request{.id = given.wr_id, .flags = given.send_flags};
  request.opcode.bits = given.opcode;
  if (given.opcode == IBV_WR_SEND_WITH_IMM || given.opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
    request.immediate = be32toh(given.imm_data);
  const auto& target = given.wr;
  const bool sends = given.opcode == IBV_WR_SEND || given.opcode == IBV_WR_SEND_WITH_IMM;
  if (type == IBV_QPT_UD && sends) {
    request.address_handle = id_of(target.ud.ah);
    request.remote_qpn = verbs::Qpn{target.ud.remote_qpn};
    request.remote_qkey = target.ud.remote_qkey;
  } else if (given.opcode > IBV_WR_RDMA_READ) {
    request.remote_address = target.atomic.remote_addr;
    request.remote_key = verbs::Key{target.atomic.rkey};
    request.compare_add = target.atomic.compare_add;
    if (given.opcode == IBV_WR_ATOMIC_CMP_AND_SWP) request.swap = target.atomic.swap;
  } else if (!sends) {
    request.remote_address = target.rdma.remote_addr;
    request.remote_key = verbs::Key{target.rdma.rkey};
  }
  return request;
}

/// Stops at the first that fails.
template <class Request>
int post_each(Request* list, Request** refused, auto post_one) {
  for (; list != nullptr; list = list->next)
    if (const int error = post_one(*list)) {
      if (refused != nullptr) *refused = list;
      return error;
    }
  return 0;
}

template <class Call>
int post_receive(WorkQueue& queue, ObjectId object, const ibv_recv_wr& given, bool is_open) {
  const std::vector<Sge> sges = sges_of(given.sg_list, given.num_sge);
  return post(queue, client::message_for(Call{.object = object, .id = given.wr_id}, sges),
              is_open && !verbs::check_sge_count(queue.limits, given.wr_id, sges.size()));
}

verbs::SendRequest& begin_request(ibv_qp_ex* pair, verbs::Opcode opcode, std::uint32_t key = 0,
                                  std::uint64_t address = 0) {
  return own(pair)
      .batch
      .emplace_back(verbs::SendRequest{.id = pair->wr_id,
                                       .opcode = opcode,
                                       .flags = pair->wr_flags & ~verbs::send_flag::inlined,
                                       .remote_address = address,
                                       .remote_key = verbs::Key{key}})
      .request;
}

void set_inline_data(ibv_qp_ex* pair, std::size_t count, const ibv_data_buf* buffers) {
  SendPost& send = own(pair).batch.back();
  send.request.flags = send.request.flags | verbs::send_flag::inlined;
  for (const ibv_data_buf& it : std::span(buffers, count))
    send.sges.push_back(
        {.address = number(it.addr), .length = static_cast<std::uint32_t>(it.length)});
  send.inline_data = copy_inline(send.sges);
}

/// Either all are posted or none is.
int complete_batch(ibv_qp_ex* handle) {
  QueuePair& pair = own(handle);
  const std::unique_lock lock(pair.posting, std::adopt_lock);
  std::vector<SendPost> batch = std::exchange(pair.batch, {});
  for (const SendPost& send : batch)
    if (!is_valid(pair, send)) return post_one_send(pair, send);
  for (std::size_t left = batch.size(); SendPost & send : batch)
    if (const int error = post_one_send(pair, std::move(send), left--)) return error;
  return 0;
}

}  // namespace

void offer_posting(Context& context) {
  ibv_context_ops& table = context.context.ops;
  table.post_send = [](ibv_qp* handle, ibv_send_wr* list, ibv_send_wr** refused) {
    const std::scoped_lock lock(own(handle).posting);
    return post_each(list, refused, [&](const ibv_send_wr& it) {
      return post_one_send(own(handle),
                           {request_of(it, handle->qp_type), sges_of(it.sg_list, it.num_sge)});
    });
  };
  table.post_recv = [](ibv_qp* handle, ibv_recv_wr* list, ibv_recv_wr** refused) {
    const std::scoped_lock lock(own(handle).posting);
    return post_each(list, refused, [&](const ibv_recv_wr& it) {
      return post_receive<calls::PostReceive>(*own(handle).receives, id_of(handle), it,
                                              handle->state != IBV_QPS_RESET);
    });
  };
  table.post_srq_recv = [](ibv_srq* handle, ibv_recv_wr* list, ibv_recv_wr** refused) {
    return post_each(list, refused, [&](const ibv_recv_wr& it) {
      return post_receive<calls::PostSrqReceive>(
          *static_cast<SharedReceiveQueue*>(handle)->receives, id_of(handle), it, true);
    });
  };
}

void offer_builders(ibv_qp_ex& pair) {
  using enum verbs::Opcode;
  pair.wr_start = [](ibv_qp_ex* it) { own(it).posting.lock(); };
  pair.wr_complete = complete_batch;
  pair.wr_abort = [](ibv_qp_ex* it) {
    own(it).batch.clear();
    own(it).posting.unlock();
  };
  pair.wr_send = [](ibv_qp_ex* it) { begin_request(it, send); };
  pair.wr_send_imm = [](ibv_qp_ex* it, __be32 data) {
    begin_request(it, send_imm).immediate = be32toh(data);
  };
  pair.wr_rdma_write = [](ibv_qp_ex* it, auto... target) { begin_request(it, write, target...); };
  pair.wr_rdma_read = [](ibv_qp_ex* it, auto... target) { begin_request(it, read, target...); };
  pair.wr_rdma_write_imm = [](ibv_qp_ex* it, std::uint32_t key, std::uint64_t at, __be32 data) {
    begin_request(it, write_imm, key, at).immediate = be32toh(data);
  };
  pair.wr_atomic_fetch_add = [](ibv_qp_ex* it, std::uint32_t key, std::uint64_t at,
                                std::uint64_t add) {
    begin_request(it, fetch_add, key, at).compare_add = add;
  };
  pair.wr_atomic_cmp_swp = [](ibv_qp_ex* it, std::uint32_t key, std::uint64_t at,
                              std::uint64_t compare, std::uint64_t swap) {
    verbs::SendRequest& request = begin_request(it, compare_swap, key, at);
    request.compare_add = compare;
    request.swap = swap;
  };
  pair.wr_set_ud_addr = [](ibv_qp_ex* it, ibv_ah* handle, std::uint32_t qpn, std::uint32_t qkey) {
    verbs::SendRequest& request = own(it).batch.back().request;
    request.address_handle = id_of(handle);
    request.remote_qpn = verbs::Qpn{qpn};
    request.remote_qkey = qkey;
  };
  pair.wr_set_sge_list = [](ibv_qp_ex* it, std::size_t count, const ibv_sge* list) {
    own(it).batch.back().sges = sges_of(list, static_cast<std::int64_t>(count));
  };
  pair.wr_set_sge = [](ibv_qp_ex* it, std::uint32_t key, std::uint64_t at, std::uint32_t size) {
    own(it).batch.back().sges = {{.address = at, .length = size, .key = verbs::Key{key}}};
  };
  pair.wr_set_inline_data_list = set_inline_data;
  pair.wr_set_inline_data = [](ibv_qp_ex* it, void* address, std::size_t size) {
    const ibv_data_buf buffer{address, size};
    set_inline_data(it, 1, &buffer);
  };
}

}  // namespace fabscope::ibverbs
