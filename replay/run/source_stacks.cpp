#include "replay/run/source_stacks.h"

#include <optional>
#include <ranges>

#include "core/rules/rule.h"

namespace fabscope {
namespace {

constexpr std::string_view frame_separator = " < ";

/// From "FILE:LINE".
std::optional<SourceFrame> frame_at(std::string_view function, std::string_view place) {
  const std::size_t colon = place.rfind(':');
  const auto line =
      colon == std::string_view::npos ? std::nullopt : parse_number(place.substr(colon + 1));
  if (!line) return std::nullopt;
  return SourceFrame{std::string(function), std::string(place.substr(0, colon)),
                     static_cast<unsigned>(*line)};
}

/// From "FUNCTION (FILE:LINE)".
std::optional<SourceFrame> frame_from(std::string_view text) {
  const std::size_t open = text.find(" (");
  if (open == std::string_view::npos || !text.ends_with(')')) return std::nullopt;
  return frame_at(text.substr(0, open), text.substr(open + 2, text.size() - open - 3));
}

/// From "DEED by THREAD: FRAME < FRAME". It has no frames if the text is anything else.
SourceStack stack_from(std::string_view text) {
  constexpr std::string_view by = " by ";
  const std::size_t deed_end = text.find(by);
  const std::size_t colon = text.find(": ", deed_end);
  if (colon == std::string_view::npos) return {};
  return {std::string(text.substr(0, deed_end)),
          std::string(text.substr(0, colon).substr(deed_end + by.size())),
          frames_in(text.substr(colon + 2))};
}

}  // namespace

std::vector<SourceFrame> frames_in(std::string_view stack) {
  std::vector<SourceFrame> frames;
  for (const auto part : std::views::split(stack, frame_separator))
    if (auto frame = frame_from(std::string_view(part))) frames.push_back(std::move(*frame));
  return frames;
}

std::vector<SourceStack> stacks_in(std::string_view message) {
  std::vector<SourceStack> stacks;
  for (const auto part : std::views::split(message, finding_break) | std::views::drop(1))
    if (SourceStack stack = stack_from(std::string_view(part)); !stack.frames.empty())
      stacks.push_back(std::move(stack));
  return stacks;
}

std::vector<SourceStack> calls_in_cause(std::string_view line) {
  constexpr std::string_view at = " at ";
  constexpr std::string_view on = " on ";
  std::vector<SourceStack> calls;
  if (!line.starts_with(first_cause_lead) && !line.starts_with(further_cause_lead)) return calls;
  for (std::size_t end = 0; (end = line.find(on)) != std::string_view::npos;) {
    const std::string_view call = line.substr(0, end);
    line.remove_prefix(end + on.size());
    const std::size_t place = call.rfind(at);
    if (place == std::string_view::npos) continue;
    std::string_view name = call.substr(0, place);
    for (const std::string_view article : {" the ", " this "})
      if (const std::size_t found = name.rfind(article); found != std::string_view::npos)
        name.remove_prefix(found + article.size());
    SourceStack stack{std::string(name), std::string(line.substr(0, line.find_first_of(" ,")))};
    for (const auto part : std::views::split(call.substr(place + at.size()), frame_separator))
      if (auto frame = frame_at({}, std::string_view(part)))
        stack.frames.push_back(std::move(*frame));
    if (!stack.frames.empty()) calls.push_back(std::move(stack));
  }
  return calls;
}

std::string_view freeing_call_in(std::string_view message) {
  constexpr std::string_view in = " in ";
  for (const auto part : std::views::split(message, finding_break))
    if (const std::string_view text(part);
        text.starts_with("freed by ") && text.contains(in) && !text.contains(": "))
      return text.substr(text.rfind(in) + in.size());
  return {};
}

std::vector<SourceSite> sites_of(std::string_view rule, std::string_view message) {
  const std::vector<SourceStack> stacks = stacks_in(message);
  if (stacks.empty()) return {};
  const std::vector<SourceFrame>& first = stacks[0].frames;
  std::vector<SourceSite> sites{{.frame = first[0]}};
  if (rule.ends_with("leak") && first.size() > 1) sites[0].caller = first[1].function;
  for (const SourceStack& stack : std::views::drop(stacks, 1)) {
    if (stack.deed == "freed") sites.push_back({"freed", stack.frames[0]});
    if (stack.deed != "raced" && !stack.is_inversion()) continue;
    sites.push_back({stack.is_inversion() ? "inverted" : "raced", stack.frames[0]});
    if (sites.back().frame < sites[0].frame) std::swap(sites.back().frame, sites[0].frame);
  }
  return sites;
}

}  // namespace fabscope
