#define WITHOUT_MAIN
#include "../../../tests/ports/sgemm_tiled_tma.cu"
#include "../support.h"

int main()
{
    const Product<> p;
    CUtensorMap a, b;
    if (!make_map(&a, p.A, p.M, p.K, T, T) || !make_map(&b, p.B, p.K, p.N, T, T))
        return 1;
    sgemm<<<dim3(p.N / T, p.M / T), dim3(T, T)>>>(a, b, p.C, p.M, p.N, p.K);
    return p.finish();
}
