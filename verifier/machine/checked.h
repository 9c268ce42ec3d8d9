/* Checked memory accesses: what compiled device code calls in place of its loads and stores.
 *
 * Each checks alignment, bounds and ordering. An access that is out of bounds is reported and then goes to scratch
 * memory, so that one run finds more than one fault. A thread's own stack is not checked. */
#pragma once

#include "verifier/machine/space.h"

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_OTHER } AccessKind;

/* If it is set, it is told of each access within an object before that is made. */
extern void (*checked_observer)(const DeviceObject *object, uint64_t address, uint64_t size, AccessKind kind,
                                SiteId site);

/* Returns where to read from. */
const void *checked_load(uint64_t address, uint64_t size, uint64_t alignment, uint64_t site);
void checked_store(uint64_t address, const void *value, uint64_t size, uint64_t alignment, uint64_t site);
void checked_move(uint64_t to, uint64_t from, uint64_t size, uint64_t to_alignment, uint64_t from_alignment,
                  uint64_t site);
void checked_fill(uint64_t address, uint64_t byte, uint64_t size, uint64_t alignment, uint64_t site);

typedef enum { RELAXED_READ = 1, RELAXED_WRITE = 2, RELAXED_UPDATE = RELAXED_READ | RELAXED_WRITE } RelaxedUse;

/* For an atomic or volatile access: lets the other threads run first, and returns where to make it. */
void *checked_relaxed(uint64_t address, uint64_t size, uint64_t use, uint64_t site);

/* The object that holds all of the bytes; else NULL, after a report in which `verb` names the access. */
DeviceObject *checked_object(uint64_t address, uint64_t size, uint64_t alignment, SiteId site, const char *verb);
