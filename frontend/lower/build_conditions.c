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

static bool is_final_at_both(Lowering *l, const char *name, const File *file, unsigned offset, Strings *seen)
{
    Parser *parser = l->parser;
    if (strings_contain(*seen, name))
        return true;
    VEC_PUSH(&parser->passing, *seen, name);
    if (word_in(name, "__LINE__ __COUNTER__ __INCLUDE_LEVEL__") || table_find_name(&parser->unsettled_macros, name))
        return false;
    const Span kernel = l->kernel->function->span;
    for (const Macro *macro = macros_named(parser, name); macro; macro = macro->next) {
        const bool follows_both = macro->span.file == kernel.file && macro->file == file &&
                                  macro->span.begin > kernel.end && macro->span.begin > offset;
        if (follows_both)
            continue;
        if (!precedes(macro, file, offset) || !precedes(macro, editable_file_of(parser, kernel.file), kernel.begin))
            return false;
        VEC_FOR (token, macro_read(parser, macro)->body)
            if (token.kind == CXToken_Identifier && !is_final_at_both(l, token.text, file, offset, seen))
                return false;
    }
    return true;
}

static bool can_be_repeated(Lowering *l, const File *file, const Conditional *conditional, const Arm *arm)
{
    Strings seen = {0};
    for (size_t i = arm->directive + 2; i < arm->first; i++) {
        const Token *token = &file->tokens.items[i];
        if (token->kind != CXToken_Identifier || token_is(token, "defined"))
            continue;
        /* A call is an error in a build that lacks the macro, where an outer #if may have guarded it. */
        if ((i + 1 < arm->first && token_is(token + 1, "(")) ||
            !is_final_at_both(l, token->text, file, conditional->begin, &seen))
            return false;
    }
    return true;
}

/* ---- The condition under which another arm is compiled ---- */

static bool is_one_operand(const Token *first, const Token *end)
{
    first += token_is(first, "defined");
    return end - first == 1 || (end - first == 3 && token_is(first, "("));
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

static bool has_token(const Tokens *tokens, const Arm *arm, const char *words)
{
    for (size_t i = arm->directive + 2; i < arm->first; i++)
        if (token_in(&tokens->items[i], words))
            return true;
    return false;
}

static ConstantSet condition_constant(Lowering *l, File *file, const Conditional *conditional)
{
    if (file->is_included_twice || l->kernel->constants.count >= MOST_CONSTANTS_WITH_CONDITIONS)
        return CONSTANT_UNNAMED;
    Text text = {.arena = &l->parser->passing};
    VEC_FOR (arm, conditional->arms) {
        const bool is_else = token_is(token_at(&file->tokens, arm.directive + 1), "else");
        /* The tokens do not show whether an empty arm was taken. `?:` would bind more loosely than `||`. */
        if (arm.first == arm.end || has_token(&file->tokens, &arm, "? ,") ||
            (!is_else && (arm.directive + 2 >= arm.first || !can_be_repeated(l, file, conditional, &arm))))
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
