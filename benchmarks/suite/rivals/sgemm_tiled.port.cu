#define WITHOUT_MAIN
#include "../../../tests/ports/sgemm_tiled_async.cu"
#include "../support.h"

int main()
{
    const Product<> p;
    sgemm<<<dim3(p.N / T, p.M / T), dim3(T, T)>>>(p.A, p.B, p.C, p.M, p.N, p.K);
    return p.finish();
}
