#pragma once

#include "small_floats.h"

COPYLIFT_SMALL_FLOAT(__half, __half2, half)
typedef __half half;
typedef __half2 half2;
