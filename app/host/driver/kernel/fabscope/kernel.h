#pragma once

// The stand-in for Linux. It is read before each source of a driver, and every <linux/...> or
// <asm/...> that neither the user nor the folder linux/ supplies is empty.

#include "base.h"
#include "collections.h"
#include "devices.h"
#include "files.h"
#include "memory.h"
#include "module.h"
#include "sync.h"
#include "tasks.h"
#include "text.h"
