#include "core/transports/mlx5/rules/logged_error.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "core/logs/log_tracer.h"
#include "core/transports/mlx5/wire/descriptors.h"

namespace fabscope::mlx5::logged {
namespace {

constexpr auto advice_by_status = std::to_array<NamedValue>({
    {1, "A message was longer than its receive buffer, or than the queue allows."},
    {2, "The device found the WQE malformed for this queue pair."},
    {4, "Check that the buffer lies in a memory region that is still registered, with that lkey."},
    {6, "Check the memory registration or window that the WQE changes."},
    {7, "The peer answered with an opcode that does not fit the request."},
    {8, "Check the access rights of the memory region that the peer wrote to."},
    {9, "The peer refused the request: check its receive size and its queue pair's access flags."},
    {10,
     "The peer refused the address or rkey: check that its memory region is still registered, "
     "covers the range and allows the access."},
    {11, "The request failed at the peer: its log has the cause."},
    {12,
     "The peer stopped answering: see whether its process died first, then check the path, the "
     "GID and the MTU."},
    {13, "The peer had no receive buffer posted."},
});

constexpr std::array own_fields{
    line,           opcode, qpn, syndrome,       vendor_syndrome,  status,
    command_opcode, op_mod, pid, command_status, command_syndrome, gpu};

void decode_as(const Event& event, Fields& fields) {
  static const std::vector<Layout> layouts = [] {
    std::vector<Layout> all = descriptor_layouts();
    all.push_back(nccl_layout());
    return all;
  }();
  if (const Layout* layout = find_layout(layouts, event.layout))
    layout->decode(event.bytes, fields);
}

}  // namespace

Error::Error(Kind kind, const Event& event)
    : evidence{event.seq, event.object},
      actor(event.actor),
      peer_host(static_cast<ObjectId>(event.value(peer.name).value_or(0))),
      kind_(kind),
      name_(event.name),
      byte_count_(event.bytes.size()) {
  // The event's own names do not outlive it.
  for (const FieldSpec& field : own_fields)
    if (const auto value = event.value(field.name))
      fields_.push_back({field.name, field.format, *value});
  decode_as(event, fields_);
}

void Error::add_wqe(const Event& event) { decode_as(event, fields_); }

const Field* Error::find(std::string_view name) const {
  return element_or_null(fields_, name, &Field::name);
}

std::optional<std::uint64_t> Error::number(std::string_view name) const {
  const Field* field = find(name);
  return field == nullptr ? std::nullopt : std::optional(field->number);
}

bool Error::is_flush() const {
  return number(status.name) == cqe::find_syndrome(cqe::flush_error).verbs_status;
}

bool Error::is_query() const {
  return is_command() && is_refused_query(name_, number(command_status.name).value_or(0));
}

std::string Error::address(const BitField& field) const {
  const Field* found = find(field.name);
  return found == nullptr ? "" : without_mapping(found->text);
}

std::string Error::place(const State& state) const {
  if (is_from_nccl())
    return fmt::format("{} <-> {}", state.name(actor),
                       peer_host == ObjectId::none ? "an unnamed peer" : state.name(peer_host));
  std::string text = state.name(evidence.object);
  if (const auto queue = number(qpn.name)) text = fmt::format("QP {:#x} of {}", *queue, text);
  const Object* device = state.find(evidence.object);
  const std::string host = device == nullptr ? "" : state.name(device->parent);
  return host.empty() || host == unnamed_host ? text : fmt::format("{} on {}", text, host);
}

std::string Error::cause() const {
  const auto code = number(status.name);
  if (!code) return "an error completion";
  const auto* known = std::ranges::find(cqe::syndromes, *code, &cqe::Syndrome::verbs_status);
  const cqe::Syndrome general = cqe::find_syndrome(0);
  const std::string_view unknown =
      *code == general.verbs_status ? general.text : "an error completion";
  std::string text =
      fmt::format("{} (status {}", known == cqe::syndromes.end() ? unknown : known->text, *code);
  if (const auto value = number(syndrome.name)) {
    text += fmt::format(", syndrome {:#x}", *value);
    if (known != cqe::syndromes.end()) text += ' ' + boost::to_upper_copy(std::string(known->name));
  }
  return text + ')';
}

std::string Error::describe(const State& state) const {
  if (!is_command()) return is_from_nccl() ? describe_nccl(state) : describe_cqe(state);
  const std::size_t colon = std::min(name_.find(':'), name_.size());
  return fmt::format(
      "{}: the firmware command {} ({:#x}, op_mod {:#x}) failed with status {:#x}{}; its syndrome "
      "{:#x} is a firmware code, which has nothing to do with those of completions",
      place(state), name_.substr(0, colon), number(command_opcode.name).value_or(0),
      number(op_mod.name).value_or(0), number(command_status.name).value_or(0), name_.substr(colon),
      number(command_syndrome.name).value_or(0));
}

std::string Error::describe_cqe(const State& state) const {
  std::string text = fmt::format("{}: {}", place(state), cause());
  if (const auto side = number(opcode.name); side && cqe::is_error(*side))
    text += *side == cqe::request_error ? " in a request (REQ_ERR)" : " in a receive (RESP_ERR)";
  if (const Field* verb = find(cqe::wqe_opcode.name); verb != nullptr && !verb->text.empty())
    text += ", " + boost::to_upper_copy(verb->text);
  if (const auto counter = number(cqe::wqe_counter.name))
    text += fmt::format(", WQE counter {:#x}", *counter);
  if (const auto vendor = number(vendor_syndrome.name))
    text += fmt::format(", vendor syndrome {:#x}", *vendor);
  if (const auto start = number(data_segment::address.name))
    text += fmt::format("; its WQE has {} bytes at {:#x} with lkey {:#x}",
                        number(data_segment::byte_count.name).value_or(0), *start,
                        number(data_segment::lkey.name).value_or(0));
  if (byte_count_ != 0 && byte_count_ < cqe::size)
    text += "; the dump is incomplete, but has the row with the error";
  if (!number(status.name)) text += "; the dump is incomplete, and lacks the row with the error";
  return text;
}

std::string Error::describe_nccl(const State& state) const {
  std::string text = fmt::format("{}: NCCL got {}", place(state), cause());
  if (const auto vendor = number(vendor_syndrome.name))
    text += fmt::format(", vendor error {0} ({0:#x})", *vendor);
  if (evidence.object != actor) text += ", on " + state.name(evidence.object);
  if (const std::string socket = address(nccl::peer);
      !socket.empty() && socket != state.name(peer_host))
    text += ", from peer " + socket;
  const Field* local = find(nccl::local_gid.name);
  const Field* remote = find(nccl::remote_gid.name);
  if (local != nullptr) text += ", local GID " + local->text;
  if (remote != nullptr) text += ", remote GID " + remote->text;
  return text;
}

std::string_view Error::advice() const {
  return label_from<advice_by_status>(number(status.name).value_or(0));
}

}  // namespace fabscope::mlx5::logged
