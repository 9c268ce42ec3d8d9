/* The formats that numbers have in a GPU's registers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    NUMBER_BITS,
    NUMBER_UNSIGNED,
    NUMBER_SIGNED,
    NUMBER_FLOAT,
    NUMBER_BFLOAT,
    /* Only the inputs of a matrix product have these. CDNA3's 8-bit floats have no negative zero, and another bias. */
    NUMBER_TF32,
    NUMBER_E4M3,
    NUMBER_E5M2,
    NUMBER_E4M3_FNUZ,
    NUMBER_E5M2_FNUZ,
} NumberKind;

typedef struct {
    NumberKind kind;
    unsigned bits;  /* of one lane; zero for no type */
    unsigned lanes; /* 2 for f16x2 */
} NumberType;

static inline uint64_t number_truncate(uint64_t value, unsigned bits)
{
    return bits >= 64 ? value : value & ((UINT64_C(1) << bits) - 1);
}

/* The value as its type reads it: sign-extended if that is signed, else with the unused bits cleared. */
static inline uint64_t number_extend(uint64_t value, NumberType type)
{
    const unsigned bits = type.bits * type.lanes;
    if (bits == 0 || bits >= 64)
        return value;
    value = number_truncate(value, bits);
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return type.kind == NUMBER_SIGNED ? (value ^ sign) - sign : value;
}

/* One lane of a floating-point type, to and from a double. Packing uses the current rounding mode. */
double number_unpack(uint64_t bits, NumberType type);
uint64_t number_pack(double value, NumberType type);

static inline bool number_is_float(NumberType type)
{
    return type.kind >= NUMBER_FLOAT;
}
