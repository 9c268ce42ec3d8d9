/* Stands in for libFuzzer in an ordinary build: runs a target on each file in a directory, whole and cut short. */
#include "core/support/files.h"
#include "fuzz.h"

enum { CUTS = 8 };

int main(int argc, char **argv)
{
    Arena arena = {0};
    Strings names = {0};
    if (argc != 2 || !directory_list(&arena, argv[1], &names) || !names.count)
        return 1;
    VEC_FOR (name, names) {
        size_t size;
        const char *bytes = file_read(&arena, path_join(&arena, argv[1], name), &size);
        if (!bytes)
            return 1;
        for (size_t cut = 1; cut <= CUTS; cut++)
            LLVMFuzzerTestOneInput((const uint8_t *)bytes, size * cut / CUTS);
    }
    arena_release(&arena);
    return 0;
}
