/* Settings: the `.copylift` file of a source's directory, or of the nearest one above it.
 *
 * It is a YAML mapping whose keys are long options, and `flags`, `exclude` and `inherit`. The command line wins. */
#pragma once

#include "driver/options/options.h"

/* The options for the source or directory at `path`: `options` itself if no file applies, and one pointer for all the
 * paths that share a file. Prints an error and returns NULL if the file is not understood. */
const Options *settings_for(Arena *arena, const Options *options, const char *path);
/* Whether `exclude` names the file, or a directory that holds it. */
bool settings_exclude(const Options *settings, const char *real_path);
