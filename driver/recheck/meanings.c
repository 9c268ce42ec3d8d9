#include "driver/recheck/meanings.h"

#include "core/support/string_set.h"
#include "core/support/table.h"
#include "core/support/text.h"
#include "driver/recheck/origins.h"

#include <ctype.h>
#include <string.h>

typedef VEC(const NameUse *) Uses;

typedef struct {
    Arena *arena;
    const NameIndex *before;
    const Changes *changes;
    Table uses;        /* the original's, under each kind of Key */
    Table functions;   /* the output's to the original's */
    Table dependences; /* a function to its `Dependences` */
} Comparison;

typedef struct {
    enum { BY_PLACE, BY_CONTEXT, BY_NAME, BY_SOURCE_OF } kind;
    unsigned owner; /* one more than the id of an entity; 0 for all */
    uint64_t hash;
} Key;

/* ---- Looking up the original's uses ---- */

static uint64_t hash_name(const NameUse *use)
{
    return hash_string(use->role + 1, use->name);
}

static Key place_key(const NameUse *use, Span place)
{
    return (Key){BY_PLACE, place.begin, hash_string(hash_name(use), place.file->real_path)};
}

static unsigned owner_id(const Entity *entity)
{
    return entity ? entity->id + 1 : 0;
}

/* Moved text is indented anew, so white space does not count. */
static Key context_key(const NameUse *use, Span context, const Entity *function)
{
    uint64_t hash = hash_name(use);
    for (unsigned at = context.begin; at < context.end; at++) {
        hash = at == use->place.begin ? hash_string(hash, " ") : hash;
        hash = isspace((unsigned char)context.file->bytes[at]) ? hash : hash_bytes(hash, context.file->bytes + at, 1);
    }
    return (Key){BY_CONTEXT, owner_id(function), hash};
}

static void file_under(Comparison *c, Key key, const NameUse *use)
{
    Uses **slot = (Uses **)table_slot(c->arena, &c->uses, &key, sizeof key);
    *slot = *slot ? *slot : ARENA_NEW(c->arena, Uses);
    VEC_PUSH(c->arena, **slot, use);
}

static Uses uses_under(const Comparison *c, Key key)
{
    const Uses *uses = table_find(&c->uses, &key, sizeof key);
    return uses ? *uses : (Uses){0};
}

static void file_uses(Comparison *c)
{
    for (size_t i = 0; i < c->before->uses.count; i++) {
        const NameUse *use = &c->before->uses.items[i];
        file_under(c, place_key(use, use->place), use);
        if (!use->function)
            continue;
        file_under(c, (Key){BY_NAME, 0, hash_name(use)}, use);
        file_under(c, (Key){BY_SOURCE_OF, owner_id(use->function), 0}, use);
        if (use->assigns && use->assigns->function && !use->assigns->is_shared)
            file_under(c, (Key){BY_SOURCE_OF, owner_id(use->assigns), 0}, use);
        VEC_FOR (context, use->contexts) {
            file_under(c, context_key(use, context, use->function), use);
            file_under(c, context_key(use, context, NULL), use);
        }
    }
}

/* ---- Entities across the edits ---- */

static bool is_new(const Comparison *c, const Entity *entity)
{
    return origin_of(c->changes, entity->name_span).edit;
}

static bool same_place(Span a, Span b)
{
    return a.file && b.file && a.begin == b.begin && source_file_same(a.file, b.file);
}

/* The function that this one is, or is an edited copy of: such a copy follows it, and extends its name. */
static const Entity *original_function(Comparison *c, const Entity *function)
{
    const Entity **slot = (const Entity **)table_pointer_slot(c->arena, &c->functions, function);
    const ByteOrigin origin = origin_of(c->changes, function->name_span);
    for (size_t i = 0; i < c->before->entities.count && !*slot; i++) {
        const Entity *old = c->before->entities.items[i];
        if (old->kind != ENTITY_FUNCTION || !old->span.file || !string_starts_with(function->name, old->name) ||
            !origin.place.file || !source_file_same(old->span.file, origin.place.file))
            continue;
        const bool follows =
            origin.edit && old->span.end <= origin.place.begin &&
            source_line(old->span.file, old->span.end) == source_line(old->span.file, origin.place.begin);
        /* clang's extent leaves out an `extern "C"`, which an edit of the name may take in. */
        const bool is_renamed = origin.edit && span_contains(origin.edit->span, old->name_span);
        *slot = follows || is_renamed || span_contains(old->span, origin.place) ? old : NULL;
    }
    return *slot;
}

/* A new local declaration may stand for a local one, which it repeats or refers to, or for shared memory. */
static bool same_entity(const Comparison *c, const Entity *old, const Entity *entity, bool is_kept_use)
{
    if (!entity->name_span.file)
        return entity->header ? old->header && string_equal(old->header, entity->header) : !old->name_span.file;
    const ByteOrigin origin = origin_of(c->changes, entity->name_span);
    if (!origin.edit)
        return same_place(old->name_span, origin.place);
    /* Shared memory that leaves its scope must not capture the uses of another variable. */
    if (is_kept_use && entity->is_shared && !is_replaced(c->changes, old->name_span))
        return false;
    return entity->function && (old->function || old->is_shared);
}

static bool any_means_same(const Comparison *c, Uses originals, const NameUse *use, bool is_kept)
{
    VEC_FOR (old, originals)
        if (old->value == use->value && (!old->type || !use->type || string_equal(old->type, use->type)) &&
            (use->role != USE_NAME || same_entity(c, old->entity, use->entity, is_kept)))
            return true;
    return false;
}

/* ---- Printed names ---- */

/* The uses behind a function's text: its own, those in the functions that it calls, and so on. */
typedef struct {
    Uses of_replaced, of_all;
} Dependences;

static Uses with_sources(const Comparison *c, Uses uses)
{
    bool *is_taken = ARENA_ARRAY(c->arena, bool, c->before->entities.count + 1);
    for (size_t i = 0; i < uses.count; i++) {
        const Entity *entity = uses.items[i]->entity;
        if (!entity || is_taken[entity->id])
            continue;
        is_taken[entity->id] = true;
        const Uses sources = uses_under(c, (Key){BY_SOURCE_OF, owner_id(entity), 0});
        VEC_FOR (source, sources)
            VEC_PUSH(c->arena, uses, source);
    }
    return uses;
}

static const Dependences *dependences_of(Comparison *c, const Entity *function)
{
    Dependences **slot = (Dependences **)table_pointer_slot(c->arena, &c->dependences, function);
    if (*slot)
        return *slot;
    Uses replaced = {0}, all = {0};
    const Uses own = uses_under(c, (Key){BY_SOURCE_OF, owner_id(function), 0});
    VEC_FOR (use, own) {
        VEC_PUSH(c->arena, all, use);
        if (is_replaced(c->changes, use->place))
            VEC_PUSH(c->arena, replaced, use);
    }
    *slot = ARENA_NEW(c->arena, Dependences);
    **slot = (Dependences){with_sources(c, replaced), with_sources(c, all)};
    return *slot;
}

/* Those with this name that the function could spell: not the locals of another. */
static Uses namesakes(const Comparison *c, Uses uses, const NameUse *use, const Entity *function)
{
    Uses found = {0};
    VEC_FOR (old, uses)
        if (old->role == USE_NAME && string_equal(old->name, use->name) &&
            (!old->entity->function || !function || old->entity->function == function) &&
            (old->entity->kind == ENTITY_FIELD) == (use->entity->kind == ENTITY_FIELD))
            VEC_PUSH(c->arena, found, old);
    return found;
}

/* The scope that a local of the output has in the original, if it is one of the original's. */
static Span original_scope(const Comparison *c, const Entity *entity)
{
    VEC_FOR (old, c->before->entities)
        if (old->scope.file && string_equal(old->name, entity->name) && !is_new(c, entity) &&
            same_entity(c, old, entity, false))
            return old->scope;
    return (Span){0};
}

/* Two loops in a row may each have an `i`. Text in one can come from the other only by the values that it reads, so
 * the other's `i` is left out unless it is behind the text that this very edit replaces. */
static Uses without_other_scopes(const Comparison *c, Uses uses, const NameUse *use, const Entity *function)
{
    const Span scope = use->entity ? original_scope(c, use->entity) : (Span){0};
    const Edit *edit = origin_of(c->changes, use->place).edit;
    if (!scope.file || !edit || !function)
        return uses;
    Uses replaced = {0}, kept = {0};
    const Uses own = uses_under(c, (Key){BY_SOURCE_OF, owner_id(function), 0});
    VEC_FOR (old, own)
        if (span_contains(edit->span, old->place))
            VEC_PUSH(c->arena, replaced, old);
    replaced = with_sources(c, replaced);
    VEC_FOR (old, uses) {
        const Span other = old->entity->scope;
        if (old->entity->function != function || !other.file || span_contains(scope, other) ||
            span_contains(other, scope) || VEC_HAS(replaced, old))
            VEC_PUSH(c->arena, kept, old);
    }
    return kept;
}

static bool printed_name_is_right(Comparison *c, const NameUse *use, const Entity *function)
{
    const Entity *entity = use->entity;
    if (!entity->name_span.file || (entity->kind == ENTITY_FIELD && !entity->may_hide_field))
        return true;
    /* A promoted record is assigned to its tile, by an operator that the compiler declares at the class's name. */
    if (string_equal(entity->name, "operator=") &&
        !string_starts_with(entity->name_span.file->bytes + entity->name_span.begin, "operator"))
        return true;
    const Dependences *dependences = function ? dependences_of(c, function) : NULL;
    /* The printer calls nothing of the user's, so such a call can only have been moved. It does print operators. */
    if (entity->kind == ENTITY_FUNCTION && !is_new(c, entity)) {
        const bool is_operator = string_starts_with(entity->name, "operator");
        const Uses moved = !dependences || !is_operator     ? uses_under(c, (Key){BY_NAME, 0, hash_name(use)})
                           : dependences->of_replaced.count ? dependences->of_replaced
                                                            : dependences->of_all;
        return any_means_same(c, namesakes(c, moved, use, function), use, false);
    }
    if (!dependences || entity->kind == ENTITY_FUNCTION)
        return true;
    const Uses likeliest = namesakes(c, dependences->of_replaced, use, function);
    const Uses others = namesakes(c, dependences->of_all, use, function);
    /* A new local is chosen not to clash, unless it stands for one of the user's. */
    const Uses candidates = likeliest.count && !is_new(c, entity) ? likeliest : others;
    return !candidates.count || any_means_same(c, candidates, use, false) ||
           (!without_other_scopes(c, candidates, use, function).count && any_means_same(c, others, use, false));
}

/* ---- The whole ---- */

static bool keeps_meaning(Comparison *c, const NameUse *use)
{
    const ByteOrigin origin = origin_of(c->changes, use->place);
    const Uses in_place = origin.edit ? (Uses){0} : uses_under(c, place_key(use, origin.place));
    if (in_place.count)
        return any_means_same(c, in_place, use, true);
    if (!use->function || !changes_find(c->changes, use->place.file))
        return true;
    const Entity *function = original_function(c, use->function);
    for (size_t i = use->contexts.count; i-- > 0;) {
        const Uses alike = uses_under(c, context_key(use, use->contexts.items[i], function));
        if (any_means_same(c, alike, use, false))
            return true;
        if (alike.count && without_other_scopes(c, alike, use, function).count)
            return false;
    }
    return use->role != USE_NAME || printed_name_is_right(c, use, function);
}

static const char *place_text(Arena *arena, Span place)
{
    return string_format(arena, "%s:%u", place.file->path, source_line(place.file, place.begin));
}

/* The original's places where skipping starts or stops, of those that no edit touched. */
static Spans skip_limits(const Comparison *c, Spans skipped, bool is_output)
{
    Spans limits = {0};
    VEC_FOR (range, skipped) {
        const unsigned offsets[] = {range.begin, range.end - 1};
        for (size_t i = 0; i < COUNT_OF(offsets) && range.file; i++) {
            const Span limit = {range.file, offsets[i], offsets[i], true};
            if (is_output ? !origin_of(c->changes, limit).edit : !is_replaced(c->changes, limit))
                VEC_PUSH(c->arena, limits, is_output ? origin_of(c->changes, limit).place : limit);
        }
    }
    return limits;
}

static const char *find_turned_conditional(const Comparison *c, const NameIndex *after)
{
    const Spans old = skip_limits(c, c->before->skipped, false), now = skip_limits(c, after->skipped, true);
    size_t i = 0;
    while (i < old.count && i < now.count && same_place(old.items[i], now.items[i]))
        i++;
    if (i == old.count && i == now.count)
        return NULL;
    const bool is_old = i == now.count || (i < old.count && old.items[i].begin < now.items[i].begin);
    return string_format(c->arena, "the conditional at %s would go the other way",
                         place_text(c->arena, is_old ? old.items[i] : now.items[i]));
}

const char *find_changed_meaning(Arena *arena, const NameIndex *before, const NameIndex *after, const Changes *changes)
{
    Comparison c = {.arena = arena, .before = before, .changes = changes};
    const char *turned = find_turned_conditional(&c, after);
    if (turned)
        return turned;
    file_uses(&c);
    for (size_t i = 0; i < after->uses.count; i++) {
        const NameUse *use = &after->uses.items[i];
        if (keeps_meaning(&c, use))
            continue;
        const char *place = place_text(arena, origin_of(changes, use->place).place);
        return use->role == USE_CONSTANT
                   ? string_format(arena, "a sizeof or a macro would have another value at %s", place)
                   : string_format(arena, "'%s' would %s at %s", use->name,
                                   use->role == USE_NAME ? "mean something else" : "have another type", place);
    }
    return NULL;
}
