#include "analysis/values/enumerate.h"

enum { STEP_BUDGET = 400000, LANES = 32 };

bool shape_is_known(Shape shape)
{
    return shape_threads(shape) > 0;
}

int64_t shape_threads(Shape shape)
{
    return shape.size[0] * shape.size[1] * shape.size[2];
}

int64_t integer_wrap(const Type *type, uint64_t bits)
{
    if (type->kind == TYPE_BOOL)
        return bits != 0;
    if (type->size >= 8 || type->size <= 0)
        return (int64_t)bits;
    const uint64_t range = (uint64_t)1 << (8 * type->size);
    bits &= range - 1;
    return type->is_signed && bits >= range / 2 ? (int64_t)(bits - range) : (int64_t)bits;
}

static bool divide(Operator op, const Type *type, int64_t a, int64_t b, uint64_t *result)
{
    if (b == 0 || (b == -1 && a == INT64_MIN))
        return false;
    if (type->is_signed)
        *result = (uint64_t)(op == OP_DIV ? a / b : a % b);
    else
        *result = op == OP_DIV ? (uint64_t)a / (uint64_t)b : (uint64_t)a % (uint64_t)b;
    return true;
}

bool integer_apply(Operator op, const Type *type, int64_t a, int64_t b, uint64_t *result)
{
    const uint64_t x = (uint64_t)a, y = (uint64_t)b;
    const bool is_signed = type->is_signed || type->kind == TYPE_POINTER;
    const bool less = is_signed ? a < b : x < y;
    switch (op) {
    case OP_DIV:
    case OP_REM:
        return divide(op, type, a, b, result);
    case OP_SHL:
    case OP_SHR:
        if (b < 0 || b >= 8 * type->size || b >= 64)
            return false;
        *result = op == OP_SHL ? x << b : is_signed ? (uint64_t)(a >> b) : x >> b;
        return true;
    case OP_ADD:
        *result = x + y;
        return true;
    case OP_MUL:
        *result = x * y;
        return true;
    default: {
        const uint64_t results[] = {
            [OP_SUB] = x - y,          [OP_BIT_AND] = x & y,    [OP_BIT_OR] = x | y, [OP_BIT_XOR] = x ^ y,
            [OP_MIN] = less ? x : y,   [OP_MAX] = less ? y : x, [OP_LT] = less,      [OP_LE] = less || a == b,
            [OP_GT] = !less && a != b, [OP_GE] = !less,         [OP_EQ] = a == b,    [OP_NE] = a != b,
            [OP_NEGATE] = 0 - x,       [OP_BIT_NOT] = ~x,       [OP_NOT] = !x,
        };
        *result = results[op];
        return true;
    }
    }
}

/* One operand of && or || can decide it while the other has no value. */
static bool evaluate_logic(const Point *point, const Term *term, int64_t *value)
{
    const int64_t decisive = term->op == OP_OR;
    int64_t a = 0, b = 0;
    const bool has_a = point_evaluate(point, term->a, &a), has_b = point_evaluate(point, term->b, &b);
    const bool decided = (has_a && a == decisive) || (has_b && b == decisive);
    *value = decided ? decisive : !decisive;
    return decided || (has_a && has_b);
}

static bool evaluate_builtin(const Point *point, Builtin builtin, int64_t *value)
{
    if (builtin <= BUILTIN_THREAD_Z) {
        *value = point->thread[builtin];
        return point->has_thread;
    }
    if (builtin <= BUILTIN_BLOCK_DIM_Z) {
        *value = point->shape.size[builtin - BUILTIN_BLOCK_DIM_X];
        return *value > 0;
    }
    *value = LANES;
    return builtin == BUILTIN_WARP_SIZE;
}

static bool evaluate_carried(const Point *point, const Term *term, int64_t *value)
{
    VEC_FOR (binding, point->bindings) {
        if (binding.carried == term) {
            *value = binding.value;
            return true;
        }
    }
    return false;
}

/* The offset of a shared address that an integer holds. An XOR moves it only within the object's alignment. */
static bool evaluate_held_address(const Point *point, const Term *term, int64_t *value)
{
    term = term_strip(term);
    if (term->roots.count != 1 || !variable_is_shared(term->roots.items[0]) || term->type->size < 4)
        return false;
    if (term->type->kind == TYPE_POINTER)
        return point_evaluate(point, term, value);
    int64_t base, operand;
    switch (term->kind) {
    case TERM_CAST:
        return evaluate_held_address(point, term->a, value);
    case TERM_SELECT:
        return point_evaluate(point, term->a, &operand) &&
               evaluate_held_address(point, operand ? term->b : term->c, value);
    case TERM_CARRIED:
        if (!term->step || !evaluate_held_address(point, term->a, &base) ||
            !point_evaluate(point, term->step, &operand))
            return false;
        VEC_FOR (binding, point->bindings) {
            if (binding.carried->stmt == term->stmt && !binding.carried->variable) {
                *value = base + binding.value * (int32_t)operand;
                return true;
            }
        }
        return false;
    case TERM_BINARY: {
        const bool is_first = term->a->roots.count > 0;
        if (!evaluate_held_address(point, is_first ? term->a : term->b, &base) ||
            !point_evaluate(point, is_first ? term->b : term->a, &operand))
            return false;
        operand = (int32_t)operand;
        *value = term->op == OP_ADD ? base + operand : term->op == OP_SUB ? base - operand : base ^ operand;
        return term->op == OP_ADD || (term->op == OP_SUB && is_first) ||
               (term->op == OP_BIT_XOR && operand >= 0 && operand < term->roots.items[0]->alignment);
    }
    default:
        return false;
    }
}

Point point_of_rank(Shape shape, int64_t rank)
{
    const int64_t *size = shape.size;
    return (Point){shape, true, {rank % size[0], rank / size[0] % size[1], rank / size[0] / size[1]}, {0}};
}

bool point_evaluate(const Point *point, const Term *term, int64_t *value)
{
    const TypeKind type = term->type->kind;
    if (type != TYPE_INTEGER && type != TYPE_BOOL && type != TYPE_POINTER)
        return false;
    int64_t a = 0, b = 0;
    uint64_t bits = 0;
    switch (term->kind) {
    case TERM_INTEGER:
        *value = term->value;
        return type != TYPE_POINTER;
    case TERM_BUILTIN:
        return evaluate_builtin(point, term->builtin, value);
    case TERM_CARRIED:
        return evaluate_carried(point, term, value);
    case TERM_ADDRESS:
        *value = 0;
        return true;
    case TERM_NAMED:
    case TERM_DECAY:
        return point_evaluate(point, term->a, value);
    case TERM_SELECT:
        return term->roots.count <= 1 && point_evaluate(point, term->a, &a) &&
               point_evaluate(point, a ? term->b : term->c, value);
    case TERM_CAST:
        if (type == TYPE_POINTER && term->a->type->kind == TYPE_INTEGER)
            return evaluate_held_address(point, term->a, value);
        /* An offset says nothing about the bits of the address. */
        if ((type == TYPE_POINTER) != (term->a->type->kind == TYPE_POINTER) || !point_evaluate(point, term->a, &a))
            return false;
        bits = (uint64_t)a;
        break;
    case TERM_MEMBER:
    case TERM_INDEX:
        if (!point_evaluate(point, term->a, &a) || (term->b && !point_evaluate(point, term->b, &b)))
            return false;
        bits = (uint64_t)a + (term->b ? (uint64_t)b * (uint64_t)term->type->element->size : (uint64_t)term->value);
        break;
    case TERM_UNARY:
    case TERM_BINARY:
        if (term->op == OP_AND || term->op == OP_OR)
            return evaluate_logic(point, term, value);
        if (term->a->type->kind == TYPE_POINTER || !point_evaluate(point, term->a, &a) ||
            (term->b && !point_evaluate(point, term->b, &b)) || !integer_apply(term->op, term->a->type, a, b, &bits))
            return false;
        break;
    default:
        return false;
    }
    *value = integer_wrap(term->type, bits);
    return true;
}

bool term_constant(const Term *term, int64_t *value)
{
    int64_t found;
    if (term->type->kind == TYPE_POINTER || !point_evaluate(&(Point){0}, term, &found))
        return false;
    *value = found;
    return true;
}

typedef struct {
    const Facts *facts;
    const Stmt *scope, *stmt;
    VEC(const Stmt *) loops; /* innermost first */
    Visitor *visit;
    void *context;
    Point point;
    long budget;
} Enumeration;

/* False if a condition between `scope` and `stmt` is known to fail. */
static bool may_reach(const Enumeration *e, const Stmt *stmt)
{
    const PathCondition *outside = facts_of(e->facts, e->scope)->path;
    for (const PathCondition *path = facts_of(e->facts, stmt)->path; path && path != outside; path = path->outer) {
        int64_t holds;
        if (point_evaluate(&e->point, path->condition, &holds) && !holds)
            return false;
    }
    return true;
}

void point_bind_iteration(const Facts *facts, Point *point, const Stmt *loop, size_t base, bool is_first)
{
    const size_t end = point->bindings.count;
    size_t count = end;
    const StmtFacts *known = facts_of(facts, loop);
    for (size_t i = 0; known->iteration && i <= known->carried.count; i++) {
        const Term *carried = i < known->carried.count ? known->carried.items[i] : known->iteration;
        int64_t value;
        point->bindings.count = end;
        if (point_evaluate(point, is_first ? carried->a : carried->next, &value)) {
            point->bindings.count = count++;
            VEC_PUSH(facts->pool->arena, point->bindings, (Binding){carried, value});
        }
    }
    for (size_t i = end; i < count; i++)
        point->bindings.items[base + i - end] = point->bindings.items[i];
    point->bindings.count = base + count - end;
}

static Visit run_loops(Enumeration *e, size_t remaining)
{
    if (--e->budget < 0)
        return VISIT_FAIL;
    if (!remaining)
        return may_reach(e, e->stmt) ? e->visit(e->context, &e->point) : VISIT_GO_ON;
    const Stmt *loop = e->loops.items[remaining - 1];
    if (!may_reach(e, loop))
        return VISIT_GO_ON;
    const Term *condition = facts_of(e->facts, loop)->condition;
    const bool tests_first = loop->loop.kind != LOOP_DO && !stmt_contains(loop->head, e->stmt);
    const size_t base = e->point.bindings.count;
    Visit outcome = VISIT_GO_ON;
    for (bool is_first = true, goes_on = true; goes_on && outcome == VISIT_GO_ON; is_first = false) {
        point_bind_iteration(e->facts, &e->point, loop, base, is_first);
        int64_t holds;
        goes_on = !condition || !point_evaluate(&e->point, condition, &holds) || holds;
        if (goes_on || !tests_first)
            outcome = run_loops(e, remaining - 1);
    }
    e->point.bindings.count = base;
    return outcome == VISIT_FAIL ? VISIT_FAIL : VISIT_GO_ON;
}

bool enumerate_points(const Facts *facts, Shape shape, const Stmt *scope, const Stmt *stmt, Visitor *visit,
                      void *context)
{
    Enumeration e = {.facts = facts,
                     .scope = scope,
                     .stmt = stmt,
                     .visit = visit,
                     .context = context,
                     .point = {.shape = shape, .has_thread = true},
                     .budget = STEP_BUDGET};
    for (const Stmt *loop = stmt_loop(stmt); stmt_contains(scope, loop); loop = stmt_loop(loop))
        VEC_PUSH(facts->pool->arena, e.loops, loop);
    for (int64_t id = 0; id < shape_threads(shape); id++) {
        e.point.thread[0] = id % shape.size[0];
        e.point.thread[1] = id / shape.size[0] % shape.size[1];
        e.point.thread[2] = id / (shape.size[0] * shape.size[1]);
        if (run_loops(&e, e.loops.count) == VISIT_FAIL)
            return false;
    }
    return true;
}
