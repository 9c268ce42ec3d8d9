/* The process that compiles and runs one of the two programs, and tells the parent about each launch. */
#include "verifier/compare/child.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "verifier/compare/describe.h"
#include "verifier/compare/launchers.h"
#include "verifier/compare/made_child.h"
#include "verifier/compare/repeatable.h"
#include "verifier/compile/bitcode.h"
#include "verifier/jit/jit.h"
#include "verifier/launches/dry_run.h"
#include "verifier/launches/shapes.h"
#include "verifier/machine/faults.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct {
    const SideSetup *setup;
    const VerifyOptions *options;
    int channel;
    SideStatus *status;
    json_t *notes, *entries; /* for the next event */
} child;

void child_leave(int status)
{
    fflush(NULL);
    _exit(status);
}

static void send_bytes(const void *bytes, size_t size)
{
    if (!descriptor_write(child.channel, bytes, size))
        child_leave(EXIT_FAILURE);
}

/* Takes the event. */
static void send_event(json_t *event)
{
    if (child.notes)
        json_object_set_new(event, "notes", child.notes);
    if (child.entries)
        json_object_set_new(event, "entries", child.entries);
    child.notes = child.entries = NULL;
    char *text = json_dumps(event, JSON_COMPACT);
    const uint64_t length = strlen(text);
    fflush(stdout);
    send_bytes(&length, sizeof length);
    send_bytes(text, length);
    free(text);
    json_decref(event);
}

static _Noreturn void stop(const char *reason, const char *details)
{
    send_event(json_pack("{s:s, s:s, s:s}", "event", "stop", "reason", string_as_utf8(&machine_arena, reason),
                         "details", string_as_utf8(&machine_arena, details)));
    child_leave(EXIT_FAILURE);
}

void machine_note(const char *text)
{
    if (!child.notes)
        child.notes = json_object();
    json_object_set_new(child.notes, text, json_true());
}

void machine_give_up(const char *format, ...)
{
    Text reason = {.arena = &machine_arena};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&reason, format, arguments);
    va_end(arguments);
    dry_run_give_up(text_string(&reason));
    stop(text_string(&reason), "");
}

static void attach_changes(void)
{
    const DeviceObjects objects = space_changes();
    uint64_t total = 0;
    VEC_FOR (object, objects)
        total += object->freed ? 0 : object->changed_high - object->changed_low;
    total = total <= MAX_ATTACHED_BYTES ? total : 0;
    send_bytes(&total, sizeof total);
    VEC_FOR (object, objects)
        if (total && !object->freed)
            send_bytes(address_to_pointer(object->changed_low), object->changed_high - object->changed_low);
}

static void serve_memory(void)
{
    attach_changes();
    for (;;) {
        MemoryRequest request;
        if (recv(child.channel, &request, sizeof request, MSG_WAITALL) != (ssize_t)sizeof request)
            child_leave(EXIT_FAILURE);
        if (request.size == 0)
            break;
        const DeviceObject *object = space_find(request.address);
        const bool held = object && space_holds(object, request.address, request.size);
        send_bytes(&held, 1);
        if (held)
            send_bytes(address_to_pointer(request.address), request.size);
    }
    space_forget_changes();
}

void child_tell(json_t *event)
{
    send_event(event);
    serve_memory();
}

json_t *child_receive_message(void)
{
    Arena arena = {0};
    uint64_t length;
    char *text = recv(child.channel, &length, sizeof length, MSG_WAITALL) == sizeof length
                     ? arena_alloc(&arena, length + 1)
                     : NULL;
    if (!text || recv(child.channel, text, length, MSG_WAITALL) != (ssize_t)length)
        child_leave(EXIT_FAILURE);
    json_t *message = json_loads(text, 0, NULL);
    arena_release(&arena);
    return message;
}

/* The runtime header's packing kernel has no counterpart in the original. It fills a temporary, its first argument,
 * and is reported like any other launch only if it faults. */
static bool run_packing(const GridLaunch *launch)
{
    DeviceObject *temporary = strstr(launch->kernel->name, "copylift::detail::pack_tiles")
                                  ? space_find(*(uint64_t *)launch->arguments[0])
                                  : NULL;
    if (!temporary)
        return false;
    temporary->is_temporary = true;
    grid_run(launch, (BlockSampling){0}, &child.status->grid);
    return !launch_faults.count;
}

static void run_launch(const GridLaunch *launch, const char *rejection)
{
    if (!rejection && run_packing(launch))
        return;
    child_tell(describe_launch(launch, rejection));
    if (rejection)
        return;
    child.status->phase = PHASE_KERNEL;
    grid_run(launch, (BlockSampling){(uint64_t)child.options->blocks, (uint64_t)child.options->seed},
             &child.status->grid);
    child.status->phase = PHASE_HOST;
    child_tell(describe_result(launch, child.status->grid.blocks_done));
}

static bool wants_kernel(const char *name)
{
    return shapes_is_wanted(child.setup->request, name) ||
           (child.setup->name == SIDE_REWRITTEN && shapes_may_be_second_entry(child.setup->request, name));
}

static Jit make_jit(const Vendor *vendor, const VerifyRequest *request)
{
    Arena *arena = &machine_arena;
    Jit jit = {.vendor = vendor, .runtime_header_directory = toolchain_runtime_include_dir(arena)};
    const char *const libraries[] = {path_join(arena, verify_toolkit(request), "include"),
                                     request->toolchain.resource_dir,
                                     toolchain_data_dir(arena, "frontend/declarations"),
                                     toolchain_data_dir(arena, "verifier/shims"),
                                     "/usr/include",
                                     "/usr/lib"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        VEC_PUSH(arena, jit.library_directories, path_resolve(arena, libraries[i]));
    jit.is_for_nvcc = request->is_for_nvcc;
    jit.wants_kernel = request->options.no_main ? wants_kernel : NULL;
    jit_start(&jit);
    return jit;
}

static HostProgram load_program(const SideSetup *setup, int64_t start_time)
{
    const Vendor *vendor = setup->request->is_hip ? &amd_vendor : &nvidia_vendor;
    const Compilation compilation = {.arena = &machine_arena,
                                     .vendor = vendor,
                                     .request = setup->request,
                                     .source = &setup->source,
                                     .directory = setup->directory,
                                     .passes = 1U << PASS_DEVICE | (child.options->no_main ? 0 : 1U << PASS_HOST),
                                     .first_pass = setup->name == SIDE_ORIGINAL ? PASS_DEVICE : PASS_HOST};
    Bitcode bitcode = {0};
    const char *errors = bitcode_compile(&compilation, &bitcode);
    if (errors)
        stop("clang cannot compile it", errors);

    const Jit jit = make_jit(vendor, setup->request);
    HostContext *context = ARENA_NEW(&machine_arena, HostContext);
    *context = (HostContext){.architecture = setup->request->architecture,
                             .has_wide_waves = setup->request->has_wide_waves,
                             .launch = run_launch};
    vendor->start(context);
    VEC_FOR (path, bitcode.device) {
        const DeviceUnit unit = jit_load_device_code(&jit, path, context->units.count);
        VEC_PUSH(&machine_arena, context->units, unit);
    }
    child.entries = describe_entries(context);
    if (child.options->no_main) {
        const Strings with_launchers =
            setup->name == SIDE_REWRITTEN ? launchers_load(&compilation, &jit, context->units.items) : (Strings){0};
        child.status->phase = PHASE_HOST;
        made_child_run(setup, context->units.items, with_launchers, &child.status->grid);
    }

    NativeFunctions functions = {0};
    vendor->add_host_functions(&machine_arena, &functions);
    repeatable_add_functions(&machine_arena, &functions, start_time);
    const HostProgram program = jit_load_host_code(&jit, bitcode.host, functions, "main");
    if (!program.entry)
        stop(NO_MAIN_REASON, "");
    return program;
}

/* Runs after the program's own exit handlers, and spares the copy of the parent's from running. */
static void on_program_exit(int status, void *unused)
{
    (void)unused;
    child_leave(status);
}

void child_run(const SideSetup *setup, int channel, SideStatus *status, int64_t start_time)
{
    const VerifyOptions *options = &setup->request->options;
    child.setup = setup;
    child.options = options;
    child.channel = channel;
    child.status = status;
    const HostProgram program = load_program(setup, start_time);

    Strings arguments = {0};
    VEC_PUSH(&machine_arena, arguments, string_copy(&machine_arena, setup->request->original.sources.items[0]));
    for (size_t i = 0; !options->launch && i < options->arguments.count; i++)
        VEC_PUSH(&machine_arena, arguments, string_copy(&machine_arena, options->arguments.items[i]));
    VEC_PUSH(&machine_arena, arguments, NULL);

    on_exit(on_program_exit, NULL);
    status->phase = PHASE_HOST;
    program.run_constructors();
    exit(((int (*)(int, char **, char **))program.entry)((int)arguments.count - 1, (char **)arguments.items, environ));
}
