/* Whole sources, through the frontend and every pass. */
#include "checker/check.h"
#include "core/changes.h"
#include "driver/rewrite/rewrite.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    const Unit *unit = parse_source(&arena, string_slice(&arena, (const char *)data, size));
    Edits edits = {0};
    Changes changes;
    if (unit)
        rewrite_units(&arena, &(RewriteOptions){.all = true}, (Units){.items = &unit, .count = 1}, &edits,
                      &(Report){0});
    if (!changes_from_edits(&arena, &edits, &changes))
        abort();
    arena_release(&arena);
    return 0;
}
