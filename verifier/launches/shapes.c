#include "verifier/launches/shapes.h"

#include "core/support/text.h"

#include <ctype.h>
#include <string.h>

/* The parser and the demangler spell template arguments differently, so only their digits and booleans are compared. */
static const char *digits_of(Arena *arena, const char *name)
{
    Text digits = {.arena = arena};
    for (const char *at = name + strcspn(name, "<"); *at; at++)
        if (isdigit((unsigned char)*at) || *at == ',')
            text_add_bytes(&digits, at, 1);
        else if (string_starts_with(at, "true") || string_starts_with(at, "false"))
            text_add_bytes(&digits, *at == 't' ? "1" : "0", 1);
    return text_string(&digits);
}

bool shapes_is_wanted(const VerifyRequest *request, const char *name)
{
    VEC_FOR (hint, request->launches)
        if (verify_same_function(hint.kernel, name))
            return true;
    return false;
}

bool shapes_may_be_second_entry(const VerifyRequest *request, const char *name)
{
    VEC_FOR (hint, request->launches)
        if (verify_extends_function(name, hint.kernel))
            return true;
    return false;
}

static LaunchHint hint_for(const VerifyRequest *request, const char *kernel)
{
    Arena arena = {0};
    LaunchHint found = {0};
    VEC_FOR (hint, request->launches)
        if (verify_same_function(hint.kernel, kernel) &&
            (!found.kernel || string_equal(digits_of(&arena, hint.kernel), digits_of(&arena, kernel))))
            found = hint;
    arena_release(&arena);
    return found;
}

bool shapes_is_pipelined(const VerifyRequest *request, const char *kernel)
{
    return hint_for(request, kernel).is_pipelined;
}

int64_t shapes_second_entry_bytes(const VerifyRequest *request, const char *kernel, int64_t bytes)
{
    enum { STAGE_ALIGNMENT = 128 };
    const LaunchHint found = hint_for(request, kernel);
    if (!found.knows_extra_bytes)
        return -1;
    if (found.extra_stages)
        bytes = (1 + found.extra_stages) * ((bytes + STAGE_ALIGNMENT - 1) / STAGE_ALIGNMENT * STAGE_ALIGNMENT);
    return bytes + found.extra_bytes;
}

static void add_shape(Arena *arena, const DeviceKernel *kernel, Shape shape, Shapes *shapes)
{
    VEC_FOR (known, *shapes)
        if (memcmp(&known.block, &shape.block, sizeof shape.block) == 0 && known.shared_bytes == shape.shared_bytes)
            return;
    if (dim3_volume(shape.block) <=
        (kernel->max_threads && kernel->max_threads < MAX_THREADS ? kernel->max_threads : MAX_THREADS))
        VEC_PUSH(arena, *shapes, shape);
}

/* Where the hint leaves an extent open, each of the usual ones is tried. */
static void add_hinted(Arena *arena, const DeviceKernel *kernel, const LaunchHint *hint, Shapes *shapes)
{
    const uint32_t bound = kernel->max_threads && kernel->max_threads < MAX_THREADS ? kernel->max_threads : 256;
    const Dim3 usual[][8] = {
        {{bound, 1, 1}, {256, 1, 1}, {128, 1, 1}, {64, 1, 1}, {32, 1, 1}, {512, 1, 1}, {1024, 1, 1}, {16, 1, 1}},
        {{16, 16, 1}, {32, 32, 1}, {32, 8, 1}, {8, 8, 1}, {32, 4, 1}, {32, 16, 1}, {16, 8, 1}, {64, 4, 1}},
        {{8, 8, 8}, {8, 8, 4}, {4, 4, 4}, {16, 16, 1}, {32, 4, 2}, {32, 2, 2}, {16, 4, 4}, {32, 8, 1}},
    };
    const bool *reads = kernel->interface->reads_thread;
    const int64_t *given = hint->block;
    for (size_t i = 0; i < COUNT_OF(usual[0]); i++) {
        const Dim3 guess = usual[reads[2] ? 2 : reads[1]][i];
        const Dim3 block = {given[0] ? (uint32_t)given[0] : guess.x, given[1] ? (uint32_t)given[1] : guess.y,
                            given[2] ? (uint32_t)given[2] : guess.z};
        add_shape(
            arena, kernel,
            (Shape){block, hint->shared_bytes, hint->arguments, hint->argument_count, given[0] && given[1] && given[2]},
            shapes);
    }
}

Shapes shapes_for_kernel(Arena *arena, const VerifyRequest *request, const DeviceKernel *kernel)
{
    Shapes shapes = {0};
    const char *digits = digits_of(arena, kernel->name);
    for (int round = 0; round < 3 && (round < 2 || !shapes.count); round++) {
        VEC_FOR (hint, request->launches) {
            const bool is_whole = hint.block[0] && hint.block[1] && hint.block[2];
            if (!verify_same_function(hint.kernel, kernel->name))
                continue;
            if (round == 2 || (string_equal(digits_of(arena, hint.kernel), digits) && is_whole == (round == 0)))
                add_hinted(arena, kernel, &hint, &shapes);
        }
    }
    if (!shapes.count)
        add_hinted(arena, kernel, &(LaunchHint){.shared_bytes = -1}, &shapes);
    return shapes;
}
