#include "verifier/compare/made_child.h"

#include "core/support/text.h"
#include "verifier/compare/child.h"
#include "verifier/compare/describe.h"
#include "verifier/compare/launchers.h"
#include "verifier/compare/verdict.h"
#include "verifier/launches/search.h"
#include "verifier/launches/shapes.h"
#include "verifier/machine/sites.h"
#include "verifier/runtime/runtime.h"

#include <string.h>

static uint64_t seed;

static Dim3 read_triple(const json_t *event, const char *key)
{
    json_int_t x = 0, y = 0, z = 0;
    json_unpack(json_object_get(event, key), "[I, I, I]", &x, &y, &z);
    return (Dim3){(uint32_t)x, (uint32_t)y, (uint32_t)z};
}

static Argument *read_arguments(const DeviceKernel *kernel, Strings words)
{
    const KernelInterface *interface = kernel->interface;
    if (!interface || (words.count != interface->parameters.count && words.count != interface->first_variable))
        machine_give_up("%s takes %zu arguments, counting each member of a struct, and was given %zu", kernel->name,
                        interface ? interface->first_variable : 0, words.count);
    Argument *arguments = ARENA_ARRAY(&machine_arena, Argument, interface->parameters.count + 1);
    for (size_t i = 0; i < words.count; i++) {
        const bool is_pointer = interface->parameters.items[i].kind == PARAMETER_POINTER;
        if (argument_read(words, i, &arguments[i]) != ARGUMENT_READ ||
            (arguments[i].kind == ARGUMENT_NUMBER ? is_pointer && arguments[i].number != 0 : !is_pointer))
            machine_give_up("argument %zu of %s is a %s, and cannot be '%s'", i + 1, kernel->name,
                            is_pointer ? "pointer" : "number", words.items[i]);
    }
    return arguments;
}

/* By its symbol, or by its name if that is no other's. */
static DeviceKernel *find_kernel(const DeviceUnit *unit, const char *name)
{
    DeviceKernel *found = NULL;
    Text others = {.arena = &machine_arena};
    size_t count = 0;
    VEC_FOR (kernel, unit->kernels) {
        text_addf(&others, "%s'%s' (%s)", others.length ? ", " : "; it has ", kernel->name, kernel->symbol);
        if (string_equal(kernel->symbol, name) || string_equal(kernel->name, name))
            found = kernel, count++;
    }
    if (count != 1)
        machine_give_up("it has %s kernel '%s'%s", count ? "more than one" : "no", name, text_string(&others));
    return found;
}

/* For the entry of a rewrite that was given, which is launched only if it is copylift's: a port's may need another
 * grid. It divides what it gets among its stages, so it gets a multiple of every count of them. Negative for no launch.
 */
static int64_t ample_bytes(const DeviceKernel *entry, int64_t original_bytes)
{
    enum { FOR_ANY_STAGES = 16 * 840, USUAL_MOST_STAGES = 4 };
    bool is_ours = false;
    for (SiteId id = entry->first_site; id < entry->end_site; id++)
        is_ours |= code_site(id)->is_in_runtime_header;
    const int64_t room = runtime_device.most_shared_bytes - (int64_t)entry->static_shared_bytes;
    const int64_t bytes = room / FOR_ANY_STAGES * FOR_ANY_STAGES;
    return is_ours && USUAL_MOST_STAGES * original_bytes <= bytes ? bytes : -1;
}

/* With no launcher, each launch in the host code chooses the entry itself, if its shared memory fits. So does this. */
static void choose_entry(const VerifyRequest *request, const DeviceUnit *unit, const char *name, MadeLaunch *launch)
{
    const KernelInterface *own = launch->kernel->interface;
    VEC_FOR (entry, unit->kernels) {
        const KernelInterface *other = entry->interface;
        if (!string_equal(entry->name, name) || !other || other->sizes.count != own->sizes.count ||
            other->parameters.count != own->parameters.count)
            continue;
        int64_t bytes = shapes_second_entry_bytes(request, launch->kernel->name, launch->shared_bytes);
        bytes = bytes < 0 ? ample_bytes(entry, launch->shared_bytes) : bytes;
        const int limit = bytes > runtime_device.default_shared_bytes ? runtime_device.most_shared_bytes
                                                                      : runtime_device.default_shared_bytes;
        if (bytes >= 0 && bytes + (int64_t)entry->static_shared_bytes <= limit) {
            launch->kernel = entry;
            launch->shared_bytes = bytes;
        }
        return;
    }
}

static _Noreturn void follow_plans(const VerifyRequest *request, const DeviceUnit *unit, Strings with_launchers)
{
    for (;;) {
        json_t *plan = child_receive_message();
        const json_t *list = json_object_get(plan, "arguments");
        Strings words = {0};
        for (size_t i = 0; i < json_array_size(list); i++)
            VEC_PUSH(&machine_arena, words, json_string_value(json_array_get(list, i)));
        DeviceKernel *kernel = find_kernel(unit, event_text(plan, "symbol"));
        MadeLaunch launch = {kernel, read_triple(plan, "grid"), read_triple(plan, "block"),
                             event_number(plan, "shared_bytes"), read_arguments(kernel, words)};
        const char *entry = event_text(plan, "entry");
        const bool has_launcher = strings_contain(with_launchers, kernel->name);
        if (entry && !has_launcher)
            choose_entry(request, unit, entry, &launch);
        made_launch_run(&launch, seed, entry && has_launcher ? launchers_run : NULL);
        json_decref(plan);
    }
}

static Comparison compare(const MadeLaunch *launch)
{
    json_t *arguments = json_array();
    for (size_t i = 0; i < launch->kernel->interface->parameters.count; i++)
        json_array_append_new(arguments, json_string(argument_print(&machine_arena, &launch->arguments[i])));
    child_tell(json_pack("{s:s, s:s, s:o, s:o, s:I, s:o}", "event", "plan", "symbol", launch->kernel->symbol, "grid",
                         describe_triple(launch->grid), "block", describe_triple(launch->block), "shared_bytes",
                         (json_int_t)launch->shared_bytes, "arguments", arguments));
    for (;;) {
        made_launch_run(launch, seed, NULL);
        json_t *answer = child_receive_message();
        const Comparison comparison = (Comparison)event_number(answer, "comparison");
        const bool runs_again = json_is_true(json_object_get(answer, "again"));
        json_decref(answer);
        if (!runs_again)
            return comparison;
    }
}

static Dim3 to_triple(const int64_t extents[3])
{
    return (Dim3){(uint32_t)extents[0], (uint32_t)extents[1], (uint32_t)extents[2]};
}

static bool shares_its_name(const DeviceUnit *unit, const DeviceKernel *kernel)
{
    VEC_FOR (other, unit->kernels)
        if (other != kernel && string_equal(other->name, kernel->name))
            return true;
    return false;
}

static void make_plans(const SideSetup *setup, const DeviceUnit *unit, GridProgress *progress)
{
    const Comparer comparer = {setup->request, progress, compare};
    const VerifyOptions *options = &setup->request->options;
    const DeviceKernel *given = options->launch ? find_kernel(unit, options->launch) : NULL;
    VEC_FOR (kernel, unit->kernels) {
        if (strings_contain(setup->finished, kernel->symbol) || (given && kernel != given))
            continue;
        child_tell(json_pack("{s:s, s:s, s:s, s:b}", "event", "kernel", "symbol", kernel->symbol, "name", kernel->name,
                             "is_overloaded", shares_its_name(unit, kernel)));
        if (given)
            compare(&(MadeLaunch){kernel, to_triple(options->grid), to_triple(setup->request->block),
                                  options->shared_bytes, read_arguments(kernel, options->arguments)});
        const char *problem = given ? NULL : search_launches(&comparer, kernel);
        child_tell(json_pack("{s:s, s:s?}", "event", "end", "problem",
                             problem ? string_as_utf8(&machine_arena, problem) : NULL));
    }
}

void made_child_run(const SideSetup *setup, const DeviceUnit *unit, Strings with_launchers, GridProgress *progress)
{
    seed = (uint64_t)setup->request->options.seed;
    made_launch_fill_constants(unit, seed);
    child_tell(json_pack("{s:s}", "event", "ready"));
    if (setup->name == SIDE_REWRITTEN)
        follow_plans(setup->request, unit, with_launchers);
    make_plans(setup, unit, progress);
    child_leave(0);
}
