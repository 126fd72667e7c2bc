// Joins the example core to a step wire, and is its agent too.
//
//   testbench PATH [BUG...]

#include <zlib.h>

#include <cstdio>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "../fabscope_step.h"
#include "Vresponder.h"

namespace {

constexpr long long cycle_ns = 4;

Vresponder* core;
std::vector<uint8_t> memory(1 << 20);

void answer(const char* line) {
  std::istringstream words(line);
  std::string request;
  words >> request;
  std::map<std::string, uint64_t> values;
  for (std::string word; words >> word;)
    values[word.substr(0, word.find('='))] =
        strtoull(word.c_str() + word.find('=') + 1, nullptr, 0);
  if (request == "connect") {
    for (size_t index = 0; index < memory.size(); ++index) memory[index] = index % 251;
    core->peer_qpn = values["qpn"];
    core->first_psn = values["psn"];
    core->mtu = values["mtu"];
    core->reset = 1;
    printf("ok qpn=0x22 address=0x10000000 rkey=0x1234 bytes=%zu\n", memory.size());
  } else if (request == "crc" && values["offset"] + values["bytes"] <= memory.size()) {
    printf("ok crc=%lu\n", crc32(0, memory.data() + values["offset"], values["bytes"]));
  } else {
    puts("unsupported");
  }
  fflush(stdout);
}

void run_cycle(long long now_ns) {
  const int byte = core->rx_ready ? fabscope_step_take() : -1;
  core->rx_valid = byte >= 0;
  core->rx_data = byte;
  core->rx_last = byte >= 256;
  core->memory_read_data = memory[core->memory_address];
  core->clock = 0;
  core->eval();
  if (core->memory_write) memory[core->memory_address] = core->memory_write_data;
  core->clock = 1;
  core->eval();
  core->reset = 0;
  if (core->tx_valid) fabscope_step_put(core->tx_data, core->tx_last, now_ns);
}

}  // namespace

int main(int count, char** words) {
  Vresponder design;
  core = &design;
  const std::map<std::string, CData*> bugs{
      {"pad", &design.bug_pad},   {"icrc", &design.bug_icrc},   {"naks", &design.bug_naks},
      {"wrap", &design.bug_wrap}, {"range", &design.bug_range}, {"atomic", &design.bug_atomic}};
  for (int index = 2; index < count; ++index) {
    if (bugs.count(words[index]) == 0) return fprintf(stderr, "no bug '%s'\n", words[index]), 2;
    *bugs.at(words[index]) = 1;
  }
  if (count < 2 || !fabscope_step_open(words[1]))
    return fputs("cannot reach Fabscope\n", stderr), 2;
  // Until an agent's request says otherwise, it is connected to a scenario's first queue pair.
  design.peer_qpn = 0x111;
  design.mtu = 1024;
  design.reset = 1;
  fabscope_step_on_line(answer);
  for (long long now_ns = 0; fabscope_step_sync(now_ns); now_ns += cycle_ns) run_cycle(now_ns);
  design.final();
}
