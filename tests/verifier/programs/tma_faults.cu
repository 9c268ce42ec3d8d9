// Mistakes with TMA. Each kernel is right as it stands and wrong with -DBROKEN. A comment `fault: CODE` marks a line
// that must be reported and `other` the second line; `differs` marks a kernel that only gives another result.
#include "tma.h"

#ifdef BROKEN
constexpr bool broken = true;
#else
constexpr bool broken = false;
#endif

// Both arrays are 8 rows of 64. Every box is 2 rows of 32, and the ragged maps see only 28 and 30 columns.
struct Maps {
    CUtensorMap in, out, in_30, out_28, out_30;
};

#define KERNEL(name) __global__ void name(const __grid_constant__ Maps m, float *in, float *out)
#define START \
    __shared__ __align__(128) float s[2][64]; __shared__ uint64_t full[2]; const int t = threadIdx.x; \
    if (t == 0) { INIT(&full[0], 1); INIT(&full[1], 1); } \
    __syncthreads()
#define FETCH(stage, row) do { ARRIVE_EXPECT(&full[stage], 256); LOAD_2D(s[stage], &m.in, 0, row, &full[stage]); } while (0)
#define PUBLISH(stage) do { s[stage][t] = t; FENCE(); __syncthreads(); } while (0)

// ---- Waits ----

KERNEL(barrier_with_no_wait) { START;
    if (t == 0) FETCH(0, 0); // other
    if (!broken) WAIT(&full[0], 0);
    __syncthreads();
    out[t] = s[0][t]; // fault: read-before-wait
    WAIT(&full[0], 0);
}

KERNEL(only_some_threads_wait) { START;
    if (t == 0) FETCH(0, 0); // other
    if (t < 32 || !broken) WAIT(&full[0], 0);
    out[t] = s[0][t]; // fault: read-before-wait
}

KERNEL(a_later_stage_says_nothing_of_an_earlier) { START;
    if (t == 0) FETCH(0, 0); // other
    if (t == 0) FETCH(1, 2);
    if (t == 0 || !broken) WAIT(&full[0], 0);
    WAIT(&full[1], 0);
    out[t] = s[0][t]; // fault: read-before-wait
}

KERNEL(wait_before_commit) { START;
    PUBLISH(0);
    if (t == 0) STORE_2D(&m.out, 0, 0, s[0]); // other
    if (!broken) COMMIT();
    WAIT_READ(0);
    COMMIT();
    __syncthreads();
    s[0][t] = 0; // fault: source-written
    WAIT_READ(0);
}

KERNEL(barrier_for_part_of_the_block) { START;
    if (t == 0) FETCH(0, 0);
    if (t < 32 && broken) { WAIT(&full[0], 0); __syncthreads(); } // fault: barrier-divergence
    __syncthreads(); // other
    WAIT(&full[0], 0);
}

// ---- Prefetching ----

KERNEL(prologue_past_a_short_loop) { START;
    const int tiles = 1;
    for (int i = 0; t == 0 && i < (broken ? 2 : tiles); i++) {
        ARRIVE_EXPECT(&full[i], 256);
        BULK_LOAD(s[i], in + 448 + 64 * i, 256, &full[i]); // fault: out-of-bounds
    }
    WAIT(&full[0], 0);
}

KERNEL(unused_prefetch_outlives_the_block) { START;
    if (t == 0) FETCH(0, 0); // fault: pending-at-exit
    if (!broken) WAIT(&full[0], 0);
}

KERNEL(prefetch_above_a_store) { START;
    if (t == 0 && broken) FETCH(0, 0); // other
    __syncthreads();
    in[t] = t; // fault: source-written
    FENCE_GLOBAL();
    __syncthreads();
    if (t == 0 && !broken) FETCH(0, 0);
    WAIT(&full[0], 0);
}

KERNEL(carried_tile_in_two_stages) { START; // differs
    s[0][t] = s[1][t] = 0;
    for (int i = 0; i < 2; i++) {
        const int stage = broken ? i : 0;
        FENCE();
        __syncthreads();
        if (t == 0) { ARRIVE_EXPECT(&full[0], 128); BULK_LOAD(&s[stage][32 * i], in, 128, &full[0]); }
        WAIT(&full[0], i);
        out[64 * i + t] = s[stage][t];
    }
}

KERNEL(zeros_where_the_copy_was_skipped) { START; // differs
    PUBLISH(0);
    if (t == 0 && broken) { ARRIVE_EXPECT(&full[0], 256); LOAD_2D(s[0], &m.in_30, 0, 0, &full[0]); }
    if (broken) WAIT(&full[0], 0);
    else if (t % 32 < 30) s[0][t] = in[t / 32 * 64 + t % 32];
    out[t] = s[0][t];
}

KERNEL(skipped_where_zeros_were_written) { START; // differs
    PUBLISH(0);
    const bool inside = in[0] < 0;
    if (inside || !broken) {
        if (t == 0) FETCH(0, inside ? 0 : 8);
        WAIT(&full[0], 0);
    }
    out[t] = s[0][t];
}

// ---- Proxy fences ----

KERNEL(refill_with_one_reader_unfenced) { START;
    if (t == 0) FETCH(0, 0);
    WAIT(&full[0], 0);
    out[t] = s[0][0]; // other
    if (t != 40 || !broken) FENCE();
    __syncthreads();
    if (t == 0) FETCH(0, 2); // fault: no-proxy-fence
    WAIT(&full[0], 1);
}

KERNEL(issuer_fences_before_the_barrier) { START;
    s[0][t] = t; // other
    if (t == 0 && broken) FENCE();
    __syncthreads();
    if (t == 0 && !broken) FENCE();
    if (t == 0) FETCH(0, 0); // fault: no-proxy-fence
    WAIT(&full[0], 0);
}

KERNEL(fence_in_a_thread_on_the_way) { START;
    if (t == 1) s[0][0] = 1; // other
    __syncwarp();
    if (t == (broken ? 3 : 2)) FENCE();
    if (t == 2) ARRIVE(&full[1]);
    if (t == 40) WAIT(&full[1], 0);
    if (t == 40) FETCH(0, 0); // fault: no-proxy-fence
    WAIT(&full[0], 0);
}

KERNEL(store_with_no_fence) { START;
    if (broken) FENCE();
    s[0][t] = t; // other
    if (!broken) FENCE();
    __syncthreads();
    if (t == 0) STORE_2D(&m.out, 0, 0, s[0]); // fault: no-proxy-fence
    COMMIT();
    WAIT_READ(0);
}

KERNEL(fence_for_the_wrong_space) { START;
    in[t] = t; // other
    if (broken) FENCE(); else FENCE_GLOBAL();
    __syncthreads();
    if (t == 0) FETCH(0, 0); // fault: no-proxy-fence
    WAIT(&full[0], 0);
}

KERNEL(fence_is_not_a_barrier) { START;
    if (t == 0) s[0][0] = 1; // other
    FENCE();
    if (!broken) __syncthreads();
    if (t == 63) FETCH(0, 0); // fault: refill-in-use
    WAIT(&full[0], 0);
}

// ---- Stores ----

KERNEL(only_the_issuer_has_waited) { START;
    PUBLISH(0);
    if (t == 0) STORE_2D(&m.out, 0, 0, s[0]); // other
    COMMIT();
    WAIT_READ(0);
    if (!broken) __syncthreads();
    s[0][t] = 0; // fault: source-written
}

KERNEL(wait_for_the_wrong_group) { START;
    PUBLISH(0);
    PUBLISH(1);
    for (int i = 0; i < 2; i++) {
        if (t == 0) BULK_STORE(out + 64 * i, s[i], 256); // other
        COMMIT();
    }
    WAIT_READ(1);
    __syncthreads();
    s[broken][t] = 0; // fault: source-written
    WAIT_READ(0);
}

KERNEL(read_is_not_written) { START;
    PUBLISH(0);
    if (t == 0) BULK_STORE(out, s[0], 256); // other
    COMMIT();
    if (broken) WAIT_READ(0); else WAIT_WRITTEN(0);
    __syncthreads();
    in[t] = out[t]; // fault: read-before-wait
}

KERNEL(exit_while_storing) { START;
    PUBLISH(0);
    if (t == 0) BULK_STORE(out, s[0], 256); // fault: pending-at-exit
    COMMIT();
    if (broken) PTX("cp.async.wait_all;"); else WAIT_READ(0);
}

KERNEL(store_clips_at_16_bytes) { START;
    PUBLISH(0);
    if (t == 0) STORE_2D(broken ? &m.out_30 : &m.out_28, 0, 0, s[0]); // fault: bad-copy
    if (!broken && t % 32 >= 28 && t % 32 < 30) out[t / 32 * 64 + t % 32] = s[0][t];
    COMMIT();
    WAIT_READ(0);
}

KERNEL(store_at_a_negative_coordinate) { START;
    PUBLISH(0);
    if (t == 0) STORE_2D(&m.out, 0, broken ? -1 : 0, s[0]); // fault: bad-copy
    COMMIT();
    WAIT_READ(0);
}

// ---- mbarriers ----

KERNEL(parity_restarts) { START;
    for (int outer = 0, uses = 0; outer < 2; outer++) {
        if (broken) uses = 0;
        if (t == 0) FETCH(0, 2 * outer); // other
        WAIT(&full[0], uses++ & 1);
        out[t] += s[0][t]; // fault: read-before-wait
        FENCE();
        __syncthreads();
    }
}

KERNEL(waiter_two_phases_behind) { START;
    if (t == 63) FETCH(0, 0);
    WAIT(&full[0], 0); // other
    if (broken) __shfl_sync(~0u, t, 0); else __syncthreads();
    if (t == 0) FETCH(0, 2); // fault: bad-sync
    __syncthreads();
    WAIT(&full[0], 1);
}

KERNEL(bytes_expected_with_no_arrival) { START;
    if (t == 0) { EXPECT(&full[0], 256); LOAD_2D(s[0], &m.in, 0, 0, &full[0]); }
    if (t == 0 && !broken) ARRIVE(&full[0]);
    WAIT(&full[0], 0); // fault: deadlock
}

KERNEL(too_many_bytes_expected) { START;
    if (t == 0) { ARRIVE_EXPECT(&full[0], broken ? 272 : 256); LOAD_2D(s[0], &m.in, 0, 0, &full[0]); }
    WAIT(&full[0], 0); // fault: deadlock
}

KERNEL(clipped_bytes_still_count) { START;
    if (t == 0) { ARRIVE_EXPECT(&full[0], broken ? 240 : 256); LOAD_2D(s[0], &m.in_30, 0, 0, &full[0]); } // other
    WAIT(&full[0], 0); // fault: bad-sync
}

KERNEL(initialised_twice) { START;
    if (t == 0) FETCH(0, 0);
    WAIT(&full[0], 0);
    __syncthreads();
    if (t == 0 && !broken) INVALIDATE(&full[0]);
    if (t == 0) INIT(&full[0], 1); // fault: bad-sync
}

KERNEL(mbarrier_overwritten) { START;
    if (t == 0 && broken) full[0] = 0;
    if (t == 0) ARRIVE(&full[0]); // fault: bad-sync
}

// ---- Alignment and maps ----

KERNEL(bulk_size) { START;
    if (t == 0) ARRIVE_EXPECT(&full[0], broken ? 24 : 32);
    if (t == 0) BULK_LOAD(s[0], in, broken ? 24 : 32, &full[0]); // fault: misaligned
    WAIT(&full[0], 0);
}

KERNEL(bulk_address) { START;
    if (t == 0) { ARRIVE_EXPECT(&full[0], 32); BULK_LOAD(s[0], in + (broken ? 2 : 4), 32, &full[0]); } // fault: misaligned
    WAIT(&full[0], 0);
}

KERNEL(innermost_coordinate) { START;
    if (t == 0) { ARRIVE_EXPECT(&full[0], 256); LOAD_2D(s[0], &m.in, broken ? -1 : -4, -1, &full[0]); } // fault: misaligned
    WAIT(&full[0], 0);
}

KERNEL(stage_address) { START;
    if (t == 0) { ARRIVE_EXPECT(&full[0], 256); LOAD_2D(&s[0][broken ? 16 : 32], &m.in, 0, 0, &full[0]); } // fault: misaligned
    WAIT(&full[0], 0);
}

KERNEL(map_on_the_stack) { START;
    const CUtensorMap copy = m.in;
    if (t == 0) { ARRIVE_EXPECT(&full[0], 256); LOAD_2D(s[0], broken ? &copy : &m.in, 0, 0, &full[0]); } // fault: bad-copy
    WAIT(&full[0], 0);
}

int main()
{
    void (*const kernels[])(Maps, float *, float *) = {
        barrier_with_no_wait, only_some_threads_wait, a_later_stage_says_nothing_of_an_earlier, wait_before_commit,
        barrier_for_part_of_the_block, prologue_past_a_short_loop, unused_prefetch_outlives_the_block,
        prefetch_above_a_store, carried_tile_in_two_stages, zeros_where_the_copy_was_skipped,
        skipped_where_zeros_were_written, refill_with_one_reader_unfenced, issuer_fences_before_the_barrier,
        fence_in_a_thread_on_the_way, store_with_no_fence, fence_for_the_wrong_space, fence_is_not_a_barrier,
        only_the_issuer_has_waited, wait_for_the_wrong_group, read_is_not_written, exit_while_storing,
        store_clips_at_16_bytes, store_at_a_negative_coordinate, parity_restarts,
        waiter_two_phases_behind, bytes_expected_with_no_arrival,
        too_many_bytes_expected, clipped_bytes_still_count, initialised_twice, mbarrier_overwritten, bulk_size,
        bulk_address, innermost_coordinate, stage_address, map_on_the_stack};
    float values[512];
    for (int i = 0; i < 512; i++) values[i] = i + 0.5f;
    for (auto kernel : kernels) {
        float *in, *out;
        cudaMalloc(&in, sizeof values);
        cudaMalloc(&out, sizeof values);
        cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
        const auto rows_of = [](float *base, cuuint64_t width) { return Tensor{base, 2, {width, 8}, {256}, {32, 2}, {1, 1}}; };
        Maps m;
        if (encode(&m.in, rows_of(in, 64)) || encode(&m.out, rows_of(out, 64)) || encode(&m.in_30, rows_of(in, 30)) ||
            encode(&m.out_28, rows_of(out, 28)) || encode(&m.out_30, rows_of(out, 30)))
            return 1;
        kernel<<<1, 64>>>(m, in, out);
    }
}
