/* copylift explain: what a reason code means. */
#include "driver/cli/commands.h"

#include "core/support/files.h"
#include "core/support/text.h"

#include <string.h>

/* The text under the code's heading in the page of reason codes; NULL if there is none. */
static const char *manual_section(Arena *arena, const char *code)
{
    const char *page = file_read(arena, path_join(arena, toolchain_data_dir(arena, "docs"), "reasons.md"), NULL);
    const char *heading = page ? strstr(page, string_format(arena, "# `%s`\n", code)) : NULL;
    if (page && !heading)
        heading = strstr(page, string_format(arena, "# %s\n", code));
    if (!heading)
        return NULL;
    const char *start = heading + strcspn(heading, "\n");
    start += strspn(start, "\n");
    const char *end = strstr(start, "\n##");
    return end ? string_slice(arena, start, (size_t)(end - start)) : start;
}

static bool explain(Arena *arena, const char *code)
{
    for (ReasonCode reason = 0; reason < REASON_COUNT; reason++) {
        if (!string_equal(code, reason_code(reason)))
            continue;
        printf("%s: %s\n", code, reason_meaning(reason));
        if (reason_hint(reason))
            printf("hint: %s\n", reason_hint(reason));
        const char *section = manual_section(arena, code);
        if (section)
            printf("\n%s", section);
        return true;
    }
    if (rung_with_code(code)) {
        printf("%s: %s\n", code, rung_meaning(rung_with_code(code)));
        return true;
    }
    return diagnose_error("unknown reason code '%s'; 'copylift explain' lists them", code);
}

int command_explain(Arena *arena, const Options *options)
{
    if (!options->operands.count)
        for (ReasonCode reason = 0; reason < REASON_COUNT; reason++)
            printf("%-26s %s\n", reason_code(reason), reason_meaning(reason));
    VEC_FOR (code, options->operands)
        if (!explain(arena, code))
            return EXIT_BAD_INPUT;
    return EXIT_DONE;
}
