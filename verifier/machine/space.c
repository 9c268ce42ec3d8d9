#include "verifier/machine/space.h"

#include <string.h>
#include <sys/mman.h>

enum {
    SHARED_MARGIN = 128 << 10,
    GLOBAL_MARGIN = 4 << 20,
    FRESH_DEVICE_BYTE = 0xCB,
    /* Larger allocations start as zeros, which cost no memory until they are used. */
    MAX_PATTERN_BYTES = 64 << 20,
};

/* Allocations, variables and literals are numbered apart: a string added by a rewrite must not move a buffer. */
typedef struct {
    uint64_t next, end;
} Zone;

static Zone allocation_zone = {0, GLOBAL_SLOTS - 65536};
static Zone variable_zone = {GLOBAL_SLOTS - 65536, GLOBAL_SLOTS - 32768};
static Zone literal_zone = {GLOBAL_SLOTS - 32768, GLOBAL_SLOTS};
static Zone shared_zone = {0, SHARED_SLOTS};

DeviceObject *shared_slots[SHARED_SLOTS], *global_slots[GLOBAL_SLOTS];
static DeviceObjects changed, managed;

static Zone *zone_of(ObjectKind kind)
{
    switch (kind) {
    case OBJECT_SHARED:
        return &shared_zone;
    case OBJECT_VARIABLE:
    case OBJECT_CONSTANT:
        return &variable_zone;
    case OBJECT_LITERAL:
        return &literal_zone;
    default:
        return &allocation_zone;
    }
}

static bool map_at(uint64_t address, uint64_t size)
{
    void *wanted = address_to_pointer(address);
    void *got = mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (got != MAP_FAILED && got != wanted)
        machine_give_up("the address range at %p, needed for device memory, is in use", wanted);
    return got == wanted;
}

DeviceObject *space_allocate(ObjectKind kind, uint64_t size, uint64_t alignment, const char *name)
{
    const bool shared = kind == OBJECT_SHARED;
    const unsigned slot_bits = shared ? SHARED_SLOT_BITS : GLOBAL_SLOT_BITS;
    const uint64_t margin = shared ? SHARED_MARGIN : GLOBAL_MARGIN;
    Zone *zone = zone_of(kind);
    if (size >> slot_bits >= zone->end - zone->next || (shared && size > MAX_SHARED_OBJECT_BYTES))
        return NULL;
    const uint64_t slots = shared ? 1 : ((size + alignment + 2 * margin) >> slot_bits) + 1;
    const uint64_t start = (shared ? SHARED_WINDOW_BASE : GLOBAL_WINDOW_BASE) + (zone->next << slot_bits) + margin;
    /* Dynamic shared memory grows to whatever a launch asks for. */
    const uint64_t room = shared ? MAX_SHARED_OBJECT_BYTES : size;
    if (slots > zone->end - zone->next || !map_at(start, room + alignment + 64))
        return NULL;

    DeviceObject *object = ARENA_NEW(&machine_arena, DeviceObject);
    *object = (DeviceObject){.base = start + alignment, .size = size, .kind = kind, .name = name};
    for (uint64_t i = 0; i < slots; i++)
        (shared ? shared_slots : global_slots)[zone->next++] = object;
    if (kind == OBJECT_DEVICE && size <= MAX_PATTERN_BYTES)
        memset(address_to_pointer(object->base), FRESH_DEVICE_BYTE, size);
    if (kind == OBJECT_MANAGED)
        VEC_PUSH(&machine_arena, managed, object);
    return object;
}

void space_free(DeviceObject *object)
{
    const uint64_t start = object->base & ~(uint64_t)(GLOBAL_MARGIN - 1);
    munmap(address_to_pointer(start), object->base - start + object->size + 64);
    object->size = 0;
    object->freed = true;
    Zone *zone = &allocation_zone;
    while (zone->next && global_slots[zone->next - 1]->freed && global_slots[zone->next - 1]->is_temporary)
        global_slots[--zone->next] = NULL;
}

void space_mark_changed(DeviceObject *object, uint64_t address, uint64_t size)
{
    if (object->is_temporary)
        return;
    if (object->changed_high == 0) {
        VEC_PUSH(&machine_arena, changed, object);
        object->changed_low = address;
    }
    if (address < object->changed_low)
        object->changed_low = address;
    if (address + size > object->changed_high)
        object->changed_high = address + size;
}

DeviceObjects space_changes(void)
{
    VEC_FOR (object, managed)
        if (!object->freed)
            space_mark_changed(object, object->base, object->size);
    return changed;
}

void space_forget_changes(void)
{
    VEC_FOR (object, changed)
        object->changed_low = object->changed_high = 0;
    changed.count = 0;
}
