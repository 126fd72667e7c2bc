#pragma once

#include <linux/dma-buf.h>
