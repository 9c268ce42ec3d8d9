#include "frontend/preprocess/architectures.h"

#include "frontend/parse/overlays.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/arithmetic.h"
#include "frontend/preprocess/pins.h"

#include <string.h>

#define ARCHITECTURE "__CUDA_ARCH__"
#define STAND_IN "__LIFT_ARCH__"
#define FOLLOWED ARCHITECTURE " " STAND_IN " __CUDACC__ CUDART_VERSION"

/* No toolkit that has cp.async builds for anything older. */
enum { OLDEST = 350, OLDEST_TOOLKIT = 11000, NEWEST = 3000, STEP = 10, MOST_CASES = 6, NOT_KNOWN = -2, NO_ARM = -1 };

/* Replaces a name in a condition with its value, or with whether it is defined. False if that is not known. */
static bool look_up(Parser *parser, const Token *name, bool wants_value, int architecture, int64_t *answer)
{
    if (!parser->follows_architectures || !token_in(name, FOLLOWED))
        return pins_look_up(parser, name, wants_value, answer);
    *answer = wants_value ? architecture : 1;
    return !wants_value || token_in(name, ARCHITECTURE " " STAND_IN);
}

/* `CUDART_VERSION < 9000` and the like, which every toolkit that has cp.async decides alike. */
static bool compares_with_old_toolkit(const Parser *parser, const Tokens *tokens, const Arm *arm, size_t at)
{
    int64_t version;
    return parser->follows_architectures && token_is(&tokens->items[at], "CUDART_VERSION") && at + 2 < arm->first &&
           token_in(&tokens->items[at - 1], "if elif ( && ||") && token_in(&tokens->items[at + 1], "< <= > >= == !=") &&
           (at + 3 == arm->first || token_in(&tokens->items[at + 3], ") && ||")) &&
           tokens_evaluate(&(Tokens){.items = tokens->items + at + 2, .count = 1}, &version) &&
           version < OLDEST_TOOLKIT;
}

static bool evaluate_condition(Parser *parser, const Tokens *tokens, const Arm *arm, int architecture, bool *holds)
{
    const Token *keyword = token_at(tokens, arm->directive + 1);
    int64_t value = 1;
    if (!token_in(keyword, "if elif")) {
        const bool is_known = token_is(keyword, "else") ||
                              look_up(parser, token_at(tokens, arm->directive + 2), false, architecture, &value);
        *holds = token_in(keyword, "ifndef elifndef") ? !value : value;
        return is_known;
    }
    Tokens condition = {0};
    for (size_t i = arm->directive + 2; i < arm->first; i++) {
        Token token = tokens->items[i];
        if (compares_with_old_toolkit(parser, tokens, arm, i)) {
            token.text = string_format(&parser->passing, "%d", OLDEST_TOOLKIT);
        } else if (token.kind == CXToken_Identifier) {
            const bool is_test = token_is(&token, "defined");
            const size_t parentheses = is_test && token_is(token_at(tokens, i + 1), "(");
            if (!look_up(parser, token_at(tokens, i + is_test + parentheses), !is_test, architecture, &value))
                return false;
            i += is_test + 2 * parentheses;
            token.text = string_format(&parser->passing, "%lld", (long long)value);
        }
        VEC_PUSH(&parser->passing, condition, token);
    }
    const bool is_known = tokens_evaluate(&condition, &value);
    *holds = value != 0;
    return is_known;
}

static int arm_for(Parser *parser, const File *file, const Conditional *conditional, int architecture)
{
    for (size_t i = 0; i < conditional->arms.count; i++) {
        bool holds;
        if (!evaluate_condition(parser, &file->tokens, &conditional->arms.items[i], architecture, &holds))
            return NOT_KNOWN;
        if (holds)
            return (int)i;
    }
    return NO_ARM;
}

static bool tests(const File *file, const Conditional *conditional, const char *macros)
{
    VEC_FOR (arm, conditional->arms)
        for (size_t i = arm.directive; i < arm.first; i++)
            if (token_in(&file->tokens.items[i], macros))
                return true;
    return false;
}

static void settle(Parser *parser, File *file, Conditional *conditional, int chosen)
{
    for (size_t i = 0; i < conditional->arms.count; i++)
        if (chosen == NOT_KNOWN || (conditional->arms.items[i].is_active && (int)i != chosen))
            return;
    conditional->is_settled = true;
    conditional->is_pinned = !tests(file, conditional, FOLLOWED);
    conditional->is_harmless = conditional->is_pinned && chosen == NO_ARM;
    pins_rely_on(parser, file, conditional);
    for (size_t i = 0; i < conditional->arms.count; i++) {
        Arm *arm = &conditional->arms.items[i];
        if ((int)i == chosen)
            continue;
        arm->is_dead |= conditional->is_pinned;
        for (size_t at = arm->first; at < arm->end; at++) {
            file->tokens.items[at].is_elsewhere = true;
            file->tokens.items[at].is_dead |= conditional->is_pinned;
        }
    }
}

static void classify(Parser *parser, File *file, Conditional *conditional)
{
    if (parser->architecture && tests(file, conditional, STAND_IN)) {
        settle(parser, file, conditional, arm_for(parser, file, conditional, parser->architecture));
        return;
    }
    const int first = arm_for(parser, file, conditional, OLDEST);
    const int newest = tests(file, conditional, ARCHITECTURE) ? NEWEST : OLDEST;
    bool varies = false;
    for (int architecture = OLDEST; architecture <= newest; architecture += STEP) {
        const int chosen = arm_for(parser, file, conditional, architecture);
        if (chosen == NOT_KNOWN)
            return;
        varies = varies || chosen != first;
    }
    if (varies) {
        pins_rely_on(parser, file, conditional);
        VEC_PUSH(parser->scratch, file->varying, conditional);
    } else {
        settle(parser, file, conditional, first);
    }
}

/* A device pass for AMD takes the arms that CUDA leaves to the host. */
static bool are_all_nvidias(const Parser *parser)
{
    VEC_FOR (file, parser->editable)
        if (strstr(file->source->bytes, "__HIP") || strstr(file->source->bytes, "hip/hip_"))
            return false;
    return !parser->unit->is_hip;
}

void architectures_classify(Parser *parser)
{
    parser->follows_architectures = are_all_nvidias(parser);
    VEC_FOR (file, parser->editable) {
        VEC_FOR (conditional, file->conditionals) {
            if (!conditional->is_harmless && !file->is_included_twice)
                classify(parser, file, conditional);
            arena_release(&parser->passing);
        }
    }
}

static void note_conditionals(Lowering *l, Span span, bool may_surround)
{
    if (!span.file || !span.file->editable)
        return;
    File *file = editable_file_of(l->parser, span.file);
    VEC_FOR (conditional, file->varying)
        if (conditional->begin < span.end && span.begin < conditional->end &&
            (may_surround || span.begin < conditional->begin))
            VEC_ADD_ONCE(l->parser->scratch, l->varying, conditional);
}

void architectures_note_around(Lowering *l, Span span)
{
    note_conditionals(l, span, true);
}

void architectures_note_inside(Lowering *l, Span span)
{
    note_conditionals(l, span, false);
}

/* ---- Parsing each case ---- */

static bool may_copy_to_shared(const Kernel *kernel)
{
    VEC_FOR (variable, kernel->variables)
        if (variable_is_shared(variable))
            return kernel->problem == KERNEL_OK || kernel->problem == KERNEL_UNSUPPORTED;
    return false;
}

void architectures_consider(Lowering *l)
{
    if (!l->varying.count || !may_copy_to_shared(l->kernel))
        return;
    VEC_PUSH(l->parser->scratch, l->parser->varying_kernels, l->kernel);
    VEC_FOR (conditional, l->varying)
        conditional->is_varied = true;
}

static const char *arms_taken(Parser *parser, int architecture)
{
    Text text = {.arena = parser->scratch};
    VEC_FOR (file, parser->editable)
        VEC_FOR (conditional, file->varying)
            if (conditional->is_varied)
                text_addf(&text, "%d ", arm_for(parser, file, conditional, architecture));
    return text_string(&text);
}

Architectures architectures_to_parse(Parser *parser)
{
    Architectures cases = {0};
    Strings seen = {0};
    for (int architecture = OLDEST; architecture <= NEWEST && parser->varying_kernels.count; architecture += STEP) {
        const char *taken = arms_taken(parser, architecture);
        if (strings_contain(seen, taken))
            continue;
        VEC_PUSH(parser->scratch, seen, taken);
        VEC_PUSH(parser->scratch, cases, architecture);
    }
    return cases.count <= MOST_CASES ? cases : (Architectures){0};
}

void architectures_add_stand_ins(Parser *parser, ParseRequest *request)
{
    VEC_FOR (file, parser->editable) {
        char *bytes = NULL;
        VEC_FOR (conditional, file->varying) {
            if (!conditional->is_varied)
                continue;
            bytes = bytes ? bytes : overlays_open(parser->scratch, request, file->source);
            VEC_FOR (arm, conditional->arms)
                for (const Token *token = file->tokens.items + arm.directive; token < file->tokens.items + arm.first;
                     token++)
                    if (token_is(token, ARCHITECTURE) && token->end - token->begin == strlen(STAND_IN))
                        memcpy(bytes + token->begin, STAND_IN, token->end - token->begin);
        }
    }
}

const char *architectures_flag(Arena *arena, int architecture)
{
    return string_format(arena, "-D" STAND_IN "=%d", architecture);
}

void architectures_attach(Parser *parser, const Unit *other)
{
    VEC_FOR (kernel, parser->varying_kernels) {
        Kernel *same = NULL;
        size_t count = 0;
        for (size_t i = 0; other && i < other->kernels.count; i++) {
            Kernel *candidate = other->kernels.items[i];
            if (string_equal(candidate->symbol, kernel->symbol) &&
                span_same(candidate->function->name_span, kernel->function->name_span))
                same = candidate, count++;
        }
        VEC_PUSH(parser->arena, kernel->by_architecture, count == 1 ? same : NULL);
    }
}
