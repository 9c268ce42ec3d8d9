/* Aliasing: can two accesses touch the same object? Indices are not looked at, and doubt means yes. */
#pragma once

#include "analysis/values/facts.h"

typedef struct {
    const Kernel *kernel;
    bool parameters_are_distinct; /* --assume-no-alias, or nvcc's -restrict */
    bool trust_launches;          /* all launches are visible, so what they pass is proof */
    /* The other instantiations. They run the same text, so their launches must keep the pointers apart too. */
    VEC(const Kernel *) siblings;
} Aliasing;

bool may_alias_in_global(const Aliasing *aliasing, const Access *a, const Access *b);
/* True if every visible launch, of every instantiation, passes different allocations for the two parameters. */
bool launched_apart(const Aliasing *aliasing, const Variable *a, const Variable *b);
/* True if each access goes through one pointer parameter, and no launch is known to pass one allocation for both. */
bool launch_can_tell_apart(const Kernel *kernel, const Access *a, const Access *b);
bool may_alias_in_shared(const Access *a, const Access *b);
/* True for the same variable, or two views of dynamic shared memory. */
bool same_shared_object(const Variable *a, const Variable *b);
bool access_may_touch(const Access *access, const Variable *shared);
/* Atomics and volatile accesses can carry a signal about any other memory. */
bool access_may_signal(const Access *access);
