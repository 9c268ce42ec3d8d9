// Mistakes with direct-to-LDS loads, on waves of 64. Each kernel is right as it stands and wrong with -DBROKEN. A comment
// `fault: CODE` marks a line that must be reported and `other` the second line; `differs` marks a kernel that only gives
// another result.
#include "amd.h"

#define KERNEL(name) __global__ void name(int *in, int *out)
#define START __shared__ __attribute__((aligned(16))) int s[2][128]; const int t = threadIdx.x, first = t & ~63
#define FETCH(stage, row) DMA(&s[stage][first], &in[(row) * 128 + t], 4)
#define LAND() WAIT(0); __syncthreads()

// ---- Waits ----

KERNEL(wait_after_the_barrier) { START;
    FETCH(0, 0); // other
    if (!broken) WAIT(0);
    __syncthreads();
    WAIT(0);
    out[t] = s[0][127 - t]; // fault: read-before-wait
}

KERNEL(wait_on_one_path) { START;
    FETCH(0, 0); // other
    if (first == 0 || !broken) WAIT(0);
    __syncthreads();
    out[t] = s[0][127 - t]; // fault: read-before-wait
    WAIT(0);
}

KERNEL(trusting_the_compilers_wait) { START;
    FETCH(0, 0); // other
    if (!broken) WAIT(0);
    __syncthreads();
    out[t] = s[0][t]; // fault: read-before-wait
    WAIT(0);
}

KERNEL(refill_overtakes_a_read) { START;
    FETCH(0, 0); LAND();
    const int value = s[0][127 - t]; // other
    if (!broken) WAIT_FOR_LDS();
    __builtin_amdgcn_s_barrier();
    FETCH(0, 1); // fault: refill-in-use
    LAND();
    out[t] = value + s[0][t];
}

KERNEL(count_too_high) { START;
    FETCH(0, 0); // other
    FETCH(1, 1);
    if (broken) WAIT(2); else WAIT(1);
    out[t] = s[0][t ^ 63]; // fault: read-before-wait
    WAIT(0);
}

// Right: in each wave some lane issues the younger copy, and one is as good as all.
KERNEL(count_includes_a_skipped_copy) { START;
    FETCH(0, 0); // other
    if (broken ? t < 64 : t % 64 == 5) FETCH(1, 1);
    WAIT(1);
    __syncthreads();
    out[t] = s[0][127 - t]; // fault: read-before-wait
    WAIT(0);
}

// Right: each trip is an instruction, even if a different lane makes it.
KERNEL(count_is_of_instructions) { START;
    FETCH(0, 0); // other
    for (int trip = 0; trip < 17; trip++)
        if (broken ? trip == 0 : t % 64 == trip) FETCH(1, 1);
    WAIT(17);
    out[t] = s[0][t]; // fault: read-before-wait
    WAIT(0);
}

KERNEL(never_waited_for) { START;
    FETCH(0, 0); // fault: pending-at-exit
    if (!broken) WAIT(0);
}

// Two plain readers must not make the verifier forget the copy.
KERNEL(source_written_in_flight) { START;
    out[t] = in[t / 2 + 64];
    if (first) FETCH(0, 0); // other
    if (!broken) WAIT(0);
    __syncthreads();
    if (first) in[t] += 1; // fault: source-written
    WAIT(0);
}

// ---- Addresses ----

KERNEL(fill_inside_the_branch) { START; // differs
    const bool ok = t < 100;
    if (ok) { FETCH(0, 0); if (broken && !ok) s[0][t] = 0; }
    if (!broken && !ok) s[0][t] = 0;
    LAND();
    out[t] = s[0][127 - t];
}

KERNEL(tile_smaller_than_the_block) { __shared__ int small[100]; const int t = threadIdx.x;
    if (t < 100 || broken) DMA(&small[t & ~63], &in[t], 4); // fault: out-of-bounds
    LAND();
    out[t] = small[t % 100];
}

KERNEL(narrow_copy_of_packed_data) { START; // differs
    short *packed = (short *)s[0];
    if (broken && t < 64) DMA(packed, (short *)in + t, 2);
    if (!broken && t < 32) DMA(packed, in + t, 4);
    LAND();
    out[t] = packed[t % 64];
}

KERNEL(range_check_for_a_row_edge) { START; // differs
    const int row = t / 32, column = t % 32, width = 30, offset = (row * width + column) * 4;
    BUFFER_DMA(&s[0][first], in, 4 * width * 4, column < width || broken ? offset : -4, 0, 4);
    LAND();
    out[t] = s[0][t];
}

KERNEL(range_check_for_a_sub_matrix) { START; // differs
    BUFFER_DMA(&s[0][first], in, 200 * 4, (broken ? t : t + 100) * 4, broken ? 400 : 0, 4);
    LAND();
    out[t] = s[0][t];
}

KERNEL(range_check_for_odd_halves) { START; // differs
    short *halves = (short *)s[0];
    if (t != 50 || broken) BUFFER_DMA(&s[0][first], in, 101 * 2, t * 4, 0, 4);
    else halves[100] = ((short *)in)[100], halves[101] = 0;
    LAND();
    out[t] = s[0][t];
}

KERNEL(destination_by_lane) { START; // differs
    int *padded = &s[0][0] + t / 32 * 33 + t % 32;
    if (broken) DMA(padded, &in[t], 4); else *padded = in[t];
    LAND();
    out[t] = *padded;
}

KERNEL(base_from_the_first_active_lane) { START; // differs
    if (t % 64 >= 3) DMA(&s[0][broken ? t : first], &in[t], 4);
    LAND();
    if (t % 64 >= 3) out[t] = s[0][t];
}

KERNEL(swizzle_inverted_in_the_wave) { START; // differs
    DMA(&s[0][first], &in[t ^ (broken ? t % 64 : t) / 16], 4);
    LAND();
    out[t] = s[0][t ^ t / 16];
}

KERNEL(wide_copy_misaligned) { START;
    if (t < 16) DMA(s[0], &in[4 * t + broken], 16); // fault: misaligned
    WAIT(0);
}

int main()
{
    void (*kernels[])(int *, int *) = {
        wait_after_the_barrier, wait_on_one_path, trusting_the_compilers_wait, refill_overtakes_a_read, count_too_high,
        count_includes_a_skipped_copy, count_is_of_instructions, never_waited_for, source_written_in_flight,
        fill_inside_the_branch, tile_smaller_than_the_block, narrow_copy_of_packed_data, range_check_for_a_row_edge,
        range_check_for_a_sub_matrix, range_check_for_odd_halves, destination_by_lane, base_from_the_first_active_lane,
        swizzle_inverted_in_the_wave, wide_copy_misaligned};
    for (auto kernel : kernels) {
        int *in = counting(256), *out = counting(128);
        kernel<<<1, 128>>>(in, out);
        hipFree(in), hipFree(out);
    }
}
