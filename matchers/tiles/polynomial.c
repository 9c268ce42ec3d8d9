#include "matchers/tiles/polynomial.h"

enum { MAX_PRODUCTS = 64, MAX_DEGREE = 8 };

static Sum fail(Algebra *algebra)
{
    algebra->failed = true;
    return (Sum){0};
}

AtomKind atom_kind(const Term *atom)
{
    if (!atom)
        return ATOM_HOST;
    if (atom->kind == TERM_TILE_ROW || atom->kind == TERM_TILE_COLUMN)
        return ATOM_IN_TILE;
    if (atom->kind == TERM_CARRIED ||
        (atom->kind == TERM_BUILTIN && atom->builtin >= BUILTIN_BLOCK_X && atom->builtin <= BUILTIN_BLOCK_Z))
        return ATOM_MOVING;
    const AtomKind a = atom_kind(atom->a), b = atom_kind(atom->b);
    return a > b ? a : b;
}

static bool same_atom(const Term *a, const Term *b)
{
    if (a->kind != b->kind || atom_kind(a) != ATOM_IN_TILE)
        return term_equal(a, b);
    return a->op == b->op && (!a->a || (same_atom(a->a, b->a) && term_equal(a->b, b->b)));
}

static size_t atom_order(const Algebra *algebra, const Term *atom)
{
    size_t index = 0;
    while (algebra->atoms.items[index] != atom)
        index++;
    return algebra->facts ? (size_t)atom_kind(atom) * algebra->atoms.count + index : index;
}

Sum sum_of_atom(Algebra *algebra, const Term *term)
{
    VEC_FOR (known, algebra->atoms)
        term = same_atom(known, term) ? known : term;
    VEC_ADD_ONCE(algebra->arena, algebra->atoms, term);
    Sum sum = sum_constant(algebra, 1);
    VEC_PUSH(algebra->arena, sum.items[0].atoms, term);
    return sum;
}

Sum sum_constant(Algebra *algebra, int64_t value)
{
    Sum sum = {0};
    if (value)
        VEC_PUSH(algebra->arena, sum, (Product){.scale = value});
    return sum;
}

bool same_atoms(Terms a, Terms b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (a.items[i] != b.items[i])
            return false;
    return a.count == b.count;
}

Sum sum_add(Algebra *algebra, Sum a, int64_t scale, Sum b)
{
    Sum all = {0}, sum = {0};
    VEC_FOR (product, a)
        VEC_PUSH(algebra->arena, all, product);
    VEC_FOR (product, b) {
        size_t i = 0;
        while (i < all.count && !same_atoms(all.items[i].atoms, product.atoms))
            i++;
        if (i == all.count)
            VEC_PUSH(algebra->arena, all, (Product){0, product.atoms});
        int64_t added;
        if (__builtin_mul_overflow(product.scale, scale, &added) ||
            __builtin_add_overflow(all.items[i].scale, added, &all.items[i].scale))
            return fail(algebra);
    }
    VEC_FOR (product, all)
        if (product.scale)
            VEC_PUSH(algebra->arena, sum, product);
    return sum.count > MAX_PRODUCTS ? fail(algebra) : sum;
}

static Terms merged_atoms(Algebra *algebra, Terms a, Terms b)
{
    Terms atoms = {0};
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        const bool takes_a =
            j == b.count || (i < a.count && atom_order(algebra, a.items[i]) <= atom_order(algebra, b.items[j]));
        const Term *atom = takes_a ? a.items[i++] : b.items[j++];
        VEC_PUSH(algebra->arena, atoms, atom);
    }
    algebra->failed |= atoms.count > MAX_DEGREE;
    return atoms;
}

Sum sum_multiply(Algebra *algebra, Sum a, Sum b)
{
    Sum sum = {0};
    VEC_FOR (x, a) {
        VEC_FOR (y, b) {
            Product product = {y.scale, merged_atoms(algebra, x.atoms, y.atoms)};
            sum = sum_add(algebra, sum, x.scale, (Sum){&product, 1, 1});
        }
    }
    return algebra->failed ? (Sum){0} : sum;
}

bool sum_equal(Algebra *algebra, Sum a, Sum b)
{
    return !sum_add(algebra, a, -1, b).count;
}

bool sum_is_constant(Sum sum, int64_t *value)
{
    *value = sum.count ? sum.items[0].scale : 0;
    return !sum.count || (sum.count == 1 && !sum.items[0].atoms.count);
}

bool sum_divide(Algebra *algebra, Sum a, Sum b, Sum *quotient)
{
    VEC_FOR (product, a) {
        if (!b.count || product.scale % b.items[0].scale)
            continue;
        Product tried = {.scale = product.scale / b.items[0].scale};
        size_t matched = 0;
        VEC_FOR (atom, product.atoms) {
            if (matched < b.items[0].atoms.count && atom == b.items[0].atoms.items[matched])
                matched++;
            else
                VEC_PUSH(algebra->arena, tried.atoms, atom);
        }
        *quotient = sum_add(algebra, (Sum){0}, 1, (Sum){&tried, 1, 1});
        if (sum_equal(algebra, a, sum_multiply(algebra, *quotient, b)))
            return true;
    }
    return false;
}

Sum sum_part(Algebra *algebra, Sum sum, AtomKind kind)
{
    Sum part = {0};
    VEC_FOR (product, sum)
        if ((product.atoms.count ? atom_kind(VEC_LAST(product.atoms)) : ATOM_HOST) == kind)
            VEC_PUSH(algebra->arena, part, product);
    return part;
}

static Terms atoms_where(Algebra *algebra, Product product, bool is_host)
{
    Terms atoms = {0};
    VEC_FOR (atom, product.atoms)
        if ((atom_kind(atom) == ATOM_HOST) == is_host)
            VEC_PUSH(algebra->arena, atoms, atom);
    return atoms;
}

Sum product_variable(Algebra *algebra, Product product)
{
    Sum variable = sum_constant(algebra, 1);
    variable.items[0].atoms = atoms_where(algebra, product, false);
    return variable;
}

Sum sum_coefficient(Algebra *algebra, Sum sum, Sum variable)
{
    Sum coefficient = {0};
    VEC_FOR (product, sum)
        if (same_atoms(atoms_where(algebra, product, false), variable.items[0].atoms))
            VEC_PUSH(algebra->arena, coefficient, (Product){product.scale, atoms_where(algebra, product, true)});
    return coefficient;
}

/* ---- From terms ---- */

static bool is_argument(const Term *term)
{
    return term->kind == TERM_PARAMETER ||
           (term->kind == TERM_EXTRACT && term->text && *term->text && is_argument(term_strip(term->a)));
}

static Sum travelled(Algebra *algebra, const Term *carried)
{
    const Term *iteration = facts_of(algebra->facts, carried->stmt)->iteration;
    return carried->step ? sum_multiply(algebra, sum_of_atom(algebra, iteration), sum_of(algebra, carried->step))
                         : fail(algebra);
}

static Sum sum_of_binary(Algebra *algebra, const Term *term)
{
    /* A thread's own cursor less its start, as restate makes it. Only the difference is the same in all threads. */
    const Term *cursor = term_strip(term->a);
    if (term->op == OP_SUB && cursor->kind == TERM_CARRIED && cursor->variable && cursor->a == term->b &&
        cursor->type->size >= 4)
        return travelled(algebra, cursor);
    const Sum a = sum_of(algebra, term->a), b = sum_of(algebra, term->b);
    int64_t bits;
    switch (term->op) {
    case OP_ADD:
    case OP_SUB:
        return sum_add(algebra, a, term->op == OP_ADD ? 1 : -1, b);
    case OP_MUL:
        return sum_multiply(algebra, a, b);
    case OP_SHL:
        return sum_is_constant(b, &bits) && bits >= 0 && bits < 31 ? sum_add(algebra, (Sum){0}, (int64_t)1 << bits, a)
                                                                   : fail(algebra);
    case OP_DIV:
    case OP_REM:
    case OP_MIN:
    case OP_MAX:
        return sum_of_atom(algebra, term);
    default:
        return fail(algebra);
    }
}

Sum sum_of(Algebra *algebra, const Term *term)
{
    int64_t value;
    term = term_strip(term);
    if (algebra->failed || term->type->kind != TYPE_INTEGER)
        return fail(algebra);
    /* An unsigned constant near the top of its range is a small negative step. */
    if (term_constant(term, &value))
        return sum_constant(algebra, term->type->size == 4 ? (int32_t)(uint32_t)value : value);
    switch (term->kind) {
    case TERM_BUILTIN:
        if (term->builtin >= BUILTIN_BLOCK_DIM_X && term->builtin <= BUILTIN_BLOCK_DIM_Z)
            return sum_constant(algebra, algebra->shape.size[term->builtin - BUILTIN_BLOCK_DIM_X]);
        return term->varies ? fail(algebra) : sum_of_atom(algebra, term);
    case TERM_TILE_ROW:
    case TERM_TILE_COLUMN:
        return sum_of_atom(algebra, term);
    case TERM_CARRIED:
        return term->variable ? sum_add(algebra, sum_of(algebra, term->a), 1, travelled(algebra, term))
                              : sum_of_atom(algebra, term);
    case TERM_CAST:
        return term->type->size >= 4 ? sum_of(algebra, term->a) : fail(algebra);
    case TERM_UNARY:
        return term->op == OP_NEGATE ? sum_add(algebra, (Sum){0}, -1, sum_of(algebra, term->a)) : fail(algebra);
    case TERM_BINARY:
        return sum_of_binary(algebra, term);
    default:
        return is_argument(term) ? sum_of_atom(algebra, term) : fail(algebra);
    }
}

Sum sum_of_offset(Algebra *algebra, const Term *pointer, const Term **base)
{
    pointer = term_strip(pointer);
    if (pointer->type->kind != TYPE_POINTER)
        return fail(algebra);
    const int64_t size = pointer->type->element->size;
    switch (pointer->kind) {
    case TERM_INDEX:
        return sum_add(algebra, sum_of_offset(algebra, pointer->a, base), size, sum_of(algebra, pointer->b));
    case TERM_CARRIED:
        return sum_add(algebra, sum_of_offset(algebra, pointer->a, base), size, travelled(algebra, pointer));
    case TERM_MEMBER:
        return sum_add(algebra, sum_of_offset(algebra, pointer->a, base), 1, sum_constant(algebra, pointer->value));
    case TERM_CAST:
    case TERM_DECAY:
        return sum_of_offset(algebra, pointer->a, base);
    default:
        *base = pointer;
        return is_argument(pointer) ? (Sum){0} : fail(algebra);
    }
}
