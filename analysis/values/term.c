#include "analysis/values/term.h"

#include "core/support/text.h"

const Type condition_type = {.kind = TYPE_BOOL, .spelling = "bool", .size = 1, .alignment = 1, .copies_bitwise = true};
const Type type_int = {
    .kind = TYPE_INTEGER, .spelling = "int", .size = 4, .alignment = 4, .is_signed = true, .copies_bitwise = true};

static bool absorb_value(Term *term, const Term *operand)
{
    if (!operand)
        return false;
    const Term before = *term;
    term->varies |= operand->varies;
    term->loops |= operand->loops & term->visible_loops;
    term->constants |= operand->constants;
    return term->varies != before.varies || term->loops != before.loops || term->constants != before.constants;
}

static bool absorb_roots(Arena *arena, Term *term, const Term *operand)
{
    if (!operand)
        return false;
    bool changed = operand->has_unknown_root && !term->has_unknown_root;
    term->has_unknown_root |= operand->has_unknown_root;
    VEC_FOR (root, operand->roots) {
        if (!VEC_HAS(term->roots, root)) {
            VEC_PUSH(arena, term->roots, root);
            changed = true;
        }
    }
    return changed;
}

/* Integers, and aggregates of them, carry roots too, so that a pointer can be followed through uintptr_t and back. */
static bool can_point(const Term *term)
{
    return term->kind != TERM_LOAD && term->type->kind != TYPE_BOOL && term->type->kind != TYPE_FLOAT;
}

static bool absorb_operands(Arena *arena, Term *term)
{
    const Term *operands[] = {term->a, term->b, term->c, term->next};
    bool changed = false;
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        changed |= absorb_value(term, operands[i]);
        const bool is_offset = term->kind == TERM_INDEX && i == 1;
        if (can_point(term) && !is_offset)
            changed |= absorb_roots(arena, term, operands[i]);
    }
    VEC_FOR (input, term->inputs) {
        changed |= absorb_value(term, input);
        if (can_point(term))
            changed |= absorb_roots(arena, term, input);
    }
    return changed;
}

static unsigned tree_size(const Term *term)
{
    if (term->kind == TERM_CARRIED || term->kind == TERM_LOAD)
        return 1;
    return 1 + (term->a ? term->a->size : 0) + (term->b ? term->b->size : 0) + (term->c ? term->c->size : 0);
}

static bool points_anywhere(const Term *term)
{
    if (!term->type->holds_pointer)
        return false;
    /* As a root, a parameter in local memory stands for its own bytes, not for what they point to. */
    if (term->kind == TERM_PARAMETER)
        return term->variable->storage == STORAGE_LOCAL;
    const bool from_plain_integer = term->kind == TERM_CAST && !term->a->type->holds_pointer && !term->a->roots.count &&
                                    term_strip(term->a)->kind != TERM_INTEGER;
    return term->kind == TERM_LOAD || term->kind == TERM_UNKNOWN || term->kind == TERM_PURE || from_plain_integer;
}

Term *term_new(TermPool *pool, Term model)
{
    Term *term = ARENA_NEW(pool->arena, Term);
    *term = model;
    term->id = (unsigned)pool->terms.count;
    term->size = tree_size(term);
    term->roots = (Variables){0};
    if (term->kind != TERM_SUMMARY && term->kind != TERM_CARRIED)
        term->visible_loops = ~(LoopSet)0;
    if (term->kind == TERM_ADDRESS ||
        (term->kind == TERM_PARAMETER && term->type->holds_pointer && !points_anywhere(term)))
        VEC_PUSH(pool->arena, term->roots, (Variable *)term->variable);
    term->has_unknown_root |= points_anywhere(term);
    absorb_operands(pool->arena, term);
    VEC_PUSH(pool->arena, pool->terms, term);
    if (term->size <= TERM_SIZE_LIMIT)
        return term;
    Term summary = {.kind = TERM_SUMMARY, .type = term->type, .visible_loops = ~(LoopSet)0};
    VEC_PUSH(pool->arena, summary.inputs, term);
    return term_new(pool, summary);
}

const Term *term_with_operands(TermPool *pool, const Term *term, const Term *a, const Term *b, const Term *c)
{
    if ((term->a && !a) || (term->b && !b) || (term->c && !c))
        return NULL;
    Term model = *term;
    model.a = a;
    model.b = b;
    model.c = c;
    /* Only a load has more to vary by than its operands: the memory that it reads. */
    const bool is_load = term->kind == TERM_LOAD;
    model.varies = is_load && term->varies && term->a && !term->a->varies;
    model.loops = is_load ? term->loops : 0;
    return term_new(pool, model);
}

const Term *term_substitute(TermPool *pool, const Term *term, Substitution *substitute, const void *context)
{
    const Term *operands[] = {term->a, term->b, term->c};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        if (operands[i] && !(operands[i] = substitute(context, operands[i])))
            return NULL;
    return term_with_operands(pool, term, operands[0], operands[1], operands[2]);
}

void term_pool_settle(TermPool *pool)
{
    for (bool changed = true; changed;) {
        changed = false;
        VEC_FOR (term, pool->terms)
            changed |= absorb_operands(pool->arena, term);
    }
}

const Term *term_integer(TermPool *pool, const Type *type, int64_t value)
{
    return term_new(pool, (Term){.kind = TERM_INTEGER, .type = type, .value = value});
}

const Term *term_binary(TermPool *pool, Operator op, const Term *a, const Term *b)
{
    const bool is_condition = op >= OP_LT && op <= OP_OR;
    return term_new(
        pool, (Term){.kind = TERM_BINARY, .type = is_condition ? &condition_type : a->type, .op = op, .a = a, .b = b});
}

const Term *term_not(TermPool *pool, const Term *condition)
{
    if (condition->kind == TERM_UNARY && condition->op == OP_NOT)
        return condition->a;
    return term_new(pool, (Term){.kind = TERM_UNARY, .type = &condition_type, .op = OP_NOT, .a = condition});
}

const Term *term_cast(TermPool *pool, const Type *type, const Term *a)
{
    return a->type == type ? a : term_new(pool, (Term){.kind = TERM_CAST, .type = type, .a = a, .is_implicit = true});
}

const Term *term_strip(const Term *term)
{
    while (term->kind == TERM_NAMED)
        term = term->a;
    return term;
}

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && string_equal(a, b));
}

static bool are_twins(const Twins *twins, const Stmt *first, const Stmt *second)
{
    return twins && ((twins->first == first && twins->second == second) || are_twins(twins->outer, first, second));
}

bool term_equal(const Term *a, const Term *b)
{
    return term_equal_in_twins(a, b, NULL);
}

bool term_equal_in_twins(const Term *a, const Term *b, const Twins *twins)
{
    if (!a || !b)
        return a == b;
    a = term_strip(a);
    b = term_strip(b);
    if (a == b)
        return true;
    if (a->kind != b->kind || a->type != b->type || a->value != b->value)
        return false;
    switch (a->kind) {
    case TERM_INTEGER:
        return a->constants == b->constants && (!a->constants || same_text(a->text, b->text));
    case TERM_BUILTIN:
        return a->builtin == b->builtin;
    case TERM_ADDRESS:
    case TERM_PARAMETER:
        return a->variable == b->variable;
    case TERM_UNARY:
    case TERM_BINARY:
    case TERM_SELECT:
    case TERM_CAST:
    case TERM_DECAY:
    case TERM_INDEX:
    case TERM_MEMBER:
    case TERM_EXTRACT:
    case TERM_INSERT:
        return a->op == b->op && term_equal_in_twins(a->a, b->a, twins) && term_equal_in_twins(a->b, b->b, twins) &&
               term_equal_in_twins(a->c, b->c, twins);
    case TERM_CARRIED:
        return are_twins(twins, a->stmt, b->stmt) && a->step && term_equal_in_twins(a->a, b->a, twins) &&
               term_equal_in_twins(a->step, b->step, twins);
    default:
        return false;
    }
}

bool term_is_literal(const Term *term, int64_t value)
{
    term = term_strip(term);
    return term->kind == TERM_INTEGER && term->value == value && !term->constants;
}

static const Term *negated(TermPool *pool, const Term *condition)
{
    static const Operator opposite[] = {[OP_LT] = OP_GE, [OP_LE] = OP_GT, [OP_GT] = OP_LE,
                                        [OP_GE] = OP_LT, [OP_EQ] = OP_NE, [OP_NE] = OP_EQ};
    const bool compares = condition->kind == TERM_BINARY && condition->op >= OP_LT && condition->op <= OP_NE;
    /* Not so for floating point, where a NaN fails both. */
    if (compares && condition->a->type->kind == TYPE_INTEGER)
        return term_binary(pool, opposite[condition->op], condition->a, condition->b);
    return term_not(pool, condition);
}

/* The condition that an integer made of conditions by & and | stands for. NULL for any other integer. */
static const Term *as_logic(TermPool *pool, const Term *bits)
{
    bits = term_strip(bits);
    if (bits->kind == TERM_CAST)
        return bits->a->type->kind == TYPE_BOOL ? bits->a : NULL;
    if (bits->kind != TERM_BINARY || (bits->op != OP_BIT_AND && bits->op != OP_BIT_OR))
        return NULL;
    const Term *a = as_logic(pool, bits->a), *b = a ? as_logic(pool, bits->b) : NULL;
    return b ? term_binary(pool, bits->op == OP_BIT_AND ? OP_AND : OP_OR, a, b) : NULL;
}

static void split(TermPool *pool, const Term *condition, bool holds, Terms *conjuncts)
{
    const Term *value = term_strip(condition);
    const bool tests_bits = value->kind == TERM_BINARY && value->op == OP_NE && term_is_literal(value->b, 0);
    const Term *logic = tests_bits ? as_logic(pool, value->a) : NULL;
    if (logic) {
        split(pool, logic, holds, conjuncts);
        return;
    }
    if (value->kind == TERM_UNARY && value->op == OP_NOT) {
        split(pool, value->a, !holds, conjuncts);
    } else if (value->kind == TERM_BINARY && value->op == (holds ? OP_AND : OP_OR)) {
        split(pool, value->a, holds, conjuncts);
        split(pool, value->b, holds, conjuncts);
    } else if (!term_is_literal(value, holds)) {
        const Term *conjunct = holds ? condition : negated(pool, condition);
        VEC_PUSH(pool->arena, *conjuncts, conjunct);
    }
}

void term_conjuncts(TermPool *pool, const Term *condition, Terms *conjuncts)
{
    split(pool, condition, true, conjuncts);
}
