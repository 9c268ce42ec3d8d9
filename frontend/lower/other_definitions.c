#include "frontend/lower/other_definitions.h"

#include "frontend/lower/build.h"
#include "frontend/lower/calls.h"
#include "frontend/lower/hidden.h"
#include "frontend/lower/hidden_calls.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/references.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/architectures.h"
#include "frontend/preprocess/macros.h"

/* What follows the name of a definition at `span`; no file if that is only a use or a declaration. */
static Span hidden_definition(Lowering *l, Span span)
{
    File *file = editable_file_of(l->parser, span.file);
    const Tokens *tokens = &file->tokens;
    size_t at = file_token_index(l->parser, file, span.begin) + 1;
    if (token_is(token_at(tokens, at), "<"))
        while (at < tokens->count && !token_in(&tokens->items[at], "( ;"))
            at++;
    if (!token_is(token_at(tokens, at), "("))
        return (Span){0};
    while (at < tokens->count && !token_in(&tokens->items[at], "{ ; ) , ] }"))
        at = token_is(&tokens->items[at], "(") ? token_closing(tokens, at) + 1 : at + 1;
    const size_t close = token_closing(tokens, at);
    if (!token_is(token_at(tokens, at), "{") || close >= tokens->count)
        return (Span){0};
    return (Span){span.file, span.end, tokens->items[close].end, false};
}

/* True if the hidden text is in another arm of an #if that holds the helper, the kernel and every caller between. */
static bool excludes_callers(Lowering *l, const Frame *frame, Span place)
{
    VEC_FOR (conditional, editable_file_of(l->parser, place.file)->conditionals) {
        const Span whole = {place.file, conditional->begin, conditional->end, false};
        bool holds_all = span_contains(whole, l->kernel->function->span) && span_contains(whole, frame->function->span);
        for (const Stmt *call = frame->call->call; call; call = call->call)
            holds_all = holds_all && call->callee.function && span_contains(whole, call->callee.function->span);
        const Tokens *tokens = &editable_file_of(l->parser, place.file)->tokens;
        VEC_FOR (arm, conditional->arms)
            if (holds_all && !arm.is_active && arm.first < arm.end && tokens->items[arm.first].begin <= place.begin &&
                place.begin < tokens->items[arm.end - 1].end)
                return true;
    }
    return false;
}

/* True if the helper can reach no memory but that of its own arguments. */
static bool takes_no_pointer(const Frame *frame, const NameBinding *parameters)
{
    for (const NameBinding *binding = parameters; binding; binding = binding->next)
        if (binding->place.type->holds_pointer || binding->place.is_volatile)
            return false;
    return !frame->function->is_lambda && !frame->returns_reference && !frame->result.type->holds_pointer &&
           !(frame->self && (frame->self->type->holds_pointer || frame->self->is_volatile));
}

static bool only_computes(Lowering *l, const Frame *frame, const NameBinding *parameters, Span text)
{
    return takes_no_pointer(frame, parameters) && function_only_computes(l, editable_file_of(l->parser, text.file),
                                                                         text, frame->self ? frame->self->type : NULL);
}

void helper_classify(Lowering *l, Node *function)
{
    Frame *frame = l->frame;
    const File *file = node_locate(l->parser, function)->file;
    if (!file || !file->is_editable)
        return;
    const Span text = {file->source, frame->function->name_span.end, frame->function->span.end, false};
    bool varies = false;
    VEC_FOR (conditional, file->conditionals)
        varies |= !conditional->is_harmless && !conditional->is_settled && text.begin <= conditional->begin &&
                  conditional->end <= text.end;
    if (varies && only_computes(l, frame, frame->bindings, text))
        frame->other_builds = OTHER_BUILDS_ONLY_COMPUTE;
}

/* Such a helper reads an argument whole, and may change it unless it is const. */
static void pass_to_computation(Lowering *l, Opaque *opaque, Place place, bool is_const)
{
    place.known = NULL;
    if (place.kind == PLACE_MEMORY && (!is_const || place.type->kind == TYPE_ARRAY))
        VEC_PUSH(l->arena, opaque->reads, place.expr);
    else
        VEC_PUSH(l->arena, opaque->uses, place_read(l, place));
    if (place.kind == PLACE_MEMORY && !is_const)
        VEC_PUSH(l->arena, opaque->writes, place.expr);
    else if (place.kind == PLACE_REGISTER && !is_const)
        VEC_ADD_ONCE(l->arena, opaque->clobbers, place.variable);
}

static bool cannot_change_argument(const Frame *frame, const NameBinding *parameter)
{
    for (int i = 0; i < clang_Cursor_getNumArguments(frame->definition); i++) {
        const CXCursor declaration = clang_Cursor_getArgument(frame->definition, (unsigned)i);
        const CXType type = clang_getCanonicalType(clang_getCursorType(declaration));
        if (declaration_key(declaration) == parameter->declaration)
            return !is_reference_type(type) || clang_isConstQualifiedType(clang_getPointeeType(type));
    }
    return false;
}

/* True if the part of the text that this build leaves out declares shared memory, or calls what might. */
static bool may_hide_shared(Lowering *l, Span text)
{
    File *file = editable_file_of(l->parser, text.file);
    for (size_t i = file_token_index(l->parser, file, text.begin);
         i < file->tokens.count && file->tokens.items[i].begin < text.end; i++) {
        const Token *token = &file->tokens.items[i];
        const bool is_users_name = token->kind == CXToken_Identifier && !string_starts_with(token->text, "__");
        if (token->is_skipped && !token->in_directive && !token->is_dead &&
            (token_is(token, "__shared__") || (is_users_name && (token_in(token_at(&file->tokens, i + 1), "( <") ||
                                                                 macros_named(l->parser, token->text)))))
            return true;
    }
    return false;
}

/* Returns true if the helper has one that some device pass may take. */
static bool find_other_definitions(Lowering *l, const Frame *frame, const NameBinding *parameters, Opaque *opaque,
                                   Spans *hidden)
{
    const Spans *places = hidden_places(l->parser, frame->function->name);
    if (!places || frame->function->is_lambda || !span_editable(frame->function->body_span))
        return false;
    bool is_defined = false;
    VEC_FOR (place, *places) {
        const Span text = hidden_definition(l, place);
        if (!text.file || excludes_callers(l, frame, place))
            continue;
        /* A build that takes that definition would not have the copy. */
        ((Function *)frame->function)->can_be_copied = false;
        File *file = editable_file_of(l->parser, text.file);
        if (file->tokens.items[file_token_index(l->parser, file, text.begin)].is_elsewhere)
            continue;
        is_defined = true;
        VEC_PUSH(&l->parser->passing, *hidden, text);
        architectures_note_around(l, place);
        if (only_computes(l, frame, parameters, text))
            continue;
        opaque->touches_anything = true;
        opaque->may_add_shared |= may_hide_shared(l, text);
    }
    return is_defined;
}

void add_other_function_definitions(Lowering *l, const Frame *frame, const NameBinding *parameters)
{
    Opaque opaque = {.kind = OPAQUE_HIDDEN, .touches_anything = frame->other_builds == OTHER_BUILDS_UNKNOWN};
    opaque.may_add_shared = opaque.touches_anything && may_hide_shared(l, frame->function->span);
    Spans hidden = {0};
    const bool has_others = find_other_definitions(l, frame, parameters, &opaque, &hidden),
               computes = !opaque.touches_anything;
    if (!has_others && frame->other_builds == OTHER_BUILDS_MODELLED)
        return;
    if (frame->other_builds != OTHER_BUILDS_MODELLED) {
        ((Function *)frame->function)->can_be_copied = false;
        VEC_PUSH(&l->parser->passing, hidden, frame->function->span);
    }
    opaque.what =
        string_format(l->arena, has_others ? "another definition of '%s', hidden by #if" : "what #if hides in '%s'",
                      frame->function->name);
    for (const NameBinding *binding = parameters; binding; binding = binding->next)
        if (computes)
            pass_to_computation(l, &opaque, binding->place, cannot_change_argument(frame, binding));
        else
            opaque_add_place(l, &opaque, binding->place);
    if (frame->self && computes)
        pass_to_computation(l, &opaque, *frame->self, clang_CXXMethod_isConst(frame->definition));
    else if (frame->self)
        opaque_add_place(l, &opaque, *frame->self);
    if (!computes)
        opaque_add_closures(l, &opaque);
    if (frame->result.kind == PLACE_REGISTER)
        VEC_ADD_ONCE(l->arena, opaque.clobbers, frame->result.variable);
    add_alternative(l, l->block, &opaque, frame->call->span, hidden);
}
