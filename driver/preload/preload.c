/* The library that `copylift cc` preloads into the compiler: opening a rewritten source gives its new text.
 *
 * Preprocessors and compiler caches read with open(). What only quotes a source line should quote the original: GCC's
 * messages read with fopen(), which is left alone, and so is nvcc's device compiler, for --source-in-ptx. */
#include "driver/preload/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The C library's headers rename and inline these functions, so ours have other names in C. */
int overlay_open(const char *path, int flags, ...) __asm__("open");
int overlay_open64(const char *path, int flags, ...) __asm__("open64") __attribute__((alias("open")));
int overlay_openat(int directory, const char *path, int flags, ...) __asm__("openat");
int overlay_openat64(int directory, const char *path, int flags, ...) __asm__("openat64")
    __attribute__((alias("openat")));
int overlay_checked_open(const char *path, int flags) __asm__("__open_2");
int overlay_checked_open64(const char *path, int flags) __asm__("__open64_2") __attribute__((alias("__open_2")));
int overlay_stat(const char *path, struct stat *status) __asm__("stat");
int overlay_stat64(const char *path, struct stat *status) __asm__("stat64") __attribute__((alias("stat")));
int overlay_old_stat(int version, const char *path, struct stat *status) __asm__("__xstat");
int overlay_old_stat64(int version, const char *path, struct stat *status) __asm__("__xstat64")
    __attribute__((alias("__xstat")));

static int next_openat(int directory, const char *path, int flags, mode_t mode)
{
    static int (*next)(int, const char *, int, ...);
    if (!next)
        *(void **)&next = dlsym(RTLD_NEXT, "openat");
    return next(directory, path, flags, mode);
}

static unsigned long next_number(char **at)
{
    return strtoul(*at + (**at == ':'), at, 10);
}

/* A compiler must not outlive the text that it is reading. */
__attribute__((constructor)) static void end_with_copylift(void)
{
    char *at = getenv(OVERLAY_VARIABLE);
    if (at && next_number(&at) == (unsigned long)getppid())
        prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* Opens the new text of the file that `status` describes, and makes `status` describe that. -1 if there is none, as
 * in a server that a compiler cache started and that outlives copylift. */
static int open_new_text(struct stat *status, int flags)
{
    char *at = strcmp(program_invocation_short_name, "cicc") != 0 ? getenv(OVERLAY_VARIABLE) : NULL;
    const unsigned long owner = at ? next_number(&at) : 0;
    for (const char *before = NULL; at && *at && at != before;) {
        before = at;
        const unsigned long device = next_number(&at), inode = next_number(&at);
        const unsigned long number = next_number(&at), new_inode = next_number(&at);
        if (status->st_dev != device || status->st_ino != inode)
            continue;
        char path[64];
        snprintf(path, sizeof path, "/proc/%lu/fd/%lu", owner, number);
        const int descriptor = next_openat(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | (flags & O_CLOEXEC), 0);
        struct stat found;
        if (descriptor >= 0 && fstat(descriptor, &found) == 0 && found.st_ino == new_inode) {
            *status = found;
            return descriptor;
        }
        if (descriptor >= 0)
            close(descriptor);
    }
    return -1;
}

static int open_file(int directory, const char *path, int flags, mode_t mode)
{
    const int original = next_openat(directory, path, flags, mode), error = errno;
    struct stat status;
    const bool is_read = original >= 0 && (flags & O_ACCMODE) == O_RDONLY && fstat(original, &status) == 0;
    const int replacement = is_read ? open_new_text(&status, flags) : -1;
    if (replacement >= 0) {
        fchmod(replacement, OVERLAY_READ_MODE);
        close(original);
    }
    errno = error;
    return replacement >= 0 ? replacement : original;
}

static mode_t mode_argument(int flags, va_list arguments)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
}

int overlay_open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = mode_argument(flags, arguments);
    va_end(arguments);
    return open_file(AT_FDCWD, path, flags, mode);
}

int overlay_openat(int directory, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = mode_argument(flags, arguments);
    va_end(arguments);
    return open_file(directory, path, flags, mode);
}

int overlay_checked_open(const char *path, int flags)
{
    return open_file(AT_FDCWD, path, flags, 0);
}

/* clang takes a file's size and identity from its name, and its bytes from a descriptor. They must agree. */
int overlay_stat(const char *path, struct stat *status)
{
    if (fstatat(AT_FDCWD, path, status, 0) != 0)
        return -1;
    const int error = errno, replacement = open_new_text(status, O_CLOEXEC);
    if (replacement >= 0)
        close(replacement);
    errno = error;
    return 0;
}

/* What stat() is in a program built against glibc before 2.33. */
int overlay_old_stat(int version, const char *path, struct stat *status)
{
    (void)version;
    return overlay_stat(path, status);
}
