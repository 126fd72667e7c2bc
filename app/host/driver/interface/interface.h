#pragma once

// What a driver's sources say of how programs call it. `driver build` stores that with the module.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace fabscope::driver {

/// What a driver does with a value that a program gives it. These only steer a search.
struct Hints {
  enum class Use : std::uint8_t {
    gpu_address,
    gpu_size,
    gpu_token,   ///< Or the number of an address space. Both are 0 in today's programs.
    buffer,      ///< An address of the program's.
    descriptor,  ///< Of a dma-buf.
    key,         ///< It looks something up by it.
    quantity,    ///< It counts, calculates or orders with it.
    pages,       ///< It counts pages with it, and not bytes.
    output,      ///< It sets it, for the program to read.
  };

  std::set<Use> uses;
  std::set<std::uint64_t> constants;  ///< Those that it compares it with, and their neighbours.

  [[nodiscard]] bool has(Use use) const { return uses.contains(use); }
};

/// A member of a command's structure. Those of an inner structure are named "outer_inner".
struct CommandField {
  std::string name;
  std::string type;  ///< As a scenario writes it.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  ///< Of one element.
  std::uint64_t count = 1;
  Hints hints;
  std::string points_to;  ///< The name of one of the interface's structures, if it does.
};

struct Command {
  std::string name;
  std::uint32_t number = 0;
  bool is_handled = false;  ///< The driver was seen to tell it from others.
  bool is_copied = false;   ///< It was seen to take the argument for an address.
  std::vector<CommandField> fields;
  Hints argument;

  /// As a scenario has it.
  [[nodiscard]] std::string declaration() const;
};

struct Interface {
  enum class Trait : std::uint8_t {
    mmap,
    read,
    write,
    poll,
    interrupts,
    waits_for_interrupts,  ///< A handler wakes something, or has that done later.
    pins,
    peer_memory,
    dma_buf,
  };

  /// If it has an ioctl, the last is a number that it does not tell from others.
  std::vector<Command> commands;
  /// Those that members point to. They have only names and fields.
  std::vector<Command> structures;
  std::set<Trait> traits;
  /// The parameters that choose between ways, with their values other than the default.
  std::map<std::string, std::set<std::uint64_t>> switches;
  Hints page_offset;            ///< Of a mapping.
  std::set<std::string> words;  ///< That it compares texts with.
  /// The functions with a loop that only a device may be able to end.
  std::set<std::string> polling_functions;

  [[nodiscard]] bool has(Trait trait) const { return traits.contains(trait); }
  [[nodiscard]] bool uses_gpu() const {
    return has(Trait::pins) || has(Trait::peer_memory) || has(Trait::dma_buf);
  }

  /// One line, which `from_text` reads. That throws InputError.
  [[nodiscard]] std::string text() const;
  static Interface from_text(std::string_view text);
};

}  // namespace fabscope::driver
