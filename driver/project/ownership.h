/* Ownership: tells the user's own files from those of third parties, which are never edited.
 *
 * A file is a third party's if it lies in another repository than the user's sources (a submodule included), in a
 * directory with a name such as third_party or vendor, in a build tree, or under a system prefix. Doubt costs a
 * rewrite, never someone else's file; naming the file or its directory on the command line settles it. */
#pragma once

#include "driver/project/inputs.h"

/* Whether a file that `input` reaches may be edited. */
bool ownership_allows(const Inputs *inputs, const Input *input, const char *real_path);
