/* The name index: what each name in the user's files resolves to. Two parses' indices show whether an edit changed
 * the meaning of any text. It holds nothing of libclang's. */
#pragma once

#include "core/support/source.h"

#include <stdint.h>

typedef enum { ENTITY_VARIABLE, ENTITY_CONSTANT, ENTITY_FIELD, ENTITY_FUNCTION, ENTITY_OTHER } EntityKind;

/* Something declared. All instantiations of a template's text share one. */
typedef struct Entity {
    unsigned id; /* index in NameIndex.entities */
    EntityKind kind;
    const char *name;
    Span name_span;     /* no file unless it is the user's; exact unless it is in a macro */
    const char *header; /* otherwise "path:offset"; NULL for one of copylift's runtime */
    /* Of a function defined in the user's files: all of its text. Of a local that has a statement to itself: that. */
    Span span;
    Span scope;                    /* of a local: the block, loop or other statement that declares it */
    const struct Entity *function; /* the outermost one around a local declaration or a parameter; else NULL */
    bool is_device_code;           /* a __global__ or __device__ function */
    bool is_shared;
    bool may_hide_field;  /* a field of a class with bases */
    bool warns_if_unused; /* a local variable or alias, a parameter, or anything with internal linkage */
    bool is_read;         /* named other than as the target of an assignment */
} Entity;

/* One name, declaration or computed constant in device code, or outside any function. Instantiations that agree
 * share one. */
typedef struct {
    enum { USE_NAME, USE_DECLARATION, USE_CONSTANT } role;
    const char *name;
    Span place;           /* empty; the name's start, or that of the macro use whose body holds it */
    const Entity *entity; /* NULL for a constant: a sizeof, or a literal that a macro gave */
    /* With arrays and pointers alike, and without extents, since stages and layouts change those. NULL if it is one of
     * the runtime's, or does not matter. */
    const char *type;
    uint64_t value;         /* of a constant or a named one, or a hash of it */
    bool is_line_number;    /* a constant that __LINE__ seems to have given */
    const Entity *function; /* the outermost one around it */
    const Entity *assigns;  /* the variable that its statement declares or assigns; may be NULL */
    Spans contexts;         /* the expressions around it, and last its declarator if it has one, innermost first */
} NameUse;

typedef struct {
    VEC(Entity *) entities;
    VEC(NameUse) uses;
    Spans skipped; /* what the preprocessor left out of the user's files */
} NameIndex;
