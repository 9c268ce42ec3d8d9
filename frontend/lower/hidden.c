#include "frontend/lower/hidden.h"

#include "frontend/intrinsics/assembly.h"
#include "frontend/lower/build.h"
#include "frontend/lower/build_conditions.h"
#include "frontend/lower/calls.h"
#include "frontend/lower/conditionals.h"
#include "frontend/lower/hidden_calls.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/homonyms.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/architectures.h"
#include "frontend/preprocess/expand.h"
#include "frontend/preprocess/macros.h"

#include <string.h>

static const char assigning[] = "= += -= *= /= %= &= |= ^= <<= >>= ++ --";
static const char arithmetic[] = "+ - / % << >> < <= > >= == != | ^ || ! ~";
static const char type_words[] = "void bool char short int long float double signed unsigned const constexpr auto";
static const char quiet_names[] = "printf assert static_assert __trap threadIdx blockIdx blockDim gridDim warpSize "
                                  "size_t __FILE__ __LINE__ __func__ __FUNCTION__ __CUDA_ARCH__ INFINITY NAN FLT_MAX "
                                  "FLT_MIN DBL_MAX INT_MAX INT_MIN M_PI";
/* Each also has a form that ends in f. */
static const char mathematics[] = "min max abs fabs fma fmax fmin fdim fmod sqrt rsqrt cbrt hypot exp exp2 exp10 expm1 "
                                  "log log2 log10 log1p pow sin cos tan asin acos atan atan2 sinh cosh tanh sinpi "
                                  "cospi erf erfc normcdf floor ceil trunc round rint nearbyint lround lrint copysign "
                                  "ldexp fdivide isnan isinf isfinite signbit __exp __log __fdivide __fmaf_rn "
                                  "__fmul_rn __fadd_rn";

/* The library's, that is. A cipher's own round() may do anything. */
static bool is_quiet_name(Lowering *l, const Tokens *tokens, size_t index)
{
    const Token *token = &tokens->items[index];
    if (token_in(token_at(tokens, index - 1), ". ->") || binding_named(l, token->text) ||
        (functions_named(l, token->text).count && !token_is(token_at(tokens, index - 2), "std")))
        return false;
    char stem[16] = "";
    const size_t length = strlen(token->text);
    if (length && length <= sizeof stem && token->text[length - 1] == 'f')
        memcpy(stem, token->text, length - 1);
    return token_in(token, quiet_names) || token_in(token, mathematics) || (*stem && word_in(stem, mathematics));
}

/* Leaves out directives and _Pragma operators. */
static Tokens code_in(Lowering *l, const Tokens *tokens)
{
    Tokens code = {0};
    for (size_t i = 0; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        if (token_in(token, "_Pragma __pragma"))
            i = token_closing(tokens, i + 1);
        else if (!token->in_directive && !token->is_dead)
            VEC_PUSH(&l->parser->passing, code, *token);
    }
    return code;
}

/* The user's macros are opened. The vendor's, such as assert, are known by name or not at all. */
static bool is_users_macro(const Lowering *l, const Token *token)
{
    const Macro *macro = macros_named(l->parser, token->text);
    return macro && macro->is_users;
}

static bool is_member_name(const Tokens *tokens, size_t index)
{
    return token_in(token_at(tokens, index - 1), ". -> ::");
}

static bool has_token(const Tokens *tokens, const char *words)
{
    VEC_FOR (token, *tokens)
        if (token_in(&token, words))
            return true;
    return false;
}

/* Whether the variable named at `index` is plainly only read there. */
static bool is_only_read(const Tokens *tokens, size_t index, const Type *type)
{
    const Token *before = token_at(tokens, index - 1), *after = token_at(tokens, index + 1);
    if (!type_is_scalar(type))
        return false;
    if (type->kind == TYPE_POINTER && token_in(after, "[ ->"))
        return true;
    if (token_in(after, assigning) || token_in(before, "& ++ --"))
        return token_is(before, "*") && !token_in(after, "++ --");
    if (token_in(before, arithmetic) || token_in(after, arithmetic) || token_in(before, "[ * &&") ||
        token_in(after, "* & && ?"))
        return true;
    if (token_is(before, "(") && token_in(token_at(tokens, index - 2), "if while switch"))
        return true;
    return token_in(before, assigning) && token_in(after, "; ,") && !has_token(tokens, "& && decltype");
}

/* `float x`, `T *x` or `int a, x` at the top level: a declaration that would hide the variable from later code. */
static bool redeclares(const Tokens *tokens, size_t index)
{
    size_t start = index;
    int depth = 0;
    for (size_t i = 0; i < index; i++)
        depth += token_nesting(&tokens->items[i]);
    while (start > 0 && !token_in(&tokens->items[start - 1], "; { }"))
        start--;
    if (depth > 0 || start == index || !token_in(token_at(tokens, index + 1), "= ; [ , ( {"))
        return false;
    const Token *first = &tokens->items[start], *before = &tokens->items[index - 1];
    if (first->kind != CXToken_Identifier && !token_in(first, type_words) && !token_in(first, "extern static volatile"))
        return false;
    for (size_t i = start; i < index && !token_is(before, ","); i++)
        if (token_in(&tokens->items[i], assigning))
            return false;
    return before->kind == CXToken_Identifier || token_in(before, type_words) ||
           token_in(before, "* & > , __restrict__");
}

/* The words that give a type to the variable named at `index`; NULL unless they alone make it a plain local. */
static const char *declared_as(Arena *arena, const Tokens *tokens, size_t index)
{
    size_t start = index, declarator = index;
    while (start > 0 && !token_in(&tokens->items[start - 1], "; { }") && !tokens->items[start - 1].in_directive)
        start--;
    while (declarator > start && token_in(&tokens->items[declarator - 1], "* __restrict__"))
        declarator--;
    size_t specifiers = declarator;
    if (token_is(token_at(tokens, declarator - 1), ","))
        for (specifiers = start; !token_in(token_at(tokens, specifiers + 1), "= , [ ( {") &&
                                 !token_is(&tokens->items[specifiers], "*") && specifiers < declarator;)
            specifiers++;
    Text text = {.arena = arena};
    for (size_t i = start; i < index; i++) {
        const Token *token = &tokens->items[i];
        if (i >= specifiers && i < declarator)
            continue;
        if (token_in(token, "auto decltype static extern & && ( <"))
            return NULL;
        text_addf(&text, "%s ", token->text);
    }
    return token_in(token_at(tokens, index + 1), "= ; ,") ? text_string(&text) : NULL;
}

bool hidden_text_declares_alike(Lowering *l, const Tokens *hidden, const NameBinding *binding)
{
    const Span name = binding->variable->name_span;
    if (binding->place.kind != PLACE_REGISTER || binding->place.variable != binding->variable || !name.exact)
        return false;
    File *file = editable_file_of(l->parser, name.file);
    const char *own = declared_as(l->parser->scratch, &file->tokens, file_token_index(l->parser, file, name.begin));
    const Tokens code = code_in(l, hidden);
    bool is_declared = false;
    for (size_t i = 0; own && i < code.count; i++) {
        if (!token_is(&code.items[i], binding->name) || !redeclares(&code, i))
            continue;
        const char *other = declared_as(l->parser->scratch, &code, i);
        if (!other || !string_equal(own, other))
            return false;
        is_declared = true;
    }
    return is_declared;
}

typedef struct {
    Opaque *opaque;
    bool is_quiet; /* it at most prints, asserts, jumps, and assigns numbers that the thread has to itself */
    VEC(Place) assigned;
    size_t written; /* how many tokens are the text's own, ahead of the bodies of its macros */
    bool names_unknown, has_calls;
    bool has_assembly; /* which may assign any variable or element that the text names */
} Reading;

static bool is_template_parameter(const Lowering *l, const Token *token)
{
    VEC_FOR (name, l->frame->owner->function->template_parameter_names)
        if (token_is(token, name))
            return true;
    return false;
}

static bool is_declared_here(const Tokens *tokens, const char *name)
{
    for (size_t i = 1; i < tokens->count; i++)
        if (token_is(&tokens->items[i], name) &&
            (token_in(&tokens->items[i - 1], type_words) || names_number_type(&tokens->items[i - 1])))
            return true;
    return false;
}

static bool is_named_constant(const Lowering *l, const Token *token)
{
    VEC_FOR (constant, l->kernel->constants)
        if (!constant.type && !constant.local_declaration.file && token_is(token, constant.name))
            return true;
    return false;
}

/* A number that the text itself declares. */
static bool is_own_number(const Tokens *tokens, const char *name)
{
    return is_declared_here(tokens, name) && !has_token(tokens, "auto");
}

/* The name of the variable that the operator at `index` assigns, how many subscripts follow that name, and whether
 * .x or its kin follows them. */
static size_t assigned_name(const Tokens *tokens, size_t index, int *subscripts, bool *has_lane)
{
    if (token_in(&tokens->items[index], "++ --") && token_at(tokens, index + 1)->kind == CXToken_Identifier)
        return token_in(token_at(tokens, index + 2), "[ ( . -> ::") ? tokens->count : index + 1;
    *has_lane = token_is(token_at(tokens, index - 2), ".") && token_in(token_at(tokens, index - 1), "x y z w");
    for (index -= *has_lane ? 2 : 0; index > 0 && token_is(&tokens->items[index - 1], "]"); ++*subscripts) {
        int depth = 0;
        do
            depth += token_nesting(&tokens->items[--index]);
        while (index > 0 && depth < 0);
    }
    return token_in(token_at(tokens, index - 2), "* & . -> ::") ? tokens->count : index - 1;
}

/* True if the operator assigns a number in a register or a local array, which is then noted. */
static bool assigns_own_number(Lowering *l, Reading *reading, const Tokens *tokens, size_t index)
{
    int subscripts = 0;
    bool has_lane = false;
    const size_t at = assigned_name(tokens, index, &subscripts, &has_lane);
    if (at >= reading->written || tokens->items[at].kind != CXToken_Identifier || is_users_macro(l, &tokens->items[at]))
        return false;
    const NameBinding *binding = binding_named(l, tokens->items[at].text);
    if (!binding)
        return !subscripts && is_own_number(tokens, tokens->items[at].text);
    const Place place = binding->place;
    const Type *type = place.type;
    for (; subscripts && type->kind == TYPE_ARRAY; subscripts--)
        type = type->element;
    const bool is_local = place.kind == PLACE_REGISTER ||
                          (place.expr->kind == EXPR_ADDRESS && place.expr->variable->storage == STORAGE_LOCAL);
    VEC_PUSH(l->parser->scratch, reading->assigned, place);
    const Token vector = {.text = type->spelling, .kind = CXToken_Identifier};
    return is_local && !subscripts &&
           (names_number_type(&vector) || (!has_lane && type_is_scalar(type) && type->kind != TYPE_POINTER));
}

/* A macro that returns or breaks is a statement, or else a statement expression, which is named in capitals. */
static bool may_expand_to_jump(const Tokens *tokens, size_t index)
{
    const Token *before = token_at(tokens, index - 1), *after = token_at(tokens, index + 1);
    const bool starts_statement = !index || token_in(before, "; { } ) : else do") || before->kind == CXToken_Identifier;
    if (!starts_statement)
        return token_is(after, "(") && !strpbrk(tokens->items[index].text, "abcdefghijklmnopqrstuvwxyz");
    return !token_in(after, ":: . -> [") && !token_in(after, assigning);
}

static void read_word(Lowering *l, Reading *reading, const Tokens *tokens, size_t index)
{
    const Token *token = &tokens->items[index];
    const bool is_called = token_is(token_at(tokens, index + 1), "(");
    if (token_in(token, "return break continue goto"))
        reading->opaque->may_jump = true;
    else if (token_in(token, "asm __asm__") && is_assembly_on_registers(l, tokens, index))
        reading->has_assembly = true;
    else if (token_in(token, "volatile __volatile__") && token_in(token_at(tokens, index - 1), "asm __asm__"))
        return;
    else if (token->kind == CXToken_Keyword)
        reading->is_quiet =
            reading->is_quiet && (token_in(token, type_words) || token_in(token, quiet_names) ||
                                  token_in(token, "if else sizeof true false nullptr do while for static_cast "
                                                  "reinterpret_cast"));
    else if (token_in(token, assigning))
        reading->is_quiet = reading->is_quiet && assigns_own_number(l, reading, tokens, index);
    if (token->kind != CXToken_Identifier || is_quiet_name(l, tokens, index) ||
        (is_users_macro(l, token) && !functions_named(l, token->text).count) ||
        (!is_member_name(tokens, index) && names_global_constant(l->parser, token->text) && !is_called) ||
        is_template_parameter(l, token) || names_number_type(token) ||
        (token_is(token, "std") && token_is(token_at(tokens, index + 1), "::")))
        return;
    if (call_only_computes(l, tokens, index)) {
        reading->has_calls = true;
        return;
    }
    const bool is_local = !is_called && (binding_named(l, token->text) || is_member_name(tokens, index) ||
                                         is_declared_here(tokens, token->text) || is_named_constant(l, token));
    reading->opaque->may_add_shared |=
        token_is(token, "__shared__") || (!is_local && !string_starts_with(token->text, "__"));
    if (is_member_name(tokens, index) || binding_named(l, token->text)) {
        reading->is_quiet = reading->is_quiet && !is_called && !token_is(token_at(tokens, index - 1), "::");
        return;
    }
    reading->is_quiet =
        reading->is_quiet && !is_called && (is_own_number(tokens, token->text) || is_named_constant(l, token));
    /* It may be a macro of another configuration, unless the unit has it in compiled code or it is the vendor's. */
    if (!string_starts_with(token->text, "__") && !is_declared_here(tokens, token->text) &&
        !table_find_name(&l->parser->compiled_names, token->text)) {
        reading->names_unknown = true;
        reading->opaque->may_jump |= may_expand_to_jump(tokens, index);
    }
}

static void use_place(Lowering *l, Reading *reading, Place place, bool is_read_only)
{
    Opaque *opaque = reading->opaque;
    Expr *value = place.kind == PLACE_REGISTER ? expr_variable(l, place.variable) : place.expr;
    const bool is_pointer = value->type->kind == TYPE_POINTER;
    if (place.kind == PLACE_REGISTER ? place.type->holds_pointer && (!is_pointer || place.type->element->holds_pointer)
                                     : place.type->holds_pointer)
        opaque->touches_anything = true;
    if (is_pointer)
        VEC_PUSH(l->arena, opaque->reads, value);
    if (is_pointer && reading->has_assembly)
        VEC_PUSH(l->arena, opaque->writes, value);
    if (!is_pointer || !reading->is_quiet)
        VEC_PUSH(l->arena, opaque->uses, value);
    if (place.kind == PLACE_REGISTER && (!reading->is_quiet || reading->has_assembly) && !is_read_only &&
        !local_of(place.variable)->is_const)
        VEC_ADD_ONCE(l->arena, opaque->clobbers, place.variable);
}

static void use_variables(Lowering *l, Reading *reading, const Tokens *tokens, size_t written, Span span)
{
    for (size_t i = 0; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        const NameBinding *binding = token->kind == CXToken_Identifier ? binding_named(l, token->text) : NULL;
        if (!binding || is_member_name(tokens, i))
            continue;
        if (i < written && reading->opaque->kind == OPAQUE_HIDDEN && redeclares(tokens, i))
            doubt_other_builds(l, span, string_format(l->arena, "#if hides another declaration of '%s'", token->text));
        mention(l, binding->variable);
        use_place(l, reading, binding->place,
                  is_only_read(tokens, i, binding->place.type) ||
                      (type_is_scalar(binding->place.type) && is_passed_by_value(l, tokens, i)));
        if (place_closure(binding->place))
            opaque_add_closures(l, reading->opaque);
        /* The text may keep the address, and later hidden text may write through it. */
        if (binding->place.kind == PLACE_REGISTER && token_is(token_at(tokens, i - 1), "&") && !reading->is_quiet &&
            token_in(token_at(tokens, i - 2), "=") && !token_in(token_at(tokens, i + 1), "[ ->"))
            VEC_PUSH(l->arena, reading->opaque->uses, place_address(l, binding->place));
    }
    if (l->frame->self && !reading->is_quiet)
        use_place(l, reading, *l->frame->self, false);
}

void opaque_add_place(Lowering *l, Opaque *opaque, Place place)
{
    use_place(l, &(Reading){.opaque = opaque}, place, false);
}

Opaque *opaque_of_text(Lowering *l, Tokens text, int kind, Span span)
{
    Tokens tokens = code_in(l, &text);
    const size_t written = tokens.count;
    if (!written)
        return NULL;
    tokens_add_macro_bodies(l->parser, &tokens);
    tokens = code_in(l, &tokens);
    Reading reading = {.opaque = ARENA_NEW(l->arena, Opaque), .is_quiet = true, .written = written};
    reading.opaque->kind = kind;
    reading.opaque->what = kind == OPAQUE_DISCARDED ? "a discarded branch" : "code hidden by #if";
    if (has_token(&tokens, "goto"))
        refuse(l, KERNEL_UNSUPPORTED, span, "hidden code uses goto");
    for (size_t i = 0; i < tokens.count; i++)
        read_word(l, &reading, &tokens, i);
    reading.opaque->touches_anything = !reading.is_quiet;
    use_variables(l, &reading, &tokens, written, span);
    VEC_FOR (place, reading.assigned) {
        if (reading.is_quiet && place.kind == PLACE_REGISTER)
            VEC_ADD_ONCE(l->arena, reading.opaque->clobbers, place.variable);
        else if (reading.is_quiet)
            VEC_PUSH(l->arena, reading.opaque->writes, place.expr);
    }
    reading.opaque->only_computes = kind == OPAQUE_DISCARDED && reading.is_quiet && !reading.has_assembly &&
                                    !reading.has_calls && !reading.names_unknown && !reading.opaque->touches_anything &&
                                    !reading.opaque->reads.count && !reading.opaque->writes.count &&
                                    !has_token(&tokens, "printf assert") && !l->frame->self;
    if (reading.opaque->only_computes && has_token(&tokens, "threadIdx"))
        VEC_PUSH(l->arena, reading.opaque->uses, expr_builtin(l, BUILTIN_THREAD_X));
    const Place result = l->frame->result;
    if (has_token(&tokens, "return") && l->frame->call) {
        l->frame->has_early_return = true;
        if (result.kind == PLACE_REGISTER)
            VEC_ADD_ONCE(l->arena, reading.opaque->clobbers, result.variable);
    }
    return reading.opaque;
}

void configure(Lowering *l, Stmt *branch, Stmt *active, const Opaque *other)
{
    branch->is_configured = true;
    branch->condition = expr_pure(l, type_bool(l->parser), NULL, 0);
    branch->body = active;
    if (!other)
        return;
    Stmt holder = {0};
    Stmt *outer = redirect(l, &holder);
    emit_opaque(l, other, branch->span);
    redirect(l, outer);
    branch->otherwise = holder.children.items[0];
}

/* Numbers, types and qualifiers: what the named constants account for. */
static bool is_only_constant(Lowering *l, const Macro *macro)
{
    Tokens body = {0};
    VEC_FOR (token, macro_read(l->parser, macro)->body)
        VEC_PUSH(&l->parser->passing, body, token);
    tokens_add_macro_bodies(l->parser, &body);
    body = code_in(l, &body);
    for (size_t i = 0; i < body.count; i++) {
        const Token *token = &body.items[i];
        const bool is_called = token->kind == CXToken_Identifier && token_is(token_at(&body, i + 1), "(") &&
                               !macros_named(l->parser, token->text);
        const bool is_variable =
            token->kind == CXToken_Identifier &&
            (binding_named(l, token->text) || token_in(token, "threadIdx blockIdx blockDim gridDim"));
        if (is_called || is_variable || token_in(token, assigning) ||
            token_in(token, "[ { asm __asm__ return break continue goto if for while do volatile"))
            return false;
    }
    return !macro->is_function_like || !body.count;
}

/* `__ldg(p)` or `*(p)`, the two arms of many a project's LDG macro. An edit may bind a reference to this build's
 * `*(p)`, and then no other may be `__ldg(p)`. */
static bool only_loads_its_argument(Lowering *l, const Macro *macro, const Macro *used)
{
    static const char *const forms[] = {"__ldg(#)", "*(#)", "(__ldg(#))", "(*(#))"};
    if (macro_read(l->parser, macro)->parameters.count != 1 || macro->is_variadic)
        return false;
    if (has_token(&macro->body, "__ldg") && !has_token(&macro_read(l->parser, used)->body, "__ldg"))
        return false;
    Text form = {.arena = &l->parser->passing};
    VEC_FOR (token, macro->body)
        text_add(&form, token_is(&token, macro->parameters.items[0]) ? "#" : token.text);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (string_equal(text_string(&form), forms[i]))
            return true;
    return false;
}

/* Adds the hidden definitions to `places`, if they mean something else. */
static bool has_other_meaning(Lowering *l, const Macro *used, Spans *places)
{
    /* A debugging function, say, that this build defines away. */
    const Tokens functions = used->is_function_like ? functions_named(l, used->name) : (Tokens){0};
    const size_t earlier_places = places->count;
    VEC_FOR (name, functions)
        if (name.is_skipped && !name.is_elsewhere)
            VEC_PUSH(&l->parser->passing, *places, file_span(l->parser, name.file, name.begin, name.end, true));
    const bool may_be_function = places->count > earlier_places;
    bool has_hidden = false, all_constant = true, any_empty = false, all_empty = true, all_load = true;
    for (const Macro *macro = macros_named(l->parser, used->name); macro; macro = macro->next)
        has_hidden = has_hidden || (macro->is_hidden && !macro->directive->is_elsewhere);
    for (const Macro *macro = macros_named(l->parser, used->name); macro && has_hidden; macro = macro->next) {
        if ((!macro->is_hidden || macro->directive->is_elsewhere) && macro != used)
            continue;
        const bool is_empty = !code_in(l, &macro_read(l->parser, macro)->body).count;
        all_constant = all_constant && is_only_constant(l, macro);
        any_empty = any_empty || is_empty;
        all_empty = all_empty && is_empty;
        all_load = all_load && only_loads_its_argument(l, macro, used);
    }
    /* An empty definition beside one that is not: a name that is a call in another build has no parentheses here. */
    if (!may_be_function &&
        (!has_hidden || all_empty || all_load || (all_constant && !(any_empty && used->is_function_like))))
        return false;
    for (const Macro *macro = macros_named(l->parser, used->name); macro; macro = macro->next) {
        if (macro->is_hidden)
            architectures_note_around(l, macro->span);
        if (macro->is_hidden && !macro->directive->is_elsewhere)
            VEC_PUSH(&l->parser->passing, *places, macro->span);
    }
    return true;
}

/* The uses in the span that have other meanings. Macros are opened later, with all their definitions. */
static Tokens uses_with_other_meanings(Lowering *l, File *file, Span span, Spans *definitions)
{
    Tokens text = {0};
    for (size_t i = file ? file_use_index(file, span.begin) : 0; file && i < file->uses.count; i++) {
        const MacroUse *use = file->uses.items[i];
        if (use->begin >= span.end)
            break;
        bool found = false;
        VEC_FOR (macro, use->macros)
            found |= macro->is_users && has_other_meaning(l, macro, definitions);
        size_t at = file_token_index(l->parser, file, use->begin);
        for (; found && at < file->tokens.count && file->tokens.items[at].begin < use->end; at++)
            VEC_PUSH(&l->parser->passing, text, file->tokens.items[at]);
    }
    return text;
}

bool has_other_macro_definitions(Lowering *l, File *file, Span span)
{
    return uses_with_other_meanings(l, file, span, &(Spans){0}).count;
}

/* What the statement computed may have come out otherwise. */
static void doubt_effects(Lowering *l, Opaque *opaque, const Stmt *stmt)
{
    if (!stmt)
        return;
    if (stmt->kind == STMT_STORE || stmt->kind == STMT_ATOMIC || stmt->kind == STMT_BARRIER || stmt->kind == STMT_ASYNC)
        opaque->touches_anything = true;
    if (stmt->kind == STMT_LOAD)
        VEC_PUSH(l->arena, opaque->reads, stmt->address);
    if (stmt->kind == STMT_ASSIGN && (stmt->variable->name || stmt->variable == l->frame->result.variable))
        VEC_ADD_ONCE(l->arena, opaque->clobbers, stmt->variable);
    doubt_effects(l, opaque, stmt->head);
    doubt_effects(l, opaque, stmt->body);
    doubt_effects(l, opaque, stmt->otherwise);
    VEC_FOR (child, stmt->children)
        doubt_effects(l, opaque, child);
}

void add_alternative(Lowering *l, Stmt *block, const Opaque *opaque, Span span, Spans hidden)
{
    Stmt *outer = redirect(l, block);
    span.exact = false;
    Stmt *branch = emit(l, STMT_IF, span);
    configure(l, branch, stmt_new(l, STMT_BLOCK, span), opaque);
    let_gate_test_hidden_text(l, branch, hidden);
    redirect(l, outer);
    Stmt **last = &VEC_LAST(block->children);
    if (block->children.count > 1 && last[-1]->kind >= STMT_BREAK && last[-1]->kind <= STMT_RETURN) {
        last[0] = last[-1];
        last[-1] = branch;
    }
}

static bool may_be_tile_or_source(const Expr *address, StmtKind kind)
{
    while (address->kind == EXPR_INDEX || address->kind == EXPR_MEMBER || address->kind == EXPR_DECAY ||
           address->kind == EXPR_CAST)
        address = address->a;
    if (address->kind != EXPR_ADDRESS)
        return true;
    return kind == STMT_LOAD ? address->variable->storage == STORAGE_GLOBAL : variable_is_shared(address->variable);
}

/* True if the statement may load from global memory, or store to shared memory. */
static bool may_copy(const Stmt *stmt)
{
    if (!stmt)
        return false;
    bool found =
        (stmt->kind == STMT_LOAD || stmt->kind == STMT_STORE) && may_be_tile_or_source(stmt->address, stmt->kind);
    VEC_FOR (child, stmt->children)
        found = found || may_copy(child);
    return found || may_copy(stmt->init) || may_copy(stmt->head) || may_copy(stmt->body) || may_copy(stmt->otherwise) ||
           may_copy(stmt->step);
}

void add_other_macro_definitions(Lowering *l, Stmt *block, File *file, Span span, Variable *result)
{
    Spans definitions = {0};
    Opaque *opaque = opaque_of_text(l, uses_with_other_meanings(l, file, span, &definitions), OPAQUE_HIDDEN, span);
    if (!opaque)
        return;
    opaque->what = "a macro that #if can define otherwise";
    doubt_effects(l, opaque, block);
    /* Even behind a closed gate, an edit of a copy takes its operands for what they are in this build. */
    if (may_copy(block))
        definitions.count = 0;
    if (result)
        VEC_ADD_ONCE(l->arena, opaque->clobbers, result);
    add_alternative(l, block, opaque, span, definitions);
}
