// A small RoCEv2 responder with one queue pair: WRITE, READ, fetch-and-add and ARP, over IPv4.
// It takes a byte in each cycle, and deals with one frame at a time. It is written to be read, and
// not to be fast.
module responder #(
    parameter [47:0] MAC = 48'h02_00_00_00_00_64,
    parameter [31:0] IP = {8'd192, 8'd0, 8'd2, 8'd100},
    parameter [23:0] QPN = 24'h22,
    parameter [63:0] BASE = 64'h1000_0000,
    parameter [63:0] SIZE = 64'h10_0000,
    parameter [31:0] RKEY = 32'h1234
) (
    input clock,
    // A reset starts the connection afresh, with these.
    input reset,
    input [23:0] peer_qpn,
    input [23:0] first_psn,
    input [31:0] mtu,

    input bug_pad,     // The ICRC that it sends leaves out the pad.
    input bug_icrc,    // It does not check the ICRC.
    input bug_naks,    // Each packet behind a gap draws a NAK.
    input bug_wrap,    // PSNs are compared as if they never wrapped.
    input bug_range,   // Only the start of a range is checked.
    input bug_atomic,  // A duplicate atomic is executed again.

    input rx_valid,
    input [7:0] rx_data,
    input rx_last,
    output rx_ready,
    output logic tx_valid,
    output logic [7:0] tx_data,
    output logic tx_last,

    output logic [19:0] memory_address,
    output memory_write,
    output [7:0] memory_write_data,
    input [7:0] memory_read_data
);
  localparam [7:0] WRITE_FIRST = 8'h06, WRITE_MIDDLE = 8'h07, WRITE_LAST = 8'h08, WRITE_ONLY = 8'h0a;
  localparam [7:0] READ = 8'h0c, READ_FIRST = 8'h0d, READ_MIDDLE = 8'h0e, READ_LAST = 8'h0f;
  localparam [7:0] READ_ONLY = 8'h10, ACKNOWLEDGE = 8'h11, ATOMIC_ACK = 8'h12, FETCH_ADD = 8'h14;
  localparam [7:0] ACK = 8'h1f, NAK_SEQUENCE = 8'h60, NAK_INVALID = 8'h61, NAK_ACCESS = 8'h62;
  // Offsets in a frame.
  localparam int IP_AT = 14, BTH_END = 54, HEAD = 82, MAX_FRAME = 4224;
  // After the eight bytes of ones with which an ICRC begins.
  localparam [31:0] CRC_START = 32'hdebb_20e3;

  typedef enum {RECEIVE, SORT, CHECK, DECIDE, STORE, FETCH, ADD, NEXT_RESPONSE, TRANSMIT} state_t;
  state_t state = RECEIVE;
  int at = 0, frame_size;
  logic [31:0] crc;

  logic [7:0] frame[MAX_FRAME];
  logic [HEAD*8-1:0] head;
  `define FIELD(offset, size) head[(HEAD-(offset))*8-1-:(size)*8]
  wire [47:0] source_mac = `FIELD(6, 6);
  wire is_arp_for_us = `FIELD(12, 2) == 16'h0806 && `FIELD(20, 2) == 1 && `FIELD(38, 4) == IP;
  wire is_roce_for_us = `FIELD(12, 3) == 24'h080045 && `FIELD(23, 1) == 17 && `FIELD(30, 4) == IP &&
                        `FIELD(36, 2) == 4791 && `FIELD(47, 3) == QPN;
  wire [7:0] opcode = `FIELD(42, 1), flags = `FIELD(43, 1), ack_byte = `FIELD(50, 1);
  wire [23:0] psn = `FIELD(51, 3);
  wire [63:0] address = `FIELD(54, 8), addend = `FIELD(66, 8);
  wire [31:0] length = opcode == FETCH_ADD ? 8 : `FIELD(66, 4);
  wire starts_write = opcode == WRITE_FIRST || opcode == WRITE_ONLY;
  wire goes_on = opcode == WRITE_MIDDLE || opcode == WRITE_LAST;
  wire ends_write = opcode == WRITE_LAST || opcode == WRITE_ONLY;
  wire signed [31:0] icrc_at = IP_AT + int'(`FIELD(16, 2)) - 4;
  wire signed [31:0] payload_at = starts_write ? BTH_END + 16 : BTH_END;
  wire [31:0] payload_size = icrc_at - payload_at - int'(flags[5:4]);
  wire [63:0] offset = address - BASE;
  wire is_allowed = length == 0 || (`FIELD(62, 4) == RKEY && offset < SIZE &&
                                    (bug_range || offset + 64'(length) <= SIZE));

  // The connection.
  logic [23:0] expected, msn, atomic_psn;
  logic has_failed, has_sent_nak, is_in_write, has_atomic;
  logic [31:0] write_left, read_left;
  logic [19:0] write_address;
  logic [63:0] original;
  wire [23:0] distance = psn - expected;
  wire is_duplicate = bug_wrap ? psn < expected : distance[23];
  wire [31:0] due = starts_write ? length : write_left;
  wire has_right_length = ends_write ? payload_size == due && due <= mtu
                                     : payload_size == mtu && due > mtu;

  // The frame that is being sent.
  logic [66*8-1:0] out;
  int out_head_size, out_payload_size;
  logic out_is_roce, is_first_response;
  logic [23:0] response_psn;
  state_t after_transmit;
  wire signed [31:0] out_pad_at = out_head_size + out_payload_size;
  wire signed [31:0] out_icrc_at = out_pad_at + (-out_payload_size & 3);
  wire [7:0] out_byte = at < out_head_size ? out[(66-at)*8-1-:8] : at < out_pad_at ? memory_read_data
                      : at < out_icrc_at ? 8'h00 : ~crc[7:0];
  wire [63:0] sum = original + addend;

  assign rx_ready = state == RECEIVE;
  assign memory_write = (state == STORE && at < payload_size) || (state == ADD && at < 8);
  assign memory_write_data = state == ADD ? sum[at[2:0]*8+:8] : frame[payload_at+at];

  // What a switch may change counts as all ones.
  function automatic [31:0] icrc_step(input [31:0] so_far, input int place, input [7:0] value);
    icrc_step = so_far ^ {24'b0, place inside {15, 22, 24, 25, 40, 41, 46} ? 8'hff : value};
    for (int count = 0; count < 8; count++)
      icrc_step = icrc_step >> 1 ^ (icrc_step[0] ? 32'hedb8_8320 : 0);
  endfunction

  function automatic [159:0] ip_header(input [15:0] size);
    logic [19:0] total = 0;
    ip_header = {16'h4500, size, 32'h0000_4000, 16'h4011, 16'b0, IP, `FIELD(26, 4)};
    for (int word = 0; word < 10; word++) total += 20'(ip_header[word*16+:16]);
    for (int fold = 0; fold < 2; fold++) total = 20'(total[15:0]) + 20'(total[19:16]);
    ip_header[79:64] = ~total[15:0];
  endfunction

  task automatic respond(input [7:0] code, input [23:0] number, input [7:0] syndrome,
                         input int data_size);
    int head_size = BTH_END + (code == READ_MIDDLE ? 0 : code == ATOMIC_ACK ? 12 : 4);
    logic [1:0] pad = 2'(-data_size);
    logic [15:0] size = 16'(head_size - IP_AT + data_size + int'(pad) + 4);
    out <= {source_mac, MAC, 16'h0800, ip_header(size), 16'hc000, 16'd4791, size - 16'd20, 16'b0,
            code, 2'b01, pad, 4'b0, 16'hffff, 8'b0, peer_qpn, 8'b0, number, syndrome, msn, original};
    {out_head_size, out_payload_size, out_is_roce} <= {head_size, data_size, 1'b1};
    {at, crc} <= {32'd0, CRC_START};
    state <= TRANSMIT;
    after_transmit <= RECEIVE;
  endtask

  task automatic refuse(input [7:0] syndrome);
    respond(ACKNOWLEDGE, expected, syndrome, 0);
    has_failed <= 1;
  endtask

  task automatic begin_read;
    {read_left, response_psn, is_first_response} <= {length, psn, 1'b1};
    state <= NEXT_RESPONSE;
  endtask

  task automatic take_duplicate;
    if (opcode == READ && is_allowed) begin_read();
    else if (opcode == FETCH_ADD && bug_atomic) state <= FETCH;
    else if (opcode == FETCH_ADD && has_atomic && psn == atomic_psn) respond(ATOMIC_ACK, psn, ACK, 0);
    else if ((starts_write || goes_on) && ack_byte[7]) respond(ACKNOWLEDGE, expected - 1, ACK, 0);
  endtask

  task automatic take_next;
    has_sent_nak <= 0;
    if (goes_on != is_in_write || !(goes_on || starts_write || opcode inside {READ, FETCH_ADD}))
      refuse(NAK_INVALID);
    else if (opcode == FETCH_ADD && address[2:0] != 0) refuse(NAK_INVALID);
    else if (!goes_on && !is_allowed) refuse(NAK_ACCESS);
    else if (opcode == READ) begin
      expected <= expected + (length == 0 ? 1 : 24'((length + mtu - 1) / mtu));
      msn <= msn + 1;
      begin_read();
    end else if (opcode == FETCH_ADD) begin
      {expected, msn, atomic_psn, has_atomic} <= {expected + 24'd1, msn + 24'd1, psn, 1'b1};
      state <= FETCH;
    end else if (!has_right_length) refuse(NAK_INVALID);
    else begin
      if (goes_on) memory_address <= write_address;
      if (ends_write) msn <= msn + 1;
      {expected, is_in_write, write_left} <= {expected + 24'd1, !ends_write, due - payload_size};
      state <= STORE;
    end
  endtask

  always @(posedge clock) begin
    tx_valid <= 0;
    case (state)
      RECEIVE:
      if (rx_valid) begin
        if (at < MAX_FRAME) frame[at] <= rx_data;
        if (at < HEAD) head[(HEAD-at)*8-1-:8] <= rx_data;
        {at, frame_size} <= {at + 32'd1, at + 32'd1};
        if (rx_last) state <= SORT;
      end
      SORT:
      if (is_arp_for_us) begin
        out <= {source_mac, MAC, 16'h0806, 64'h0001_0800_0604_0002, MAC, IP, `FIELD(22, 10), 192'b0};
        {at, out_head_size, out_payload_size, out_is_roce} <= {32'd0, 32'd60, 32'd0, 1'b0};
        state <= TRANSMIT;
        after_transmit <= RECEIVE;
      end else if (is_roce_for_us && !has_failed && icrc_at >= BTH_END && icrc_at + 4 <= frame_size &&
                   frame_size <= MAX_FRAME) begin
        {at, crc} <= {IP_AT, CRC_START};
        state <= CHECK;
      end else begin
        at <= 0;
        state <= RECEIVE;
      end
      CHECK:
      if (at < icrc_at) {at, crc} <= {at + 32'd1, icrc_step(crc, at, frame[at])};
      else begin
        at <= 0;
        state <= bug_icrc || ~crc == {frame[at+3], frame[at+2], frame[at+1], frame[at]} ? DECIDE : RECEIVE;
      end
      DECIDE: begin
        state <= RECEIVE;
        memory_address <= offset[19:0];
        if (is_duplicate) take_duplicate();
        else if (distance == 0) take_next();
        else if (!has_sent_nak || bug_naks) begin
          has_sent_nak <= 1;
          respond(ACKNOWLEDGE, expected, NAK_SEQUENCE, 0);
        end
      end
      STORE:
      if (at < payload_size) {at, memory_address} <= {at + 32'd1, memory_address + 20'd1};
      else begin
        {at, write_address} <= {32'd0, memory_address};
        state <= RECEIVE;
        if (ack_byte[7]) respond(ACKNOWLEDGE, psn, ACK, 0);
      end
      FETCH:
      if (at < 8) begin
        original <= {memory_read_data, original[63:8]};
        {at, memory_address} <= {at + 32'd1, memory_address + 20'd1};
      end else begin
        {at, memory_address} <= {32'd0, offset[19:0]};
        state <= ADD;
      end
      ADD:
      if (at < 8) {at, memory_address} <= {at + 32'd1, memory_address + 20'd1};
      else respond(ATOMIC_ACK, psn, ACK, 0);
      NEXT_RESPONSE: begin
        {read_left, response_psn, is_first_response} <= {read_left - mtu, response_psn + 24'd1, 1'b0};
        if (read_left <= mtu) respond(is_first_response ? READ_ONLY : READ_LAST, response_psn, ACK, read_left);
        else begin
          respond(is_first_response ? READ_FIRST : READ_MIDDLE, response_psn, ACK, mtu);
          after_transmit <= NEXT_RESPONSE;
        end
      end
      TRANSMIT: begin
        {tx_valid, tx_data, tx_last, at} <= {1'b1, out_byte, 1'b0, at + 32'd1};
        if (at >= out_head_size && at < out_pad_at) memory_address <= memory_address + 1;
        if (at >= out_icrc_at) crc <= crc >> 8;
        else if (at >= IP_AT && !(bug_pad && at >= out_pad_at)) crc <= icrc_step(crc, at, out_byte);
        if (at + 1 == out_icrc_at + (out_is_roce ? 4 : 0)) begin
          {tx_last, at} <= {1'b1, 32'd0};
          state <= after_transmit;
        end
      end
    endcase
    if (reset) begin
      {has_failed, has_sent_nak, is_in_write, has_atomic} <= 0;
      {expected, msn} <= {first_psn, 24'd0};
      // A frame that is on its way in or out is finished first.
      after_transmit <= RECEIVE;
    end
  end
endmodule
