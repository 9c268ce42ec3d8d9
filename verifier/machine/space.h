/* The device's address space.
 *
 * Every object has a slot of its own at a fixed address, far from its neighbours. So finding an address's object is
 * a shift, an overrun is caught to the byte, and both programs of a comparison see the same pointers. Shared memory
 * lies below 2 GiB, because device code keeps shared addresses in 32 bits. Objects get the alignment that is
 * asked for and no more. */
#pragma once

#include "verifier/machine/machine.h"

typedef enum {
    OBJECT_SHARED,
    OBJECT_DEVICE,   /* from the allocator */
    OBJECT_MANAGED,  /* the host may write it unseen */
    OBJECT_PINNED,   /* host memory that kernels may use */
    OBJECT_VARIABLE, /* a named global variable */
    OBJECT_CONSTANT, /* a named variable in constant memory */
    OBJECT_LITERAL,  /* the compiler's own strings and tables */
} ObjectKind;

typedef struct ShadowPage ShadowPage;

typedef struct {
    uint64_t base, size;
    uint64_t declared_alignment; /* where it was given more than that; else zero */
    ObjectKind kind;
    bool freed;
    bool is_temporary; /* the runtime header's own: it is not compared, and gives its slot back */
    const char *name;
    ShadowPage **shadow;
    uint64_t changed_low, changed_high; /* addresses written since the last comparison */
} DeviceObject;

typedef VEC(DeviceObject *) DeviceObjects;

#define SHARED_WINDOW_BASE UINT64_C(0x10000000)
#define GLOBAL_WINDOW_BASE UINT64_C(0x200000000000)
enum {
    SHARED_SLOT_BITS = 19,
    SHARED_SLOTS = 3500,
    MAX_SHARED_OBJECT_BYTES = 320 << 10,
    GLOBAL_SLOT_BITS = 24,
    GLOBAL_SLOTS = 1 << 20,
};

extern DeviceObject *shared_slots[SHARED_SLOTS], *global_slots[GLOBAL_SLOTS];

/* The object whose slot holds the address, which may still be out of its bounds; or NULL. */
static inline DeviceObject *space_find(uint64_t address)
{
    uint64_t slot = (address - SHARED_WINDOW_BASE) >> SHARED_SLOT_BITS;
    if (slot < SHARED_SLOTS)
        return shared_slots[slot];
    slot = (address - GLOBAL_WINDOW_BASE) >> GLOBAL_SLOT_BITS;
    return slot < GLOBAL_SLOTS ? global_slots[slot] : NULL;
}

static inline bool space_holds(const DeviceObject *object, uint64_t address, uint64_t size)
{
    return address - object->base <= object->size && size <= object->size - (address - object->base);
}

/* Returns NULL if there is no room. */
DeviceObject *space_allocate(ObjectKind kind, uint64_t size, uint64_t alignment, const char *name);
/* A freed object keeps its slot, with no bytes, so that a later use is reported. */
void space_free(DeviceObject *object);

void space_mark_changed(DeviceObject *object, uint64_t address, uint64_t size);
/* The objects with a changed range, valid until space_forget_changes. Managed memory always counts as changed. */
DeviceObjects space_changes(void);
void space_forget_changes(void);
