// MFMA and WMMA against known answers. Each fragment is indexed as its ISA guide does.
#include <hip/hip_runtime.h>

#include <cstdio>

__device__ int failed_line;
#define EXPECT(condition) do { if (!(condition)) atomicMax(&failed_line, __LINE__); } while (0)
template <class T, int N> using vector = T __attribute__((ext_vector_type(N)));
typedef _Float16 f16;

__device__ int a_at(int row, int k) { return (row * 7 + k * 3 + row * k) % 9 - 4; }
__device__ int b_at(int k, int column) { return (k * 5 + column * 11 + k * column) % 7 - 3; }
__device__ int d_at(int row, int column, int depth)
{
    int sum = row - column;
    for (int k = 0; k < depth; k++) sum += a_at(row, k) * b_at(k, column);
    return sum;
}

// `k` and `row` are those of a lane's element e. The call takes a, b and d.
#define PRODUCT(In, INS, Sum, SUMS, SIZE, DEPTH, k, row, ...) { \
    vector<In, INS> a, b; \
    vector<Sum, SUMS> d; \
    for (int e = 0; e < INS; e++) a[e] = a_at(lane % SIZE, k), b[e] = b_at(k, lane % SIZE); \
    for (int e = 0; e < SUMS; e++) d[e] = d_at(row, lane % SIZE, 0); \
    d = __VA_ARGS__; \
    for (int e = 0; e < SUMS; e++) EXPECT(d[e] == d_at(row, lane % SIZE, DEPTH)); \
}
#define AS(value, ...) __builtin_bit_cast(__VA_ARGS__, value)

__global__ void products()
{
    const int lane = threadIdx.x % warpSize, half = lane / 32, quarter = lane / 16;
#if defined(__gfx950__)
    PRODUCT(f16, 4, float, 4, 16, 16, quarter * 4 + e, quarter * 4 + e, __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, d, 0, 0, 0));
    PRODUCT(f16, 4, float, 16, 32, 8, half * 4 + e, e / 4 * 8 + half * 4 + e % 4, __builtin_amdgcn_mfma_f32_32x32x8f16(a, b, d, 0, 0, 0));
    PRODUCT(__bf16, 8, float, 4, 16, 32, quarter * 8 + e, quarter * 4 + e, __builtin_amdgcn_mfma_f32_16x16x32_bf16(a, b, d, 0, 0, 0));
    PRODUCT(float, 1, float, 4, 16, 4, quarter, quarter * 4 + e, __builtin_amdgcn_mfma_f32_16x16x4f32(a[0], b[0], d, 0, 0, 0));
    PRODUCT(float, 1, float, 16, 16, 1, 0, quarter * 4 + e % 4, __builtin_amdgcn_mfma_f32_16x16x1f32(a[0], b[0], d, 0, 0, 0));
    PRODUCT(double, 1, double, 4, 16, 4, quarter, e * 4 + quarter, __builtin_amdgcn_mfma_f64_16x16x4f64(a[0], b[0], d, 0, 0, 0));
    PRODUCT(signed char, 8, int, 4, 16, 32, quarter * 8 + e, quarter * 4 + e, __builtin_amdgcn_mfma_i32_16x16x32_i8(AS(a, long), AS(b, long), d, 0, 0, 0));
#elif defined(__gfx1100__)
    PRODUCT(f16, 16, float, 8, 16, 16, e, e * 2 + quarter, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, d));
    PRODUCT(signed char, 16, int, 8, 16, 16, e, e * 2 + quarter,
            __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, AS(a, vector<int, 4>), true, AS(b, vector<int, 4>), d, false));
    const vector<f16, 16> ones = (f16)1, high = __builtin_amdgcn_wmma_f16_16x16x16_f16_tied_w32(ones, ones, ones, true);
    EXPECT(high[0] == 1 && high[1] == 17);
#elif defined(__gfx1201__)
    PRODUCT(f16, 8, float, 8, 16, 16, e / 4 * 8 + quarter * 4 + e % 4, quarter * 8 + e, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, d));
    PRODUCT(f16, 8, f16, 8, 16, 16, quarter * 8 + e, quarter * 8 + e, __builtin_amdgcn_wmma_f16_16x16x16_f16_w32_gfx12(a, b, d));
#elif defined(__gfx1250__)
    PRODUCT(f16, 16, float, 8, 16, 32, quarter * 16 + e, quarter * 8 + e, __builtin_amdgcn_wmma_f32_16x16x32_f16(false, a, false, b, 0, d, false, true));
#endif
}

int main()
{
    products<<<1, 128>>>();
    int line;
    hipMemcpyFromSymbol(&line, HIP_SYMBOL(failed_line), sizeof line);
    if (line) printf("line %d fails\n", line);
    return line != 0;
}
