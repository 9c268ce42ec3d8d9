/* `// copylift:` comments and preprocessor lines, inside a kernel and under the scanner that has no preprocessor. */
#include "core/support/logical_lines.h"
#include "driver/project/includes.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    const char *text = string_slice(&arena, (const char *)data, size), *end = text + size;
    for (const char *at = text; (at = logical_line_next_directive(at, end));) {
        includes_name_at(&arena, logical_line_skip_space(at + 1));
        const char *next = logical_line_end(at, end);
        if (next <= at || next > end)
            abort();
        at = next;
    }
    parse_in_loop(&arena, text);
    arena_release(&arena);
    return 0;
}
