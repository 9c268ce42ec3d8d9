/* Precompiles system headers, for ParseRequest.precompiled.
 *
 * libclang lists a unit's instantiations only when it is asked for local entities alone, and then it leaves out the
 * macros of a precompiled header. So they are saved beside it, as tokens, and read only when one is expanded. */
#pragma once

#include "core/support/text.h"
#include "frontend/frontend.h"

typedef enum { PRECOMPILE_DONE, PRECOMPILE_HAS_ERRORS, PRECOMPILE_NOT_WRITTEN } PrecompileOutcome;

/* Writes the header to `output`. `inputs` receives the path of each file read, and `macros` the saved macros. */
PrecompileOutcome frontend_precompile(Arena *arena, const ParseRequest *request, const char *output, Strings *inputs,
                                      Text *macros);
