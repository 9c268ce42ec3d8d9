#include "tuner/decision_cache.h"

#include "core/support/files.h"
#include "core/support/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const char *key_of(Arena *arena, const Function *function)
{
    const Span name = function->name_span;
    return string_format(arena, "%016" PRIx64, hash_string(name.begin, name.file->real_path));
}

/* A row is the choice, why the original stays or "", and the remarks. */
static bool read_decision(Arena *arena, const json_t *row, Decision *decision)
{
    Strings fields = {0};
    for (size_t i = 0; json_is_string(json_array_get(row, i)); i++)
        VEC_PUSH(arena, fields, string_copy(arena, json_string_value(json_array_get(row, i))));
    if (fields.count < 2)
        return false;
    decision->choice = fields.items[0];
    decision->why_off = *fields.items[1] ? fields.items[1] : NULL;
    for (size_t i = 2; i < fields.count; i++)
        VEC_PUSH(arena, decision->remarks, fields.items[i]);
    const Strings words = string_split(arena, decision->choice, ' ');
    VEC_FOR (word, words)
        if (!decision->why_off && !hints_read(word, strlen(word), &decision->hints))
            return false;
    return true;
}

bool decision_cache_apply(Arena *arena, const char *path, const RewriteOptions *options, Units units,
                          Decisions *decisions)
{
    json_t *rows = json_load_file(path, 0, NULL);
    const Contests all = rows ? contests_gather(arena, options, units) : (Contests){0};
    Contests contests = {0};
    Decisions read = {0};
    VEC_FOR (contest, all) {
        Decision decision = {.function = contest.function, .decider = DECIDED_BY_COMPILER};
        if (!read_decision(arena, json_object_get(rows, key_of(arena, contest.function)), &decision))
            continue;
        VEC_PUSH(arena, contests, contest);
        VEC_PUSH(arena, read, decision);
    }
    const bool is_whole = read.count && read.count == json_object_size(rows);
    json_decref(rows);
    for (size_t i = 0; is_whole && i < read.count; i++) {
        contest_set_hints(&contests.items[i], read.items[i].why_off ? NULL : &read.items[i].hints);
        VEC_PUSH(arena, *decisions, read.items[i]);
    }
    return is_whole;
}

void decision_cache_write(Arena *arena, const char *path, Decisions decisions)
{
    json_t *rows = json_object();
    VEC_FOR (decision, decisions) {
        if (!*decision.choice)
            continue;
        json_t *row = json_pack("[ss]", decision.choice, decision.why_off ? decision.why_off : "");
        VEC_FOR (remark, decision.remarks)
            json_array_append_new(row, json_string(string_as_utf8(arena, remark)));
        json_object_set_new(rows, key_of(arena, decision.function), row);
    }
    char *text = json_object_size(rows) ? json_dumps(rows, JSON_COMPACT) : NULL;
    if (text)
        file_write(path, text, strlen(text));
    free(text);
    json_decref(rows);
}
