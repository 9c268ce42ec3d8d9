#include "driver/project/runtime_embed.h"

#include "driver/project/runtime_source.h"

#include <string.h>

static const char include_start[] = "#include <copylift/", tensor_guard[] = "#define COPYLIFT_TENSOR_H";
static const char block_start[] = "// From copylift's runtime, by `copylift rewrite --self-contained`.";
static const char block_end[] = "// End of copylift's runtime.";

/* ---- What the files hold ---- */

static const char *end_of_line(const char *at)
{
    at += strcspn(at, "\n");
    return at + (*at == '\n');
}

/* The file's own block, or else its #include of the runtime. The file is NULL if it has neither. */
static Span find_runtime(const SourceFile *file, const char *from)
{
    const char *first = strstr(from, block_start), *last = first ? strstr(first, block_end) : NULL;
    if (!last) {
        first = strstr(from, include_start);
        while (first && first > file->bytes && !strchr("\n\xbf", first[-1])) /* not a line's start, nor after a BOM */
            first = strstr(first + 1, include_start);
        last = first;
    }
    return first ? (Span){file, (unsigned)(first - file->bytes), (unsigned)(end_of_line(last) - file->bytes), true}
                 : (Span){0};
}

typedef struct {
    StringSet names;
    bool is_hip, has_tensors;
    Units units;
} Needs;

static void add_text(Arena *arena, const char *text, Needs *needs)
{
    runtime_add_uses(arena, text, &needs->names);
    needs->has_tensors |= strstr(text, "copylift/tensor.h") != NULL;
}

static void add_file(Arena *arena, const SourceFile *file, const Edits *edits, Needs *needs)
{
    const Span old = find_runtime(file, file->bytes);
    needs->has_tensors |= old.file && strstr(span_text(arena, old), tensor_guard);
    const bool is_block = old.file && string_starts_with(file->bytes + old.begin, block_start);
    add_text(arena, string_slice(arena, file->bytes, is_block ? old.begin : 0), needs);
    add_text(arena, file->bytes + (is_block ? old.end : 0), needs);
    VEC_FOR (edit, *edits)
        if (source_file_same(edit.span.file, file))
            add_text(arena, edit.text, needs);
}

static bool unit_holds(const Unit *unit, const SourceFile *file)
{
    VEC_FOR (held, unit->files)
        if (source_file_same(held, file))
            return true;
    return false;
}

static Needs find_needs(Arena *arena, const Project *project, const Edits *edits, const SourceFile *file)
{
    Needs needs = {0};
    VEC_FOR (unit, project->units) {
        if (!unit_holds(unit, file))
            continue;
        VEC_PUSH(arena, needs.units, unit);
        needs.is_hip |= unit->is_hip;
        VEC_FOR (held, unit->files)
            add_file(arena, held, edits, &needs);
    }
    return needs;
}

/* ---- The block ---- */

typedef VEC(Piece) Pieces;

/* As the preprocessor would, but with every arm of each #if. A public header adds only its parts. */
static void expand(const RuntimeSource *source, const char *path, StringSet *seen, Pieces *pieces)
{
    const RuntimePart *part = runtime_source_part(source, path);
    if (!part || !string_set_add(source->arena, seen, part->path))
        return;
    VEC_FOR (piece, part->pieces) {
        if (piece.kind == PIECE_INCLUDE)
            expand(source, piece.text, seen, pieces);
        else if (strchr(path, '/'))
            VEC_PUSH(source->arena, *pieces, piece);
    }
}

static void add_mentioned(Arena *arena, Pieces pieces, StringSet *names)
{
    for (size_t known = 0; known != names->count;) {
        known = names->count;
        VEC_FOR (piece, pieces)
            if (piece_declares_any(&piece, names))
                VEC_FOR (word, piece.mentioned)
                    string_set_add(arena, names, word);
    }
}

/* A namespace or an #if is written only once something inside it is. */
static void add_declarations(Pieces pieces, const StringSet *names, Text *text)
{
    Strings unwritten = {0}; /* for the file itself, and each that is open */
    VEC_PUSH(text->arena, unwritten, "");
    size_t written_depth = 0;
    VEC_FOR (piece, pieces) {
        if (piece.kind == PIECE_OPEN) {
            VEC_PUSH(text->arena, unwritten, piece.text);
        } else if (piece.kind == PIECE_SWITCH) {
            VEC_LAST(unwritten) = string_format(text->arena, "%s%s", VEC_LAST(unwritten), piece.text);
        } else if (piece.kind == PIECE_CLOSE) {
            if (written_depth == unwritten.count--) {
                text_add(text, piece.text);
                written_depth--;
            }
        } else if (piece_declares_any(&piece, names)) {
            for (written_depth = 0; written_depth < unwritten.count; written_depth++) {
                text_add(text, unwritten.items[written_depth]);
                unwritten.items[written_depth] = "";
            }
            text_add(text, piece.text);
        }
    }
}

static bool is_macro(Units units, const char *name)
{
    VEC_FOR (unit, units)
        if (strings_contain(unit->macro_names, name))
            return true;
    return false;
}

static const char *block_text(const RuntimeSource *source, Needs *needs)
{
    Arena *arena = source->arena;
    Pieces pieces = {0};
    expand(source, needs->has_tensors ? "tensor.h" : "async.h", &(StringSet){0}, &pieces);
    add_mentioned(arena, pieces, &needs->names);
    Strings macros = {0};
    VEC_FOR (name, source->names)
        if (string_set_has(&needs->names, name) && is_macro(needs->units, name))
            VEC_PUSH(arena, macros, name);

    Text declarations = {.arena = arena}, text = {.arena = arena};
    add_declarations(pieces, &needs->names, &declarations);
    text_addf(&text, "%s\n// clang-format off\n", block_start);
    text_add(&text, "#if !defined(COPYLIFT_ASYNC_H) && (defined(__CUDACC__) || defined(__HIP__))\n");
    text_add(&text, "#define COPYLIFT_ASYNC_H\n");
    if (needs->has_tensors)
        text_addf(&text, "%s\n", tensor_guard);
    if (needs->is_hip)
        text_add(&text, "#if defined(__HIP__) && !defined(__HIPCC_RTC__)\n#include <hip/hip_runtime.h>\n#endif\n");
    /* NVRTC has no push_macro, so here it is our names that give way to the user's macros. */
    text_add(&text, runtime_renamed(arena, text_string(&declarations), macros));
    text_addf(&text, "#endif\n// clang-format on\n%s\n", block_end);
    return text_string(&text);
}

static const char *with_line_ends_of(Arena *arena, const char *line, const char *text)
{
    const size_t length = strcspn(line, "\n");
    if (!length || line[length - 1] != '\r')
        return text;
    Text converted = {.arena = arena};
    for (const char *c = text; *c; c++)
        text_addf(&converted, "%s%c", *c == '\n' ? "\r" : "", *c);
    return text_string(&converted);
}

/* ---- Edits ---- */

/* The edit that adds an #include to the file; NULL if there is none. */
static Edit *find_added_include(const Edits *edits, const SourceFile *file)
{
    for (size_t i = 0; i < edits->count; i++)
        if (source_file_same(edits->items[i].span.file, file) && strstr(edits->items[i].text, include_start))
            return &edits->items[i];
    return NULL;
}

static bool embed_in_file(Arena *arena, const Project *project, const Edits *before, const SourceFile *file,
                          Edits *edits)
{
    Edit *added = find_added_include(edits, file);
    Span old = find_runtime(file, file->bytes);
    if (!added && !old.file)
        return true;
    Needs needs = find_needs(arena, project, before, file);
    RuntimeSource source;
    if (!runtime_source_read(arena, needs.is_hip, &source))
        return false;
    const char *line = added ? strstr(added->text, include_start) : file->bytes + old.begin;
    const char *block = with_line_ends_of(arena, line, block_text(&source, &needs));
    if (added && (!old.file || added->span.begin <= old.begin)) {
        added->text =
            string_format(arena, "%.*s%s%s", (int)(line - added->text), added->text, block, end_of_line(line));
        block = "";
    } else if (added) {
        added->text = string_format(arena, "%.*s%s", (int)(line - added->text), added->text, end_of_line(line));
    }
    for (; old.file; old = find_runtime(file, file->bytes + old.end), block = "")
        VEC_PUSH(arena, *edits, (Edit){old, block});
    return true;
}

bool runtime_embed(Arena *arena, const Project *project, Edits *edits)
{
    const Edits before = *edits;
    *edits = (Edits){0};
    VEC_FOR (edit, before)
        VEC_PUSH(arena, *edits, edit);
    const SourceFile *only = project->rewrite.only_file;
    StringSet seen = {0};
    VEC_FOR (unit, project->units)
        VEC_FOR (file, unit->files)
            if (file->editable && (!only || source_file_same(only, file)) &&
                string_set_add(arena, &seen, file->real_path) && !embed_in_file(arena, project, &before, file, edits))
                return false;
    return true;
}
