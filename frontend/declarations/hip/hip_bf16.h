#pragma once

#include "../small_floats.h"

COPYLIFT_SMALL_FLOAT(__hip_bfloat16, __hip_bfloat162, bfloat16)
