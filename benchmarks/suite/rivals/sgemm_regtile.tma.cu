#define WITHOUT_MAIN
#include "../../../tests/ports/sgemm_regtile_tma.cu"
#include "../support.h"

int main()
{
    const Product<> p;
    CUtensorMap a, b;
    if (!make_map(&a, p.A, p.M, p.K, BM, BK) || !make_map(&b, p.B, p.K, p.N, BK, BN))
        return 1;
    sgemm<<<dim3(p.N / BN, p.M / BM), THREADS>>>(a, b, p.C, p.N, p.K);
    return p.finish();
}
