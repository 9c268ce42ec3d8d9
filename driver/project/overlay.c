#include "driver/project/overlay.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/string_set.h"
#include "core/support/toolchain.h"
#include "driver/preload/protocol.h"
#include "driver/project/line_directives.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The new text keeps the original's times, for __TIMESTAMP__ and for ccache. */
static bool add_file(Arena *arena, const Change *change, CompilerOverlay *overlay, Text *table)
{
    size_t length;
    const char *bytes = line_directives_add(arena, change, &length);
    const int descriptor = memfd_create("rewrite", MFD_CLOEXEC);
    struct stat original, copy;
    if (descriptor < 0 || stat(change->file->real_path, &original) != 0 ||
        !descriptor_write(descriptor, bytes, length) || fchmod(descriptor, OVERLAY_UNREAD_MODE) != 0 ||
        futimens(descriptor, (struct timespec[]){original.st_atim, original.st_mtim}) != 0 ||
        fstat(descriptor, &copy) != 0)
        return diagnose_error("cannot hold the rewrite of '%s': %s", change->file->path, strerror(errno));
    text_addf(table, " %lu:%lu:%d:%lu", original.st_dev, original.st_ino, descriptor, copy.st_ino);
    overlay->hash = hash_bytes(overlay->hash, bytes, length);
    VEC_PUSH(arena, overlay->files, (OverlaidFile){change->file, descriptor});
    return true;
}

/* LD_PRELOAD has no way to quote its separators. */
static const char *library_path(Arena *arena)
{
    const char *path = toolchain_preload_library(arena);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        diagnose_error("cannot read '%s': %s", path, strerror(errno));
        return NULL;
    }
    return strpbrk(path, " :") ? string_format(arena, "/proc/%d/fd/%d", getpid(), descriptor) : path;
}

bool overlay_open(Arena *arena, const Changes *changes, CompilerOverlay *overlay)
{
    const char *library = library_path(arena), *set = getenv("LD_PRELOAD");
    const char *other = set ? string_copy(arena, set) : NULL;
    *overlay = (CompilerOverlay){.other_preload = other};
    if (!library)
        return false;
    Text table = {.arena = arena};
    text_addf(&table, "%d", getpid());
    VEC_FOR (change, *changes)
        if (!add_file(arena, &change, overlay, &table))
            return false;
    setenv(OVERLAY_VARIABLE, text_string(&table), 1);
    setenv("LD_PRELOAD", other ? string_format(arena, "%s:%s", other, library) : library, 1);
    return true;
}

Strings overlay_close(Arena *arena, const CompilerOverlay *overlay)
{
    unsetenv(OVERLAY_VARIABLE);
    if (overlay->other_preload)
        setenv("LD_PRELOAD", overlay->other_preload, 1);
    else
        unsetenv("LD_PRELOAD");
    Strings unread = {0};
    VEC_FOR (entry, overlay->files) {
        struct stat status;
        if (fstat(entry.descriptor, &status) != 0 || (status.st_mode & ALLPERMS) != OVERLAY_READ_MODE)
            VEC_PUSH(arena, unread, entry.file->path);
        close(entry.descriptor);
    }
    return unread;
}

void overlay_add_assignments(Arena *arena, Strings *words)
{
    static const char *const names[] = {"LD_PRELOAD", OVERLAY_VARIABLE};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        VEC_PUSH(arena, *words, string_format(arena, "%s=%s", names[i], getenv(names[i])));
}

bool overlay_is_inherited(void)
{
    return getenv(OVERLAY_VARIABLE);
}
