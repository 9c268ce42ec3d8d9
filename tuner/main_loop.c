/* An iteration is a path from a barrier back to it: of those with the most work on the tile, and then the most copies
 * of the best kind in the loop, the shortest. That is the path of a warp whose addresses are aligned. */
#include "tuner/main_loop.h"

#include "core/support/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    ROLE_NONE,
    ROLE_LOAD,
    ROLE_NARROW_COPY,
    ROLE_WIDE_COPY,
    ROLE_BULK_COPY,
    ROLE_WORK,
    ROLE_MATH,
    ROLE_BARRIER
} Role;

/* What the hardware counts loads by, in the order of their issue. A load with none is waited for by its registers. */
typedef enum { COUNTER_NONE, COUNTER_LOADS, COUNTER_ASYNC, COUNTER_TENSOR } Counter;

typedef struct {
    const char *pattern;
    Role role;
    Counter counter;
} RoleRule;

/* The first prefix that matches decides. */
static const RoleRule sass_roles[] = {
    {"BAR.SYNC", ROLE_BARRIER, COUNTER_NONE},    {"BAR.RED", ROLE_BARRIER, COUNTER_NONE},
    {"LDS RZ", ROLE_NONE, COUNTER_NONE},         {"LDS", ROLE_WORK, COUNTER_NONE},
    {"UTMALDG", ROLE_BULK_COPY, COUNTER_TENSOR}, {"UBLKCP", ROLE_BULK_COPY, COUNTER_TENSOR},
    {"LDGDEPBAR", ROLE_NONE, COUNTER_ASYNC},     {"LDGSTS.E.BYPASS", ROLE_WIDE_COPY, COUNTER_ASYNC},
    {"LDGSTS", ROLE_NARROW_COPY, COUNTER_ASYNC}, {"LDG", ROLE_LOAD, COUNTER_NONE},
};

static const RoleRule amd_roles[] = {
    {"s_barrier_signal", ROLE_NONE, COUNTER_NONE},
    {"s_barrier", ROLE_BARRIER, COUNTER_NONE},
    {"ds_read", ROLE_WORK, COUNTER_NONE},
    {"ds_load", ROLE_WORK, COUNTER_NONE},
    {"tensor_load_to_lds", ROLE_BULK_COPY, COUNTER_TENSOR},
    {"global_load_lds_dwordx4", ROLE_WIDE_COPY, COUNTER_LOADS},
    {"global_load_async_to_lds_b128", ROLE_WIDE_COPY, COUNTER_ASYNC},
    {"global_load_lds", ROLE_NARROW_COPY, COUNTER_LOADS},
    {"global_load_async_to_lds", ROLE_NARROW_COPY, COUNTER_ASYNC},
    {"global_load", ROLE_LOAD, COUNTER_LOADS},
    {"buffer_load", ROLE_LOAD, COUNTER_LOADS},
};

static const char *const multiply_adds[] = {"FFMA",  "DFMA",  "HFMA2",    "IDP",        "HMMA",  "IMMA",   "DMMA",
                                            "HGMMA", "v_fma", "v_pk_fma", "v_dual_fma", "v_dot", "v_mfma", "v_wmma"};

/* A wait's pattern is followed by the number of loads, or of cp.async groups, that it leaves in flight. */
static const struct {
    const char *pattern;
    Counter counter;
} waits[] = {
    {"DEPBAR.LE SB0,", COUNTER_ASYNC},    {"SYNCS.PHASECHK", COUNTER_TENSOR},      {"vmcnt(", COUNTER_LOADS},
    {"s_wait_loadcnt ", COUNTER_LOADS},   {"s_wait_loadcnt_dscnt", COUNTER_LOADS}, {"s_wait_asynccnt", COUNTER_ASYNC},
    {"s_wait_tensorcnt", COUNTER_TENSOR},
};

typedef struct {
    const char *label, *target; /* each may be NULL */
    const char *text;
    Role role;
    Counter counter;
    bool is_label; /* and no instruction */
    bool falls_through;
    int jump; /* the index of `target`, or -1 */
} Instruction;

typedef VEC(Instruction) Code;

typedef struct {
    enum { UNSEEN, NO_WAY, HAS_WAY } state;
    int64_t worth;
    int next;
} Rest;

typedef VEC(const Instruction *) Path;

static void classify(const RoleRule *rules, size_t count, const char *text, Instruction *instruction)
{
    instruction->text = text;
    for (size_t i = 0; i < COUNT_OF(multiply_adds); i++)
        if (string_starts_with(text, multiply_adds[i]))
            instruction->role = ROLE_MATH;
    for (size_t i = 0; i < count; i++) {
        if (string_starts_with(text, rules[i].pattern)) {
            instruction->role = rules[i].role;
            instruction->counter = rules[i].counter;
            return;
        }
    }
}

/* ---- What a path does ---- */

static bool is_compute(const Instruction *instruction)
{
    return instruction->role == ROLE_WORK || instruction->role == ROLE_MATH;
}

/* Whether the instruction waits for the first of the last `issued` loads or groups. */
static bool waits_for(const Instruction *instruction, Counter counter, long issued)
{
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        const char *at = waits[i].counter == counter ? strstr(instruction->text, waits[i].pattern) : NULL;
        if (!at)
            continue;
        const long left = strtol(at + strlen(waits[i].pattern), NULL, 0);
        return issued > (strstr(at, "_dscnt") ? left >> 8 : left);
    }
    return false;
}

/* The number of the next SASS register at or after `*text`, which moves past it; -1 if there is none. */
static long next_register(const char **text)
{
    for (const char *at = strchr(*text, 'R'); at; at = strchr(at + 1, 'R'))
        if (at > *text && strchr(" [-|~", at[-1]) && at[1] >= '0' && at[1] <= '9')
            return strtol(at + 1, (char **)text, 10);
    return -1;
}

static bool touches_result(const Instruction *instruction, const Instruction *load)
{
    const char *text = load->text, *opcode_end = text + strcspn(text, " ");
    const char *wide = strstr(text, ".128"), *pair = strstr(text, ".64");
    const long first = next_register(&text), count = wide ? 4 : pair && pair < opcode_end ? 2 : 1;
    text = instruction->text;
    for (long number = next_register(&text); number >= 0; number = next_register(&text))
        if (number >= first && number < first + count)
            return true;
    return false;
}

/* Whether the load at `index` is waited for with fewer than `enough` instructions of compute behind it. */
static bool stalls(Path path, size_t index, int enough)
{
    const Instruction *load = path.items[index];
    /* cp.async counts commits; everything else counts the loads themselves. */
    const bool is_grouped = string_starts_with(load->text, "LDGSTS");
    long issued = !is_grouped;
    for (size_t i = index + 1; enough > 0; i++) {
        const Instruction *later = path.items[i % path.count];
        if (load->counter ? waits_for(later, load->counter, issued) : touches_result(later, load))
            return true;
        issued += later->counter == load->counter && (!is_grouped || later->role == ROLE_NONE);
        enough -= is_compute(later);
    }
    return false;
}

/* The path starts at a barrier. */
static MainLoop describe(Path path)
{
    MainLoop loop = {.instructions = (int)path.count};
    int compute = 0, most = 0; /* between two barriers */
    VEC_FOR (instruction, path) {
        loop.barriers += instruction->role == ROLE_BARRIER;
        compute = instruction->role == ROLE_BARRIER ? 0 : compute + is_compute(instruction);
        most = compute > most ? compute : most;
    }
    for (size_t i = 0; i < path.count && !loop.waits_on_global; i++)
        if (path.items[i]->role >= ROLE_LOAD && path.items[i]->role <= ROLE_BULK_COPY)
            loop.waits_on_global = stalls(path, i, (most + 3) / 4);
    return loop;
}

/* ---- Finding the path ---- */

/* The best way from each instruction to `start`. The stack is explicit, since a kernel may be very long. */
static Rest best_cycle(Arena *arena, Code code, int start, Role copy, Path *path)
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
                best = (Rest){HAS_WAY, rest.worth, next[i]};
        }
        best.worth += here->role == ROLE_WORK ? 1LL << 40 : here->role == copy ? 1 << 24 : here->is_label - 1;
        rests[at] = best;
        depth--;
    }
    const Rest cycle = rests[start];
    path->count = 0;
    for (int at = start; cycle.state == HAS_WAY && (at != start || !path->count); at = rests[at].next)
        if (!code.items[at].is_label)
            VEC_PUSH(arena, *path, &code.items[at]);
    arena_release(&scratch);
    return cycle;
}

static MainLoop find_main_loop(Arena *arena, Code code)
{
    for (size_t i = 0; i < code.count; i++) {
        Instruction *from = &code.items[i];
        from->jump = -1;
        for (size_t j = 0; from->target && from->jump < 0 && j < code.count; j++)
            if (code.items[j].label && string_equal(code.items[j].label, from->target))
                from->jump = (int)j;
    }
    Rest best = {0};
    MainLoop loop = {0};
    Path path = {0};
    for (size_t i = 0; i < code.count; i++) {
        for (Role copy = ROLE_BULK_COPY; code.items[i].role == ROLE_BARRIER && copy >= ROLE_LOAD; copy--) {
            const Rest cycle = best_cycle(arena, code, (int)i, copy, &path);
            const bool copies = (cycle.worth + (1 << 23)) % (1LL << 40) >= 1 << 24;
            if (cycle.state == HAS_WAY && !copies && copy > ROLE_LOAD)
                continue;
            if (cycle.state == HAS_WAY && (!best.state || cycle.worth > best.worth)) {
                best = cycle;
                loop = describe(path);
            }
            break;
        }
    }
    return loop;
}

/* ---- Listings ---- */

/* A line is an address in a comment, and then: @P0 BRA 0x1a0 ; */
MainLoop main_loop_of_sass(Arena *arena, Strings lines)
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
        classify(sass_roles, COUNT_OF(sass_roles), text, &instruction);
        VEC_PUSH(arena, code, instruction);
    }
    return find_main_loop(arena, code);
}

static bool writes_exec(const char *text)
{
    return strstr(text, "saveexec") || string_starts_with(text, "v_cmpx") ||
           string_starts_with(text + strcspn(text, " "), " exec");
}

MainLoop main_loop_of_amdgcn(Arena *arena, Strings lines)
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
            classify(amd_roles, COUNT_OF(amd_roles), text, &instruction);
        if (string_ends_with(text, " lds"))
            instruction.role = ROLE_NARROW_COPY;
        VEC_PUSH(arena, code, instruction);
    }
    return find_main_loop(arena, code);
}

int unrolled_in_amdgcn(Strings lines)
{
    int run = 0, longest = 0;
    VEC_FOR (line, lines) {
        Instruction instruction = {0};
        classify(NULL, 0, line + strspn(line, " \t"), &instruction);
        run = strstr(line, "branch") || strstr(line, "s_barrier") ? 0 : run + (instruction.role == ROLE_MATH);
        longest = run > longest ? run : longest;
    }
    return longest;
}
