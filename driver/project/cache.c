#include "driver/project/cache.h"

#include "core/support/files.h"

#include <stdlib.h>
#include <unistd.h>

const char *cache_directory(Arena *arena, const char *name)
{
    static const struct {
        const char *variable, *below;
    } places[] = {{"COPYLIFT_CACHE_DIR", "."}, {"XDG_CACHE_HOME", "copylift"}, {"HOME", ".cache/copylift"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *base = getenv(places[i].variable);
        if (!base || !*base)
            continue;
        const char *path = path_join(arena, path_join(arena, base, places[i].below), name);
        return directory_create(path) && access(path, W_OK) == 0 ? path_resolve(arena, path) : NULL;
    }
    return NULL;
}
