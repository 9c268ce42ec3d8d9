// Accesses by ldmatrix, whose addresses are integers.
#define LOAD_X2(r, address) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(r[0]), "=r"(r[1]) : "r"(address))

__global__ void __launch_bounds__(64) no_barrier(const uint4 *in, unsigned *out)
{
    __shared__ uint4 rows[64];
    const unsigned base = __cvta_generic_to_shared(rows);
    unsigned r[2];
    rows[threadIdx.x] = in[threadIdx.x];
    LOAD_X2(r, base + (63 - threadIdx.x) * 16); // definite read-after-write
    out[threadIdx.x] = r[0] + r[1];
}

// Only the first 16 lanes give an address, so the second warp's rows are never read by the first.
__global__ void __launch_bounds__(64) idle_lanes(const uint4 *in, unsigned *out)
{
    __shared__ uint4 rows[96];
    unsigned r[2];
    rows[threadIdx.x] = in[threadIdx.x];
    __syncwarp();
    LOAD_X2(r, (unsigned)__cvta_generic_to_shared(&rows[threadIdx.x + 16]));
    out[threadIdx.x] = r[0] + r[1];
}

void launch(const uint4 *in, unsigned *out)
{
    no_barrier<<<1, 64>>>(in, out);
    idle_lanes<<<1, 64>>>(in, out);
}
