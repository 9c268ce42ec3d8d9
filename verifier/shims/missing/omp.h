// Found only where the system has no omp.h. The verifier compiles without OpenMP, so there is one thread.
#pragma once

static inline void omp_set_num_threads(int count)
{
    (void)count;
}

static inline int omp_get_num_threads(void)
{
    return 1;
}

static inline int omp_get_max_threads(void)
{
    return 1;
}

static inline int omp_get_num_procs(void)
{
    return 1;
}

static inline int omp_get_thread_num(void)
{
    return 0;
}

static inline double omp_get_wtime(void)
{
    return 0;
}
