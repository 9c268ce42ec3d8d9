/* The syntax tree: libclang's cursors with parents, children and spans, and what can be asked of declarations
 * and types. */
#pragma once

#include "frontend/parse/parser.h"

typedef VEC(Node *) Nodes;

struct Node {
    CXCursor cursor;
    enum CXCursorKind kind;
    Node *parent, *sibling;
    Nodes children;
    bool is_too_deep; /* on a root: parts of the tree were left out */
    const Stmt *load; /* the latest load that it was lowered to */

    bool is_located; /* the rest is filled by node_locate */
    File *file;      /* NULL for a node with no text, such as a default argument */
    unsigned begin, end;
    bool starts_with_attribute;     /* that clang's extent leaves out */
    MacroUse *first_use, *last_use; /* those that its first and last tokens come from */
};

/* ---- syntax.c ---- */

/* The tree of a declaration or expression. Each is built once. */
Node *tree_of(Parser *parser, CXCursor cursor);
/* The node after `node` in a preorder walk of `root`; `node_after` leaves out its children. NULL at the end. */
Node *node_next(const Node *root, const Node *node);
Node *node_after(const Node *root, const Node *node);
/* NULL if there is no such child. */
Node *node_child(const Node *node, size_t index);
Node *node_last_child(const Node *node);
Node *node_child_of_kind(const Node *node, enum CXCursorKind kind);
/* A parenthesis, or a conversion or the like that the user did not write. */
bool node_is_wrapper(const Node *node);
Node *node_unwrapped(Node *node);
/* The same, and through the bitwise copies of records that the user did not write. */
Node *node_uncopied(Parser *parser, Node *node);
Node *node_initializer(const Node *declaration);
CXCursor node_referenced(const Node *node);
const char *node_name(Parser *parser, const Node *node);
bool node_evaluate(const Node *node, int64_t *value);
/* The node itself assigns or calls, whatever its operands do. */
bool node_has_own_effect(const Node *node);
/* It assigns nothing and calls nothing. */
bool node_is_pure(const Node *node);
/* A call written with <<< and >>>. */
bool node_is_launch(Parser *parser, const Node *node);

/* A call taken apart. */
typedef struct {
    Node *node;
    CXCursor function; /* null if the call is indirect */
    const char *name;
    Node *callee; /* the expression that names the function; NULL for a constructor */
    Node *object; /* of a method; NULL if it is an implicit `this` */
    Nodes arguments;
    bool is_method; /* and not static */
} Call;

Call call_of(Parser *parser, Node *node);
/* The function that a template parameter stands for, or a null cursor. Its use has no name, and holds the argument. */
CXCursor function_argument(Parser *parser, const Node *use, const char **name);

/* Identifies a declaration among all its redeclarations. */
const void *declaration_key(CXCursor cursor);
const char *cursor_name(Parser *parser, CXCursor cursor);
File *cursor_file(Parser *parser, CXCursor cursor);
bool cursor_is_users(Parser *parser, CXCursor cursor);
bool cursor_is_function(CXCursor cursor);
/* An instantiation of a variable template. */
bool cursor_is_variable_instance(CXCursor cursor);
bool cursor_is_record(CXCursor cursor);
bool cursor_has_attribute(CXCursor cursor, enum CXCursorKind attribute);

/* Whether any namespace around it has one of these names. */
bool cursor_in_namespace(Parser *parser, CXCursor cursor, const char *names);

/* ---- spans.c ---- */

Node *node_locate(Parser *parser, Node *node);
Span node_span(Parser *parser, Node *node);
/* The span of the node, or else of the first parentheses around it that are exact. */
Span operand_span(Parser *parser, Node *node);
/* With its semicolon, and the pragmas and attributes before it. */
Span statement_span(Parser *parser, Node *node);
/* The span of statements that share macro uses. Exact if they are all that the text holds. */
Span statements_span(Parser *parser, Node *first, Node *last);
/* The one token that names the cursor. Exact only outside macros. */
Span name_span(Parser *parser, CXCursor cursor);
/* The token that is spelled `ahead` tokens after the node's first. */
const Token *node_token(Parser *parser, const Node *node, size_t ahead);
/* Whether a use expands to nothing but pragmas in every build. */
bool use_is_only_pragmas(Parser *parser, const MacroUse *use);

/* ---- types.c ---- */

const Type *type_of(Parser *parser, CXType written);
const Type *node_type(Parser *parser, const Node *node);
const Type *type_array_of(Parser *parser, const Type *element, int64_t count);
const Type *type_pointer_to(Parser *parser, const Type *element);
const Type *type_void(Parser *parser);
const Type *type_bool(Parser *parser);
const Type *type_of_byte(Parser *parser);
const Type *type_integer(Parser *parser, int64_t size, bool is_signed);
/* The record's own CXType. */
CXType type_in_clang(const Type *type);
bool type_is_integral(const Type *type);
bool type_is_scalar(const Type *type);
bool type_is_users_record(Parser *parser, const Type *type);
bool is_reference_type(CXType type);
/* Wraps a value into the type's range. */
int64_t type_wrap(const Type *type, int64_t value);

typedef VEC(CXCursor) Cursors;
Cursors record_fields(Parser *parser, const Type *record);
Cursors record_bases(Parser *parser, const Type *record);
Cursors record_methods(Parser *parser, const Type *record);
/* Where `base` lies in `derived`, in bytes; -1 if it is no plain base. */
int64_t record_base_offset(Parser *parser, const Type *derived, const Type *base);

/* ---- functions.c ---- */

/* The definition of the function that an instantiation has for this template parameter, or a null cursor. */
CXCursor function_behind(Parser *parser, CXCursor instance, const char *parameter);
/* The text that a function definition or its template has. */
Function *function_of(Parser *parser, CXCursor definition);
/* NULL if no kernel has needed it. */
Function *function_if_described(Parser *parser, CXCursor definition);
/* The template that the definition was instantiated from, or the definition itself. */
CXCursor function_pattern(CXCursor definition);
Node *function_body(const Node *function);
/* True if one of the words is in its text, or in the body of a macro that it uses. */
bool function_body_has_word(Parser *parser, const Function *function, const char *words);
/* Takes note of the attributes on a declaration of the function other than its definition. */
void function_add_declaration(Parser *parser, Function *function, CXCursor declaration);
/* Whether clang reported an error in the declaration's text. */
bool declaration_has_errors(Parser *parser, CXCursor declaration, Span *where);
