#define WITHOUT_MAIN
#include "../../../tests/ports/sgemm_regtile_async.cu"
#include "../support.h"

int main()
{
    const Product<> p;
    sgemm<<<dim3(p.N / BN, p.M / BM), THREADS>>>(p.A, p.B, p.C, p.N, p.K);
    return p.finish();
}
