#include "core/support/process.h"

#include "core/support/files.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static char **terminated(Arena *arena, Strings arguments)
{
    char **words = ARENA_ARRAY(arena, char *, arguments.count + 1);
    for (size_t i = 0; i < arguments.count; i++)
        words[i] = string_copy(arena, arguments.items[i]);
    return words;
}

/* Output is captured in files in memory: unlike pipes they never fill, so nothing has to be polled. */
static int capture_open(const Text *text)
{
    return text ? memfd_create("output", MFD_CLOEXEC) : -1;
}

static void capture_close(int descriptor, Text *text)
{
    if (descriptor < 0)
        return;
    char buffer[1 << 16];
    ssize_t count;
    for (off_t at = 0; (count = pread(descriptor, buffer, sizeof buffer, at)) > 0; at += count)
        text_add_bytes(text, buffer, (size_t)count);
    close(descriptor);
}

static int input_open(const Text *text)
{
    const int descriptor = capture_open(text);
    if (descriptor < 0 || (descriptor_write(descriptor, text->bytes, text->length) && !lseek(descriptor, 0, SEEK_SET)))
        return descriptor;
    close(descriptor);
    return -1;
}

/* Returns 0 or an errno value. */
static int spawn(const Process *process, int input, int output, int errors, pid_t *child)
{
    Arena arena = {0};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (output >= 0)
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (errors >= 0)
        posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    if (process->directory)
        posix_spawn_file_actions_addchdir_np(&actions, process->directory);
    const int error = posix_spawnp(child, process->arguments.items[0], &actions, NULL,
                                   terminated(&arena, process->arguments), environ);
    posix_spawn_file_actions_destroy(&actions);
    arena_release(&arena);
    return error;
}

int process_wait(int child)
{
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return PROCESS_NOT_STARTED;
    return WIFEXITED(status) ? WEXITSTATUS(status) : PROCESS_SIGNALLED + WTERMSIG(status);
}

int process_run(const Process *process)
{
    const bool joined = process->errors == process->output;
    const int output = capture_open(process->output), errors = joined ? output : capture_open(process->errors);
    const int input = input_open(process->input);
    fflush(NULL);
    pid_t child = 0;
    const bool can_capture =
        (!process->input || input >= 0) && (!process->output || output >= 0) && (!process->errors || errors >= 0);
    const int error = can_capture ? spawn(process, input, output, errors, &child) : EMFILE;
    const int status = error ? PROCESS_NOT_STARTED : process_wait(child);
    if (input >= 0)
        close(input);
    capture_close(output, process->output);
    if (!joined)
        capture_close(errors, process->errors);
    errno = error;
    return status;
}

void process_replace(Strings arguments)
{
    Arena arena = {0};
    fflush(NULL);
    execvp(arguments.items[0], terminated(&arena, arguments));
    arena_release(&arena);
}

static bool is_program(const char *path)
{
    return access(path, X_OK) == 0 && !is_directory(path);
}

const char *program_find(Arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? name : NULL;
    const char *search = getenv("PATH");
    while (search && *search) {
        const size_t length = strcspn(search, ":");
        const char *path = path_join(arena, length ? string_slice(arena, search, length) : ".", name);
        if (is_program(path))
            return path;
        search += length + (search[length] == ':');
    }
    return NULL;
}

const char *program_self(Arena *arena)
{
    return path_resolve(arena, "/proc/self/exe");
}
