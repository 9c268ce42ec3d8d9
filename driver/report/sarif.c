/* SARIF 2.1.0, within the limits of GitHub's code scanning. */
#include "core/support/files.h"
#include "core/support/string_set.h"
#include "core/support/text.h"
#include "driver/report/formats.h"
#include "driver/report/json.h"
#include "driver/report/remarks.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const char *uri_of(Arena *arena, const char *root, const SourceFile *file)
{
    const char *path = path_from(root, file->real_path);
    Text uri = {.arena = arena};
    text_add(&uri, path[0] == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        text_addf(&uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return text_string(&uri);
}

/* SARIF counts characters, not bytes, and not a byte-order mark. */
static int column_of(const SourceFile *file, unsigned offset)
{
    unsigned at = source_line_start(file, offset);
    if (at == 0 && string_starts_with(file->bytes, "\xef\xbb\xbf"))
        at = 3;
    int column = 1;
    for (; at < offset; column++) {
        const size_t length = utf8_sequence_length(file->bytes + at);
        at += length ? (unsigned)length : 1;
    }
    return column;
}

static json_t *message_json(Arena *arena, const char *text)
{
    return json_pack("{so}", "text", json_text(arena, text));
}

static json_t *location_json(Arena *arena, const char *root, Span span)
{
    json_t *region = json_pack("{sisisisi}", "startLine", (int)source_line(span.file, span.begin), "startColumn",
                               column_of(span.file, span.begin), "endLine", (int)source_line(span.file, span.end),
                               "endColumn", column_of(span.file, span.end));
    return json_pack("{s{s{ss}so}}", "physicalLocation", "artifactLocation", "uri", uri_of(arena, root, span.file),
                     "region", region);
}

static json_t *rule_json(Arena *arena, const Remark *remark)
{
    const char *help =
        remark->hint ? string_format(arena, "%s Hint: %s.", remark->meaning, remark->hint) : remark->meaning;
    return json_pack("{sssososo}", "id", remark->code, "shortDescription", message_json(arena, remark->meaning),
                     "fullDescription", message_json(arena, remark->meaning), "help", message_json(arena, help));
}

/* From the line's text, not its number, so that an alert survives edits above it. Equal lines are numbered. */
static const char *fingerprint(Arena *arena, const Remark *remark, StringSet *taken)
{
    const SourceFile *file = remark->span.file;
    const char *line = file->bytes + source_line_start(file, remark->span.begin);
    line += strspn(line, " \t");
    const uint64_t hash = hash_bytes(hash_string(0, remark->code), line, strcspn(line, "\r\n"));
    for (unsigned occurrence = 1;; occurrence++) {
        const char *text = string_format(arena, "%016" PRIx64 ":%u", hash, occurrence);
        if (string_set_add(arena, taken, path_join(arena, file->real_path, text)))
            return text;
    }
}

static json_t *result_json(Arena *arena, const char *root, const Remark *remark, StringSet *fingerprints)
{
    json_t *result = json_pack(
        "{sssssos[o]s{ss}}", "ruleId", remark->code, "level", remark->level == LEVEL_WARNING ? "warning" : "note",
        "message", message_json(arena, remark->message), "locations", location_json(arena, root, remark->span),
        "partialFingerprints", "primaryLocationLineHash", fingerprint(arena, remark, fingerprints));
    if (remark->note && remark->note_span.file) {
        json_t *related = location_json(arena, root, remark->note_span);
        json_object_set_new(related, "message", message_json(arena, remark->note));
        json_object_set_new(result, "relatedLocations", json_pack("[o]", related));
    }
    return result;
}

const char *format_sarif(Arena *arena, const Review *review)
{
    json_t *rules = json_array(), *results = json_array();
    StringSet codes = {0}, fingerprints = {0};
    const Remarks remarks = remarks_collect(arena, review->report);
    VEC_FOR (remark, remarks) {
        if (!remark.span.file)
            continue;
        if (string_set_add(arena, &codes, remark.code))
            json_array_append_new(rules, rule_json(arena, &remark));
        json_array_append_new(results, result_json(arena, review->root, &remark, &fingerprints));
    }
    json_t *run = json_pack("{s{s{ssssso}}ssso}", "tool", "driver", "name", "copylift", "version", COPYLIFT_VERSION,
                            "rules", rules, "columnKind", "unicodeCodePoints", "results", results);
    return json_finish(arena, json_pack("{sssss[o]}", "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
                                        "version", "2.1.0", "runs", run));
}
