/* What the parts of the NVIDIA vendor share. */
#pragma once

#include "verifier/runtime/runtime.h"

RuntimeDevice cuda_describe_device(const char *architecture);

/* `name` is what follows "llvm.nvvm." in an intrinsic's name. NULL if it is no matrix instruction that is modelled. */
const Operation *cuda_decode_matrix_intrinsic(const char *name, unsigned operand_count);

void cuda_add_attribute_api(Arena *arena, NativeFunctions *functions);
void cuda_add_driver_api(Arena *arena, NativeFunctions *functions);
void cuda_add_texture_api(Arena *arena, NativeFunctions *functions);
void cuda_add_library_api(Arena *arena, NativeFunctions *functions);
void cuda_add_device_library(Arena *arena, NativeFunctions *functions);
