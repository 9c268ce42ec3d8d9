/* The headers that the frontend gives clang so that it reads CUDA as nvcc does. They exist only in memory. */
#pragma once

#include "frontend/frontend.h"

/* Returns the request with the frontend's own arguments and headers added. */
ParseRequest prelude_apply(Arena *arena, const ParseRequest *request);
