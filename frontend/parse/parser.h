/* What the frontend knows about one translation unit's text: files, tokens, conditionals and macros.
 *
 * libclang shows the tree after preprocessing and says little about how the text became that tree. Edits need to
 * know, so the frontend keeps the raw tokens and repeats the expansion of each macro use in an editable file. */
#pragma once

#include "core/support/table.h"
#include "core/support/text.h"
#include "frontend/frontend.h"

#include <clang-c/Index.h>

typedef struct File File;
typedef struct Macro Macro;
typedef struct Node Node;

/* The macros that a token came out of, innermost first. An argument keeps the origin of its own text. */
typedef struct Origin {
    const Macro *macro;
    const struct Origin *outer;
} Origin;

typedef struct {
    const char *text;
    CXTokenKind kind;
    File *file; /* where it is spelled; NULL on the command line, or if it was made by # or ## */
    unsigned begin, end;
    const Origin *origin;
    bool in_directive, starts_directive;
    bool is_skipped;   /* a conditional leaves it out of this parse */
    bool is_dead;      /* and out of every other: it stands under `#if 0` */
    bool is_elsewhere; /* skipped by a settled conditional */
    bool is_pasted;    /* made by # or ## */
    bool is_resolved;  /* an identifier whose meaning the tree shows */
} Token;
typedef VEC(Token) Tokens;

struct Macro {
    const char *name;
    CXCursor cursor; /* null for a hidden definition or an #undef */
    unsigned order;  /* grows along the translation unit */
    File *file;
    Span span;
    bool is_users; /* defined in an editable file or on the command line */
    bool is_hidden, is_undefinition;
    const Token *directive; /* of a hidden definition */
    Macro *next;            /* another of the same name */

    const char *saved; /* instead of `cursor`, for one of a precompiled header */

    bool is_read; /* the rest is filled by macro_read */
    bool is_function_like, is_variadic;
    Strings parameters;
    Tokens body;
};

/* A use of a macro that is not inside the arguments of another. */
typedef struct {
    File *file;
    unsigned begin, end, order;
    Strings resolved_names; /* of the functions that the tree shows it to name */

    Tokens expansion; /* without _Pragma operators */
    VEC(const Macro *) macros;
    bool is_understood; /* `expansion` is what the compiler saw */
} MacroUse;

/* Token indices in a file: the directive starts at `directive`, and the arm's text is [first, end). */
typedef struct {
    size_t directive, first, end;
    bool is_active, is_dead;
} Arm;

/* From #if to #endif, in text that is not itself skipped. */
typedef struct {
    unsigned begin, end;
    VEC(Arm) arms;
    bool has_pragma;
    bool is_harmless; /* every arm holds only pragmas, or is dead */
    /* See architectures.c. */
    bool is_settled;
    bool is_pinned; /* settled by pinned macros alone, so that its other arms are dead */
    bool is_varied; /* it varies, and some kernel needs each case parsed */
} Conditional;
typedef VEC(Conditional *) Conditionals;

typedef struct {
    unsigned offset, order;
} OrderMark;

typedef struct {
    unsigned offset;
    File *file;
} Inclusion;

struct File {
    CXFile handle;
    const char *path;
    SourceFile *source; /* through file_source */
    bool is_editable;
    bool is_runtime; /* one of copylift's own headers */
    bool is_included_twice;

    bool is_read; /* the next four are filled by file_tokenise */
    Tokens tokens, comments;
    Conditionals conditionals, varying; /* all, and those that vary by architecture */

    Tokens directives;    /* the comments that speak to copylift */
    VEC(MacroUse *) uses; /* in order; editable files only */
    VEC(OrderMark) marks;
    VEC(Inclusion) inclusions; /* editable files only; also those that a guard made empty */
};

typedef struct {
    Function *function;
    CXCursor definition;
} DescribedFunction;

typedef struct {
    Arena *arena;   /* for the result */
    Arena *scratch; /* for what dies with the parse */
    Arena passing;  /* for lists of tokens that nothing keeps; it is emptied after each kernel */
    CXTranslationUnit clang;
    const ParseRequest *request;
    Unit *unit;
    const Unit *earlier; /* a parse of the same files, whose SourceFiles this one shares; may be NULL */
    size_t appended;     /* bytes at the end of the main file that are ours */
    int wave_lanes;
    int architecture; /* that the varied conditionals see; 0 if they see the real one */
    bool follows_architectures;
    Table pins; /* by name */
    Strings used_pins;
    VEC(Kernel *) varying_kernels;
    Strings vendor_directories;

    Table files;                   /* CXFile to File */
    VEC(File *) editable;          /* in order of first inclusion */
    Table macros;                  /* name to the latest Macro */
    Table macro_names;             /* the latest Macro of a name to what `names_behind_macro` gives */
    Table hidden_names;            /* name to the places where hidden code has it */
    Table compiled_names;          /* the identifiers in the compiled code of editable files */
    Table homonyms, operand_types; /* see homonyms.h */
    Table trees;                   /* declaration to Node */
    Table types;
    Table too_large;                  /* a template's Function to an instantiation that is past a limit */
    Table instances;                  /* declaration to the Instantiation that asked for it */
    Table functions;                  /* place of the body to Function */
    VEC(DescribedFunction) described; /* one for each text */
    VEC(DescribedFunction) lambdas;   /* one for each closure type */
    VEC(Span) error_spans;            /* where errors are, and what asked for an instantiation that has one */
} Parser;

/* ---- tokens.c ---- */

/* Copies a libclang string and disposes of it. */
const char *take_string(Arena *arena, CXString string);

/* Fills `editable` and the unit's files. */
void files_collect(Parser *parser, const char *main_path);
File *file_of(Parser *parser, CXFile handle);
/* `source` must be that of an editable file. */
File *editable_file_of(const Parser *parser, const SourceFile *source);
const SourceFile *file_source(Parser *parser, File *file);
Span file_span(Parser *parser, File *file, unsigned begin, unsigned end, bool exact);
void file_tokenise(Parser *parser, File *file);
/* Splits a range into tokens, without comments. */
Tokens tokens_in_range(Parser *parser, CXSourceRange range, File *file, Tokens *comments);

/* The index of the first token that starts at or after `offset`. */
size_t file_token_index(Parser *parser, File *file, unsigned offset);
/* The token at `index`; an empty one if there is none. */
const Token *token_at(const Tokens *tokens, size_t index);
/* The nearest compiled token at or after `index`, or before it. Past the end if there is none. */
size_t token_next_compiled(const Tokens *tokens, size_t index);
size_t token_previous_compiled(const Tokens *tokens, size_t index);
/* The bracket that closes the one at `open`; past the end if there is none. */
size_t token_closing(const Tokens *tokens, size_t open);
/* The first token after the directive that starts at `index`. */
size_t token_after_directive(const Tokens *tokens, size_t index);
bool token_is(const Token *token, const char *text);
/* `words` are separated by single spaces. */
bool token_in(const Token *token, const char *words);
bool word_in(const char *word, const char *words);
/* 1 for an opening bracket, -1 for a closing one, else 0. */
int token_nesting(const Token *token);

/* Where a location's token is spelled. Returns NULL if that is in no file. */
File *location_spelling(Parser *parser, CXSourceLocation location, size_t *token_index);
/* The text at a location, or the start of the outermost macro use that it lies in. */
File *location_expansion(Parser *parser, CXSourceLocation location, unsigned *offset);

/* ---- frontend.c ---- */

bool parser_run_clang(Parser *parser, CXIndex index, const ParseRequest *request, unsigned options);

/* ---- overlays.c ---- */

/* The text that clang will read for the file, to be changed in place. */
char *overlays_open(Arena *arena, ParseRequest *request, const SourceFile *source);
/* Adds to the end of the main file. */
bool overlays_append(Arena *arena, ParseRequest *request, const char *more);

/* ---- architectures.c ---- */

typedef VEC(int) Architectures;

/* Settles the conditionals that can be, and lists those that vary. All macros must be known. */
void architectures_classify(Parser *parser);
/* One value of __CUDA_ARCH__ for each way in which the varied conditionals go; none if there are too many. */
Architectures architectures_to_parse(Parser *parser);
/* After this, the flag decides those conditionals. */
void architectures_add_stand_ins(Parser *parser, ParseRequest *request);
const char *architectures_flag(Arena *arena, int architecture);
/* Gives each varying kernel its counterpart in such a parse, which is NULL if that failed. */
void architectures_attach(Parser *parser, const Unit *other);

/* ---- pins.c ---- */

/* For a name in a condition: its value, or whether it is defined. False unless it is pinned there. */
bool pins_look_up(Parser *parser, const Token *name, bool wants_value, int64_t *answer);
void pins_rely_on(Parser *parser, const File *file, const Conditional *conditional);
/* Fills the unit's `guards`. */
void pins_write_guards(Parser *parser);

/* ---- instances.c ---- */

void instances_add_header(Parser *parser, ParseRequest *request);
/* A value for ParseError.instance. */
size_t instances_blamed(Parser *parser, CXDiagnostic error);
/* Takes in a declaration that is not the user's. */
void instances_note(Parser *parser, CXCursor declaration);

/* ---- precompile.c ---- */

/* Returns the order of the last. */
unsigned precompiled_add_macros(Parser *parser, const Precompiled *precompiled);
Tokens precompiled_macro_tokens(Parser *parser, const Macro *macro);

/* ---- macros.c ---- */

Macro *macros_add(Parser *parser, const char *name, File *file, unsigned order);
bool macro_is_on_command_line(CXCursor cursor);
/* Takes note of a definition, use or inclusion. They must come in the unit's order. */
void macros_note(Parser *parser, CXCursor cursor, unsigned order);
/* Adds hidden definitions and #undefs, and lists the unit's macro names. */
void macros_finish(Parser *parser);
/* The first of all definitions of a name, linked by `next`. */
Macro *macros_named(const Parser *parser, const char *name);
const Macro *macro_in_force(const Parser *parser, const char *name, unsigned order);
const Macro *macro_read(Parser *parser, const Macro *macro);
unsigned file_order_at(const File *file, unsigned offset);
/* The index of the first use that ends after `offset`. */
size_t file_use_index(const File *file, unsigned offset);
MacroUse *file_use_at(const File *file, unsigned offset);

/* ---- expand.c ---- */

/* Fills in the expansion, with the macros that are known so far. */
void macro_use_expand(Parser *parser, MacroUse *use);
/* What an object-like macro expands to at `order`. */
Tokens macro_expansion(Parser *parser, const Macro *macro, unsigned order);
/* The compiled tokens of [begin, end), with macros expanded. */
Tokens file_expanded_tokens(Parser *parser, File *file, unsigned begin, unsigned end);
/* Appends the body of every definition, hidden or not, of each of the user's macros that the tokens name, transitively.
 * A semicolon separates the bodies, and parameters become zeros. */
void tokens_add_macro_bodies(Parser *parser, Tokens *tokens);
/* The words in those bodies for one name, members aside, each once. */
Strings names_behind_macro(Parser *parser, const Token *name);

/* ---- arithmetic.c ---- */

/* Evaluates integer literals and operators. Fails on anything else, and wherever the types could matter. */
bool tokens_evaluate(const Tokens *tokens, int64_t *value);
