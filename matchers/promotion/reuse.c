#include "matchers/promotion/reuse.h"

#include "analysis/values/effects.h"
#include "analysis/values/scope.h"
#include "core/ir/identifiers.h"
#include "core/support/text.h"

#include <string.h>

static bool is_wide_integer(const Type *type)
{
    return type->kind == TYPE_INTEGER && type->size >= 4 && type_is_builtin(type);
}

static bool is_wide_cast(const Term *term)
{
    return term->kind == TERM_CAST && is_wide_integer(term->type) && is_wide_integer(term->a->type);
}

static const Term *uncast(const Term *term)
{
    while (term->kind == TERM_NAMED || is_wide_cast(term))
        term = term->a;
    return term;
}

/* ---- Loops ---- */

/* True if all that the statement does is to work out values, and to assign `counter`. */
static bool only_assigns(const Kernel *kernel, const Stmt *root, const Variable *counter)
{
    if (root)
        STMT_WALK (stmt, kernel, root)
            if (stmt->opaque || stmt->kind == STMT_STORE || stmt->kind == STMT_ATOMIC || stmt->kind == STMT_BARRIER ||
                (stmt->variable && stmt->variable != counter && stmt->variable->name &&
                 !stmt_contains(root, stmt->variable->call)))
                return false;
    return true;
}

bool match_counted_loop(const Subject *subject, const Stmt *loop, CountedLoop *counted)
{
    const Kernel *kernel = subject->kernel;
    const Term *counter = loop->loop.kind == LOOP_FOR ? loop_counter(subject->facts, loop) : NULL;
    if (!counter || !loop->init || !counter->variable || !counter->variable->name || !is_wide_integer(counter->type) ||
        !term_is_literal(uncast(counter->step), 1))
        return false;
    const Term *test = term_strip(facts_of(subject->facts, loop)->condition);
    if (counter->a->varies || test->b->varies || !is_wide_integer(test->b->type) ||
        !only_assigns(kernel, loop->init, counter->variable) || !only_assigns(kernel, loop->head, NULL))
        return false;
    bool is_initialised = false;
    STMT_WALK (stmt, kernel, loop) {
        if (stmt->variable != counter->variable)
            continue;
        if (stmt_contains(loop->body, stmt))
            return false;
        is_initialised |= stmt_contains(loop->init, stmt);
    }
    *counted = (CountedLoop){loop, counter, test};
    return is_initialised;
}

static bool leaves(const Stmt *stmt, const Stmt *loop)
{
    if (stmt->kind == STMT_CONTINUE)
        return !stmt_contains(loop, stmt->target);
    return (stmt->kind == STMT_BREAK || stmt->kind == STMT_RETURN) &&
           (stmt->target == loop || !stmt_contains(loop, stmt->target));
}

static bool is_plain_call(const Stmt *stmt)
{
    const Opaque *opaque = stmt->opaque;
    return (opaque->kind == OPAQUE_CALL || opaque->kind == OPAQUE_TEXTURE) && !opaque->touches_anything &&
           !opaque->may_jump && !opaque->is_observable && !opaque->is_collective && !stmt->multiplies_matrices;
}

const Reason *loop_obstacle(const Subject *subject, const Stmt *loop)
{
    const Kernel *kernel = subject->kernel;
    Arena *arena = subject->arena;
    STMT_WALK (stmt, kernel, loop) {
        if (leaves(stmt, loop) || (stmt->gives_result && !stmt->call))
            return refusal(arena, REASON_LOOP_FORM, stmt, "it leaves here",
                           "not promoted: a thread may leave the loop early, and what follows may not be valid memory");
        if (stmt_access(stmt)->is_volatile)
            return refusal(arena, REASON_VOLATILE, stmt, "here", "not promoted: the loop has a volatile access");
        if (stmt->kind == STMT_BARRIER || stmt->kind == STMT_ASYNC)
            return refusal(arena, REASON_LOOP_SYNCHRONISES, stmt, "here",
                           "not promoted: the loop has a barrier, a fence or an exchange between threads");
        if ((stmt->opaque && !is_plain_call(stmt)) || stmt->is_configured ||
            (stmt->kind == STMT_CALL && call_may_vary(kernel, stmt)))
            return refusal(
                arena, REASON_LOOP_SYNCHRONISES, stmt, "here",
                "not promoted: the loop has code that copylift cannot see, or that another build may change");
    }
    VEC_FOR (variable, kernel->variables)
        if (variable->storage > STORAGE_LOCAL && !variable->call && stmt_contains(loop, variable->declaration))
            return refusal(arena, REASON_UNSUPPORTED, variable->declaration, "here",
                           "not promoted: the loop declares a static variable");
    /* A thread that waits for another's signal would never get it, if that one now waits at a barrier. */
    const Stmt *outermost = loop;
    while (stmt_loop(outermost))
        outermost = stmt_loop(outermost);
    for (unsigned id = 0; id <= outermost->last_id; id++) {
        const Stmt *stmt = kernel->statements.items[id];
        bool signals = stmt->kind == STMT_BARRIER && stmt->sync.scope >= BARRIER_GRID;
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            signals |= access_may_learn(access);
        if (signals)
            return refusal(arena, REASON_LOOP_SYNCHRONISES, stmt, "here",
                           "not promoted: threads may signal to each other before the loop ends");
    }
    return NULL;
}

const Stmt *writer_of(const Subject *subject, const Stmt *root, const SharedRead *read)
{
    const Access *source = facts_of(subject->facts, read->loads.items[0])->accesses.items[0];
    STMT_WALK (stmt, subject->kernel, root)
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            if (access->writes && may_alias_in_global(&subject->aliasing, access, source))
                return stmt;
    return NULL;
}

/* ---- Threads ---- */

static bool is_thread_x(const Term *term)
{
    return term->kind == TERM_BUILTIN && term->builtin == BUILTIN_THREAD_X;
}

/* The width of the rows, if the term is threadIdx.x divided by a constant or the remainder of that. Else 0. */
static int64_t split_width(const Term *term)
{
    int64_t value;
    if (term->kind != TERM_BINARY || !is_thread_x(uncast(term->a)) || !term_constant(term->b, &value) || value < 1 ||
        value > INT32_MAX)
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
    STMT_WALK (stmt, subject->kernel, loop) {
        const int64_t width = stmt->kind == STMT_LOAD ? find_split(facts_of(subject->facts, stmt)->address) : 0;
        if (shape.size[1] == 1 && width > 1 && width < shape.size[0] && shape.size[0] % width == 0)
            return (ThreadGrid){.shape = shape, .rows = shape.size[0] / width, .columns = width, .is_split = true};
    }
    return (ThreadGrid){.shape = shape, .rows = shape.size[1], .columns = shape.size[0]};
}

static void assume_value(const Subject *subject, ThreadGrid *grid, const Term *constant)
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

unsigned thread_dependence(const Subject *subject, ThreadGrid *grid, const Term *term)
{
    if (!term || !term->varies)
        return 0;
    if (grid->is_split && split_width(term) == grid->columns) {
        assume_value(subject, grid, term->b);
        return term->op == OP_DIV || term->op == OP_SHR ? BY_ROW : BY_COLUMN;
    }
    switch (term->kind) {
    case TERM_BUILTIN:
        if (grid->shape.size[term->builtin] == 1)
            return 0;
        return !is_thread_x(term) ? BY_ROW : grid->is_split ? BY_ROW | BY_COLUMN : BY_COLUMN;
    case TERM_NAMED:
    case TERM_UNARY:
    case TERM_BINARY:
    case TERM_SELECT:
    case TERM_CAST:
    case TERM_INDEX:
    case TERM_MEMBER:
        return thread_dependence(subject, grid, term->a) | thread_dependence(subject, grid, term->b) |
               thread_dependence(subject, grid, term->c);
    case TERM_CARRIED:
        return term->step && !term->step->varies && !facts_of(subject->facts, term->stmt)->has_jumps
                   ? thread_dependence(subject, grid, term->a)
                   : BY_OTHER;
    default:
        return BY_OTHER;
    }
}

/* ---- Slopes ---- */

enum { NOT_LINEAR = 1 << 16 };

/* What a slope is taken along: threadIdx.x if `counter` is NULL, else the counter, or its product with `factor`. */
typedef struct {
    LoopSet loop;
    const Term *counter, *factor;
} Axis;

static bool is_unit(const Term *term, Axis axis)
{
    if (!axis.factor)
        return axis.counter ? term == axis.counter : is_thread_x(term);
    if (term->kind != TERM_BINARY || term->op != OP_MUL)
        return false;
    const Term *a = uncast(term->a), *b = uncast(term->b), *factor = uncast(axis.factor);
    return (a == axis.counter && term_equal(b, factor)) || (b == axis.counter && term_equal(a, factor));
}

/* How much the term grows with one unit of the axis, in elements if it is a pointer. */
static int slope(const Term *term, Axis axis)
{
    if (axis.counter ? !(term->loops & axis.loop) : !term->varies)
        return 0;
    term = uncast(term);
    if (is_unit(term, axis))
        return 1;
    if (term->kind == TERM_MEMBER || (term->kind == TERM_CAST && term->type->kind == TYPE_POINTER))
        return slope(term->a, axis);
    const bool subtracts = term->kind == TERM_BINARY && term->op == OP_SUB;
    const bool adds = term->kind == TERM_INDEX || (term->kind == TERM_BINARY && term->op == OP_ADD);
    const bool negates = term->kind == TERM_UNARY && term->op == OP_NEGATE;
    if (!(adds || subtracts || negates) || (term->kind != TERM_INDEX && !is_wide_integer(term->type)))
        return NOT_LINEAR;
    const int a = slope(term->a, axis), b = negates ? 0 : slope(term->b, axis);
    return a == NOT_LINEAR || b == NOT_LINEAR ? NOT_LINEAR : negates ? -a : subtracts ? a - b : a + b;
}

static Axis axis_of(const Subject *subject, const CountedLoop *counted, const Term *factor)
{
    return (Axis){facts_of(subject->facts, counted->loop)->loop, counted->counter, factor};
}

/* ---- Windows ---- */

typedef struct {
    Axis along;
    int step; /* what an iteration adds to the sum that a thread adds one to */
} Slide;

static bool slides(const Term *term, Slide slide);

static bool may_be_negative(const Term *term)
{
    if (!term || term->kind == TERM_CARRIED || term->kind == TERM_LOAD)
        return false;
    const bool subtracts = term->kind == TERM_UNARY || (term->kind == TERM_BINARY && term->op == OP_SUB);
    return subtracts || (term->type->is_signed && (term->kind != TERM_INTEGER || term->value < 0)) ||
           may_be_negative(term->a) || may_be_negative(term->b);
}

/* True if a part of the sum is unsigned, may have wrapped, and is then widened, so that the sum is not linear. */
static bool widens_a_wrapped_part(const Term *term, Slide slide)
{
    if (!term || term->kind == TERM_CARRIED || !(term->varies || term->loops & slide.along.loop))
        return false;
    const Term *part = term->kind == TERM_INDEX ? term->b : term->kind == TERM_CAST ? term->a : NULL;
    if (part && part->type->size < term->type->size && !part->type->is_signed && may_be_negative(part))
        return !slides(part, slide) || (term->kind == TERM_INDEX && widens_a_wrapped_part(term->a, slide));
    return widens_a_wrapped_part(term->a, slide) || widens_a_wrapped_part(term->b, slide);
}

/* True for `a < b` and its kin, between signed integers that are linear in the thread and in the counter. */
static bool is_linear_test(const Term *term, Slide slide)
{
    return term->kind == TERM_BINARY && term->op >= OP_LT && term->op <= OP_GE && is_wide_integer(term->a->type) &&
           term->a->type->is_signed && !widens_a_wrapped_part(term, slide) &&
           slope(term->a, slide.along) != NOT_LINEAR && slope(term->b, slide.along) != NOT_LINEAR &&
           slope(term->a, (Axis){0}) != NOT_LINEAR && slope(term->b, (Axis){0}) != NOT_LINEAR;
}

/* True if the term depends on the thread and the counter only through `threadIdx.x + step * counter`. */
static bool slides(const Term *term, Slide slide)
{
    if (!term || !(term->varies || term->loops & slide.along.loop))
        return true;
    term = term_strip(term);
    if (is_linear_test(term, slide))
        return slope(term->a, slide.along) - slope(term->b, slide.along) ==
               slide.step * (slope(term->a, (Axis){0}) - slope(term->b, (Axis){0}));
    const int across = slope(term, (Axis){0}), along = slope(term, slide.along);
    if (across != NOT_LINEAR && along != NOT_LINEAR)
        return along == slide.step * across && !widens_a_wrapped_part(term, slide);
    const bool is_operation = term->kind == TERM_UNARY || term->kind == TERM_BINARY || term->kind == TERM_SELECT ||
                              term->kind == TERM_CAST || term->kind == TERM_INDEX || term->kind == TERM_MEMBER;
    return is_operation && slides(term->a, slide) && slides(term->b, slide) && slides(term->c, slide);
}

/* A read by the whole block may stand under a window's conditions, as a filter's weight does at the signal's ends. */
static bool match_window(const Subject *subject, const CountedLoop *counted, bool by_block, SharedRead *read)
{
    for (int step = 1; step >= -1; step -= 2) {
        const Slide slide = {axis_of(subject, counted, NULL), step};
        bool matches = by_block || slides(read->address, slide);
        VEC_FOR (condition, read->conditions)
            matches &= slides(condition, slide) && (!by_block || is_linear_test(term_strip(condition), slide));
        read->sharing = by_block ? SHARED_BY_BLOCK : SHARED_WINDOW;
        read->slides_back = !by_block && step < 0;
        if (matches)
            return true;
    }
    return false;
}

/* ---- Reads ---- */

/* The parameter, if the pointer is that plus offsets, with no change of type. */
static const Variable *parameter_behind(const Term *pointer)
{
    const Type *element = pointer->type->element;
    for (pointer = term_strip(pointer); pointer->type->kind == TYPE_POINTER && pointer->type->element == element;
         pointer = term_strip(pointer->a)) {
        if (pointer->kind == TERM_PARAMETER)
            return pointer->variable;
        const bool steps = pointer->kind == TERM_INDEX || (pointer->kind == TERM_CARRIED && pointer->step);
        if (!steps && (pointer->kind != TERM_CAST || !pointer->is_implicit))
            break;
    }
    return NULL;
}

/* True if the load's span is the expression that it reads, and dropping that text loses nothing but the load. */
static bool can_replace(const Subject *subject, const Stmt *load, const char *field)
{
    if (load->call || !span_editable(load->span) || is_turned_off(load))
        return false;
    STMT_WALK (piece, subject->kernel, stmt_source(load))
        if (piece != load && !stmt_contains(piece, load) && span_contains(load->span, piece->span) &&
            (piece->kind != STMT_ASSIGN || (piece->variable->name && !piece->variable->call)))
            return false;
    const char *text = span_text(subject->arena, load->span);
    if (strstr(text, "++") || strstr(text, "--") || strpbrk(text, "=#"))
        return false;
    if (load->access.pointer_span.file)
        return string_starts_with(text, "__ldg");
    return *text == '*' || string_ends_with(text, field ? field : "]") ||
           unit_has_macro(subject->unit, string_slice(subject->arena, text, strcspn(text, "( ")));
}

/* The conditions that `stmt` runs under, beyond those of `outer`. */
static Terms conditions_within(const Subject *subject, const Stmt *outer, const Stmt *stmt)
{
    Terms conditions = {0};
    const PathCondition *base = facts_of(subject->facts, outer)->path;
    for (const PathCondition *path = facts_of(subject->facts, stmt)->path; path && path != base; path = path->outer)
        term_conjuncts(subject->facts->pool, path->condition, &conditions);
    return conditions;
}

/* True for a condition such as `k != i`, which at most one thread fails. */
static bool excludes_one_thread(const Term *condition, const ThreadGrid *grid)
{
    condition = term_strip(condition);
    return grid->shape.size[1] == 1 && condition->kind == TERM_BINARY && condition->op == OP_NE &&
           is_wide_integer(condition->a->type) && condition->a->varies != condition->b->varies &&
           slope(condition->a->varies ? condition->a : condition->b, (Axis){0}) == 1;
}

static bool match_nest(const Subject *subject, const CountedLoop *outer, const Stmt *load, SharedRead *read)
{
    const Stmt *loop = stmt_loop(load);
    CountedLoop *inner = &read->inner;
    const Axis across = axis_of(subject, outer, NULL);
    if (stmt_loop(loop) != outer->loop || loop->call || !stmt_contains(loop->body, load) ||
        !match_counted_loop(subject, loop, inner) || facts_of(subject->facts, loop)->has_jumps ||
        inner->test->op != OP_LT || !term_is_literal(uncast(inner->counter->a), 0) ||
        inner->test->b->loops & across.loop || conditions_within(subject, loop->body, load).count ||
        !variable_is_visible(subject->facts, inner->counter->variable, stmt_source(load)))
        return false;
    read->sharing = SHARED_NEST;
    read->is_contiguous = slope(read->address, axis_of(subject, inner, NULL)) == 1 &&
                          slope(read->address, axis_of(subject, outer, inner->test->b)) == 1;
    return true;
}

static bool match_sharing(const Subject *subject, const CountedLoop *counted, ThreadGrid *grid, const Stmt *load,
                          SharedRead *read)
{
    const bool is_nested = stmt_loop(load) != counted->loop;
    const Terms conditions = conditions_within(subject, counted->loop->body, is_nested ? stmt_loop(load) : load);
    const unsigned by = thread_dependence(subject, grid, read->address);
    read->skips_itself = conditions.count == 1 && !by && excludes_one_thread(conditions.items[0], grid);
    if (!read->skips_itself)
        read->conditions = conditions;
    if (is_nested)
        return !by && !read->conditions.count && match_nest(subject, counted, load, read);
    if (grid->rows == 1)
        return by <= BY_COLUMN && match_window(subject, counted, !by, read);
    read->sharing = !by ? SHARED_BY_BLOCK : by == BY_ROW ? SHARED_BY_ROW : SHARED_BY_COLUMN;
    return by <= BY_COLUMN && !read->conditions.count;
}

/* True if the read's tile is sure to hold what the load reads. Only a window's tile has gaps. */
static bool serves(const Subject *subject, const Stmt *loop, const SharedRead *read, const Stmt *load)
{
    const Terms own = conditions_within(subject, loop->body, load);
    bool holds = term_equal(read->address, facts_of(subject->facts, load)->address);
    VEC_FOR (condition, read->conditions) {
        bool is_met = read->sharing != SHARED_WINDOW;
        VEC_FOR (other, own)
            is_met |= term_equal(condition, other);
        holds &= is_met;
    }
    return holds;
}

static bool match_array(const Subject *subject, const CountedLoop *counted, const Stmt *load, SharedRead *read)
{
    const StmtFacts *known = facts_of(subject->facts, load);
    if (load->kind != STMT_LOAD || !known->accesses.count || known->accesses.items[0]->spaces != SPACE_GLOBAL ||
        !(known->address->loops & facts_of(subject->facts, counted->loop)->loop))
        return false;
    const Term *address = term_strip(known->address);
    const Type *type = load->access.type;
    const bool is_field = address->kind == TERM_MEMBER;
    *read = (SharedRead){.address = known->address,
                         .array = parameter_behind(is_field ? address->a : address),
                         .field = is_field ? address->text : NULL};
    return read->array && read->array->name && (!is_field || (read->field && *read->field)) &&
           address->type->element == type && type->copies_bitwise && type->size && !type->holds_pointer &&
           load->access.alignment >= type->alignment && !load->access.is_vector_lane && !load->access.matrix &&
           variable_is_visible(subject->facts, counted->counter->variable, stmt_source(load)) &&
           can_replace(subject, load, read->field);
}

static bool has_span(SharedReads reads, Span span)
{
    VEC_FOR (read, reads)
        VEC_FOR (load, read.loads)
            if (span_contains(load->span, span) || span_contains(span, load->span))
                return true;
    return false;
}

SharedReads match_shared_reads(const Subject *subject, const CountedLoop *counted, ThreadGrid *grid)
{
    SharedReads reads = {0};
    STMT_WALK (load, subject->kernel, counted->loop->body) {
        SharedRead read;
        if (!match_array(subject, counted, load, &read) || has_span(reads, load->span))
            continue;
        size_t i = 0;
        while (i < reads.count && !serves(subject, counted->loop, &reads.items[i], load))
            i++;
        if (i == reads.count && match_sharing(subject, counted, grid, load, &read))
            VEC_PUSH(subject->arena, reads, read);
        if (i < reads.count)
            VEC_PUSH(subject->arena, reads.items[i].loads, load);
    }
    return reads;
}
