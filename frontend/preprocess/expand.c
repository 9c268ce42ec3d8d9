#include "frontend/preprocess/expand.h"

#include "core/support/string_set.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/macros.h"

enum { TOKEN_BUDGET = 100000, DEPTH_LIMIT = 200 };

typedef struct {
    Parser *parser;
    Arena *arena; /* for the steps on the way */
    Arena *kept;  /* for what the result points to */
    MacroUse *use;
    size_t budget;
    unsigned depth;
    size_t following; /* the file's next token, where a trailing macro name finds its arguments */
} Expander;

typedef VEC(Tokens) Arguments;

static Tokens expand(Expander *expander, const Tokens *input);

static void append(Expander *expander, Tokens *tokens, Token token)
{
    if (expander->budget) {
        expander->budget--;
        VEC_PUSH(expander->arena, *tokens, token);
    } else {
        expander->use->is_understood = false;
    }
}

static const Macro *macro_to_expand(Expander *expander, const Token *token)
{
    if (token->kind != CXToken_Identifier && token->kind != CXToken_Keyword)
        return NULL;
    const Macro *macro = macro_in_force(expander->parser, token->text, expander->use->order);
    for (const Origin *origin = token->origin; origin; origin = origin->outer)
        if (origin->macro == macro)
            return NULL;
    return macro ? macro_read(expander->parser, macro) : NULL;
}

/* `#define ALIAS F` followed by `(1)` in the file: the use goes on to the closing parenthesis. */
static void take_following_arguments(Expander *expander, Tokens *stack)
{
    File *file = expander->use->file;
    if (stack->count || expander->depth > 1 || !file || !token_is(token_at(&file->tokens, expander->following), "("))
        return;
    const size_t close = token_closing(&file->tokens, expander->following);
    if (close >= file->tokens.count)
        return;
    for (size_t i = close + 1; i-- > expander->following;)
        append(expander, stack, file->tokens.items[i]);
    expander->following = close + 1;
    expander->use->end = file->tokens.items[close].end;
}

/* Pops a parenthesised list off the stack, whose top is its last item. */
static Arguments pop_arguments(Expander *expander, Tokens *stack, size_t most)
{
    Arguments arguments = {0};
    VEC_PUSH(expander->arena, arguments, (Tokens){0});
    stack->count--;
    for (int depth = 0; stack->count;) {
        const Token token = stack->items[--stack->count];
        depth += token_is(&token, "(") - token_is(&token, ")");
        if (depth < 0)
            return arguments;
        if (depth == 0 && token_is(&token, ",") && arguments.count < most)
            VEC_PUSH(expander->arena, arguments, (Tokens){0});
        else
            append(expander, &VEC_LAST(arguments), token);
    }
    expander->use->is_understood = false;
    return arguments;
}

static const Tokens *argument_named(const Macro *macro, const Arguments *arguments, const Token *token)
{
    static const Tokens omitted = {0};
    for (size_t i = 0; i < macro->parameters.count; i++)
        if (token_is(token, macro->parameters.items[i]))
            return i < arguments->count ? &arguments->items[i] : &omitted;
    return NULL;
}

static void paste(Expander *expander, Token *left, const Token *right, const Origin *origin)
{
    const char *text = string_format(expander->kept, "%s%s", left->text, right->text);
    const CXTokenKind kind = left->kind == CXToken_Keyword ? CXToken_Identifier : left->kind;
    *left = (Token){.text = text, .kind = kind, .origin = origin, .is_pasted = true};
}

static Tokens substitute(Expander *expander, const Macro *macro, const Arguments *arguments, const Origin *origin)
{
    Tokens result = {0};
    size_t operand_start = 0;
    for (size_t i = 0; i < macro->body.count; i++) {
        Token token = macro->body.items[i];
        token.origin = origin;
        if (token_is(&token, "##"))
            continue;
        if (token_is(&token, "__VA_OPT__"))
            expander->use->is_understood = false;
        if (macro->is_function_like && token_is(&token, "#")) {
            token = (Token){.text = "\"\"", .kind = CXToken_Literal, .origin = origin, .is_pasted = true};
            i++;
        }
        const bool joins_left = i > 0 && token_is(&macro->body.items[i - 1], "##");
        const Tokens *argument = argument_named(macro, arguments, &token);
        Tokens piece = argument ? *argument : (Tokens){.items = &token, .count = 1};
        if (argument && !joins_left && !token_is(token_at(&macro->body, i + 1), "##"))
            piece = expand(expander, argument);
        if (!joins_left)
            operand_start = result.count;
        size_t first = 0;
        if (joins_left && result.count > operand_start) {
            if (token_is(&VEC_LAST(result), ","))
                result.count -= piece.count == 0; /* GNU's `, ## __VA_ARGS__` */
            else if (piece.count)
                paste(expander, &VEC_LAST(result), &piece.items[first++], origin);
        }
        for (; first < piece.count; first++)
            append(expander, &result, piece.items[first]);
    }
    return result;
}

static void push_reversed(Expander *expander, Tokens *stack, const Tokens *tokens)
{
    for (size_t i = tokens->count; i-- > 0;)
        append(expander, stack, tokens->items[i]);
}

static Tokens expand(Expander *expander, const Tokens *input)
{
    Tokens stack = {0}, output = {0};
    if (++expander->depth > DEPTH_LIMIT)
        expander->budget = 0;
    push_reversed(expander, &stack, input);
    while (stack.count) {
        const Token token = stack.items[--stack.count];
        const Macro *macro = macro_to_expand(expander, &token);
        const bool is_pragma = token_is(&token, "_Pragma");
        const bool needs_arguments = is_pragma || (macro && macro->is_function_like);
        if (needs_arguments)
            take_following_arguments(expander, &stack);
        if (needs_arguments ? !stack.count || !token_is(&VEC_LAST(stack), "(") : !macro) {
            append(expander, &output, token);
            continue;
        }
        Arguments arguments = {0};
        if (needs_arguments)
            arguments =
                pop_arguments(expander, &stack, macro && macro->is_variadic ? macro->parameters.count : SIZE_MAX);
        if (!macro)
            continue;
        VEC_ADD_ONCE(expander->kept, expander->use->macros, macro);
        Origin *origin = ARENA_NEW(expander->kept, Origin);
        *origin = (Origin){macro, token.origin};
        const Tokens replacement = substitute(expander, macro, &arguments, origin);
        push_reversed(expander, &stack, &replacement);
    }
    expander->depth--;
    return output;
}

void macro_use_expand(Parser *parser, MacroUse *use)
{
    use->is_understood = true;
    Arena steps = {0};
    Expander expander = {parser, &steps,       parser->scratch,
                         use,    TOKEN_BUDGET, .following = file_token_index(parser, use->file, use->end)};
    Tokens input = {0};
    for (size_t i = file_token_index(parser, use->file, use->begin); i < expander.following; i++) {
        const Token *token = &use->file->tokens.items[i];
        if (!token->in_directive && !token->is_skipped)
            append(&expander, &input, *token);
    }
    const Tokens expansion = expand(&expander, &input);
    use->expansion =
        (Tokens){.items = ARENA_ARRAY(parser->scratch, Token, expansion.count + 1), .capacity = expansion.count};
    VEC_FOR (token, expansion)
        VEC_PUSH(parser->scratch, use->expansion, token);
    arena_release(&steps);
}

Tokens macro_expansion(Parser *parser, const Macro *macro, unsigned order)
{
    MacroUse use = {.order = order, .is_understood = true};
    Expander expander = {
        .parser = parser, .arena = &parser->passing, .kept = &parser->passing, .use = &use, .budget = TOKEN_BUDGET};
    Token name = {.text = macro->name, .kind = CXToken_Identifier};
    const Tokens expansion = expand(&expander, &(Tokens){.items = &name, .count = 1});
    return use.is_understood ? expansion : (Tokens){0};
}

Tokens file_expanded_tokens(Parser *parser, File *file, unsigned begin, unsigned end)
{
    Tokens result = {0};
    const MacroUse *whole = file_use_at(file, begin);
    if (whole && begin < end && end <= whole->end)
        return (Tokens){.items = whole->expansion.items, .count = whole->expansion.count};
    size_t at = file_token_index(parser, file, begin);
    while ((at = token_next_compiled(&file->tokens, at)) < file->tokens.count && file->tokens.items[at].begin < end) {
        const MacroUse *use = file_use_at(file, file->tokens.items[at].begin);
        if (use) {
            VEC_FOR (token, use->expansion)
                VEC_PUSH(&parser->passing, result, token);
            at = file_token_index(parser, file, use->end);
        } else {
            VEC_PUSH(&parser->passing, result, file->tokens.items[at++]);
        }
    }
    return result;
}

void tokens_add_macro_bodies(Parser *parser, Tokens *tokens)
{
    static const Arguments none = {0};
    Table seen = {0};
    for (size_t i = 0; i < tokens->count; i++) {
        const Macro *macro = macros_named(parser, tokens->items[i].text);
        if (!macro || table_find_pointer(&seen, macro))
            continue;
        *table_pointer_slot(&parser->passing, &seen, macro) = &seen;
        for (; macro; macro = macro->next) {
            if (!macro->is_users)
                continue;
            VEC_PUSH(&parser->passing, *tokens, (Token){.text = ";", .kind = CXToken_Punctuation});
            VEC_FOR (token, macro_read(parser, macro)->body) {
                if (argument_named(macro, &none, &token))
                    token = (Token){.text = "0", .kind = CXToken_Literal};
                VEC_PUSH(&parser->passing, *tokens, token);
            }
        }
    }
}

Strings names_behind_macro(Parser *parser, const Token *name)
{
    const Macro *macro = macros_named(parser, name->text);
    if (!macro)
        return (Strings){0};
    Strings **slot = (Strings **)table_pointer_slot(parser->scratch, &parser->macro_names, macro);
    if (*slot)
        return **slot;
    *slot = ARENA_NEW(parser->scratch, Strings);
    Tokens tokens = {0};
    StringSet seen = {0};
    VEC_PUSH(&parser->passing, tokens, *name);
    tokens_add_macro_bodies(parser, &tokens);
    for (size_t i = 1; i < tokens.count; i++)
        if (tokens.items[i].kind == CXToken_Identifier && !token_in(&tokens.items[i - 1], ". -> ::") &&
            string_set_add(&parser->passing, &seen, tokens.items[i].text))
            VEC_PUSH(parser->scratch, **slot, tokens.items[i].text);
    return **slot;
}
