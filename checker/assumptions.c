#include "checker/assumptions.h"

#include "core/support/text.h"

enum { MAX_FAILURES = 2, WARP_LANES = 32 };

static bool is_collision(const Finding *finding)
{
    return finding->first && is_plain_write(finding->first) && is_plain_write(finding->second);
}

static size_t count_collisions(Findings findings)
{
    size_t count = 0;
    VEC_FOR (finding, findings)
        count += is_collision(finding);
    return count;
}

static bool is_broken_by(Precondition precondition, int64_t value, const Launch *launch)
{
    switch (precondition.kind) {
    case PRECONDITION_MULTIPLE:
        return value % precondition.number;
    case PRECONDITION_AT_MOST:
        return value > precondition.number;
    case PRECONDITION_SPANS_GRID:
        return value < launch->block[0];
    default:
        return value < precondition.widths * launch->block[0] + precondition.number;
    }
}

static bool suit_the_launches(const Kernel *kernel, Preconditions preconditions)
{
    VEC_FOR (precondition, preconditions)
        VEC_FOR (launch, kernel->launches)
            for (size_t i = 0; i < launch.arguments.count && i < kernel->parameters.count; i++)
                if (kernel->parameters.items[i] == precondition.parameter->variable && launch.arguments.items[i] >= 0 &&
                    is_broken_by(precondition, launch.arguments.items[i], &launch))
                    return false;
    return true;
}

/* Adds the conditions on the arguments that keep the colliding stores apart. False if there are none. */
static bool add_preconditions(Arena *arena, CheckedKernel *subject, Shape shape)
{
    Arena scratch = {0};
    Oracle *oracle = findings_oracle(&scratch, subject, shape);
    const size_t before = subject->assumed.preconditions.count;
    int failures = 0;
    VEC_FOR (finding, subject->findings) {
        if (!is_collision(finding) || failures == MAX_FAILURES)
            continue;
        const OverlapQuery query = {.first = finding->first,
                                    .second = finding->second,
                                    .threads = THREADS_DIFFERENT,
                                    .earlier_iteration = finding->traces.items->earlier_iteration,
                                    .follows_conventions = true};
        if (oracle_overlap(oracle, query) == OVERLAP_NEVER)
            continue;
        const Preconditions needed = oracle_find_preconditions(oracle, query);
        if (!needed.count || !suit_the_launches(subject->facts->kernel, needed)) {
            failures++;
            continue;
        }
        VEC_FOR (precondition, needed) {
            oracle_assume(oracle, precondition);
            preconditions_add(arena, &subject->assumed.preconditions, precondition);
        }
    }
    oracle_release(oracle);
    arena_release(&scratch);
    return subject->assumed.preconditions.count > before;
}

static void assume_of_arguments(Arena *arena, CheckedKernel *subject)
{
    bool has_grown = false;
    VEC_FOR (shape, subject->shapes)
        has_grown |= count_collisions(subject->findings) && add_preconditions(arena, subject, shape);
    if (has_grown)
        subject->findings = findings_after(arena, subject, NULL);
}

static bool completes(Shape whole, Shape partial)
{
    for (int axis = 0; axis < 3; axis++)
        if (partial.size[axis] && partial.size[axis] != whole.size[axis])
            return false;
    return true;
}

void assumptions_find(Arena *arena, CheckedKernel *subject)
{
    assume_of_arguments(arena, subject);
    VEC_FOR (guess, subject->launches.guesses) {
        /* A slot or two past a multiple of the warp are a halo. */
        if (shape_threads(guess) == guess.size[0] && guess.size[0] > WARP_LANES && guess.size[0] % WARP_LANES <= 2)
            guess.size[0] -= guess.size[0] % WARP_LANES;
        bool is_wanted = false;
        VEC_FOR (shape, subject->shapes)
            is_wanted |= !shape_is_known(shape) && completes(guess, shape);
        if (!is_wanted || !count_collisions(subject->findings))
            continue;
        CheckedKernel narrowed = *subject;
        narrowed.assumed = (Assumed){.shape = guess};
        narrowed.findings = findings_after(arena, &narrowed, NULL);
        assume_of_arguments(arena, &narrowed);
        if (!count_collisions(narrowed.findings))
            *subject = narrowed;
    }
}

Shape assumed_shape(const CheckedKernel *subject, Shape shape)
{
    return shape_is_known(subject->assumed.shape) && completes(subject->assumed.shape, shape) ? subject->assumed.shape
                                                                                              : shape;
}

static void add_precondition(Text *text, Precondition precondition)
{
    const long long number = precondition.number;
    text_addf(text, "%s%s ", text->length ? ", " : "", precondition.parameter->variable->name);
    if (precondition.kind == PRECONDITION_MULTIPLE)
        text_addf(text, "%% %lld == 0", number);
    else if (precondition.kind == PRECONDITION_AT_MOST)
        text_addf(text, "<= %lld", number);
    else if (precondition.kind == PRECONDITION_SPANS_GRID)
        text_add(text, ">= gridDim.x * blockDim.x");
    else
        text_addf(text, number ? ">= %sblockDim.x + %lld" : ">= %sblockDim.x", precondition.widths > 1 ? "2 * " : "",
                  number);
}

const char *assumptions_describe(Arena *arena, const CheckedKernel *subject)
{
    Text text = {.arena = arena};
    const int64_t *size = subject->assumed.shape.size;
    if (size[0])
        text_addf(&text, "a block of %lldx%lldx%lld (--block gives another)", (long long)size[0], (long long)size[1],
                  (long long)size[2]);
    VEC_FOR (precondition, subject->assumed.preconditions)
        add_precondition(&text, precondition);
    return text.length ? text_string(&text) : NULL;
}
