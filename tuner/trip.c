/* A trip is a path from a barrier back to it: of those with the most work on the tile, and then the most copies of the
 * best kind in the loop, the shortest. That is the path of a warp whose addresses are aligned. */
#include "tuner/trip.h"

#include "core/support/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef enum { ROLE_NONE, ROLE_LOAD, ROLE_NARROW_COPY, ROLE_WIDE_COPY, ROLE_BULK_COPY, ROLE_WORK, ROLE_BARRIER } Role;

typedef struct {
    const char *pattern;
    Role role;
} RoleRule;

/* The first prefix that matches decides. */
static const RoleRule sass_roles[] = {
    {"BAR.SYNC", ROLE_BARRIER}, {"BAR.RED", ROLE_BARRIER},           {"LDS RZ", ROLE_NONE},
    {"LDS", ROLE_WORK},         {"UTMALDG", ROLE_BULK_COPY},         {"UBLKCP", ROLE_BULK_COPY},
    {"LDGDEPBAR", ROLE_NONE},   {"LDGSTS.E.BYPASS", ROLE_WIDE_COPY}, {"LDGSTS", ROLE_NARROW_COPY},
    {"LDG", ROLE_LOAD},
};

static const RoleRule amd_roles[] = {
    {"s_barrier_signal", ROLE_NONE},
    {"s_barrier", ROLE_BARRIER},
    {"ds_read", ROLE_WORK},
    {"ds_load", ROLE_WORK},
    {"tensor_load_to_lds", ROLE_BULK_COPY},
    {"global_load_lds_dwordx4", ROLE_WIDE_COPY},
    {"global_load_async_to_lds_b128", ROLE_WIDE_COPY},
    {"global_load_lds", ROLE_NARROW_COPY},
    {"global_load_async_to_lds", ROLE_NARROW_COPY},
    {"global_load", ROLE_LOAD},
    {"buffer_load", ROLE_LOAD},
};

typedef struct {
    const char *label, *target; /* each may be NULL */
    Role role;
    bool is_label; /* and no instruction */
    bool falls_through;
    int jump; /* the index of `target`, or -1 */
} Instruction;

typedef VEC(Instruction) Code;

typedef struct {
    enum { UNSEEN, NO_WAY, HAS_WAY } state;
    int64_t worth;
    Trip trip;
} Rest;

static Role role_of(const RoleRule *rules, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++)
        if (string_starts_with(text, rules[i].pattern))
            return rules[i].role;
    return ROLE_NONE;
}

/* The best way from each instruction to `start`. The stack is explicit, since a kernel may be very long. */
static Rest best_cycle(Code code, int start, Role copy)
{
    Arena scratch = {0};
    Rest *rests = ARENA_ARRAY(&scratch, Rest, code.count);
    int *stack = ARENA_ARRAY(&scratch, int, code.count), depth = 0;
    stack[depth++] = start;
    rests[start].state = NO_WAY;
    while (depth) {
        const int at = stack[depth - 1];
        const Instruction *here = &code.items[at];
        const int next[] = {here->falls_through && at + 1 < (int)code.count ? at + 1 : -1, here->jump};
        const int unseen = next[0] >= 0 && !rests[next[0]].state   ? next[0]
                           : next[1] >= 0 && !rests[next[1]].state ? next[1]
                                                                   : -1;
        if (unseen >= 0) {
            rests[stack[depth++] = unseen].state = NO_WAY;
            continue;
        }
        Rest best = {.state = NO_WAY};
        for (size_t i = 0; i < COUNT_OF(next); i++) {
            const Rest rest = next[i] == start ? (Rest){.state = HAS_WAY} : next[i] < 0 ? best : rests[next[i]];
            if (rest.state == HAS_WAY && (best.state != HAS_WAY || rest.worth > best.worth))
                best = rest;
        }
        best.worth += here->role == ROLE_WORK ? 1LL << 40 : here->role == copy ? 1 << 24 : here->is_label - 1;
        best.trip.instructions += !here->is_label;
        best.trip.barriers += here->role == ROLE_BARRIER;
        rests[at] = best;
        depth--;
    }
    const Rest cycle = rests[start];
    arena_release(&scratch);
    return cycle;
}

static Trip best_trip(Code code)
{
    for (size_t i = 0; i < code.count; i++) {
        Instruction *from = &code.items[i];
        from->jump = -1;
        for (size_t j = 0; from->target && from->jump < 0 && j < code.count; j++)
            if (code.items[j].label && string_equal(code.items[j].label, from->target))
                from->jump = (int)j;
    }
    Rest best = {0};
    for (size_t i = 0; i < code.count; i++) {
        for (Role copy = ROLE_BULK_COPY; code.items[i].role == ROLE_BARRIER && copy >= ROLE_LOAD; copy--) {
            const Rest cycle = best_cycle(code, (int)i, copy);
            const bool copies = (cycle.worth + (1 << 23)) % (1LL << 40) >= 1 << 24;
            if (cycle.state == HAS_WAY && !copies && copy > ROLE_LOAD)
                continue;
            if (cycle.state == HAS_WAY && (!best.state || cycle.worth > best.worth))
                best = cycle;
            break;
        }
    }
    return best.trip;
}

/* A line is an address in a comment, and then: @P0 BRA 0x1a0 ; */
Trip trip_of_sass(Arena *arena, Strings lines)
{
    Code code = {0};
    VEC_FOR (line, lines) {
        line += strspn(line, " \t");
        if (!string_starts_with(line, "/*") || line[2] == ' ' || !strchr(line, ';'))
            continue;
        char *end;
        Instruction instruction = {.label = string_format(arena, "0x%lx", strtoul(line + 2, &end, 16))};
        const char *text = end + strspn(end, "*/ \t");
        const bool is_predicated = *text == '@';
        text += is_predicated ? strcspn(text, " ") + 1 : 0;
        text = string_slice(arena, text, strcspn(text, ";"));
        const char *address = string_starts_with(text, "BRA") ? strstr(text, "0x") : NULL;
        instruction.target = address ? string_format(arena, "0x%lx", strtoul(address, NULL, 16)) : NULL;
        instruction.falls_through =
            is_predicated || (address ? strchr(text, ',') != NULL
                                      : !string_starts_with(text, "EXIT") && !string_starts_with(text, "RET"));
        instruction.role = role_of(sass_roles, COUNT_OF(sass_roles), text);
        VEC_PUSH(arena, code, instruction);
    }
    return best_trip(code);
}

static bool writes_exec(const char *text)
{
    return strstr(text, "saveexec") || string_starts_with(text, "v_cmpx") ||
           string_starts_with(text + strcspn(text, " "), " exec");
}

Trip trip_of_amdgcn(Arena *arena, Strings lines)
{
    Code code = {0};
    /* clang also joins the arms of a uniform branch with tests of a mask that it has not changed, and so has lanes. */
    bool may_lack_lanes = false;
    VEC_FOR (line, lines) {
        line += strspn(line, " \t");
        size_t length = strcspn(line, ";");
        while (length && strchr(" \t", line[length - 1]))
            length--;
        const bool is_label = length && line[length - 1] == ':';
        if (!length || (*line == '.' && !is_label))
            continue;
        const char *text = string_slice(arena, line, length - is_label);
        may_lack_lanes = !is_label && (may_lack_lanes || writes_exec(text));
        const bool always_jumps =
            string_starts_with(text, "s_branch ") || (!may_lack_lanes && string_starts_with(text, "s_cbranch_execnz"));
        const bool never_jumps = !may_lack_lanes && string_starts_with(text, "s_cbranch_execz");
        Instruction instruction = {.label = is_label ? text : NULL,
                                   .is_label = is_label,
                                   .falls_through = !always_jumps && !string_starts_with(text, "s_endpgm")};
        if (always_jumps || (!never_jumps && string_starts_with(text, "s_cbranch")))
            instruction.target = strrchr(text, ' ') ? strrchr(text, ' ') + 1 : NULL;
        if (!is_label)
            instruction.role =
                string_ends_with(text, " lds") ? ROLE_NARROW_COPY : role_of(amd_roles, COUNT_OF(amd_roles), text);
        VEC_PUSH(arena, code, instruction);
    }
    return best_trip(code);
}
