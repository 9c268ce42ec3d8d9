#include "matchers/array_use.h"

#include "analysis/values/addresses.h"
#include "core/support/source_tokens.h"

#include <stdlib.h>

enum { UNKNOWN_ITERATIONS = 2, MOST_REQUESTS_OF_AN_ACCESS = 512, MOST_STEPS = 1 << 16 };
enum { WIDEST_ACCESS = 16, NARROWEST_VECTOR = 8, MOST_SHARED_BYTES = 256 * 1024 };

/* ---- Subscripts ---- */

/* The last subscript, if the address is that of `array[i]...[j]`. */
static const Term *last_subscript(const ArrayUse *use, const Term *address)
{
    const Term *column = address->b;
    for (int depth = 0; depth < use->rank; depth++) {
        if (address->kind != TERM_INDEX || term_strip(address->a)->kind != TERM_DECAY)
            return NULL;
        address = term_strip(term_strip(address->a)->a);
    }
    return address->kind == TERM_ADDRESS && address->variable == use->array ? column : NULL;
}

static void add_offset(ArrayUse *use, ElementAccess *found, const Term *count, int64_t unit)
{
    const Range range = range_of(use->ranges, count);
    found->bytes = (Range){found->bytes.low + range.low * unit, found->bytes.high + range.high * unit};
    use->constants |= constants_with_loop_bounds(use->ranges->facts, count);
}

/* Takes the offsets off an address, as a pointer or as an integer, until it names an element. */
static bool find_element(ArrayUse *use, const Term *address, ElementAccess *found)
{
    address = term_strip(address);
    if ((found->column = last_subscript(use, address)))
        return true;
    if (address->kind == TERM_INDEX) {
        add_offset(use, found, address->b, address->type->element->size);
    } else if (address->kind == TERM_MEMBER) {
        found->bytes = (Range){found->bytes.low + address->value, found->bytes.high + address->value};
    } else if (address->kind == TERM_BINARY && address->op == OP_ADD) {
        const bool is_first = address->a->roots.count > 0;
        add_offset(use, found, is_first ? address->b : address->a, 1);
        return find_element(use, is_first ? address->a : address->b, found);
    } else if (address->kind != TERM_CAST && address->kind != TERM_DECAY) {
        return false;
    }
    return find_element(use, address->a, found);
}

static bool is_by_wmma(const Access *access)
{
    return stmt_access(access->stmt)->matrix && stmt_access(access->stmt)->matrix->rows > 1;
}

/* The `first + row * stride` in a lane's address. */
static const Term *row_of_fragment(const Access *access)
{
    return access->address->a->a;
}

int64_t leading_dimension(const ArrayUse *use, const Access *access)
{
    int64_t stride = 0;
    if (is_by_wmma(access) && row_of_fragment(access)->type->element->size == use->element->size)
        term_constant(row_of_fragment(access)->b->b, &stride);
    return stride;
}

static bool match_access(ArrayUse *use, const Access *access, ElementAccess *found)
{
    if (!access->address || !access->size || (is_by_wmma(access) && !leading_dimension(use, access)))
        return false;
    const int64_t size = is_by_wmma(access) ? access->stmt->access.matrix->row_bytes : access->size;
    *found = (ElementAccess){.access = access, .bytes = {0, size - 1}};
    if (!find_element(use, is_by_wmma(access) ? row_of_fragment(access)->a : access->address, found))
        return false;
    /* A wider access stays in one piece only if it is aligned to its size. */
    const bool is_vector = !found->bytes.low && found->bytes.high == size - 1 && size <= WIDEST_ACCESS &&
                           stmt_access(access->stmt)->alignment == size && size % use->element->size == 0;
    found->needs_row =
        is_by_wmma(access) || (!is_vector && !range_within(found->bytes, (Range){0, use->element->size - 1}));
    use->constants |=
        access_constants(use->ranges->facts, access) | constants_with_loop_bounds(use->ranges->facts, found->column);
    return true;
}

/* The number of subscripts, all 0, with which the pointer names the array's first byte. -1 for any other pointer, and
 * for one that a variable holds. */
static int zero_subscripts(const ArrayUse *use, const Term *pointer)
{
    if (pointer->kind == TERM_ADDRESS)
        return pointer->variable == use->array ? 0 : -1;
    const bool is_subscript = pointer->kind == TERM_INDEX && term_is_literal(pointer->b, 0);
    const int inner = is_subscript || pointer->kind == TERM_DECAY ? zero_subscripts(use, pointer->a) : -1;
    return inner < 0 ? -1 : inner + is_subscript;
}

/* The same for the pointer under the innermost cast of an address; -1 if there is none. */
static int subscripts_under_cast(const ArrayUse *use, const Term *address)
{
    const int own = address->kind == TERM_CAST ? zero_subscripts(use, address->a) : -1;
    const bool has_base = address->kind == TERM_CAST || address->kind == TERM_INDEX || address->kind == TERM_MEMBER;
    return own < 0 && has_base ? subscripts_under_cast(use, address->a) : own;
}

static bool match_flat_access(const Subject *subject, ArrayUse *use, const Access *access)
{
    FlatAccess found = {0};
    const int subscripts = access->address && !access->stmt->call ? subscripts_under_cast(use, access->address) : -1;
    if ((subscripts && subscripts != use->rank) || !match_element_site(subject, access, &found.site))
        return false;
    int mentions = 0;
    const SourceFile *file = found.site.span.file;
    SPAN_TOKENS (i, found.site.span) {
        if (!source_token_in(file, i, use->array->name))
            continue;
        mentions++;
        if (!subscripts && source_token_in(file, i - 1, "&"))
            return false;
        if (!subscripts)
            found.bare_name = (Span){file, file->tokens.items[i].begin, file->tokens.items[i].end, true};
    }
    if (mentions != 1)
        return false;
    use->constants |= access_constants(subject->facts, access);
    VEC_PUSH(subject->arena, use->flat_accesses, found);
    return true;
}

static bool may_leave_row(const ArrayUse *use, const ElementAccess *access)
{
    return access->needs_row && (use->rank == 1 || access->bytes.high >= use->last_extent * use->element->size);
}

/* Comparing or subtracting addresses, or computing with their bits, would show the layout. */
static bool shows_an_address(const Facts *facts, const Variable *array)
{
    VEC_FOR (term, facts->pool->terms) {
        if (term->kind != TERM_BINARY)
            continue;
        const int addresses = VEC_HAS(term->a->roots, array) + VEC_HAS(term->b->roots, array);
        if (addresses > (term->op == OP_ADD))
            return true;
    }
    return VEC_HAS(facts->escaped, array) || !address_use(facts, array).can_move;
}

static const Reason *escapes(const Subject *subject, const Variable *array, const Stmt *where)
{
    return refusal(subject->arena, REASON_TILE_ESCAPES, where, "here",
                   "'%s' keeps its layout: it is reached by more than its subscripts", array->name);
}

const Reason *match_array_use(const Subject *subject, const Variable *array, ArrayUse *use)
{
    *use = (ArrayUse){.array = array, .element = array->type, .constants = array->constants};
    for (; use->element->kind == TYPE_ARRAY; use->rank++) {
        use->last_extent = use->element->size / use->element->element->size;
        use->element = use->element->element;
    }
    use->widest = use->element->size;
    use->ranges = ARENA_NEW(subject->arena, Ranges);
    *use->ranges = (Ranges){.facts = subject->facts, .arena = subject->arena, .is_within_loops = true};
    VEC_FOR (stmt, subject->kernel->statements) {
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses) {
            ElementAccess found;
            if (!access_may_touch(access, array))
                continue;
            const bool is_subscripted = match_access(use, access, &found);
            const bool is_flat =
                (!is_subscripted || may_leave_row(use, &found)) && match_flat_access(subject, use, access);
            if (!is_subscripted && !is_flat)
                return escapes(subject, array, stmt);
            if (!is_flat)
                VEC_PUSH(subject->arena, use->accesses, found);
            use->widest = access->size > use->widest ? access->size : use->widest;
        }
    }
    return shows_an_address(subject->facts, array) ? escapes(subject, array, NULL) : NULL;
}

bool is_flat_copy(const ArrayUse *use, const Copy *copy)
{
    VEC_FOR (flat, use->flat_accesses)
        if (flat.site.access == copy->store || VEC_HAS(copy->loads, flat.site.access))
            return true;
    return false;
}

/* ---- Rows ---- */

static bool fits_in_row(const ArrayUse *use, const ElementAccess *access, Range columns, int64_t row)
{
    const int64_t size = use->element->size;
    const Range bytes = access->needs_row ? access->bytes : (Range){0, 0};
    return range_within((Range){columns.low * size + bytes.low, columns.high * size + bytes.high},
                        (Range){0, row * size - 1});
}

bool stays_in_its_rows(const ArrayUse *use)
{
    VEC_FOR (access, use->accesses)
        if (!fits_in_row(use, &access, range_of(use->ranges, access.column), use->last_extent))
            return false;
    return true;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : llabs(a);
}

/* The remainders that a value can leave by some modulus: they lie in `range`, and are multiples of `step`. */
typedef struct {
    Range range;
    int64_t step;
} Remainders;

static Remainders multiples_of(int64_t step, int64_t modulus)
{
    step = common_divisor(step, modulus);
    return (Remainders){{0, modulus - step}, step};
}

static Remainders remainders(Ranges *ranges, const Term *term, int64_t modulus);

static Remainders scaled(Ranges *ranges, const Term *term, int64_t factor, int64_t modulus)
{
    if (factor < 1 || modulus % factor)
        return multiples_of(factor, modulus);
    const Remainders part = remainders(ranges, term, modulus / factor);
    return (Remainders){{part.range.low * factor, part.range.high * factor}, part.step * factor};
}

/* An index that wraps keeps its remainders by a power of two. By any other modulus, it would leave the array. */
static Remainders from_operands(Ranges *ranges, const Term *term, int64_t modulus)
{
    int64_t number;
    if (term_constant(term, &number) && number >= 0)
        return (Remainders){{number % modulus, number % modulus}, common_divisor(number, modulus)};
    if (term->kind == TERM_NAMED || (term->kind == TERM_CAST && term->type->size >= 4))
        return remainders(ranges, term->a, modulus);
    if (term->kind == TERM_CARRIED && term->step && term->type->size >= 4) {
        const Remainders first = remainders(ranges, term->a, modulus), step = remainders(ranges, term->step, modulus);
        return step.range.high ? multiples_of(common_divisor(first.step, step.step), modulus) : first;
    }
    if (term->kind == TERM_BINARY && term->op == OP_ADD) {
        const Remainders a = remainders(ranges, term->a, modulus), b = remainders(ranges, term->b, modulus);
        const Remainders sum = {{a.range.low + b.range.low, a.range.high + b.range.high},
                                common_divisor(a.step, b.step)};
        return sum.range.high < modulus ? sum : multiples_of(sum.step, modulus);
    }
    if (term->kind == TERM_BINARY && term->op == OP_MUL && term_constant(term->a, &number))
        return scaled(ranges, term->b, number, modulus);
    if (term->kind == TERM_BINARY && term->op == OP_MUL && term_constant(term->b, &number))
        return scaled(ranges, term->a, number, modulus);
    if (term->kind == TERM_BINARY && term->op == OP_SHL && term_constant(term->b, &number) && number >= 0 &&
        number < 31)
        return scaled(ranges, term->a, (int64_t)1 << number, modulus);
    return multiples_of(1, modulus);
}

static Remainders remainders(Ranges *ranges, const Term *term, int64_t modulus)
{
    Remainders found =
        term->type->kind == TYPE_INTEGER ? from_operands(ranges, term, modulus) : multiples_of(1, modulus);
    const Range values = range_of(ranges, term);
    if (range_within(values, (Range){0, modulus - 1}))
        found.range = (Range){values.low, values.high < found.range.high ? values.high : found.range.high};
    return found;
}

bool allows_rows_of(const ArrayUse *use, int64_t row, bool is_contiguous)
{
    VEC_FOR (access, use->accesses)
        if (access.needs_row && (!is_contiguous || leading_dimension(use, access.access) % row ||
                                 !fits_in_row(use, &access, remainders(use->ranges, access.column, row).range, row)))
            return false;
    return true;
}

/* ---- Requests ---- */

/* One wave on its way to one access. */
typedef struct {
    const Subject *subject;
    ArrayUse *use;
    const Access *access;
    StmtList loops; /* innermost first */
    Point lanes[MAX_WAVE_LANES];
    int lane_count;
    int64_t addresses[MAX_WAVE_LANES]; /* in the last request, if `has_addresses` */
    bool has_addresses;
    size_t most_requests;
    int steps;
} Wave;

/* Leaves out the lanes that some condition around the access keeps away. */
static void find_active_lanes(const Wave *w, bool *is_active)
{
    for (int lane = 0; lane < MAX_WAVE_LANES; lane++)
        is_active[lane] = lane < w->lane_count;
    for (const PathCondition *path = facts_of(w->subject->facts, w->access->stmt)->path; path; path = path->outer) {
        bool fails = false;
        for (int lane = 0; lane < w->lane_count; lane++) {
            int64_t holds;
            if (!lane || path->condition->varies)
                fails = point_evaluate(&w->lanes[lane], path->condition, &holds) && !holds;
            is_active[lane] &= !fails;
        }
    }
}

/* Most iterations move all lanes alike. A lane for each bit of its number tells, and the counts are no proof. */
static bool shift_addresses(Wave *w)
{
    const int samples[] = {0, 1, 2, 4, 8, 16, 32, w->lane_count - 1};
    int64_t shift = 0;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const int lane = samples[i] < w->lane_count ? samples[i] : 0;
        int64_t address;
        if (!point_evaluate(&w->lanes[lane], w->access->address, &address) ||
            (i && address - w->addresses[lane] != shift))
            return false;
        shift = address - w->addresses[lane];
    }
    for (int lane = 0; lane < w->lane_count; lane++)
        w->addresses[lane] += shift;
    return true;
}

static bool add_request(Wave *w, const Stmt *repeated_by)
{
    Request request = {
        .size = (int)w->access->size, .access = w->access, .shape = w->lanes[0].shape, .repeated_by = repeated_by};
    const int64_t size = w->use->array->storage == STORAGE_SHARED ? w->use->array->type->size : MOST_SHARED_BYTES;
    bool is_active[MAX_WAVE_LANES], is_made = false;
    find_active_lanes(w, is_active);
    const bool is_shifted = w->has_addresses && shift_addresses(w);
    w->has_addresses = true;
    for (int lane = 0; lane < MAX_WAVE_LANES; lane++) {
        int64_t *offset = &w->addresses[lane];
        if (!is_shifted && is_active[lane] && !point_evaluate(&w->lanes[lane], w->access->address, offset))
            return false;
        w->has_addresses &= is_shifted || is_active[lane] || lane >= w->lane_count;
        /* A guard that is known only at run time must keep out the rest. */
        request.offsets[lane] = is_active[lane] && *offset >= 0 && *offset < size ? (int32_t)*offset : IDLE_LANE;
        is_made |= request.offsets[lane] != IDLE_LANE;
    }
    if (is_made)
        VEC_PUSH(w->subject->arena, w->use->requests, request);
    return true;
}

/* Moves every lane to its next iteration. Returns how many make it, or -1 if that is known only at run time. */
static int enter_iteration(Wave *w, const Stmt *loop, const size_t *bases, bool is_first)
{
    const Term *condition = facts_of(w->subject->facts, loop)->condition;
    int entering = 0;
    bool is_known = condition != NULL;
    for (int lane = 0; lane < w->lane_count; lane++) {
        int64_t holds = 0;
        point_bind_iteration(w->subject->facts, &w->lanes[lane], loop, bases[lane], is_first);
        is_known = is_known && ((lane && !condition->varies) || point_evaluate(&w->lanes[lane], condition, &holds));
        entering += holds != 0;
    }
    return is_known ? entering : -1;
}

/* A guard that no lane passes in these iterations of the outer loops spares the inner ones. */
static bool is_idle(const Wave *w)
{
    bool is_active[MAX_WAVE_LANES];
    find_active_lanes(w, is_active);
    for (int lane = 0; lane < w->lane_count; lane++)
        if (is_active[lane])
            return false;
    return true;
}

static bool run_loops(Wave *w, size_t remaining, const Stmt *repeated_by)
{
    if (!remaining)
        return add_request(w, repeated_by);
    if (is_idle(w))
        return true;
    const Stmt *loop = w->loops.items[remaining - 1];
    size_t bases[MAX_WAVE_LANES] = {0};
    for (int lane = 0; lane < w->lane_count; lane++)
        bases[lane] = w->lanes[lane].bindings.count;
    for (int iteration = 0; w->use->requests.count < w->most_requests && ++w->steps < MOST_STEPS; iteration++) {
        const int entering = enter_iteration(w, loop, bases, iteration == 0);
        if (!entering || (entering < 0 && iteration >= UNKNOWN_ITERATIONS))
            break;
        if (!run_loops(w, remaining - 1, entering < 0 ? loop : repeated_by))
            return false;
    }
    for (int lane = 0; lane < w->lane_count; lane++)
        w->lanes[lane].bindings.count = bases[lane];
    return true;
}

static bool run_access(Wave *w, Shape shape)
{
    const int64_t threads = shape_threads(shape), waves = (threads + MAX_WAVE_LANES - 1) / MAX_WAVE_LANES;
    for (const Stmt *loop = stmt_loop(w->access->stmt); loop; loop = stmt_loop(loop))
        VEC_PUSH(w->subject->arena, w->loops, loop);
    for (int64_t first = 0; first < threads; first += MAX_WAVE_LANES) {
        w->lane_count = threads - first < MAX_WAVE_LANES ? (int)(threads - first) : MAX_WAVE_LANES;
        for (int lane = 0; lane < w->lane_count; lane++) {
            const int64_t rank = first + lane, *size = shape.size;
            w->lanes[lane] = (Point){.shape = shape,
                                     .has_thread = true,
                                     .thread = {rank % size[0], rank / size[0] % size[1], rank / (size[0] * size[1])}};
        }
        w->has_addresses = false;
        w->most_requests = w->use->requests.count + (size_t)(MOST_REQUESTS_OF_AN_ACCESS / waves);
        if (!run_loops(w, w->loops.count, NULL))
            return false;
    }
    return true;
}

/* ---- Vectors ---- */

static int32_t first_offset(const Request *request)
{
    int lane = 0;
    while (request->offsets[lane] == IDLE_LANE)
        lane++;
    return request->offsets[lane];
}

static int compare_requests(const void *first, const void *second)
{
    const Request *a = *(Request *const *)first, *b = *(Request *const *)second;
    return first_offset(a) != first_offset(b) ? first_offset(a) - first_offset(b) : (a > b) - (a < b);
}

static bool can_merge(const Request *request)
{
    return request->merging == ALONE && !request->access->is_volatile && !request->access->is_atomic;
}

static bool follows(const Facts *facts, const Request *leader, const Request *other, int width, int bytes)
{
    if (!can_merge(other) || other->size != leader->size || other->access->writes != leader->access->writes ||
        facts_of(facts, other->access->stmt)->path != facts_of(facts, leader->access->stmt)->path)
        return false;
    for (int lane = 0; lane < MAX_WAVE_LANES; lane++) {
        const int32_t offset = leader->offsets[lane];
        if (offset == IDLE_LANE ? other->offsets[lane] != IDLE_LANE
                                : offset % width || other->offsets[lane] != offset + bytes)
            return false;
    }
    return leader->repeated_by == other->repeated_by;
}

/* `sorted` starts with the leader, and is in the order of first offsets. */
static void try_vector(const Facts *facts, Request *const *sorted, size_t count, int width)
{
    Request *leader = sorted[0], *members[WIDEST_ACCESS] = {leader};
    const int32_t start = first_offset(leader);
    if (!can_merge(leader) || leader->size >= width || width % leader->size || start % width)
        return;
    const int wanted = width / leader->size;
    int found = 1;
    for (size_t i = 1; i < count && found < wanted && first_offset(sorted[i]) <= start + found * leader->size; i++)
        if (follows(facts, leader, sorted[i], width, found * leader->size))
            members[found++] = sorted[i];
    for (int i = 0; i < found && found == wanted; i++) {
        members[i]->merging = i ? FOLLOWS_IN_VECTOR : LEADS_VECTOR;
        members[i]->vector_size = width;
    }
}

static void mark_vectors(const Subject *subject, ArrayUse *use, size_t first)
{
    const size_t count = use->requests.count - first;
    if (!count)
        return;
    Request **sorted = ARENA_ARRAY(subject->arena, Request *, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &use->requests.items[first + i];
    qsort((void *)sorted, count, sizeof *sorted, compare_requests);
    for (int width = WIDEST_ACCESS; width >= NARROWEST_VECTOR; width /= 2)
        for (size_t i = 0; i < count; i++)
            try_vector(subject->facts, sorted + i, count - i, width);
}

const Reason *gather_requests(const Subject *subject, Shape shape, ArrayUse *use)
{
    const size_t known = use->requests.count;
    VEC_FOR (stmt, subject->kernel->statements)
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            if (access->address && access_shared_object(access) &&
                same_shared_object(access_shared_object(access), use->array) &&
                !run_access(&(Wave){.subject = subject, .use = use, .access = access}, shape))
                return refusal(subject->arena, REASON_NO_GAIN, stmt, "this one",
                               "'%s' keeps its layout: the banks of an access are known only at run time",
                               use->array->name);
    mark_vectors(subject, use, known);
    return NULL;
}
