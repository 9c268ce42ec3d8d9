/* Lane contiguity: whether the lanes of each wave store to consecutive slots, as a direct-to-LDS load makes them. */
#pragma once

#include "analysis/values/enumerate.h"
#include "matchers/copy.h"

/* Returns NULL and adds the constants that the proof used, or else returns why there is no proof. */
const char *match_lanes(const Subject *subject, const Copy *copy, Shape shape, ConstantSet *constants);
