// Mistakes with gfx1250's async and tensor copies, marked as in direct_faults.hip. Both arrays are 8 rows of 64.
#include "amd.h"

#define KERNEL(name) __global__ void name(int *in, int *out)
#define START __shared__ int s[2][80]; const int t = threadIdx.x; const bool issues = __builtin_amdgcn_readfirstlane(t / 32) == 0
#define ROWS(pointer, stage) describe(pointer, s[stage], {{32, 2}, {64, 8}, {0, 64}})
#define LOAD(d) TENSOR(load_to_lds, d)
#define STORE(d) TENSOR(store_from_lds, d)
#define LAND() WAIT_TENSOR(0); __syncthreads()

KERNEL(barrier_does_not_wait) { START;
    ASYNC_LOAD(32, int, &s[0][t], &in[t]); // other
    if (broken) WAIT_TENSOR(0); else WAIT_ASYNC(0);
    __syncthreads();
    out[t] = s[0][63 - t]; // fault: read-before-wait
    WAIT_ASYNC(0);
}

KERNEL(stores_keep_no_order_with_loads) { START;
    s[1][t] = t;
    __syncthreads();
    ASYNC_LOAD(32, int, &s[0][t], &in[t]); // other
    ASYNC_STORE(32, int, &out[64 + t], &s[1][t]);
    if (broken) WAIT_ASYNC(1); else WAIT_ASYNC(0);
    out[t] = s[0][t]; // fault: read-before-wait
    WAIT_ASYNC(0);
}

KERNEL(refill_under_an_async_store) { START;
    s[0][t] = t;
    __syncthreads();
    ASYNC_STORE(32, int, &out[t], &s[0][63 - t]); // other
    if (!broken) WAIT_ASYNC(0);
    __syncthreads();
    ASYNC_LOAD(32, int, &s[0][t], &in[t]); // fault: source-written
    WAIT_ASYNC(0);
}

KERNEL(refill_under_a_tensor_store) { START;
    s[0][t] = t;
    __syncthreads();
    if (issues) STORE(ROWS(out, 0)); // other
    if (!broken) WAIT_TENSOR(0);
    __syncthreads();
    s[0][t] = 0; // fault: source-written
    WAIT_TENSOR(0);
}

KERNEL(store_with_no_barrier) { START;
    if (!issues) s[0][t] = s[0][t - 32] = t; // other
    if (broken) __builtin_amdgcn_s_barrier(); else __syncthreads();
    if (issues) STORE(ROWS(out, 0)); // fault: source-written
    WAIT_TENSOR(0);
}

KERNEL(another_wave_waits) { START;
    if (issues) LOAD(ROWS(in, 0)); // other
    if (issues != broken) WAIT_TENSOR(0);
    __syncthreads();
    out[t] = s[0][t]; // fault: read-before-wait
    WAIT_TENSOR(0);
}

KERNEL(tensor_count_too_high) { START;
    if (issues) LOAD(ROWS(in, 0)); // other
    if (issues && !broken) LOAD(ROWS(in + 128, 1));
    WAIT_TENSOR(1);
    __syncthreads();
    out[t] = s[0][t]; // fault: read-before-wait
    WAIT_TENSOR(0);
}

KERNEL(every_wave_issues) { START;
    if (issues || broken) LOAD(ROWS(in, 0)); // fault: copies-overlap
    WAIT_TENSOR(0);
}

KERNEL(one_lane_issues) { START;
    if (broken ? t == 0 : issues) LOAD(ROWS(in, 0)); // fault: bad-copy
    LAND();
}

KERNEL(descriptor_by_lane) { START;
    if (issues) LOAD(ROWS(in + broken * t, 0)); // fault: bad-copy
    LAND();
}

// The halo starts one column before row 1. The bound grows, and row 0's last element comes in place of the zero.
KERNEL(negative_origin) { START; // differs
    const int origin = -1, skipped = broken ? 0 : -origin;
    if (t < skipped) s[0][t] = 0;
    if (issues) LOAD(describe(in + 64 + origin + skipped, s[0] + skipped, {{64 - skipped}, {64 - origin - skipped}}));
    LAND();
    out[t] = s[0][t];
}

KERNEL(negative_extent) { START;
    const int left = 8 - 9;
    if (issues) LOAD(describe(in + 9 * 64, s[0], {{32, 2}, {64, broken ? left : 0}, {0, 64}})); // fault: out-of-bounds
    LAND();
}

KERNEL(padded_store) { START;
    s[0][t] = t;
    __syncthreads();
    if (issues) STORE(describe(out, s[0], {{16, 2}, {64, 8}, {0, 64}, 16, broken ? 4 : 0})); // fault: bad-copy
    LAND();
}

KERNEL(pad_of_one_dword) { START;
    if (issues) LOAD(describe(in, s[0], {{32, 2}, {64, 8}, {0, 64}, 32, broken ? 1 : 2})); // fault: bad-copy
    LAND();
}

KERNEL(store_in_flight_at_exit) { START;
    s[0][t] = t;
    __syncthreads();
    if (issues) STORE(ROWS(out, 0)); // fault: pending-at-exit
    if (!broken) WAIT_TENSOR(0);
}

int main()
{
    void (*kernels[])(int *, int *) = {
        barrier_does_not_wait, stores_keep_no_order_with_loads, refill_under_an_async_store, refill_under_a_tensor_store,
        store_with_no_barrier, another_wave_waits, tensor_count_too_high, every_wave_issues, one_lane_issues,
        descriptor_by_lane, negative_origin, negative_extent, padded_store, pad_of_one_dword, store_in_flight_at_exit};
    for (auto kernel : kernels) {
        int *in = counting(512), *out = counting(512);
        kernel<<<1, 64>>>(in, out);
        hipFree(in), hipFree(out);
    }
}
