/* Aliasing: can two accesses touch the same object? Indices are not looked at, and doubt means yes. */
#pragma once

#include "analysis/values/facts.h"

typedef struct {
    const Kernel *kernel;
    bool parameters_are_distinct; /* --assume-no-alias, or nvcc's -restrict */
} Aliasing;

bool may_alias_in_global(const Aliasing *aliasing, const Access *a, const Access *b);
/* True if each access goes through a pointer parameter of its own, so that a run-time test can tell them apart. */
bool are_through_two_parameters(const Access *a, const Access *b);
/* The pointer that the access is an offset from, as the kernel spells it: a parameter, or a field of one. Else NULL. */
const char *access_argument(Arena *arena, const Access *access);
/* As are_through_two_parameters, for any two such pointers. */
bool are_through_two_arguments(Arena *arena, const Access *a, const Access *b);
bool may_alias_in_shared(const Access *a, const Access *b);
/* True for the same variable, or two views of dynamic shared memory. */
bool same_shared_object(const Variable *a, const Variable *b);
bool access_may_touch(const Access *access, const Variable *shared);
/* Atomics and volatile accesses can carry a signal about any other memory. */
bool access_may_signal(const Access *access);
/* The same, and the thread sees a result: not a volatile store, or an atomic whose old value is unused. */
bool access_may_learn(const Access *access);
