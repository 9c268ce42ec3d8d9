/* The entry point: picks a subcommand, parses its options and checks that its output was written. */
#include "driver/cli/commands.h"

#include "core/support/text.h"
#include "driver/project/outputs.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

typedef struct {
    const char *name;
    CommandSet set;
    int (*run)(Arena *arena, const Options *options);
    const char *operands, *summary;
} Command;

static const Command commands[] = {
    {"rewrite", FOR_REWRITE, command_rewrite, "FILE|DIR... [options] [-- compiler flags]",
     "Rewrite the kernels. The new source goes to stdout, and remarks to stderr."},
    {"check", FOR_CHECK, command_check, "FILE... [options] [-- compiler flags]",
     "Find races on shared memory and misplaced barriers."},
    {"verify", FOR_VERIFY, command_verify, "FILE... [options] [-- compiler flags]",
     "Run a program and its rewrite on the CPU and compare them. This runs the program's host code, twice, unless it "
     "has no main."},
    {"bench", FOR_BENCH, command_bench, "FILE... [options] [-- compiler flags]",
     "Compare the kernels with their rewrites: as compiled, and with a GPU by running the program."},
    {"cc", FOR_CC, command_cc, "[options] COMPILER ARGS...", "Compile the rewrite, and leave the sources as they are."},
    {"explain", FOR_EXPLAIN, command_explain, "[CODE...]", "Say what a reason code means, or list the codes."},
};

static void print_usage(FILE *stream)
{
    fputs("copylift turns the global-to-shared copies of CUDA and HIP kernels into asynchronous ones.\n\n", stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  copylift %s %s\n      %s\n", commands[i].name, commands[i].operands, commands[i].summary);
    fputs("  copylift --include-dir\n      Print the directory that rewritten code needs on its include path.\n"
          "  copylift --version | --help\n\n"
          "'copylift COMMAND --help' lists a command's options.\n"
          "Exit status: 0 done, 1 findings, 2 bad usage or input.\n",
          stream);
}

static int run_command(Arena *arena, const Command *command, int count, char **arguments)
{
    Strings words = {0};
    for (int i = 0; i < count; i++)
        VEC_PUSH(arena, words, arguments[i]);
    Options options;
    if (!options_parse(arena, command->set, words, &options))
        return EXIT_BAD_INPUT;
    if (!options.help)
        return outputs_check(arena, &options) ? command->run(arena, &options) : EXIT_BAD_INPUT;
    printf("usage: copylift %s %s\n%s\n\n", command->name, command->operands, command->summary);
    options_print_help(command->set, stdout);
    return EXIT_DONE;
}

static int dispatch(Arena *arena, int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    const char *word = argv[1];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (string_equal(word, commands[i].name))
            return run_command(arena, &commands[i], argc - 2, argv + 2);
    if (string_equal(word, "--help") || string_equal(word, "-h") || string_equal(word, "help")) {
        print_usage(stdout);
    } else if (string_equal(word, "--version")) {
        puts("copylift " COPYLIFT_VERSION);
    } else if (string_equal(word, "--include-dir")) {
        puts(toolchain_runtime_include_dir(arena));
    } else {
        diagnose_error("unknown %s '%s'; --help lists the commands", word[0] == '-' ? "option" : "command", word);
        return EXIT_BAD_INPUT;
    }
    return EXIT_DONE;
}

/* A handler, unlike SIG_IGN, is not inherited by the compilers that we run. */
static void let_the_write_fail(int signal_number)
{
    (void)signal_number;
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, let_the_write_fail);
    Arena arena = {0};
    int status = dispatch(&arena, argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        diagnose_error("cannot write to stdout: %s", strerror(errno));
        status = EXIT_BAD_INPUT;
    }
    arena_release(&arena);
    return status;
}
