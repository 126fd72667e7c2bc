#include "app/gui/workbench.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/gui/drawing.h"
#include "replay/builtin_scenarios.h"

namespace fabscope::gui {
namespace {

constexpr std::array<const char*, view_names.size()> view_titles{"Rings", "Queue pairs", "Mappings",
                                                                 "Callbacks"};

void draw_pane(const char* name, const Box& box, const std::function<void()>& contents,
               ImGuiWindowFlags flags = 0) {
  ImGui::SetCursorScreenPos(box.corner);
  ImGui::BeginChild(name, {std::max(1.0F, box.size.x), std::max(1.0F, box.size.y)}, true, flags);
  contents();
  ImGui::EndChild();
}

/// The gap between two panes. Returns how far it was dragged in this frame, in font heights.
float drag_divider(const char* name, const Box& box) {
  const bool upright = box.size.y > box.size.x;
  ImGui::SetCursorScreenPos(box.corner);
  ImGui::InvisibleButton(name, {std::max(1.0F, box.size.x), std::max(1.0F, box.size.y)});
  if (ImGui::IsItemHovered() || ImGui::IsItemActive())
    ImGui::SetMouseCursor(upright ? ImGuiMouseCursor_ResizeEW : ImGuiMouseCursor_ResizeNS);
  const ImVec2 delta = ImGui::GetIO().MouseDelta;
  if (!ImGui::IsItemActive()) return 0;
  return (upright ? delta.x : delta.y) / em();
}

bool tool_button(const char* label, std::string_view help, float width = 0) {
  const bool pressed = ImGui::Button(label, {width, 0});
  if (ImGui::IsItemHovered()) show_tooltip(help);
  ImGui::SameLine();
  return pressed;
}

/// The view that shows most about an event.
std::size_t view_for(Document& document) {
  const auto cause = document.source.event_at(document.event().cause);
  if (cause && cause->action == Action::observed) return 1;
  switch (document.findings_in(document.cursor(), document.cursor()).empty()
              ? Kind::ring
              : document.event().kind()) {
    case Kind::message: return 1;
    case Kind::mapping:
    case Kind::memory: return 2;
    case Kind::callback:
    case Kind::lock:
    case Kind::wait: return 3;
    default: return 0;
  }
}

}  // namespace

Workbench::Workbench(const Registry& registry, WindowRequest request)
    : registry_(&registry), request_(std::move(request)) {
  if (!request_.file.empty()) load(request_);
}

void Workbench::load(const WindowRequest& request) {
  opened_ = std::make_unique<Opened>(*registry_, request);
  request_ = request;
  const auto* named = std::ranges::find(view_names, request.view);
  wanted_view_ = named == view_names.end() ? view_for(opened_->document)
                                           : static_cast<std::size_t>(named - view_names.begin());
  filter_ = {};
  request.filter.copy(filter_.data(), filter_.size() - 1);
  filter_error_.clear();
  error_.clear();
  choosing_ = false;
}

void Workbench::open(const std::string& file) { wanted_ = WindowRequest{.file = file}; }

void Workbench::attempt(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    error_ = error.what();
    if (opened_) opened_->document.playing = false;
  }
}

std::string Workbench::title() const {
  if (!opened_) return "Fabscope";
  const Document& document = opened_->document;
  return fmt::format("{} - event {} - {} - Fabscope", document.title, raw(document.cursor()),
                     view_names[view_]);
}

void Workbench::apply(Shortcut shortcut) {
  constexpr std::int64_t page_rows = 20;
  if (!opened_ || choosing_) return;
  Document& document = opened_->document;
  attempt([&] {
    switch (shortcut) {
      case Shortcut::next: document.step(1); break;
      case Shortcut::previous: document.step(-1); break;
      case Shortcut::page_down: document.step(page_rows); break;
      case Shortcut::page_up: document.step(-page_rows); break;
      case Shortcut::first: document.move_to(1); break;
      case Shortcut::last: document.move_to(document.source.event_count()); break;
      case Shortcut::play: document.playing = !document.playing; break;
      case Shortcut::next_finding: document.go_to_finding(true); break;
      case Shortcut::previous_finding: document.go_to_finding(false); break;
      case Shortcut::filter: focus_filter_ = true; break;
      default: wanted_view_ = raw(shortcut) - raw(Shortcut::rings);
    }
  });
}

bool Workbench::draw(Time elapsed) {
  bool busy = false;
  if (const auto wanted = std::exchange(wanted_, std::nullopt)) attempt([&] { load(*wanted); });
  if (opened_) attempt([&] { busy = opened_->document.work(elapsed); });

  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(ImGui::GetIO().DisplaySize);
  ImGui::Begin(
      "Fabscope", nullptr,
      ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoScrollWithMouse);
  if (!opened_ || choosing_) {
    draw_start_screen();
  } else {
    draw_toolbar(opened_->document);
    draw_panes(*opened_);
  }
  ImGui::End();
  return busy || wanted_;
}

void Workbench::draw_start_screen() {
  const Box whole{ImGui::GetCursorScreenPos(), ImGui::GetContentRegionAvail()};
  const float width = std::min(whole.size.x, em(52));
  draw_pane("start", {whole.corner + Point{(whole.size.x - width) / 2, 0}, {width, whole.size.y}},
            [&] {
              show_heading("Open a capture, a pcap or a scenario");
              ImGui::SetNextItemWidth(available_width() - em(9));
              const bool entered = ImGui::InputTextWithHint(
                  "##path", "Type a path, or drop a file on the window", path_.data(), path_.size(),
                  ImGuiInputTextFlags_EnterReturnsTrue);
              ImGui::SameLine();
              if ((ImGui::Button("Open") || entered) && path_[0] != 0) open(path_.data());
              if (opened_) ImGui::SameLine();
              if (opened_ && ImGui::Button("Cancel")) choosing_ = false;
              if (!error_.empty()) show_lines(error_, colour::red);
              ImGui::Dummy({0, em()});
              show_heading("Or run an example");
              for (const auto& [name, text] : builtin_scenarios()) {
                const Box row{ImGui::GetCursorScreenPos(), {available_width(), em(1.4F)}};
                if (ImGui::Selectable(fmt::format("##{}", name).c_str(), false, 0, row.size))
                  open(std::string(name));
                draw_text(row, name, colour::blue);
                draw_text({row.corner + Point{em(12), 0}, row.size - Point{em(12), 0}},
                          scenario_summary(text));
              }
            });
}

void Workbench::draw_toolbar(Document& document) {
  if (tool_button("Open", "Open another file or example")) choosing_ = true;
  if (tool_button(document.playing ? "Pause###play" : "Run###play", "Run or pause (Space)",
                  em(3.6F)))
    apply(Shortcut::play);
  if (tool_button("Back", "The previous event (Left or Up)")) apply(Shortcut::previous);
  if (tool_button("Step", "The next event (Right or Down)")) apply(Shortcut::next);
  if (tool_button("Finding", "The next finding (N); the previous one (Shift+N)"))
    apply(Shortcut::next_finding);
  ImGui::SetNextItemWidth(em(8));
  ImGui::SliderFloat("##speed", &document.events_per_second, 1, 100'000, "%.0f events/s",
                     ImGuiSliderFlags_Logarithmic | ImGuiSliderFlags_AlwaysClamp);
  ImGui::SameLine();
  if (const std::optional<Recipe>& recipe = document.source.recipe()) {
    std::uint64_t seed = recipe->seed.value_or(1);
    show("seed", colour::faint);
    ImGui::SameLine();
    ImGui::SetNextItemWidth(em(4));
    if (ImGui::InputScalar("##seed", ImGuiDataType_U64, &seed, nullptr, nullptr, nullptr,
                           ImGuiInputTextFlags_EnterReturnsTrue)) {
      wanted_ = WindowRequest{
          .file = request_.file, .view = std::string(view_names[view_]), .recipe = *recipe};
      wanted_->recipe.seed = seed;
    }
    if (ImGui::IsItemHovered()) show_tooltip("Type a seed and press Enter to start again with it");
    ImGui::SameLine();
  }
  draw_filter(document);
  if (!error_.empty()) show_lines(error_, colour::red);
  if (const std::string warning = document.source.warning(); !warning.empty())
    show_wrapped(warning, colour::amber);
}

void Workbench::draw_filter(Document& document) {
  const Monospace font;
  if (std::exchange(focus_filter_, false)) ImGui::SetKeyboardFocusHere();
  ImGui::SetNextItemWidth(-1);
  ImGui::PushStyleColor(ImGuiCol_FrameBg,
                        filter_error_.empty() ? colour::card : colour::faded(colour::red));
  ImGui::InputTextWithHint("##filter", "Filter, such as bth.psn == 12 && kind == message",
                           filter_.data(), filter_.size());
  ImGui::PopStyleColor();
  if (ImGui::IsItemDeactivatedAfterEdit()) {
    filter_error_.clear();
    try {
      document.set_filter(filter_.data());
    } catch (const SyntaxError& error) {
      filter_error_ = fmt::format("Filter, column {}: {}", error.column, error.what());
    }
  }
  if (!filter_error_.empty()) show_wrapped(filter_error_, colour::red);
}

void Workbench::draw_panes(Opened& opened) {
  Document& document = opened.document;
  const float gap = em(0.4F);
  const Box whole{ImGui::GetCursorScreenPos(),
                  Point(ImGui::GetContentRegionAvail()) - Point{0, em(1.6F) + gap}};
  const float left_width =
      std::clamp(em(left_width_em_), whole.size.x * 0.05F, whole.size.x * 0.3F);
  const float right_width =
      std::clamp(em(right_width_em_), whole.size.x * 0.05F, whole.size.x * 0.4F);
  const float height = std::max(whole.size.y, em(4));
  const float lower_height = list_height_em_ == 0
                                 ? height * 0.36F
                                 : std::clamp(em(list_height_em_), height * 0.1F, height * 0.8F);
  const float upper_height = height - lower_height - gap;
  const Box left{whole.corner, {left_width, upper_height}};
  const Box right{{whole.end().x - right_width, whole.corner.y}, {right_width, height}};
  const Box middle{{left.end().x + gap, whole.corner.y},
                   {right.corner.x - left.end().x - 2 * gap, upper_height}};
  const Point down{0, upper_height + gap};

  draw_pane("objects", left, [&] { draw_object_tree(document); });
  draw_pane("findings", {left.corner + down, {left_width, lower_height}},
            [&] { draw_findings(document); });
  draw_pane("views", middle, [&] { draw_views(opened); });
  draw_pane(
      "events", {middle.corner + down, {middle.size.x, lower_height}},
      [&] { opened.events.draw(document); },
      ImGuiWindowFlags_NoScrollbar | ImGuiWindowFlags_NoScrollWithMouse);
  draw_pane("inspector", right, [&] { opened.inspector.draw(document); });

  if (const float moved = drag_divider("left", {{left.end().x, whole.corner.y}, {gap, height}});
      moved != 0)
    left_width_em_ = left_width / em() + moved;
  if (const float moved = drag_divider("right", {{middle.end().x, whole.corner.y}, {gap, height}});
      moved != 0)
    right_width_em_ = right_width / em() - moved;
  if (const float moved =
          drag_divider("lower", {{middle.corner.x, middle.end().y}, {middle.size.x, gap}});
      moved != 0)
    list_height_em_ = lower_height / em() - moved;
  ImGui::SetCursorScreenPos({whole.corner.x, whole.corner.y + height + gap});
  draw_timeline(document);
}

void Workbench::draw_views(Opened& opened) {
  if (!ImGui::BeginTabBar("tabs")) return;
  for (std::size_t view = 0; view < view_titles.size(); ++view) {
    if (!ImGui::BeginTabItem(view_titles[view], nullptr,
                             wanted_view_ == view ? ImGuiTabItemFlags_SetSelected : 0))
      continue;
    view_ = view;
    ImGui::BeginChild("view");
    if (view == 0) draw_rings(opened.document);
    if (view == 1) draw_queue_pairs(opened.document);
    if (view == 2) draw_mappings(opened.document);
    if (view == 3) opened.callbacks.draw(opened.document);
    ImGui::EndChild();
    ImGui::EndTabItem();
  }
  wanted_view_.reset();
  ImGui::EndTabBar();
}

}  // namespace fabscope::gui
