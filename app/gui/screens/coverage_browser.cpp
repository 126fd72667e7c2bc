#include "app/gui/screens/coverage_browser.h"

namespace fabscope::gui {
namespace {

struct CoveragePlace {
  const driver::FileCoverage* file = nullptr;
  unsigned line = 0;  ///< 0 for the file itself.
  std::string name;
  std::string remark;
};

std::vector<CoveragePlace> places_in(std::span<const driver::FileCoverage> files,
                                     const driver::FileCoverage& chosen) {
  std::vector<CoveragePlace> places;
  for (const driver::FileCoverage& file : files) {
    const driver::CoverageCount lines = driver::CoverageTally::of({&file, 1}).lines;
    places.push_back(
        {&file, 0, file.path.filename(), fmt::format("{} of {}", lines.reached, lines.total)});
    if (&file != &chosen) continue;
    for (const auto& [line, function] : file.functions)
      if (!function.is_reached) places.push_back({&file, line, function.name, "never called"});
    for (const auto& [line, function, exit, is_reached] : file.error_paths)
      if (!is_reached)
        places.push_back({&file, line, fmt::format("{}: {}", function, exit), "never taken"});
  }
  return places;
}

}  // namespace

void CoverageBrowser::draw(UiHost& ui, Box box) {
  const ModuleCoverage& coverage = ui.coverage();
  const std::span<const driver::FileCoverage> files = coverage.files();
  if (files.empty()) {
    draw_placeholder(box, coverage.problem().empty()
                              ? "No run here had the module that is loaded. Open the campaign with "
                                "the --module that it ran to see which of its lines were reached."
                              : coverage.problem());
    return;
  }
  const auto named = std::ranges::find(files, file_, &driver::FileCoverage::path);
  const driver::FileCoverage& chosen = named == files.end() ? files.front() : *named;
  const std::vector<CoveragePlace> places = places_in(files, chosen);
  const Box list = box.cut_left(std::min(em(22), box.width() * 0.36F));
  box.cut_left(em(0.5F));
  listing_.draw(ui, box, coverage.source_of(chosen), {line_, paint().blue, choice_count_, &chosen});
  places_.draw("coverage", list, places.size(), em(1.4F), [&](std::uint64_t index, Box row) {
    const CoveragePlace& place = places[index];
    if (draw_choice(row, place.file == &chosen && place.line == line_)) {
      file_ = place.file->path;
      line_ = place.line;
      ++choice_count_;
    }
    row = row.inset(em(0.4F), 0);
    if (place.line != 0) row.cut_left(em(0.6F));
    put_text(row, place.remark, caption_ink(Align::right));
    draw_text(row, place.name, {.face = place.line == 0 ? Face::bold : Face::plain});
  });
}

}  // namespace fabscope::gui
