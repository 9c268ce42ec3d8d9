#include "frontend/parse/overlays.h"

#include "core/support/files.h"

static Overlay *find_overlay(Arena *arena, const ParseRequest *request, const char *path)
{
    const char *real_path = path_resolve(arena, path);
    for (size_t i = 0; i < request->overlays.count; i++)
        if (string_equal(path_resolve(arena, request->overlays.items[i].path), real_path))
            return &request->overlays.items[i];
    return NULL;
}

char *overlays_open(Arena *arena, ParseRequest *request, const SourceFile *source)
{
    if (!find_overlay(arena, request, source->path))
        VEC_PUSH(arena, request->overlays, (Overlay){source->path, source->bytes, source->length});
    Overlay *overlay = find_overlay(arena, request, source->path);
    char *bytes = string_slice(arena, overlay->bytes, overlay->length);
    overlay->bytes = bytes;
    return bytes;
}

bool overlays_append(Arena *arena, ParseRequest *request, const char *more)
{
    if (!find_overlay(arena, request, request->path)) {
        Overlay whole = {.path = request->path};
        if (!(whole.bytes = file_read(arena, request->path, &whole.length)))
            return false;
        VEC_PUSH(arena, request->overlays, whole);
    }
    Overlay *overlay = find_overlay(arena, request, request->path);
    Text text = {.arena = arena};
    text_add_bytes(&text, overlay->bytes, overlay->length);
    text_add(&text, more);
    *overlay = (Overlay){overlay->path, text.bytes, text.length};
    return true;
}
