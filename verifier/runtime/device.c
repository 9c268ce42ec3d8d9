/* The runtime's calls about errors, the device, streams and events. There is one device, and all work is done
 * when it is submitted, so streams order nothing and events always measure one millisecond. The calls that fill a
 * struct are in the preludes, where the toolkit's own layout is known. */
#include "verifier/runtime/runtime.h"

#include "core/support/text.h"

#include <pthread.h>
#include <string.h>

const HostContext *runtime_context;
RuntimeDevice runtime_device;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local RuntimeError last_error;

void runtime_lock(void)
{
    pthread_mutex_lock(&lock);
}

void runtime_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

RuntimeError runtime_fail(RuntimeError error)
{
    return last_error = error;
}

static RuntimeError peek_at_last_error(void)
{
    return last_error;
}

static RuntimeError get_last_error(void)
{
    const RuntimeError error = last_error;
    last_error = RUNTIME_SUCCESS;
    return error;
}

static const struct {
    RuntimeError error;
    const char *name, *text;
} errors[] = {
    {RUNTIME_SUCCESS, "Success", "no error"},
    {RUNTIME_INVALID_VALUE, "ErrorInvalidValue", "invalid argument"},
    {RUNTIME_OUT_OF_MEMORY, NULL, "out of memory"},
    {RUNTIME_INVALID_CONFIGURATION, "ErrorInvalidConfiguration", "invalid configuration argument"},
    {RUNTIME_INVALID_SYMBOL, "ErrorInvalidSymbol", "invalid device symbol"},
    {RUNTIME_INVALID_DEVICE_FUNCTION, "ErrorInvalidDeviceFunction", "invalid device function"},
    {RUNTIME_INVALID_DEVICE, "ErrorInvalidDevice", "invalid device ordinal"},
};

static const char *error_name(RuntimeError error)
{
    const char *name = "unrecognized error code";
    runtime_lock();
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].error == error)
            name = string_format(&machine_arena, "%s%s", runtime_device.prefix,
                                 errors[i].name ? errors[i].name : runtime_device.out_of_memory_name);
    runtime_unlock();
    return name;
}

static const char *error_text(RuntimeError error)
{
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].error == error)
            return errors[i].text;
    return "unrecognized error code";
}

static RuntimeError succeed(void)
{
    return RUNTIME_SUCCESS;
}

static RuntimeError give_zero(int *value)
{
    *value = 0;
    return RUNTIME_SUCCESS;
}

static RuntimeError give_one(int *value)
{
    *value = 1;
    return RUNTIME_SUCCESS;
}

static RuntimeError set_device(int device)
{
    return device == 0 ? RUNTIME_SUCCESS : runtime_fail(RUNTIME_INVALID_DEVICE);
}

static RuntimeError get_priority_range(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = 0;
    return RUNTIME_SUCCESS;
}

/* Handles are distinct, and clear of the small numbers that name the default streams. */
static RuntimeError create_handle(uint64_t *handle)
{
    static _Atomic uint64_t next = 0x1000;
    *handle = next += 16;
    return RUNTIME_SUCCESS;
}

static RuntimeError elapsed_time(float *milliseconds)
{
    *milliseconds = 1;
    return RUNTIME_SUCCESS;
}

static RuntimeError launch_host_function(void *stream, void (*function)(void *), void *data)
{
    (void)stream;
    function(data);
    return RUNTIME_SUCCESS;
}

static RuntimeError add_callback(void *stream, void (*function)(void *, RuntimeError, void *), void *data)
{
    function(stream, RUNTIME_SUCCESS, data);
    return RUNTIME_SUCCESS;
}

void runtime_add_functions(Arena *arena, const NativeFunction *table, size_t count, NativeFunctions *functions)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = table[i].name, *star = strchr(name, '*');
        if (star)
            name = string_format(arena, "%.*s%s%s", (int)(star - name), name, runtime_device.prefix, star + 1);
        VEC_PUSH(arena, *functions, (NativeFunction){name, table[i].address});
    }
}

void runtime_add_device_api(Arena *arena, NativeFunctions *functions)
{
    static const char *const without_effect[] = {
        "*DeviceSynchronize",
        "*ThreadSynchronize",
        "*DeviceReset",
        "*ThreadExit",
        "*SetDeviceFlags",
        "*DeviceSetLimit",
        "*DeviceSetCacheConfig",
        "*DeviceSetSharedMemConfig",
        "*FuncSetCacheConfig",
        "*FuncSetSharedMemConfig",
        "*StreamDestroy",
        "*StreamSynchronize",
        "*StreamQuery",
        "*StreamWaitEvent",
        "*StreamAttachMemAsync",
        "*EventRecord",
        "*EventRecordWithFlags",
        "*EventSynchronize",
        "*EventQuery",
        "*EventDestroy",
        "*MemPrefetchAsync",
        "*MemAdvise",
        "*HostRegister",
        "*HostUnregister",
        "*ProfilerStart",
        "*ProfilerStop",
        "__*RegisterFatBinaryEnd",
        "__*UnregisterFatBinary",
    };
    static const NativeFunction table[] = {
        NATIVE_FUNCTION("*GetLastError", get_last_error),
        NATIVE_FUNCTION("*PeekAtLastError", peek_at_last_error),
        NATIVE_FUNCTION("*GetErrorName", error_name),
        NATIVE_FUNCTION("*GetErrorString", error_text),
        NATIVE_FUNCTION("*GetDevice", give_zero),
        NATIVE_FUNCTION("*ChooseDevice", give_zero),
        NATIVE_FUNCTION("*DeviceCanAccessPeer", give_zero),
        NATIVE_FUNCTION("*GetDeviceCount", give_one),
        NATIVE_FUNCTION("*SetDevice", set_device),
        NATIVE_FUNCTION("*DeviceGetStreamPriorityRange", get_priority_range),
        NATIVE_FUNCTION("*StreamCreate", create_handle),
        NATIVE_FUNCTION("*StreamCreateWithFlags", create_handle),
        NATIVE_FUNCTION("*StreamCreateWithPriority", create_handle),
        NATIVE_FUNCTION("*EventCreate", create_handle),
        NATIVE_FUNCTION("*EventCreateWithFlags", create_handle),
        NATIVE_FUNCTION("*EventElapsedTime", elapsed_time),
        NATIVE_FUNCTION("*LaunchHostFunc", launch_host_function),
        NATIVE_FUNCTION("*StreamAddCallback", add_callback),
    };
    for (size_t i = 0; i < COUNT_OF(without_effect); i++)
        runtime_add_functions(arena, &(NativeFunction)NATIVE_FUNCTION(without_effect[i], succeed), 1, functions);
    runtime_add_functions(arena, table, COUNT_OF(table), functions);
}
