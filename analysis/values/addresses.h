/* Shared addresses that a kernel holds as integers, as inline PTX takes them.
 *
 * A stage or a layout moves an array. Code that only adds offsets to an address follows it anywhere. Code that looks at
 * the low bits, as an XOR swizzle does, follows it only by multiples of some power of two. */
#pragma once

#include "analysis/values/facts.h"

typedef struct {
    bool can_move;
    int64_t alignment;     /* that the array must keep when it moves */
    ConstantSet constants; /* that this rests on */
} AddressUse;

AddressUse address_use(const Facts *facts, const Variable *shared);
/* True if the value moves with the shared object that it stems from, unlike a distance or the low bits of an address.
 */
bool is_shared_address(const Facts *facts, const Term *term);
