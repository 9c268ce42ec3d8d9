// Inline matrix instructions against known answers. Each fragment is indexed as the PTX ISA's section on it does.
#include <cstdint>
#include <cstdio>

__device__ int failed_line;
#define EXPECT(condition) do { if (!(condition)) atomicMax(&failed_line, __LINE__); } while (0)
#define SHARED(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
#define LANES const int lane = threadIdx.x % 32, g = lane / 4, t = lane % 4

__device__ int a_at(int row, int k) { return (row * 7 + k * 3 + row * k) % 9 - 4; }
__device__ int b_at(int k, int column) { return (k * 5 + column * 11 + k * column) % 7 - 3; }
__device__ int d_at(int row, int column, int depth)
{
    int sum = row - column;
    for (int k = 0; k < depth; k++) sum += a_at(row, k) * b_at(k, column);
    return sum;
}

__device__ uint32_t f16(int value) { uint16_t bits; asm("cvt.rn.f16.s32 %0, %1;" : "=h"(bits) : "r"(value)); return bits; }
__device__ uint32_t bf16(int value) { return __float_as_uint(value) >> 16; }
__device__ uint32_t tf32(int value) { return __float_as_uint(value) | (value ? 0x1FFF : 0); } // the low bits are dropped
__device__ uint32_t s8(int value) { return value & 0xFF; }
__device__ uint32_t s4(int value) { return value & 0xF; }
__device__ uint32_t e5m2(int value) { return f16(value) >> 8; }
__device__ uint32_t e4m3(int value) { const uint8_t codes[] = {0, 0x38, 0x40, 0x44, 0x48}; return codes[abs(value)] | (value < 0) << 7; }

// An m16n8 product with four registers of A, each of PACKED elements.
#define PRODUCT(opcode, PACKED, encode_a, encode_b, Sum, kind) { \
    uint32_t a[4] = {}, b[2] = {}; \
    Sum d[4]; \
    for (int r = 0; r < 4; r++) { \
        for (int e = 0; e < PACKED; e++) { \
            a[r] |= encode_a(a_at(g + r % 2 * 8, (t + r / 2 * 4) * PACKED + e)) << e * 32 / PACKED; \
            b[r / 2] |= encode_b(b_at((t + r / 2 * 4) * PACKED + e, g)) << e * 32 / PACKED; \
        } \
        d[r] = d_at(g + r / 2 * 8, t * 2 + r % 2, 0); \
    } \
    asm("mma.sync.aligned." opcode " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
        : kind(d[0]), kind(d[1]), kind(d[2]), kind(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1])); \
    for (int r = 0; r < 4; r++) EXPECT(d[r] == d_at(g + r / 2 * 8, t * 2 + r % 2, 8 * PACKED)); \
}

__global__ void products()
{
    LANES;
    PRODUCT("m16n8k16.row.col.f32.f16.f16.f32", 2, f16, f16, float, "+f");
    PRODUCT("m16n8k16.row.col.f32.bf16.bf16.f32", 2, bf16, bf16, float, "+f");
    PRODUCT("m16n8k8.row.col.f32.tf32.tf32.f32", 1, tf32, tf32, float, "+f");
    PRODUCT("m16n8k32.row.col.satfinite.s32.s8.s8.s32", 4, s8, s8, int, "+r");
    PRODUCT("m16n8k64.row.col.s32.s4.s4.s32", 8, s4, s4, int, "+r");
    PRODUCT("m16n8k32.row.col.f32.e4m3.e5m2.f32", 4, e4m3, e5m2, float, "+f");

    uint32_t h[2];
    for (int r = 0; r < 2; r++) h[r] = f16(d_at(g + r * 8, t * 2, 0)) | f16(d_at(g + r * 8, t * 2 + 1, 0)) << 16;
    asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%0,%1};" : "+r"(h[0]), "+r"(h[1])
        : "r"(f16(a_at(g, t * 2)) | f16(a_at(g, t * 2 + 1)) << 16), "r"(f16(a_at(g + 8, t * 2)) | f16(a_at(g + 8, t * 2 + 1)) << 16),
          "r"(f16(b_at(t * 2, g)) | f16(b_at(t * 2 + 1, g)) << 16));
    for (int r = 0; r < 2; r++) EXPECT(h[r] == (f16(d_at(g + r * 8, t * 2, 8)) | f16(d_at(g + r * 8, t * 2 + 1, 8)) << 16));

    double d[2];
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {0d3FF0000000000000, 1.0};"
        : "=d"(d[0]), "=d"(d[1]) : "d"((double)a_at(g, t)), "d"((double)b_at(t, g)));
    for (int r = 0; r < 2; r++) EXPECT(d[r] == d_at(g, t * 2 + r, 4) - d_at(g, t * 2 + r, 0) + 1);

    int low, high;
    asm("mma.sync.aligned.m8n8k16.row.col.satfinite.s32.u8.s8.s32 {%0,%1}, {%2}, {%2}, {%3,%4};"
        : "=r"(low), "=r"(high) : "r"(~0u), "r"(INT32_MIN + 1), "r"(0));
    EXPECT(low == INT32_MIN && high == -255 * 16);
}

__global__ void rows()
{
    LANES;
    __shared__ __align__(16) uint16_t in[32][16], out[32][8];
    for (int i = 0; i < 16; i++) in[lane][i] = lane * 100 + i;
    __syncwarp();
    uint32_t r[4], turned;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4 + 16];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : SHARED(in[lane]));
    for (int i = 0; i < 4; i++) EXPECT(r[i] == (in[i * 8 + g][8 + t * 2] | in[i * 8 + g][9 + t * 2] << 16));
    // The addresses of the other lanes are not used.
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(turned) : SHARED(lane < 8 ? &in[lane][8] : &in[0][1]));
    EXPECT(turned == (in[t * 2][8 + g] | in[t * 2 + 1][8 + g] << 16));
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(turned));
    EXPECT(turned == r[0]);
    asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1,%2};" ::SHARED(out[lane]), "r"(r[0]), "r"(r[1]));
    asm volatile("stmatrix.sync.aligned.x2.trans.m8n8.shared.b16 [%0], {%1,%2};" ::SHARED(out[16 + lane % 16]), "r"(r[2]), "r"(r[3]));
    __syncwarp();
    for (int i = 0; i < 8; i++) EXPECT(out[lane][i] == (lane < 16 ? in[lane][8 + i] : in[lane / 8 * 8 + i][8 + lane % 8]));
}

__global__ void __maxnreg__(64) fragments()
{
    __shared__ __align__(32) uint16_t a[16][16], b[16][24];
    __shared__ __align__(32) float d[16][16];
    for (int i = threadIdx.x; i < 256; i += 32)
        a[i / 16][i % 16] = f16(a_at(i / 16, i % 16)), b[i / 16][i % 16] = f16(b_at(i / 16, i % 16)), d[i / 16][i % 16] = d_at(i / 16, i % 16, 0);
    __syncwarp();
    asm volatile("{ .reg .b32 a<8>, b<8>; .reg .f32 c<8>;\n"
                 "wmma.load.a.sync.aligned.row.m16n16k16.shared.f16 {a0,a1,a2,a3,a4,a5,a6,a7}, [%0], 16;\n"
                 "wmma.load.b.sync.aligned.row.m16n16k16.shared.f16 {b0,b1,b2,b3,b4,b5,b6,b7}, [%1], 24;\n"
                 "wmma.load.c.sync.aligned.row.m16n16k16.shared.f32 {c0,c1,c2,c3,c4,c5,c6,c7}, [%2], 16;\n"
                 "wmma.mma.sync.aligned.row.row.m16n16k16.f32.f32 {c0,c1,c2,c3,c4,c5,c6,c7}, {a0,a1,a2,a3,a4,a5,a6,a7},"
                 " {b0,b1,b2,b3,b4,b5,b6,b7}, {c0,c1,c2,c3,c4,c5,c6,c7};\n"
                 "wmma.store.d.sync.aligned.row.m16n16k16.shared.f32 [%2], {c0,c1,c2,c3,c4,c5,c6,c7}, 16; }"
                 ::SHARED(a), SHARED(b), SHARED(d) : "memory");
    __syncwarp();
    for (int i = threadIdx.x; i < 256; i += 32) EXPECT(d[i / 16][i % 16] == d_at(i / 16, i % 16, 16));
    unsigned bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    EXPECT(bytes == 48);
}

int main()
{
    products<<<1, 64>>>();
    rows<<<1, 32>>>();
    fragments<<<1, 32, 48>>>();
    int line;
    cudaMemcpyFromSymbol(&line, failed_line, sizeof line);
    if (line) printf("line %d fails\n", line);
    return line != 0;
}
