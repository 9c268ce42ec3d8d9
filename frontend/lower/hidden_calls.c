#include "frontend/lower/hidden_calls.h"

#include "frontend/intrinsics/assembly.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/homonyms.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/expand.h"
#include "frontend/preprocess/macros.h"

#include <string.h>

enum { MOST_CALL_DEPTH = 8 };

/* From the parenthesis before its parameters to its last brace. */
typedef struct {
    File *file;
    size_t first, parameters_end, last;
} Definition;

typedef struct {
    VEC(Definition) definitions;
    enum { NOT_READ, BEING_READ, ONLY_COMPUTES, DOES_MORE } verdict;
} Overloads;

static const char assigning[] = "= += -= *= /= %= &= |= ^= <<= >>= ++ --";

/* ---- Definitions ---- */

static void add_definitions(Parser *parser, File *file)
{
    const Tokens *tokens = &file->tokens;
    for (size_t i = 0; i + 1 < tokens->count; i++) {
        const Token *name = &tokens->items[i];
        if (name->kind != CXToken_Identifier || name->in_directive || name->is_dead || !token_is(name + 1, "(") ||
            token_in(token_at(tokens, i - 1), ". -> = ( , return"))
            continue;
        Definition definition = {file, i + 1, .parameters_end = token_closing(tokens, i + 1)};
        size_t at = definition.parameters_end + 1;
        while (at < tokens->count && (tokens->items[at].in_directive || !token_in(&tokens->items[at], "{ ; ) ] }")))
            at = token_is(&tokens->items[at], "(") ? token_closing(tokens, at) + 1 : at + 1;
        if (!token_is(token_at(tokens, at), "{") || (definition.last = token_closing(tokens, at)) >= tokens->count)
            continue;
        Overloads **slot = (Overloads **)table_name_slot(parser->scratch, &parser->definitions, name->text);
        *slot = *slot ? *slot : ARENA_NEW(parser->scratch, Overloads);
        VEC_PUSH(parser->scratch, (*slot)->definitions, definition);
    }
}

static bool makes_reference(const Parser *parser, const Token *token)
{
    return token_in(token, "& &&") || table_find_name(&parser->reference_aliases, token->text);
}

static void add_reference_aliases(Parser *parser, const Tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++) {
        if (!token_in(&tokens->items[i], "typedef using"))
            continue;
        size_t end = i;
        while (end < tokens->count && !token_is(&tokens->items[end], ";"))
            end++;
        const bool is_typedef = token_is(&tokens->items[i], "typedef");
        if (makes_reference(parser, token_at(tokens, end - 1 - is_typedef)))
            *table_name_slot(parser->scratch, &parser->reference_aliases,
                             token_at(tokens, is_typedef ? end - 1 : i + 1)->text) = parser;
    }
}

static Overloads *overloads_named(Parser *parser, const char *name)
{
    if (!parser->definitions.count)
        VEC_FOR (file, parser->editable) {
            add_definitions(parser, file);
            add_reference_aliases(parser, &file->tokens);
        }
    return table_find_name(&parser->definitions, name);
}

Tokens functions_named(Lowering *l, const char *name)
{
    const Overloads *overloads = overloads_named(l->parser, name);
    Tokens names = {0};
    for (size_t i = 0; overloads && i < overloads->definitions.count; i++) {
        const Definition *definition = &overloads->definitions.items[i];
        /* With no type before it, it is the use of a macro that heads a loop. */
        const Token *before = token_at(&definition->file->tokens, definition->first - 2);
        if (!before->in_directive && !token_in(before, "; { } ) : else do"))
            VEC_PUSH(&l->parser->passing, names, definition->file->tokens.items[definition->first - 1]);
    }
    return names;
}

/* ---- Words ---- */

static bool holds_any(const char *text, const char *parts)
{
    for (const char *at = parts; *at; at += *at == ' ') {
        const size_t length = strcspn(at, " ");
        if (memmem(text, strlen(text), at, length))
            return true;
        at += length;
    }
    return false;
}

bool names_number_type(const Token *token)
{
    const size_t length = strlen(token->text), stem = length - (length && strchr("1234", token->text[length - 1]));
    char name[16] = "";
    memcpy(name, token->text, stem < sizeof name ? stem : 0);
    return token->kind == CXToken_Identifier &&
           word_in(name, "char uchar short ushort int uint long ulong float double half __half __nv_bfloat16 size_t "
                         "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t");
}

/* A shuffle or a vote orders no memory, so it counts as arithmetic. */
static bool foreign_call_only_computes(const Tokens *tokens, size_t index)
{
    const Token *name = &tokens->items[index];
    size_t start = index;
    while (start > 1 && token_in(&tokens->items[start - 1], ":: . ->"))
        start -= 2;
    const bool is_statement = token_in(token_at(tokens, start - 1), "; { } else do") ||
                              (token_is(token_at(tokens, start - 1), ")") &&
                               token_is(token_at(tokens, token_closing(tokens, index + 1) + 1), ";"));
    if (token_in(name, "memcpy __builtin_memcpy printf assert static_assert"))
        return true;
    return !is_statement && !token_is(name, "sync") &&
           !holds_any(name->text, "syncthreads syncwarp arrier tomic fence async cvta sleep lock wait arrive educe "
                                  "Sum scan Scan load Load store Store __ld __st surf tex rand alloc cuda hip");
}

static bool is_operand_end(const Token *token)
{
    return token->kind == CXToken_Identifier || token->kind == CXToken_Literal || token_in(token, ") ]");
}

static bool declares(const Tokens *tokens, const char *name)
{
    for (size_t i = 1; i < tokens->count; i++) {
        if (!token_is(&tokens->items[i], name) || !token_in(token_at(tokens, i + 1), "= ; , ) [ ( {"))
            continue;
        size_t type = i - 1;
        while (type > 0 && token_in(&tokens->items[type], "* & __restrict__"))
            type--;
        const Token *before = &tokens->items[type];
        /* `a & x` is no declaration. */
        const bool starts = type == i - 1 || token_in(token_at(tokens, type - 1), "; { } ( , const ::");
        if (before->kind == CXToken_Keyword ? !token_in(before, "return else do")
                                            : starts && (before->kind == CXToken_Identifier || token_in(before, "> }")))
            return true;
        /* A later declarator of a declaration. */
        if (token_is(before, ",") && token_in(token_at(tokens, i + 1), "= ; ,")) {
            while (type > 0 && !token_in(&tokens->items[type - 1], "; { }"))
                type--;
            if (names_number_type(&tokens->items[type]) ||
                token_in(&tokens->items[type], "const bool char short int long unsigned float double"))
                return true;
        }
    }
    return false;
}

/* True if the name may be assigned there, or used to reach memory. */
static bool is_used_as_object(const Tokens *tokens, size_t index)
{
    const Token *before = token_at(tokens, index - 1);
    if (token_in(before, "++ --") || (token_in(before, "& *") && !is_operand_end(token_at(tokens, index - 2))))
        return true;
    while (token_is(token_at(tokens, index + 1), "."))
        index += 2;
    return token_in(token_at(tokens, index + 1), assigning) || token_in(token_at(tokens, index + 1), "[ ->");
}

/* ---- Functions ---- */

static bool has_field(Parser *parser, const Type *record, const char *name)
{
    const Cursors fields = record ? record_fields(parser, record) : (Cursors){0};
    VEC_FOR (field, fields)
        if (string_equal(cursor_name(parser, field), name))
            return true;
    return false;
}

static bool overloads_only_compute(Lowering *l, Overloads *overloads, int depth);

static bool word_only_computes(Lowering *l, const Tokens *tokens, size_t index, const Type *self, int depth)
{
    const Token *token = &tokens->items[index], *before = token_at(tokens, index - 1);
    if (token_in(token, "asm __asm__ __asm"))
        return is_assembly_on_registers(l, tokens, index);
    if (token_in(token, "volatile __volatile__"))
        return token_in(before, "asm __asm__ __asm");
    if (token_in(token, "static"))
        return token_in(token_at(tokens, index + 1), "const constexpr");
    if (token_in(token, "__shared__ extern new delete goto const_cast uintptr_t intptr_t"))
        return false;
    const Macro *macro = macros_named(l->parser, token->text);
    if (token->kind != CXToken_Identifier || (macro && macro->is_users) || names_number_type(token) ||
        has_field(l->parser, self, token->text))
        return true;
    const bool is_member = token_in(before, ". ->"), is_called = token_in(token_at(tokens, index + 1), "( <");
    if (!is_member && declares(tokens, token->text))
        return true;
    Overloads *overloads = is_member && !is_called ? NULL : overloads_named(l->parser, token->text);
    if (overloads)
        return overloads_only_compute(l, overloads, depth + 1);
    if (is_called && !foreign_call_only_computes(tokens, index))
        return false;
    return is_member || (!is_used_as_object(tokens, index) && !names_global_variable(l->parser, token->text));
}

static bool range_only_computes(Lowering *l, const File *file, size_t first, size_t end, const Type *self, int depth)
{
    Tokens tokens = {0};
    for (const Token *token = file->tokens.items + first; token < file->tokens.items + end; token++) {
        if (token->starts_directive && token_in(token + 1, "include define undef") && !token->is_dead)
            return false;
        if (!token->in_directive && !token->is_dead)
            VEC_PUSH(&l->parser->passing, tokens, *token);
    }
    tokens_add_macro_bodies(l->parser, &tokens);
    for (size_t i = 0; i < tokens.count; i++)
        if (!word_only_computes(l, &tokens, i, self, depth))
            return false;
    return true;
}

static bool overloads_only_compute(Lowering *l, Overloads *overloads, int depth)
{
    if (overloads->verdict != NOT_READ || depth > MOST_CALL_DEPTH)
        return overloads->verdict == ONLY_COMPUTES;
    bool all = true;
    overloads->verdict = BEING_READ;
    VEC_FOR (definition, overloads->definitions)
        all = all && range_only_computes(l, definition.file, definition.first, definition.last + 1, NULL, depth);
    overloads->verdict = all ? ONLY_COMPUTES : DOES_MORE;
    return all;
}

bool function_only_computes(Lowering *l, File *file, Span span, const Type *self)
{
    return range_only_computes(l, file, file_token_index(l->parser, file, span.begin),
                               file_token_index(l->parser, file, span.end), self, 0);
}

/* ---- Calls in hidden code ---- */

static bool takes_only_values(const Parser *parser, const Definition *definition)
{
    bool is_const = false;
    for (size_t i = definition->first + 1; i < definition->parameters_end; i++) {
        const Token *token = &definition->file->tokens.items[i];
        is_const = token_is(token, "const") || (is_const && !token_is(token, ","));
        if (token_in(token, "* [") || (makes_reference(parser, token) && !(is_const && token_is(token, "&"))))
            return false;
    }
    return true;
}

static bool passes_only_values(Lowering *l, const Tokens *tokens, size_t open)
{
    for (size_t i = open + 1, close = token_closing(tokens, open); i < close; i++) {
        const Token *token = &tokens->items[i];
        const NameBinding *binding = token_in(token - 1, ". ->") ? NULL : binding_named(l, token->text);
        const Type *type = binding ? binding->place.type : NULL;
        for (size_t at = i + 1; type && type->element && token_is(token_at(tokens, at), "[");
             at = token_closing(tokens, at) + 1)
            type = type->element;
        if ((type && (type->holds_pointer || type->kind == TYPE_ARRAY)) ||
            (token_is(token, "&") && !is_operand_end(token - 1)))
            return false;
    }
    return true;
}

/* The token that names what the list at `open` is passed to, before any template arguments. */
static size_t callee_of(const Tokens *tokens, size_t open)
{
    if (!token_is(token_at(tokens, open - 1), ">"))
        return open - 1;
    size_t at = open - 1;
    while (at > 0 && !token_in(&tokens->items[at - 1], "< > >> ; { } ( )"))
        at--;
    return token_is(token_at(tokens, at - 1), "<") ? at - 2 : tokens->count;
}

bool call_only_computes(Lowering *l, const Tokens *tokens, size_t index)
{
    const Token *name = &tokens->items[index];
    size_t open = index + 1;
    const bool has_arguments = token_is(token_at(tokens, open), "<");
    /* A template argument with & makes a reference of a parameter that seems to be a value. */
    while (has_arguments && open < tokens->count && !token_in(&tokens->items[open], "( ; { } & &&"))
        open++;
    if (!token_is(token_at(tokens, open), "(") || callee_of(tokens, open) != index ||
        token_in(token_at(tokens, index - 1), ". ->") || binding_named(l, name->text) ||
        !passes_only_values(l, tokens, open))
        return false;
    Overloads *overloads = overloads_named(l->parser, name->text);
    if (has_arguments && !overloads)
        return false;
    /* An unknown name could be a macro that assigns its argument. */
    if (!overloads)
        return (string_starts_with(name->text, "__") || string_starts_with(name->text, "make_") ||
                names_number_type(name) || token_is(token_at(tokens, index - 2), "std")) &&
               !token_in(name, "__builtin_memcpy swap exchange") && foreign_call_only_computes(tokens, index);
    VEC_FOR (definition, overloads->definitions)
        if (!takes_only_values(l->parser, &definition))
            return false;
    return overloads_only_compute(l, overloads, 0);
}

/* ---- Arguments ---- */

/* Any other type's name may stand for a reference. */
static bool takes_only_numbers_and_pointers(const Definition *definition)
{
    const Token *tokens = definition->file->tokens.items;
    for (size_t end = definition->first + 1; end <= definition->parameters_end; end++) {
        if (tokens[end].in_directive || token_in(&tokens[end], "& && ... ( <"))
            return false;
        if (!token_in(&tokens[end], ", )"))
            continue;
        const Token *type = &tokens[end - 2];
        if (tokens[end - 1].kind != CXToken_Identifier ||
            !(names_number_type(type) ||
              token_in(type, "* __restrict__ bool char short int long unsigned float double")))
            return false;
    }
    return true;
}

bool is_passed_by_value(Lowering *l, const Tokens *tokens, size_t index)
{
    if (!token_in(token_at(tokens, index - 1), "( ,") || !token_in(token_at(tokens, index + 1), ", )"))
        return false;
    size_t open = index;
    for (int depth = 0; open > 0 && depth <= 0;)
        depth += token_nesting(&tokens->items[--open]);
    const size_t callee = callee_of(tokens, open);
    const Token *name = token_at(tokens, callee);
    if (!token_is(&tokens->items[open], "(") || name->kind != CXToken_Identifier || binding_named(l, name->text) ||
        macros_named(l->parser, name->text) || token_in(token_at(tokens, callee - 1), ". -> ::"))
        return false;
    const Overloads *overloads = overloads_named(l->parser, name->text);
    if (!overloads)
        return false;
    VEC_FOR (definition, overloads->definitions)
        if (!takes_only_numbers_and_pointers(&definition))
            return false;
    return true;
}
