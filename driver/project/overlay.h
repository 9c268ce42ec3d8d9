/* Compiler overlay: lets a compiler read rewritten text under the original files' names.
 *
 * The new text lies in memory, and a preloaded library (driver/preload) hands it out when the compiler opens the
 * original. No path in the command changes, so include lookup, __has_include, __FILE__, depfiles and debug information
 * are the compiler's own, and nothing is left on disk. */
#pragma once

#include "core/changes.h"

#include <stdint.h>

typedef struct {
    const SourceFile *file;
    int descriptor;
} OverlaidFile;

typedef struct {
    VEC(OverlaidFile) files;
    uint64_t hash;             /* of all the new text */
    const char *other_preload; /* LD_PRELOAD as it was; may be NULL */
} CompilerOverlay;

/* Applies to the programs that are run until overlay_close. Prints an error and returns false if it cannot. */
bool overlay_open(Arena *arena, const Changes *changes, CompilerOverlay *overlay);
/* Returns the paths of the files whose new text no program opened. */
Strings overlay_close(Arena *arena, const CompilerOverlay *overlay);
/* The open overlay as NAME=VALUE words, for an `env -i` that would drop it. */
void overlay_add_assignments(Arena *arena, Strings *words);
/* Whether this process itself runs behind `copylift cc`. */
bool overlay_is_inherited(void);
