#include "driver/project/common_headers.h"

#include "core/support/files.h"
#include "core/support/logical_lines.h"
#include "core/support/string_set.h"
#include "core/support/text.h"
#include "driver/project/includes.h"
#include "driver/project/pytorch.h"
#include "frontend/parse/flags.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

typedef struct {
    Arena *arena;
    const char *toolkit;
    Includes search;
    Strings arguments;
    StringSet visited, defined;
    Strings headers;
    bool has_stopped, is_packed, has_pytorch;
} Walk;

/* Whether the compiler reads some text. It is likely where the command line seems to decide each condition around it.
 */
typedef enum { READ_SURELY, READ_LIKELY, READ_MAYBE } Chance;

typedef struct {
    Chance own, of_else;
} Branch;

/* The state of one file. */
typedef struct {
    const char *directory;
    Chance chance;
    VEC(Branch) branches; /* the open conditions, an include guard aside */
    size_t directives;
    const char *guard; /* the macro that the last directive tested, if that may begin an include guard */
} Reading;

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (string_starts_with(text, prefixes[i]))
            return true;
    return false;
}

/* Programs use reserved names freely, for their own guards and constants and for other systems' libraries. */
static bool is_reserved_for_headers(const char *name, const char *end)
{
    static const char *const prefixes[] = {"GLIBC", "LIBC", "CCCL", "CG_",   "CUDA",   "NV",    "HIP",   "AMD",
                                           "STD",   "USE_", "GNU",  "CLANG", "STRICT", "FILE_", "TIME_", "REENTRANT"};
    name += strspn(name, "_");
    if (string_starts_with(name, "USE_MATH_DEFINES"))
        return false;
    return !isupper((unsigned char)*name) || starts_with_any(name, prefixes, COUNT_OF(prefixes)) ||
           memmem(name, (size_t)(end - name), "_SOURCE", strlen("_SOURCE"));
}

bool macro_configures_headers(const char *text)
{
    static const char *const prefixes[] = {"NDEBUG", "CUDA_",    "CUDART",     "CUB_",     "CUBLAS",     "CURAND",
                                           "CUFFT",  "CUSPARSE", "CUDNN",      "THRUST_",  "CCCL_",      "LIBCUDACXX_",
                                           "NV_",    "NVTX",     "QUALIFIERS", "DISABLE_", "HIP_",       "ROCM_",
                                           "TORCH_", "C10_",     "AT_",        "CAFFE2_",  "PYBIND11_",  "Py_",
                                           "PY_",    "USE_CUDA", "USE_ROCM",   "USE_C10D", "STRIP_ERROR"};
    const char *check = strstr(text, "CHECK");
    const char *end = text + strspn(text, NAME_CHARACTERS);
    if (text[0] == '_')
        return is_reserved_for_headers(text, end);
    /* Programs often name their own error checks and helpers so. */
    if ((check && check < end) || *end == '(' || string_starts_with(text, "TORCH_EXTENSION_NAME"))
        return false;
    return starts_with_any(text, prefixes, COUNT_OF(prefixes));
}

static bool is_common(const Walk *walk, const char *name)
{
    static const char standard[] =
        " algorithm array atomic bitset cassert cctype cerrno cfloat chrono cinttypes climits cmath complex "
        "condition_variable cstdarg cstddef cstdint cstdio cstdlib cstring ctime deque exception filesystem fstream "
        "functional future initializer_list iomanip ios iosfwd iostream istream iterator limits list locale map memory "
        "mutex new numeric optional ostream queue random ratio regex set sstream stack stdexcept string string_view "
        "thread tuple type_traits typeinfo unordered_map unordered_set utility valarray variant vector "
        "ctype.h errno.h float.h inttypes.h limits.h math.h stdarg.h stddef.h stdint.h stdio.h stdlib.h string.h "
        "time.h "
        "fcntl.h pthread.h unistd.h sys/stat.h sys/time.h sys/types.h ";
    Arena *arena = walk->arena;
    /* These include another library's headers, of which a project often has its own copy. */
    if (string_ends_with(name, "_interop.h"))
        return false;
    return (walk->has_pytorch && pytorch_has_header(name)) || strstr(standard, string_format(arena, " %s ", name)) ||
           (walk->toolkit && !string_equal(walk->toolkit, "/usr") &&
            (file_exists(string_format(arena, "%s/include/%s", walk->toolkit, name)) ||
             file_exists(string_format(arena, "%s/include/cccl/%s", walk->toolkit, name))));
}

static const char *word_at(Arena *arena, const char *at)
{
    return string_slice(arena, at, strspn(at, NAME_CHARACTERS));
}

static void walk_file(Walk *walk, const char *path, Chance chance);

/* PyTorch's headers are worth a guess: they take most of the time, and keep to their own namespaces. */
static void walk_include(Walk *walk, const char *name, const char *beside, Chance chance)
{
    const Strings matches = includes_find(walk->arena, &walk->search, name, beside);
    const bool is_read = chance == READ_SURELY || (chance == READ_LIKELY && pytorch_has_header(name));
    if (matches.count)
        walk_file(walk, matches.items[0], chance);
    else if (is_read && is_common(walk, name) && !strings_contain(walk->headers, name))
        VEC_PUSH(walk->arena, walk->headers, name);
}

static Branch branch_on(const Walk *walk, const char *keyword, const char *macro)
{
    const bool is_negated = string_equal(keyword, "ifndef");
    if ((!is_negated && !string_equal(keyword, "ifdef")) || *macro == '_' || string_set_has(&walk->defined, macro))
        return (Branch){READ_MAYBE, READ_MAYBE};
    bool is_defined = false;
    VEC_FOR (flag, walk->arguments)
        is_defined |= string_starts_with(flag, "-D") && string_equal(word_at(walk->arena, flag + 2), macro);
    return is_defined != is_negated ? (Branch){READ_LIKELY, READ_MAYBE} : (Branch){READ_MAYBE, READ_LIKELY};
}

static Chance chance_here(const Reading *reading)
{
    Chance chance = reading->chance;
    VEC_FOR (branch, reading->branches)
        chance = branch.own > chance ? branch.own : chance;
    return chance;
}

static void walk_directive(Walk *walk, Reading *reading, const char *at)
{
    const char *keyword = word_at(walk->arena, at);
    at = logical_line_skip_space(at + strlen(keyword));
    const char *operand = word_at(walk->arena, at);
    const char *guard = reading->guard;
    reading->guard = !reading->branches.count && string_equal(keyword, "ifndef") ? operand : NULL;
    const bool is_first = reading->directives++ == 1;
    if (guard && string_equal(keyword, "define") && string_equal(operand, guard)) {
        reading->branches.count--;
        walk->has_stopped |= !is_first && macro_configures_headers(at);
    } else if (string_starts_with(keyword, "if") || (string_starts_with(keyword, "el") && !reading->branches.count)) {
        VEC_PUSH(walk->arena, reading->branches, branch_on(walk, keyword, operand));
    } else if (string_starts_with(keyword, "el")) {
        Branch *last = &VEC_LAST(reading->branches);
        *last = (Branch){string_equal(keyword, "else") ? last->of_else : READ_MAYBE, READ_MAYBE};
    } else if (string_equal(keyword, "endif")) {
        reading->branches.count -= reading->branches.count > 0;
    } else if (string_equal(keyword, "define") || string_equal(keyword, "undef")) {
        string_set_add(walk->arena, &walk->defined, operand);
        walk->has_stopped |= macro_configures_headers(at);
    } else if (string_equal(keyword, "pragma")) {
        if (string_equal(operand, "pack"))
            walk->is_packed = !string_starts_with(at, "pack()") && !string_starts_with(at, "pack(pop)");
    } else if (string_equal(keyword, "include")) {
        const char *name = includes_name_at(walk->arena, at);
        if (name && !walk->is_packed)
            walk_include(walk, name, *at == '"' ? reading->directory : NULL, chance_here(reading));
        else
            walk->has_stopped = true;
    }
}

static void walk_file(Walk *walk, const char *path, Chance chance)
{
    size_t length;
    struct stat status; /* a pipe can be read only once */
    const bool is_new = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                        string_set_add(walk->arena, &walk->visited,
                                       string_format(walk->arena, "%d %s", chance, path_resolve(walk->arena, path)));
    const char *at = is_new ? file_read(walk->arena, path, &length) : NULL;
    if (!at)
        return;
    const char *end = at + length;
    Reading reading = {.directory = path_directory(walk->arena, path), .chance = chance};
    for (; !walk->has_stopped && (at = logical_line_next_directive(at, end)); at = logical_line_end(at, end))
        walk_directive(walk, &reading, logical_line_skip_space(at + 1));
}

Strings common_headers_of(Arena *arena, const char *path, Strings arguments, const char *toolkit, bool has_pytorch)
{
    Walk walk = {.arena = arena,
                 .arguments = arguments,
                 .has_pytorch = has_pytorch,
                 .toolkit = toolkit,
                 .search = includes_search_path(arena, arguments, toolkit)};
    const Strings forced = flags_values(arena, arguments, "-include");
    VEC_FOR (name, forced)
        if (!walk.has_stopped)
            walk_include(&walk, name, ".", READ_SURELY);
    walk_file(&walk, path, READ_SURELY);
    return walk.headers;
}
