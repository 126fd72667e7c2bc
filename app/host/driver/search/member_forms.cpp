#include "app/host/driver/search/member_forms.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/range/join.hpp>

#include "app/host/driver/runtime/members.h"
#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::driver {
namespace {

using Numbers = std::vector<std::uint64_t>;

constexpr std::uint64_t gpu_page = nvp2p::arguments::unit;
constexpr std::uint64_t host_page = Block::page_size;

// The weights of sources.
constexpr unsigned expected = 120;
constexpr unsigned likely = 40;
constexpr unsigned possible = 12;
constexpr unsigned rare = 3;

/// Where the source says nothing.
void guess_from_name(std::string_view name, Hints& hints) {
  using enum Hints::Use;
  const std::string lower = boost::to_lower_copy(std::string(name));
  const std::vector<std::string_view> words = split(lower, '_');
  const auto says = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings,
                               [&](std::string_view it) { return words.back().ends_with(it); });
  };
  if (says({"addr", "address", "va", "ptr", "buf", "buffer"}))
    hints.uses.insert({gpu_address, buffer});
  else if (says({"size", "len", "length", "bytes"}))
    hints.uses.insert(quantity);
  else if (says({"fd"}))
    hints.uses.insert(descriptor);
  else if (says({"handle", "id", "key", "index", "cookie"}))
    hints.uses.insert(key);
}

class SourceList {
 public:
  SourceList(const CommandField& field, const Interface& interface)
      : field_(field),
        interface_(interface),
        hints_(field.hints),
        form_{field.name, field.size == 8 ? UINT64_MAX : (std::uint64_t{1} << 8 * field.size) - 1} {
    if (hints_.uses.empty() && hints_.constants.empty()) guess_from_name(field.name, hints_);
  }

  MemberForm list() {
    using enum Hints::Use;
    const bool is_only_output = hints_.uses == std::set{output} && hints_.constants.empty();
    form_.absence_weight = hints_.has(gpu_token) || is_only_output ? 8 * expected : possible;
    add_handles();
    add_results();
    add_numbers();
    return std::move(form_);
  }

 private:
  /// Whether it was seen to be something that a number seldom is.
  [[nodiscard]] bool is_special() const {
    using enum Hints::Use;
    return std::ranges::any_of(std::array{gpu_address, gpu_size, gpu_token, buffer, descriptor},
                               [&](Hints::Use it) { return hints_.has(it); });
  }

  [[nodiscard]] unsigned weight_as(Hints::Use use) const {
    if (hints_.has(use)) return 2 * expected;
    return is_special() ? 1 : possible;
  }

  void add_address(std::string_view type, unsigned weight, Numbers offsets) {
    form_.sources.push_back({weight, std::string(type)});
    form_.sources.push_back({(weight + 4) / 6, std::string(type), "+", std::move(offsets)});
  }

  void add_handles() {
    using enum Hints::Use;
    if (field_.size >= 4 && interface_.has(Interface::Trait::dma_buf))
      form_.sources.push_back({weight_as(descriptor), "driver.dma_buf"});
    if (field_.size != 8) return;
    if (!field_.points_to.empty())
      form_.sources.push_back({6 * expected, result_type_of({.name = field_.points_to})});
    add_address(handle_type::buffer, weight_as(buffer), {1, 8, host_page - 4, host_page});
    if (interface_.has(Interface::Trait::pins))
      add_address(nvp2p::MemoryHandle::type_name, weight_as(gpu_address),
                  {gpu_page, gpu_page, 2 * gpu_page, 3 * gpu_page, host_page, 1});
  }

  /// What earlier calls have left in their members, or have returned.
  void add_results() {
    std::vector<MemberSource> namesakes;
    std::vector<MemberSource> others;
    std::vector<MemberSource> returned;
    returned.reserve(interface_.commands.size());
    for (const Command& command : interface_.commands)
      returned.push_back({1, result_type_of(command)});
    for (const Command& command : boost::join(interface_.commands, interface_.structures)) {
      for (const CommandField& field : command.fields) {
        const unsigned weight = weight_as_result(field, command);
        const bool is_namesake =
            field.name == field_.name && field.hints.has(Hints::Use::output) && weight > 1;
        (is_namesake ? namesakes : others)
            .push_back({weight, result_type_of(command), '.' + field.name});
      }
    }
    const bool is_key = hints_.has(Hints::Use::key) && !is_special();
    const bool has_keys = std::ranges::count(others, likely, &MemberSource::weight) != 0;
    const unsigned usual = is_key ? 2 * expected : possible;
    add_shares(std::move(returned), is_key && namesakes.empty() && !has_keys ? likely : rare);
    add_shares(std::move(others), namesakes.empty() && (has_keys || !is_special()) ? usual : rare);
    add_shares(std::move(namesakes), is_key ? 3 * expected : likely);
  }

  static unsigned weight_as_result(const CommandField& field, const Command& command) {
    using enum Hints::Use;
    const Hints& hints = field.hints;
    // Some drivers know an object by the address that it was made for.
    if (!hints.has(output))
      return hints.has(key) && (hints.has(gpu_address) || hints.has(buffer)) ? likely : 0;
    // A lone value that is also looked up by is handed back, and not made.
    if (command.fields.size() == 1 && hints.has(key)) return 1;
    Hints guessed;
    guess_from_name(field.name, guessed);
    const bool is_lone = std::ranges::count_if(command.fields, [](const CommandField& it) {
                           return it.hints.has(output);
                         }) == 1;
    return guessed.has(key) || field.name.contains("off") || (is_lone && command.fields.size() > 1)
               ? likely
               : rare;
  }

  void add_shares(std::vector<MemberSource> sources, unsigned total) {
    unsigned sum = 0;
    for (const MemberSource& source : sources) sum += source.weight;
    for (MemberSource& source : sources) {
      // One of weight 0 still serves a scenario that a search starts from.
      source.weight = sum == 0 ? 0 : (source.weight * total + sum - 1) / sum;
      form_.sources.push_back(std::move(source));
    }
  }

  void add_numbers() {
    using enum Hints::Use;
    const auto add = [&](unsigned weight, Numbers numbers) {
      if (!numbers.empty()) form_.sources.push_back({weight, {}, {}, std::move(numbers)});
    };
    const bool is_size = hints_.has(gpu_size) && !hints_.has(pages);
    const bool is_plain = !is_special();
    const unsigned usual = hints_.has(quantity) ? likely : possible;
    Numbers constants(hints_.constants.begin(), hints_.constants.end());
    std::uint64_t flags = 0;
    for (const std::uint64_t it : constants) flags |= std::has_single_bit(it) ? it : 0;
    if (std::popcount(flags) > 1) constants.push_back(flags);
    const auto choice_weight = static_cast<unsigned>(std::min<std::size_t>(constants.size(), 16));
    add(is_plain ? choice_weight * likely / 2 : rare, std::move(constants));
    if (hints_.has(pages)) add(2 * expected, {1, 1, 2, 4});
    add(is_plain ? usual : possible, {1, 1, 1, 2, 2, 3, 4, 8, 16, 64, 256});
    // What gives the start of a pin often goes into its size too.
    const unsigned size_weight = hints_.has(gpu_address) ? likely : 2 * expected;
    add(is_size ? size_weight : rare, {gpu_page, gpu_page, 2 * gpu_page, 4 * gpu_page});
    add(is_plain ? usual / 2 : rare, {host_page, host_page, 2 * host_page, gpu_page});
    const std::uint64_t most = form_.max;
    add(rare, {most, most / 2, most / 2 + 1, most - host_page + 1, most - gpu_page + 1,
               host_page - 1, host_page + 1, gpu_page - 1, gpu_page + 1, std::uint64_t{1} << 61U});
  }

  const CommandField& field_;
  const Interface& interface_;
  Hints hints_;
  MemberForm form_;
};

}  // namespace

std::string result_type_of(const Command& command) { return command.name + ".result"; }

std::vector<MemberForm> members_for(const Command& command, const Interface& interface) {
  std::vector<MemberForm> members;
  members.reserve(command.fields.size() + 1);
  for (const CommandField& field : command.fields)
    members.push_back(SourceList(field, interface).list());
  if (std::ranges::count(members, plain_argument, &MemberForm::name) != 0) return members;
  CommandField argument{.name = std::string(plain_argument), .size = 8, .hints = command.argument};
  // The hints are those of all commands together.
  if (!command.is_copied) argument.hints.uses.erase(Hints::Use::buffer);
  MemberForm& plain = members.emplace_back(SourceList(argument, interface).list());
  // Where there is a structure, the argument is seldom anything but its address.
  for (const MemberSource& source : plain.sources)
    if (!command.fields.empty())
      plain.absence_weight += source.weight * (command.is_copied ? 60 : 1);
  return members;
}

MemberForm mapping_start(std::string_view name, const Interface& interface) {
  CommandField start{.name = std::string(name), .size = 8, .hints = interface.page_offset};
  start.hints.uses = {Hints::Use::key};
  MemberForm form = SourceList(start, interface).list();
  std::erase_if(form.sources,
                [](const MemberSource& it) { return it.handle == handle_type::buffer; });
  form.absence_weight = likely;
  return form;
}

MemberForm written_text(const Interface& interface) {
  MemberForm form{.name = "text", .absence_weight = 2 * possible};
  form.sources.push_back({likely, {}, {}, {0, 1, 1, 2, 8, 100, 255, 256, 65536, UINT32_MAX}});
  for (const std::string& word : interface.words)
    if (!word.contains('\'')) form.sources.push_back({possible, {}, word});
  return form;
}

}  // namespace fabscope::driver
