#include "frontend/lower/macro_constants.h"

#include "frontend/lower/build.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/template_constants.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/arithmetic.h"
#include "frontend/preprocess/expand.h"
#include "frontend/preprocess/macros.h"

/* The tokens of the node's macro use that are spelled where its first token is. */
static Tokens first_tokens(Lowering *l, Node *node)
{
    Tokens found = {0};
    const MacroUse *use = node_locate(l->parser, node)->first_use;
    if (!use)
        return found;
    CXFile handle;
    unsigned offset;
    clang_getSpellingLocation(clang_getRangeStart(clang_getCursorExtent(node->cursor)), &handle, NULL, NULL, &offset);
    const File *file = file_of(l->parser, handle);
    for (Token *token = use->expansion.items; token && token < use->expansion.items + use->expansion.count; token++) {
        if (token->begin != offset || token->file != file || token->is_pasted)
            continue;
        if (found.count)
            VEC_PUSH(&l->parser->passing, found, *token);
        else
            found = (Tokens){.items = token, .count = 1};
    }
    return found;
}

/* Whether the macro's value depends on where it is used. */
static bool names_locals(Lowering *l, const Tokens *expansion)
{
    VEC_FOR (token, *expansion)
        if (token.kind == CXToken_Identifier &&
            (binding_named(l, token.text) || token_in(&token, "threadIdx blockIdx blockDim gridDim warpSize") ||
             (l->frame->function && cursor_is_users(l->parser, l->frame->owner->definition) &&
              template_parameter(l, token.text))))
            return true;
    return false;
}

static bool varies_by_build(const Macro *macro)
{
    return macro->is_users || string_starts_with(macro->name, "__CUDA_ARCH") ||
           string_starts_with(macro->name, "__AMDGCN") || string_starts_with(macro->name, "HIP_VERSION") ||
           word_in(macro->name, "CUDART_VERSION CUDA_VERSION");
}

Expr *lower_wave_size(Lowering *l)
{
    Expr *size = expr_integer(l, type_integer(l->parser, 4, true), l->parser->wave_lanes);
    size->constants = add_constant(l, (Constant){"copylift::wave_size", .value = size->value});
    size->text = "int(warpSize)";
    return size;
}

/* The outermost object-like macro around the token that could be a constant. */
static const Macro *constant_macro(Lowering *l, const Origin *origin, unsigned order, Tokens *expansion)
{
    if (!origin)
        return NULL;
    const Macro *outer = constant_macro(l, origin->outer, order, expansion);
    if (outer || origin->macro->is_function_like || !varies_by_build(origin->macro))
        return outer;
    *expansion = macro_expansion(l->parser, origin->macro, order);
    return names_locals(l, expansion) ? NULL : origin->macro;
}

static bool is_primary(const Tokens *tokens)
{
    return tokens->count == 1 || (token_is(token_at(tokens, 0), "(") && token_closing(tokens, 0) + 1 == tokens->count);
}

static ConstantSet add_macro(Lowering *l, const Macro *macro, const Type *type, int64_t value, const Tokens *expansion)
{
    const bool is_nameable = macro->is_users && !string_starts_with(macro->name, "__CUDA") &&
                             macro_in_force(l->parser, macro->name, l->end_order) == macro;
    if (!is_nameable)
        return CONSTANT_UNNAMED;
    return add_constant(l, (Constant){macro->name, type, value, .declared = macro->span,
                                      .needs_parentheses = !type && !is_primary(expansion)});
}

static bool is_whole_macro(Lowering *l, Node *node, const Macro *macro, const Token *first, const Tokens *expansion)
{
    const Token *start = token_at(expansion, 0);
    if (start->file != first->file || start->begin != first->begin)
        return false;
    if (is_primary(expansion))
        return expansion->count > 1
                   ? node->kind == CXCursor_ParenExpr
                   : node->kind == CXCursor_IntegerLiteral || node->kind == CXCursor_DeclRefExpr ||
                         node->kind == CXCursor_CharacterLiteral || node->kind == CXCursor_CXXBoolLiteralExpr;
    const MacroUse *use = node->first_use;
    return node->kind != CXCursor_UnexposedExpr && use == node->last_use && use->macros.items[0] == macro &&
           node_span(l->parser, node).exact;
}

Expr *lower_macro_constant(Lowering *l, Node *node)
{
    if (!clang_isExpression(node->kind) || !node_locate(l->parser, node)->first_use ||
        node->first_use != node->last_use)
        return NULL;
    const Type *type = node_type(l->parser, node);
    if (!type_is_integral(type))
        return NULL;
    const Tokens tokens = first_tokens(l, node);
    const Macro *macro = NULL;
    Tokens expansion = {0};
    VEC_FOR (token, tokens) {
        const Macro *own = constant_macro(l, token.origin, node->first_use->order, &expansion);
        if (!own || (macro && own != macro))
            return NULL;
        macro = own;
    }
    int64_t value;
    if (!macro || !is_whole_macro(l, node, macro, tokens.items, &expansion) || !node_evaluate(node, &value))
        return NULL;
    Expr *expr = expr_integer(l, type, value);
    expr->constants = add_macro(l, macro, NULL, expr->value, &expansion);
    if (expr->constants != CONSTANT_UNNAMED)
        expr->text = is_primary(&expansion) ? macro->name : string_format(l->arena, "(%s)", macro->name);
    return expr;
}

/* For a node that is only a part of what a macro expands to. */
ConstantSet enclosing_macros(Lowering *l, Node *node)
{
    const MacroUse *use = node_locate(l->parser, node)->first_use;
    const Tokens tokens = first_tokens(l, node);
    ConstantSet constants = 0;
    if (!use)
        return 0;
    if (!tokens.count || !use->is_understood)
        VEC_FOR (macro, use->macros)
            constants |= macro->is_users && (!macro->is_function_like || !use->is_understood) ? CONSTANT_UNNAMED : 0;
    VEC_FOR (token, tokens) {
        Tokens expansion;
        int64_t value;
        const Macro *macro = constant_macro(l, token.origin, use->order, &expansion);
        if (macro)
            constants |=
                tokens_evaluate(&expansion, &value) ? add_macro(l, macro, NULL, value, &expansion) : CONSTANT_UNNAMED;
    }
    return constants;
}

bool comes_from_users_macro(Lowering *l, Node *node)
{
    const Tokens tokens = first_tokens(l, node);
    VEC_FOR (token, tokens)
        for (const Origin *origin = token.origin; origin; origin = origin->outer)
            if (origin->macro->is_users && !origin->macro->is_function_like)
                return true;
    return node->first_use && !tokens.count;
}

/* `#define REAL float`: the token is a word of a built-in type. */
static ConstantSet builtin_type_macro(Lowering *l, const Token *token, unsigned order)
{
    Tokens expansion;
    const Macro *macro = constant_macro(l, token->origin, order, &expansion);
    if (!macro)
        return 0;
    Text spelling = {.arena = l->parser->scratch};
    VEC_FOR (word, expansion) {
        if (word.kind != CXToken_Keyword && !token_is(&word, "*"))
            return 0;
        text_addf(&spelling, "%s%s", spelling.length ? " " : "", word.text);
    }
    const char *name = string_equal(text_string(&spelling), "unsigned") ? "unsigned int" : text_string(&spelling);
    const Type *type = table_find_name(&l->parser->types, name);
    return type ? add_macro(l, macro, type, 0, &expansion) : CONSTANT_UNNAMED;
}

/* `#define REAL float4` */
ConstantSet named_type_macro(Lowering *l, Node *node)
{
    const Tokens tokens = first_tokens(l, node);
    ConstantSet constants = 0;
    VEC_FOR (token, tokens) {
        Tokens expansion;
        const Macro *macro = constant_macro(l, token.origin, node->first_use->order, &expansion);
        if (macro && macro->is_users)
            constants |= expansion.count == 1 ? add_macro(l, macro, node_type(l->parser, node), 0, &expansion)
                                              : CONSTANT_UNNAMED;
    }
    return constants;
}

/* An instantiation's tree does not show its type parameters, and no tree shows built-in types. */
ConstantSet constants_in_text(Lowering *l, File *file, unsigned begin, unsigned end)
{
    if (!file || !file->is_editable)
        return l->frame->call && !l->foreign_depth ? template_parameter(l, NULL) : 0;
    const Tokens tokens = file_expanded_tokens(l->parser, file, begin, end);
    const bool is_instance = l->frame->function && !clang_equalCursors(function_pattern(l->frame->owner->definition),
                                                                       l->frame->owner->definition);
    ConstantSet constants = 0;
    for (size_t i = 0; i < tokens.count; i++) {
        const Token *token = &tokens.items[i];
        if (token->kind == CXToken_Identifier && is_instance && !l->foreign_depth &&
            !token_in(token_at(&tokens, i - 1), ". -> ::"))
            constants |= template_parameter(l, token->text);
        else if (token->origin && token_in(token, "bool char short int long float double signed unsigned"))
            constants |= builtin_type_macro(l, token, file_order_at(file, begin));
    }
    return constants;
}
