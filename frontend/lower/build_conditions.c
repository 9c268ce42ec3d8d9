#include "frontend/lower/build_conditions.h"

#include "frontend/lower/build.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/types.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/macros.h"

#include <string.h>

/* The rest of a kernel's 63 are left for constants that a proof cannot do without. */
enum { MOST_CONSTANTS_WITH_CONDITIONS = 40 };

/* ---- Whether a condition means at the kernel what it means in its own place ---- */

static bool precedes(const Macro *macro, const File *file, unsigned offset)
{
    if (macro->file == file && macro->span.file)
        return macro->span.begin < offset;
    return (macro->is_hidden ? file_order_at(macro->file, macro->span.begin) : macro->order) <
           file_order_at(file, offset);
}

/* A condition's place, and the macros that have been looked into for it. */
typedef struct {
    Lowering *l;
    const File *file;
    unsigned offset;
    Strings seen;
} Repetition;

static bool can_be_repeated(Repetition *r, const Token *tokens, size_t first, size_t end);

static bool is_final_at_both(Repetition *r, const char *name, bool is_expanded)
{
    Parser *parser = r->l->parser;
    if (strings_contain(r->seen, name))
        return true;
    if (is_expanded)
        VEC_PUSH(&parser->passing, r->seen, name);
    if (word_in(name, "__LINE__ __COUNTER__ __INCLUDE_LEVEL__") || table_find_name(&parser->unsettled_macros, name))
        return false;
    const Span kernel = r->l->kernel->function->span;
    for (const Macro *macro = macros_named(parser, name); macro; macro = macro->next) {
        const bool follows_both = macro->span.file == kernel.file && macro->file == r->file &&
                                  macro->span.begin > kernel.end && macro->span.begin > r->offset;
        if (follows_both)
            continue;
        const Tokens body = macro_read(parser, macro)->body;
        if (!precedes(macro, r->file, r->offset) ||
            !precedes(macro, editable_file_of(parser, kernel.file), kernel.begin) ||
            (is_expanded && !can_be_repeated(r, body.items, 0, body.count)))
            return false;
    }
    return true;
}

static bool can_be_repeated(Repetition *r, const Token *tokens, size_t first, size_t end)
{
    bool only_asks_if_defined = first && !token_in(&tokens[first - 1], "if elif");
    for (size_t i = first; i < end; i++) {
        const Token *token = &tokens[i], *next = i + 1 < end ? token + 1 : token;
        /* These would bind more loosely than the `||` between the gate's conditions. */
        if (token_in(token, "? ,"))
            return false;
        /* A division by a macro, or a call of one, is an error in a build that lacks it. An outer #if may guard that.
         */
        if (token_in(token, "/ %") && next->kind != CXToken_Literal)
            return false;
        if (token_is(token, "defined")) {
            only_asks_if_defined = true;
        } else if (token->kind == CXToken_Identifier) {
            if (token_is(next, "(") || !is_final_at_both(r, token->text, !only_asks_if_defined))
                return false;
            only_asks_if_defined = false;
        }
    }
    return true;
}

/* ---- The condition under which another arm is compiled ---- */

/* A macro is not: it may stand for `MODE == 1`. */
static bool is_one_operand(const Token *first, const Token *end)
{
    const bool is_defined = token_is(first, "defined");
    first += is_defined;
    return end - first == 1 ? is_defined : end - first == 3 && token_is(first, "(");
}

/* As the user wrote it, where a repair has given clang another name. */
static const char *spelling(Arena *arena, const Token *token)
{
    return token->end - token->begin == strlen(token->text)
               ? string_slice(arena, token->file->source->bytes + token->begin, token->end - token->begin)
               : token->text;
}

static void add_test(Text *text, const Tokens *tokens, const Arm *arm, bool is_negated)
{
    const Token *first = tokens->items + arm->directive + 2, *end = tokens->items + arm->first;
    text_add(text, text->length ? " || " : "");
    if (!token_in(first - 1, "if elif")) {
        text_addf(text, "%sdefined(%s)", token_in(first - 1, "ifndef elifndef") != is_negated ? "!" : "",
                  spelling(text->arena, first));
        return;
    }
    if (is_negated && token_is(first, "!") && is_one_operand(first + 1, end)) {
        first++;
        is_negated = false;
    }
    const bool needs_parentheses = is_negated && !is_one_operand(first, end);
    text_addf(text, "%s%s", is_negated ? "!" : "", needs_parentheses ? "(" : "");
    for (const Token *token = first; token < end; token++)
        text_addf(text, "%s%s", token > first && token[-1].end < token->begin ? " " : "", spelling(text->arena, token));
    text_add(text, needs_parentheses ? ")" : "");
}

static ConstantSet condition_constant(Lowering *l, File *file, const Conditional *conditional)
{
    if (file->is_included_twice || l->kernel->constants.count >= MOST_CONSTANTS_WITH_CONDITIONS)
        return CONSTANT_UNNAMED;
    Text text = {.arena = &l->parser->passing};
    Repetition r = {.l = l, .file = file, .offset = conditional->begin};
    VEC_FOR (arm, conditional->arms) {
        const bool is_else = token_is(token_at(&file->tokens, arm.directive + 1), "else");
        /* The tokens do not show whether an empty arm was taken. */
        if (arm.first == arm.end ||
            (!is_else && (arm.directive + 2 >= arm.first ||
                          !can_be_repeated(&r, file->tokens.items, arm.directive + 2, arm.first))))
            return CONSTANT_UNNAMED;
        if (!is_else)
            add_test(&text, &file->tokens, &arm, arm.is_active);
        if (arm.is_active)
            break;
    }
    return add_constant(l, (Constant){text_string(&text), .is_build_condition = true});
}

/* ---- Branches ---- */

static bool is_worth_testing(const Stmt *branch)
{
    const Opaque *other = branch->otherwise ? branch->otherwise->opaque : NULL;
    return other && (other->touches_anything || other->may_add_shared);
}

static void decide(Lowering *l, Stmt *branch, ConstantSet conditions)
{
    if (!conditions || conditions & CONSTANT_UNNAMED)
        return;
    branch->condition = expr_integer(l, type_bool(l->parser), 1);
    branch->condition->constants = conditions;
}

void let_gate_test_conditional(Lowering *l, Stmt *branch, File *file, const Conditional *conditional)
{
    if (is_worth_testing(branch))
        decide(l, branch, condition_constant(l, file, conditional));
}

static bool hides_part_of(const File *file, const Conditional *conditional, Span place)
{
    if (conditional->is_harmless || conditional->is_settled)
        return false;
    VEC_FOR (arm, conditional->arms) {
        /* An arm that is compiled counts too if it lies within the place, since another build leaves it out. */
        const unsigned begin = file->tokens.items[arm.directive].begin, end = file->tokens.items[arm.end].begin;
        if (begin < place.end && place.begin < end && (!arm.is_active || place.begin <= begin || end <= place.end))
            return true;
    }
    return false;
}

void let_gate_test_hidden_text(Lowering *l, Stmt *branch, Spans places)
{
    if (!is_worth_testing(branch))
        return;
    ConstantSet conditions = 0;
    VEC_FOR (place, places) {
        File *file = editable_file_of(l->parser, place.file);
        ConstantSet own = 0;
        VEC_FOR (conditional, file->conditionals)
            own |= hides_part_of(file, conditional, place) ? condition_constant(l, file, conditional) : 0;
        conditions |= own ? own : CONSTANT_UNNAMED;
    }
    decide(l, branch, conditions);
}
