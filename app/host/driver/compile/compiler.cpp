#include "app/host/driver/compile/compiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>
#include <sstream>

#include "app/host/driver/compile/access_marks.h"
#include "app/host/driver/compile/embedded.h"
#include "app/host/driver/compile/missing_names.h"
#include "app/host/driver/compile/module_file.h"
#include "app/host/driver/interface/learn.h"
#include "app/host/driver/interface/probe.h"
#include "app/host/driver/kernel/fabscope/abi.h"
#include "app/host/driver/report/module_code.h"
#include "core/base/lookup.h"
#include "core/base/text.h"
#include "replay/io/child.h"
#include "replay/io/files.h"

namespace fabscope::driver {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr std::string_view uninstrumented_source = "checks/sanitizer.c";

/// Unoptimised, so that each access that the source makes is made, and each function has a frame.
constexpr std::string_view language_flags =
    "-std=gnu11 -ffreestanding -nostdinc -fgnu89-inline -fno-strict-aliasing -fno-strict-overflow "
    "-fno-delete-null-pointer-checks -fno-stack-protector -fno-omit-frame-pointer -fPIC "
    "-fvisibility=hidden -g -gdwarf-aranges -fdebug-compilation-dir=. -fno-color-diagnostics "
    "-Wno-pointer-sign -Wno-macro-redefined -Wno-unused-value -Wno-c23-extensions "
    "-Wno-error=int-conversion -Wno-error=incompatible-function-pointer-types "
    "-Werror=implicit-function-declaration -ferror-limit=0 -fno-spell-checking";
constexpr std::string_view instrumentation_flags =
    "-O0 -ftrivial-auto-var-init=pattern "
    "-fsanitize=kernel-address,shift-exponent,integer-divide-by-zero,array-bounds,unreachable "
    "-fno-sanitize-recover=undefined -mllvm -asan-stack=1 -mllvm -asan-globals=1 "
    "-mllvm -asan-instrument-dynamic-allocas=0 -mllvm -asan-instrumentation-with-call-threshold=0 "
    "-mllvm -asan-opt=0 -mllvm -asan-use-stack-safety=0 "
    "-fsanitize-coverage=inline-8bit-counters,pc-table,trace-pc,no-prune";
/// The user's definitions come first, and so replace the stand-in's.
constexpr std::string_view link_flags =
    "-shared -nostdlib -fuse-ld=bfd -Wl,-z,defs,-z,norelro,-Bsymbolic,--allow-multiple-definition";

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Words words_of(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  return {words.begin(), words.end()};
}

/// One that a kernel's build tree or the compiler would supply.
bool is_kernel_header(std::string_view name) {
  constexpr auto starts = std::to_array<std::string_view>(
      {"linux/", "asm/", "asm-generic/", "uapi/", "generated/", "conftest.h", "stdarg.h",
       "stddef.h", "stdbool.h", "stdint.h"});
  return !name.contains("..") && name != "linux/nv-p2p.h" &&
         std::ranges::any_of(starts, [&](std::string_view it) { return name.starts_with(it); });
}

/// Drivers find NVIDIA's header by many paths, some of them those of their author's machine.
bool is_misplaced_p2p_header(const fs::path& name) {
  std::error_code unreadable;
  return name.filename() == "nv-p2p.h" && name != "linux/nv-p2p.h" &&
         !fs::exists(name, unreadable) && !name.string().contains("..") &&
         name.string().find_first_of("<'\\") == std::string::npos;
}

class Build {
 public:
  explicit Build(const BuildRequest& request) : options_by_source_(request.options_by_source) {
    unpack_stand_in();
    common_ =
        words_of(language_flags) +
        Words{fmt::format("-DFABSCOPE_PROFILE={}", raw(request.profile)),
              fmt::format("-ffile-prefix-map={}={}", folder_.path().string(), stand_in_folder)};
    instrumented_ =
        words_of(instrumentation_flags) +
        Words{"-mllvm", fmt::format("-asan-mapping-offset={:#x}", FABSCOPE_SHADOW_OFFSET)};
    prelude_ = {
        fmt::format("-DKBUILD_MODNAME=\"{}\"", boost::replace_all_copy(request.name, "-", "_")),
        "-include", place("kernel/fabscope/kernel.h")};
    for (const std::string& source : request.sources) add_source(source);
    if (sources_.empty()) throw InputError("none of the sources is a C file");
    for (const std::string& folder : request.include_folders) {
      if (!fs::is_directory(folder)) throw InputError("-I {}: there is no such folder", folder);
      user_.push_back("-I" + folder);
    }
    for (const std::string& definition : request.definitions) user_.push_back("-D" + definition);
    user_ =
        user_ + Words{"-I" + place("kernel"), "-I" + place("kernel/rdma"), "-I" + place("empty")};
  }

  BuiltModule run() {
    const auto started = fs::file_time_type::clock::now();
    make_up_headers();
    Words objects;
    for (const std::string& source : sources_) {
      objects.push_back(place(fmt::format("{}.o", objects.size())));
      compile(source, objects.back());
    }
    if (!missing_.empty()) missing_.refuse();
    if (!errors_.empty()) refuse(errors_);
    const Words own = own_flags() + Words{"-c"};
    require(clang(own + instrumented_ + Words{place("kernel/all.c"), "-o", place("all.o")}));
    require(clang(own + Words{"-O2", place("kernel") + '/' + std::string(uninstrumented_source),
                              "-o", place("sanitizer.o")}));
    require(clang(words_of(link_flags) + objects +
                  Words{place("all.o"), place("sanitizer.o"), "-o", place("module"),
                        fmt::format("-Wl,-Ttext-segment={:#x}", FABSCOPE_IMAGE_START)}));
    std::vector<SourceStamp> stamps;
    for (const fs::path& file : ModuleCode::of(place("module")).files)
      stamps.push_back(SourceStamp::of(file, started));
    return {sealed_module(read_whole(place("module")), learn_interface(program_), stamps),
            warnings_};
  }

 private:
  [[nodiscard]] std::string place(const std::string& name) const { return folder_.path() / name; }

  [[nodiscard]] Words own_flags() const { return common_ + Words{"-I" + place("kernel"), "-w"}; }

  [[nodiscard]] Words flags_for(const std::string& source) const {
    return common_ + prelude_ + entry_or(options_by_source_, source) + user_;
  }

  void write(const std::string& name, std::string_view text) const {
    make_folder(fs::path(place(name)).parent_path());
    write_whole(place(name), text);
  }

  void unpack_stand_in() const {
    std::string all;
    for (const auto& [name, text] : stand_in_files()) {
      write(fmt::format("kernel/{}", name), text);
      if (name.ends_with(".c") && name != uninstrumented_source)
        all += fmt::format("#include <{}>\n", name);
    }
    write("kernel/all.c", all);
  }

  void add_source(const std::string& source) {
    static_cast<void>(read_head(source, 0));
    // The compiler would take these for an option, or a file of options.
    const std::string path =
        source.starts_with('-') || source.starts_with('@') ? "./" + source : source;
    if (source.ends_with(".h"))
      user_ = user_ + Words{"-include", path};
    else if (source.ends_with(".c"))
      sources_.push_back(path);
    else
      throw InputError("{}: a source has to be a .c or .h file", source);
  }

  /// Whether it succeeded. What it said is in `output_`.
  bool clang(const Words& arguments) {
    constexpr int not_found = 127;
    const char* chosen = std::getenv("FABSCOPE_CC");
    const Words candidates = chosen == nullptr ? Words{"clang-19", "clang"} : Words{chosen};
    for (const std::string& compiler : candidates) {
      const int status = Child(Words{"/usr/bin/env", "LC_ALL=C", compiler} + arguments,
                               place("said"), folder_.path())
                             .wait();
      if (status == not_found) continue;
      output_ = boost::replace_all_copy(read_whole(place("said")), folder_.path().string(),
                                        stand_in_folder);
      return status == 0;
    }
    throw InputError("{} was not found; install clang, or name it in FABSCOPE_CC",
                     fmt::join(candidates, " or "));
  }

  [[noreturn]] static void refuse(std::string_view output) {
    throw InputError("the driver does not build:\n{}", output);
  }

  void require(bool succeeded) {
    if (succeeded) return;
    if (missing_.read(output_)) missing_.refuse();
    refuse(output_);
  }

  void make_up_headers() {
    std::stringstream rules;
    for (const std::string& source : sources_) {
      clang(flags_for(source) + Words{"-w", "-M", "-MG", source});
      rules << output_;
    }
    std::string redirections;
    for (std::string name; rules >> name;) {
      // An absolute name takes the place of the folder that it is appended to.
      if (is_misplaced_p2p_header(name))
        redirections +=
            fmt::format("{{type: file, name: '{}', external-contents: '{}'}},",
                        (folder_.path() / "empty" / name).string(), place("kernel/nv-p2p.h"));
      else if (is_kernel_header(name) && name.ends_with(".h"))
        write("empty/" + name, "");
    }
    if (redirections.empty()) return;
    write("overlay", fmt::format("{{version: 0, roots: [{}]}}", redirections));
    make_folder(place("empty"));
    user_ = user_ + Words{"-ivfsoverlay", place("overlay")};
  }

  /// Declares a function for a driver that does not, if another of its sources or the stand-in
  /// defines that.
  void declare_supplied(const std::string& name, const std::string& caller) {
    // A driver may lack hundreds, and each try runs the compiler.
    std::vector<Words> definers;
    for (const std::string& source : sources_)
      if (source != caller && read_whole(source).contains(name))
        definers.push_back(flags_for(source) + Words{"-w", source});
    if (std::ranges::any_of(stand_in_files(),
                            [&](const EmbeddedFile& it) { return it.text.contains(name); }))
      definers.push_back(own_flags() + Words{place("kernel/all.c")});
    for (const Words& definer : definers) {
      clang(definer +
            Words{"-fsyntax-only", "-Xclang", "-ast-dump", "-Xclang", "-ast-dump-filter=" + name});
      for (const std::string_view line : split(output_, '\n')) {
        const std::string_view type = name_after(line, fmt::format(" {} '", name));
        if (!line.starts_with("FunctionDecl") || line.contains(" implicit ") ||
            line.ends_with("static") || type.empty())
          continue;
        supplied_ += fmt::format("__typeof__({}) {};\n", type, name);
        write("supplied.h", supplied_);
        return;
      }
    }
  }

  void instrument(const std::string& object) {
    write_whole(place("unit.ll"), with_access_marks(read_whole(place("unit.ll"))));
    require(
        clang(common_ + instrumented_ +
              Words{"-fsanitize-coverage=trace-cmp", "-w", "-c", place("unit.ll"), "-o", object}));
  }

  /// What is wrong is only noted, so that all sources are reported on at once.
  void compile(const std::string& source, const std::string& object) {
    const Words command =
        flags_for(source) + instrumented_ +
        words_of("-S -emit-llvm -Xclang -disable-llvm-passes -fno-discard-value-names -o") +
        Words{place("unit.ll"), source};
    bool succeeded = clang(command);
    // A missing header is the likelier cause of all else, and the compiler has named it.
    if (!succeeded && output_.contains("fatal error")) refuse(output_);
    std::string said = output_;
    Words declarations;
    if (MissingNames undeclared; !succeeded && undeclared.read(said)) {
      supplied_.clear();
      for (const std::string& name : undeclared.functions()) declare_supplied(name, source);
      if (!supplied_.empty()) {
        declarations = {"-include", place("supplied.h")};
        succeeded = clang(command + declarations);
        said = output_;
      }
    }
    if (succeeded) instrument(object);
    if (!succeeded) missing_.read(said);
    (succeeded ? warnings_ : errors_) += said;
    if (errors_.empty()) study(source, declarations);
  }

  void study(const std::string& source, const Words& declarations) {
    const auto translate = [&](std::string_view lines, const Words& options) -> Translation {
      const std::string probe = place(std::string(probe_file));
      write_whole(probe, lines);
      if (!clang(flags_for(source) + declarations + options +
                 Words{"-w", "-include", source, probe, "-o", place("translated")}))
        return {.messages = output_};
      return {boost::replace_all_copy(read_whole(place("translated")), folder_.path().string(),
                                      stand_in_folder)};
    };
    program_.units.emplace_back(translate_with_probes(read_whole(source), translate));
  }

  TemporaryFolder folder_;
  Words sources_;
  Words common_;
  Words instrumented_;
  Words prelude_;
  std::map<std::string, Words> options_by_source_;
  Words user_;
  std::string supplied_;
  std::string output_;
  std::string warnings_;
  std::string errors_;
  MissingNames missing_;
  ir::Program program_;
};

}  // namespace

BuiltModule build_module(const BuildRequest& request) { return Build(request).run(); }

}  // namespace fabscope::driver
