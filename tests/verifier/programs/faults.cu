// Each kernel is right as it stands and has one fault with -DBROKEN. A comment `fault: CODE` marks the line that must
// be reported, and `other` the second line. Kernels with no such comment must not be reported either way.
#include <cuda_runtime.h>

#ifdef BROKEN
constexpr bool broken = true;
#else
constexpr bool broken = false;
#endif

#define SHARED(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
#define COPY(to, from, bytes) asm volatile("cp.async.ca.shared.global [%0], [%1], " #bytes ";" ::SHARED(to), "l"(from) : "memory")
#define COMMIT() asm volatile("cp.async.commit_group;" ::: "memory")
#define WAIT(groups) asm volatile("cp.async.wait_group " #groups ";" ::: "memory")
#define WAIT_ALL() asm volatile("cp.async.wait_all;" ::: "memory")
#define KERNEL(name) __global__ void name(float *in, float *out, int t)
#define START __shared__ __align__(16) float s[128]; t = threadIdx.x

__constant__ float table[64];

KERNEL(barrier_is_not_a_wait) { START;
    COPY(&s[t], in + t, 4); // other
    if (!broken) WAIT_ALL();
    __syncthreads();
    out[t] = s[t]; // fault: read-before-wait
    WAIT_ALL();
}

// Thread 0 has always finished when the others read, so no result ever differs.
KERNEL(wait_is_not_a_barrier) { START;
    if (t == 0) COPY(&s[0], in, 4); // other
    WAIT_ALL();
    if (!broken) __syncthreads();
    out[t] = s[0]; // fault: read-before-barrier
}

KERNEL(wait_skips_uncommitted_copies) { START;
    COPY(&s[t], in + t, 4); // other
    if (!broken) COMMIT();
    WAIT(0);
    out[t] = s[t]; // fault: read-before-wait
    WAIT_ALL();
}

KERNEL(empty_groups_count) { START;
    COPY(&s[t], in + t, 4); // other
    COMMIT();
    if (!broken) COMMIT();
    WAIT(1);
    out[t] = s[t]; // fault: read-before-wait
    WAIT_ALL();
}

KERNEL(store_onto_copy) { START;
    COPY(&s[t], in + t, 4); // other
    if (!broken) WAIT_ALL();
    s[t] = 1; // fault: write-before-wait
    WAIT_ALL();
}

KERNEL(store_onto_neighbours_copy) { START;
    if (t == 0) COPY(&s[0], in, 4); // other
    WAIT_ALL();
    if (!broken) __syncthreads();
    if (t == 1) s[0] = 1; // fault: write-before-barrier
}

KERNEL(refill_while_read) { START;
    s[t] = t;
    __syncthreads();
    out[t] = s[0]; // other
    if (!broken) __syncthreads();
    if (t == 63) COPY(&s[0], in, 4); // fault: refill-in-use
    WAIT_ALL();
}

KERNEL(two_copies_to_one_slot) { START;
    COPY(&s[t], in + t, 4); // other
    if (!broken) WAIT_ALL();
    COPY(&s[t], in + t, 4); // fault: copies-overlap
    WAIT_ALL();
}

KERNEL(threads_copy_to_one_slot) { START;
    COPY(&s[t % 8], in + (broken ? t : t % 8), 4); // fault: copies-overlap
    WAIT_ALL();
    __syncthreads();
    out[t] = s[t % 8];
}

KERNEL(one_of_several_copies_again) { START;
    COPY(&s[0], in, 4); // other
    __syncthreads();
    if (broken && t == 5) COPY(&s[0], in, 4); // fault: copies-overlap
    WAIT_ALL();
}

KERNEL(one_of_several_copies_is_late) { START;
    COPY(&s[0], in, 4); // other
    if (!broken || t) WAIT_ALL();
    __syncthreads();
    if (t == 0) out[0] = s[0]; // fault: read-before-wait
    __syncthreads();
    WAIT_ALL();
}

KERNEL(copy_and_store_of_one_value) { START;
    if (t % 2) COPY(&s[0], in, 4);
    else s[0] = in[0];
    WAIT_ALL();
    __syncthreads();
    out[t] = s[0];
}

KERNEL(equal_store_overtakes_a_read) { START;
    if (t == 0) s[0] = 1;
    __syncthreads();
    if (t == 0) out[0] = s[0];
    if (!broken) __syncthreads();
    s[0] = 2; // fault: shared-race
}

KERNEL(matrix_load_orders_nothing) { START;
    s[t] = in[t]; // other
    if (!broken) __syncwarp();
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(t) : SHARED(&s[(t ^ 1) % 8 * 4 + t / 32 * 32])); // fault: shared-race
}

KERNEL(matrix_store_orders_nothing) { START;
    if (t >= 32) return;
    asm volatile("wmma.store.d.sync.aligned.row.m8n8k4.f64 [%0], {%1, %1}, 8;" ::"l"(s), "d"(1.0)); // other
    if (!broken) __syncwarp();
    out[t] = s[t]; // fault: shared-race
}

KERNEL(source_written_in_flight) { START;
    COPY(&s[t], out + t, 4); // other
    if (!broken) WAIT_ALL();
    out[t] = 1; // fault: source-written
    WAIT_ALL();
}

KERNEL(source_written_before_barrier) { START;
    if (t == 0) out[0] = 1; // other
    if (!broken) __syncthreads();
    if (t == 1) COPY(&s[0], out, 4); // fault: source-written
    WAIT_ALL();
}

KERNEL(exit_in_flight) { START;
    COPY(&s[t], in + t, 4); // fault: pending-at-exit
    if (!broken) WAIT_ALL();
}

KERNEL(misaligned_copy) { START;
    if (t == 0) COPY(&s[0], in + broken, 16); // fault: misaligned
    WAIT_ALL();
}

KERNEL(misaligned_vector) { START;
    if (t == 0) *(float4 *)s = *(float4 *)(in + 2 * broken); // fault: misaligned
}

KERNEL(misaligned_cast_of_a_row) { START;
    __shared__ float rows[64][broken ? 5 : 4];
    float values[4] = {1, 2, 3, 4};
    *(float4 *)&rows[t][0] = *(float4 *)values; // fault: misaligned
}

KERNEL(a_cast_aligns_no_copy) { START;
    __shared__ __align__(broken ? 4 : 16) float row[256];
    *(float4 *)&row[4 * t] = float4();
    COPY(&row[4 * t], in, 16); // fault: misaligned
    WAIT_ALL();
}

KERNEL(sizes_align_a_matrix) {
    __shared__ short rows[8][8], other[broken ? 7 : 8];
    if (threadIdx.x == 0) other[0] = 0;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(t) : SHARED(rows[threadIdx.x % 8])); // fault: misaligned
}

KERNEL(copy_past_the_end) { START;
    COPY(&s[t], in + t + broken, 4); // fault: out-of-bounds
    WAIT_ALL();
}

KERNEL(store_past_the_tile) { START;
    s[t + 64 + broken] = 0; // fault: out-of-bounds
}

KERNEL(copy_from_constant_memory) { START;
    COPY(&s[t], broken ? table + t : in + t, 4); // fault: bad-copy
    WAIT_ALL();
}

KERNEL(race_on_one_byte) { START;
    char *bytes = (char *)s;
    if (t == 0) bytes[1] = 1; // other
    if (t == 1) bytes[broken ? 1 : 2] = 2; // fault: shared-race
}

KERNEL(race_on_global_memory) { START;
    if (t == 0) out[1] = 1; // other
    if (!broken) __syncthreads();
    if (t == 1) out[2] = out[1]; // fault: global-race
}

// The first two readers are ordered before the write, and only a later one is not.
KERNEL(warp_sync_orders_one_warp) { START;
    if (t == 0) s[0] = 1;
    __syncthreads();
    if (t < 32 + broken) in[t] = in[t] + 0 * s[0]; // other
    __syncwarp();
    if (t == 0) s[0] = 2; // fault: shared-race
}

KERNEL(shuffle_orders_nothing) { START;
    if (t == 0) s[0] = 1; // other
    if (broken) __shfl_sync(~0u, t, 0); else __syncwarp();
    if (t == 1) out[0] = s[0]; // fault: shared-race
}

KERNEL(flag_needs_a_fence) { START;
    __shared__ volatile int ready;
    if (t == 0) ready = 0;
    __syncthreads();
    if (t == 63) {
        s[0] = 1; // other
        if (!broken) __threadfence_block();
        ready = 1;
    }
    if (t == 0) {
        while (!ready) {}
        out[0] = s[0]; // fault: shared-race
    }
}

KERNEL(divergent_barrier) { START;
    if (t < 32 || !broken)
        __syncthreads(); // other
    else
        __syncthreads(); // fault: barrier-divergence
}

KERNEL(warp_waits_for_block) { START;
    if (t == 0 || !broken)
        __syncwarp(); // fault: deadlock
    __syncthreads(); // other
}

KERNEL(stores_of_one_value) { START;
    s[0] = in[0];
    __syncthreads();
    out[t] = s[0];
}

KERNEL(exited_threads_have_arrived) { START;
    s[t] = in[t];
    if (t >= 40) return;
    __syncthreads();
    out[t] = s[63 - t];
}

KERNEL(zero_fill_reads_nothing) { START;
    if (broken)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::SHARED(&s[t]), "l"(in + t + 32), "r"(t < 32 ? 4 : 0) : "memory");
    else
        s[t] = t < 32 ? in[t + 32] : 0;
    WAIT_ALL();
    out[t] = s[t];
}

int main()
{
    void (*const kernels[])(float *, float *, int) = {
        barrier_is_not_a_wait, wait_is_not_a_barrier, wait_skips_uncommitted_copies, empty_groups_count, store_onto_copy,
        store_onto_neighbours_copy, refill_while_read, two_copies_to_one_slot, source_written_in_flight,
        source_written_before_barrier, exit_in_flight, misaligned_copy, misaligned_vector, copy_past_the_end,
        store_past_the_tile, copy_from_constant_memory, race_on_one_byte, race_on_global_memory, warp_sync_orders_one_warp,
        shuffle_orders_nothing, flag_needs_a_fence, divergent_barrier, warp_waits_for_block, stores_of_one_value,
        exited_threads_have_arrived, zero_fill_reads_nothing, threads_copy_to_one_slot, one_of_several_copies_again,
        one_of_several_copies_is_late, copy_and_store_of_one_value, equal_store_overtakes_a_read,
        matrix_load_orders_nothing, matrix_store_orders_nothing, misaligned_cast_of_a_row, a_cast_aligns_no_copy,
        sizes_align_a_matrix};
    float values[64];
    for (int i = 0; i < 64; i++) values[i] = i + 0.5f;
    for (auto kernel : kernels) {
        float *in, *out;
        cudaMalloc(&in, sizeof values);
        cudaMalloc(&out, sizeof values);
        cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
        kernel<<<1, 64>>>(in, out, 0);
    }
}
