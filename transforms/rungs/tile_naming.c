#include "transforms/rungs/tile_naming.h"

#include "core/support/text.h"
#include "matchers/conversions.h"
#include "matchers/tiles/symbolic_tile.h"

#include <string.h>

/* The conversion to the element's type is the header's to make. */
static const Term *name_fill(const Scope *scope, const Tile *tile, const Term *fill)
{
    const Term *unconverted = fill_before_conversion(scope->facts, tile->copy, fill);
    if (unconverted)
        return name_at(scope, unconverted);
    const Term *value = term_strip(fill);
    if (value->kind == TERM_CAST && value->is_implicit)
        value = value->a;
    if (value->kind != TERM_INTEGER && value->kind != TERM_LITERAL)
        return name_at(scope, fill);
    /* A zero that is spelled with its type would be spelled differently in each instantiation. */
    const Type *stored = tile->copy->store->access.type;
    const bool is_generic_half =
        (string_equal(stored->spelling, "__half") || string_equal(stored->spelling, "__nv_bfloat16")) &&
        type_constants(scope->facts->kernel, tile->copy->tile->constants);
    const bool is_typed_zero =
        !value->value && (type_is_builtin(stored) || is_generic_half || value->is_implicit) &&
        (!value->text || strchr(value->text, '(')) &&
        (scope->is_gated || value->constants == type_constants(scope->facts->kernel, value->constants));
    return is_typed_zero ? term_integer(scope->facts->pool, &type_int, 0) : name_at(scope, value);
}

/* ---- The types of a row and a column ---- */

static bool is_coordinate(const Term *term)
{
    return term->kind == TERM_TILE_ROW || term->kind == TERM_TILE_COLUMN;
}

static bool is_unsigned_coordinate(const Term *term)
{
    return term->kind == TERM_CAST && is_coordinate(term->a) && !term->constants &&
           string_equal(term->type->spelling, "unsigned int");
}

/* Counts the uses of a coordinate that convert it to unsigned, and the others. */
static void count_uses(const Term *term, TermKind kind, int counts[2])
{
    if (!term || term->kind == TERM_NAMED || term->kind == TERM_CARRIED)
        return;
    if (term->kind == kind || (is_unsigned_coordinate(term) && term->a->kind == kind)) {
        counts[term->kind != kind]++;
        return;
    }
    count_uses(term->a, kind, counts);
    count_uses(term->b, kind, counts);
    count_uses(term->c, kind, counts);
}

/* Where the source's indices were unsigned, so is the lambda's parameter, and it needs no cast. */
static bool is_always_unsigned(const SymbolicTile *parts, TermKind kind)
{
    int counts[2] = {0};
    count_uses(parts->source, kind, counts);
    VEC_FOR (condition, parts->guard)
        count_uses(condition, kind, counts);
    return counts[1] && !counts[0];
}

typedef struct {
    TermPool *pool;
    const NamedTile *tile;
} Retyping;

static const Term *retyped(const void *context, const Term *term)
{
    const Retyping *r = context;
    if (is_unsigned_coordinate(term) && r->tile->is_unsigned[term->a->kind == TERM_TILE_COLUMN])
        return term_new(r->pool, (Term){.kind = term->a->kind, .type = term->type, .varies = true});
    const bool is_operation = (term->kind >= TERM_UNARY && term->kind <= TERM_EXTRACT) || term->kind == TERM_LOAD;
    return is_operation && term->varies ? term_substitute(r->pool, term, retyped, r) : term;
}

/* ---- Whole tiles ---- */

static bool name_parts(Scope scope, const Tile *tile, const SymbolicTile *parts, NamedTile *named)
{
    const Term *fill = parts->fill;
    const Terms guard = parts->guard;
    /* The first element, the length and the fill are evaluated whatever the guard says, so they may not load. */
    *named = (NamedTile){.tile = tile,
                         .first = name_at(&scope, parts->first),
                         .length = name_at(&scope, tile->length),
                         .fill = fill && guard.count ? name_fill(&scope, tile, fill) : NULL};
    bool is_named = named->first && !named->length == !tile->length && (named->fill || !fill || !guard.count);
    if (!tile->length)
        scope.repeatable = tile->loads;
    named->is_unsigned[0] = is_always_unsigned(parts, TERM_TILE_ROW);
    named->is_unsigned[1] = is_always_unsigned(parts, TERM_TILE_COLUMN);
    const Retyping retyping = {scope.facts->pool, named};
    named->source = name_at(&scope, retyped(&retyping, parts->source));
    VEC_FOR (condition, guard) {
        VEC_PUSH(scope.arena, named->guard, name_at(&scope, retyped(&retyping, condition)));
        is_named &= VEC_LAST(named->guard) != NULL;
    }
    return is_named && named->source;
}

const Term *tile_name_size(const Subject *subject, const Term *size, const Stmt *at)
{
    Scope scope = scope_at(subject, at);
    scope.is_constant = true;
    while (size->kind == TERM_CAST && size->is_implicit)
        size = size->a;
    return name_at(&scope, size);
}

/* The array's extent, counted from the innermost, if it is the size. It has no other name that is sure to mean it. */
static const Term *declared_size(const Subject *subject, const Tile *tile, size_t from_last, int64_t size,
                                 const Stmt *at)
{
    const Variable *array = tile->copy->tile;
    const Type *element = array->type;
    while (element->kind == TYPE_ARRAY)
        element = element->element;
    if (from_last >= array->extents.count || element != tile->copy->store->access.type)
        return NULL;
    const Term *extent = facts_of(subject->facts, array->extents.items[array->extents.count - 1 - from_last])->value;
    int64_t value;
    /* In `[TILE][TILE + 1]` the second summand is padding. */
    if (term_constant(extent, &value) && value > size && extent->kind == TERM_BINARY && extent->op == OP_ADD)
        extent = extent->a;
    return term_constant(extent, &value) && value == size && extent->constants &&
                   !(extent->constants & ~tile->constants)
               ? tile_name_size(subject, extent, at)
               : NULL;
}

bool tile_name(const Subject *subject, const Tile *tile, const Stmt *at, NamedTile *named)
{
    Scope scope = scope_at(subject, at);
    scope.is_gated = true;
    const SymbolicTile parts = {.first = tile->first, .source = tile->source, .fill = tile->fill, .guard = tile->guard};
    if (!name_parts(scope, tile, &parts, named))
        return false;
    named->has_gaps = tile->has_chunk_gaps;
    named->has_pitch = tile->pitch != tile->columns;
    named->rows = declared_size(subject, tile, 1, tile->rows, at);
    named->columns = declared_size(subject, tile, 0, tile->columns, at);
    named->pitch = declared_size(subject, tile, 0, tile->pitch, at);
    return true;
}

bool tile_name_symbolically(const Subject *subject, const Tile *tile, const Stmt *at, NamedTile *named)
{
    const SymbolicTile *symbolic = tile->symbolic;
    if (!symbolic || !name_parts(scope_at(subject, at), tile, symbolic, named))
        return false;
    if (tile->length)
        return true;
    named->has_gaps = symbolic->has_gaps;
    named->has_pitch = !sizes_are_same(symbolic->pitch, symbolic->columns);
    named->rows = tile_name_size(subject, symbolic->rows, at);
    named->columns = tile_name_size(subject, symbolic->columns, at);
    named->pitch = tile_name_size(subject, symbolic->pitch, at);
    return named->rows && named->columns && named->pitch;
}
