#pragma once

// A testbench's end of `--wire step:PATH`, for Verilator or DPI-C. See docs/wire.md.

#ifdef __cplusplus
extern "C" {
#endif

/// Waits up to 10 s for Fabscope to listen there. 0 if it does not.
int fabscope_step_open(const char* path);
/// Call it before each clock cycle. It waits until the cycle may run; 0 once Fabscope has ended.
int fabscope_step_sync(long long now_ns);

/// The next byte for the design, plus 256 if it is the last of its frame. -1 if there is none.
int fabscope_step_take(void);
/// A byte from the design.
void fabscope_step_put(int byte, int is_last, long long now_ns);

/// For a testbench that is also the agent of `fabscope conform`: while the clock stands still,
/// `answer` gets each line of the standard input.
void fabscope_step_on_line(void (*answer)(const char* line));

#ifdef __cplusplus
}
#endif
