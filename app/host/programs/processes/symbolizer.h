#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "replay/io/source_file.h"

struct Dwfl;
struct Dwfl_Module;

namespace fabscope::host {

/// Gives the functions and lines of a program's stack, from its files' own debug information.
class Symbolizer {
 public:
  /// From the `frames` of a wire::Origin: "post_read (client.c:41) < main (client.c:90)". A frame
  /// with no line is "rdma_connect (librdmacm.so.1+0x8f21)". Fabscope's libraries, the C library
  /// and the inline functions of system headers are left out.
  [[nodiscard]] std::string describe(std::string_view frames);
  /// Of the files that the stacks so far name, as each was when it was first named.
  [[nodiscard]] const std::vector<SourceStamp>& sources() const { return sources_; }

 private:
  struct File {
    std::shared_ptr<Dwfl> session;
    Dwfl_Module* module = nullptr;  ///< Null if it cannot be read.
    bool is_left_out = false;
  };

  const File& file_at(const std::string& path);
  std::vector<std::string> describe_frame(std::string_view line);

  std::map<std::string, File> files_;
  std::map<std::string, std::vector<std::string>> frames_;
  std::set<std::filesystem::path> source_names_;
  std::vector<SourceStamp> sources_;
};

}  // namespace fabscope::host
