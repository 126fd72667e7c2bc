#pragma once

// A module's start, end and parameters.

#include "base.h"

struct module {
  const char* name;
  unsigned long taints;
  int references;
  bool is_going;
};
#define TAINT_PROPRIETARY_MODULE 0
#define module_name(module) ((module)->name)
extern struct module __this_module;
#define THIS_MODULE (&__this_module)
void __module_get(struct module* module);
void module_put(struct module* module);
bool try_module_get(struct module* module);

/// Null unless the driver's own sources or the stand-in define it.
#define symbol_get(name)                              \
  ({                                                  \
    extern typeof(name) name __weak;                  \
    (typeof(&name))fabscope_get_symbol(#name, &name); \
  })
#define symbol_request symbol_get
#define symbol_put(name) fabscope_put_symbol(#name)
void* fabscope_get_symbol(const char* name, void* address);
void fabscope_put_symbol(const char* name);

#define module_init(function) int init_module(void) __attribute__((alias(#function)));
#define module_exit(function) void cleanup_module(void) __attribute__((alias(#function)));
#define late_initcall module_init
#define device_initcall module_init
#define subsys_initcall module_init

#define MODULE_INFO(tag, text) _Static_assert(1, "")
#define MODULE_AUTHOR(text) MODULE_INFO(, )
#define MODULE_LICENSE(text) MODULE_INFO(, )
#define MODULE_DESCRIPTION(text) MODULE_INFO(, )
#define MODULE_VERSION(text) MODULE_INFO(, )
#define MODULE_ALIAS(text) MODULE_INFO(, )
#define MODULE_FIRMWARE(text) MODULE_INFO(, )
#define MODULE_SOFTDEP(text) MODULE_INFO(, )
#define MODULE_IMPORT_NS(name) MODULE_INFO(, )
#define MODULE_SUPPORTED_DEVICE(text) MODULE_INFO(, )
#define MODULE_DEVICE_TABLE(bus, table) MODULE_INFO(, )
#define MODULE_PARM_DESC(name, text) MODULE_INFO(, )
#define EXPORT_SYMBOL(name) MODULE_INFO(, )
#define EXPORT_SYMBOL_NS_GPL(name, space) MODULE_INFO(, )
#define EXPORT_SYMBOL_GPL(name) MODULE_INFO(, )

/// The linker gathers these in one section.
struct fabscope_parameter {
  const char* name;
  const char* type;
  void* value;
  size_t size;
};
#define FABSCOPE_PARAMETER(name, type, value, size)                                \
  static const struct fabscope_parameter fabscope_parameter_##name __attribute__(( \
      used, section("fabscope_parameters"), aligned(8))) = {#name, type, value, size}
#define module_param_named(name, value, type, mode) \
  FABSCOPE_PARAMETER(name, #type, &(value), sizeof(value))
#define module_param(name, type, mode) FABSCOPE_PARAMETER(name, #type, &(name), sizeof(name))
#define module_param_string(name, array, size, mode) FABSCOPE_PARAMETER(name, "string", array, size)
/// It keeps its default: a scenario cannot set it.
#define module_param_array(name, type, count, mode) MODULE_INFO(, )
