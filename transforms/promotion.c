#include "transforms/promotion.h"

#include "analysis/values/launches.h"
#include "analysis/values/scope.h"
#include "core/ir/identifiers.h"
#include "core/support/text.h"
#include "transforms/pipelines/alias_check.h"
#include "transforms/plan/hints.h"

#include <string.h>

enum {
    LONGEST_STRIP = 64, /* what is left over is not staged, so a longer one would lose more than it saves in barriers */
    LONGEST_NEST_STRIP = 32,
    SHORTEST_STRIP = 4,
    NEST_CAPACITY = 512,
    FEWEST_READERS = 8,
    FEWEST_ITERATIONS = 64, /* the L1 cache serves a short loop, such as a stencil's, as well as a tile would */
    STAGES = 2,
    ALWAYS_LAUNCHES = 256, /* threads, at any number of registers */
};

static const Type type_long_long = {.kind = TYPE_INTEGER,
                                    .spelling = "long long",
                                    .size = 8,
                                    .alignment = 8,
                                    .is_signed = true,
                                    .copies_bitwise = true};

long staged_bytes(const StagedRead *staged)
{
    return staged->rows * staged->columns * staged->read.loads.items[0]->access.type->size;
}

/* ---- Terms at the top of a strip ---- */

/* What stands for the counters and threadIdx.x. Each may be NULL, which leaves it as it is. */
typedef struct {
    const Promotion *promotion;
    const Term *counter, *inner_counter, *thread;
    const CountedLoop *inner;
} Restatement;

/* Another build may give the integer a type too narrow for its value, which leaving out its variable would lose. */
static bool may_narrow(const Kernel *kernel, const Term *named)
{
    return named->type->kind == TYPE_INTEGER && named->a->kind != TERM_CARRIED &&
           free_type_constants(kernel, named->variable->constants & ~named->a->constants);
}

static const Term *at_strip(const void *context, const Term *term);

/* An index or a pointer that each iteration advances, as a function of the counter. */
static const Term *advanced(const Restatement *r, const Term *carried)
{
    TermPool *pool = r->promotion->subject->facts->pool;
    const Term *first = at_strip(r, carried->a), *step = at_strip(r, carried->step);
    const Term *origin = at_strip(r, r->promotion->counted.counter->a);
    const bool is_pointer = carried->type->kind == TYPE_POINTER;
    if (!first || !step || !origin || (!is_pointer && (carried->type->size < 4 || carried->variable->constants)))
        return NULL;
    const Type *type = is_pointer ? &type_long_long : carried->type;
    const Term *distance = term_is_literal(origin, 0) ? r->counter : term_binary(pool, OP_SUB, r->counter, origin);
    if (!term_is_literal(step, 1))
        distance = term_binary(pool, OP_MUL, term_cast(pool, type, distance), term_cast(pool, type, step));
    return is_pointer ? term_new(pool, (Term){.kind = TERM_INDEX, .type = carried->type, .a = first, .b = distance})
                      : term_binary(pool, OP_ADD, first, term_cast(pool, type, distance));
}

/* A variable stays only if idle threads have its value too. */
static const Term *at_strip(const void *context, const Term *term)
{
    const Restatement *r = context;
    const Promotion *p = r->promotion;
    const Facts *facts = p->subject->facts;
    if (term == p->counted.counter)
        return r->counter;
    if (r->inner && term == r->inner->counter)
        return r->inner_counter;
    switch (term->kind) {
    case TERM_NAMED:
        if (!variable_set_has(p->guards.partial, term->variable) && !(r->thread && term->varies) &&
            value_is_held(facts, term, p->counted.loop))
            return term;
        return may_narrow(facts->kernel, term) ? NULL : at_strip(r, term->a);
    case TERM_BUILTIN:
        return r->thread && term->builtin == BUILTIN_THREAD_X ? term_cast(facts->pool, term->type, r->thread) : term;
    case TERM_CARRIED:
        return term->stmt == p->counted.loop && term->step && r->counter ? advanced(r, term) : NULL;
    case TERM_SUMMARY:
    case TERM_LOAD:
        return NULL;
    default:
        return term_substitute(facts->pool, term, at_strip, r);
    }
}

static const Term *named(Restatement r, const Term *term)
{
    const Subject *subject = r.promotion->subject;
    const Scope scope = scope_at(subject, r.promotion->counted.loop);
    return name_at(&scope, at_strip(&r, term));
}

static const Term *coordinate(const Promotion *p, TermKind kind)
{
    const Type *type = kind == TERM_TILE_ROW ? p->counted.counter->type : &type_int;
    return term_new(p->subject->facts->pool, (Term){.kind = kind, .type = type});
}

static const Term *combined(const Promotion *p, const Term *a, Operator op, const Term *b)
{
    TermPool *pool = p->subject->facts->pool;
    return term_binary(pool, op, a, term_cast(pool, a->type, b));
}

static const Term *number(const Promotion *p, int64_t value)
{
    return term_integer(p->subject->facts->pool, &type_int, value);
}

/* A read's address, or one of its conditions, for a position in its tile. */
static const Term *at_position(const Promotion *p, const SharedRead *read, const Term *term)
{
    TermPool *pool = p->subject->facts->pool;
    const Term *start = coordinate(p, TERM_TILE_ROW), *position = coordinate(p, TERM_TILE_COLUMN);
    Restatement r = {.promotion = p, .counter = combined(p, start, OP_ADD, position)};
    if (read->sharing == SHARED_WINDOW) {
        r.thread = position;
        r.counter = read->slides_back ? combined(p, start, OP_ADD, number(p, p->strip - 1)) : start;
    } else if (read->sharing == SHARED_NEST) {
        const Term *width = at_strip(&r, read->inner.test->b);
        if (!width)
            return NULL;
        width = term_cast(pool, &type_int, width);
        r.inner = &read->inner;
        r.counter = read->is_contiguous ? start : combined(p, start, OP_ADD, combined(p, position, OP_DIV, width));
        r.inner_counter = term_cast(pool, read->inner.counter->type,
                                    read->is_contiguous ? position : combined(p, position, OP_REM, width));
    }
    return named(r, term);
}

/* A window's conditions guard its copy. Those of a read by the whole block are monotonic in the counter, so a thread
 * that meets them in the first and the last iteration reads every element. */
static bool name_copy(const Promotion *p, StagedRead *staged)
{
    const SharedRead *read = &staged->read;
    const Restatement r = {.promotion = p};
    const Term *test = p->counted.test,
               *bound = test->op == OP_LT ? combined(p, test->b, OP_SUB, number(p, 1)) : test->b;
    const Term *ends[] = {at_strip(&r, p->counted.counter->a),
                          at_strip(&r, term_cast(p->subject->facts->pool, p->counted.counter->type, bound))};
    const bool is_window = read->sharing == SHARED_WINDOW;
    Terms *tests = is_window ? &staged->guard : &staged->witness;
    *tests = (Terms){0};
    for (size_t end = 0; end < (is_window ? 1 : COUNT_OF(ends)); end++) {
        VEC_FOR (condition, read->conditions) {
            const Term *own = is_window ? at_position(p, read, condition)
                                        : named((Restatement){.promotion = p, .counter = ends[end]}, condition);
            if (!own)
                return false;
            VEC_PUSH(p->subject->arena, *tests, own);
        }
    }
    staged->source = at_position(p, read, read->address);
    return staged->source;
}

/* ---- The loop ---- */

/* The text after the one `=` of the header's first part. */
static bool find_first_value(Promotion *p)
{
    const LoopDetails *loop = &p->counted.loop->loop;
    if (!span_editable(loop->init_span) || !span_editable(loop->step_span) ||
        !span_editable(p->counted.loop->body->span))
        return false;
    const char *text = span_text(p->subject->arena, loop->init_span), *sign = strchr(text, '=');
    if (!sign || strpbrk(sign + 1, "=,") || strcspn(text, ",+-*/%&|^<>(") < (size_t)(sign - text))
        return false;
    p->first_value = loop->init_span;
    p->first_value.begin += (unsigned)(sign + 1 + strspn(sign + 1, " \t") - text);
    return true;
}

static bool name_bounds(Promotion *p)
{
    const Term *first = p->counted.counter->a, *test = p->counted.test, *count = test->b;
    const Restatement r = {.promotion = p};
    const bool starts_at_zero = first->kind == TERM_CAST ? term_is_literal(first->a, 0) : term_is_literal(first, 0);
    if (!starts_at_zero) {
        /* The distance from a negative start may not fit an int. */
        const bool may_be_negative = first->kind != TERM_INTEGER || first->constants || first->value < 0;
        if (may_be_negative && count->type->is_signed && count->type->size < type_long_long.size)
            count = term_cast(p->subject->facts->pool, &type_long_long, count);
        count = combined(p, count, OP_SUB, first);
    }
    if (test->op == OP_LE)
        count = combined(p, count, OP_ADD, number(p, 1));
    const Term *strip = coordinate(p, TERM_TILE_COLUMN);
    const Term *length = combined(p, combined(p, count, OP_DIV, strip), OP_MUL, strip);
    p->first = starts_at_zero ? named(r, number(p, 0)) : named(r, first);
    p->end = named(r, starts_at_zero ? length : combined(p, length, OP_ADD, first));
    const Term *enters = named(r, starts_at_zero ? combined(p, count, OP_GE, strip)
                                                 : combined(p, test->b, test->op == OP_LT ? OP_GT : OP_GE, first));
    VEC_PUSH(p->subject->arena, p->tests, enters);
    return p->first && p->end && enters && find_first_value(p);
}

/* 0 if it is not constant. */
static int64_t iterations_of(const CountedLoop *counted)
{
    int64_t first, bound;
    if (!term_constant(counted->counter->a, &first) || !term_constant(counted->test->b, &bound) || first < INT32_MIN ||
        first > INT32_MAX || bound < INT32_MIN || bound > INT32_MAX)
        return 0;
    return bound > first ? bound - first + (counted->test->op == OP_LE) : 1;
}

/* ---- Reads ---- */

/* The user's own words, so that a macro or a template parameter keeps deciding the tile's type. NULL unless the
 * parameter is declared as `const T *name` or the like. */
static const char *element_words(const Subject *subject, const Variable *array, const Stmt *loop)
{
    const Span parameters = subject->kernel->function->parameters_span;
    if (!span_editable(array->name_span) || !span_contains(parameters, array->name_span))
        return NULL;
    const char *end = parameters.file->bytes + array->name_span.begin, *at = end;
    while (at > parameters.file->bytes + parameters.begin && at[-1] != ',')
        at--;
    const char *star = NULL;
    Text words = {.arena = subject->arena};
    for (const char *gap = at;; gap = at) {
        const size_t length = next_identifier(&at, end);
        /* Comments that follow the previous parameter come before the first word. */
        for (const char *c = gap; c < (length ? at : end); c++) {
            if (strchr("<>()[]:&", *c) || (*c == '*' && (star || !words.length)))
                return NULL;
            star = *c == '*' ? c : star;
        }
        if (!length)
            return words.length && (star || array->name_span.file->bytes[array->name_span.end] == '[')
                       ? text_string(&words)
                       : NULL;
        const char *word = string_slice(subject->arena, at, length);
        at += length;
        if (name_is_hidden(subject->facts, word, loop))
            return NULL;
        if (!star && !string_equal(word, "const") && !string_equal(word, "struct"))
            text_addf(&words, "%s%s", words.length ? " " : "", word);
    }
}

static bool is_named_in(Arena *arena, const char *names, const Variable *array)
{
    return !names || !*names || strings_contain(string_split(arena, names, ','), array->name);
}

static int readers_of(const Promotion *p, Sharing sharing)
{
    const int64_t threads = p->grid.rows * p->grid.columns;
    return (int)(sharing == SHARED_BY_ROW                         ? p->grid.columns
                 : sharing == SHARED_BY_COLUMN                    ? p->grid.rows
                 : sharing == SHARED_WINDOW && threads > p->strip ? p->strip
                                                                  : threads);
}

/* All nests of a loop have one strip, and so must have one width. */
static bool name_widths(Promotion *p, StagedRead *staged)
{
    const Term *width = staged->read.inner.test->b;
    VEC_FOR (other, p->reads)
        if (other.read.sharing == SHARED_NEST && !term_equal(other.read.inner.test->b, width))
            return false;
    VEC_FOR (load, staged->read.loads) {
        const Scope scope = scope_at(p->subject, stmt_source(load));
        const Term *there = name_at(
            &scope, combined(p, term_cast(p->subject->facts->pool, width->type, coordinate(p, TERM_TILE_COLUMN)),
                             OP_MUL, width));
        if (!there || !variable_is_visible(p->subject->facts, staged->read.inner.counter->variable, stmt_source(load)))
            return false;
        VEC_PUSH(p->subject->arena, staged->widths, there->b);
    }
    const Term *at_loop = named((Restatement){.promotion = p}, width);
    p->width = at_loop ? at_loop : p->width;
    return at_loop;
}

/* Pairs the read with each write of the kernel that may hit it. False if a test cannot tell one of them apart. */
static bool add_bypasses(const Subject *subject, const SharedRead *read, EarlyReads *early_reads)
{
    const Access *source = facts_of(subject->facts, read->loads.items[0])->accesses.items[0];
    VEC_FOR (stmt, subject->kernel->statements) {
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses) {
            if (!access->writes || !may_alias_in_global(&subject->aliasing, access, source))
                continue;
            if (!are_through_two_parameters(source, access))
                return false;
            VEC_PUSH(subject->arena, *early_reads, (EarlyRead){source, access});
        }
    }
    return true;
}

/* The tests for the reads so far that need one, and for `read`. Empty if there can be none. */
static AliasTests alias_tests_with(const Promotion *p, const SharedRead *read)
{
    EarlyReads early_reads = {0};
    VEC_FOR (staged, p->reads)
        if (staged.is_tested)
            add_bypasses(p->subject, &staged.read, &early_reads);
    if (!add_bypasses(p->subject, read, &early_reads))
        return (AliasTests){0};
    ConstantSet constants = 0;
    const AliasTests tests =
        alias_tests_in_kernel(&(Plan){.arena = p->subject->arena, .subject = p->subject}, early_reads, &constants);
    return constants ? (AliasTests){0} : tests;
}

/* Returns why the last read that was left out was. */
static const Reason *choose_reads(Promotion *p, SharedReads reads, const char *names)
{
    const Subject *subject = p->subject;
    const Reason *reason = NULL;
    bool has_nest = false;
    VEC_FOR (read, reads)
        has_nest |= read.sharing == SHARED_NEST;
    VEC_FOR (read, reads) {
        /* Its tile is laid out for a strip of fixed length, and a nest's is known only at run time. */
        if (read.slides_back && has_nest)
            continue;
        if (!is_named_in(subject->arena, names, read.array) ||
            readers_of(p, read.sharing) < (names ? 2 : FEWEST_READERS))
            continue;
        StagedRead staged = {.read = read, .element = element_words(subject, read.array, p->counted.loop)};
        const Stmt *writer = writer_of(subject, p->counted.loop, &read);
        const bool can_name_field = !read.field || variable_is_visible(subject->facts, read.array, p->counted.loop);
        const AliasTests tests = writer ? alias_tests_with(p, &read) : p->alias_tests;
        staged.is_tested = writer;
        if (writer && !tests.count)
            reason = refusal(subject->arena, REASON_SOURCE_MAY_BE_WRITTEN, writer, "this may write it",
                             "not promoted: the loop may write '%s'", read.array->name);
        else if (!staged.element || !can_name_field || !name_copy(p, &staged) ||
                 (read.sharing == SHARED_NEST && !name_widths(p, &staged)))
            reason = refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, read.loads.items[0], "it is read here",
                             "not promoted: the address or the type of '%s' cannot be written before the loop",
                             read.array->name);
        else {
            VEC_PUSH(subject->arena, p->reads, staged);
            p->alias_tests = tests;
        }
    }
    return reason;
}

/* A row is read if its own conditions hold and any thread is active, provided that no condition mixes the two
 * coordinates. Otherwise only blocks with no idle thread stage. */
static void choose_guard(Promotion *p, StagedRead *staged)
{
    const Sharing sharing = staged->read.sharing;
    p->votes |= VOTE_ANY | (staged->read.skips_itself ? VOTE_TWO : 0) | (sharing == SHARED_WINDOW ? VOTE_PREFIX : 0);
    if (sharing != SHARED_BY_ROW && sharing != SHARED_BY_COLUMN)
        return;
    VEC_FOR (condition, p->guards.conditions) {
        const unsigned by = thread_dependence(p->subject, &p->grid, condition);
        const bool is_own = by == (sharing == SHARED_BY_ROW ? BY_ROW : BY_COLUMN);
        const Term *test = is_own ? named((Restatement){.promotion = p}, condition) : NULL;
        if (test)
            VEC_PUSH(p->subject->arena, staged->guard, test);
        else if (is_own || by > BY_COLUMN)
            p->votes |= VOTE_ALL;
    }
}

/* ---- Sizes and gain ---- */

static long size_tiles(Promotion *p)
{
    long bytes = 0;
    for (StagedRead *staged = p->reads.items; staged != p->reads.items + p->reads.count; staged++) {
        const Sharing sharing = staged->read.sharing;
        staged->readers = readers_of(p, sharing);
        staged->rows = sharing == SHARED_BY_ROW ? p->grid.rows : sharing == SHARED_BY_COLUMN ? p->strip : 1;
        staged->columns = sharing == SHARED_BY_COLUMN ? p->grid.columns
                          : sharing == SHARED_WINDOW  ? p->grid.columns + p->strip
                          : sharing == SHARED_NEST    ? p->capacity
                                                      : p->strip;
        bytes += staged_bytes(staged);
    }
    return bytes;
}

static bool keeps_occupancy(const RewriteOptions *options, const Promotion *p, long bytes)
{
    const int threads = (int)shape_threads(p->grid.shape);
    bool keeps = bytes <= STATIC_SHARED_LIMIT / 2;
    const Targets targets = targets_for(p->subject->arena, options, p->subject->unit->is_hip);
    VEC_FOR (target, targets)
        keeps &= target_resident_blocks(target, threads, bytes) == target_resident_blocks(target, threads, 0);
    return keeps;
}

/* The longest strip whose two stages cost no resident block. */
static bool choose_strip(const RewriteOptions *options, Promotion *p)
{
    const int64_t iterations = iterations_of(&p->counted);
    VEC_FOR (staged, p->reads) {
        const int64_t side = p->grid.rows > p->grid.columns ? p->grid.rows : p->grid.columns;
        if (staged.read.sharing == SHARED_BY_ROW || staged.read.sharing == SHARED_BY_COLUMN)
            p->strip = side <= 16 ? 16 : 32;
    }
    if (p->width && p->strip > LONGEST_NEST_STRIP)
        p->strip = LONGEST_NEST_STRIP;
    while (iterations && iterations < STAGES * p->strip && p->strip > SHORTEST_STRIP)
        p->strip /= 2;
    for (p->capacity = NEST_CAPACITY; p->strip >= SHORTEST_STRIP; p->strip /= 2, p->capacity /= 2)
        if (keeps_occupancy(options, p, STAGES * size_tiles(p)))
            return true;
    return false;
}

/* Bytes that a thread moves at new addresses in each iteration: those that are staged, less those that are not. Beside
 * a nest's reads, its stores are few. */
static long staged_surplus(const Promotion *p)
{
    const Facts *facts = p->subject->facts;
    long surplus = 0;
    STMT_WALK (load, p->subject->kernel, p->counted.loop) {
        const StmtFacts *known = facts_of(facts, load);
        if ((load->kind != STMT_LOAD && (load->kind != STMT_STORE || p->width)) || !known->accesses.count ||
            !(known->accesses.items[0]->spaces & SPACE_GLOBAL) ||
            !(known->address->loops & facts_of(facts, p->counted.loop)->loop))
            continue;
        bool is_staged = false;
        VEC_FOR (staged, p->reads)
            is_staged |= VEC_HAS(staged.read.loads, load);
        surplus += is_staged ? load->access.type->size : known->address->varies ? -load->access.type->size : 0;
    }
    return surplus;
}

static const Reason *check_gain(const Promotion *p)
{
    const int64_t iterations = iterations_of(&p->counted);
    if (iterations && iterations < (p->width ? FEWEST_ITERATIONS / 4 : FEWEST_ITERATIONS))
        return refusal(p->subject->arena, REASON_NO_GAIN, p->counted.loop, "this loop",
                       "not promoted: the cache serves a loop of %d iterations as well", (int)iterations);
    /* Unrolling keeps such an array in registers, and a strip's start is no constant. */
    STMT_WALK (stmt, p->subject->kernel, p->counted.loop)
        VEC_FOR (access, facts_of(p->subject->facts, stmt)->accesses)
            if (iterations && access->spaces == SPACE_LOCAL && access->address &&
                access->address->loops & facts_of(p->subject->facts, p->counted.loop)->loop)
                return refusal(p->subject->arena, REASON_NO_GAIN, stmt, "here",
                               "not promoted: the loop's counter indexes a local array");
    return staged_surplus(p) > 0 ? NULL
                                 : refusal(p->subject->arena, REASON_NO_GAIN, p->counted.loop, "this loop",
                                           "not promoted: threads share no more than half of what the loop moves");
}

/* ---- Choosing ---- */

static const Reason *finish(const RewriteOptions *options, Promotion *p)
{
    const Subject *subject = p->subject;
    const Stmt *loop = p->counted.loop;
    if (!choose_strip(options, p))
        return refusal(subject->arena, REASON_SHARED_MEMORY_FULL, loop, "this loop",
                       "not promoted: the tiles would cost a resident block");
    for (StagedRead *staged = p->reads.items; staged != p->reads.items + p->reads.count; staged++) {
        const Stmt *writer = writer_of(subject, subject->kernel->body, &staged->read);
        p->follows_writes |= writer && !staged->is_tested && (writer->id < loop->id || stmt_loop(loop));
        name_copy(p, staged); /* again, for the strip's final length */
        choose_guard(p, staged);
    }
    if (p->width) {
        VEC_FOR (staged, p->reads) {
            if (staged.read.sharing != SHARED_NEST)
                continue;
            const Term *width = staged.read.inner.test->b;
            VEC_PUSH(subject->arena, p->grid.assumed, combined(p, width, OP_GT, number(p, 0)));
            VEC_PUSH(subject->arena, p->grid.assumed, combined(p, width, OP_LE, number(p, p->capacity)));
            break;
        }
    }
    bool is_named =
        !name_is_hidden(subject->facts, "threadIdx", loop) && !name_is_hidden(subject->facts, "blockDim", loop);
    VEC_FOR (assumed, p->grid.assumed) {
        const Term *test = named((Restatement){.promotion = p}, assumed);
        is_named &= test != NULL;
        VEC_PUSH(subject->arena, p->tests, test);
    }
    return is_named && name_bounds(p) ? NULL
                                      : refusal(subject->arena, REASON_LOOP_FORM, loop, "this loop",
                                                "not promoted: idle threads cannot work out the loop's bounds");
}

/* Leaves `reads` empty, and gives no reason, if the loop has no reuse and no comment asks for it. */
static const Reason *plan_loop(const RewriteOptions *options, const Stmt *loop, Shape shape, Promotion *p)
{
    const Subject *subject = p->subject;
    const char *names = hints_at(options, subject->kernel, loop).promoted;
    const Reason *obstacle = loop_obstacle(subject, loop);
    if (!match_counted_loop(subject, loop, &p->counted))
        return !names     ? NULL
               : obstacle ? obstacle
                          : refusal(subject->arena, REASON_LOOP_FORM, loop, "this loop",
                                    "not promoted: it is no `for` loop that counts up by one, alike in all threads");
    p->grid = match_thread_grid(subject, loop, shape);
    const SharedReads reads = match_shared_reads(subject, &p->counted, &p->grid);
    if (!reads.count && !names)
        return NULL;
    const Reason *reason = obstacle ? obstacle : match_guards(subject, loop, &p->guards);
    if (reason)
        return reason;
    reason = choose_reads(p, reads, names);
    if (!p->reads.count)
        return reason || !names ? reason
                                : refusal(subject->arena, REASON_NO_REUSE, loop, "this loop",
                                          "not promoted: no read%s%s is shared by threads in every iteration",
                                          *names ? " of " : "", names);
    reason = names || options->all ? NULL : check_gain(p);
    return reason ? reason : finish(options, p);
}

static bool is_asked_by_name(const Kernel *kernel)
{
    bool is_asked = kernel->hints.promoted;
    VEC_FOR (stmt, kernel->statements)
        is_asked |= stmt->hints.promoted != NULL;
    return is_asked;
}

bool promotion_is_wanted(const RewriteOptions *options, const Kernel *kernel)
{
    return options->promotes || is_asked_by_name(kernel);
}

static const Reason *check_kernel(Arena *arena, const Kernel *kernel, const Launches *launches)
{
    if (!launches->guesses.count || launches->guesses.items[0].size[2] != 1)
        return refusal(arena, REASON_SHAPE_UNKNOWN, NULL, NULL,
                       "not promoted: no launch shows a block of one or two dimensions");
    if (kernel->is_probe || (kernel->template_constants && !kernel->only_computes_numbers))
        return refusal(arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                       "not promoted: the template's arguments are not known, or may change what the loop does");
    bool may_add_shared = kernel->library_shared_bytes || kernel->library_shared_is_unknown;
    VEC_FOR (stmt, kernel->statements)
        may_add_shared |= stmt->opaque && stmt->opaque->may_add_shared;
    if (may_add_shared || kernel->opts_into_shared || kernel->reads_shared_size ||
        (kernel->launches.count && (launches->dynamic_bytes < 0 || launches->dynamic_bytes > STATIC_SHARED_LIMIT / 2)))
        return refusal(arena, REASON_SHARED_MEMORY_FULL, NULL, NULL,
                       "not promoted: a launch, or code that copylift cannot see, may need the shared memory");
    return NULL;
}

/* What rules a kernel out with no need of its facts; NULL if nothing does. */
static const char *evident_obstacle(const Kernel *kernel)
{
    VEC_FOR (variable, kernel->variables)
        if (variable_is_shared(variable))
            return "it already has shared memory";
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == STMT_LOOP && !stmt->call)
            return NULL;
    return "its own text has no loop";
}

/* A loop that a comment names comes first, then the one that stages the most in an iteration. */
static long rank_of(const Promotion *p)
{
    long rank = p->counted.loop->hints.promoted ? 1L << 40 : 0;
    VEC_FOR (staged, p->reads)
        rank +=
            staged.read.loads.items[0]->access.type->size * (staged.read.sharing == SHARED_NEST ? SHORTEST_STRIP : 1);
    return rank;
}

const Promotion *promotion_choose(Arena *arena, const RewriteOptions *options, const Unit *unit, const Kernel *kernel,
                                  Reasons *reasons)
{
    if (kernel->problem != KERNEL_OK || kernel->is_off || kernel->uses_copylift)
        return NULL;
    const char *obstacle = evident_obstacle(kernel);
    if (obstacle && is_asked_by_name(kernel))
        VEC_PUSH(arena, *reasons, *refusal(arena, REASON_UNSUPPORTED, NULL, NULL, "not promoted: %s", obstacle));
    const Facts *facts = obstacle ? NULL : facts_gather(arena, kernel);
    if (!facts)
        return NULL;
    Subject *subject = ARENA_NEW(arena, Subject);
    *subject =
        (Subject){arena, unit, kernel, facts, {kernel, options->assume_no_alias || unit->kernel_pointers_are_restrict}};
    const Launches launches =
        launches_of_kernel(arena, facts, (Shape){{options->block[0], options->block[1], options->block[2]}});
    const Reason *unfit = check_kernel(arena, kernel, &launches);
    /* A usual shape is enough to tell whether a refusal is worth a remark. */
    const bool has_shape = launches.guesses.count && launches.guesses.items[0].size[2] == 1;
    const Shape shape = has_shape ? launches.guesses.items[0] : (Shape){{16, launches.flat.size[1] ? 1 : 16, 1}};
    const Promotion *best = NULL;
    Reasons refusals = {0};
    VEC_FOR (loop, kernel->statements) {
        if (loop->kind != STMT_LOOP || loop->call || !loop->is_source || !facts_of(facts, loop)->is_reachable ||
            is_turned_off(loop) ||
            (!options->promotes && is_asked_by_name(kernel) && !hints_at(options, kernel, loop).promoted))
            continue;
        Promotion *p = ARENA_NEW(arena, Promotion);
        *p = (Promotion){.subject = subject, .strip = LONGEST_STRIP};
        VEC_FOR (guess, launches.guesses)
            p->needs_register_bound |= shape_threads(guess) > ALWAYS_LAUNCHES && !kernel->function->bounds_registers;
        const Reason *reason = plan_loop(options, loop, shape, p);
        if (reason)
            VEC_PUSH(arena, refusals, *reason);
        else if (p->reads.count && (!best || rank_of(p) > rank_of(best)))
            best = p;
    }
    if (best && unfit)
        VEC_PUSH(arena, *reasons, *unfit);
    if (!best)
        VEC_FOR (reason, refusals)
            VEC_PUSH(arena, *reasons, reason);
    return unfit ? NULL : best;
}
