#pragma once

// The stand-in for Linux. It is read before each source of a driver, and every <linux/...> or
// <asm/...> that neither the user nor the folder linux/ supplies is empty.

#include "areas.h"
#include "base.h"
#include "collections.h"
#include "devices.h"
#include "dma.h"
#include "entries.h"
#include "files.h"
#include "interrupts.h"
#include "locks.h"
#include "memory.h"
#include "module.h"
#include "pages.h"
#include "pci.h"
#include "sync.h"
#include "tasks.h"
#include "text.h"
#include "waits.h"
#include "work.h"
