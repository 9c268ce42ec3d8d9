/* Inline assembly: the copies, waits and barriers that kernels spell by hand, each run as the intrinsic that does the
 * same. M0 is an operand with the constraint {m0}, or is set by an s_mov_b32 in the same statement. */
#include "verifier/amd/amd.h"

#include "core/support/text.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ARGUMENTS = 6, NO_OPERAND = -1 };

typedef struct {
    int operand; /* the index of its first word, or NO_OPERAND for a constant */
    uint64_t constant;
} Value;

typedef enum { FORM_PLAIN, FORM_NAMED_COUNTS, FORM_GLOBAL_LOAD, FORM_BUFFER_LOAD } Form;

typedef struct {
    const AmdInstruction *instruction;
    Form form;
    Value arguments[MAX_ARGUMENTS];
} Step;

typedef struct {
    Operation operation;
    VEC(Step) steps;
    Strings constraints;    /* word by word */
    VEC(int) operand_words; /* where each operand begins */
    Value m0;
    bool has_m0;
} Assembly;

static Value constant(uint64_t value)
{
    return (Value){NO_OPERAND, value};
}

/* ---- Running ---- */

static void run_assembly(const Operation *operation, uint64_t *operands, uint64_t site)
{
    VEC_FOR (step, ((const Assembly *)operation)->steps) {
        uint64_t arguments[MAX_ARGUMENTS];
        for (size_t i = 0; i < MAX_ARGUMENTS; i++)
            arguments[i] = step.arguments[i].operand == NO_OPERAND ? step.arguments[i].constant
                                                                   : operands[step.arguments[i].operand];
        if (step.form == FORM_NAMED_COUNTS)
            arguments[0] = amd_encode_wait((int64_t)arguments[0], (int64_t)arguments[1]);
        if (step.form == FORM_GLOBAL_LOAD)
            arguments[0] += arguments[4];
        if (step.form == FORM_BUFFER_LOAD)
            arguments[0] = amd_buffer_handle(arguments[0] << 16 >> 16, arguments[0] >> 48,
                                             (uint32_t)operands[step.arguments[0].operand + 1]);
        amd_run_instruction(step.instruction, arguments, (SiteId)site);
    }
}

/* ---- Parsing ---- */

/* $0, ${0:c}, a number, or "off", which adds nothing. */
static bool parse_value(const Assembly *assembly, const char *word, Value *value)
{
    char *end;
    if (word[0] != '$') {
        *value = constant((uint64_t)strtoll(word, &end, 0));
        return string_equal(word, "off") || (end != word && !*end);
    }
    const bool has_braces = word[1] == '{';
    const unsigned long index = strtoul(word + 1 + has_braces, &end, 10);
    if (index >= assembly->operand_words.count || (*end && !has_braces))
        return false;
    *value = (Value){assembly->operand_words.items[index], 0};
    return true;
}

static Strings split_words(const char *line)
{
    static const char separators[] = " \t\r,()&";
    Strings words = {0};
    for (line += strspn(line, separators); *line && *line != ';' && !string_starts_with(line, "//");
         line += strspn(line, separators)) {
        const size_t length = strcspn(line, " \t\r,()&;");
        VEC_PUSH(&machine_arena, words, string_slice(&machine_arena, line, length));
        line += length;
    }
    return words;
}

static bool parse_named_counts(const Assembly *assembly, Strings words, Step *step)
{
    step->form = FORM_NAMED_COUNTS;
    step->arguments[0] = step->arguments[1] = constant(UINT64_MAX);
    for (size_t i = 1; i + 1 < words.count; i += 2) {
        static const char *const counters[] = {"vmcnt", "lgkmcnt", "expcnt"};
        size_t counter = 0;
        while (counter < COUNT_OF(counters) && !string_equal(words.items[i], counters[counter]))
            counter++;
        if (counter == COUNT_OF(counters) || !parse_value(assembly, words.items[i + 1], &step->arguments[counter]))
            return false;
    }
    return words.count % 2;
}

/* The words after a load's operands. Cache policies change nothing. */
static bool parse_modifiers(const Assembly *assembly, Strings words, size_t first, Value *offset)
{
    static const char *const ignored[] = {"lds", "offen", "glc", "slc", "sc0", "sc1", "nt"};
    for (size_t i = first; i < words.count; i++) {
        bool is_known = string_starts_with(words.items[i], "offset:") &&
                        parse_value(assembly, words.items[i] + strlen("offset:"), offset);
        for (size_t known = 0; known < COUNT_OF(ignored); known++)
            is_known |= string_equal(words.items[i], ignored[known]);
        if (!is_known)
            return false;
    }
    return true;
}

static bool parse_size(const char *suffix, Value *size)
{
    static const struct {
        const char *suffix;
        uint64_t bytes;
    } sizes[] = {{"ubyte", 1}, {"ushort", 2}, {"dword", 4}, {"dwordx3", 12}, {"dwordx4", 16}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        *size = constant(sizes[i].bytes);
        if (string_equal(suffix, sizes[i].suffix))
            return true;
    }
    return false;
}

/* From gfx940, gfx9 puts "lds" in a global load's name; the others, and every buffer load, put it last. */
static bool parse_direct_load(const Assembly *assembly, Strings words, Step *step)
{
    const char *name = words.items[0];
    const bool is_buffer = string_starts_with(name, "buffer"), named_lds = strstr(name, "_lds_");
    const bool wants_named = !is_buffer && runtime_device.version >= 0x940 && amd_generation() == 9;
    Value *arguments = step->arguments;
    step->form = is_buffer ? FORM_BUFFER_LOAD : FORM_GLOBAL_LOAD;
    step->instruction = amd_find_instruction(is_buffer ? "raw.ptr.buffer.load.lds" : "global.load.lds");
    arguments[1] = assembly->m0;
    if (!assembly->has_m0 || words.count < 3U + is_buffer || named_lds != wants_named ||
        named_lds == strings_contain(words, "lds") || !parse_size(strrchr(name, '_') + 1, &arguments[2]))
        return false;
    if (!is_buffer)
        return parse_value(assembly, words.items[1], &arguments[0]) &&
               parse_value(assembly, words.items[2], &arguments[4]) &&
               parse_modifiers(assembly, words, 3, &arguments[3]);
    if (!parse_value(assembly, words.items[2], &arguments[0]) || arguments[0].operand == NO_OPERAND)
        return false;
    /* The resource is four ints, or what the builtin made. */
    const size_t next = (size_t)arguments[0].operand + 1;
    if (next == assembly->constraints.count || !string_equal(assembly->constraints.items[next], "+"))
        step->form = FORM_PLAIN;
    return parse_value(assembly, words.items[1], &arguments[3]) &&
           parse_value(assembly, words.items[3], &arguments[4]) && parse_modifiers(assembly, words, 4, &arguments[5]);
}

/* A load names its LDS address first, and a store its global one. */
static bool parse_async_copy(const Assembly *assembly, Strings words, Step *step)
{
    const bool is_load = string_starts_with(words.items[0], "global_load");
    return words.count >= 4 && string_equal(words.items[3], "off") &&
           parse_value(assembly, words.items[1], &step->arguments[is_load]) &&
           parse_value(assembly, words.items[2], &step->arguments[!is_load]) &&
           parse_modifiers(assembly, words, 4, &step->arguments[2]);
}

static bool parse_step(const Assembly *assembly, Strings words, Step *step)
{
    char *name = string_copy(&machine_arena, words.items[0]);
    for (char *at = strchr(name, '_'); at; at = strchr(at, '_'))
        *at = '.';
    step->instruction = amd_find_instruction(name);
    if (step->instruction && strstr(name, ".async."))
        return parse_async_copy(assembly, words, step);
    if (string_starts_with(name, "global.load.") || string_starts_with(name, "buffer.load."))
        return parse_direct_load(assembly, words, step);
    if (string_equal(name, "s.waitcnt") && words.count > 2)
        return parse_named_counts(assembly, words, step);
    /* Scalar instructions that have an immediate and no result. */
    return step->instruction && string_starts_with(name, "s.") && !strstr(name, "time") &&
           (words.count == 1 || (words.count == 2 && parse_value(assembly, words.items[1], &step->arguments[0])));
}

static void read_constraints(Assembly *assembly, const char *constraints)
{
    const Strings list = assembly->constraints = string_split(&machine_arena, constraints, ',');
    for (int word = 0; *constraints && (size_t)word < list.count; word++) {
        if (!string_equal(list.items[word], "+"))
            VEC_PUSH(&machine_arena, assembly->operand_words, word);
        if (string_equal(list.items[word], "{m0}")) {
            assembly->m0 = (Value){word, 0};
            assembly->has_m0 = true;
        }
    }
}

const Operation *amd_decode_assembly(const char *text, const char *constraints, unsigned operand_count,
                                     const char **unknown)
{
    (void)operand_count;
    Assembly *assembly = ARENA_NEW(&machine_arena, Assembly);
    assembly->operation.run = run_assembly;
    read_constraints(assembly, constraints);
    const Strings lines = string_split(&machine_arena, text, '\n');
    VEC_FOR (line, lines) {
        const Strings words = split_words(line);
        if (!words.count)
            continue;
        *unknown = line + strspn(line, " \t");
        if (words.count == 3 && string_equal(words.items[0], "s_mov_b32") && string_equal(words.items[1], "m0")) {
            if (!(assembly->has_m0 = parse_value(assembly, words.items[2], &assembly->m0)))
                return NULL;
            continue;
        }
        Step step = {0};
        for (size_t i = 0; i < MAX_ARGUMENTS; i++)
            step.arguments[i] = constant(0);
        if (!parse_step(assembly, words, &step))
            return NULL;
        amd_add_traits(&assembly->operation, step.instruction);
        VEC_PUSH(&machine_arena, assembly->steps, step);
    }
    return &assembly->operation;
}
