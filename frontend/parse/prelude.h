/* The headers that the frontend gives clang so that it reads CUDA as nvcc does. They exist only in memory. */
#pragma once

#include "frontend/frontend.h"

/* clang's own directory, where the headers seem to lie; NULL if the arguments name none. */
const char *prelude_resource_directory(const Strings *arguments);
bool prelude_is_hip(const Strings *arguments);
/* Returns the request with the frontend's own arguments and headers added. */
ParseRequest prelude_apply(Arena *arena, const ParseRequest *request);
/* Declares a part of the API that later toolkits removed. Its names are common ones, so it is added only for code
 * that has missed them. Returns false if it cannot be, or has been. */
bool prelude_add_removed_api(Arena *arena, ParseRequest *request, RemovedApi api);
/* Puts a header where `#include <name>` finds it. False if there is no such place. */
bool prelude_add_header(Arena *arena, ParseRequest *request, const char *name, const char *text);
