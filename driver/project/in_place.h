/* In place: replaces the files of one rewrite, all of them or none.
 *
 * Every new file is first written in full beside the old one, so that a full disk stops it before anything has
 * changed. They are then renamed into place by a process of its own session, which finishes even if copylift is
 * killed. Only a power cut between two renames can leave some files old and some new, each of them whole. */
#pragma once

#include "core/changes.h"

/* Prints an error and returns false if a file cannot be written, or is no longer what was parsed. */
bool in_place_apply(Arena *arena, const Changes *changes);
