/* Kernels that a unit declares and another defines: all that it shows of them is their launches. */
#pragma once

#include "frontend/parse/syntax.h"

const char *kernel_symbol(Parser *parser, CXCursor function);
void declared_kernels_find(Parser *parser, Cursors declarations);
