/* The subcommands, one file each. Each returns the process's exit status. */
#pragma once

#include "driver/options/options.h"

int command_rewrite(Arena *arena, const Options *options);
int command_check(Arena *arena, const Options *options);
int command_cc(Arena *arena, const Options *options);
int command_verify(Arena *arena, const Options *options);
int command_bench(Arena *arena, const Options *options);
int command_explain(Arena *arena, const Options *options);
