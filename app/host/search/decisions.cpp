#include "app/host/search/decisions.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

namespace fabscope::host {
namespace {

/// A call from one place is perturbed freely so many times, and then ever more rarely. That keeps
/// a long run from taking much longer.
constexpr double free_count = 16;

std::uint64_t mixed(std::uint64_t hash, std::string_view text) {
  return XXH3_64bits_withSeed(text.data(), text.size(), hash);
}
std::uint64_t mixed(std::uint64_t hash, std::uint64_t number) {
  return XXH3_64bits_withSeed(&number, sizeof number, hash);
}

bool is_fatal(Perturbation kind) {
  return kind == Perturbation::death || kind == Perturbation::no_memory;
}

}  // namespace

std::vector<Decision> decisions_in(std::span<const Choice> choices) {
  std::vector<Decision> decisions;
  for (const Choice& choice : choices) {
    if (choice.type != Choice::Type::injection || !ProgramCall::is_one(choice.what)) continue;
    const ProgramCall call = ProgramCall::parse(choice.what);
    if (call.name != program_event::Perturb::name) continue;
    const auto made = call.values.as<program_event::Perturb>();
    decisions.push_back({{made.command, made.process, call.bytes, made.ordinal}, made.kind});
  }
  return decisions;
}

template <class... Keys>
double Chooser::draw(const Keys&... keys) const {
  std::uint64_t hash = disturbance_.seed;
  ((hash = mixed(hash, keys)), ...);
  constexpr double scale = 0x1p-53;
  return static_cast<double>(hash >> 11U) * scale;
}

/// Each run has its own mix, and leaves some kinds out, since one perturbation can hide another.
double Chooser::share_of_sites(Perturbation kind, const CallId& call) const {
  const auto one_of = [&](std::initializer_list<double> shares) {
    return shares.begin()[static_cast<std::size_t>(draw("mix", raw(kind)) *
                                                   static_cast<double>(shares.size()))];
  };
  const auto slow_command =
      static_cast<std::size_t>(draw("slow") * static_cast<double>(command_count_ + 1));
  const bool may_be_slow = slow_command == call.command || slow_command == command_count_;
  if (kind >= Perturbation::lost_request && !disturbance_.has_faults) return 0;
  if (is_fatal(kind) && has_fatal_fault_) return 0;
  switch (kind) {
    case Perturbation::slow_call: return may_be_slow ? one_of({0, 0.2, 0.4, 0.7}) : 0;
    case Perturbation::slow_return: return may_be_slow ? one_of({0, 0, 0.2, 0.5}) : 0;
    case Perturbation::late_transfer:
    case Perturbation::late_datagram: return one_of({0, 0.5, 0.5, 1});
    case Perturbation::late_watched: return 0;
    case Perturbation::last_piece_only:
    case Perturbation::late_completion: return one_of({0, 0, 0.5, 1});
    case Perturbation::death:
    case Perturbation::no_memory: return one_of({0, 0, 0, 0, 0.5});
    default: return one_of({0, 0, 0.5});
  }
}

Perturbation Chooser::choose_at_random(const CallId& call, std::string_view stack,
                                       std::span<const Perturbation> choices) {
  const std::string site = fmt::format("{} {} {} {}", call.command, call.process, call.name, stack);
  const double fading = std::min(1.0, free_count / static_cast<double>(++site_counts_[site]));
  Perturbation chosen = Perturbation::none;
  double best_rank = 1;
  for (const Perturbation kind : choices) {
    // At a place that is chosen, either every call is perturbed or only some.
    const bool is_sparse = kind >= Perturbation::lost_request ||
                           kind == Perturbation::late_datagram ||
                           draw("sparse", raw(kind), site) < 0.5;
    const double rank = draw("rank", raw(kind), site, call.ordinal);
    if (draw("site", raw(kind), site) >= share_of_sites(kind, call) || rank >= best_rank ||
        draw("call", raw(kind), site, call.ordinal) >= fading * (is_sparse ? 0.4 : 1))
      continue;
    chosen = kind;
    best_rank = rank;
  }
  const bool can_watch = std::ranges::count(choices, Perturbation::late_watched) != 0;
  return chosen == Perturbation::late_transfer && can_watch ? Perturbation::late_watched : chosen;
}

Perturbation Chooser::choose(const CallId& call, std::string_view stack, const Leeway& leeway) {
  std::vector<Perturbation> choices = leeway.choices;
  choices.insert(choices.end(), {Perturbation::slow_call, Perturbation::slow_return});
  const auto fixed = std::ranges::find_if(disturbance_.fixed, [&](const Decision& it) {
    CallId aim = it.call;
    if (disturbance_.spreads &&
        call.ordinal <= aim.ordinal + static_cast<std::uint64_t>(free_count))
      aim.ordinal = call.ordinal;
    return aim == call && std::ranges::count(choices, it.kind) != 0;
  });
  Perturbation chosen = fixed == disturbance_.fixed.end() ? Perturbation::none : fixed->kind;
  if (chosen == Perturbation::none && disturbance_.is_random)
    chosen = choose_at_random(call, stack, choices);
  has_fatal_fault_ |= is_fatal(chosen);
  return chosen;
}

}  // namespace fabscope::host
