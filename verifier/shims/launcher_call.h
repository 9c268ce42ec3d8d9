// Follows a rewritten file whose launches are made: calls the launchers that copylift wrote in it.

namespace copylift_made
{

// As verifier/compare/launchers.c has it.
struct call {
    const void *kernel;
    unsigned grid[3], block[3];
    size_t shared_bytes;
    void **arguments;
};

template <class T> struct not_deduced {
    typedef T type;
};

// The launcher's parameters pick the kernel from among its overloads.
template <class... Parameters>
bool try_launcher(const call &wanted, void (*launcher)(copylift::launch_config, Parameters...),
                  typename not_deduced<void (*)(Parameters...)>::type kernel)
{
    if ((const void *)kernel != wanted.kernel)
        return false;
    // An error that is left from another kernel would make the launcher stand aside.
#ifdef __HIP__
    (void)hipGetLastError();
#else
    (void)cudaGetLastError();
#endif
    (void)copylift::launch_kernel(launcher, kernel, dim3(wanted.grid[0], wanted.grid[1], wanted.grid[2]),
                                  dim3(wanted.block[0], wanted.block[1], wanted.block[2]), wanted.arguments,
                                  wanted.shared_bytes);
    return true;
}

} // namespace copylift_made
