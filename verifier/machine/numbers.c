#include "verifier/machine/numbers.h"

#include <fenv.h>
#include <math.h>

static int fraction_bits(NumberType type)
{
    return type.kind == NUMBER_BFLOAT ? 7 : 10;
}

static int exponent_bias(NumberType type)
{
    return type.kind == NUMBER_BFLOAT ? 127 : 15;
}

/* Takes the exponent and the fraction for those of a finite number. ldexp would double the time of a matrix product. */
static double unpack_finite(uint64_t bits, unsigned width, int fraction_width, int bias)
{
    const int exponent = (int)(number_truncate(bits, width - 1) >> fraction_width);
    const uint64_t digits = number_truncate(bits, (unsigned)fraction_width) | (uint64_t)(exponent > 0)
                                                                                  << fraction_width;
    const union {
        uint64_t bits;
        double value;
    } scale = {(bits >> (width - 1)) << 63 | (uint64_t)(1023 + (exponent ? exponent : 1) - bias - fraction_width)
                                                 << 52};
    return (double)(int64_t)digits * scale.value;
}

static double unpack_short(uint64_t bits, NumberType type)
{
    const uint64_t infinity = (uint64_t)(2 * exponent_bias(type) + 1) << fraction_bits(type);
    if ((bits & infinity) == infinity)
        return copysign((bits & 0x7FFF) == infinity ? INFINITY : NAN, bits & 0x8000 ? -1 : 1);
    return unpack_finite(bits, 16, fraction_bits(type), exponent_bias(type));
}

static double unpack_byte(uint8_t bits, NumberKind kind)
{
    if (kind == NUMBER_E5M2)
        return unpack_short((uint64_t)bits << 8, (NumberType){NUMBER_FLOAT, 16, 1});
    if (kind == NUMBER_E4M3)
        return (bits & 0x7F) == 0x7F ? NAN : unpack_finite(bits, 8, 3, 7);
    if (bits == 0x80)
        return NAN;
    return kind == NUMBER_E4M3_FNUZ ? unpack_finite(bits, 8, 3, 8) : unpack_finite(bits, 8, 2, 16);
}

static uint64_t pack_short(double value, NumberType type)
{
    const int fraction_width = fraction_bits(type), bias = exponent_bias(type);
    const uint64_t sign = signbit(value) ? 0x8000 : 0, infinity = (uint64_t)(2 * bias + 1) << fraction_width;
    if (isinf(value))
        return sign | infinity;
    const int exponent = value == 0 || ilogb(value) < 1 - bias ? 1 - bias : ilogb(value);
    /* The leading one, and any carry out of rounding, add themselves to the exponent field. */
    const uint64_t bits = ((uint64_t)(exponent + bias - 1) << fraction_width) +
                          (uint64_t)fabs(nearbyint(ldexp(value, fraction_width - exponent)));
    if (bits < infinity)
        return sign | bits;
    const int mode = fegetround();
    return sign | (mode == FE_TONEAREST || mode == (sign ? FE_DOWNWARD : FE_UPWARD) ? infinity : infinity - 1);
}

double number_unpack(uint64_t bits, NumberType type)
{
    if (type.bits == 16)
        return unpack_short(bits, type);
    if (type.bits == 8)
        return unpack_byte((uint8_t)bits, type.kind);
    if (type.kind == NUMBER_TF32)
        bits &= ~UINT64_C(0x1FFF);
    const union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    const union {
        uint64_t bits;
        double value;
    } full = {bits};
    return type.bits == 32 ? single.value : full.value;
}

uint64_t number_pack(double value, NumberType type)
{
    if (isnan(value))
        return (UINT64_C(1) << (type.bits - 1)) - 1;
    if (type.bits == 16)
        return pack_short(value, type);
    const union {
        float value;
        uint32_t bits;
    } single = {(float)value};
    const union {
        double value;
        uint64_t bits;
    } full = {value};
    return type.bits == 32 ? single.bits : full.bits;
}
