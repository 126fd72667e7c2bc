// The user's source at the current event, with the two sides of a finding together.

#include "app/gui/model/code/event_stacks.h"
#include "app/gui/views/code/source_listing.h"
#include "app/gui/views/view.h"

namespace fabscope::gui {
namespace {

class SourceView final : public View {
 public:
  [[nodiscard]] bool suits(const Document& document) const override { return has_code(document); }

  void draw(const PaneContext& context, Box box) override {
    follow(context);
    if (stacks_.empty() || stacks_[0].frames.empty()) {
      draw_placeholder(box, why_empty(context.document));
      return;
    }
    draw_headline(context.document, box);
    for (Side& side : sides_) look_up(context.ui.source_folders(), side);
    if (sides_.size() > 1) {
      const bool is_wide = box.width() > em(52) || box.height() < em(20);
      const float gap = em(0.8F);
      draw_side(
          context,
          is_wide ? box.cut_left((box.width() - gap) / 2) : box.cut_top((box.height() - gap) / 2),
          0);
      const Box between = is_wide ? box.cut_left(gap) : box.cut_top(gap);
      fill(Box::around(between.centre(),
                       is_wide ? Point{1, between.height()} : Point{between.width(), 1}),
           faded(paint().line, 0.6F));
    }
    draw_side(context, box, sides_.size() - 1);
  }

 private:
  struct Side {
    std::size_t stack = 0;
    std::size_t frame = 0;
    std::uint64_t choice_count = 0;
    std::optional<std::pair<std::uint64_t, std::uint64_t>> looked_up;
    FoundSource found;
    SourceListing listing;
    RowList frames;
  };

  [[nodiscard]] std::string_view why_empty(const Document& document) const {
    if (!stacks_.empty()) return "This call has no lines. Build the program with -g to get them.";
    if (has_code(document)) return "None of your code has run yet. Step on to see it.";
    return "No driver or hosted program of yours runs here. This view shows the source of one: see "
           "'fabscope driver' and 'fabscope host'.";
  }

  static void draw_headline(const Document& document, Box& box) {
    if (document.findings_here().empty()) return;
    const Finding& finding = document.findings_here().front();
    Box row = box.cut_top(em(1.5F));
    put_icon(row, 1.3F, icon_of(finding.severity), paint().of(finding.severity));
    draw_text(row, headline_of(finding.message));
  }

  void follow(const PaneContext& context) {
    const Document& document = context.document;
    const std::pair moment{context.moment(), document.source().findings_version()};
    if (std::exchange(moment_, moment) == moment) return;
    std::vector<ShownStack> stacks = stacks_at(document);
    if (const std::string& stamps = document.source().metadata().source_stamps; stamps_ != stamps) {
      stamps_ = stamps;
      clues_ = clues_of(document);
    } else if (stacks == stacks_) {
      return;
    }
    stacks_ = std::move(stacks);
    sides_.resize(std::min<std::size_t>(stacks_.size(), 2));
    for (std::size_t index = 0; index < sides_.size(); ++index) choose(sides_[index], index, 0);
  }

  static void choose(Side& side, std::size_t stack, std::size_t frame) {
    side.stack = stack;
    side.frame = frame;
    ++side.choice_count;
    gui::frame().wants_another = true;
  }

  void look_up(SourceFolders& folders, Side& side) const {
    const std::pair wanted{side.choice_count, folders.version()};
    if (std::exchange(side.looked_up, wanted) != wanted)
      side.found = find_source(folders, clues_, stacks_[side.stack].frames[side.frame]);
  }

  void draw_side(const PaneContext& context, Box box, std::size_t index) {
    Side& side = sides_[index];
    const ShownStack& stack = stacks_[side.stack];
    const Document& document = context.document;
    const std::span<const Finding> findings = document.findings_here();
    const Colour own = findings.empty() ? paint().blue : paint().of(findings.front().severity);
    const Colour other = stack.earlier == Seq::none ? own : paint().faint;
    SourceListing::Options options{.line = stack.frames[side.frame].line,
                                   .colour = index == 0 ? other : paint().violet,
                                   .moment = side.choice_count};
    if (side.found.source &&
        document.source().metadata().module_hash == document.registry.module.hash)
      options.coverage = context.ui.coverage().file_of(*side.found.source);
    for (const Side& each : sides_) options.neighbours.push_back(&each.found);

    ImGui::PushID(static_cast<int>(index));
    const Box title = box.cut_top(em(1.7F));
    const float row_height = std::round(em(1.3F));
    // Both sides keep the same room for their stacks, so that their lines stay level.
    std::size_t row_count = 0;
    for (const Side& each : sides_)
      row_count = std::max(row_count, stacks_[each.stack].frames.size());
    row_count = std::clamp<std::size_t>(as_count(box.height() * 0.3F / row_height), 1, row_count);
    const Box frames = box.cut_bottom(row_height * as_float(row_count));
    fill(box.cut_bottom(em(0.4F)).inset(0, em(0.2F) - 0.5F), faded(paint().line, 0.6F));
    side.listing.draw(context.ui, box, side.found, options);
    draw_frames(frames, side, row_height);
    draw_title(context, title, index, options.colour);
    ImGui::PopID();
  }

  void draw_title(const PaneContext& context, Box row, std::size_t index, Colour colour) {
    const ShownStack& stack = stacks_[sides_[index].stack];
    put_text(row, stack.title, {colour, Face::bold});
    row = row.inset(0, em(0.1F));
    if (stack.earlier != Seq::none &&
        Button{"", "at event " + grouped(raw(stack.earlier)),
               "The current event is not in your code. Go to this one"}
            .put(row))
      context.go_to(stack.earlier);
    if (index == 0 || stacks_.size() <= sides_.size()) return;
    std::vector<MenuItem> others;
    float width = 0;
    for (std::size_t other = 1; other < stacks_.size(); ++other) {
      if (other == sides_[index].stack) continue;
      others.push_back({stacks_[other].title, [this, other] {
                          if (other < stacks_.size()) choose(sides_.back(), other, 0);
                        }});
      width += Button{.label = others.back().label}.width() + em(0.25F);
    }
    if (width > row.width()) {
      if (Button{icon::unfolded, fmt::format("{} more", others.size())}.put(row, Align::right))
        context.ui.show_menu(std::move(others));
      return;
    }
    for (const MenuItem& other : others)
      if (Button{"", other.label, "Show this stack here"}.put(row, Align::right))
        context.ui.later(other.action);
  }

  void draw_frames(const Box& box, Side& side, float row_height) {
    const std::vector<SourceFrame>& frames = stacks_[side.stack].frames;
    side.frames.reveal(side.frame, side.choice_count);
    side.frames.draw("stack", box, frames.size(), row_height, [&](std::uint64_t index, Box row) {
      const SourceFrame& frame = frames[index];
      if (draw_choice(row, index == side.frame)) choose(side, side.stack, index);
      row = row.inset(em(0.4F), 0);
      const std::string place = fmt::format("{}:{}", frame.file, frame.line);
      if (!frame.function.empty()) put_text(row, place, caption_ink(Align::right));
      draw_text(row, frame.function.empty() ? place : frame.function, {.face = Face::mono});
    });
  }

  std::optional<std::pair<std::uint64_t, std::uint64_t>> moment_;
  std::optional<std::string> stamps_;
  SourceClues clues_;
  std::vector<ShownStack> stacks_;
  std::vector<Side> sides_;
};

}  // namespace

std::unique_ptr<View> make_source_view() { return std::make_unique<SourceView>(); }

}  // namespace fabscope::gui
