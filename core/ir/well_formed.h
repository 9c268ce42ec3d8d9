/* Checks that a kernel keeps the rules of ir.h. A failure is a bug in copylift, never in its input. */
#pragma once

#include "core/ir/ir.h"

typedef struct {
    const char *rule; /* the first that is broken; NULL if none is */
    const Stmt *stmt; /* where; NULL if it is about no statement */
} Malformation;

Malformation kernel_find_malformation(const Kernel *kernel);
