#include "frontend/lower/variables.h"

#include "frontend/lower/build.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/folding.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/macro_constants.h"
#include "frontend/lower/objects.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/errors.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/homonyms.h"
#include "frontend/parse/repairs.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/arithmetic.h"
#include "frontend/preprocess/expand.h"

void bind_name(Lowering *l, CXCursor declaration, Place place, Variable *variable)
{
    NameBinding *binding = ARENA_NEW(l->parser->scratch, NameBinding);
    place.node = NULL;
    place.known = NULL;
    *binding = (NameBinding){declaration_key(declaration), cursor_name(l->parser, declaration), place, variable,
                             .next = l->frame->bindings};
    const bool is_owned = variable && variable->storage <= STORAGE_LOCAL && variable->type == place.type &&
                          !is_reference_type(clang_getCursorType(declaration));
    binding->is_destroyed = is_owned && variable->name && needs_destruction(l, place.type);
    l->frame->bindings = binding;
}

const NameBinding *binding_of(const Lowering *l, CXCursor declaration)
{
    const void *key = declaration_key(declaration);
    const NameBinding *binding = l->frame->bindings;
    while (binding && binding->declaration != key)
        binding = binding->next;
    return binding;
}

const NameBinding *binding_named(const Lowering *l, const char *name)
{
    const NameBinding *binding = l->frame->bindings;
    while (binding && !string_equal(binding->name, name))
        binding = binding->next;
    return binding;
}

void mention(Lowering *l, Variable *variable)
{
    if (!variable || !variable->name)
        return;
    /* A lambda names the variables of the function around it on behalf of the statements that call it. */
    const bool in_lambda = l->frame->owner != l->frame;
    VEC_FOR (stmt, l->open)
        if (stmt->call == l->frame->call || (in_lambda && stmt->call == variable->call))
            VEC_ADD_ONCE(l->arena, stmt->mentions, variable);
}

void mention_all_in(Lowering *l, Node *node)
{
    for (Node *at = node; at; at = node_next(node, at)) {
        if (at->kind != CXCursor_DeclRefExpr && at->kind != CXCursor_VariableRef && at->kind != CXCursor_VarDecl)
            continue;
        const CXCursor declaration = node_referenced(at);
        if (declaration.kind != CXCursor_VarDecl && declaration.kind != CXCursor_ParmDecl &&
            declaration.kind != CXCursor_UnexposedDecl)
            continue;
        const NameBinding *binding = binding_of(l, declaration);
        mention(l, binding ? binding->variable : table_find_pointer(&l->statics, declaration_key(declaration)));
    }
}

static void mention_name(Lowering *l, const char *name)
{
    const NameBinding *binding = binding_named(l, name);
    if (binding)
        mention(l, binding->variable);
}

void mention_tokens(Lowering *l, File *file, unsigned begin, unsigned end)
{
    if (!file || !file->is_editable)
        return;
    const size_t first = file_token_index(l->parser, file, begin);
    for (size_t i = first; i < file->tokens.count && file->tokens.items[i].begin < end; i++) {
        const Token *token = &file->tokens.items[i];
        if (token->kind == CXToken_Punctuation || token->kind == CXToken_Literal)
            continue;
        if (i == first || !token_in(token - 1, ". -> ::"))
            mention_name(l, token->text);
        const Strings behind = names_behind_macro(l->parser, token);
        VEC_FOR (name, behind)
            mention_name(l, name);
    }
}

/* The largest alignment that an attribute asks for, as far as its tokens tell. */
static int64_t requested_alignment(Lowering *l, Node *declaration)
{
    int64_t largest = 0;
    VEC_FOR (attribute, declaration->children) {
        if (attribute->kind != CXCursor_AlignedAttr || !node_locate(l->parser, attribute)->file)
            continue;
        const Tokens tokens = file_expanded_tokens(l->parser, attribute->file, attribute->begin, declaration->end);
        size_t at = 0;
        while (at < tokens.count && !token_in(&tokens.items[at], "aligned __aligned__ alignas _Alignas"))
            at++;
        const size_t close = token_closing(&tokens, at + 1);
        int64_t value;
        /* Several declarations in one macro use cannot be told apart. */
        const bool is_own = !attribute->first_use || attribute->first_use != declaration->last_use;
        if (is_own && close < tokens.count &&
            tokens_evaluate(&(Tokens){.items = tokens.items + at + 1, .count = close - at}, &value))
            largest = value > largest ? value : largest;
    }
    return largest;
}

/* nvcc makes an extern __shared__ variable of any other type a static one, with only the alignment that it declares. */
static bool has_open_extent(const Node *declaration)
{
    return clang_getCanonicalType(clang_getCursorType(declaration->cursor)).kind == CXType_IncompleteArray;
}

static bool is_extern(const Node *declaration)
{
    return clang_Cursor_hasVarDeclExternalStorage(declaration->cursor) == 1;
}

static Storage storage_of(Lowering *l, Node *declaration, Storage otherwise)
{
    if (declares_shared_memory(l->parser, declaration))
        return is_extern(declaration) && has_open_extent(declaration) ? STORAGE_DYNAMIC_SHARED : STORAGE_SHARED;
    if (clang_Cursor_hasVarDeclGlobalStorage(declaration->cursor) != 1)
        return otherwise;
    return node_child_of_kind(declaration, CXCursor_CUDAConstantAttr) ? STORAGE_CONSTANT : STORAGE_GLOBAL;
}

static Span whole_declaration_span(Lowering *l, Node *declaration)
{
    if (declaration->parent && declaration->parent->kind == CXCursor_DeclStmt)
        return node_span(l->parser, declaration->parent);
    Span span = node_span(l->parser, declaration);
    if (!span.exact || declaration->parent || declaration->kind != CXCursor_VarDecl)
        return span;
    const Tokens *tokens = &declaration->file->tokens;
    const Token *next = token_at(tokens, file_token_index(l->parser, declaration->file, span.end));
    span.exact = token_is(next, ";");
    span.end = span.exact ? next->end : span.end;
    return span;
}

/* The gate tests only the size of a template argument that is such a record, or its traits. */
static bool has_only_restrict_pointers(const Lowering *l, const Variable *variable)
{
    for (size_t i = 0; i < l->kernel->constants.count; i++) {
        const Constant *constant = &l->kernel->constants.items[i];
        if (variable->constants >> i & 1 && constant->scope && constant->type && constant->type->kind == TYPE_RECORD &&
            (constant->type->holds_pointer || constant->type->size <= 1))
            return false;
    }
    return variable->type->kind == TYPE_RECORD && variable->type->holds_pointer && !variable->type->holds_plain_pointer;
}

Variable *variable_declared_by(Lowering *l, Node *declaration)
{
    Span where;
    if (declaration_has_errors(l->parser, declaration->cursor, &where))
        refuse(l, KERNEL_HAS_ERRORS, where, "clang reports an error in a variable that it uses");
    const CXType declared = clang_getCanonicalType(clang_getCursorType(declaration->cursor));
    const Type *type = node_type(l->parser, declaration);
    /* The qualifiers of a parameter written as an array are those of its elements. */
    const bool is_decayed = type != type_of(l->parser, declared);
    Variable *variable = variable_new(l, node_name(l->parser, declaration), type);
    const int64_t requested = requested_alignment(l, node_locate(l->parser, declaration));
    const bool is_volatile = !is_decayed && clang_isVolatileQualifiedType(declared);
    variable->storage = storage_of(l, declaration, is_volatile ? STORAGE_LOCAL : variable->storage);
    variable->is_reference = is_reference_type(declared);
    variable->alignment = requested > type->alignment ? requested : type->alignment;
    variable->constants = constants_in_type(l, declaration) | constants_of_layout(l, type);
    variable->is_restrict = clang_isRestrictQualifiedType(declared) ||
                            (declaration->kind == CXCursor_ParmDecl && has_only_restrict_pointers(l, variable));
    const Strings queried = l->frame->function ? l->frame->function->queried_names : (Strings){0};
    variable->resists_rebinding = strings_contain(queried, variable->name) || strings_contain(queried, "auto");
    /* Other declarations, or another file's definition, would have to change with this one. */
    const bool is_fixed = variable->storage == STORAGE_SHARED && is_extern(declaration);
    variable->resists_rebinding |= is_fixed;
    variable->name_span = name_span(l->parser, declaration->cursor);
    variable->declaration_span = is_fixed ? (Span){0} : whole_declaration_span(l, declaration);
    local_of(variable)->is_const = !is_decayed && clang_isConstQualifiedType(declared) && type_is_scalar(type);
    return variable;
}

static Place place_of_variable(Lowering *l, Variable *variable)
{
    const Place whole = place_of_register(variable);
    const bool is_by_name = variable->storage <= STORAGE_LOCAL && variable->type->kind != TYPE_ARRAY;
    return is_by_name ? whole : place_in_memory(place_address(l, whole));
}

/* A variable with static storage is one object, however many inlined calls declare or name it. */
static Variable *static_variable(Lowering *l, Node *declaration, bool *is_new)
{
    Variable **slot =
        (Variable **)table_pointer_slot(l->parser->scratch, &l->statics, declaration_key(declaration->cursor));
    *is_new = !*slot;
    if (*is_new)
        *slot = variable_declared_by(l, declaration);
    return *slot;
}

static bool lower_vendor_variable(Lowering *l, Node *node, CXCursor declaration, Place *place)
{
    static const struct {
        const char *name;
        Builtin first;
    } builtins[] = {{"threadIdx", BUILTIN_THREAD_X},
                    {"blockDim", BUILTIN_BLOCK_DIM_X},
                    {"blockIdx", BUILTIN_BLOCK_X},
                    {"gridDim", BUILTIN_GRID_DIM_X}};
    const char *name = cursor_name(l->parser, declaration);
    if (clang_getCursorSemanticParent(declaration).kind != CXCursor_TranslationUnit ||
        cursor_is_users(l->parser, declaration))
        return false;
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (string_equal(name, builtins[i].name)) {
            *place = place_of_value(expr_builtin_vector(l, node_type(l->parser, node), builtins[i].first));
            return true;
        }
    if (!string_equal(name, "warpSize"))
        return false;
    *place = place_of_value(l->parser->unit->is_hip ? lower_wave_size(l) : expr_builtin(l, BUILTIN_WARP_SIZE));
    return true;
}

/* See Variable.resists_rebinding. */
static void note_use(Lowering *l, const Node *use, Variable *variable)
{
    if (!variable || !variable->name)
        return;
    const Function *function = l->frame->function;
    const bool is_qualified = !clang_equalLocations(clang_getCursorLocation(use->cursor),
                                                    clang_getRangeStart(clang_getCursorExtent(use->cursor)));
    const bool is_copied = function->is_lambda && !function->captures_by_reference && variable->call != l->frame->call;
    variable->resists_rebinding |= is_qualified || is_copied;
    mention(l, variable);
}

static Place lower_outer_variable(Lowering *l, Node *node, CXCursor declaration)
{
    Place place;
    if (lower_vendor_variable(l, node, declaration, &place))
        return place;
    Expr *constant = lower_constant(l, node);
    if (constant)
        return place_of_value(constant);
    const CXCursor definition = clang_getCursorDefinition(declaration);
    if (clang_Cursor_hasVarDeclGlobalStorage(declaration) != 1 || is_reference_type(clang_getCursorType(declaration))) {
        refuse_node(l, node, string_format(l->arena, "'%s' is not modelled", cursor_name(l->parser, declaration)));
        return place_unknown(l, node_type(l->parser, node));
    }
    bool is_new;
    Variable *variable =
        static_variable(l, tree_of(l->parser, clang_Cursor_isNull(definition) ? declaration : definition), &is_new);
    if (is_new) {
        const char *name = qualified_name(l, declaration);
        variable->call = NULL;
        variable->qualified_name = name ? string_copy(l->arena, name) : NULL;
        variable->resists_rebinding |= name_has_homonym(l->parser, variable->name);
    }
    note_use(l, node, variable);
    return place_of_variable(l, variable);
}

Place lower_variable_use(Lowering *l, Node *node, CXCursor declaration)
{
    const NameBinding *binding = binding_of(l, declaration);
    if (!binding)
        return lower_outer_variable(l, node, declaration);
    note_use(l, node, binding->variable);
    return binding->place;
}

static Stmt *current_declaration(const Lowering *l)
{
    return VEC_LAST(l->open);
}

Place bind_reference(Lowering *l, Node *declaration, Place place, Span span)
{
    if (place.kind == PLACE_REGISTER && !place.is_bit_field) {
        /* The pointer that stands for a stage is const. */
        place.variable->resists_rebinding |= place.variable->type->kind == TYPE_POINTER &&
                                             !clang_isConstQualifiedType(clang_getNonReferenceType(
                                                 clang_getCanonicalType(clang_getCursorType(declaration->cursor))));
        bind_name(l, declaration->cursor, place, place.variable);
        return place;
    }
    Variable *variable = variable_declared_by(l, declaration);
    Place bound = place;
    if (place.kind == PLACE_MEMORY && !place.is_bit_field) {
        variable->constants |= expr_type_constants(place.expr);
        emit_assign(l, variable, place.expr, span);
        bound.expr = expr_variable(l, variable);
    } else {
        /* The reference keeps a temporary alive, and is its name. */
        Expr *value = place_read(l, place);
        variable->type = place.type;
        variable->alignment = place.type->alignment;
        variable->is_reference = false;
        emit_assign(l, variable, value, span);
        bound = place_of_register(variable);
    }
    bind_name(l, declaration->cursor, bound, variable);
    return bound;
}

void name_lasting_object(Lowering *l, Variable *object, const char *name, Stmt *declaration)
{
    object->name = name;
    object->declaration = declaration;
    mention(l, object);
}

static void declare_other_name(Lowering *l, Node *declaration)
{
    const bool is_directive = declaration->kind == CXCursor_UsingDirective;
    const char *name = is_directive ? "" : string_copy(l->arena, node_name(l->parser, declaration));
    if (*name || is_directive)
        VEC_PUSH(l->arena, current_declaration(l)->other_names, name);
}

static void declare_reference(Lowering *l, Node *declaration, Node *initializer)
{
    const Place place = lower_place(l, initializer);
    bind_reference(l, declaration, place, node_span(l->parser, declaration));
    if (place.kind == PLACE_REGISTER) {
        current_declaration(l)->declares_other = true;
        declare_other_name(l, declaration);
        return;
    }
    l->frame->bindings->variable->declaration = current_declaration(l);
}

static bool is_constant_scalar(const Node *declaration, const Node *initializer)
{
    const CXType type = clang_getCanonicalType(clang_getCursorType(declaration->cursor));
    if (!initializer || !clang_isConstQualifiedType(type) || clang_isVolatileQualifiedType(type))
        return false;
    CXEvalResult result = clang_Cursor_Evaluate(declaration->cursor);
    if (!result)
        return false;
    const CXEvalResultKind kind = clang_EvalResult_getKind(result);
    clang_EvalResult_dispose(result);
    return kind == CXEval_Int || kind == CXEval_Float;
}

/* clang folds more than C++ calls constant, and nvcc's warpSize is no constant at all. */
static bool is_constant_expression(Lowering *l, Node *initializer)
{
    for (Node *at = initializer; at;
         at = at->kind == CXCursor_UnaryExpr ? node_after(initializer, at) : node_next(initializer, at)) {
        if (at->kind != CXCursor_DeclRefExpr || node_referenced(at).kind != CXCursor_VarDecl)
            continue;
        const NameBinding *binding = binding_of(l, node_referenced(at));
        if (binding ? !binding->variable->is_constexpr
                    : string_equal(node_name(l->parser, at), "warpSize") || !type_is_integral(node_type(l->parser, at)))
            return false;
    }
    return true;
}

static bool spells(Lowering *l, Node *declaration, const char *words)
{
    Node *from =
        declaration->parent && declaration->parent->kind == CXCursor_DeclStmt ? declaration->parent : declaration;
    if (!node_locate(l->parser, from)->file)
        return false;
    const Tokens tokens =
        file_expanded_tokens(l->parser, from->file, from->begin, name_span(l->parser, declaration->cursor).end);
    VEC_FOR (token, tokens)
        if (token_in(&token, words))
            return true;
    return false;
}

static Strings words_of(Lowering *l, Node *node)
{
    Strings words = {0};
    if (!node_locate(l->parser, node)->file || !node->file->is_editable)
        return words;
    const Tokens tokens = file_expanded_tokens(l->parser, node->file, node->begin, node->end);
    VEC_FOR (token, tokens)
        if (token.kind == CXToken_Identifier)
            VEC_PUSH(l->arena, words, string_copy(l->arena, token.text));
    return words;
}

/* libclang lists the innermost extent first. */
static void lower_extents(Lowering *l, Node *declaration, Variable *array)
{
    const Type *type = array->type;
    for (size_t i = declaration->children.count; i-- > 0;) {
        Node *extent = declaration->children.items[i];
        int64_t value;
        if (!clang_isExpression(extent->kind) || extent == node_initializer(declaration))
            continue;
        if (type->kind != TYPE_ARRAY || !node_is_pure(extent) || !node_evaluate(extent, &value) ||
            value * type->element->size != type->size) {
            type = NULL;
            break;
        }
        Expr *size = lower_value(l, extent);
        const Stmt *assignment = emit_assign(l, variable_new(l, NULL, size->type), size, node_span(l->parser, extent));
        VEC_PUSH(l->arena, array->extents, assignment);
        type = type->element;
    }
    if (!type || type->kind == TYPE_ARRAY)
        array->extents.count = 0;
}

static void declare_static(Lowering *l, Node *declaration)
{
    bool is_new;
    Variable *variable = static_variable(l, declaration, &is_new);
    if (is_new)
        variable->declaration = current_declaration(l);
    if (is_new && variable_is_shared(variable))
        variable->declaration_words = words_of(l, declaration->parent ? declaration->parent : declaration);
    if (is_new && variable->storage == STORAGE_SHARED)
        lower_extents(l, declaration, variable);
    /* A second declaration of an extern array hides whatever else has its name. */
    variable->resists_rebinding |= !is_new && variable->declaration && variable->declaration->call == l->frame->call;
    bind_name(l, declaration->cursor, place_of_variable(l, variable), variable);
}

/* The value of a constant that is made of literals alone, as a named constant. NULL for any other. */
static Expr *named_number(Lowering *l, const Variable *variable, Node *declaration, Node *initializer)
{
    int64_t value;
    if (!variable->is_constexpr || !type_is_integral(variable->type) || local_of(variable)->value_constants ||
        variable->constants || !node_evaluate(initializer, &value))
        return NULL;
    Expr *number = expr_integer(l, variable->type, value);
    number->constants = add_local_constant(l, declaration, declaration->parent, number->value);
    number->text = variable->name;
    return number->constants ? number : NULL;
}

static void declare_enumerator(Lowering *l, Node *enumerator)
{
    Node *enumeration = enumerator->parent;
    declare_other_name(l, enumerator);
    if (!clang_EnumDecl_isScoped(enumeration->cursor) && !constants_in(l, enumerator))
        add_local_constant(l, enumerator, enumeration->parent, clang_getEnumConstantDeclValue(enumerator->cursor));
}

static void declare_local(Lowering *l, Node *declaration, Node *initializer, bool is_constant)
{
    Variable *variable = variable_declared_by(l, declaration);
    const Span span = node_span(l->parser, declaration);
    variable->declaration = current_declaration(l);
    if (is_constant) {
        variable->storage = STORAGE_REGISTER;
        variable->is_constexpr = spells(l, declaration, "constexpr") ||
                                 (type_is_integral(variable->type) && is_constant_expression(l, initializer));
        local_of(variable)->value_constants = constants_in(l, initializer);
    }
    Expr *folded = is_constant && spells(l, declaration, "constexpr") ? fold_long_constant(l, initializer) : NULL;
    folded = folded ? folded : named_number(l, variable, declaration, initializer);
    if (folded) {
        local_of(variable)->value_constants |= folded->constants;
        emit_assign(l, variable, expr_convert(l, folded, variable->type), span);
        bind_name(l, declaration->cursor, place_of_register(variable), variable);
        return;
    }
    const Place place = place_of_variable(l, variable);
    bind_name(l, declaration->cursor, place, variable);
    if (!initializer) {
        if (place.kind == PLACE_REGISTER)
            emit_assign(l, variable, expr_new(l, EXPR_UNDEFINED, variable->type), span);
        return;
    }
    initialise(l, place, initializer);
    Stmt *last = l->block->children.count ? VEC_LAST(l->block->children) : NULL;
    if (!last || last->kind != STMT_ASSIGN || last->variable != variable)
        return;
    last->span = span.file ? span : last->span;
    if (spells(l, declaration, "auto decltype"))
        variable->constants |= expr_type_constants(last->value);
    if (local_of(variable)->closure)
        current_declaration(l)->declares_other = true;
}

/* `auto [a, b] = value;`. Nothing else names the copy that they are parts of, so each can be a variable of its own. The
 * parts of a tuple come from calls that the tree does not show, so only a plain struct and a pair are taken apart. */
static void declare_bindings(Lowering *l, Node *declaration)
{
    Node *initializer = VEC_LAST(declaration->children);
    const Type *type = node_type(l->parser, declaration);
    const Cursors fields = type->kind == TYPE_RECORD ? record_fields(l->parser, type) : (Cursors){0};
    Nodes names = {0};
    VEC_FOR (child, declaration->children)
        if (child->kind == CXCursor_UnexposedDecl)
            VEC_PUSH(l->parser->scratch, names, child);
    bool is_plain = clang_isExpression(initializer->kind) && names.count && names.count == fields.count &&
                    !needs_destruction(l, type) && !name_is_declared_outside(l->parser, "tuple_size");
    for (size_t i = 0; i < names.count && is_plain; i++)
        is_plain = node_type(l->parser, names.items[i]) == type_of(l->parser, clang_getCursorType(fields.items[i])) &&
                   type_is_scalar(node_type(l->parser, names.items[i])) && !clang_Cursor_isBitField(fields.items[i]) &&
                   !is_reference_type(clang_getCursorType(fields.items[i])) &&
                   clang_getCXXAccessSpecifier(fields.items[i]) == CX_CXXPublic;
    if (!is_plain) {
        refuse_node(l, declaration,
                    "only a structured binding that copies a struct of numbers and pointers is modelled");
        return;
    }
    Variable *whole = variable_new(l, NULL, type);
    initialise(l, place_of_register(whole), initializer);
    for (size_t i = 0; i < names.count; i++) {
        Variable *variable = variable_declared_by(l, names.items[i]);
        variable->declaration = current_declaration(l);
        variable->declaration_span = whole_declaration_span(l, declaration);
        variable->constants |= constants_of_layout(l, type);
        variable->resists_rebinding = true;
        emit_assign(l, variable, place_read(l, place_field(l, place_of_register(whole), fields.items[i])), (Span){0});
        bind_name(l, names.items[i]->cursor, place_of_register(variable), variable);
    }
    current_declaration(l)->declares_other = true;
}

void lower_declaration(Lowering *l, Node *declaration)
{
    if (declaration->kind == CXCursor_UnexposedDecl && declaration->children.count) {
        declare_bindings(l, declaration);
        return;
    }
    if (declaration->kind != CXCursor_VarDecl) {
        if (declaration->kind != CXCursor_StaticAssert)
            current_declaration(l)->declares_other = true;
        declare_other_name(l, declaration);
        VEC_FOR (child, declaration->children)
            if (child->kind == CXCursor_EnumConstantDecl)
                declare_enumerator(l, child);
        return;
    }
    Node *initializer = node_initializer(declaration);
    const bool is_constant = is_constant_scalar(declaration, initializer);
    const bool is_static = storage_of(l, declaration, STORAGE_REGISTER) != STORAGE_REGISTER;
    if (is_reference_type(clang_getCursorType(declaration->cursor)) && initializer)
        declare_reference(l, declaration, initializer);
    else if (is_static && !is_constant)
        declare_static(l, declaration);
    else
        declare_local(l, declaration, initializer, is_constant);
}
