#include "verifier/launches/arguments.h"

#include "core/support/text.h"
#include "verifier/runtime/runtime.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ALLOCATION_ALIGNMENT = 256, LARGEST_DEFAULT_INTEGER = 99 };

static bool read_count(const char **at, uint64_t *count)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *count = strtoull(*at, &end, 10);
    *at = end;
    return *count <= UINT32_MAX;
}

static bool read_bound(const char **at, double *bound)
{
    if (**at != ':')
        return false;
    char *end;
    *bound = strtod(*at + 1, &end);
    const bool valid = end != *at + 1 && isfinite(*bound);
    *at = end;
    return valid;
}

static bool read_step(const char *at, uint64_t *step)
{
    return read_count(&at, step) && *step && !*at;
}

/* COUNT[+OFFSET][@SKEW], and then [:LOW:HIGH] or a ramp's :STEP. */
static bool read_buffer(const char *at, bool is_ramp, Argument *buffer)
{
    if (!read_count(&at, &buffer->count))
        return false;
    if (*at == '+') {
        at++;
        if (!read_count(&at, &buffer->offset))
            return false;
    }
    if (*at == '@') {
        at++;
        if (!read_count(&at, &buffer->skew) || buffer->skew >= ALLOCATION_ALIGNMENT)
            return false;
    }
    if (is_ramp)
        return *at == ':' && read_step(at + 1, &buffer->step);
    buffer->has_range = *at;
    if (*at && !(read_bound(&at, &buffer->low) && read_bound(&at, &buffer->high) && buffer->low <= buffer->high))
        return false;
    return !*at;
}

static bool is_buffer(const char *word)
{
    return string_starts_with(word, "buffer:") || string_starts_with(word, "ramp:");
}

ArgumentReading argument_read(Strings words, size_t index, Argument *argument)
{
    const char *word = words.items[index], *at = strchr(word, ':');
    *argument = (Argument){0};
    if (is_buffer(word)) {
        argument->kind = ARGUMENT_BUFFER;
        if (read_buffer(at + 1, word[0] == 'r', argument))
            return ARGUMENT_READ;
        diagnose_error("--arg %s is not of the form buffer:COUNT[+OFFSET][@BYTES][:LOW:HIGH] or ramp:COUNT:STEP", word);
        return ARGUMENT_IS_MALFORMED;
    }
    if (string_starts_with(word, "same:")) {
        uint64_t other;
        at++;
        if (read_count(&at, &other) && !*at && other && other <= index && is_buffer(words.items[other - 1])) {
            *argument = (Argument){.kind = ARGUMENT_SAME, .same = other - 1};
            return ARGUMENT_READ;
        }
        diagnose_error("--arg %s must give the position, from 1, of an earlier buffer", word);
        return ARGUMENT_IS_MALFORMED;
    }
    char *end;
    argument->number = strtod(word, &end);
    return end != word && !*end && fabs(argument->number) < 0x1p63 ? ARGUMENT_READ : ARGUMENT_IS_EXPRESSION;
}

const char *argument_print(Arena *arena, const Argument *argument)
{
    if (argument->kind == ARGUMENT_NUMBER)
        return string_format(arena, "%.17g", argument->number);
    if (argument->kind == ARGUMENT_SAME)
        return string_format(arena, "same:%zu", argument->same + 1);
    Text text = {.arena = arena};
    text_addf(&text, "%s:%" PRIu64, argument->step ? "ramp" : "buffer", argument->count);
    if (argument->offset)
        text_addf(&text, "+%" PRIu64, argument->offset);
    if (argument->skew)
        text_addf(&text, "@%" PRIu64, argument->skew);
    if (argument->step)
        text_addf(&text, ":%" PRIu64, argument->step);
    else if (argument->has_range)
        text_addf(&text, ":%.17g:%.17g", argument->low, argument->high);
    return text_string(&text);
}

static uint64_t bits_of(double value, NumberType type)
{
    return number_is_float(type) ? number_pack(value, type) : (uint64_t)(int64_t)value;
}

static DeviceObject *allocate_buffer(const Parameter *parameter, const Argument *argument, size_t index)
{
    const char *name = string_format(&machine_arena, "the buffer of argument %zu", index + 1);
    DeviceObject *buffer =
        space_allocate(OBJECT_DEVICE, (argument->offset + argument->count) * parameter->element_bytes,
                       ALLOCATION_ALIGNMENT + argument->skew, name);
    if (!buffer)
        machine_give_up("there is no room for %s", name);
    return buffer;
}

/* Where the parameter's value goes. NULL for a pointer in a buffer, which filling that buffer stores. */
static char *place_of(const PlacedArguments *placed, const Parameter *parameter)
{
    if (parameter->position >= 0)
        return (char *)placed->values[parameter->position] + parameter->offset;
    VEC_FOR (variable, runtime_context->units.items->variables)
        if (parameter->variable && string_equal(variable.symbol, parameter->variable))
            return address_to_pointer(variable.object->base + parameter->offset);
    return NULL;
}

PlacedArguments arguments_place(Arena *arena, const KernelInterface *interface, const Argument *arguments,
                                uint64_t seed)
{
    const size_t count = interface->parameters.count;
    PlacedArguments placed = {interface,
                              arguments,
                              seed,
                              ARENA_ARRAY(arena, DeviceObject *, count + 1),
                              ARENA_ARRAY(arena, uint64_t, count + 1),
                              ARENA_ARRAY(arena, void *, interface->sizes.count + 1)};
    enum { LARGEST_ALIGNMENT = 128 };
    for (size_t i = 0; i < interface->sizes.count; i++) {
        char *room = arena_alloc(arena, interface->sizes.items[i] + LARGEST_ALIGNMENT);
        placed.values[i] = room + -(uintptr_t)room % LARGEST_ALIGNMENT;
    }
    for (size_t i = 0; i < count; i++) {
        const Parameter *parameter = &interface->parameters.items[i];
        const Argument *argument = &arguments[i];
        if (argument->kind == ARGUMENT_BUFFER) {
            placed.buffers[i] = allocate_buffer(parameter, argument, i);
            placed.addresses[i] = placed.buffers[i]->base + argument->offset * parameter->element_bytes;
        } else {
            placed.addresses[i] = argument->kind == ARGUMENT_SAME ? placed.addresses[argument->same]
                                                                  : bits_of(argument->number, parameter->type);
        }
        char *place = place_of(&placed, parameter);
        if (place)
            memcpy(place, &placed.addresses[i], parameter->type.bits / 8);
    }
    return placed;
}

double seeded_fraction(uint64_t key)
{
    key = (key + 1) * UINT64_C(0x9E3779B97F4A7C15); /* SplitMix64 */
    key = (key ^ key >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    key = (key ^ key >> 27) * UINT64_C(0x94D049BB133111EB);
    return (double)((key ^ key >> 31) >> 11) / 0x1p53;
}

/* `position` counts scalars from the pointer. In a struct that holds integers, the range is theirs alone. */
static double value_at(const Parameter *parameter, const Argument *argument, NumberType type, int64_t position,
                       uint64_t key)
{
    const double fraction = seeded_fraction(key + (uint64_t)position);
    const bool has_range = argument->has_range;
    if (type.kind == NUMBER_BITS)
        return floor(2 * fraction);
    if (number_is_float(type))
        return has_range && !parameter->holds_integers ? argument->low + fraction * (argument->high - argument->low)
                                                       : 2 * fraction - 1;
    if (argument->step)
        return (double)position * (double)argument->step;
    return has_range ? floor(argument->low + fraction * (argument->high - argument->low + 1))
                     : floor(fraction * (LARGEST_DEFAULT_INTEGER + 1));
}

void arguments_fill(const PlacedArguments *placed, size_t index, uint64_t first, uint64_t end)
{
    const Parameter *parameter = &placed->interface->parameters.items[index];
    const Argument *argument = &placed->arguments[index];
    const uint64_t key = placed->seed << 48 ^ (uint64_t)index << 36;
    for (uint64_t element = first; element < end; element++) {
        char *bytes = address_to_pointer(placed->buffers[index]->base + element * parameter->element_bytes);
        int64_t position = (int64_t)(element - argument->offset) * (int64_t)parameter->members.count;
        memset(bytes, 0, parameter->element_bytes);
        VEC_FOR (member, parameter->members) {
            const uint64_t bits = member.pointer >= 0
                                      ? placed->addresses[member.pointer]
                                      : bits_of(value_at(parameter, argument, member.type, position, key), member.type);
            memcpy(bytes + member.offset, &bits, member.type.bits / 8);
            position++;
        }
    }
}

void arguments_free(const PlacedArguments *placed)
{
    for (size_t i = 0; i < placed->interface->parameters.count; i++)
        if (placed->buffers[i])
            space_free(placed->buffers[i]);
}
