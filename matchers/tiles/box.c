#include "matchers/tiles/box.h"

#include "matchers/tiles/gaps.h"

/* Bit 0 stands for columns, and bit 1 + i for axis i of the rows. */
typedef unsigned AxisSet;

static bool divides_by(const Term *term, Operator op, int64_t divisor)
{
    int64_t value;
    return term->kind == TERM_BINARY && term->op == op && term_constant(term->b, &value) && value == divisor;
}

static bool is_coordinate(const RowAxes *axes, int axis, const Term *term)
{
    if (axis + 1 < axes->count) {
        if (!divides_by(term, OP_REM, axes->steps[axis + 1] / axes->steps[axis]))
            return false;
        term = term->a;
    }
    if (axis > 0 && !divides_by(term, OP_DIV, axes->steps[axis]))
        return false;
    return (axis > 0 ? term->a : term)->kind == TERM_TILE_ROW;
}

/* Adds the axes along which a restated term changes. False if it does not change linearly. */
static bool find_axes(const RowAxes *axes, const Term *term, AxisSet *set)
{
    if (!term || term->kind == TERM_NAMED || term->kind == TERM_CARRIED)
        return true;
    for (int axis = 0; axis < axes->count; axis++) {
        if (is_coordinate(axes, axis, term)) {
            *set |= 2U << axis;
            return true;
        }
    }
    if (term->kind == TERM_TILE_ROW || term->kind == TERM_TILE_COLUMN) {
        *set |= term->kind == TERM_TILE_COLUMN ? 1 : (2U << axes->count) - 2;
        return true;
    }
    AxisSet a = 0, b = 0, c = 0;
    if (!find_axes(axes, term->a, &a) || !find_axes(axes, term->b, &b) || !find_axes(axes, term->c, &c))
        return false;
    *set |= a | b | c;
    if (!(a | b | c) || term->kind == TERM_INDEX || term->kind == TERM_DECAY || term->kind == TERM_MEMBER)
        return true;
    if (term->kind == TERM_CAST)
        return term->type->kind == term->a->type->kind && term->type->size >= 4 &&
               (term->type->kind == TYPE_INTEGER || term->type->kind == TYPE_POINTER);
    return term->kind == TERM_BINARY && term->type->kind == TYPE_INTEGER &&
           (term->op == OP_ADD || term->op == OP_SUB || (term->op == OP_MUL && !(a && b)) ||
            (term->op == OP_SHL && !b));
}

static bool moves(const RowAxes *axes, const Term *term)
{
    AxisSet set = 0;
    return !find_axes(axes, term, &set) || set;
}

/* Whether unsigned arithmetic can make a linear term cross a bound twice along an axis: by a large factor, or by
 * wrapping through zero before it is widened. The jump is harmless only below an upper bound. */
static bool may_wrap(const RowAxes *axes, const Term *term, bool is_bounded_above)
{
    enum { LARGEST_FACTOR = 1 << 12, LARGEST_SHIFT = 12 };
    if (!term || !moves(axes, term))
        return false;
    if (!is_bounded_above && widens_unsigned(term))
        return true;
    if (term->kind != TERM_BINARY)
        return may_wrap(axes, term->a, is_bounded_above);
    const bool scales = term->op == OP_MUL || term->op == OP_SHL;
    int64_t factor;
    if (scales && !term->type->is_signed &&
        !(term_constant(moves(axes, term->a) ? term->b : term->a, &factor) && factor >= 0 &&
          factor <= (term->op == OP_MUL ? LARGEST_FACTOR : LARGEST_SHIFT)))
        return true;
    return may_wrap(axes, term->a, is_bounded_above && !scales) ||
           may_wrap(axes, term->b, is_bounded_above && term->op == OP_ADD);
}

static bool bounds_one_axis(const RowAxes *axes, const Term *condition)
{
    AxisSet left = 0, right = 0;
    if (find_axes(axes, condition, &left) && !left)
        return true;
    left = 0;
    if (condition->kind != TERM_BINARY || condition->op < OP_LT || condition->op > OP_GE ||
        !find_axes(axes, condition->a, &left) || !find_axes(axes, condition->b, &right))
        return false;
    if (may_wrap(axes, condition->a, condition->op <= OP_LE) || may_wrap(axes, condition->b, condition->op > OP_LE))
        return false;
    /* An unsigned value can wrap through zero, so only an upper bound keeps it in one piece. */
    const AxisSet bound = condition->op <= OP_LE ? right : left;
    return __builtin_popcount(left | right) == 1 && (condition->a->type->is_signed || !bound);
}

const char *match_box(const Tile *tile)
{
    AxisSet used = 0;
    if (tile->is_gathered || !find_axes(&tile->axes, tile->source, &used))
        return "its elements are not evenly spaced in global memory";
    VEC_FOR (condition, tile->guard)
        if (!bounds_one_axis(&tile->axes, condition))
            return "its guard is not the edge of a tensor";
    return NULL;
}
