/* Prints a second entry point. The kernel's body becomes a device function template, and the original entry keeps its
 * name, its signature and the shared memory that it needs. Only launches that are edited use the new one. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* For stages in dynamic shared memory: each launch tests its size and picks an entry. `stages` names the count. */
void entry_add_staged(Emitter *e, const char *stages, Editor *elsewhere);

/* ---- Parts of any second entry point ---- */

/* The kernel's name with a suffix, free in the whole unit. */
const char *entry_claim_name(const Emitter *e, Names *names, const char *suffix);
/* Turns the kernel into its body, with more template parameters around its own, and more parameters, each with its
 * comma, before them. */
void entry_make_body(Emitter *e, const char *name, const Code *first_types, const Code *last_types,
                     const Code *parameters);
/* A kernel with the original's attributes and parameters, after `parameters`, that passes all on to `body`. */
const Code *entry_definition(const Emitter *e, const char *name, const Code *parameters, const Code *body,
                             const Code *arguments);
/* `name` with the kernel's template arguments, and its arguments; `first` goes before either, and may be empty. */
const Code *entry_instance(const Emitter *e, const char *name, const Code *first);
const Code *entry_arguments(const Emitter *e, const Code *first);
/* Puts the definitions after the kernel. */
void entry_append(Emitter *e, Codes definitions);
/* The test that raises an entry's limit on dynamic shared memory, if the device has the room. */
const Code *entry_allow_shared(const Emitter *e, const Code *entry, const Code *bytes);
/* Makes one launch take the entry of that name, with more shared memory, where the stages fit. */
void entry_pick_staged(const Emitter *e, const Launch *launch, const char *staged, Editor *elsewhere);
