#include "app/host/wire/conform/trial.h"

#include <fmt/format.h>

#include <algorithm>

namespace fabscope::conform {
namespace {

constexpr std::uint64_t max_work_size = 1U << 20U;

std::uint32_t trial_number(std::string_view text, std::uint64_t max) {
  const auto number = parse_number(text);
  if (!number || *number > max) throw InputError("'{}' is not a number from 0 to {}", text, max);
  return static_cast<std::uint32_t>(*number);
}

std::uint32_t parse_size(std::string_view text, std::uint32_t mtu) {
  const std::size_t unit = text.find('m');
  if (unit == std::string_view::npos) return trial_number(text, max_work_size);
  const std::uint32_t whole = mtu * trial_number(text.substr(0, unit), max_work_size / mtu);
  const std::string_view rest = text.substr(unit + 1);
  if (rest.starts_with('+')) return whole + trial_number(rest.substr(1), mtu);
  if (rest.starts_with('-')) return whole - trial_number(rest.substr(1), whole);
  if (!rest.empty()) throw InputError("'{}' is not a size, such as 100 or 2m+1", text);
  return whole;
}

bool can_have_its_flaw(const Work& work, std::uint32_t mtu) {
  const bool writes = work.op == Op::write || work.op == Op::write_imm;
  switch (work.flaw) {
    case Flaw::none: return true;
    case Flaw::misaligned: return work.is_atomic();
    case Flaw::overflows_receive: return work.is_send() && work.size > 1;
    case Flaw::no_first:
    case Flaw::first_twice: return !work.awaits_data() && work.size > mtu;
    case Flaw::more_than_stated:
    case Flaw::less_than_stated: return writes && work.size > 4;
    case Flaw::read_only: return (writes || work.is_atomic()) && work.size != 0;
    default: return !work.is_send() && work.size > 1;
  }
}

Work parse_work(std::string_view word, std::uint32_t mtu) {
  const std::vector<std::string_view> parts = split(word, ':');
  Work work{static_cast<Op>(index_among(op_names, parts[0], "operation")), roce::atomic_size};
  const std::size_t flaw_at = work.is_atomic() ? 1 : 2;
  if (parts.size() < flaw_at || parts.size() > flaw_at + 1)
    throw InputError("'{}' is not {}{}[:FLAW]", word, parts[0], work.is_atomic() ? "" : ":SIZE");
  if (!work.is_atomic()) work.size = parse_size(parts[1], mtu);
  if (parts.size() > flaw_at)
    work.flaw = static_cast<Flaw>(index_among(flaw_names, parts[flaw_at], "flaw"));
  if (!can_have_its_flaw(work, mtu))
    throw InputError("'{}': a request of that kind and size cannot have that flaw", word);
  return work;
}

void take_word(Trial& trial, std::string_view word, std::uint32_t mtu) {
  if (word == "burst") {
    trial.is_burst = true;
  } else if (word == "no-timer") {
    trial.has_timer = false;
  } else if (word.starts_with("psn=")) {
    trial.first_psn = roce::Psn(trial_number(word.substr(4), roce::Psn::modulus - 1));
  } else if (word.starts_with("retry=")) {
    trial.retry_count = trial_number(word.substr(6), 6);
  } else if (const std::size_t at = word.find('@'); at != std::string_view::npos) {
    trial.faults.push_back(
        {static_cast<Mishap>(index_among(mishap_names, word.substr(0, at), "fault")),
         trial_number(word.substr(at + 1), roce::Psn::modulus)});
  } else if (!word.empty()) {
    trial.work.push_back(parse_work(word, mtu));
  }
}

}  // namespace

std::size_t index_among(std::span<const std::string_view> names, std::string_view word,
                        std::string_view kind) {
  const auto found = std::ranges::find(names, word);
  if (found == names.end())
    throw InputError("there is no {} '{}'; there are {}", kind, word, fmt::join(names, ", "));
  return static_cast<std::size_t>(found - names.begin());
}

std::uint8_t Work::opcode() const {
  namespace code = roce::opcode;
  constexpr std::array opcodes{code::send_only,      code::send_only_imm, code::write_only,
                               code::write_only_imm, code::read_request,  code::fetch_add,
                               code::compare_swap};
  return opcodes[raw(op)];
}

std::string Fault::text() const { return fmt::format("{}@{}", mishap_names[raw(mishap)], at); }

Trial Trial::parse(std::string_view text, std::uint32_t mtu) {
  constexpr std::size_t max_work = 16;
  const std::size_t role_end = std::min(text.find(' '), text.size());
  Trial trial{static_cast<Role>(index_among(role_names, text.substr(0, role_end), "role"))};
  for (const std::string_view word : split(text.substr(role_end), ' ')) take_word(trial, word, mtu);
  if (trial.work.empty() || trial.work.size() > max_work)
    throw InputError("a trial has from 1 to {} requests", max_work);
  for (const Work& work : trial.work)
    if (work.flaw != Flaw::none &&
        (trial.role != Role::responder || &work != &trial.work.back() || !trial.faults.empty()))
      throw InputError("a flaw is for the last request to a responder, in a trial with no faults");
  for (const auto& [mishap, at] : trial.faults) {
    const std::string_view name = mishap_names[raw(mishap)];
    if (!fits(mishap, trial.role))
      throw InputError("{} is no fault for a {}", name, role_names[raw(trial.role)]);
    if (at >= trial.psn_count(mtu))
      throw InputError("{}@{} strikes nothing, since the work has {}", name, at,
                       counted(trial.psn_count(mtu), "PSN"));
  }
  return trial;
}

std::string Trial::text() const {
  std::string text(role_names[raw(role)]);
  for (const Work& it : work) {
    text += fmt::format(" {}", op_names[raw(it.op)]);
    if (!it.is_atomic()) text += fmt::format(":{}", it.size);
    if (it.flaw != Flaw::none) text += fmt::format(":{}", flaw_names[raw(it.flaw)]);
  }
  for (const Fault& fault : faults) text += " " + fault.text();
  if (first_psn) text += fmt::format(" psn={:#x}", first_psn->value());
  if (retry_count != Trial().retry_count) text += fmt::format(" retry={}", retry_count);
  return text + (is_burst ? " burst" : "") + (has_timer ? "" : " no-timer");
}

std::uint32_t Trial::psn_count(std::uint32_t mtu) const {
  std::uint32_t count = 0;
  for (const Work& it : work) count += roce::packets_for(it.size, mtu);
  return count;
}

bool Trial::has(Mishap mishap) const {
  return std::ranges::count(faults, mishap, &Fault::mishap) != 0;
}

bool PendingFaults::awaits(Mishap mishap, std::uint32_t at) const {
  return std::ranges::count(faults_, Fault{mishap, at}) != 0;
}

bool PendingFaults::strikes(Mishap mishap, std::uint32_t at) {
  const auto found = std::ranges::find(faults_, Fault{mishap, at});
  if (found == faults_.end()) return false;
  faults_.erase(found);
  return true;
}

bool PendingFaults::goes_on_striking(Mishap mishap, std::uint32_t at) {
  if (strikes(mishap, at)) lasting_.push_back({mishap, at});
  return std::ranges::count(lasting_, Fault{mishap, at}) != 0;
}

std::optional<Fault> PendingFaults::idle() const {
  return faults_.empty() ? std::nullopt : std::optional(faults_.front());
}

}  // namespace fabscope::conform
