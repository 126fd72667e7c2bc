#pragma once

// Interrupts. Each handler runs on a thread of its own, as if on another processor.

#include "devices.h"

typedef enum irqreturn { IRQ_NONE, IRQ_HANDLED, IRQ_WAKE_THREAD } irqreturn_t;
#define IRQ_RETVAL(handled) ((handled) ? IRQ_HANDLED : IRQ_NONE)
typedef irqreturn_t (*irq_handler_t)(int irq, void* data);
#define IRQF_SHARED 0x80
#define IRQF_ONESHOT 0x2000
#define IRQF_NO_SUSPEND 0x4000
#define IRQF_NO_THREAD 0x10000
/// `threaded` runs after `handler`, if that is null or asks for it, and may sleep.
int request_threaded_irq(unsigned irq, irq_handler_t handler, irq_handler_t threaded, ulong flags,
                         const char* name, void* data);
int request_irq(unsigned irq, irq_handler_t handler, ulong flags, const char* name, void* data);
int devm_request_threaded_irq(struct device* device, unsigned irq, irq_handler_t handler,
                              irq_handler_t threaded, ulong flags, const char* name, void* data);
#define devm_request_irq(device, irq, handler, flags, name, data) \
  devm_request_threaded_irq(device, irq, handler, NULL, flags, name, data)
void free_irq(unsigned irq, void* data);
void devm_free_irq(struct device* device, unsigned irq, void* data);
void synchronize_irq(unsigned irq);
void disable_irq_nosync(unsigned irq);
#define disable_irq(irq) (disable_irq_nosync(irq), synchronize_irq(irq))
void enable_irq(unsigned irq);

/// For a model of the device: it raises all of its interrupts.
void fabscope_interrupt(void);
