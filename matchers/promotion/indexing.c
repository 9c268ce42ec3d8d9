#include "matchers/promotion/indexing.h"

/* ---- Threads ---- */

static bool is_thread_x(const Term *term)
{
    return term->kind == TERM_BUILTIN && term->builtin == BUILTIN_THREAD_X;
}

/* The width of the rows, if the term is threadIdx.x divided by a constant or the remainder of that. Else 0. */
static int64_t split_width(const Term *term)
{
    int64_t value;
    if (term->kind != TERM_BINARY || !is_thread_x(without_wide_casts(term->a)) || !term_constant(term->b, &value) ||
        value < 1 || value > INT32_MAX)
        return 0;
    if (term->op == OP_SHR)
        return value < 31 ? (int64_t)1 << value : 0;
    if (term->op == OP_BIT_AND)
        return value & (value + 1) ? 0 : value + 1;
    return term->op == OP_DIV || term->op == OP_REM ? value : 0;
}

static int64_t find_split(const Term *term)
{
    if (!term || !term->varies || term->kind == TERM_LOAD)
        return 0;
    int64_t width = split_width(term);
    width = width ? width : find_split(term->a);
    return width ? width : find_split(term->b);
}

ThreadGrid match_thread_grid(const Subject *subject, const Stmt *loop, Shape shape)
{
    const int64_t *size = shape.size;
    STMT_WALK (stmt, subject->kernel, loop) {
        const int64_t width = stmt->kind == STMT_LOAD ? find_split(facts_of(subject->facts, stmt)->address) : 0;
        if (size[0] == shape_threads(shape) && width > 1 && width < size[0] && size[0] % width == 0)
            return (ThreadGrid){.shape = shape, .size = {width, size[0] / width, 1}, .is_split = true};
    }
    return (ThreadGrid){.shape = shape, .size = {size[0], size[1], size[2]}};
}

int coordinate_of(const ThreadGrid *grid, const Term *term)
{
    if (grid->is_split)
        return split_width(term) == grid->size[0] ? term->op == OP_DIV || term->op == OP_SHR : -1;
    return term->kind == TERM_BUILTIN && term->builtin <= BUILTIN_THREAD_Z ? (int)term->builtin : -1;
}

void assume_value(const Subject *subject, ThreadGrid *grid, const Term *constant)
{
    int64_t value = 0;
    if (!constant->constants || !term_constant(constant, &value))
        return;
    VEC_FOR (known, grid->assumed)
        if (term_equal(known->a, constant))
            return;
    TermPool *pool = subject->facts->pool;
    const Term *test =
        term_binary(pool, OP_EQ, constant, term_cast(pool, constant->type, term_integer(pool, &type_int, value)));
    VEC_PUSH(subject->arena, grid->assumed, test);
}

bool differs_by_instantiation(const Kernel *kernel, ConstantSet constants)
{
    for (size_t i = 0; i < kernel->constants.count; i++)
        if (constants >> i & 1 && kernel->constants.items[i].scope)
            return true;
    return false;
}

/* ---- Nests ---- */

bool changes_in_nest(const Nest *nest, const Term *term)
{
    return term->loops >= facts_of(nest->subject->facts, nest->loops[0].loop)->loop;
}

bool nest_extend(Nest *nest, const Stmt *stmt)
{
    const Stmt *loop = stmt_loop(stmt);
    if (!stmt_contains(loop->body, stmt))
        return false;
    if (loop == nest->loops[0].loop)
        return true;
    if (!nest_extend(nest, loop) || nest->depth == DEEPEST_NEST)
        return false;
    CountedLoop *inner = &nest->loops[nest->depth++];
    return match_counted_loop(nest->subject, loop, inner) &&
           term_is_literal(without_wide_casts(inner->counter->step), 1) && !changes_in_nest(nest, inner->first) &&
           !changes_in_nest(nest, inner->bound) && !early_exit(nest->subject->kernel, loop);
}

int nest_level(const Nest *nest, const Stmt *loop)
{
    for (int level = 0; level < nest->depth; level++)
        if (nest->loops[level].loop == loop)
            return level;
    return -1;
}

const Term *step_in_nest(const Nest *nest, const Term *carried)
{
    const Facts *facts = nest->subject->facts;
    const Term *next = carried->next ? term_strip(carried->next) : NULL;
    const int level = nest_level(nest, carried->stmt) + 1;
    if (carried->step || !level || level == nest->depth || !next || next->kind != TERM_SUMMARY ||
        next->stmt != nest->loops[level].loop)
        return carried->step;
    const CountedLoop *inner = &nest->loops[level];
    VEC_FOR (within, facts_of(facts, inner->loop)->carried) {
        const Term *step = within->a == carried && within == VEC_LAST(next->inputs) ? step_in_nest(nest, within) : NULL;
        if (!step || !is_wide_integer(step->type))
            continue;
        const Term *count = term_cast(facts->pool, step->type, inner->bound);
        if (!term_is_literal(without_wide_casts(inner->first), 0))
            count = term_binary(facts->pool, OP_SUB, count, term_cast(facts->pool, step->type, inner->first));
        if (inner->is_inclusive)
            count = term_binary(facts->pool, OP_ADD, count, term_integer(facts->pool, step->type, 1));
        return term_is_literal(without_wide_casts(step), 1) ? count : term_binary(facts->pool, OP_MUL, count, step);
    }
    return NULL;
}

Indices indices_of(const Nest *nest, const Term *term)
{
    if (!term || !(term->varies || changes_in_nest(nest, term)))
        return 0;
    const int coordinate = coordinate_of(nest->grid, term);
    if (coordinate >= 0 && nest->grid->is_split)
        assume_value(nest->subject, nest->grid, term->b);
    if (coordinate >= 0)
        return nest->grid->size[coordinate] > 1 ? by_thread(coordinate) : 0;
    switch (term->kind) {
    case TERM_BUILTIN: /* of a split block, which has only threadIdx.x */
        return is_thread_x(term) ? BY_OTHER : 0;
    case TERM_NAMED:
    case TERM_UNARY:
    case TERM_BINARY:
    case TERM_SELECT:
    case TERM_CAST:
    case TERM_DECAY:
    case TERM_INDEX:
    case TERM_MEMBER:
        return indices_of(nest, term->a) | indices_of(nest, term->b) | indices_of(nest, term->c);
    case TERM_CARRIED: {
        const int level = nest_level(nest, term->stmt);
        const Term *step = step_in_nest(nest, term);
        if (!step || indices_of(nest, step))
            return BY_OTHER;
        return indices_of(nest, term->a) | (level < 0 ? 0 : by_loop(level));
    }
    default:
        return BY_OTHER;
    }
}

/* ---- Strides ---- */

static const Term *without_conversions(const Term *term)
{
    term = without_wide_casts(term);
    const bool adds_qualifiers =
        term->kind == TERM_CAST && term->type->kind == TYPE_POINTER && term->type->element == term->a->type->element;
    return adds_qualifiers ? without_conversions(term->a) : term;
}

static bool is_operator(const Term *term, Operator op)
{
    return term->kind == (op == OP_NEGATE ? TERM_UNARY : TERM_BINARY) && term->op == op && is_wide_integer(term->type);
}

static bool is_sum(const Term *term)
{
    return term->kind == TERM_INDEX || is_operator(term, OP_ADD) || is_operator(term, OP_SUB);
}

static Sum add_operands(const Nest *nest, const Term *sum, Sum a, Sum b)
{
    return sum_add(nest->algebra, a, is_operator(sum, OP_SUB) ? -1 : 1, b);
}

static Sum negated(const Nest *nest, Sum sum)
{
    return sum_add(nest->algebra, (Sum){0}, -1, sum);
}

static Sum step_of(const Nest *nest, const Term *carried)
{
    const CountedLoop *counted = &nest->loops[nest_level(nest, carried->stmt)];
    return carried == counted->counter ? sum_constant(nest->algebra, counted->step)
                                       : polynomial_of(nest, step_in_nest(nest, carried));
}

Sum polynomial_of(const Nest *nest, const Term *term)
{
    Algebra *algebra = nest->algebra;
    term = without_conversions(term);
    if (term->kind == TERM_INTEGER && !term->constants && term->value <= INT32_MAX && term->value >= INT32_MIN)
        return sum_constant(algebra, term->value);
    if (is_sum(term))
        return add_operands(nest, term, polynomial_of(nest, term->a), polynomial_of(nest, term->b));
    if (is_operator(term, OP_NEGATE))
        return negated(nest, polynomial_of(nest, term->a));
    if (is_operator(term, OP_MUL))
        return sum_multiply(algebra, polynomial_of(nest, term->a), polynomial_of(nest, term->b));
    if (term->kind != TERM_CARRIED || !term->variable || nest_level(nest, term->stmt) < 0 || !step_in_nest(nest, term))
        return sum_of_atom(algebra, term);
    const Sum iteration = sum_of_atom(algebra, facts_of(nest->subject->facts, term->stmt)->iteration);
    return sum_add(algebra, polynomial_of(nest, term->a), 1, sum_multiply(algebra, step_of(nest, term), iteration));
}

static bool stride_of_product(const Nest *nest, const Term *product, Indices index, Sum *stride)
{
    const bool is_left = indices_of(nest, product->a) & index;
    const Term *factor = is_left ? product->b : product->a;
    if (indices_of(nest, factor) & index || !stride_along(nest, is_left ? product->a : product->b, index, stride))
        return false;
    *stride = sum_multiply(nest->algebra, *stride, polynomial_of(nest, factor));
    return !nest->algebra->failed;
}

bool stride_along(const Nest *nest, const Term *term, Indices index, Sum *stride)
{
    const Indices indices = indices_of(nest, term);
    *stride = (Sum){0};
    if (!(indices & (index | BY_OTHER)))
        return true;
    term = without_conversions(term);
    if (coordinate_of(nest->grid, term) >= 0) {
        *stride = sum_constant(nest->algebra, 1);
        return true;
    }
    if (is_operator(term, OP_MUL))
        return stride_of_product(nest, term, index, stride);
    const bool is_carried = term->kind == TERM_CARRIED && !(indices & BY_OTHER);
    const bool negates = is_operator(term, OP_NEGATE);
    Sum other = {0};
    if (!(is_sum(term) || negates || is_carried) || !stride_along(nest, term->a, index, stride) ||
        (is_sum(term) && !stride_along(nest, term->b, index, &other)))
        return false;
    const int level = is_carried ? nest_level(nest, term->stmt) : -1;
    if (level >= 0 && by_loop(level) == index)
        other = step_of(nest, term);
    *stride = negates ? negated(nest, *stride) : add_operands(nest, term, *stride, other);
    return !nest->algebra->failed;
}

int64_t constant_stride(const Nest *nest, const Term *term, Indices index)
{
    Sum stride;
    int64_t value;
    return stride_along(nest, term, index, &stride) && sum_is_constant(stride, &value) ? value : 0;
}

/* ---- Windows ---- */

static bool may_be_negative(const Term *term)
{
    if (!term || term->kind == TERM_CARRIED || term->kind == TERM_LOAD)
        return false;
    const bool subtracts = term->kind == TERM_UNARY || (term->kind == TERM_BINARY && term->op == OP_SUB);
    return subtracts || (term->type->is_signed && (term->kind != TERM_INTEGER || term->value < 0)) ||
           may_be_negative(term->a) || may_be_negative(term->b);
}

/* The next unsigned part that may have wrapped and is then widened, which no polynomial describes; NULL if the term's
 * own operation widens none. */
static const Term *wrapped_part(const Term *term)
{
    const Term *part = term->kind == TERM_INDEX ? term->b : term->kind == TERM_CAST ? term->a : NULL;
    return part && part->type->size < term->type->size && !part->type->is_signed && may_be_negative(part) ? part : NULL;
}

/* With no slide, any such part that depends on the indices counts. */
static bool widens_a_wrapped_part(const Nest *nest, const Term *term, Indices indices, const Slide *slide)
{
    if (!(indices_of(nest, term) & indices))
        return false;
    const Term *part = wrapped_part(term);
    if (part && indices_of(nest, part) & indices)
        return !slide || !slides(nest, part, *slide) ||
               (term->kind == TERM_INDEX && widens_a_wrapped_part(nest, term->a, indices, slide));
    return widens_a_wrapped_part(nest, term->a, indices, slide) || widens_a_wrapped_part(nest, term->b, indices, slide);
}

bool stride_of_test(const Nest *nest, const Term *test, Indices index, Sum *stride)
{
    Sum right;
    if (!stride_along(nest, test->a, index, stride) || !stride_along(nest, test->b, index, &right))
        return false;
    *stride = sum_add(nest->algebra, *stride, -1, right);
    return true;
}

bool is_linear_test(const Nest *nest, const Term *term, Indices indices)
{
    term = term_strip(term);
    if (term->kind != TERM_BINARY || term->op < OP_LT || term->op > OP_GE || !is_wide_integer(term->a->type) ||
        !term->a->type->is_signed || widens_a_wrapped_part(nest, term, indices, NULL))
        return false;
    Sum stride;
    for (Indices index = 1; index < BY_OTHER; index *= 2)
        if (index & indices && !stride_of_test(nest, term, index, &stride))
            return false;
    return true;
}

bool slides(const Nest *nest, const Term *term, Slide slide)
{
    const Indices both = slide.thread | slide.loop;
    if (!(indices_of(nest, term) & both))
        return true;
    term = term_strip(term);
    const bool is_test = is_linear_test(nest, term, both);
    bool (*const measure)(const Nest *, const Term *, Indices, Sum *) = is_test ? stride_of_test : stride_along;
    Sum across, along;
    if (measure(nest, term, slide.thread, &across) && measure(nest, term, slide.loop, &along))
        return sum_equal(nest->algebra, slide.goes_back ? negated(nest, across) : across, along) &&
               !nest->algebra->failed && !widens_a_wrapped_part(nest, term, both, &slide);
    const bool is_operation = term->kind == TERM_UNARY || term->kind == TERM_BINARY || term->kind == TERM_SELECT ||
                              term->kind == TERM_CAST || term->kind == TERM_INDEX || term->kind == TERM_MEMBER ||
                              term->kind == TERM_DECAY;
    return is_operation && slides(nest, term->a, slide) && slides(nest, term->b, slide) && slides(nest, term->c, slide);
}
