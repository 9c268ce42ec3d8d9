/* Prints the IR for people and for tests. */
#pragma once

#include "core/ir/ir.h"

#include <stdio.h>

/* A named variable prints as its name, with `#id` if the kernel has another of that name; a temporary as `%id`. */
void kernel_print(FILE *out, const Kernel *kernel);
