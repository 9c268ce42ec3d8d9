#include "driver/options/settings.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "frontend/parse/flags.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <yaml.h>

/* A file comes with a repository, so it holds nothing that names a program or an output. */
static const char keys[] =
    "target flags exclude header-filter kernel all promote stages layout block assume-no-alias assume-in-bounds "
    "experimental-data-tiling query-allocations pin keep-going inherit";

typedef struct {
    Arena *arena;
    const SourceFile *file;
    const char *directory;
    yaml_document_t document;
    Options *options;
    Strings seen;
    bool inherits;
} Reader;

static Span place_of(const Reader *reader, yaml_mark_t mark)
{
    const SourceFile *file = reader->file;
    const size_t line = mark.line < file->line_starts.count ? mark.line : file->line_starts.count - 1;
    const size_t offset = file->line_starts.items[line] + mark.column;
    const unsigned at = (unsigned)(offset < file->length ? offset : file->length);
    return (Span){file, at, at, true};
}

static const char *text_of(const Reader *reader, const yaml_node_t *node)
{
    const bool is_text = node->type == YAML_SCALAR_NODE && node->data.scalar.length &&
                         strlen((const char *)node->data.scalar.value) == node->data.scalar.length;
    return is_text ? string_copy(reader->arena, (const char *)node->data.scalar.value) : NULL;
}

static bool read_values(Reader *reader, const char *key, const yaml_node_t *node, Strings *values)
{
    if (node->type != YAML_SEQUENCE_NODE)
        VEC_PUSH(reader->arena, *values, text_of(reader, node));
    else
        for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
             item++)
            VEC_PUSH(reader->arena, *values, text_of(reader, yaml_document_get_node(&reader->document, *item)));
    VEC_FOR (value, *values)
        if (!value)
            return diagnose_error("'%s' needs a value, or a list of values", key);
    return true;
}

static bool read_truth(const char *key, Strings values, bool *truth)
{
    const char *value = values.count == 1 ? values.items[0] : "";
    *truth = fnmatch("@(true|yes|on)", value, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    return *truth || fnmatch("@(false|no|off)", value, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
           diagnose_error("'%s' takes true or false", key);
}

/* The vendor's compiler is run with these flags, and nvcc hands them to a shell. */
static bool check_flags(Arena *arena, Strings words, const char *directory)
{
    CompilerFlags flags;
    if (!flags_translate(arena, NULL, words, directory, &flags))
        return false;
    if (flags.unknown.count)
        return diagnose_error("unknown compiler flag '%s'", flags.unknown.items[0]);
    if (flags.operands.count)
        return diagnose_error("'%s' is not a compiler flag; quote an item of a list that has a comma",
                              flags.operands.items[0]);
    VEC_FOR (flag, flags.as_written) {
        if (fnmatch("@(-ccbin|--compiler-|-Xcompiler|--@(cuda|rocm|hip)-path|--gcc-|-fplugin)*", flag.items[0],
                    FNM_EXTMATCH) == 0)
            return diagnose_error("'%s' can name a program, so it belongs on the command line", flag.items[0]);
        VEC_FOR (word, flag)
            if (strpbrk(word, string_starts_with(flag.items[0], "-D") ? "$`" : "$`;|&<>"))
                return diagnose_error("'%s' is for a shell, and nothing is expanded here", word);
    }
    return true;
}

/* An outer file's flags go before an inner one's, and the command line's come last. */
static bool read_flags(Reader *reader, Strings values)
{
    Arena *arena = reader->arena;
    Strings words = {0}, all = {0};
    VEC_FOR (value, values)
        strings_append(arena, &words, flags_split(arena, value));
    if (!check_flags(arena, words, reader->directory))
        return false;
    flags_append_from(arena, &all, words, reader->directory);
    strings_append(arena, &all, reader->options->settings_flags);
    reader->options->settings_flags = all;
    return true;
}

static void read_exclusions(Reader *reader, Strings globs)
{
    VEC_FOR (glob, globs) {
        glob += string_starts_with(glob, "./") ? 2 : glob[0] == '/';
        const char *trimmed = string_slice(reader->arena, glob, strlen(glob) - string_ends_with(glob, "/"));
        VEC_PUSH(reader->arena, reader->options->exclusions, (Exclusion){reader->directory, trimmed});
    }
}

static bool read_option(Reader *reader, const char *key, Strings values)
{
    Arena *arena = reader->arena;
    const char *name = string_format(arena, "--%s", key);
    /* A value that loses to the command line or to an inner file must still be understood. */
    Options *options = strings_contain(reader->options->given, name) ? ARENA_NEW(arena, Options) : reader->options;
    VEC_PUSH(arena, options->given, name);
    bool is_on;
    if (!options_takes_value(name))
        return read_truth(key, values, &is_on) && (!is_on || options_set(arena, name, NULL, options));
    if (string_equal(key, "kernel")) {
        VEC_FOR (value, values)
            options_set(arena, name, value, options);
        return true;
    }
    if (values.count != 1 && string_equal(key, "header-filter"))
        return diagnose_error("'%s' takes one value", key);
    Text joined = {.arena = arena};
    VEC_FOR (value, values)
        text_addf(&joined, "%s%s", joined.length ? "," : "", value);
    return options_set(arena, name, text_string(&joined), options);
}

static bool read_pair(Reader *reader, const yaml_node_t *key_node, const yaml_node_t *value_node)
{
    const char *key = text_of(reader, key_node);
    if (!key || !strings_contain(string_split(reader->arena, keys, ' '), key))
        return diagnose_error("unknown key '%s'; the keys are: %s", key ? key : "", keys);
    if (strings_contain(reader->seen, key))
        return diagnose_error("'%s' is given twice", key);
    VEC_PUSH(reader->arena, reader->seen, key);
    Strings values = {0};
    if (!read_values(reader, key, value_node, &values))
        return false;
    if (string_equal(key, "inherit"))
        return read_truth(key, values, &reader->inherits);
    if (string_equal(key, "flags"))
        return read_flags(reader, values);
    if (!string_equal(key, "exclude"))
        return read_option(reader, key, values);
    read_exclusions(reader, values);
    return true;
}

static bool read_document(Reader *reader, const yaml_node_t *root)
{
    if (root->type == YAML_SCALAR_NODE && !root->data.scalar.length)
        return true;
    diagnostics_set_place(place_of(reader, root->start_mark));
    if (root->type != YAML_MAPPING_NODE)
        return diagnose_error("expected lines of the form 'key: value'");
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start; pair < root->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&reader->document, pair->key);
        diagnostics_set_place(place_of(reader, key->start_mark));
        if (!read_pair(reader, key, yaml_document_get_node(&reader->document, pair->value)))
            return false;
    }
    return true;
}

static bool read_documents(Reader *reader, yaml_parser_t *parser)
{
    for (bool has_more = true; has_more;) {
        if (!yaml_parser_load(parser, &reader->document)) {
            const unsigned offset = (unsigned)parser->problem_offset;
            diagnostics_set_place(parser->error == YAML_READER_ERROR ? (Span){reader->file, offset, offset, true}
                                                                     : place_of(reader, parser->problem_mark));
            return diagnose_error("this is not YAML: %s", parser->problem ? parser->problem : "out of memory");
        }
        const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
        const bool is_read = !root || read_document(reader, root);
        has_more = root;
        yaml_document_delete(&reader->document);
        if (!is_read)
            return false;
    }
    return true;
}

static const char *find_file(Arena *arena, const char *directory)
{
    for (;; directory = path_directory(arena, directory)) {
        const char *path = path_join(arena, directory, ".copylift");
        if (is_regular_file(path))
            return path;
        if (string_equal(directory, path_directory(arena, directory)))
            return NULL;
    }
}

static bool read_file(Arena *arena, const char *path, Options *options)
{
    size_t length;
    const char *bytes = file_read(arena, path, &length);
    if (!bytes)
        return diagnose_error("cannot read '%s': %s", path, strerror(errno));
    Reader reader = {.arena = arena,
                     .file = source_file_new(arena, path_from(path_resolve(arena, "."), path), bytes, length),
                     .directory = path_directory(arena, path),
                     .options = options};
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)bytes, length);
    const bool is_read = read_documents(&reader, &parser);
    diagnostics_set_place((Span){0});
    yaml_parser_delete(&parser);
    const bool goes_up = is_read && reader.inherits && !string_equal(reader.directory, "/");
    const char *outer = goes_up ? find_file(arena, path_directory(arena, reader.directory)) : NULL;
    return outer ? read_file(arena, outer, options) : is_read;
}

const Options *settings_for(Arena *arena, const Options *options, const char *path)
{
    const char *place = path_resolve(arena, is_directory(path) ? path : path_directory(arena, path));
    const char *file = options->settings_file || options->no_settings ? NULL : find_file(arena, place);
    if (!file)
        return options;
    VEC_FOR (known, *options->read_settings)
        if (string_equal(known->settings_file, file))
            return known;
    Options *settings = ARENA_NEW(arena, Options);
    *settings = *options;
    settings->settings_file = file;
    settings->given.capacity = settings->given.count; /* so that it is copied before it grows */
    if (!read_file(arena, file, settings))
        return NULL;
    VEC_PUSH(arena, *options->read_settings, settings);
    return settings;
}

bool settings_exclude(const Options *settings, const char *real_path)
{
    VEC_FOR (exclusion, settings->exclusions) {
        const char *relative = path_within(exclusion.directory, real_path);
        if (relative && fnmatch(exclusion.glob, relative, FNM_LEADING_DIR) == 0)
            return true;
    }
    return false;
}
