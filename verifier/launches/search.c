#include "verifier/launches/search.h"

#include "core/support/text.h"
#include "verifier/launches/dry_run.h"
#include "verifier/launches/shapes.h"

#include <math.h>
#include <string.h>

enum {
    ENOUGH_ITERATIONS = 5, /* a ring of four stages comes round */
    LARGEST_SMALL_VALUE = 256,
    MOST_VARIED = 8,           /* parameters that are varied one by one */
    ACCESSES_PER_RUN = 200000, /* what starting one costs */
    USUAL_ACCESSES = 6000000,  /* the most in one run, unless no launch needs so few */
    MOST_ACCESSES = 60000000,
    FINDING_BUDGET = 100000000,
    VARYING_BUDGET = 60000000,
    COVERING_BUDGET = 30000000,
};

typedef struct {
    MadeLaunch launch;
    DryRun dry_run;
} Candidate;

typedef struct {
    Arena arena;
    const Comparer *comparer;
    DeviceKernel *kernel;
    const Parameter *parameters;
    size_t count;
    Shapes shapes;
    VEC(size_t) sizes, buffers; /* the free integer parameters, and the pointers */
    bool *is_fixed;             /* it has the value that a visible launch gives it */
    bool *is_lock;              /* a run has spun on this buffer, so it starts at zero */
    Candidate best;
    Candidate cheap; /* the least that still comes round its loop */
    Comparison state;
    int64_t budget;
    uint64_t most_accesses, draws;
    uint32_t most_iterations; /* in a launch that was compared */
    VEC(const char *) tried;
} Search;

/* ---- Candidates ---- */

static Candidate copy_of(Search *search, const Candidate *candidate)
{
    Candidate copy = {.launch = candidate->launch};
    copy.launch.arguments = ARENA_ARRAY(&search->arena, Argument, search->count + 1);
    memcpy(copy.launch.arguments, candidate->launch.arguments, search->count * sizeof(Argument));
    return copy;
}

static double *number_of(const Candidate *candidate, size_t index)
{
    return &candidate->launch.arguments[index].number;
}

static Candidate with_value(Search *search, const Candidate *candidate, size_t index, double value)
{
    const Candidate changed = copy_of(search, candidate);
    *number_of(&changed, index) = value;
    return changed;
}

/* Every size becomes `size * factor + addend`, but for those that would vanish. */
static Candidate with_sizes(Search *search, const Candidate *candidate, double factor, double addend)
{
    const Candidate changed = copy_of(search, candidate);
    VEC_FOR (index, search->sizes) {
        const double value = floor(*number_of(&changed, index) * factor + addend);
        if (!search->is_fixed[index] && (factor == 0 || (value >= 1 && *number_of(&changed, index) > 1)))
            *number_of(&changed, index) = value;
    }
    return changed;
}

static void settle_numbers(const Search *search, const Candidate *candidate)
{
    for (size_t i = search->count; i-- > 0;) {
        const Parameter *parameter = &search->parameters[i];
        double *number = number_of(candidate, i);
        if (search->is_lock[i] && candidate->launch.arguments[i].kind == ARGUMENT_BUFFER)
            candidate->launch.arguments[i] = (Argument){.kind = ARGUMENT_BUFFER, .has_range = true};
        if (parameter->is_unit_stride)
            *number = 1;
        else if (parameter->inner_size >= 0)
            *number = *number_of(candidate, i + 1) * *number_of(candidate, (size_t)parameter->inner_size);
        if (parameter->kind == PARAMETER_INTEGER)
            *number = fmin(*number, ldexp(1, (int)fmin(parameter->type.bits - 1, 52)) - 1);
    }
}

static bool is_new(Search *search, const MadeLaunch *launch)
{
    Text key = {.arena = &search->arena};
    text_addf(&key, "%u %u %u %u %u %u %ld", launch->grid.x, launch->grid.y, launch->grid.z, launch->block.x,
              launch->block.y, launch->block.z, (long)launch->shared_bytes);
    for (size_t i = 0; i < search->count; i++)
        text_addf(&key, " %s", argument_print(&search->arena, &launch->arguments[i]));
    VEC_FOR (tried, search->tried)
        if (string_equal(tried, text_string(&key)))
            return false;
    VEC_PUSH(&search->arena, search->tried, text_string(&key));
    return true;
}

/* Returns the launch as its dry run sized it. The candidate itself stays unsized, so that it can be varied. */
static MadeLaunch try_original(Search *search, Candidate *candidate)
{
    settle_numbers(search, candidate);
    MadeLaunch sized = copy_of(search, candidate).launch;
    if (search->budget <= 0 || search->state == COMPARISON_FAILED || !is_new(search, &sized)) {
        search->budget -= ACCESSES_PER_RUN / 10;
        return sized;
    }
    candidate->dry_run = dry_run_launch(&search->arena, &sized, (uint64_t)search->comparer->request->options.seed,
                                        search->most_accesses);
    search->budget -= (int64_t)candidate->dry_run.accesses + ACCESSES_PER_RUN;
    search->comparer->progress->blocks_done++;
    const size_t updated = candidate->dry_run.last_updated;
    if (!updated || !search->parameters[updated - 1].holds_integers || search->is_lock[updated - 1])
        return sized;
    search->is_lock[updated - 1] = true;
    return try_original(search, candidate);
}

static void compare_sized(Search *search, const MadeLaunch *sized, const DryRun *dry_run)
{
    search->state = search->comparer->compare(sized);
    if (dry_run->iterations > search->most_iterations)
        search->most_iterations = dry_run->iterations;
    search->budget -= 2 * ((int64_t)dry_run->accesses + ACCESSES_PER_RUN);
}

/* Compares the programs if the original is valid. A block that leaves part of a tile unset is not one that the kernel
 * was written for. */
static bool compare(Search *search, Candidate *candidate)
{
    const MadeLaunch sized = try_original(search, candidate);
    const bool has_other_block = memcmp(&sized.block, &search->best.launch.block, sizeof sized.block) != 0;
    if (!candidate->dry_run.is_valid || (has_other_block && candidate->dry_run.reads_unset))
        return false;
    compare_sized(search, &sized, &candidate->dry_run);
    return true;
}

/* ---- Seeded changes ---- */

static size_t draw(Search *search, size_t count)
{
    const uint64_t key = (uint64_t)search->comparer->request->options.seed << 32 | search->draws++;
    return (size_t)(seeded_fraction(key) * (double)count);
}

#define DRAW(search, array) (array)[draw(search, COUNT_OF(array))]

static double draw_size(Search *search, const Candidate *candidate, double old)
{
    const KernelInterface *interface = search->kernel->interface;
    const double constant =
        interface->constants.count ? (double)interface->constants.items[draw(search, interface->constants.count)] : 3;
    const double other = *number_of(candidate, search->sizes.items[draw(search, search->sizes.count)]);
    const double values[] = {0,
                             1,
                             1,
                             2,
                             4,
                             ldexp(1, (int)draw(search, 12)),
                             constant,
                             constant * (double)(1 + draw(search, 5)),
                             old * 2,
                             old * 4,
                             floor(old / 2),
                             old + 1,
                             old + 2,
                             old + 4,
                             other,
                             other * constant,
                             candidate->launch.block.x,
                             (double)dim3_volume(candidate->launch.block)};
    return DRAW(search, values);
}

/* Integers may be indices into a small table, counts, or the ascending ends of ranges. */
static void fill_with(Argument *buffer, size_t choice)
{
    static const Argument fills[] = {{.step = 1280},
                                     {.step = 80},
                                     {.low = 0, .high = 3},
                                     {.low = 1, .high = 6},
                                     {.step = 5},
                                     {.step = 1},
                                     {.low = 0, .high = 1},
                                     {.low = 0, .high = 1500},
                                     {0}};
    const Argument fill = fills[choice % COUNT_OF(fills)];
    buffer->has_range = fill.high > 0;
    buffer->low = fill.low;
    buffer->high = fill.high;
    buffer->step = fill.step;
}

enum { USUAL_FILLS = 5, ALL_FILLS = 9 };

static void change_parameter(Search *search, const Candidate *candidate, size_t index, bool may_misalign)
{
    static const double floats[] = {0, 0.125, 1, 4, 100, -0.5}, offsets[] = {0, 1, 1, 2, 4};
    const Parameter *parameter = &search->parameters[index];
    Argument *argument = &candidate->launch.arguments[index];
    if (parameter->kind == PARAMETER_FLAG)
        argument->number = parameter->type.bits == 8 ? argument->number == 0 : (double)draw(search, 4);
    else if (parameter->kind == PARAMETER_FLOAT)
        argument->number = DRAW(search, floats);
    else if (parameter->kind == PARAMETER_INTEGER && search->sizes.count)
        argument->number = draw_size(search, candidate, argument->number);
    else if (parameter->holds_integers && (!may_misalign || draw(search, 2)))
        fill_with(argument, draw(search, ALL_FILLS));
    else if (parameter->kind == PARAMETER_POINTER && may_misalign)
        argument->offset = (uint64_t)DRAW(search, offsets);
}

static Dim3 grid_of(const Search *search, uint32_t extent)
{
    const bool *reads = search->kernel->interface->reads_block;
    return (Dim3){reads[0] ? extent : 1, reads[1] ? extent : 1, reads[2] ? extent : 1};
}

static Candidate mutate(Search *search, const Candidate *parent, bool may_misalign)
{
    Candidate child = copy_of(search, parent);
    for (size_t changes = 1 + draw(search, 3); changes > 0; changes--) {
        const size_t choice = draw(search, 12);
        if (choice == 0) {
            const Shape *shape = &search->shapes.items[draw(search, search->shapes.count)];
            child.launch.block = shape->block;
            child.launch.shared_bytes = shape->shared_bytes;
        } else if (choice == 1) {
            child.launch.grid = grid_of(search, 1 + (uint32_t)draw(search, 2));
        } else if (choice < 7 && search->sizes.count) {
            change_parameter(search, &child, search->sizes.items[draw(search, search->sizes.count)], may_misalign);
        } else if (search->count) {
            change_parameter(search, &child, draw(search, search->count), may_misalign);
        }
    }
    return child;
}

/* ---- Finding a launch that does real work ---- */

static uint32_t useful_iterations(const DryRun *dry_run)
{
    return dry_run->iterations < ENOUGH_ITERATIONS ? dry_run->iterations : ENOUGH_ITERATIONS;
}

static bool does_work(const DryRun *dry_run)
{
    return dry_run->is_valid && dry_run->accesses;
}

/* Among launches that are not valid, one that got further is nearer to being so. */
static bool is_better(const DryRun *a, const DryRun *b)
{
    if (!does_work(a) || !does_work(b))
        return does_work(a) || (!does_work(b) && (a->sites > b->sites || (!*b->problem && *a->problem)));
    if (useful_iterations(a) != useful_iterations(b))
        return useful_iterations(a) > useful_iterations(b);
    if (a->sites != b->sites)
        return a->sites > b->sites;
    return b->reads_unset && !a->reads_unset;
}

static DryRun consider(Search *search, Candidate candidate)
{
    try_original(search, &candidate);
    if (is_better(&candidate.dry_run, &search->best.dry_run))
        search->best = candidate;
    return candidate.dry_run;
}

static bool is_found(const Search *search)
{
    const DryRun *dry_run = &search->best.dry_run;
    return search->budget <= 0 || (dry_run->is_valid && dry_run->iterations >= ENOUGH_ITERATIONS);
}

/* Gives all sizes one value. Real kernels are often right only for multiples of their tiles. */
static void climb_sizes(Search *search, const Candidate *start)
{
    static const double rising[] = {64, 128, 256, 512, 1024, 2048, 5120}, falling[] = {32, 16, 8, 4, 2, 1};
    enum { TOO_COSTLY_TO_DOUBLE = 3000000 };
    bool any_valid = false;
    for (size_t i = 0; i < COUNT_OF(rising); i++) {
        const DryRun dry_run = consider(search, with_sizes(search, start, 0, rising[i]));
        any_valid |= dry_run.is_valid;
        if (dry_run.accesses > TOO_COSTLY_TO_DOUBLE || (dry_run.is_valid && dry_run.iterations >= ENOUGH_ITERATIONS))
            break;
    }
    for (size_t i = 0; i < COUNT_OF(falling) && !any_valid; i++)
        any_valid = consider(search, with_sizes(search, start, 0, falling[i])).is_valid;
}

static Candidate first_guess(Search *search, const Shape *shape)
{
    const Candidate candidate = {{search->kernel,
                                  {1, 1, 1},
                                  shape->block,
                                  shape->shared_bytes,
                                  ARENA_ARRAY(&search->arena, Argument, search->count + 1)},
                                 {0}};
    for (size_t i = 0; i < search->count; i++) {
        const Parameter *parameter = &search->parameters[i];
        const int64_t given = parameter->position >= 0 && (size_t)parameter->position < shape->argument_count
                                  ? shape->arguments[parameter->position]
                                  : -1;
        search->is_fixed[i] = given >= 0 && given <= LARGEST_SMALL_VALUE && parameter->kind <= PARAMETER_FLAG;
        candidate.launch.arguments[i].kind = parameter->kind == PARAMETER_POINTER ? ARGUMENT_BUFFER : ARGUMENT_NUMBER;
        *number_of(&candidate, i) = search->is_fixed[i] ? (double)given : parameter->kind == PARAMETER_FLOAT ? 0.75 : 0;
    }
    return candidate;
}

/* Where no launch shows the block, the one that the kernel was written for sets all that it reads. */
static const Shape *choose_shape(Search *search)
{
    const Shape *chosen = search->shapes.items;
    DryRun best = {0};
    for (const Shape *shape = chosen;
         !search->shapes.items->is_visible && shape < search->shapes.items + search->shapes.count; shape++) {
        const Candidate guess = first_guess(search, shape);
        Candidate candidate = with_sizes(search, &guess, 0, 256);
        try_original(search, &candidate);
        const DryRun dry_run = candidate.dry_run;
        if (dry_run.is_valid && !dry_run.reads_unset && dry_run.iterations) {
            chosen = shape;
            break;
        }
        if (is_better(&dry_run, &best))
            best = dry_run, chosen = shape;
    }
    search->tried.count = 0;
    search->budget = FINDING_BUDGET;
    return chosen;
}

static void change_each_parameter(Search *search)
{
    static const double values[] = {1, 0, 256, 5120, 16};
    for (size_t choice = 0; choice < USUAL_FILLS && !is_found(search); choice++) {
        const Candidate filled = copy_of(search, &search->best);
        VEC_FOR (index, search->buffers)
            if (search->parameters[index].holds_integers)
                fill_with(&filled.launch.arguments[index], choice);
        consider(search, filled);
    }
    for (size_t value = 0; value < COUNT_OF(values); value++)
        VEC_FOR (index, search->sizes)
            if (!is_found(search))
                consider(search, with_value(search, &search->best, index, values[value]));
}

static bool has_integer_buffer(const Search *search)
{
    VEC_FOR (index, search->buffers)
        if (search->parameters[index].holds_integers)
            return true;
    return false;
}

static void find_launch(Search *search)
{
    const Candidate start = first_guess(search, choose_shape(search));
    search->best = with_sizes(search, &start, 0, 64);
    climb_sizes(search, &start);
    /* A kernel with no loop round its copies is not worth a long search. */
    if (search->best.dry_run.is_valid && search->best.dry_run.iterations)
        search->budget = search->budget < FINDING_BUDGET / 4 ? search->budget : FINDING_BUDGET / 4;
    change_each_parameter(search);
    const bool only_shapes_vary = !search->sizes.count && !has_integer_buffer(search);
    while (!is_found(search) && !search->best.dry_run.is_unmodelled &&
           !(only_shapes_vary && search->best.dry_run.accesses > USUAL_ACCESSES))
        consider(search, mutate(search, &search->best, false));
    /* The length of its loops may be a constant. */
    if (!search->best.dry_run.is_valid && search->best.dry_run.accesses > USUAL_ACCESSES) {
        search->most_accesses = search->budget = MOST_ACCESSES;
        search->tried.count = 0;
        consider(search, with_sizes(search, &search->best, 0, 64));
    }
}

/* Halves one size at a time for as long as nothing is lost, since every variation pays for the size of this launch. */
static void shrink_launch(Search *search)
{
    enum { CHEAP = 2 * ACCESSES_PER_RUN };
    search->budget = FINDING_BUDGET / 4;
    VEC_FOR (index, search->sizes) {
        while (search->best.dry_run.accesses > CHEAP && *number_of(&search->best, index) >= 2) {
            Candidate smaller = with_value(search, &search->best, index, floor(*number_of(&search->best, index) / 2));
            try_original(search, &smaller);
            /* A size that only cuts the tile short saves less than this. */
            if (is_better(&search->best.dry_run, &smaller.dry_run) ||
                smaller.dry_run.accesses * 10 > search->best.dry_run.accesses * 6)
                break;
            search->best = smaller;
        }
    }
}

/* ---- Variations ---- */

static void compare_changed(Search *search, Candidate candidate)
{
    compare(search, &candidate);
}

/* Shrinks the size that decides the loop's length, through three, two, one and no iterations. */
static void vary_iterations(Search *search, size_t index)
{
    const Candidate *base = &search->best;
    const double whole = *number_of(base, index),
                 step = whole / (base->dry_run.iterations ? base->dry_run.iterations : 1);
    uint64_t last = base->dry_run.accesses;
    for (int iterations = 3; iterations >= 0; iterations--) {
        Candidate shorter = with_value(search, base, index, floor(step * iterations));
        const MadeLaunch sized = try_original(search, &shorter);
        if (!shorter.dry_run.is_valid || shorter.dry_run.accesses == last)
            continue;
        last = shorter.dry_run.accesses;
        compare_sized(search, &sized, &shorter.dry_run);
        if (shorter.dry_run.iterations == 2 && shorter.dry_run.accesses < search->cheap.dry_run.accesses)
            search->cheap = shorter;
        if (shorter.dry_run.iterations == base->dry_run.iterations)
            iterations = iterations > 2 ? 2 : iterations; /* it cuts the tile, which once more shows well enough */
    }
}

static void vary_buffers(Search *search)
{
    const Candidate *base = &search->best;
    const Candidate misaligned = copy_of(search, base);
    VEC_FOR (index, search->buffers)
        misaligned.launch.arguments[index].offset = 1;
    compare_changed(search, misaligned);

    int pairs = search->comparer->request->never_aliases ? 0 : 4;
    VEC_FOR (written, search->buffers) {
        VEC_FOR (other, search->buffers) {
            const Parameter *a = &search->parameters[written], *b = &search->parameters[other];
            if (!base->dry_run.is_written[written] || base->dry_run.is_written[other] || a->is_restrict ||
                b->is_restrict || a->element_bytes != b->element_bytes || pairs-- <= 0)
                continue;
            const Candidate aliased = copy_of(search, base);
            aliased.launch.arguments[written > other ? written : other] =
                (Argument){.kind = ARGUMENT_SAME, .same = written > other ? other : written};
            compare_changed(search, aliased);
        }
    }
}

static void vary_blocks(Search *search)
{
    const Candidate *base = &search->cheap;
    const Dim3 block = base->launch.block;
    Candidate wider = with_sizes(search, base, 1, -4);
    wider.launch.grid = grid_of(search, 2);
    if (!compare(search, &wider)) {
        wider = copy_of(search, base);
        wider.launch.grid = grid_of(search, 2);
        compare(search, &wider);
    }
    VEC_FOR (shape, search->shapes) {
        Candidate other = copy_of(search, base);
        other.launch.block = shape.block;
        other.launch.shared_bytes = shape.shared_bytes;
        if (shape.is_visible)
            compare(search, &other);
    }
    const Dim3 others[] = {{block.x / 2, block.y, block.z},
                           {block.x, block.y / 2, block.z},
                           {block.x * 2, block.y, block.z},
                           {block.y, block.x, block.z},
                           {block.x, block.y * 2, block.z}};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(others) && !found; i++) {
        Candidate other = copy_of(search, base);
        other.launch.block = others[i];
        found = dim3_volume(others[i]) && dim3_volume(others[i]) <= MAX_THREADS && compare(search, &other);
    }
}

static void vary_launch(Search *search)
{
    const int64_t few_launches = 10 * (int64_t)search->best.dry_run.accesses;
    search->budget = few_launches > VARYING_BUDGET ? few_launches : VARYING_BUDGET;
    search->tried.count = 0;
    compare_changed(search, copy_of(search, &search->best));
    compare_changed(search, with_sizes(search, &search->best, 1, -1));
    vary_buffers(search);
    search->cheap = search->best;
    for (size_t i = 0; i < search->sizes.count && i < MOST_VARIED; i++)
        vary_iterations(search, search->sizes.items[i]);
    search->budget += VARYING_BUDGET / 2;
    vary_blocks(search);
    for (size_t i = 0; i < search->sizes.count && i < MOST_VARIED; i++) {
        const size_t index = search->sizes.items[i];
        const double value = *number_of(&search->cheap, index);
        if (value > 1)
            compare_changed(search, with_value(search, &search->cheap, index, value - 1 - floor(value / 4)));
    }
}

/* A copy's path depends on the alignment of its own source, and may depend on that of the others. */
static void misalign_one_at_a_time(Search *search)
{
    for (unsigned offset = 1; offset <= 2; offset++) {
        VEC_FOR (index, search->buffers) {
            const Candidate changed = copy_of(search, &search->cheap);
            /* A struct may be less aligned than its size. */
            if (search->parameters[index].element_bytes % 16 == 0)
                changed.launch.arguments[index].skew = (uint64_t)4 * offset;
            else
                changed.launch.arguments[index].offset = offset;
            if (search->state == COMPARED_IN_PART && !search->best.dry_run.is_written[index])
                compare_changed(search, changed);
        }
        VEC_FOR (index, search->sizes)
            if (search->state == COMPARED_IN_PART)
                compare_changed(search,
                                with_value(search, &search->cheap, index, *number_of(&search->cheap, index) + offset));
    }
}

static void cover_paths(Search *search)
{
    search->budget = COVERING_BUDGET;
    if (search->state == COMPARED_IN_PART)
        compare_changed(search, with_sizes(search, &search->cheap, 4, 0));
    misalign_one_at_a_time(search);
    search->budget += COVERING_BUDGET / 2;
    /* A rewrite may stage its tiles in dynamic shared memory that the original leaves unused. */
    if (search->state == COMPARED_IN_PART && search->best.launch.shared_bytes < 0) {
        Candidate roomy = copy_of(search, &search->best);
        roomy.launch.shared_bytes = 4 * try_original(search, &roomy).shared_bytes;
        compare(search, &roomy);
    }
    VEC_FOR (shape, search->shapes) {
        Candidate other = copy_of(search, &search->cheap);
        other.launch.block = shape.block;
        if (search->state == COMPARED_IN_PART)
            compare(search, &other);
    }
    while (search->state == COMPARED_IN_PART && search->budget > 0)
        compare_changed(search, mutate(search, draw(search, 4) ? &search->cheap : &search->best, true));
}

const char *search_launches(const Comparer *comparer, DeviceKernel *kernel)
{
    if (!kernel->interface)
        return "the types of its parameters are not known";
    Search search = {.comparer = comparer,
                     .kernel = kernel,
                     .parameters = kernel->interface->parameters.items,
                     .count = kernel->interface->parameters.count,
                     .budget = FINDING_BUDGET,
                     .most_accesses = USUAL_ACCESSES};
    search.shapes = shapes_for_kernel(&search.arena, comparer->request, kernel);
    search.is_lock = ARENA_ARRAY(&search.arena, bool, search.count + 1);
    search.is_fixed = ARENA_ARRAY(&search.arena, bool, search.count + 1);
    for (size_t i = 0; i < search.count; i++) {
        const Parameter *parameter = &search.parameters[i];
        if (parameter->kind == PARAMETER_POINTER)
            VEC_PUSH(&search.arena, search.buffers, i);
        else if (parameter->kind == PARAMETER_INTEGER && parameter->inner_size < 0 && !parameter->is_unit_stride)
            VEC_PUSH(&search.arena, search.sizes, i);
    }
    find_launch(&search);
    const char *problem = NULL;
    if (does_work(&search.best.dry_run)) {
        shrink_launch(&search);
        vary_launch(&search);
        cover_paths(&search);
        if (search.most_iterations < 2 && shapes_is_pipelined(comparer->request, kernel->name))
            problem = "no launch that was made runs its pipelined loop twice";
    } else {
        problem = string_format(&machine_arena, "no launch was found on which the original runs%s%s",
                                *search.best.dry_run.problem ? "; on the one that got furthest, " : "",
                                search.best.dry_run.problem);
    }
    arena_release(&search.arena);
    return problem;
}
