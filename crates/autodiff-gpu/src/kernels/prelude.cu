/* What every kernel starts with. Kernels are both CUDA and C, so that the tests can run them on a host. */

#ifdef __cplusplus
#define KERNEL extern "C" __global__ __launch_bounds__(256)
#else
#define KERNEL
#endif

#define THREADS 256

typedef unsigned long long Word;

static __device__ inline double from_bits(Word bits) {
    union { Word bits; double number; } both;
    both.bits = bits;
    return both.number;
}

#define INF from_bits(0x7ff0000000000000ull)

static __device__ inline double combine(double a, double b, int is_max) {
    return !is_max ? a + b : a > b || a != a ? a : b;
}

/* Combines a number from each thread of the block. Thread 0 gets the result. */
static __device__ inline double across_block(double own, int is_max) {
    __shared__ double shares[THREADS];
    shares[threadIdx.x] = own;
    for (unsigned half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            shares[threadIdx.x] = own = combine(own, shares[threadIdx.x + half], is_max);
        }
    }
    __syncthreads();
    return own;
}

/* SplitMix64's 53-bit draw at a count, as the host's dropout has it. */
static __device__ inline Word draw(Word key, Word count) {
    Word z = key + count * 0x9e3779b97f4a7c15ull;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ z >> 27) * 0x94d049bb133111ebull;
    return (z ^ z >> 31) >> 11;
}

/* By reflection, the recurrence up to 10, and the asymptotic series. */
static __device__ inline double digamma(double x) {
    const double pi = 3.141592653589793;
    double y = x > 0 ? 0 : -pi / tan(pi * (x - rint(x)));
    for (x = x > 0 ? x : 1 - x; x < 10; x += 1) {
        y -= 1 / x;
    }
    const double r = 1 / (x * x);
    const double tail = 1.0 / 240 - r * (1.0 / 132 - r * (691.0 / 32760 - r / 12));
    return y + log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * tail)));
}
