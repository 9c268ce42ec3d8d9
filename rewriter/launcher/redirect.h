/* Turns a kernel's launch into a call of its launcher. */
#pragma once

#include "rewriter/source/editor.h"

void redirect_launch(Editor *editor, const Launch *launch, const char *launcher);
