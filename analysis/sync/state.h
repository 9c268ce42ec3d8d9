/* Membar's state: the accesses that no barrier has ended yet, each with what has happened since, as a sorted set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ANY_TURN = 255 };

/* What a copy in flight has yet to be waited for by. */
enum { IN_GROUP = 1, ON_MBARRIER = 2 };

/* A Trace in comparable form. Statements are ids plus one. */
typedef struct {
    uint32_t event, crossed, unguarded, earlier_iteration;
    uint8_t in_flight, commits, commits_at_crossing, synced_lanes;
    uint8_t passed_wait, passed_arrival;
    uint16_t is_unfenced; /* a second entry for a write, which barriers do not end and only a TMA store looks at */
    uint32_t turns;       /* of its ring since the access; from 2S it falls back to S */
} Entry;

typedef struct {
    Entry *entries;
    size_t count, capacity;
    bool is_reached;
} State;

/* The place of the first entry that is not before this one. */
size_t state_find(const State *state, const Entry *wanted);
/* Sorts entries that were changed in place, and drops repeats. */
void state_tidy(State *state);
void state_add(State *state, Entry entry);
void state_join(State *state, const State *other);
/* Frees it, and leaves it unreached. */
void state_clear(State *state);
void state_move_into(State *state, State *other);
