/* Register staging: values that reach their store through a local array, or through a variable that the iteration
 * before loaded.
 *
 *   for (i...) r[i] = g[at + 32 * i];         float r = g[t];
 *   for (j...) s[t + 32 * j] = r[j];          for (k...) { s[t] = r;  ...  if (k + T < n) r = g[k + T + t]; }
 *
 * The source is restated where the store is: g[at + 32 * j], and g[k + t]. That holds for any named constants. */
#pragma once

#include "matchers/copy.h"

typedef struct {
    const Stmt *store;
    const Stmt *loop;    /* in whose iterations `value` is loaded; NULL if it is stored in the same one */
    const Term *value;   /* what is put in the array, or left for the next iteration */
    const Term *first;   /* what the first iteration stores; NULL for an array */
    const Term *counter; /* that the array is filled at */
    const Term *index;   /* that it is read at */
    Variables variables; /* the array and those filled beside it, or the one variable */
} StagedValue;

/* False if the stored value does not come through a staging variable. */
bool find_staging(const Subject *subject, const Stmt *store, StagedValue *staging);
/* `value` and `first` are what the staging's terms of those names choose. NULL if they cannot be restated. */
const Choice *staging_restate(const Subject *subject, const StagedValue *staging, const Choice *value,
                              const Choice *first);
