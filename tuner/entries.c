#include "tuner/entries.h"

#include "core/support/text.h"

#include <stdlib.h>
#include <string.h>

char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

/* ---- Names ---- */

/* Where the bracket that closes at `end` opens. */
static size_t opening_of(const char *text, size_t end)
{
    int depth = 0;
    for (; end > 0; end--) {
        depth += (strchr(")>", text[end]) != NULL) - (strchr("(<", text[end]) != NULL);
        if (!depth)
            break;
    }
    return end;
}

Entry entry_named(Arena *arena, const char *symbol)
{
    char *demangled = string_starts_with(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    Entry entry = {.symbol = symbol, .signature = string_copy(arena, demangled ? demangled : symbol)};
    free(demangled);
    const char *name = entry.signature + (string_starts_with(entry.signature, "void ") ? strlen("void ") : 0);
    size_t end = string_ends_with(name, ")") ? opening_of(name, strlen(name) - 1) : strlen(name);
    entry.name = string_slice(arena, name, end);
    end = string_ends_with(entry.name, ">") ? opening_of(name, end - 1) : end;
    size_t begin = end;
    while (begin && name[begin - 1] != ':')
        begin--;
    entry.plain = string_slice(arena, name + begin, end - begin);
    return entry;
}

/* True if the names differ only by a suffix on the plain name, as gemm_staged<32> does from gemm<32>. */
static bool extends(const Entry *longer, const Entry *entry)
{
    const size_t length = strlen(entry->plain);
    if (!string_starts_with(longer->plain, entry->plain) || longer->plain[length] != '_')
        return false;
    const size_t split = strcspn(entry->name, "<");
    return !strncmp(longer->name, entry->name, split) &&
           string_equal(longer->name + strcspn(longer->name, "<"), entry->name + split);
}

static bool is_second_entry(const Entry *entry, Entries originals, const Entry *original)
{
    VEC_FOR (other, originals)
        if (string_equal(other.name, entry->name) || (extends(entry, &other) && extends(&other, original)))
            return false;
    return extends(entry, original);
}

const Entry *entry_counterpart(Entries version, Entries originals, const Entry *original, const Target *target)
{
    const Entry *best = NULL;
    int best_rank = 0;
    for (const Entry *entry = version.items; entry && entry < version.items + version.count; entry++) {
        int rank = string_equal(entry->signature, original->signature) ? 2 : string_equal(entry->name, original->name);
        if (is_second_entry(entry, originals, original) &&
            (target->has_tensor_copy || !string_starts_with(entry->plain + strlen(original->plain), "_tensor")))
            rank = 3;
        if (rank > best_rank) {
            best = entry;
            best_rank = rank;
        }
    }
    return best;
}

/* ---- Listings ---- */

/* The number that stands before `label`; `otherwise` if the line has none. */
static long number_before(const char *line, const char *label, long otherwise)
{
    const char *at = strstr(line, label);
    if (!at)
        return otherwise;
    while (at > line && at[-1] >= '0' && at[-1] <= '9')
        at--;
    return strtol(at, NULL, 10);
}

static long number_after(const char *line, const char *label, long otherwise)
{
    return string_starts_with(line, label) ? strtol(line + strlen(label), NULL, 10) : otherwise;
}

static MainLoop loop_in_sass(Arena *arena, const char *sass, const char *symbol)
{
    const char *begin = strstr(sass, string_format(arena, "Function : %s\n", symbol));
    if (!begin)
        return (MainLoop){0};
    const char *end = strstr(begin + 1, "Function : ");
    return main_loop_of_sass(arena, string_split(arena, end ? string_slice(arena, begin, end - begin) : begin, '\n'));
}

Entries entries_from_ptxas(Arena *arena, const char *log, Cubin cubin, const char *sass)
{
    static const char start[] = "Compiling entry function '", properties[] = "Function properties for ";
    Entries entries = {0};
    const char *symbol = NULL;
    bool is_about_entry = false; /* and not about a function that it calls */
    const Strings lines = string_split(arena, log, '\n');
    VEC_FOR (line, lines) {
        const char *at = strstr(line, start);
        if (at) {
            at += strlen(start);
            symbol = string_slice(arena, at, strcspn(at, "'"));
            VEC_PUSH(arena, entries, entry_named(arena, symbol));
            VEC_LAST(entries).loop = loop_in_sass(arena, sass, symbol);
            VEC_LAST(entries).unrolled = cubin_unrolled(cubin, symbol);
        }
        if (symbol && (at = strstr(line, properties)))
            is_about_entry = string_equal(at + strlen(properties), symbol);
        if (!is_about_entry)
            continue;
        Entry *entry = &VEC_LAST(entries);
        entry->spill_bytes = (int)number_before(line, " bytes stack frame", entry->spill_bytes);
        entry->registers = (int)number_before(line, " registers", entry->registers);
        entry->shared_bytes = number_before(line, " bytes smem", entry->shared_bytes);
    }
    return entries;
}

Entries entries_from_amdgcn(Arena *arena, const char *assembly)
{
    static const char start[] = "\t.amdhsa_kernel ";
    Entries entries = {0};
    Strings body = {0};
    bool is_about_entry = false;
    const Strings lines = string_split(arena, assembly, '\n');
    VEC_FOR (line, lines) {
        if (string_starts_with(line, "\t.type\t") && string_ends_with(line, "@function")) {
            body = (Strings){0};
            is_about_entry = false;
        }
        VEC_PUSH(arena, body, line);
        if (string_starts_with(line, start)) {
            VEC_PUSH(arena, entries, entry_named(arena, line + strlen(start)));
            VEC_LAST(entries).loop = main_loop_of_amdgcn(arena, body);
            VEC_LAST(entries).unrolled = unrolled_in_amdgcn(body);
            is_about_entry = true;
        }
        if (!is_about_entry)
            continue;
        Entry *entry = &VEC_LAST(entries);
        /* With a call of a function that is not there, the count is an expression: max(41, ...). */
        const char *own = string_starts_with(line, "\t.set ") ? strstr(line, ".num_vgpr, ") : NULL;
        if (own)
            entry->registers = (int)strtol(own + strcspn(own, "0123456789"), NULL, 10);
        const long total = number_after(line, "; TotalNumVgprs: ", number_after(line, "; NumVgprs: ", -1));
        entry->registers = total > 0 ? (int)total : entry->registers;
        entry->calls_library |= !total && entry->registers;
        entry->scalar_registers = (int)number_after(line, "; NumSGPRsForWavesPerEU: ", entry->scalar_registers);
        entry->spill_bytes = (int)number_after(line, "; ScratchSize: ", entry->spill_bytes);
        entry->shared_bytes = number_after(line, "; LDSByteSize: ", entry->shared_bytes);
    }
    return entries;
}

/* ---- Occupancy ---- */

int entry_resident_blocks(const Entry *entry, const Target *target, int threads, long dynamic_bytes)
{
    enum { PARTITIONS = 4, MOST_SCALARS_FOR_8_WAVES = 100 };
    const int per_lane = target->registers_per_sm / PARTITIONS / target->wave_lanes;
    const int unit = per_lane > 512 ? per_lane / 64 : per_lane == 256 ? 4 : 8;
    const int registers = entry->registers ? (entry->registers + unit - 1) / unit * unit : unit;
    int waves = per_lane / registers;
    if (target->wave_lanes == 64 && entry->scalar_registers > MOST_SCALARS_FOR_8_WAVES && waves > 7)
        waves = 7;
    const int by_registers = PARTITIONS * waves / ((threads + target->wave_lanes - 1) / target->wave_lanes);
    const int blocks = target_resident_blocks(target, threads, entry->shared_bytes + dynamic_bytes);
    return by_registers < blocks ? by_registers : blocks;
}
