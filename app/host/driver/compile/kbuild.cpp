#include "app/host/driver/compile/kbuild.h"

#include <fmt/format.h>
#include <wordexp.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "core/base/text.h"
#include "replay/io/child.h"
#include "replay/io/files.h"

namespace fabscope::driver {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Stands in for the kernel's scripts/Makefile.build. It stops with an error once it has its
/// answers, since make would else run any rule by which a makefile can be made again.
constexpr std::string_view questions = R"(
VERSION := 5
PATCHLEVEL := 15
SUBLEVEL := 0
KERNELRELEASE := 5.15.0
KERNELVERSION := 5.15.0
ARCH := x86_64
SRCARCH := x86
srctree := $(CURDIR)/kernel
objtree := $(srctree)
obj := $(FABSCOPE_FOLDER)
src := $(obj)
KBUILD_EXTMOD := $(M)
cc-option = $(1)
obj-m :=
ccflags-y :=
EXTRA_CFLAGS :=
include $(FABSCOPE_MAKEFILE)

fabscope-lists = $(1:.o=-objs) $(1:.o=-y) $(1:.o=-m)
fabscope-parts = $(or $(strip $(foreach list,$(call fabscope-lists,$(1)),$($(list)))),$(1))
fabscope-flags = $(filter-out $(ccflags-remove-y) $(CFLAGS_REMOVE_$(1)), \
  $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KCPPFLAGS) $(KBUILD_CFLAGS) $(KCFLAGS) \
  $(FABSCOPE_INHERITED) $(subdir-ccflags-y) $(ccflags-y) $(EXTRA_CFLAGS)) $(CFLAGS_$(1)) \
  $(CFLAGS_MODULE)
fabscope-tell = $(file >>answers,$(1) $(2))
$(foreach fabscope-module,$(filter %.o,$(obj-m)), \
  $(call fabscope-tell,module,$(notdir $(fabscope-module:.o=))) \
  $(foreach fabscope-part,$(call fabscope-parts,$(fabscope-module)), \
    $(call fabscope-tell,source,$(fabscope-part:.o=.c)) \
    $(call fabscope-tell,flags,$(call fabscope-flags,$(fabscope-part)))))
$(call fabscope-tell,inherited,$(FABSCOPE_INHERITED) $(subdir-ccflags-y))
$(foreach it,$(filter %/,$(obj-m) $(obj-y)),$(call fabscope-tell,folder,$(it)))
$(foreach it,$(wordlist 2,9999,$(MAKEFILE_LIST)),$(call fabscope-tell,makefile,$(it)))
$(call fabscope-tell,end,)
$(error answered)
)";

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

/// Whether neither make nor a shell sees anything but a name in it.
bool is_plain_for_make(std::string_view text) {
  return std::ranges::all_of(
      text, [](char it) { return is_name_letter(it) || std::string_view("./+").contains(it); });
}

std::string as_text_for_make(const std::string& text) {
  return boost::replace_all_copy(text, "$", "$$");
}

/// The kernel's build gives the flags to a shell, so they are quoted for one.
Words shell_words(const std::string& flags, const fs::path& makefile) {
  wordexp_t found{};
  if (wordexp(flags.c_str(), &found, WRDE_NOCMD) != 0)
    throw InputError("{}: the compiler's flags have a command or an open quote in them: {}",
                     makefile.string(), flags);
  Words words(found.we_wordv, found.we_wordv + found.we_wordc);
  wordfree(&found);
  return words;
}

/// Those of a kernel or of OFED would take the place of the stand-in's.
bool has_kernel_headers(const fs::path& folder) {
  std::error_code unreadable;
  return std::ranges::any_of(
      std::array{"linux/kernel.h", "rdma/ib_verbs.h", "ib_verbs.h"},
      [&](const char* header) { return fs::exists(folder / header, unreadable); });
}

bool exports_nv_p2p(const std::string& source) {
  return read_whole(source).contains("EXPORT_SYMBOL(nvidia_p2p_get_pages)");
}

class KbuildReader {
 public:
  KbuildReader(const fs::path& folder, std::span<const std::string> assignments)
      : top_(name_for_make(folder)) {
    for (const std::string& it : assignments) assignments_.push_back(as_text_for_make(it));
    write_whole(scratch_.path() / "questions", questions);
    read_folder(folder, "");
  }

  Kbuild found;

 private:
  /// No makefile can name a folder with a space or a dollar in it, so that is reached by a link.
  fs::path name_for_make(const fs::path& folder) {
    fs::path real;
    fs::path name;
    for (const fs::path& part : fs::canonical(folder)) {
      real /= part;
      name /= part;
      if (is_plain_for_make(part.string())) continue;
      name = scratch_.path() / fmt::format("link-{}", link_count_++);
      fs::create_directory_symlink(real, name);
    }
    return name;
  }

  void note(std::string text) {
    if (std::ranges::count(found.notes, text) == 0) found.notes.push_back(std::move(text));
  }

  /// The lines that `questions` writes.
  std::string ask_make(const fs::path& makefile, const std::string& inherited) {
    constexpr int not_found = 127;
    const fs::path folder = name_for_make(makefile.parent_path());
    const fs::path answers = scratch_.path() / "answers";
    fs::remove(answers);
    Words command{"/usr/bin/env",
                  "--unset=MAKEFLAGS",
                  "--unset=GNUMAKEFLAGS",
                  "--unset=MAKEFILES",
                  "LC_ALL=C",
                  "make",
                  "--debug=v",
                  "--no-builtin-rules",
                  "-C",
                  scratch_.path(),
                  "-I",
                  folder,
                  "-f",
                  "questions",
                  "--",
                  "M=" + top_.string(),
                  "PWD=" + top_.string(),
                  "FABSCOPE_FOLDER=" + folder.string(),
                  "FABSCOPE_MAKEFILE=" + (folder / makefile.filename()).string(),
                  "FABSCOPE_INHERITED=" + as_text_for_make(inherited)};
    command.insert(command.end(), assignments_.begin(), assignments_.end());
    if (Child(command, scratch_.path() / "said", scratch_.path()).wait() == not_found)
      throw InputError("make was not found; install GNU make, or name the driver's sources");
    const std::string said = read_whole(scratch_.path() / "said");
    std::string told = read_whole(answers);
    if (!told.ends_with("end \n")) {
      const std::size_t start = said.rfind('\n', said.rfind("*** "));
      const std::string rest = said.substr(start == std::string::npos ? 0 : start + 1);
      throw InputError("{}: make cannot read it: {}", makefile.string(),
                       rest.substr(0, rest.find('\n')));
    }
    note_missing_makefiles(said, folder);
    return told;
  }

  void note_missing_makefiles(std::string_view said, const fs::path& folder) {
    constexpr std::string_view lead = "Reading makefile '";
    for (std::string_view line : split(said, '\n')) {
      if (!line.starts_with(lead) || !line.contains("(search path)") ||
          line.contains("(don't care)"))
        continue;
      line = line.substr(0, line.rfind("' (")).substr(lead.size());
      if (!fs::exists(folder / line))
        note(fmt::format("{} is included, but is not there", shown(folder / line)));
    }
  }

  [[nodiscard]] std::string shown(const fs::path& path) const {
    return boost::replace_all_copy(path.string(), (scratch_.path() / "kernel").string(),
                                   "$(srctree)");
  }

  /// What the preprocessor needs of the flags. Nothing else applies to the stand-in.
  Words options_among(const Words& flags, const fs::path& folder) {
    constexpr auto kinds = std::to_array<std::string_view>(
        {"-D", "-U", "-include", "-I", "-isystem", "-iquote", "-idirafter"});
    Words options;
    for (auto flag = flags.begin(); flag != flags.end(); ++flag) {
      const auto* kind =
          std::ranges::find_if(kinds, [&](std::string_view it) { return flag->starts_with(it); });
      if (kind == kinds.end()) continue;
      std::string value = flag->substr(kind->size());
      // A variable that is not set leaves a bare -I before the next flag.
      if (value.empty() && flag + 1 != flags.end() && !flag[1].starts_with('-')) value = *++flag;
      if (value.empty()) continue;
      if (*kind == "-D" || *kind == "-U")
        options.push_back(std::string(*kind) + value);
      else if (*kind == "-include")
        add_forced_header(options, value, folder);
      else
        add_header_folder(options, folder / value);
    }
    add_header_folder(options, folder);
    return options;
  }

  void add_forced_header(Words& options, const std::string& name, const fs::path& folder) {
    std::error_code missing;
    const fs::path path = fs::canonical(folder / name, missing);
    // The compiler looks for a relative one in the folders of -I.
    if (missing && name.starts_with('/'))
      note(fmt::format("-include {} is left out: there is no such file", shown(name)));
    else
      options.insert(options.end(), {"-include", missing ? name : path.string()});
  }

  void add_header_folder(Words& options, const fs::path& name) {
    std::error_code missing;
    const fs::path path = fs::canonical(name, missing);
    if (missing)
      note(fmt::format("-I {} is left out: there is no such folder", shown(name)));
    else if (has_kernel_headers(path))
      note(fmt::format("-I {} is left out: it has a kernel's own headers", shown(name)));
    else
      options.push_back("-I" + path.string());
  }

  void read_folder(const fs::path& folder, const std::string& inherited) {
    if (!visited_.insert(fs::canonical(folder)).second) return;
    const fs::path makefile = folder / (fs::exists(folder / "Kbuild") ? "Kbuild" : "Makefile");
    if (!fs::is_regular_file(makefile))
      throw InputError("{}: there is no Kbuild or Makefile here", folder.string());
    const std::string told = ask_make(makefile, inherited);
    const fs::path real = fs::canonical(folder);
    std::string passed_on;
    std::string source;
    for (const std::string_view line : split(told, '\n')) {
      const std::string_view key = line.substr(0, line.find(' '));
      const std::string value(line.substr(std::min(line.size(), key.size() + 1)));
      if (key == "module") found.modules.push_back({{.name = value}});
      if (key == "source") source = fs::weakly_canonical(real / value);
      if (key == "flags") add_source(source, options_among(shell_words(value, makefile), real));
      if (key == "inherited") passed_on = value;
      if (key == "folder") read_folder(folder / value, passed_on);
      if (key == "makefile") found.inputs.push_back(fs::weakly_canonical(real / value));
    }
  }

  void add_source(const std::string& source, Words options) {
    auto& [request, is_dummy] = found.modules.back();
    if (!request.options_by_source.emplace(source, std::move(options)).second) return;
    request.sources.push_back(source);
    found.inputs.emplace_back(source);
    is_dummy = is_dummy || exports_nv_p2p(source);
  }

  TemporaryFolder scratch_;
  unsigned link_count_ = 0;
  fs::path top_;
  Words assignments_;
  std::set<fs::path> visited_;
};

}  // namespace

std::vector<std::string> Kbuild::module_names() const {
  Words names;
  names.reserve(modules.size());
  for (const KbuildModule& module : modules) names.push_back(module.request.name);
  return names;
}

bool is_assignment(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  return !name.empty() && name != word && !name.starts_with('-') &&
         std::ranges::all_of(name, is_name_letter);
}

Kbuild read_kbuild(const fs::path& folder, std::span<const std::string> assignments) {
  if (!fs::is_directory(folder)) throw InputError("{}: there is no such folder", folder.string());
  Kbuild kbuild = KbuildReader(folder, assignments).found;
  if (kbuild.modules.empty())
    throw InputError(
        "{}: its obj-m names no module; if that depends on a variable, give it as in CONFIG_NAME=m",
        kbuild.inputs.at(0).string());
  // One that is named twice is built once.
  std::set<std::string> names;
  std::erase_if(kbuild.modules,
                [&](const KbuildModule& it) { return !names.insert(it.request.name).second; });
  return kbuild;
}

}  // namespace fabscope::driver
