#include "transforms/layouts/choose.h"

#include "transforms/cost/cost.h"
#include "transforms/cost/stages.h"
#include "transforms/layouts/by_address.h"
#include "transforms/layouts/spelling.h"
#include "transforms/plan/hints.h"
#include "transforms/rungs/tdm.h"
#include "transforms/rungs/tile_layout.h"

enum { LONGEST_FLAT_ROW_BYTES = 1024, MOST_PAD_BYTES = 32, WORTHWHILE_FACTOR = 4 };
enum { LONGEST_BLOCK_SIDE = 32, FRAGMENT_ALIGNMENT = 32, SERIOUS_WAYS = 4 };
/* An address is a line, a chunk in it, and a byte in that. */
enum { LINE_BIT = 7, CHUNK_BITS = 3, MOST_ADDRESS_BITS = 6 };

/* Arrays that share a descriptor, and so get one layout. Most groups are one array. */
typedef VEC(const ArrayUse *) Group;

LayoutReport layout_report(const Layout *layout)
{
    const int64_t elements = layout->pad ? layout->pad : layout->swizzle.unit * layout->swizzle.phases;
    return (LayoutReport){
        .span = layout->use->array->name_span,
        .tile = layout->use->array->name,
        .kind = layout->pad ? "padded" : "swizzled",
        .bytes = (int)(layout->address_bits
                           ? CHUNK_BYTES << (layout->address_bits < CHUNK_BITS ? layout->address_bits : CHUNK_BITS)
                           : elements * layout->use->element->size),
        .added_bytes = layout_growth(layout),
        .conflicts_before = layout->conflicts_before,
        .conflicts = layout->conflicts};
}

ConstantSet layout_constants(const Layout *layout)
{
    ConstantSet constants = layout->address_bits ? layout->use->array->constants : layout->use->constants;
    for (size_t i = 0; layout->address_bits && i < layout->use->sites.count; i++)
        constants |= layout->use->sites.items[i].constants;
    return constants;
}

/* ---- Counting ---- */

static int32_t place(const Layout *layout, int32_t offset)
{
    if (layout->address_bits) {
        const int32_t bits = offset >> layout->first_bit & ((1 << layout->address_bits) - 1);
        return offset ^ (bits + (bits >> CHUNK_BITS)) % (1 << CHUNK_BITS) * CHUNK_BYTES;
    }
    const int64_t size = layout->use->element->size, index = offset / size;
    const int64_t row = index / layout->row, column = swizzle_column(layout->swizzle, row, index % layout->row);
    return (int32_t)((row * (layout->row + layout->pad) + column) * size + offset % size);
}

static BankUse use_of_banks(const Target *target, const Request *request, const int32_t *offsets, bool merges)
{
    if (!merges || request->merging == ALONE)
        return bank_use(target, offsets, request->size);
    return request->merging == LEADS_VECTOR ? bank_use(target, offsets, request->vector_size) : (BankUse){0};
}

static int conflicts_of(const Target *target, const Request *request, const int32_t *offsets, bool merges)
{
    return use_of_banks(target, request, offsets, merges).conflicts;
}

/* wmma asks that a fragment start at a multiple of 32 bytes. */
static bool misaligns_fragment(const ArrayUse *use, const Request *request, const int32_t *moved)
{
    return leading_dimension(use, request->access) && (moved[0] - request->offsets[0]) % FRAGMENT_ALIGNMENT;
}

/* How the conflicts change within one loop for one shape, if the compiler merges no accesses and if it merges all that
 * it can. */
typedef struct {
    const Stmt *loop;
    Shape shape;
    int64_t change[2];
} Balance;

/* The conflicts on all targets. -1 if they rise on any, or within any loop that may run for any number of iterations.
 */
static int64_t count_conflicts(const Plan *plan, const Layout *layout)
{
    int64_t total = 0;
    VEC_FOR (target, plan->options->targets) {
        VEC(Balance) balances = {0};
        VEC_FOR (request, layout->use->requests) {
            int32_t moved[MAX_WAVE_LANES];
            for (int lane = 0; lane < MAX_WAVE_LANES; lane++)
                moved[lane] = request.offsets[lane] == IDLE_LANE ? IDLE_LANE : place(layout, request.offsets[lane]);
            if (misaligns_fragment(layout->use, &request, moved))
                return -1;
            size_t i = 0;
            while (i < balances.count && (balances.items[i].loop != request.repeated_by ||
                                          !shape_equal(balances.items[i].shape, request.shape)))
                i++;
            if (i == balances.count)
                VEC_PUSH(plan->arena, balances, (Balance){.loop = request.repeated_by, .shape = request.shape});
            const bool keeps_vector = request.merging != ALONE && !layout->address_bits &&
                                      layout_piece_bytes(layout) % request.vector_size == 0;
            const int alone = conflicts_of(target, &request, moved, false);
            const int merged = keeps_vector ? conflicts_of(target, &request, moved, true) : alone;
            const int alone_before = conflicts_of(target, &request, request.offsets, false);
            balances.items[i].change[0] += alone - alone_before;
            balances.items[i].change[1] +=
                merged -
                (request.merging == ALONE ? alone_before : conflicts_of(target, &request, request.offsets, true));
            total += merged;
        }
        VEC_FOR (balance, balances)
            if (balance.change[0] > 0 || balance.change[1] > 0)
                return -1;
    }
    return total;
}

/* On all targets, with neighbours merged. */
static BankUse as_written(const Plan *plan, const ArrayUse *use)
{
    BankUse total = {0};
    VEC_FOR (target, plan->options->targets) {
        VEC_FOR (request, use->requests) {
            const BankUse own = use_of_banks(target, &request, request.offsets, true);
            total.groups += own.groups;
            total.conflicts += own.conflicts;
            total.ways = own.ways > total.ways ? own.ways : total.ways;
        }
    }
    return total;
}

/* ---- Candidates ---- */

/* True if the copy could be made in this layout as the plan makes it now. */
static bool suits_site(const Plan *plan, const Site *site, const Layout *layout)
{
    const bool by_wave = targets_have(plan->options, HAS_DIRECT_TO_LDS);
    Tile tile = site->unit ? *site_tile(site) : (Tile){0};
    const int64_t alignment = tile.alignment, size = site->copy->store->access.type->size;
    const int64_t row = layout->row * layout->use->element->size / size;
    /* The tile will be matched again, with rows no longer than the layout's. */
    if (site->unit && row && tile.columns > row && tile.columns == tile.pitch && tile.columns % row == 0) {
        tile.rows *= tile.columns / row;
        tile.columns = tile.pitch = row;
    }
    if (site->unit && !layout_move_tile(layout, &tile))
        return false;
    if (plan_tma_copy(plan, site->copy))
        return tensor_swizzle_period(&tile) > 0;
    if (site->rung == RUNG_TENSOR)
        return layout->pad && (site->copy->is_write_back || tdm_can_pad(&tile));
    const bool keeps_width = !site->unit || tile.alignment == alignment || !site->pipeline;
    return keeps_width && (by_wave ? !layout->pad : layout->pad > 0);
}

static bool suits_copies(const Plan *plan, const Layout *layout)
{
    bool is_copied = false;
    VEC_FOR (site, plan->sites) {
        if (!rung_is_async(site.rung) || site.copy->tile != layout->use->array)
            continue;
        if (!suits_site(plan, &site, layout))
            return false;
        is_copied = true;
    }
    return is_copied || layout->pad;
}

typedef struct {
    Plan *plan;
    Group group;
    int64_t grown;  /* bytes, by the layouts of earlier groups */
    Layout best[2]; /* of all candidates, and of those that suit the copies; `row` is 0 if there is none */
} Search;

static int64_t staged_growth(const Plan *plan, const Layout *layout)
{
    VEC_FOR (pipeline, plan->decided.pipelines)
        if (VEC_HAS(pipeline->ring.tiles, layout->use->array))
            return layout_growth(layout) * plan->decided.stages;
    return layout_growth(layout);
}

static bool fits_accesses(const Layout *layout)
{
    const ArrayUse *use = layout->use;
    const int64_t elements = use->array->type->size / use->element->size;
    return layout_piece_bytes(layout) % use->widest == 0 && layout->row * use->element->size % use->widest == 0 &&
           use->last_extent % layout->row == 0 && elements > layout->row &&
           allows_rows_of(use, layout->row, layout->pad > 0);
}

/* The first of equals wins, and candidates come with the cheapest first. */
static void consider(Search *s, Layout layout)
{
    bool suits = true;
    int64_t grown = s->grown;
    if (s->best[1].row && !s->best[1].conflicts)
        return;
    VEC_FOR (use, s->group) {
        layout.use = use;
        const int64_t conflicts = fits_accesses(&layout) ? count_conflicts(s->plan, &layout) : -1;
        if (conflicts < 0)
            return;
        layout.conflicts += conflicts;
        suits &= suits_copies(s->plan, &layout);
        grown += staged_growth(s->plan, &layout);
    }
    for (int tier = 0; tier <= suits && (!layout.pad || cost_allows_growth(s->plan, grown)); tier++)
        if (!s->best[tier].row || layout.conflicts < s->best[tier].conflicts)
            s->best[tier] = layout;
}

static void consider_rows_of(Search *s, int64_t row)
{
    const ArrayUse *use = s->group.items[0];
    const int64_t size = use->element->size;
    /* Whole chunks first, so that a tie keeps wide copies and wide reads. */
    for (int64_t pad = 1; pad * size <= MOST_PAD_BYTES; pad++)
        if (pad * size % CHUNK_BYTES == 0)
            consider(s, (Layout){.row = row, .pad = pad});
    for (int64_t pad = 1; pad == 1 || pad * size < CHUNK_BYTES; pad++)
        if (pad * size % WORD_BYTES == 0)
            consider(s, (Layout){.row = row, .pad = pad});
    for (int64_t bytes = CHUNK_BYTES; bytes >= WORD_BYTES; bytes /= 2)
        for (Swizzle swizzle = {bytes / size, 1, 2}; bytes % size == 0 && row % (swizzle.unit * swizzle.phases) == 0 &&
                                                     bytes * swizzle.phases <= 2 * LINE_BYTES;
             swizzle.phases *= 2)
            for (swizzle.rows_in_phase = 1;
                 swizzle.rows_in_phase == 1 || swizzle.rows_in_phase * row * size <= 2 * LINE_BYTES;
                 swizzle.rows_in_phase *= 2)
                consider(s, (Layout){.row = row, .swizzle = swizzle});
}

/* The copies' own kind of layout wins if it does well enough. */
static const Layout *search(Search *s, int64_t before, bool keeps_mechanisms)
{
    const ArrayUse *use = s->group.items[0];
    if (use->rank > 1)
        consider_rows_of(s, use->last_extent);
    /* In `buffers[2][32 * 32]` the rows are no more declared than in a flat array. */
    const bool is_flat = use->rank == 1 || use->last_extent * use->element->size >= LONGEST_FLAT_ROW_BYTES;
    for (int64_t row = 2; is_flat && row * use->element->size <= LONGEST_FLAT_ROW_BYTES; row *= 2)
        if (row * use->element->size >= 2 * CHUNK_BYTES)
            consider_rows_of(s, row);
    const Layout *any = &s->best[0], *suited = &s->best[1];
    const bool is_enough =
        suited->row && (WORTHWHILE_FACTOR * suited->conflicts <= before || 2 * any->conflicts >= suited->conflicts);
    const Layout *chosen = keeps_mechanisms || is_enough ? suited : any;
    return chosen->row && 4 * chosen->conflicts <= 3 * before ? chosen : NULL;
}

/* The fewer bits that choose a line's order, the more iterations of a loop share one swizzle. */
static const Layout *search_addresses(Search *s, int64_t before)
{
    Layout *best = &s->best[0];
    *best = (Layout){.conflicts = before};
    for (int last = LINE_BIT; last < LINE_BIT + MOST_ADDRESS_BITS && best->conflicts; last++) {
        for (int first = last; first >= LINE_BIT; first--) {
            Layout layout = {.use = s->group.items[0], .first_bit = first, .address_bits = last + 1 - first};
            layout.conflicts = count_conflicts(s->plan, &layout);
            if (layout.conflicts >= 0 && layout.conflicts < best->conflicts)
                *best = layout;
        }
    }
    return 2 * best->conflicts <= before ? best : NULL;
}

/* ---- Choosing ---- */

void layouts_keep(Plan *plan, const Variable *array, const Reason *reason)
{
    LayoutReport kept = {.span = array->name_span, .tile = array->name, .kind = "dense"};
    VEC_PUSH(plan->arena, kept.reasons, *reason);
    if (reason->code == REASON_NO_GAIN) /* --all does not force a layout */
        VEC_LAST(kept.reasons).hint = "";
    VEC_PUSH(plan->arena, plan->kept_layouts, kept);
}

/* With no other clue, a flat array that threads reach by x and y is a square with a thread for each element. */
static Shape shape_to_count(const Plan *plan, const ArrayUse *use)
{
    const Launches *launches = &plan->instance->launches;
    if (shape_is_known(plan->constraints.shape))
        return plan->constraints.shape;
    if (launches->guesses.count)
        return launches->guesses.items[0];
    for (int64_t side = 2; side <= LONGEST_BLOCK_SIDE && shape_equal(launches->flat, (Shape){{0, 0, 1}}); side++)
        if (side * side == use->last_extent)
            return (Shape){{side, side, 1}};
    return plan->constraints.shape;
}

static LayoutChoice choice_for(const Plan *plan, const Variable *array)
{
    return hints_at(plan->options, plan->subject->kernel, array->declaration).layout;
}

/* Removing conflicts has been measured to pay where matrix cores wait for the tile. Elsewhere it gains little, and a
 * view costs arithmetic, so the conflicts must be deep and a good part of the traffic. */
static bool pays_by_default(const Plan *plan, BankUse banks)
{
    const Kernel *kernel = plan->subject->kernel;
    return (uses_matrix_cores(kernel, kernel->body) || banks.ways >= SERIOUS_WAYS) &&
           WORTHWHILE_FACTOR * banks.conflicts >= banks.groups;
}

/* A swizzle of addresses costs each access a few instructions, and keeps the compiler from merging neighbours. */
static bool address_swizzle_pays(const Plan *plan, const ArrayUse *use, BankUse banks)
{
    const Kernel *kernel = plan->subject->kernel;
    bool merges = false;
    VEC_FOR (request, use->requests)
        merges |= request.merging != ALONE;
    return uses_matrix_cores(kernel, kernel->body) ||
           (!merges && (banks.ways >= 2 * SERIOUS_WAYS || choice_for(plan, use->array) == LAYOUT_AUTO));
}

/* Gives the array its sites if its addresses may be swizzled, and else says why not. */
static const Reason *find_sites(const Plan *plan, ArrayUse *use, Shape shape, BankUse banks)
{
    const Reason *reason = match_address_sites(plan->subject, use->array, shape, &use->sites);
    reason = reason ? reason : address_swizzle_obstacle(plan, use);
    if (!reason && !address_swizzle_pays(plan, use, banks))
        reason = refusal(plan->arena, REASON_NO_GAIN, NULL, NULL,
                         "'%s' keeps its layout: a swizzle of each address would cost more than its conflicts",
                         use->array->name);
    use->sites.count = reason ? 0 : use->sites.count;
    return reason;
}

/* NULL if the array cannot or need not change. */
static const ArrayUse *study(Plan *plan, const Variable *array)
{
    const Launches *launches = &plan->instance->launches;
    ArrayUse *use = ARENA_NEW(plan->arena, ArrayUse);
    const Reason *fixed = match_array_use(plan->subject, array, use);
    const Shape shape = shape_to_count(plan, use);
    const Reason *uncounted = shape_is_known(shape)
                                  ? gather_requests(plan->subject, shape, use)
                                  : refusal(plan->arena, REASON_SHAPE_UNKNOWN, NULL, NULL,
                                            "'%s' keeps its layout: the block shape is not known", array->name);
    /* The layout is the same for a launch with any other shape. */
    VEC_FOR (other, launches->guesses)
        if (!uncounted && plan->subject->kernel->launches.count && !shape_equal(other, shape))
            uncounted = gather_requests(plan->subject, other, use);
    const BankUse banks = as_written(plan, use);
    if ((!uncounted && !banks.conflicts) ||
        (choice_for(plan, array) != LAYOUT_AUTO && (uncounted || !pays_by_default(plan, banks))))
        return NULL;
    const bool is_static_array = array->storage == STORAGE_SHARED && array->type->kind == TYPE_ARRAY;
    fixed = fixed || !is_static_array ? fixed : layout_spelling_obstacle(plan, use);
    use->has_rows = is_static_array && !fixed;
    const Reason *no_sites = uncounted ? uncounted : find_sites(plan, use, shape, banks);
    /* Casts of the whole array are simpler with swizzled addresses, and keep the tile rung. */
    use->has_rows &= no_sites || !use->flat_accesses.count;
    fixed = use->has_rows || !no_sites ? NULL : is_static_array ? fixed : no_sites;
    if (fixed || uncounted)
        layouts_keep(plan, array, fixed ? fixed : uncounted);
    return fixed || uncounted ? NULL : use;
}

static bool share_a_descriptor(const Plan *plan, const Variable *a, const Variable *b)
{
    VEC_FOR (first, plan->decided.tma_copies)
        VEC_FOR (second, plan->decided.tma_copies)
            if (!first.is_bulk && first.map == second.map && first.tile->copy->tile == a &&
                second.tile->copy->tile == b)
                return true;
    return false;
}

static bool is_tile(const Plan *plan, const Variable *array)
{
    VEC_FOR (copy, plan->instance->copies)
        if (same_shared_object(copy->tile, array))
            return true;
    return uses_matrix_cores(plan->subject->kernel, plan->subject->kernel->body);
}

static bool is_candidate(const Plan *plan, const Variable *array)
{
    const bool is_aggregate = array->type->kind == TYPE_ARRAY || array->type->kind == TYPE_RECORD;
    if (!variable_is_shared(array) || !is_aggregate || !array->name ||
        (array->storage == STORAGE_SHARED && !array->type->size))
        return false;
    /* All dynamic arrays are one memory, which the first stands for. */
    VEC_FOR (other, plan->subject->kernel->variables)
        if (other->id < array->id && same_shared_object(other, array))
            return false;
    const LayoutChoice choice = choice_for(plan, array);
    return choice == LAYOUT_AUTO || (choice == LAYOUT_UNSET && is_tile(plan, array) &&
                                     !(array->declaration && is_turned_off(array->declaration)));
}

static void choose_for_group(Search *s, bool keeps_mechanisms, Layouts *layouts)
{
    int64_t before = 0;
    VEC_FOR (use, s->group)
        before += as_written(s->plan, use).conflicts;
    const ArrayUse *first = s->group.items[0];
    const Layout *chosen = first->has_rows ? search(s, before, keeps_mechanisms) : NULL;
    if (!chosen && s->group.count == 1 && first->sites.count)
        chosen = search_addresses(s, before);
    VEC_FOR (use, s->group) {
        if (!chosen) {
            layouts_keep(s->plan, use->array,
                         refusal(s->plan->arena, REASON_NO_GAIN, NULL, NULL,
                                 "'%s' keeps its layout: none that fits has clearly fewer bank conflicts",
                                 use->array->name));
            continue;
        }
        Layout layout = *chosen;
        layout.use = use;
        if (!layout.address_bits) {
            layout.last_extent = last_extent_span(use);
            layout.needs_view = use->flat_accesses.count || !layout.pad || !layout_has_declared_rows(&layout) ||
                                !stays_in_its_rows(use);
        }
        layout.conflicts_before = as_written(s->plan, use).conflicts;
        layout.conflicts = count_conflicts(s->plan, &layout);
        s->grown += staged_growth(s->plan, &layout);
        VEC_PUSH(s->plan->arena, *layouts, layout);
    }
}

Layouts layouts_choose(Plan *plan, bool keeps_mechanisms)
{
    Group uses = {0};
    Layouts layouts = {0};
    plan->kept_layouts = (LayoutReports){0};
    VEC_FOR (array, plan->subject->kernel->variables) {
        const ArrayUse *use = is_candidate(plan, array) ? study(plan, array) : NULL;
        if (use)
            VEC_PUSH(plan->arena, uses, use);
    }
    int64_t grown = 0;
    for (size_t i = 0; i < uses.count; i++) {
        Search s = {.plan = plan, .grown = grown};
        const ArrayUse *first = uses.items[i];
        for (size_t j = i; j < uses.count && first; j++) {
            const ArrayUse *use = uses.items[j];
            if (use && (j == i || (use->has_rows && first->has_rows && use->element == first->element &&
                                   share_a_descriptor(plan, first->array, use->array)))) {
                VEC_PUSH(plan->arena, s.group, use);
                uses.items[j] = NULL;
            }
        }
        if (first)
            choose_for_group(&s, keeps_mechanisms, &layouts);
        grown = s.grown;
    }
    return layouts;
}

bool layouts_cost_nothing(const Plan *with, const Plan *without)
{
    const Kernel *kernel = with->subject->kernel;
    for (size_t i = 0; i < without->sites.count; i++) {
        const Site *before = &without->sites.items[i], *after = &with->sites.items[i];
        if (before->rung != RUNG_NONE && before->pipeline && (after->rung == RUNG_NONE || !after->pipeline))
            return false;
        /* Unless it was asked for, a layout is worth a copy's width only to matrix cores. */
        if (before->unit &&
            (!after->unit || after->rung != before->rung ||
             site_tile(after)->alignment < site_tile(before)->alignment) &&
            choice_for(with, before->copy->tile) != LAYOUT_AUTO && !uses_matrix_cores(kernel, kernel->body))
            return false;
    }
    int64_t grown = 0;
    VEC_FOR (layout, with->layouts) {
        if (layout.address_bits ? !address_swizzle_holds(with, &layout) : !flat_accesses_hold(with, layout.use))
            return false;
        VEC_FOR (found, layout.use->accesses)
            if (leading_dimension(layout.use, found.access) && !layout_can_edit(with, found.access->stmt, true))
                return false;
        grown += staged_growth(with, &layout);
    }
    return with->layouts.count && (!grown || cost_allows_growth(with, grown));
}
