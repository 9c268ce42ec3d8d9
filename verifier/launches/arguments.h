/* A kernel's arguments as --arg spells them, and the memory that they stand for. */
#pragma once

#include "verifier/jit/interface.h"

typedef enum { ARGUMENT_NUMBER, ARGUMENT_BUFFER, ARGUMENT_SAME } ArgumentKind;

typedef struct {
    ArgumentKind kind;
    double number;
    uint64_t count, offset; /* in elements: the pointer is `offset` past the start of the allocation */
    uint64_t skew;          /* the allocation starts so many bytes past an aligned address */
    bool has_range;         /* or else it has the default */
    double low, high;
    uint64_t step; /* not zero for a ramp: integers that rise by this much from zero */
    size_t same;   /* the index of a buffer */
} Argument;

typedef VEC(Argument) Arguments;

typedef enum { ARGUMENT_READ, ARGUMENT_IS_EXPRESSION, ARGUMENT_IS_MALFORMED } ArgumentReading;

/* Reads words[index], which may refer to the others. Anything but a buffer, a ramp, same:N or a number is C++. */
ArgumentReading argument_read(Strings words, size_t index, Argument *argument);
const char *argument_print(Arena *arena, const Argument *argument);

/* One launch's arguments in memory. */
typedef struct {
    const KernelInterface *interface;
    const Argument *arguments;
    uint64_t seed;
    DeviceObject **buffers; /* NULL for a number, or for another's buffer */
    uint64_t *addresses;    /* of the pointers */
    void **values;          /* as a launch passes them */
} PlacedArguments;

/* Allocates the buffers and leaves them unfilled. There is one argument of the right kind for each parameter. */
PlacedArguments arguments_place(Arena *arena, const KernelInterface *interface, const Argument *arguments,
                                uint64_t seed);
/* Fills the buffer's elements from `first` to before `end`, counted from the start of its allocation. A value depends
 * only on the seed and on its distance from the pointer, so a buffer keeps its values when it is cut to size. */
void arguments_fill(const PlacedArguments *placed, size_t index, uint64_t first, uint64_t end);
void arguments_free(const PlacedArguments *placed);

/* A number in [0, 1) that follows from the key alone. */
double seeded_fraction(uint64_t key);
