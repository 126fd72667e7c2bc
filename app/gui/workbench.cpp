#include "app/gui/workbench.h"

#include "app/gui/model/live/interventions.h"
#include "app/gui/screens/dialogs.h"
#include "core/base/text.h"

namespace fabscope::gui {

Workbench::Workbench(const Registry& registry, const WindowRequest& request, Occasion occasion)
    : registry_(registry),
      // A picture is the same whoever takes it.
      state_folder_(request.screenshot.empty() ? Preferences::usual_folder() : ""),
      if_empty_(request.screenshot.empty() ? Opening::IfEmpty::wait : Opening::IfEmpty::refuse),
      preferences_(Preferences::load(state_folder_)),
      source_folders_(state_folder_, request.source_folders),
      campaign_(registry) {
  if (view_named(request.view) == Command::source) campaign_.show_source();
  if (!request.theme.empty()) preferences_.light = request.theme == "light";
  saved_preferences_ = preferences_;
  static_cast<void>(Filter::parse_option(request.filter, registry.filter_scope()));
  if (request.file.empty()) return;
  if (occasion == Occasion::reload) {
    guarded([&] { begin(request, occasion); });
    return;
  }
  begin(request, occasion);
  if (!arrival_.opening) return;
  arrival_.opening->await_recognition();
  // What is ready at once fails on the command line, where a script can see it.
  if (const auto opened = arrival_.opening->result(Deadline::in(std::chrono::milliseconds(100))))
    arrive(*opened);
}

void Workbench::begin(const WindowRequest& request, Occasion occasion) {
  start_opening(request.file, request.config, false, [this, request, occasion](Document& document) {
    carry_out(request, occasion, document);
  });
  request_ = request;
}

WindowRequest Workbench::present_place() const {
  if (!documents_) return request_;
  const std::vector<Document*> documents = documents_->documents();
  Document& first = *documents.front();
  WindowRequest place{.file = first.file(), .filter = first.listing().filter().text()};
  if (documents_->is_view_chosen()) place.view = documents_->view_name();
  const Document& last = *documents.back();
  const Document& leading = first.opened().config ? first : last;
  if (leading.opened().config) place.config = config_of(leading);
  place.config.seed = leading.opened().search_seed;
  // A request has one variation for both sides, so a second that differs in it is closed.
  const bool shares_variation =
      !last.opened().config || (config_of(last).settings == place.config.settings &&
                                config_of(last).defects == place.config.defects &&
                                last.opened().search_seed == place.config.seed);
  if (&last != &first && shares_variation) place.other = last.file();
  // A search is made again, and leads to what it finds this time, as does a capture's verdict.
  if (first.opened().config) place.explore = first.searched_count;
  if (place.explore == 0 && (first.opened().config || !first.is_at_telling_event()))
    place.at = raw(first.cursor());
  return place;
}

void Workbench::reload() {
  const WindowRequest place = present_place();
  if (!is_rebuilt(registry_.module)) {
    if (!place.file.empty()) leave_documents([this, place] { begin(place, Occasion::reload); });
    return;
  }
  if (campaign_.watched() != nullptr && campaign_.watched()->runs())
    throw InputError("loading the module would end the campaign that is running; stop it first");
  leave_documents([this, place] {
    successor_ = place;
    has_quit_ = true;
  });
}

void Workbench::carry_out(const WindowRequest& request, Occasion occasion, Document& document) {
  if (!document.opened().config && request.other.empty() &&
      !(request.config.settings.empty() && request.config.defects.empty()))
    throw InputError(request.file + ": --set and --defect are for a scenario, and this is none");
  if (const std::optional<Command> view = view_named(request.view)) documents_->choose_view(*view);
  if (request.explore != 0)
    explore(document, request.explore);
  else if (!request.screenshot.empty())
    run_to_the_end(document);  // Nobody is there to run it.
  if (!request.other.empty()) start_opening(request.other, request.config, true, nullptr);
  const Seq wanted{request.at.value_or(0)};
  if (request.at) {
    const bool waits = document.live() != nullptr && occasion == Occasion::command;
    if (waits) document.work();
    document.move_to(wanted);
    if (waits) document.work();
  }
  documents_->set_filter(request.filter);
  if (wanted > document.source().last() && occasion == Occasion::command)
    throw InputError("{}: there is no event {}; the last is {}", request.file, raw(wanted),
                     raw(document.source().last()));
}

void Workbench::start_opening(const std::string& file, const RunConfig& variation, bool compares,
                              std::function<void(Document&)> then) {
  std::error_code ignored;
  error_.clear();
  if (!compares && std::filesystem::is_directory(file, ignored) &&
      CampaignFolder{file}.holds_campaign()) {
    campaign_.watch(file);
    shows_campaign_ = true;
    preferences_.remember(file);
    return;
  }
  if (!compares) request_ = {.file = file, .config = variation};
  arrival_ = {std::make_unique<Opening>(registry_, file, variation, if_empty_), compares,
              std::move(then)};
}

void Workbench::arrive(Opened opened) {
  const Arrival arrival = std::exchange(arrival_, {});
  const std::string file = opened.file;
  auto document = std::make_unique<Document>(registry_, std::move(opened), state_folder_);
  Document& shown = *document;
  // They may borrow the document that goes.
  dialog_.reset();
  menu_ = {};
  remark_.clear();
  if (arrival.compares && documents_) {
    documents_->compare_with(std::move(document));
  } else {
    draft_ = can_intervene(shown) ? std::make_unique<ScenarioDraft>(shown) : nullptr;
    marks_ = marks_around(file, registry_.module);
    documents_ = std::make_unique<DocumentScreen>(*this, preferences_, std::move(document));
  }
  shows_campaign_ = false;
  preferences_.remember(file);
  if (arrival.then) arrival.then(shown);
}

bool Workbench::is_opening() const {
  return arrival_.opening && !arrival_.opening->awaits_writer();
}

bool Workbench::work(Deadline deadline, Time elapsed) {
  bool worked = false;
  std::uint64_t generations = 0;
  for (const Document* document : open_documents()) generations += document->generation();
  // An error was about the run before this one.
  if (std::exchange(generations_, generations) < generations) error_.clear();
  for (Document* document : open_documents()) {
    worked = document->work(deadline, elapsed) || worked;
    if (!document->remark.empty()) remark_ = std::exchange(document->remark, "");
  }
  // The second of two waits for the first one's search or run, whose result it is compared with.
  if (arrival_.compares && documents_ && documents_->documents().front()->has_job()) return true;
  // A writer may take long to begin, so that is left to `poll`.
  if (!is_opening()) return worked;
  try {
    if (const std::optional<Opened> opened = arrival_.opening->result(deadline)) arrive(*opened);
  } catch (const InputError&) {
    arrival_ = {};
    throw;
  }
  return true;
}

bool Workbench::only_waits() const {
  const std::vector<Document*> documents = open_documents();
  const auto is_unjudged = [](const Document* it) {
    return it->verdict() == nullptr && !it->can_grow();
  };
  return std::ranges::all_of(documents, &Document::is_resting) &&
         (is_opening() || std::ranges::any_of(documents, is_unjudged));
}

void Workbench::finish() {
  while (work({}, {})) {
  }
  if (CampaignWatch* watch = campaign_.watched()) watch->poll({});
}

bool Workbench::poll() {
  bool has_news = module_.poll(registry_.module) || is_opening();
  has_news = source_folders_.poll() || has_news;
  guarded([&] {
    for (Document* document : open_documents()) has_news = document->poll() || has_news;
    if (CampaignWatch* watch = campaign_.watched())
      has_news = watch->poll(Deadline::in(std::chrono::milliseconds(5))) || has_news;
  });
  return has_news;
}

void Workbench::guarded(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    error_ = error.what();
  } catch (const std::system_error& error) {
    error_ = error.what();
  }
}

void Workbench::save_preferences() {
  if (std::exchange(saved_preferences_, preferences_) == preferences_) return;
  try {
    preferences_.save(state_folder_);
  } catch (const InputError& error) {
    // A home that cannot be written is no reason to get in the way.
    remark_ = fmt::format("The window's layout is not remembered: {}", error.what());
  }
}

void Workbench::copy(const std::string& text) {
  ImGui::SetClipboardText(text.c_str());
  remark_ = "Copied";
}

void Workbench::set_filter(const std::string& text) {
  later([this, text] { documents_->set_filter(text); });
}

void Workbench::open(const std::string& file, const RunConfig& variation,
                     std::function<void(Document&)> then) {
  later([this, file, variation, then = std::move(then)] {
    leave_documents([this, file, variation, then] { start_opening(file, variation, false, then); });
  });
}

void Workbench::drop(std::span<const std::string> files) {
  if (files.empty()) return;
  open(files[0], {}, [this, other = files.size() > 1 ? files[1] : ""](Document& /*first*/) {
    if (!other.empty()) start_opening(other, {}, true, nullptr);
  });
}

void Workbench::perform(Command command) {
  later([this, command] { execute(command); });
}

const ModuleCoverage& Workbench::coverage() {
  const CampaignWatch* watch = campaign_.watched();
  const bool is_watched = watch != nullptr && (shows_campaign_ || marks_.empty());
  coverage_.update(registry_.module, is_watched ? watch->sight().marks : marks_, source_folders_);
  return coverage_;
}

void Workbench::cancel() {
  if (!menu_.items.empty()) {
    menu_ = {};
  } else if (!error_.empty()) {
    error_.clear();
  } else if (dialog_) {
    dialog_.reset();
  } else if (arrival_.opening) {
    arrival_ = {};
  } else if (documents_ && progress()) {
    for (Document* document : documents_->documents()) document->cancel();
    remark_ = "Cancelled";
  } else if (documents_) {
    documents_->document().selected = ObjectId::none;
    documents_->document().peek.reset();
    documents_->document().range.reset();
  }
}

void Workbench::execute(Command command) {
  constexpr float zoom_step = 0.125F;
  remark_.clear();
  switch (command) {
    case Command::open:
    case Command::compare:
    case Command::export_selection:
    case Command::save: choose_file(command); break;
    case Command::run_scenario: run_draft(run_to_the_end); break;
    case Command::save_scenario:
    case Command::save_scenario_as: save_draft(command == Command::save_scenario_as); break;
    case Command::explore:
      if (!shows_documents()) break;
      // What is searched is what the editor shows.
      if (draft_of(documents_->document()) != nullptr && !draft_->has_run())
        run_draft([](Document& document) { explore(document, usual_schedule_count); });
      else
        documents_->perform(command);
      break;
    case Command::reload: reload(); break;
    case Command::start_screen:
      if (!std::exchange(shows_campaign_, false))
        leave_documents([this] {
          draft_.reset();
          documents_.reset();
          request_ = {};
        });
      break;
    case Command::campaign:
      if (shows_documents()) campaign_.propose(documents_->document());
      shows_campaign_ = !shows_campaign_;
      if (shows_campaign_ && draft_ && !draft_->has_run())
        remark_ = "The campaign takes the scenario as it last ran, without the edits since";
      break;
    case Command::quit: leave_documents([this] { has_quit_ = true; }); break;
    case Command::help: show_dialog(make_help_sheet()); break;
    case Command::theme: preferences_.light = !preferences_.light; break;
    case Command::larger: preferences_.zoom = std::min(3.0F, preferences_.zoom + zoom_step); break;
    case Command::smaller:
      preferences_.zoom = std::max(0.625F, preferences_.zoom - zoom_step);
      break;
    case Command::normal_size: preferences_.zoom = 1; break;
    case Command::cancel: cancel(); break;
    default:
      if (shows_documents()) documents_->perform(command);
  }
}

void Workbench::take_key() {
  const std::string& key = frame().key;
  const std::optional<Command> command = command_for(key);
  if (!command) return;
  const bool is_covered = dialog_ || !menu_.items.empty();
  const bool is_for_text = was_typing_ && *command != Command::help &&
                           (!key.starts_with("Ctrl+") || *command == Command::copy);
  if (is_covered ? *command == Command::cancel || *command == Command::quit : !is_for_text)
    execute(*command);
}

std::optional<Progress> Workbench::progress() const {
  if (arrival_.opening) return arrival_.opening->progress();
  for (const Document* document : open_documents())
    if (auto progress = document->progress()) return progress;
  return std::nullopt;
}

std::string Workbench::title() const {
  if (shows_campaign_) return "Campaign - Fabscope";
  if (!documents_) return "Fabscope";
  const Document& document = documents_->document();
  return printable(fmt::format("{} - event {} - {} - Fabscope", document.title(),
                               raw(document.cursor()), documents_->view_name()));
}

}  // namespace fabscope::gui
