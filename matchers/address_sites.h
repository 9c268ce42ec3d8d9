/* Address sites: for each access to a shared object, the text whose value is its whole address and nothing else. A
 * swizzle of addresses is applied there, and so needs no subscripts. */
#pragma once

#include "analysis/values/enumerate.h"
#include "matchers/match.h"

/* What a loop around a site adds to its address, for each unit of its counter. No result depends on it. */
typedef struct {
    const Variable *counter;
    int64_t bytes;
} CounterStep;

typedef struct {
    const Stmt *access;
    const Stmt *stmt; /* that holds the text: the access, or the assignment that passes its address to a helper */
    Span span;
    bool is_object; /* the text is the element, and not its address */
    VEC(CounterStep) steps;
    ConstantSet constants;
} AddressSite;

typedef VEC(AddressSite) AddressSites;

/* The site of an access that names its element in place; false if it has none, or may cross a 16-byte chunk. */
bool match_element_site(const Subject *subject, const Access *access, AddressSite *site);
/* Returns NULL if every access has a site and stays within one 16-byte chunk, else why not. */
const Reason *match_address_sites(const Subject *subject, const Variable *object, Shape shape, AddressSites *sites);
