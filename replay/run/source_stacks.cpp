#include "replay/run/source_stacks.h"

#include <optional>
#include <ranges>

#include "core/rules/rule.h"

namespace fabscope {
namespace {

/// From "FUNCTION (FILE:LINE)".
std::optional<SourceFrame> frame_from(std::string_view text) {
  const std::size_t open = text.find(" (");
  const std::size_t colon = text.rfind(':');
  if (open == std::string_view::npos || colon == std::string_view::npos || colon < open ||
      !text.ends_with(')'))
    return std::nullopt;
  const auto line = parse_number(text.substr(colon + 1, text.size() - colon - 2));
  if (!line) return std::nullopt;
  return SourceFrame{std::string(text.substr(0, open)),
                     std::string(text.substr(open + 2, colon - open - 2)),
                     static_cast<unsigned>(*line)};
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
  for (const auto part : std::views::split(stack, std::string_view(" < ")))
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
