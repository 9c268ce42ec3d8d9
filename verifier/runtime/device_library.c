/* The functions that device code gets from the driver: printf, assert, malloc and free. */
#include "verifier/runtime/runtime.h"

#include "core/support/text.h"
#include "verifier/machine/faults.h"

#include <string.h>

static uint64_t take_argument(const char **arguments, size_t size)
{
    uint64_t value = 0;
    *arguments += -(uintptr_t)*arguments % size;
    memcpy(&value, *arguments, size);
    *arguments += size;
    return value;
}

/* `format` is just past the percent sign. Returns what follows the conversion. */
static const char *format_one(Text *text, const char *format, const char **arguments, size_t int_bytes)
{
    Text specification = {.arena = text->arena};
    text_add(&specification, "%");
    for (; *format && strchr("-+ #0123456789.*", *format); format++) {
        if (*format == '*')
            text_addf(&specification, "%d", (int)take_argument(arguments, int_bytes));
        else
            text_add_bytes(&specification, format, 1);
    }
    const bool is_long = *format && strchr("lzjt", *format);
    format += strspn(format, "hlzjt");
    const char conversion = *format;
    if (!conversion || !strchr("cdiouxXpsaAeEfFgG", conversion)) {
        text_add(text, "%");
        return format + (conversion == '%');
    }
    text_addf(&specification, "%s%c", is_long && strchr("diouxX", conversion) ? "ll" : "", conversion);
    const char *one = text_string(&specification);
    if (strchr("aAeEfFgG", conversion)) {
        const union {
            uint64_t bits;
            double value;
        } number = {take_argument(arguments, sizeof(double))};
        text_addf(text, one, number.value);
    } else if (conversion == 's' || conversion == 'p') {
        text_addf(text, one, address_to_pointer(take_argument(arguments, sizeof(void *))));
    } else if (is_long) {
        text_addf(text, one, (long long)take_argument(arguments, sizeof(long long)));
    } else {
        text_addf(text, one, (int)take_argument(arguments, int_bytes));
    }
    return format + 1;
}

const char *device_format(Arena *arena, const char *format, const char *arguments, size_t int_bytes)
{
    Text text = {.arena = arena};
    while (*format) {
        if (*format == '%')
            format = format_one(&text, format + 1, &arguments, int_bytes);
        else
            text_add_bytes(&text, format++, 1);
    }
    return text_string(&text);
}

void device_assert_failed(const char *condition)
{
    fault_report(FAULT_TRAP, running.call_site, NULL, "fails the assertion '%s'", condition);
    threads_abort();
}

uint64_t device_malloc(uint64_t size)
{
    const DeviceObject *object = space_allocate(OBJECT_DEVICE, size, 16, "memory from the device's heap");
    return object ? object->base : 0;
}

void device_free(uint64_t address)
{
    DeviceObject *object = space_find(address);
    if (object && object->kind == OBJECT_DEVICE && object->base == address && !object->freed)
        space_free(object);
    else if (address)
        fault_report(FAULT_OUT_OF_BOUNDS, running.call_site, NULL, "frees memory that is not allocated");
}
