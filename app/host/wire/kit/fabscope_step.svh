// The calls of fabscope_step.h, for a testbench in SystemVerilog.
import "DPI-C" function int fabscope_step_open(input string path);
import "DPI-C" function int fabscope_step_sync(input longint now_ns);
import "DPI-C" function int fabscope_step_take();
import "DPI-C" function void fabscope_step_put(input int value, input int is_last, input longint now_ns);
