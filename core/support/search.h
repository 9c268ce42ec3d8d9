/* Binary search. */
#pragma once

#include <stddef.h>

/* The index of the first item of a vector for which `is_before` is false; the count if there is none. `is_before` is an
 * expression over `name`, a pointer to an item, and the items for which it is true must all come first. */
#define VEC_PARTITION_POINT(name, vec, is_before)                                                                      \
    __extension__({                                                                                                    \
        size_t name##_low = 0, name##_high = (vec).count;                                                              \
        while (name##_low < name##_high) {                                                                             \
            const size_t name##_middle = name##_low + (name##_high - name##_low) / 2;                                  \
            const __typeof__((vec).items) name = (vec).items + name##_middle;                                          \
            if (is_before)                                                                                             \
                name##_low = name##_middle + 1;                                                                        \
            else                                                                                                       \
                name##_high = name##_middle;                                                                           \
        }                                                                                                              \
        name##_low;                                                                                                    \
    })
