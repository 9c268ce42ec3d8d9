#include "verifier/machine/shadow.h"

#include "verifier/machine/conflicts.h"
#include "verifier/machine/inflight.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE_BYTES = 64,
    WORD_BYTES = 4,
    POOL_ALIGNMENT = 16,
    FRESH_SHARED_BYTE = 0xFF, /* a NaN in every floating-point type */
};

#define POOL_BYTES (UINT64_C(16) << 30)
/* Past this much shadow in one block, plain accesses to further global memory go untracked. */
#define GLOBAL_TRACKING_BUDGET (UINT64_C(256) << 20)

/* One warp's reads of a cell, beyond the two that the cell holds itself. */
typedef struct {
    uint32_t next; /* a pool reference */
    uint32_t warp, lanes;
    ShadowAccess reads[WARP_LANES];
} WarpReads;

/* Where only block barriers order threads, two readers from different threads stand for all: any writer differs from
 * one of them. */
typedef struct {
    ShadowAccess write, reads[2];
    uint32_t more_reads;                               /* a pool reference to a list of WarpReads */
    uint32_t copies_reading : 20, copies_writing : 11; /* in flight */
    uint32_t write_replaced_read : 1; /* its writer had just read another value, so nobody may repeat the write */
} Cell;

/* A page has one cell per word until something touches part of a word, and one per byte from then on. */
struct ShadowPage {
    ShadowPage **slot, *next;
    unsigned cell_shift;
    Cell *cells;
};

static char *pool;
static uint64_t pool_used;
static ShadowPage *pages;
static bool keep_all_readers, overflowed;
static size_t repeat_count;

static void *pool_take(size_t bytes)
{
    if (pool_used + bytes > POOL_BYTES)
        machine_give_up("one block touches too much memory to track");
    void *memory = pool + pool_used;
    pool_used += (bytes + POOL_ALIGNMENT - 1) / POOL_ALIGNMENT * POOL_ALIGNMENT;
    return memory;
}

static WarpReads *warp_reads_at(uint32_t reference)
{
    return reference ? (WarpReads *)(pool + (uint64_t)reference * POOL_ALIGNMENT) : NULL;
}

static WarpReads *add_warp_reads(Cell *cell, uint32_t warp)
{
    WarpReads *node = pool_take(sizeof *node);
    node->next = cell->more_reads;
    node->warp = warp;
    node->lanes = 0;
    cell->more_reads = (uint32_t)(((char *)node - pool) / POOL_ALIGNMENT);
    return node;
}

void shadow_begin_block(bool partial_sync)
{
    if (!pool) {
        pool = mmap(NULL, POOL_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (pool == MAP_FAILED)
            machine_give_up("cannot reserve address space for shadow memory");
    }
    for (; pages; pages = pages->next)
        *pages->slot = NULL;
    pool_used = POOL_ALIGNMENT;
    keep_all_readers = partial_sync;
    repeat_count = 0;
}

bool shadow_take_overflow(void)
{
    const bool result = overflowed;
    overflowed = false;
    return result;
}

static uint64_t page_index(const DeviceObject *object, uint64_t address)
{
    return address / PAGE_BYTES - object->base / PAGE_BYTES;
}

static ShadowPage *create_page(DeviceObject *object, uint64_t address, bool required)
{
    const bool shared = object->kind == OBJECT_SHARED;
    if (!shared && !required && pool_used > GLOBAL_TRACKING_BUDGET) {
        overflowed = true;
        return NULL;
    }
    /* Dynamic shared memory changes its size from launch to launch. */
    const uint64_t capacity = shared ? MAX_SHARED_OBJECT_BYTES : object->size;
    if (!object->shadow)
        object->shadow = (ShadowPage **)calloc(capacity / PAGE_BYTES + 2, sizeof(ShadowPage *));
    if (!object->shadow)
        machine_give_up("out of memory");

    ShadowPage *page = pool_take(sizeof *page);
    *page = (ShadowPage){.slot = &object->shadow[page_index(object, address)], .next = pages, .cell_shift = 2};
    page->cells = pool_take(PAGE_BYTES / WORD_BYTES * sizeof(Cell));
    memset(page->cells, 0, PAGE_BYTES / WORD_BYTES * sizeof(Cell));
    pages = *page->slot = page;
    if (shared)
        memset(address_to_pointer(address / PAGE_BYTES * PAGE_BYTES), FRESH_SHARED_BYTE, PAGE_BYTES);
    return page;
}

static void split_page(ShadowPage *page)
{
    Cell *cells = pool_take(PAGE_BYTES * sizeof(Cell));
    for (unsigned i = 0; i < PAGE_BYTES; i++) {
        const Cell *word = &page->cells[i / WORD_BYTES];
        cells[i] = *word;
        cells[i].more_reads = 0;
        for (const WarpReads *from = warp_reads_at(word->more_reads); from; from = warp_reads_at(from->next)) {
            WarpReads *to = add_warp_reads(&cells[i], from->warp);
            to->lanes = from->lanes;
            memcpy(to->reads, from->reads, sizeof to->reads);
        }
    }
    page->cells = cells;
    page->cell_shift = 0;
}

/* What a visitor needs to know about the access that is being made. */
typedef struct {
    DeviceObject *object;
    ShadowAccess access;
    const char *value; /* the bytes to be stored at `start`, or NULL */
    uint64_t start;
} Visit;

typedef void CellVisitor(Cell *cell, uint64_t address, unsigned bytes, const Visit *visit);

/* Always inlined, so that each caller gets a loop with its visitor in it. */
static inline __attribute__((always_inline)) void visit_cells(const Visit *visit, uint64_t size, bool required,
                                                              CellVisitor *visitor)
{
    DeviceObject *object = visit->object;
    uint64_t address = visit->start;
    const uint64_t end = address + size;
    while (address < end) {
        const uint64_t page_end = (address | (PAGE_BYTES - 1)) + 1;
        const uint64_t stop = end < page_end ? end : page_end;
        ShadowPage *page = object->shadow ? object->shadow[page_index(object, address)] : NULL;
        if (!page)
            page = create_page(object, address, required);
        if (page && page->cell_shift && (address | stop) % WORD_BYTES)
            split_page(page);
        for (; page && address < stop; address += 1U << page->cell_shift)
            visitor(&page->cells[address % PAGE_BYTES >> page->cell_shift], address, 1U << page->cell_shift, visit);
        address = stop;
    }
}

static inline bool precedes(ShadowAccess access)
{
    return order_precedes(access.agent, access.time);
}

static inline bool conflicts(ShadowAccess earlier, ShadowAccess access)
{
    return !precedes(earlier) && !(earlier.relaxed && access.relaxed);
}

static void record_further_read(Cell *cell, ShadowAccess access)
{
    const uint32_t warp = access.agent / WARP_LANES, lane = access.agent % WARP_LANES;
    WarpReads *node = warp_reads_at(cell->more_reads);
    while (node && node->warp != warp)
        node = warp_reads_at(node->next);
    if (!node)
        node = add_warp_reads(cell, warp);
    node->lanes |= 1U << lane;
    node->reads[lane] = access;
}

/* A read replaces one that precedes it: whatever follows the new one follows the old one too. */
static inline void record_read(Cell *cell, ShadowAccess access, const DeviceObject *object)
{
    if (precedes(cell->reads[0]))
        cell->reads[0] = access;
    else if (precedes(cell->reads[1]))
        cell->reads[1] = access;
    else if ((keep_all_readers && object->kind == OBJECT_SHARED) || access.agent >= FIRST_WAVE_CHANNEL)
        record_further_read(cell, access);
}

static void check_reads(const Cell *cell, uint64_t address, const Visit *visit)
{
    for (unsigned i = 0; i < COUNT_OF(cell->reads); i++)
        if (conflicts(cell->reads[i], visit->access))
            conflict_report(visit->object, address, visit->access, true, cell->reads[i], false);
    for (const WarpReads *node = warp_reads_at(cell->more_reads); node; node = warp_reads_at(node->next)) {
        for (uint32_t lanes = node->lanes; lanes; lanes &= lanes - 1) {
            const ShadowAccess read = node->reads[__builtin_ctz(lanes)];
            if (conflicts(read, visit->access))
                conflict_report(visit->object, address, visit->access, true, read, false);
        }
    }
    if (cell->copies_reading)
        conflict_report_source_in_flight(visit->object, address, visit->access.site);
}

static void forget_reads(Cell *cell)
{
    cell->reads[0] = cell->reads[1] = (ShadowAccess){0};
    for (WarpReads *node = warp_reads_at(cell->more_reads); node; node = warp_reads_at(node->next))
        node->lanes = 0;
}

/* The latest stores that repeated another thread's value. A thread that reads such a cell gets that value whichever of
 * the two stores it sees. */
static struct Repeat {
    const Cell *cell;
    ShadowAccess write;
    uint32_t thread;
} repeats[64];

static __attribute__((cold)) bool has_repeated(const Cell *cell)
{
    for (const struct Repeat *r = repeats; r < repeats + COUNT_OF(repeats) && r < repeats + repeat_count; r++)
        if (r->cell == cell && r->thread == running.thread && r->write.agent == cell->write.agent &&
            r->write.time == cell->write.time)
            return true;
    return false;
}

static inline void read_cell(Cell *cell, uint64_t address, unsigned bytes, const Visit *visit)
{
    (void)bytes;
    if (conflicts(cell->write, visit->access) && !has_repeated(cell))
        conflict_report(visit->object, address, visit->access, false, cell->write, true);
    record_read(cell, visit->access, visit->object);
}

static bool holds_value(uint64_t address, unsigned bytes, const Visit *visit)
{
    return visit->value && memcmp(address_to_pointer(address), visit->value + (address - visit->start), bytes) == 0;
}

/* PTX leaves one thread's two copies to one place undefined, and a bulk copy writes through another proxy. */
static bool repeats_write(const Cell *cell, uint64_t address, unsigned bytes, const Visit *visit)
{
    const uint32_t writer = cell->write.agent;
    if (cell->write_replaced_read || (writer >= FIRST_CHANNEL && writer < FIRST_WAVE_CHANNEL) ||
        writer == async_agent_of(running.thread))
        return false;
    return holds_value(address, bytes, visit) && !(cell->copies_writing && inflight_is_filling(address));
}

static bool has_just_read(const Cell *cell)
{
    return (cell->reads[0].time == order_now && cell->reads[0].agent == running.thread) ||
           (cell->reads[1].time == order_now && cell->reads[1].agent == running.thread);
}

/* Of several writes of one value, all but one are recorded as reads, so that the next real write must follow them too.
 * A copy in flight is the one, since no read may pass it. */
static inline void write_cell(Cell *cell, uint64_t address, unsigned bytes, const Visit *visit)
{
    if (conflicts(cell->write, visit->access)) {
        if (repeats_write(cell, address, bytes, visit)) {
            if (visit->access.time != TIME_PENDING) {
                record_read(cell, visit->access, visit->object);
                if (cell->write.agent < MAX_THREADS && cell->write.time != TIME_PENDING)
                    repeats[repeat_count++ % COUNT_OF(repeats)] = (struct Repeat){cell, cell->write, running.thread};
            } else if (cell->write.time != TIME_PENDING) {
                record_read(cell, cell->write, visit->object);
                cell->write = visit->access;
            }
            return;
        }
        conflict_report(visit->object, address, visit->access, true, cell->write, true);
    }
    check_reads(cell, address, visit);
    cell->write_replaced_read = has_just_read(cell) && !holds_value(address, bytes, visit);
    if (!visit->access.relaxed)
        forget_reads(cell);
    cell->write = visit->access;
}

static inline void hold_destination_cell(Cell *cell, uint64_t address, unsigned bytes, const Visit *visit)
{
    write_cell(cell, address, bytes, visit);
    cell->copies_writing++;
}

static inline void hold_source_cell(Cell *cell, uint64_t address, unsigned bytes, const Visit *visit)
{
    (void)bytes;
    if (conflicts(cell->write, visit->access))
        conflict_report(visit->object, address, visit->access, false, cell->write, true);
    cell->copies_reading++;
}

static inline void land_source_cell(Cell *cell, uint64_t address, unsigned bytes, const Visit *visit)
{
    (void)address, (void)bytes;
    cell->copies_reading--;
    record_read(cell, visit->access, visit->object);
}

static inline void land_destination_cell(Cell *cell, uint64_t address, unsigned bytes, const Visit *visit)
{
    (void)address, (void)bytes;
    if (--cell->copies_writing)
        record_read(cell, visit->access, visit->object);
    else
        cell->write = visit->access;
}

static void check_fence(ShadowAccess earlier, bool earlier_writes, uint64_t address, bool writes, const Visit *visit)
{
    const ProxySpace space = visit->object->kind == OBJECT_SHARED ? PROXY_SHARED : PROXY_GLOBAL;
    if (visit->access.agent >= FIRST_WAVE_CHANNEL) {
        if (space == PROXY_SHARED && order_may_be_overtaken(earlier.agent, earlier.time))
            conflict_report_overtaken(visit->object, address, visit->access.site, writes, earlier, earlier_writes);
    } else if (earlier.time && earlier.agent < FIRST_CHANNEL && !order_is_fenced(space, earlier.agent, earlier.time) &&
               precedes(earlier) && !code_site(visit->access.site)->is_in_memcpy_async) {
        conflict_report_no_proxy_fence(visit->object, address, visit->access.site, writes, earlier, earlier_writes);
    }
}

static inline void bulk_read_cell(Cell *cell, uint64_t address, unsigned bytes, const Visit *visit)
{
    check_fence(cell->write, true, address, false, visit);
    read_cell(cell, address, bytes, visit);
}

/* NVIDIA's guidance asks for a fence after plain reads in shared memory alone. */
static inline void bulk_write_cell(Cell *cell, uint64_t address, unsigned bytes, const Visit *visit)
{
    check_fence(cell->write, true, address, true, visit);
    for (unsigned i = 0; visit->object->kind == OBJECT_SHARED && i < COUNT_OF(cell->reads); i++)
        check_fence(cell->reads[i], false, address, true, visit);
    for (const WarpReads *node = warp_reads_at(cell->more_reads); node; node = warp_reads_at(node->next))
        for (uint32_t lanes = node->lanes; lanes; lanes &= lanes - 1)
            check_fence(node->reads[__builtin_ctz(lanes)], false, address, true, visit);
    write_cell(cell, address, bytes, visit);
}

static inline ShadowAccess access_by(uint32_t agent, Time time, SiteId site, bool relaxed)
{
    return (ShadowAccess){.time = time, .site = site, .agent = agent, .relaxed = relaxed};
}

void shadow_read(DeviceObject *object, uint64_t address, uint64_t size, SiteId site, bool relaxed)
{
    const Visit visit = {object, access_by(running.thread, order_now, site, relaxed), NULL, address};
    visit_cells(&visit, size, false, read_cell);
}

void shadow_write(DeviceObject *object, uint64_t address, uint64_t size, const void *value, SiteId site, bool relaxed)
{
    const Visit visit = {object, access_by(running.thread, order_now, site, relaxed), value, address};
    visit_cells(&visit, size, false, write_cell);
}

void shadow_hold_destination(DeviceObject *object, uint64_t address, uint64_t size, const void *value, SiteId site)
{
    const Visit visit = {object, access_by(running.thread, TIME_PENDING, site, false), value, address};
    visit_cells(&visit, size, true, hold_destination_cell);
}

void shadow_hold_source(DeviceObject *object, uint64_t address, uint64_t size, SiteId site)
{
    const Visit visit = {object, access_by(running.thread, TIME_PENDING, site, false), NULL, address};
    visit_cells(&visit, size, true, hold_source_cell);
}

void shadow_land_destination(DeviceObject *object, uint64_t address, uint64_t size, SiteId site, uint32_t agent)
{
    const Visit visit = {object, access_by(agent, order_now, site, false), NULL, address};
    visit_cells(&visit, size, true, land_destination_cell);
}

void shadow_land_source(DeviceObject *object, uint64_t address, uint64_t size, SiteId site, uint32_t agent)
{
    const Visit visit = {object, access_by(agent, order_now, site, false), NULL, address};
    visit_cells(&visit, size, true, land_source_cell);
}

void shadow_bulk_access(DeviceObject *object, uint64_t address, uint64_t size, bool writes, const void *value,
                        SiteId site, uint32_t channel)
{
    const Visit visit = {object, access_by(channel, order_now, site, false), value, address};
    if (writes)
        visit_cells(&visit, size, false, bulk_write_cell);
    else
        visit_cells(&visit, size, false, bulk_read_cell);
}
