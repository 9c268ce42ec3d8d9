
// The names that idioms.py uses, each beside a twin that a careless rewrite would reach instead.
__constant__ int shift = 7;
constexpr int fixed = 9;
__device__ inline int by_type(int i) { return i; }
__device__ inline int by_type(long i) { return i - 3; }
__device__ inline int by_type(unsigned i) { return i + 1; }

namespace inner {
__constant__ int shift = 3;
constexpr int fixed = 3;
namespace deep { __constant__ int shift = 5; }
__device__ inline int unshifted(int i) { return i + shift - 3; }
__device__ inline int by_type(int i) { return i - 5; }
template <class T> __device__ T &element(T *data, int i) { return data[i]; }

struct Index {
    int value;
    __device__ explicit Index(int i) : value(i) {}
    __device__ explicit operator int() const { return value - 2; }
};
__device__ inline Index operator+(Index i, int by) { return Index(i.value + by - 3); }
__device__ inline int value_of(Index i) { return i.value; }

struct Point { float x, y; };
}
template <class T> __device__ int value_of(T i) { return i.value + 1; }

template <class T> struct Limits { static constexpr int fixed = sizeof(T); };
template <class T> constexpr int size_of = sizeof(T);
enum class Side { loose = 1, fixed };
using Number = char;
using Cell = double;

template <class T> __device__ int specialised(int i) { return i; }
template <> __device__ inline int specialised<short>(int i) { return i - 3; }
template <class T> __device__ const T &second_of(const T &, const T &second) { return second; }
template <class T> __device__ int if_const(T &) { return 0; }
template <class T> __device__ int if_const(const T &) { return 1; }
template <class T> struct Kind { static constexpr int qualifiers = 0; };
template <class T> struct Kind<const T> { static constexpr int qualifiers = 1; };
template <class T> struct Kind<T &> { static constexpr int qualifiers = 2; };

struct ByConstness {
    __device__ int at(int i) { return i; }
    __device__ int at(int i) const { return i - 3; }
};

struct Origin {
    int first;
    __device__ int at(int i) const { return i + first - 3; }
};
struct Margin {
    int first;
    __device__ int within(int i) const { return i + first - 5; }
};
struct View : Origin, Margin { int first; };
__host__ __device__ inline View make_view() { return {{3}, {5}, 9}; }
__device__ inline int margin_of(const Margin &margin) { return margin.first; }

template <class Derived> struct Stepping {
    __device__ int step() const { return 9; }
    __device__ int at(int i) const { return i + static_cast<const Derived *>(this)->step() - 3; }
};
struct Cursor : Stepping<Cursor> {
    __device__ int step() const { return 3; }
};

template <class T> struct Span {
    T *data;
    __device__ T &operator[](int i) const { return data[i]; }
    __device__ T &at(int i) const { return data[i]; }
};
template <class T> struct Window : Span<T> { T *data; };
template <class T> __host__ __device__ Span<T> span_of(T *data) { return {data}; }
template <class T> __host__ __device__ Window<T> window_on(T *data) { return {{data}, nullptr}; }

// Elements.
struct Handle {
    float x, y;
    __device__ const Handle *operator&() const { return this + 1; }
};
struct Strict {
    int value;
    explicit Strict() = default;
    __device__ explicit Strict(int from) : value(from) {}
};
struct Entry : Pair { int key, spare; };
__device__ inline unsigned bits(inner::Point v) { return bits(v.x) * 7 + bits(v.y); }
__device__ inline unsigned bits(Handle v) { return bits(v.x) * 7 + bits(v.y); }
__device__ inline unsigned bits(Strict v) { return v.value; }
__device__ inline unsigned bits(Entry v) { return bits(static_cast<Pair &>(v)) + 3 * v.key + 5 * v.spare; }

// An argument that knows how often it was copied.
struct Counted {
    int copies = 0;
    Counted() = default;
    __host__ __device__ Counted(const Counted &other) : copies(other.copies + 1) {}
};

// For the host code of disguises.py and entries.py.
#define PASTE(head, tail) head##tail
template <class T> struct Referring { T &target; };
template <class T> struct Setting { T usual, wanted; };
template <class T> void change(T &target, T value) { target = value; }
template <class T> struct ChangesLast {
    T &target;
    T value;
    ~ChangesLast() { target = value; }
};
template <int N> struct Mode { static constexpr int value = N; };
