#include "driver/recheck/recheck.h"

#include "core/support/text.h"
#include "driver/project/line_directives.h"
#include "driver/recheck/meanings.h"
#include "driver/recheck/unused.h"

#include <string.h>

typedef struct {
    const ParseResult *before, *after;
} Reparsed;

typedef VEC(Reparsed) ReparsedUnits;

/* clang names a lambda or an unnamed type by its place, as in "(lambda at k.cu:3:9)". */
static bool same_but_for_places(const char *first, const char *second)
{
    while (*first && *first == *second) {
        const bool after_colon = *first == ':';
        first++;
        second++;
        if (after_colon) {
            first += strspn(first, "0123456789");
            second += strspn(second, "0123456789");
        }
    }
    return *first == *second;
}

static size_t count_errors_like(const ParseResult *result, const char *message)
{
    size_t count = 0;
    VEC_FOR (error, result->errors)
        count += same_but_for_places(error.message, message);
    return count;
}

/* Places have moved, so errors are compared by their text. */
static const char *first_new_error(const LoadedUnit *unit, const Task *task)
{
    const ParseResult *after = task->result;
    if (!after)
        return task->failure;
    VEC_FOR (error, after->errors)
        if (count_errors_like(after, error.message) > count_errors_like(&unit->parsed, error.message))
            return error.message;
    return NULL;
}

/* Fills `changes`, and `units` with those that hold a changed file. Returns the first new error. */
static const char *parse_again(Arena *arena, const Options *options, const Project *project, const Edits *edits,
                               Changes *changes, ReparsedUnits *units)
{
    if (!changes_from_edits(arena, edits, changes))
        return "two edits overlap";
    Task *tasks = ARENA_ARRAY(arena, Task, project->loaded.count);
    size_t count = 0;
    VEC_FOR (unit, project->loaded) {
        LoadedUnit *again = ARENA_NEW(arena, LoadedUnit);
        *again = unit;
        ParseRequest *request = &again->request;
        request->lowers_nothing = true;
        request->earlier = NULL;
        VEC_FOR (file, unit.parsed.unit->files) {
            const Change *change = changes_find(changes, file);
            if (change)
                VEC_PUSH(arena, request->overlays, (Overlay){file->path, change->bytes, change->length});
        }
        if (request->overlays.count)
            tasks[count++] = unit_task(again);
    }
    workers_run(arena, tasks, count, options->jobs);
    for (size_t i = 0; i < count; i++) {
        const LoadedUnit *unit = tasks[i].input;
        const char *error = first_new_error(unit, &tasks[i]);
        if (error)
            return error;
        VEC_PUSH(arena, *units, (Reparsed){&unit->parsed, tasks[i].result});
    }
    return NULL;
}

const char *recheck_for_errors(Arena *arena, const Options *options, const Project *project, const Edits *edits)
{
    return parse_again(arena, options, project, edits, &(Changes){0}, &(ReparsedUnits){0});
}

static const char *compare(Arena *arena, const Options *options, const Project *project, Edits *edits)
{
    Changes changes;
    ReparsedUnits units = {0};
    Edits insertions = {0};
    const char *error = parse_again(arena, options, project, edits, &changes, &units);
    if (error)
        return string_format(arena, "the rewrite does not parse: %s", error);
    VEC_FOR (unit, units) {
        const char *change = find_changed_meaning(arena, unit.before->names, unit.after->names, &changes);
        if (change)
            return string_format(arena, "after the rewrite, %s", change);
        find_newly_unused(arena, unit.before->names, unit.after->names, &changes, &insertions);
    }
    if (insertions.count)
        *edits = edits_with_insertions(arena, &changes, insertions);
    return NULL;
}

static Spans uses_of_line_numbers(Arena *arena, const Project *project)
{
    Spans places = {0};
    VEC_FOR (unit, project->loaded)
        VEC_FOR (use, unit.parsed.names->uses)
            if (use.is_line_number)
                VEC_PUSH(arena, places, use.place);
    return places;
}

/* Device code that computes with __LINE__ gets a #line, so that edits above it do not change its result. `cc` compiles
 * all of the text with its old line numbers. */
const char *recheck_rewrite(Arena *arena, const Options *options, const Project *project, Edits *edits)
{
    const char *fault = compare(arena, options, project, edits);
    Changes changes;
    if (!fault || !changes_from_edits(arena, edits, &changes))
        return fault;
    const Spans places = uses_of_line_numbers(arena, project);
    Edits directives = {0};
    VEC_FOR (change, changes)
        line_directives_find(arena, &change, options->command == FOR_CC ? NULL : &places, &directives);
    if (!directives.count)
        return fault;
    Edits numbered = edits_with_insertions(arena, &changes, directives);
    fault = compare(arena, options, project, &numbered);
    if (!fault && options->command != FOR_CC)
        *edits = numbered;
    return fault;
}
