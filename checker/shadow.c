#include "checker/shadow.h"

#include "core/target/target.h"

enum { CELL = 4, MAX_BYTES = 228 * 1024, NARROWEST_WARP = 32, WIDTHS = 7, THREADS_KEPT = 2 };

typedef struct Copy {
    Touch touch;
    int commits;
    bool passed_barrier, passed_wait, is_dropped;
    uint32_t completed; /* when; 0 while it is in flight */
    struct Copy *next;  /* of its thread's copies in flight */
} Copy;

typedef struct {
    Touch touch;
    const Copy *copy;
    uint32_t time;
    uint32_t next; /* index plus one */
} Mark;

typedef struct {
    uint32_t epoch, first;
} Cell;

struct Shadow {
    Arena *arena;
    CollisionVisitor *visit;
    void *context;
    Cell **cells; /* by variable id; dynamic shared memory is last */
    size_t dynamic;
    int warp; /* lanes */
    VEC(Mark) marks;
    uint32_t epoch, time;
    long steps;
    uint32_t *seen_in; /* by access: the epoch */
    Copy *in_flight[MAX_BLOCK_THREADS];
    /* When each group of 2^width lanes last met, and when each warp last exchanged values. */
    uint32_t synced[WIDTHS][MAX_BLOCK_THREADS], exchanged[MAX_BLOCK_THREADS / NARROWEST_WARP];
};

Shadow *shadow_new(Arena *arena, const Kernel *kernel, size_t watched, CollisionVisitor *visit, void *context)
{
    Shadow *shadow = ARENA_NEW(arena, Shadow);
    shadow->arena = arena;
    shadow->visit = visit;
    shadow->context = context;
    shadow->dynamic = kernel->variables.count;
    shadow->cells = ARENA_ARRAY(arena, Cell *, shadow->dynamic + 1);
    shadow->seen_in = ARENA_ARRAY(arena, uint32_t, watched);
    shadow->warp = kernel->wave_lanes;
    shadow->epoch = 1;
    return shadow;
}

long shadow_steps(const Shadow *shadow)
{
    return shadow->steps;
}

int64_t shadow_capacity(const Variable *object)
{
    const int64_t size = object->type->size;
    return object->storage == STORAGE_SHARED && size > 0 && size < MAX_BYTES ? size : MAX_BYTES;
}

static Cell *cell_at(Shadow *shadow, const Variable *object, int64_t index)
{
    Cell **cells = &shadow->cells[object->storage == STORAGE_DYNAMIC_SHARED ? shadow->dynamic : object->id];
    if (!*cells)
        *cells = ARENA_ARRAY(shadow->arena, Cell, shadow_capacity(object) / CELL + 1);
    Cell *cell = &(*cells)[index];
    if (cell->epoch != shadow->epoch)
        *cell = (Cell){.epoch = shadow->epoch};
    return cell;
}

static bool is_ordered(const Shadow *shadow, const Mark *mark, int thread)
{
    const int other = mark->touch.thread;
    const uint32_t time = mark->copy ? mark->copy->completed : mark->time;
    if (mark->copy && mark->copy->is_dropped)
        return true;
    if (!time || other / shadow->warp != thread / shadow->warp)
        return false;
    if (other == thread || (!mark->touch.access->writes && shadow->exchanged[thread / shadow->warp] > time))
        return true;
    for (int width = 0; width < WIDTHS; width++)
        if (other >> width == thread >> width && shadow->synced[width][thread >> width] > time)
            return true;
    return false;
}

static void find_collisions(Shadow *shadow, const Cell *cell, const Touch *touch)
{
    for (uint32_t at = cell->first; at; at = shadow->marks.items[at - 1].next) {
        const Mark *mark = &shadow->marks.items[at - 1];
        const Touch *earlier = &mark->touch;
        if (!(earlier->access->writes || touch->access->writes) || earlier->offset >= touch->offset + touch->size ||
            touch->offset >= earlier->offset + earlier->size || is_ordered(shadow, mark, touch->thread))
            continue;
        const Copy *copy = mark->copy;
        shadow->visit(shadow->context, &(Collision){.first = earlier,
                                                    .second = touch,
                                                    .in_flight = copy && !copy->completed,
                                                    .passed_barrier = copy && copy->passed_barrier,
                                                    .passed_wait = copy && copy->passed_wait});
    }
}

/* Keeps the first thread and the latest, which are the likeliest to be in different warps. */
static void leave_mark(Shadow *shadow, Cell *cell, const Touch *touch, const Copy *copy)
{
    Mark *newest = NULL;
    int count = 0;
    for (uint32_t at = cell->first; at && count < THREADS_KEPT; at = shadow->marks.items[at - 1].next) {
        Mark *mark = &shadow->marks.items[at - 1];
        if (mark->touch.index != touch->index || mark->touch.offset != touch->offset)
            continue;
        const bool is_own = mark->touch.thread == touch->thread;
        count = is_own ? THREADS_KEPT : count + 1;
        newest = is_own || !newest ? mark : newest;
    }
    if (count == THREADS_KEPT) {
        *newest = (Mark){*touch, copy, ++shadow->time, newest->next};
        return;
    }
    VEC_PUSH(shadow->arena, shadow->marks, (Mark){*touch, copy, ++shadow->time, cell->first});
    cell->first = (uint32_t)shadow->marks.count;
}

static void record(Shadow *shadow, const Touch *touch, const Copy *copy, bool is_new)
{
    for (int64_t index = touch->offset / CELL; index <= (touch->offset + touch->size - 1) / CELL; index++) {
        Cell *cell = cell_at(shadow, touch->object, index);
        if (is_new)
            find_collisions(shadow, cell, touch);
        leave_mark(shadow, cell, touch, copy);
    }
    shadow->seen_in[touch->index] = shadow->epoch;
}

void shadow_touch(Shadow *shadow, const Touch *touch)
{
    Copy *copy = NULL;
    if (touch->access->stmt->kind == STMT_ASYNC) {
        copy = ARENA_NEW(shadow->arena, Copy);
        *copy = (Copy){.touch = *touch, .next = shadow->in_flight[touch->thread]};
        shadow->in_flight[touch->thread] = copy;
    }
    record(shadow, touch, copy, true);
}

bool shadow_has_seen(const Shadow *shadow, int index)
{
    return shadow->seen_in[index] == shadow->epoch;
}

void shadow_block_barrier(Shadow *shadow)
{
    shadow->epoch++;
    shadow->marks.count = 0;
    for (int thread = 0; thread < MAX_BLOCK_THREADS; thread++) {
        for (Copy *copy = shadow->in_flight[thread]; copy; copy = copy->next) {
            shadow->steps++;
            copy->passed_barrier = true;
            record(shadow, &copy->touch, copy, false);
        }
    }
}

void shadow_warp_barrier(Shadow *shadow, int thread, int lanes, bool reads_only)
{
    int width = 0;
    while (1 << width < shadow->warp && (lanes < 1 || 1 << width < lanes))
        width++;
    *(reads_only ? &shadow->exchanged[thread / shadow->warp] : &shadow->synced[width][thread >> width]) =
        ++shadow->time;
}

void shadow_commit(Shadow *shadow, int thread)
{
    for (Copy *copy = shadow->in_flight[thread]; copy; copy = copy->next, shadow->steps++)
        copy->commits++;
}

void shadow_wait(Shadow *shadow, int thread, int64_t pending)
{
    for (Copy **link = &shadow->in_flight[thread]; *link;) {
        Copy *copy = *link;
        shadow->steps++;
        if (copy->commits > pending) {
            copy->completed = ++shadow->time;
            *link = copy->next;
        } else {
            copy->passed_wait |= copy->commits > 0;
            link = &copy->next;
        }
    }
}

void shadow_drop_copies(Shadow *shadow, Groups groups)
{
    for (int thread = 0; thread < MAX_BLOCK_THREADS; thread++) {
        for (Copy **link = &shadow->in_flight[thread]; *link;) {
            (*link)->is_dropped = stmt_sync((*link)->touch.access->stmt)->groups == groups;
            if ((*link)->is_dropped)
                *link = (*link)->next;
            else
                link = &(*link)->next;
        }
    }
}

void shadow_forget(Shadow *shadow)
{
    for (int thread = 0; thread < MAX_BLOCK_THREADS; thread++)
        shadow->in_flight[thread] = NULL;
    shadow_block_barrier(shadow);
}
