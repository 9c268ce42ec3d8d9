/* --export-fixes: YAML for clang-apply-replacements.
 *
 * All edits are in one diagnostic. A kernel's edits can reach its helpers and launches in other files, and half a
 * pipeline is a race, so they must not be applied apart. */
#include "core/support/diagnostics.h"
#include "core/support/text.h"
#include "driver/report/formats.h"

#include <string.h>

static bool add_quoted(Text *yaml, const char *string)
{
    text_add(yaml, "\"");
    for (const char *at = string; *at;) {
        const size_t length = utf8_sequence_length(at);
        if (!length)
            return false;
        if (*at == '\n')
            text_add(yaml, "\\n");
        else if (*at == '"' || *at == '\\')
            text_addf(yaml, "\\%c", *at);
        else if ((unsigned char)*at < ' ' || *at == 0x7f)
            text_addf(yaml, "\\x%02x", *at);
        else
            text_add_bytes(yaml, at, length);
        at += length;
    }
    text_add(yaml, "\"");
    return true;
}

/* The tool takes edits that touch as conflicting, or reorders them, so they are joined. */
static Edits join_touching(Arena *arena, Edits edits)
{
    Edits joined = {0};
    VEC_FOR (edit, edits) {
        if (joined.count && VEC_LAST(joined).span.end == edit.span.begin) {
            VEC_LAST(joined).span.end = edit.span.end;
            VEC_LAST(joined).text = string_format(arena, "%s%s", VEC_LAST(joined).text, edit.text);
        } else {
            VEC_PUSH(arena, joined, edit);
        }
    }
    return joined;
}

static bool add_replacement(Text *yaml, const Edit *edit)
{
    text_add(yaml, "        - FilePath: ");
    const bool has_path = add_quoted(yaml, edit->span.file->real_path);
    text_addf(yaml, "\n          Offset: %u\n          Length: %u\n          ReplacementText: ", edit->span.begin,
              edit->span.end - edit->span.begin);
    if (!has_path || !add_quoted(yaml, edit->text)) {
        diagnose(LEVEL_ERROR, edit->span, "--export-fixes holds only UTF-8, and the %s here is not; use --diff or -i",
                 has_path ? "text that moves" : "file's name");
        return false;
    }
    text_add(yaml, "\n");
    return true;
}

const char *format_fixes(Arena *arena, const SourceFile *main_file, const Changes *changes)
{
    Text yaml = {.arena = arena};
    text_add(&yaml, "---\nMainSourceFile: ");
    add_quoted(&yaml, string_as_utf8(arena, main_file->real_path));
    text_add(&yaml, changes->count ? "\nDiagnostics:\n" : "\nDiagnostics: []\n");
    if (changes->count) {
        const Span first = changes->items[0].edits.items[0].span;
        text_add(&yaml, "  - DiagnosticName: copylift\n    Level: Warning\n    DiagnosticMessage:\n"
                        "      Message: apply these edits together\n      FilePath: ");
        add_quoted(&yaml, string_as_utf8(arena, first.file->real_path));
        text_addf(&yaml, "\n      FileOffset: %u\n      Replacements:\n", first.begin);
    }
    VEC_FOR (change, *changes) {
        const Edits edits = join_touching(arena, change.edits);
        VEC_FOR (edit, edits)
            if (!add_replacement(&yaml, &edit))
                return NULL;
    }
    text_add(&yaml, "...\n");
    return text_string(&yaml);
}
