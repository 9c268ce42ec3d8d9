/* What the JSON report and SARIF share. */
#pragma once

#include "core/support/arena.h"

#include <jansson.h>

/* A JSON string from bytes in any encoding. */
json_t *json_text(Arena *arena, const char *bytes);
/* Takes the value, and returns it indented and with a final newline. */
const char *json_finish(Arena *arena, json_t *value);
