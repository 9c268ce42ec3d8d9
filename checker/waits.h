/* The first step of `--fix`: a wait for each cp.async copy that is used while it may still be in flight. */
#pragma once

#include "checker/sites.h"

/* Adds the waits to the kernel's schedule and to the survey's edits. Returns the findings that are left. */
Findings waits_mend(Survey *survey, Checked *kernel);
