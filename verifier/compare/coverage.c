#include "verifier/compare/coverage.h"

#include "core/support/text.h"
#include "verifier/compare/fault_text.h"
#include "verifier/machine/sites.h"

static const struct {
    CopyPath path;
    long long bytes;
    const char *key, *label;
} paths[] = {
    {PATH_ASYNC_LOAD, 16, "async_16", "async 16-byte"},
    {PATH_ASYNC_LOAD, 8, "async_8", "async 8-byte"},
    {PATH_ASYNC_LOAD, 4, "async_4", "async 4-byte"},
    {PATH_ASYNC_LOAD, 1, "async_1", "async 1-byte"},
    {PATH_DIRECT_LOAD, 16, "direct_16", "direct-to-LDS 16-byte"},
    {PATH_DIRECT_LOAD, 12, "direct_12", "direct-to-LDS 12-byte"},
    {PATH_DIRECT_LOAD, 4, "direct_4", "direct-to-LDS 4-byte"},
    {PATH_DIRECT_LOAD, 2, "direct_2", "direct-to-LDS 2-byte"},
    {PATH_DIRECT_LOAD, 1, "direct_1", "direct-to-LDS 1-byte"},
    {PATH_ASYNC_STORE, 16, "async_store_16", "async store 16-byte"},
    {PATH_ASYNC_STORE, 8, "async_store_8", "async store 8-byte"},
    {PATH_ASYNC_STORE, 4, "async_store_4", "async store 4-byte"},
    {PATH_ASYNC_STORE, 1, "async_store_1", "async store 1-byte"},
    {PATH_ASYNC_LOAD, 0, "plain_stores", "plain stores"},
};

static void add_count(json_t *object, const char *key, long long count)
{
    json_object_set_new(object, key, json_integer(event_number(object, key) + count));
}

static bool same_place(const json_t *a, const json_t *b)
{
    return event_number(a, "line") == event_number(b, "line") &&
           json_equal(json_object_get(a, "path"), json_object_get(b, "path"));
}

/* One line may have been inlined many times. */
static json_t *entry_for_line(json_t *lines, const json_t *copy)
{
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (same_place(json_array_get(lines, i), copy))
            return json_array_get(lines, i);
    json_t *entry =
        json_pack("{s:O, s:O}", "path", json_object_get(copy, "path"), "line", json_object_get(copy, "line"));
    json_array_append_new(lines, entry);
    return entry;
}

static void add_bulk_copies(json_t *kernel, json_t *line, const char *form, long long count)
{
    if (!json_object_get(line, "bulk"))
        json_object_set_new(line, "bulk", json_object());
    add_count(json_object_get(line, "bulk"), form, count);
    add_count(kernel, "bulk_copies", count);
    add_count(kernel, "async_copies", count);
}

static void add_copy(json_t *kernel, const json_t *copy)
{
    json_t *line = entry_for_line(json_object_get(kernel, "copies"), copy);
    const long long bytes = event_number(copy, "bytes"), count = event_number(copy, "count");
    const char *bulk_form = event_text(copy, "bulk_form");
    if (count && bulk_form)
        add_bulk_copies(kernel, line, bulk_form, count);
    for (size_t i = 0; count && !bulk_form && i < COUNT_OF(paths); i++)
        if (paths[i].bytes == bytes && paths[i].path == event_number(copy, "copy_path"))
            add_count(line, paths[i].key, count);
    add_count(line, "zero_filled", event_number(copy, "zero_filled"));
    add_count(kernel, "async_copies", bytes ? count : 0);
    /* The instructions are counted by site, so that one which no launch reached can be told apart. */
    if (event_number(copy, "site") == 0)
        return;
    json_t *sites = json_object_get(line, "sites");
    if (!sites)
        json_object_set_new(line, "sites", sites = json_object());
    char key[32];
    snprintf(key, sizeof key, "%lld", event_number(copy, "site"));
    if (!json_object_get(sites, key))
        json_object_set_new(sites, key,
                            json_pack("{s:I, s:O?}", "bytes", bytes, "caller", json_object_get(copy, "caller")));
    add_count(json_object_get(sites, key), "count", count);
}

void coverage_add(json_t *kernels, const LaunchRecord *launch, const json_t *result)
{
    const char *name = launch->kernels[SIDE_ORIGINAL];
    const char *key = launch->key ? launch->key : name;
    json_t *kernel = json_object_get(kernels, key);
    if (!kernel)
        json_object_set_new(
            kernels, key,
            kernel = json_pack("{s:s, s:i, s:i, s:[]}", "name", name, "async_copies", 0, "bulk_copies", 0, "copies"));
    add_count(kernel, "launches", 1);
    add_count(kernel, "blocks", event_number(result, "blocks"));
    add_count(kernel, "blocks_run", event_number(result, "blocks_run"));
    if (!string_equal(name, launch->kernels[SIDE_REWRITTEN])) {
        json_object_set_new(kernel, "other_entry", json_string(launch->kernels[SIDE_REWRITTEN]));
        add_count(kernel, "other_entry_launches", 1);
    }
    const json_t *copies = json_object_get(result, "copies");
    for (size_t i = 0; i < json_array_size(copies); i++)
        add_copy(kernel, json_array_get(copies, i));
}

CoverageTotals coverage_totals(json_t *kernels)
{
    CoverageTotals totals = {0};
    for (void *at = json_object_iter(kernels); at; at = json_object_iter_next(kernels, at)) {
        const json_t *kernel = json_object_iter_value(at);
        totals.launches += event_number(kernel, "launches");
        totals.blocks += event_number(kernel, "blocks");
        totals.blocks_run += event_number(kernel, "blocks_run");
        totals.async_copies += event_number(kernel, "async_copies");
        totals.bulk_copies += event_number(kernel, "bulk_copies");
    }
    return totals;
}

/* Such as "async 4-byte, called from line 31", once for each instruction of the line that did not run. */
static json_t *list_unreached(const json_t *line)
{
    Arena arena = {0};
    json_t *sites = json_object_get(line, "sites"), *list = json_array();
    for (void *at = json_object_iter(sites); at; at = json_object_iter_next(sites, at)) {
        const json_t *site = json_object_iter_value(at);
        const long long bytes = event_number(site, "bytes"),
                        caller = event_number(json_object_get(site, "caller"), "line");
        if (!event_number(site, "count"))
            json_array_append_new(
                list, json_sprintf("%s%s", bytes ? string_format(&arena, "async %lld-byte", bytes) : "an async copy",
                                   caller ? string_format(&arena, " called from line %lld", caller) : ""));
    }
    arena_release(&arena);
    return list;
}

static long long count_unreached(const json_t *line)
{
    json_t *list = list_unreached(line);
    const long long count = (long long)json_array_size(list);
    json_decref(list);
    return count;
}

CoverageTotals coverage_of_kernel(json_t *kernels, const char *key)
{
    const json_t *kernel = json_object_get(kernels, key), *lines = json_object_get(kernel, "copies");
    CoverageTotals totals = {.launches = event_number(kernel, "launches"),
                             .async_copies = event_number(kernel, "async_copies")};
    for (size_t i = 0; i < json_array_size(lines); i++) {
        totals.paths += (long long)json_object_size(json_object_get(json_array_get(lines, i), "sites"));
        totals.paths_never_run += count_unreached(json_array_get(lines, i));
    }
    return totals;
}

static void add_unreached(Text *text, const json_t *line)
{
    json_t *list = list_unreached(line);
    Strings named = {0};
    text_addf(text, "; %zu of its %zu async paths never ran", json_array_size(list),
              json_object_size(json_object_get(line, "sites")));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!strings_contain(named, name))
            text_addf(text, "%s%s", i ? ", " : ": ", name);
        VEC_PUSH(text->arena, named, name);
    }
    json_decref(list);
}

static void print_line(Arena *arena, const json_t *line)
{
    Text ran = {.arena = arena};
    json_t *bulk = json_object_get(line, "bulk");
    for (void *at = json_object_iter(bulk); at; at = json_object_iter_next(bulk, at)) {
        text_addf(&ran, "%s%lld", ran.length ? ", " : "", json_integer_value(json_object_iter_value(at)));
        const Strings words = string_split(arena, json_object_iter_key(at), '_');
        VEC_FOR (word, words)
            text_addf(&ran, " %s", word);
    }
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (event_number(line, paths[i].key))
            text_addf(&ran, "%s%lld %s", ran.length ? ", " : "", event_number(line, paths[i].key), paths[i].label);
    if (event_number(line, "zero_filled"))
        text_addf(&ran, "; %lld with zero fill", event_number(line, "zero_filled"));
    if (ran.length && count_unreached(line))
        add_unreached(&ran, line);
    printf("  %s:%lld: %s\n", short_path(arena, event_text(line, "path")), event_number(line, "line"),
           ran.length ? text_string(&ran) : "never ran");
}

void coverage_print(Arena *arena, json_t *kernels)
{
    for (void *at = json_object_iter(kernels); at; at = json_object_iter_next(kernels, at)) {
        const json_t *kernel = json_object_iter_value(at), *lines = json_object_get(kernel, "copies");
        const long long launches = event_number(kernel, "launches");
        printf("%s: %lld launch%s", event_text(kernel, "name"), launches, launches == 1 ? "" : "es");
        if (event_text(kernel, "other_entry"))
            printf(" (%lld as %s)", event_number(kernel, "other_entry_launches"), event_text(kernel, "other_entry"));
        printf(", %lld of %lld blocks%s\n", event_number(kernel, "blocks_run"), event_number(kernel, "blocks"),
               json_array_size(lines) ? "; copies in the rewrite:" : ", no async copy");
        for (size_t i = 0; i < json_array_size(lines); i++)
            print_line(arena, json_array_get(lines, i));
    }
}

json_t *coverage_list(json_t *kernels)
{
    json_t *list = json_array();
    for (void *at = json_object_iter(kernels); at; at = json_object_iter_next(kernels, at)) {
        json_t *kernel = json_deep_copy(json_object_iter_value(at));
        const json_t *lines = json_object_get(kernel, "copies");
        for (size_t i = 0; i < json_array_size(lines); i++) {
            json_t *line = json_array_get(lines, i);
            json_object_set_new(line, "paths_never_run", json_integer(count_unreached(line)));
            json_object_set_new(line, "never_run", list_unreached(line));
            json_object_del(line, "sites");
        }
        json_array_append_new(list, kernel);
    }
    return list;
}
