#include "app/host/driver/compile/module_file.h"

#include <xxhash.h>

#include "app/host/driver/kernel/fabscope/abi.h"
#include "replay/io/files.h"

namespace fabscope::driver {
namespace {

constexpr std::string_view seal_mark = "\nfabscope module ";
constexpr std::string_view interface_mark = "\nfabscope interface ";

std::string hash_of(std::string_view shared_object) {
  const XXH128_hash_t hash = XXH3_128bits(shared_object.data(), shared_object.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string seal_lead() { return fmt::format("{}{} ", seal_mark, FABSCOPE_ABI); }

Interface interface_in(std::string_view contents) {
  const std::size_t mark = contents.rfind(interface_mark);
  contents.remove_prefix(mark == std::string_view::npos ? contents.size()
                                                        : mark + interface_mark.size());
  return Interface::from_text(contents.substr(0, contents.find('\n')));
}

}  // namespace

std::string sealed_module(std::string shared_object, const Interface& interface,
                          std::span<const SourceStamp> sources) {
  shared_object.append(interface_mark).append(interface.text());
  const std::string seal = seal_lead() + hash_of(shared_object) + '\n';
  shared_object.append(module_stamps_mark).append(text_of_stamps(sources)).append(seal);
  return shared_object;
}

ModuleFile identify_module(const std::filesystem::path& path) {
  static_cast<void>(read_head(path, 0));
  const std::string contents = read_whole(path);
  const auto refuse = [&](std::string_view problem) {
    throw InputError("{}: {}; 'fabscope driver build' makes one from a driver's sources",
                     path.string(), problem);
  };
  const std::size_t seal = contents.rfind(seal_mark);
  if (seal == std::string::npos) refuse("this is not a module, or only a part of one");
  const std::string_view line = std::string_view(contents).substr(seal);
  if (!line.starts_with(seal_lead())) refuse("this module is for another version of Fabscope");
  const std::size_t stamps = contents.find(module_stamps_mark, contents.rfind(interface_mark));
  std::string hash = hash_of(std::string_view(contents).substr(0, std::min(stamps, seal)));
  if (line != seal_lead() + hash + '\n') refuse("this module is damaged");
  ModuleFile module{std::filesystem::absolute(path).lexically_normal(), std::move(hash)};
  const Interface interface = interface_in(contents);
  for (const auto* list : {&interface.commands, &interface.structures})
    for (const Command& command : *list) module.declarations += command.declaration();
  return module;
}

Interface interface_of_module(const std::filesystem::path& path) {
  return interface_in(read_whole(path));
}

}  // namespace fabscope::driver
