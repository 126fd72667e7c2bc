#include "core/transports/mlx5/wire/commands.h"

#include <algorithm>
#include <cerrno>

namespace fabscope::mlx5 {
namespace {

struct CommandInfo {
  Command command;
  std::string_view name;
  std::size_t context_size = 0;
  Header context;
};

constexpr auto command_table = std::to_array<CommandInfo>({
    {Command::create_mkey, "create_mkey", mkc::size, mkc::fields},
    {Command::destroy_mkey, "destroy_mkey"},
    {Command::create_cq, "create_cq", cqc::size, cqc::fields},
    {Command::destroy_cq, "destroy_cq"},
    {Command::create_qp, "create_qp", qpc::size, qpc::create_fields},
    {Command::destroy_qp, "destroy_qp"},
    {Command::rst2init_qp, "rst2init_qp", qpc::size, qpc::init_fields},
    {Command::init2rtr_qp, "init2rtr_qp", qpc::size, qpc::rtr_fields},
    {Command::rtr2rts_qp, "rtr2rts_qp", qpc::size, qpc::rts_fields},
    {Command{0x507}, "2err_qp"},
    {Command::reset_qp, "2rst_qp"},
    {Command::query_vport, "query_nic_vport_context"},
    {Command::modify_vport, "modify_nic_vport_context", vport::size,
     Header(vport::fields).first(1)},
    {Command::set_roce_address, "set_roce_address", roce_address::size, roce_address::fields},
    {Command::alloc_pd, "alloc_pd"},
    {Command::dealloc_pd, "dealloc_pd"},
    {Command::alloc_uar, "alloc_uar"},
    {Command::dealloc_uar, "dealloc_uar"},
    {Command::fpga_create_qp, "fpga_create_qp", fpga_qpc::size, fpga_qpc::fields},
    {Command::fpga_modify_qp, "fpga_modify_qp", fpga_qpc::size, fpga_qpc::fields},
    {Command{0x962}, "fpga_query_qp"},
    {Command::fpga_destroy_qp, "fpga_destroy_qp"},
    {Command{0x964}, "fpga_query_qp_counters"},
});

CommandInfo command_info(std::uint64_t opcode) {
  const auto* found = std::ranges::find_if(
      command_table, [&](const CommandInfo& it) { return raw(it.command) == opcode; });
  return found == command_table.end() ? CommandInfo{static_cast<Command>(opcode)} : *found;
}

constexpr auto input_headers = std::to_array<Header>(
    {mailbox::input_fields, mkc::fields, cqc::fields, qpc::create_fields, qpc::init_fields,
     qpc::rtr_fields, qpc::rts_fields, vport::fields, roce_address::fields, fpga_qpc::fields});
constexpr auto output_headers =
    std::to_array<Header>({mailbox::output_fields, vport::fields, fpga_qpc::fields});
constexpr std::string_view too_short = "a mailbox has at least 16 bytes";

std::string_view decode_input(ByteView bytes, Fields& fields) {
  decode_header(mailbox::input_fields, bytes, 0, fields);
  if (bytes.size() < mailbox::header_size) return too_short;
  decode_header(command_info(mailbox::opcode.get(bytes)).context, bytes, mailbox::header_size,
                fields);
  return {};
}

std::string_view decode_output(ByteView bytes, Fields& fields) {
  decode_header(mailbox::output_fields, bytes, 0, fields);
  if (bytes.size() < mailbox::header_size) return too_short;
  // A reply does not repeat the opcode, but only two have a context.
  const std::size_t context_size = bytes.size() - mailbox::header_size;
  if (context_size == vport::size)
    decode_header(vport::fields, bytes, mailbox::header_size, fields);
  if (context_size == fpga_qpc::size)
    decode_header(fpga_qpc::fields, bytes, mailbox::header_size, fields);
  return {};
}

}  // namespace

int errno_for(FirmwareStatus status) {
  switch (raw(status)) {
    case 0x00: return 0;
    case 0x02:
    case 0x03:
    case 0x05:
    case 0x09:
    case 0x0a:
    case 0x10:
    case 0x30:
    case 0x40: return -EINVAL;
    case 0x06: return -EBUSY;
    case 0x08: return -ENOMEM;
    case 0x07:
    case 0x0f: return -EAGAIN;
    default: return -EIO;
  }
}

std::string_view command_name(std::uint64_t opcode) { return command_info(opcode).name; }

Mailbox::Mailbox(Command command, std::uint32_t number)
    : bytes_(mailbox::header_size + command_info(raw(command)).context_size) {
  mailbox::opcode.set(bytes_, raw(command));
  mailbox::number.set(bytes_, number);
}

Mailbox::Mailbox(ByteView bytes) : bytes_(bytes.begin(), bytes.end()) {}

Mailbox::Mailbox(FirmwareStatus status, std::uint32_t number, ByteView context)
    : bytes_(mailbox::header_size + context.size()) {
  mailbox::status.set(bytes_, raw(status));
  mailbox::number.set(bytes_, number);
  copy_bytes(context, this->context());
}

std::vector<Layout> command_layouts() {
  return {{mailbox::input_layout, "A firmware command", decode_input, input_headers,
           "cmd.opcode cmd.number"},
          {mailbox::output_layout, "The firmware's reply", decode_output, output_headers,
           "cmd.status cmd.number"}};
}

}  // namespace fabscope::mlx5
