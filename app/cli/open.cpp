#include <fmt/format.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "core/trace/text.h"

namespace fabscope::cli {

Exit open_command(const Context& context, WindowRequest request, const ScenarioOptions& variation) {
  if (!request.view.empty() && std::ranges::find(view_names, request.view) == view_names.end())
    throw InputError(fmt::format("'{}' is not one of the views: {}{}", request.view,
                                 fmt::join(view_names, ", "),
                                 suggestion(request.view, view_names)));
  if (context.open_window == nullptr)
    throw InputError(
        "this build has no window; 'check', 'info', 'events' and 'state' print the same things");
  require_distinct(request.screenshot, request.file);
  variation.apply(request.recipe);
  request.overwrite = context.overwrite();
  context.open_window(*context.registry, request);
  return Exit::clean;
}

}  // namespace fabscope::cli
