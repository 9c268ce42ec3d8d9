#include "frontend/parse/flags.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_RESPONSE_FILE = 16 };

typedef enum {
    DROP,
    KEEP,         /* as written */
    BECOME,       /* `clang` */
    MACRO,        /* `clang` joined to each value */
    DIRECTORY,    /* `clang`, then each value as a path */
    PRE_INCLUDE,  /* the same, but a name that is not in the directory is left for the search path */
    JOIN,         /* `clang` joined to the whole value */
    HOST_FLAGS,   /* a list of the host compiler's flags */
    OPTIONS_FILE, /* a list of response files */
    STANDARD,
    ARCHITECTURE,
    LANGUAGE,
    RELOCATABLE,
    DEFAULT_STREAM,
    RESTRICT,
    PREPROCESS,
    WRITE_DEPFILE,
    OUTPUT,
    DEPFILE,
    CUDA_PATH,
    HIP_PATH,
    WAVE_SIZE,
} Action;

typedef enum {
    NO_VALUE,
    VALUE,      /* `-name value` or `-name=value` */
    ATTACHED,   /* those, or `-namevalue` */
    ANY_SUFFIX, /* the name begins a family of flags */
} Shape;

typedef struct {
    const char *names; /* separated by spaces */
    Shape shape;
    Action action;
    const char *clang;
    Dialect only; /* DIALECT_GUESS if both have it */
} Rule;

/* The longest name that matches wins. */
static const Rule rules[] = {
    {"-D --define-macro", ATTACHED, MACRO, "-D", DIALECT_GUESS},
    {"-U --undefine-macro", ATTACHED, MACRO, "-U", DIALECT_GUESS},
    {"-I --include-path --include-directory", ATTACHED, DIRECTORY, "-I", DIALECT_GUESS},
    {"-isystem --system-include", ATTACHED, DIRECTORY, "-isystem", DIALECT_GUESS},
    {"-iquote", ATTACHED, DIRECTORY, "-iquote", DIALECT_GUESS},
    {"-idirafter", ATTACHED, DIRECTORY, "-idirafter", DIALECT_GUESS},
    {"--sysroot -isysroot", VALUE, DIRECTORY, "--sysroot", DIALECT_GUESS},
    {"-include --include --pre-include", VALUE, PRE_INCLUDE, "-include", DIALECT_GUESS},
    {"-imacros", VALUE, PRE_INCLUDE, "-imacros", DIALECT_GUESS},
    {"-std --std", VALUE, STANDARD, "-std=", DIALECT_GUESS},
    {"-stdlib", VALUE, JOIN, "-stdlib=", DIALECT_GUESS},
    {"--gcc-toolchain", VALUE, JOIN, "--gcc-toolchain=", DIALECT_GUESS},
    {"--gcc-install-dir", VALUE, JOIN, "--gcc-install-dir=", DIALECT_GUESS},
    {"-x --x", ATTACHED, LANGUAGE, NULL, DIALECT_GUESS},
    {"-o --output-file --output", ATTACHED, OUTPUT, NULL, DIALECT_GUESS},
    {"-MF --dependency-output", ATTACHED, DEPFILE, NULL, DIALECT_GUESS},
    {"-MD -MMD --generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile", NO_VALUE,
     WRITE_DEPFILE, NULL, DIALECT_GUESS},
    {"-E -M -MM --preprocess --generate-dependencies --generate-nonsystem-dependencies --version -V --help -h "
     "-dryrun --dryrun -### -fsyntax-only",
     NO_VALUE, PREPROCESS, NULL, DIALECT_GUESS},
    {"--cuda-path", VALUE, CUDA_PATH, NULL, DIALECT_GUESS},
    {"--rocm-path --hip-path", VALUE, HIP_PATH, NULL, DIALECT_GUESS},
    {"-mwavefrontsize64 -mno-wavefrontsize64", NO_VALUE, WAVE_SIZE, NULL, DIALECT_GUESS},
    {"-arch --gpu-architecture -code --gpu-code -gencode --generate-code --cuda-gpu-arch --offload-arch "
     "--amdgpu-target",
     VALUE, ARCHITECTURE, NULL, DIALECT_GUESS},
    {"-Xcompiler --compiler-options", VALUE, HOST_FLAGS, NULL, DIALECT_GUESS},
    {"-optf --options-file", VALUE, OPTIONS_FILE, NULL, DIALECT_GUESS},
    {"-rdc --relocatable-device-code", VALUE, RELOCATABLE, NULL, DIALECT_GUESS},
    {"-dc --device-c -fgpu-rdc -fcuda-rdc", NO_VALUE, RELOCATABLE, NULL, DIALECT_GUESS},
    {"-default-stream --default-stream -fgpu-default-stream", VALUE, DEFAULT_STREAM, NULL, DIALECT_GUESS},
    {"-restrict --restrict", NO_VALUE, RESTRICT, NULL, DIALECT_GUESS},
    {"-expt-relaxed-constexpr --expt-relaxed-constexpr", NO_VALUE, BECOME, "-D__CUDACC_RELAXED_CONSTEXPR__",
     DIALECT_GUESS},
    {"-extended-lambda --extended-lambda -expt-extended-lambda --expt-extended-lambda", NO_VALUE, BECOME,
     "-D__CUDACC_EXTENDED_LAMBDA__", DIALECT_GUESS},
    {"-G --device-debug", NO_VALUE, BECOME, "-D__CUDACC_DEBUG__", DIALECT_GUESS},
    {"-fopenmp", NO_VALUE, BECOME, "-D_OPENMP=201511", DIALECT_GUESS},
    {"-pthread -nostdinc++ -fsigned-char -funsigned-char -fno-signed-char -fshort-enums -fshort-wchar "
     "-fms-extensions -fdeclspec -fchar8_t -fno-char8_t -fno-operator-names -fno-rtti -fno-exceptions -fwrapv "
     "-fno-strict-overflow -trigraphs",
     NO_VALUE, KEEP, NULL, DIALECT_GUESS},
    {"-fpack-struct -ftemplate-depth= -fconstexpr-depth= -fconstexpr-steps= -fbracket-depth=", ANY_SUFFIX, KEEP, NULL,
     DIALECT_GUESS},
    {"-Werror --Werror -O --optimize -m --machine", VALUE, DROP, NULL, DIALECT_NVCC},
    {"-MT -MQ -L -l -t --threads --library --library-path --dependency-target-name", ATTACHED, DROP, NULL,
     DIALECT_GUESS},
    {"-Xptxas --ptxas-options -Xlinker --linker-options -Xnvlink --nvlink-options -Xcudafe -Xfatbin -Xcicc -Xarchive "
     "--archive-options -ccbin --compiler-bindir -maxrregcount --maxrregcount -diag-suppress --diag-suppress "
     "-diag-error --diag-error -diag-warn --diag-warn -cudart --cudart -cudadevrt --cudadevrt -odir "
     "--output-directory -keep-dir --keep-dir -ftz --ftz -prec-div --prec-div -prec-sqrt --prec-sqrt -fmad --fmad "
     "-dopt --dopt -split-compile --split-compile -compress-mode --compress-mode -target-dir --target-directory "
     "-ldir --libdevice-directory -time --time -Ofc --Ofast-compile -static-global-template-stub "
     "--static-global-template-stub -device-entity-has-hidden-visibility --device-entity-has-hidden-visibility "
     "-ftemplate-depth --ftemplate-depth -ftemplate-backtrace-limit --ftemplate-backtrace-limit -frandom-seed "
     "--frandom-seed -e --entries -Xclang -Xcuda-ptxas -Xcuda-fatbinary -Xarch_host -Xarch_device -Xassembler "
     "-Xoffload-linker -mllvm -target --target --rocm-device-lib-path --hip-device-lib-path "
     "--gpu-max-threads-per-block --ptxas-path -resource-dir -include-pch --param -MJ",
     VALUE, DROP, NULL, DIALECT_GUESS},
    {"-c --compile -S -ptx --ptx -cubin --cubin -fatbin --fatbin -dlink --device-link -dlto --dlink-time-opt -dw "
     "--device-w -lib --lib -shared --shared -static -rdynamic -run --run -link --link -v --verbose -w "
     "--disable-warnings -pipe -pg --profile --debug -lineinfo --generate-line-info -src-in-ptx --source-in-ptx "
     "-use_fast_math --use_fast_math -keep --keep -save-temps --save-temps -res-usage --resource-usage -MP "
     "--generate-dependency-targets -allow-unsupported-compiler --allow-unsupported-compiler "
     "-extra-device-vectorization --extra-device-vectorization -err-no --display-error-number -no-compress "
     "--no-compress -pedantic -pedantic-errors --coverage -emit-llvm --cuda-device-only --cuda-host-only "
     "--offload-device-only --offload-host-only --no-cuda-version-check -nocudalib -nogpulib --hip-link "
     "-nogpuinc --no-gpu-bundle-output --gpu-bundle-output --genco --offload-compress --no-offload-compress "
     "--offload-new-driver --no-offload-new-driver --driver-mode=g++",
     NO_VALUE, DROP, NULL, DIALECT_GUESS},
    {"-W --W -f --forward-unknown -m -O -g -R", ANY_SUFFIX, DROP, NULL, DIALECT_GUESS},
};

typedef struct {
    Arena *arena;
    const char *directory;
    CompilerFlags *flags;
    int depth;
} Reader;

/* ---- Words ---- */

Strings flags_split(Arena *arena, const char *command)
{
    Strings words = {0};
    for (const char *at = command; *(at += strspn(at, " \t\r\n"));) {
        Text word = {.arena = arena};
        char quote = 0;
        for (; *at && (quote || !strchr(" \t\r\n", *at)); at++) {
            if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
                text_add_bytes(&word, ++at, 1);
            else if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                text_add_bytes(&word, at, 1);
        }
        VEC_PUSH(arena, words, text_string(&word));
    }
    return words;
}

/* nvcc's lists: a comma separates, unless it is escaped or within quotes or parentheses. */
static Strings split_list(Arena *arena, const char *list)
{
    Strings items = {0};
    Text item = {.arena = arena};
    int depth = 0;
    bool quoted = false;
    for (const char *at = list;; at++) {
        if (!*at || (*at == ',' && !quoted && depth <= 0)) {
            if (item.length)
                VEC_PUSH(arena, items, text_string(&item));
            if (!*at)
                return items;
            item = (Text){.arena = arena};
            continue;
        }
        quoted ^= *at == '"';
        depth += (*at == '(') - (*at == ')');
        at += *at == '\\' && at[1] == ',';
        text_add_bytes(&item, at, 1);
    }
}

static Strings values_of(const Reader *reader, Dialect dialect, const char *value)
{
    if (dialect == DIALECT_NVCC)
        return split_list(reader->arena, value);
    Strings one = {0};
    VEC_PUSH(reader->arena, one, value);
    return one;
}

/* ---- Matching ---- */

typedef struct {
    const Rule *rule;
    size_t length; /* of the name */
} Match;

static bool name_matches(const char *word, const char *name, size_t length, Shape shape)
{
    if (strncmp(word, name, length) != 0)
        return false;
    const char next = word[length];
    const bool is_long = name[1] == '-';
    return !next || shape == ANY_SUFFIX || (shape != NO_VALUE && next == '=') || (shape == ATTACHED && !is_long);
}

static Match find_rule(const char *word, Dialect dialect)
{
    Match best = {0};
    for (const Rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (rule->only != DIALECT_GUESS && rule->only != dialect)
            continue;
        for (const char *name = rule->names; *name;) {
            const size_t length = strcspn(name, " ");
            if (length > best.length && name_matches(word, name, length, rule->shape))
                best = (Match){rule, length};
            name += length + (name[length] == ' ');
        }
    }
    return best;
}

/* ---- Actions ---- */

static bool read_words(Reader *reader, Strings words, Dialect dialect);

static void emit(const Reader *reader, const char *argument)
{
    VEC_PUSH(reader->arena, reader->flags->arguments, argument);
}

static bool read_response_file(Reader *reader, const char *name, Dialect dialect)
{
    const char *path = path_join(reader->arena, reader->directory, name);
    if (reader->depth == DEEPEST_RESPONSE_FILE)
        return diagnose_error("the response file '%s' includes itself", path);
    const char *text = file_read(reader->arena, path, NULL);
    if (!text)
        return diagnose_error("cannot read the response file '%s': %s", path, strerror(errno));
    reader->depth++;
    const bool read = read_words(reader, flags_split(reader->arena, text), dialect);
    reader->depth--;
    return read;
}

/* Finds the names in "sm_80", "arch=compute_80,code=[sm_80,compute_80]" and "gfx90a:xnack+" alike. */
static void add_architectures(const Reader *reader, const char *value)
{
    for (const char *at = value; *at; at += *at != '\0') {
        const size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_");
        const char *name = string_slice(reader->arena, at, length);
        if (string_starts_with(name, "sm_") || string_starts_with(name, "compute_") || string_starts_with(name, "gfx"))
            VEC_PUSH(reader->arena, reader->flags->architectures, name);
        at += length;
    }
}

static void add_paths(const Reader *reader, const Rule *rule, Strings names)
{
    VEC_FOR (name, names) {
        const char *path = path_join(reader->arena, reader->directory, name);
        emit(reader, rule->clang);
        emit(reader, rule->action == PRE_INCLUDE && !file_exists(path) ? name : path);
    }
}

static void add_macros(const Reader *reader, const Rule *rule, Strings macros)
{
    VEC_FOR (macro, macros)
        emit(reader, string_format(reader->arena, "%s%s", rule->clang, macro));
}

/* libclang refuses a wrong one without saying why. */
static void add_standard(const Reader *reader, const char *flag)
{
    const char *year = strstr(flag, "++");
    const bool has_family = string_starts_with(flag, "-std=c++") || string_starts_with(flag, "-std=gnu++");
    if (has_family && year && strlen(year) == 4 &&
        strstr("++98++03++0x++11++1y++14++1z++17++2a++20++2b++23++2c++26", year))
        emit(reader, flag);
    else
        VEC_PUSH(reader->arena, reader->flags->unknown, flag);
}

static bool add_host_flags(Reader *reader, const char *value)
{
    Strings words = {0};
    const Strings items = split_list(reader->arena, value);
    VEC_FOR (item, items) {
        const Strings parts = flags_split(reader->arena, item);
        VEC_FOR (part, parts)
            VEC_PUSH(reader->arena, words, part);
    }
    /* Only what bears on the parse is taken: the host compiler's operands and outputs are not the command's. */
    CompilerFlags host = {.arguments = reader->flags->arguments};
    Reader nested = *reader;
    nested.flags = &host;
    const bool read = read_words(&nested, words, DIALECT_CLANG);
    reader->flags->arguments = host.arguments;
    return read;
}

static bool add_options_files(Reader *reader, const char *value)
{
    const Strings names = split_list(reader->arena, value);
    VEC_FOR (name, names)
        if (!read_response_file(reader, name, DIALECT_NVCC))
            return false;
    return true;
}

static Language language_named(const char *name)
{
    if (string_equal(name, "cu") || string_equal(name, "cuda"))
        return LANGUAGE_CUDA;
    if (string_equal(name, "none"))
        return LANGUAGE_BY_NAME;
    return string_equal(name, "hip") ? LANGUAGE_HIP : LANGUAGE_OTHER;
}

static bool apply_rule(Reader *reader, const Rule *rule, const char *word, const char *value, Dialect dialect)
{
    CompilerFlags *flags = reader->flags;
    switch (rule->action) {
    case DROP:
        break;
    case KEEP:
        emit(reader, word);
        break;
    case BECOME:
        emit(reader, rule->clang);
        break;
    case MACRO:
        add_macros(reader, rule, values_of(reader, dialect, value));
        break;
    case DIRECTORY:
    case PRE_INCLUDE:
        add_paths(reader, rule, values_of(reader, dialect, value));
        break;
    case JOIN:
        emit(reader, string_format(reader->arena, "%s%s", rule->clang, value));
        break;
    case STANDARD:
        add_standard(reader, string_format(reader->arena, "%s%s", rule->clang, value));
        break;
    case HOST_FLAGS:
        return add_host_flags(reader, value);
    case OPTIONS_FILE:
        return add_options_files(reader, value);
    case ARCHITECTURE:
        add_architectures(reader, value);
        break;
    case LANGUAGE:
        flags->language = language_named(value);
        break;
    case RELOCATABLE:
        if (!string_equal(value, "false")) {
            emit(reader, "-fgpu-rdc");
            emit(reader, "-D__CUDACC_RDC__");
            flags->is_relocatable = true;
        }
        break;
    case DEFAULT_STREAM:
        if (string_equal(value, "per-thread"))
            emit(reader, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1");
        break;
    case RESTRICT:
        flags->pointers_are_restrict = true;
        break;
    case PREPROCESS:
        flags->only_preprocesses = true;
        break;
    case WRITE_DEPFILE:
        flags->writes_depfile = true;
        break;
    case OUTPUT:
        flags->output = value;
        break;
    case DEPFILE:
        flags->depfile = value;
        break;
    case CUDA_PATH:
        flags->cuda_path = path_join(reader->arena, reader->directory, value);
        break;
    case HIP_PATH:
        flags->hip_path = path_join(reader->arena, reader->directory, value);
        break;
    case WAVE_SIZE:
        flags->has_wide_waves = string_equal(word, "-mwavefrontsize64");
        break;
    }
    return true;
}

/* Reads the option at words[*index], and moves *index to its last word. */
static bool read_option(Reader *reader, Strings words, size_t *index, Dialect dialect)
{
    const char *word = words.items[*index];
    const Match match = find_rule(word, dialect);
    if (!match.rule) {
        VEC_PUSH(reader->arena, reader->flags->unknown, word);
        return true;
    }
    const char *value = word + match.length;
    if (!*value && (match.rule->shape == VALUE || match.rule->shape == ATTACHED)) {
        const char *next = *index + 1 < words.count ? words.items[*index + 1] : NULL;
        /* These take a value from nvcc and none from clang, and the dialect may be a guess. */
        if (match.rule->only == DIALECT_NVCC && (!next || next[0] == '-'))
            return true;
        if (!next)
            return diagnose_error("the compiler flag '%s' needs a value", word);
        value = next;
        ++*index;
    } else if (*value == '=') {
        value++;
    }
    Strings written = {0};
    VEC_PUSH(reader->arena, written, word);
    if (words.items[*index] != word)
        VEC_PUSH(reader->arena, written, value);
    VEC_PUSH(reader->arena, reader->flags->as_written, written);
    return apply_rule(reader, match.rule, word, value, dialect);
}

static bool read_words(Reader *reader, Strings words, Dialect dialect)
{
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (word[0] == '@') {
            if (!read_response_file(reader, word + 1, dialect))
                return false;
        } else if (word[0] != '-' || !word[1]) {
            VEC_PUSH(reader->arena, reader->flags->operands, word);
        } else if (!read_option(reader, words, &i, dialect)) {
            return false;
        }
    }
    return true;
}

/* ---- Commands ---- */

static Dialect find_dialect(const char *compiler, Strings words)
{
    if (compiler)
        return strstr(path_name(compiler), "nvcc") ? DIALECT_NVCC : DIALECT_CLANG;
    VEC_FOR (word, words)
        if (string_starts_with(word, "--cuda-") || string_starts_with(word, "--offload-") ||
            string_starts_with(word, "--amdgpu-") || string_equal(word, "cuda") || string_equal(word, "-xcuda") ||
            string_equal(word, "hip") || string_equal(word, "-xhip"))
            return DIALECT_CLANG;
    return DIALECT_NVCC;
}

static bool read_environment(Reader *reader, const char *variable)
{
    const char *value = getenv(variable);
    return !value || read_words(reader, flags_split(reader->arena, value), reader->flags->dialect);
}

bool flags_translate(Arena *arena, const char *compiler, Strings words, const char *directory, CompilerFlags *flags)
{
    *flags = (CompilerFlags){.dialect = find_dialect(compiler, words)};
    flags->compiler_is_hipcc = compiler && strstr(path_name(compiler), "hipcc");
    Reader reader = {.arena = arena, .directory = directory, .flags = flags};
    const bool is_nvcc = flags->dialect == DIALECT_NVCC;
    return (!is_nvcc || read_environment(&reader, "NVCC_PREPEND_FLAGS")) &&
           read_words(&reader, words, flags->dialect) && (!is_nvcc || read_environment(&reader, "NVCC_APPEND_FLAGS")) &&
           (!flags->compiler_is_hipcc || read_environment(&reader, "HIPCC_COMPILE_FLAGS_APPEND"));
}

Language flags_language(const CompilerFlags *flags, const char *path)
{
    if (flags->language != LANGUAGE_BY_NAME)
        return flags->language;
    const bool is_cuda = string_ends_with(path, ".cu") || string_ends_with(path, ".cuh");
    const bool is_cxx =
        string_ends_with(path, ".cpp") || string_ends_with(path, ".cc") || string_ends_with(path, ".cxx");
    if (string_ends_with(path, ".hip") || (flags->compiler_is_hipcc && (is_cuda || is_cxx)))
        return LANGUAGE_HIP;
    return is_cuda ? LANGUAGE_CUDA : LANGUAGE_OTHER;
}

Strings flags_values(Arena *arena, Strings arguments, const char *flag)
{
    Strings values = {0};
    for (size_t i = 0; i + 1 < arguments.count; i++)
        if (string_equal(arguments.items[i], flag))
            VEC_PUSH(arena, values, arguments.items[++i]);
    return values;
}
