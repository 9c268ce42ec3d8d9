/* One translation unit: from its input to a request for the frontend, and its parse in a process of its own. */
#pragma once

#include "core/support/workers.h"
#include "driver/project/header_cache.h"
#include "driver/project/inputs.h"
#include "frontend/frontend.h"

typedef struct {
    Input input;
    ParseRequest request;
    HeaderRequest headers;
    bool uses_cache;
    ParseResult parsed; /* its unit is NULL until a parse is accepted */
} LoadedUnit;

/* Fills in all but `parsed` from `input`. `is_alone` says that no other unit would share its cached headers. */
bool unit_prepare(Arena *arena, const Options *options, const RewriteOptions *rewrite, bool is_alone, LoadedUnit *unit);
/* Its result is a ParseResult. */
Task unit_task(const LoadedUnit *unit);
/* Takes the result of its task, if that is usable. */
bool unit_accept(LoadedUnit *unit, const Task *task);
/* Says why it was not. */
void unit_explain_failure(Level level, const LoadedUnit *unit, const Task *task);
/* The same in a few words. */
const char *unit_failure(const Task *task);
