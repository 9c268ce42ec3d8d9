#include "transforms/ranges/range.h"

static const Type range_type = {.kind = TYPE_RECORD, .spelling = "copylift::range"};

static const Term *made(Arena *arena, Term model)
{
    Term *term = ARENA_NEW(arena, Term);
    *term = model;
    term->size = model.kind == TERM_NAMED ? 1 : 1 + (model.a ? model.a->size : 0) + (model.b ? model.b->size : 0);
    return term;
}

bool is_range(const Term *term)
{
    return term->type == &range_type;
}

const Term *range_number(Arena *arena, int64_t value, ConstantSet constants)
{
    return made(arena, (Term){.kind = TERM_INTEGER, .type = &type_int, .value = value, .constants = constants});
}

const Term *range_call(Arena *arena, const char *name, const Term *a, const Term *b)
{
    return made(arena, (Term){.kind = TERM_PURE, .type = &range_type, .text = name, .a = a, .b = b});
}

const Term *plain_combine(Arena *arena, const Term *a, Operator op, const Term *b)
{
    return made(arena, (Term){.kind = TERM_BINARY, .type = is_range(b) ? b->type : a->type, .op = op, .a = a, .b = b});
}

static bool is_zero(const Term *term)
{
    return term->kind == TERM_INTEGER && !term->value && !term->constants;
}

const Term *range_combine(Arena *arena, const Term *a, Operator op, const Term *b)
{
    if (op == OP_ADD && (is_zero(a) || is_zero(b)))
        return is_zero(a) ? b : a;
    return plain_combine(arena, is_range(a) || is_range(b) ? a : range_call(arena, "range", a, NULL), op, b);
}

const Term *range_named(Arena *arena, const Variable *model, const Term *range)
{
    return made(arena, (Term){.kind = TERM_NAMED, .type = &range_type, .variable = model, .a = range});
}
