/* SPDX-License-Identifier: MIT */
/* The measuring program's kernels. The simulated driver compiles this file as C. */

#ifdef __CUDACC__
#define KERNEL extern "C" __global__ void

static __device__ unsigned long long now_ns(void)
{
    unsigned long long time;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}
#endif

/* A few microseconds of work. */
#define STEPS_BETWEEN_TIMESTAMPS 2000

typedef struct Span {
    unsigned long long start;
    unsigned long long end;
    /* Between two looks at the clock. A long one means that the GPU ran something else. */
    unsigned long long longest_gap;
} Span;

/* For one thread. */
KERNEL count_launch(unsigned *counter)
{
    ++*counter;
}

/* The multiplier is an argument so that the compiler cannot merge steps. */
KERNEL churn(unsigned *state, unsigned multiplier, int steps, Span *span)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned x = state[thread];
    unsigned long long start = now_ns();
    Span seen = {start, start, 0};

    for (int done = 0; done < steps; done += STEPS_BETWEEN_TIMESTAMPS) {
        for (int i = 0; i < STEPS_BETWEEN_TIMESTAMPS; i++)
            x = x * multiplier + 1;

        unsigned long long now = now_ns();
        if (now - seen.end > seen.longest_gap)
            seen.longest_gap = now - seen.end;
        seen.end = now;
    }
    state[thread] = x;
    if (thread == 0)
        *span = seen;
}
