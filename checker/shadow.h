/* Shadow memory for a trial run: who touched each shared byte since the last barrier, and the copies in flight.
 *
 * It remembers two threads for each access and place, so it can miss a collision but never makes one up. */
#pragma once

#include "checker/machine.h"

typedef struct {
    const Access *access;
    int index; /* of the access, among those watched */
    int thread;
    const Variable *object;
    int64_t offset, size;
    Grade address, path;
} Touch;

typedef struct {
    const Touch *first, *second;
    /* If `first` is an asynchronous copy */
    bool in_flight, passed_barrier, passed_wait;
} Collision;

typedef struct Shadow Shadow;
typedef void CollisionVisitor(void *context, const Collision *collision);

Shadow *shadow_new(Arena *arena, const Kernel *kernel, size_t watched, CollisionVisitor *visit, void *context);
/* The work spent on copies in flight, which grows with their square if nothing waits for them. */
long shadow_steps(const Shadow *shadow);
/* How many bytes the object may have. */
int64_t shadow_capacity(const Variable *object);

/* The touch lies within its object's capacity. */
void shadow_touch(Shadow *shadow, const Touch *touch);
/* True if the access has been made since the last barrier, or is still in flight. */
bool shadow_has_seen(const Shadow *shadow, int index);

void shadow_block_barrier(Shadow *shadow);
/* Orders the thread's group of `lanes`: all that it did, or only its reads. */
void shadow_warp_barrier(Shadow *shadow, int thread, int lanes, bool reads_only);
void shadow_commit(Shadow *shadow, int thread);
/* `pending` is how many committed groups may stay in flight; if negative, nothing does. */
void shadow_wait(Shadow *shadow, int thread, int64_t pending);
/* Takes these copies to be complete, and seen by all. */
void shadow_drop_copies(Shadow *shadow, Groups groups);
/* For what may have ordered anything. */
void shadow_forget(Shadow *shadow);
