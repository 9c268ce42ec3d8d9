#include "analysis/sync/state.h"

#include "core/support/search.h"

#include <stdlib.h>
#include <string.h>

static int entry_compare(const void *a, const void *b)
{
    const Entry *first = a, *second = b;
    return first->event == second->event ? memcmp(a, b, sizeof(Entry)) : first->event < second->event ? -1 : 1;
}

size_t state_find(const State *state, const Entry *wanted)
{
    const struct {
        const Entry *items;
        size_t count;
    } entries = {state->entries, state->count};
    return VEC_PARTITION_POINT(entry, entries, entry_compare(entry, wanted) < 0);
}

static bool is_tidy(const State *state)
{
    for (size_t i = 1; i < state->count; i++)
        if (entry_compare(&state->entries[i - 1], &state->entries[i]) >= 0)
            return false;
    return true;
}

void state_tidy(State *state)
{
    if (is_tidy(state))
        return;
    qsort(state->entries, state->count, sizeof(Entry), entry_compare);
    size_t kept = 1;
    for (size_t i = 1; i < state->count; i++)
        if (entry_compare(&state->entries[i], &state->entries[kept - 1]))
            state->entries[kept++] = state->entries[i];
    state->count = kept;
}

void state_clear(State *state)
{
    free(state->entries);
    *state = (State){0};
}

void state_join(State *state, const State *other)
{
    state->is_reached |= other->is_reached;
    if (!other->count)
        return;
    state->capacity = state->count + other->count;
    Entry *merged = malloc(state->capacity * sizeof(Entry));
    if (!merged)
        abort();
    size_t count = 0;
    for (size_t i = 0, j = 0; i < state->count || j < other->count;) {
        const int order = i == state->count   ? 1
                          : j == other->count ? -1
                                              : entry_compare(&state->entries[i], &other->entries[j]);
        merged[count++] = order <= 0 ? state->entries[i] : other->entries[j];
        i += order <= 0;
        j += order >= 0;
    }
    free(state->entries);
    state->entries = merged;
    state->count = count;
}

/* The newest event sorts last, so a run of statements costs no more than its length. */
void state_add(State *state, Entry entry)
{
    const size_t at = state_find(state, &entry);
    state->is_reached = true;
    if (at < state->count && !entry_compare(&state->entries[at], &entry))
        return;
    if (state->count == state->capacity) {
        state->capacity = 2 * state->capacity + 1;
        Entry *grown = realloc(state->entries, state->capacity * sizeof(Entry));
        if (!grown)
            abort();
        state->entries = grown;
    }
    memmove(state->entries + at + 1, state->entries + at, (state->count++ - at) * sizeof(Entry));
    state->entries[at] = entry;
}

void state_move_into(State *state, State *other)
{
    state_join(state, other);
    state_clear(other);
}
