/* Mirror: a private copy of a unit's sources, laid out as they are on disk, with the rewritten files among them.
 *
 *   /p/src/k.cu        MIRROR/p/src/k.cu       #line 1 "/p/src/k.cu" ...
 *   /p/src/tile.cuh    MIRROR/p/src/tile.cuh   #line 1 "/p/src/tile.cuh" ... rewritten
 *   /p/inc -> src      MIRROR/p/inc -> MIRROR/p/src
 *
 * No include path can shadow a header that lies beside its includer, which is why the includers are copied too. The
 * path is the same each time that a command is repeated, so that ccache hits. */
#pragma once

#include "driver/project/includes.h"
#include "driver/report/changes.h"

typedef struct {
    const char *root;
    int lock;
} Mirror;

/* `identity` tells this compilation from others. Functions that fail set errno. */
bool mirror_open(Arena *arena, const char *identity, bool use_cache, Mirror *mirror);
bool mirror_add(Arena *arena, const Mirror *mirror, const IncludedFile *file, const Changes *changes);
/* The counterpart of a path, with the directories and links on the way to it; NULL if they cannot be made. */
const char *mirror_path(Arena *arena, const Mirror *mirror, const char *path);
/* Turns the mirror's paths in a depfile or in messages back into the originals'. */
const char *mirror_unmap(Arena *arena, const Mirror *mirror, const char *text);
/* Removes it. */
void mirror_close(const Mirror *mirror);
