/* One run of membar, and its step for a statement that touches memory: each access is paired with those in the state.
 */
#pragma once

#include "analysis/sync/membar.h"
#include "analysis/sync/state.h"

/* Where a statement is being run: in place, in a prologue, or in the prefetch inside its loop. */
typedef enum { IN_PLACE, IN_PROLOGUE, IN_PREFETCH } Role;

typedef struct {
    Event event;
    const Ring *turns_with; /* the ring whose prefetch makes it, or whose tile it touches */
} Record;

typedef VEC(uint32_t) RecordList;

typedef struct Frame {
    const Stmt *stmt;
    State left, continued;
    struct Frame *outer;
} Frame;

typedef struct {
    Arena arena;
    const Facts *facts;
    const Aliasing *aliasing;
    const Schedule *schedule;
    VEC(Record *) records;
    RecordList disturbers;  /* those that do more than read: only they can conflict with a read */
    RecordList rescheduled; /* those whose order with a plain access the schedule may change */
    Accesses stored_tiles;  /* the reads of the TMA stores */
    RecordList *records_of; /* by slot */
    State *back_edges;      /* by slot */
    bool changed, is_in_loop;
    HazardVisitor *visit; /* NULL while a loop has not reached its fixpoint */
    void *context;
    const MembarSearch *search;
    const RaceScope *races; /* NULL unless it is a race analysis */
    const Stmt *parted_at;
    State *parted; /* what threads did before they jumped out of the divergent if that is being run */

    Frame *frame;
    const Ring *ring; /* whose loop is being run */
    Role role;
    int round; /* of the prologue */
    bool is_redistributed;
    const Mbarrier *mbarrier;
} Analysis;

static inline const Event *event_of(const Analysis *a, const Entry *entry)
{
    return &a->records.items[entry->event]->event;
}

static inline const Stmt *stmt_of(const Analysis *a, uint32_t number)
{
    return number ? a->facts->kernel->statements.items[number - 1] : NULL;
}

/* Each run of a prefetch has its own events and loop states, or their stages would be mixed up. */
size_t slot_of(const Analysis *a, const Stmt *stmt);
/* Gives the visitor the hazard, with this entry as its earlier end. */
void tell_hazard(const Analysis *a, const Entry *entry, Hazard hazard);
/* The same for each copy in flight. */
void tell_in_flight(const Analysis *a, const State *state, Hazard hazard);
/* The schedule may have changed this event's order with plain accesses. */
void note_rescheduled(Analysis *a, uint32_t event);
/* Tells the hazards of the statement's accesses, and adds those to the state. */
void run_events(Analysis *a, const Stmt *stmt, State *state);
