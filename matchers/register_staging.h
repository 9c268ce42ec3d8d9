/* Relays: values that reach their store through a local array, or through a variable that the trip before loaded.
 *
 *   for (i...) r[i] = g[at + 32 * i];         float r = g[t];
 *   for (j...) s[t + 32 * j] = r[j];          for (k...) { s[t] = r;  ...  if (k + T < n) r = g[k + T + t]; }
 *
 * The source is restated where the store is: g[at + 32 * j], and g[k + t]. That holds for any named constants. */
#pragma once

#include "matchers/copy.h"

typedef struct {
    const Stmt *store;
    const Stmt *loop;    /* in whose trips `value` is loaded; NULL if it is stored in the same one */
    const Term *value;   /* what is put in the array, or left for the next trip */
    const Term *first;   /* what the first trip stores; NULL for an array */
    const Term *counter; /* that the array is filled at */
    const Term *index;   /* that it is read at */
    Variables variables; /* the array and those filled beside it, or the one variable */
} Relay;

/* False if the stored value does not come by a relay. */
bool find_relay(const Subject *subject, const Stmt *store, Relay *relay);
/* `value` and `first` are what the relay's terms of those names choose. NULL if they cannot be restated. */
const Choice *relay_restate(const Subject *subject, const Relay *relay, const Choice *value, const Choice *first);
