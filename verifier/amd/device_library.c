/* What ROCm's device library gives a kernel and the prelude cannot: the C library's mathematics, printing, the heap and
 * reductions over a block. */
#include "verifier/amd/amd.h"

#include "core/support/text.h"
#include "verifier/machine/order.h"

#include <dlfcn.h>
#include <string.h>

/* One message arrives as a run of calls, between which no other thread runs. */
static struct {
    Arena arena;
    const char *format;
    VEC(uint64_t) arguments;
    bool is_assertion;
} message;

static uint64_t begin_message(void)
{
    arena_release(&message.arena);
    memset(&message, 0, sizeof message);
    return 0;
}

/* HIP's headers write to stderr only from assert. */
static uint64_t begin_assertion(void)
{
    begin_message();
    message.is_assertion = true;
    return 0;
}

static void end_message(void)
{
    enum { CONDITION = 3 }; /* after the file, the line and the function */
    if (message.is_assertion && message.arguments.count > CONDITION)
        device_assert_failed(address_to_pointer(message.arguments.items[CONDITION]));
    grid_print(device_format(&message.arena, message.format, (const char *)message.arguments.items, sizeof(uint64_t)));
}

static uint64_t append_string(uint64_t handle, const char *string, uint64_t length, int is_last)
{
    (void)length;
    if (message.format)
        VEC_PUSH(&message.arena, message.arguments, (uintptr_t)string);
    else
        message.format = string;
    if (is_last)
        end_message();
    return handle;
}

static uint64_t append_numbers(uint64_t handle, unsigned count, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                               uint64_t e, uint64_t f, uint64_t g, int is_last)
{
    const uint64_t numbers[] = {a, b, c, d, e, f, g};
    for (unsigned i = 0; i < count && i < COUNT_OF(numbers); i++)
        VEC_PUSH(&message.arena, message.arguments, numbers[i]);
    if (is_last)
        end_message();
    return handle;
}

/* HIP's headers reduce only zeros and ones. */
static BarrierCount vote(int value)
{
    order_drain();
    return threads_barrier((BarrierUse){.waits = true, .aligned = true, .vote = value != 0, .site = running.call_site});
}

static int count_votes(int value)
{
    return (int)vote(value).votes;
}

static int all_votes(int value)
{
    const BarrierCount count = vote(value);
    return count.votes == count.arrivals;
}

static int any_vote(int value)
{
    return vote(value).votes > 0;
}

static void add_mathematics(Arena *arena, NativeFunctions *functions)
{
    const Strings names = string_split(
        arena,
        "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs fdim "
        "floor fma fmax fmin fmod frexp hypot ilogb j0 j1 ldexp lgamma log log10 log1p log2 logb modf nearbyint "
        "nextafter pow remainder remquo rint round scalbn sin sinh sqrt tan tanh tgamma trunc y0 y1",
        ' ');
    VEC_FOR (name, names) {
        for (int bits = 32; bits <= 64; bits += 32) {
            void *function = dlsym(RTLD_DEFAULT, string_format(arena, "%s%s", name, bits == 32 ? "f" : ""));
            if (function)
                VEC_PUSH(arena, *functions,
                         (NativeFunction)NATIVE_FUNCTION(string_format(arena, "__ocml_%s_f%d", name, bits), function));
        }
    }
}

void amd_add_device_library(Arena *arena, NativeFunctions *functions)
{
    static const NativeFunction table[] = {
        NATIVE_FUNCTION("__ockl_printf_begin", begin_message),
        NATIVE_FUNCTION("__ockl_printf_append_string_n", append_string),
        NATIVE_FUNCTION("__ockl_printf_append_args", append_numbers),
        NATIVE_FUNCTION("__ockl_fprintf_stderr_begin", begin_assertion),
        NATIVE_FUNCTION("__ockl_fprintf_append_string_n", append_string),
        NATIVE_FUNCTION("__ockl_fprintf_append_args", append_numbers),
        NATIVE_FUNCTION("__ockl_dm_alloc", device_malloc),
        NATIVE_FUNCTION("__ockl_dm_dealloc", device_free),
        NATIVE_FUNCTION("__ockl_wgred_add_i32", count_votes),
        NATIVE_FUNCTION("__ockl_wgred_and_i32", all_votes),
        NATIVE_FUNCTION("__ockl_wgred_or_i32", any_vote),
    };
    runtime_add_functions(arena, table, COUNT_OF(table), functions);
    add_mathematics(arena, functions);
}
