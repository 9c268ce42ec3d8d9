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
/* A cast that the user wrote. */
bool node_is_cast(const Node *node);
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

typedef VEC(CXCursor) Cursors;
