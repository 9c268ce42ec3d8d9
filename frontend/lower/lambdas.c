#include "frontend/lower/lambdas.h"

#include "frontend/lower/build.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/expand.h"

/* A closure has a field for each capture, placed where the capture is written or the variable first used. */
static CXCursor captured_by(Node *lambda, CXCursor field)
{
    const CXSourceLocation location = clang_getCursorLocation(field);
    for (const Node *node = lambda; node; node = node_next(lambda, node))
        if ((node->kind == CXCursor_VariableRef || node->kind == CXCursor_DeclRefExpr) &&
            clang_equalLocations(clang_getCursorLocation(node->cursor), location))
            return node_referenced(node);
    return clang_getNullCursor();
}

static Place copy_of(Lowering *l, Node *lambda, Place original)
{
    if (!original.type->copies_bitwise)
        refuse_node(l, lambda, "a lambda copies an object that has its own copy constructor");
    Variable *copy = variable_new(l, NULL, original.type);
    copy->constants = place_type_constants(original);
    Place place = place_of_register(copy);
    if (original.type->kind == TYPE_ARRAY)
        place = place_in_memory(place_address(l, place));
    place_write(l, place, place_read(l, original), (Span){0});
    return place;
}

static void capture_self(Lowering *l, Closure *closure, Node *lambda, CXCursor field)
{
    const Type *type = type_of(l->parser, clang_getCursorType(field));
    if (!l->frame->self || (type->kind != TYPE_POINTER && type != l->frame->self->type) ||
        is_reference_type(clang_getCursorType(field))) {
        refuse_node(l, lambda, "a lambda's captures are not modelled");
        return;
    }
    Place *self = ARENA_NEW(l->parser->scratch, Place);
    *self = type->kind == TYPE_POINTER ? *l->frame->self : copy_of(l, lambda, *l->frame->self);
    closure->self = self;
    VEC_PUSH(l->parser->scratch, closure->captures, *self);
}

static void capture(Lowering *l, Closure *closure, Node *lambda, CXCursor field)
{
    const CXCursor declaration = captured_by(lambda, field);
    if (declaration.kind != CXCursor_VarDecl && declaration.kind != CXCursor_ParmDecl) {
        capture_self(l, closure, lambda, field);
        return;
    }
    const bool is_copy = !is_reference_type(clang_getCursorType(field));
    const NameBinding *binding = binding_of(l, declaration);
    if (!binding) {
        /* `[x = y]` declares its own variable, whose name means nothing outside. */
        lower_declaration(l, tree_of(l->parser, declaration));
        binding = binding_of(l, declaration);
        if (binding && is_copy)
            binding->variable->name = NULL;
    } else if (is_copy && !(local_of(binding->variable)->is_const && binding->place.kind == PLACE_REGISTER)) {
        const Place copy = copy_of(l, lambda, binding->place);
        bind_name(l, declaration, copy, copy.kind == PLACE_REGISTER ? copy.variable : copy.expr->variable);
        binding = l->frame->bindings;
    }
    if (!binding) {
        refuse_node(l, lambda, "a lambda's captures are not modelled");
        return;
    }
    closure->has_state = closure->has_state || is_copy;
    VEC_PUSH(l->parser->scratch, closure->captures, binding->place);
}

static bool is_mutable(Lowering *l, Node *lambda)
{
    Node *body = node_last_child(lambda);
    if (!body || !node_locate(l->parser, lambda)->file)
        return true;
    const Tokens tokens =
        file_expanded_tokens(l->parser, lambda->file, lambda->begin, node_locate(l->parser, body)->begin + 1);
    VEC_FOR (token, tokens)
        if (token_is(&token, "mutable"))
            return true;
    return false;
}

Place lower_lambda(Lowering *l, Node *node)
{
    const Type *type = node_type(l->parser, node);
    const NameBinding *outer = l->frame->bindings;
    Closure *closure = ARENA_NEW(l->parser->scratch, Closure);
    closure->frame = l->frame;
    mention_all_in(l, node);
    const Cursors fields = record_fields(l->parser, type);
    const size_t first = l->kernel->variables.count;
    VEC_FOR (field, fields)
        capture(l, closure, node, field);
    closure->has_state = closure->has_state && is_mutable(l, node);
    VEC_FOR (place, closure->captures) {
        Variable *copy = place.kind == PLACE_REGISTER ? place.variable : place.expr->variable;
        if (closure->has_state && copy && copy->id >= first && !copy->name)
            name_lasting_object(l, copy, "mutable capture", VEC_LAST(l->open));
    }
    closure->bindings = l->frame->bindings;
    l->frame->bindings = outer;
    VEC_PUSH(l->parser->scratch, l->closures, closure);
    Expr *value = emit_temporary(l, expr_literal(l, type, false), node_span(l->parser, node));
    local_of(value->variable)->closure = closure;
    return place_of_value(value);
}
