/* SPDX-License-Identifier: MIT */
/*
 * The kernels of all CUDA tests. The simulated driver compiles this file as C, with its own
 * version of the first part, so a test that keeps to these kernels runs there and on a GPU.
 */
#include "kernels.h"

#ifdef __CUDACC__
#include <stdio.h>

#define KERNEL extern "C" __global__ void

__device__ int device_counter = DEVICE_COUNTER_START;
__constant__ int constant_table[TABLE_LENGTH];
__managed__ int managed_counter = MANAGED_COUNTER_START;

static __device__ unsigned long long now_ns(void)
{
    unsigned long long time;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

static __device__ unsigned dynamic_shared_bytes(void)
{
    unsigned size;

    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    return size;
}

static __device__ void store_to_bad_address(void)
{
    *(volatile int *)16 = 1;
}

static __device__ int linear_texel(unsigned long long texture, int x)
{
    return tex1Dfetch<int>(texture, x);
}

static __device__ int texel(unsigned long long texture, int x, int y)
{
    return tex2D<int>(texture, x + 0.5f, y + 0.5f);
}

static __device__ void store_texel(unsigned long long surface, int x, int y, int value)
{
    surf2Dwrite(value, surface, x * (int)sizeof value, y);
}
#endif

static __device__ int thread_number(void)
{
    return (int)(blockIdx.x * blockDim.x + threadIdx.x);
}

static __device__ unsigned long long deadline_ns(int ms)
{
    return now_ns() + 1000000ull * (ms < LONGEST_WAIT_MS ? ms : LONGEST_WAIT_MS);
}

KERNEL empty(void)
{
}

KERNEL __launch_bounds__(NARROW_THREADS) narrow(void)
{
}

/* Every thread adds one. */
KERNEL increment(int *counter)
{
    atomicAdd(counter, 1);
}

/* Leaves the order of its launches in a decimal number. For one thread. */
KERNEL append_digit(int *number, int digit)
{
    *number = *number * 10 + digit;
}

KERNEL fill(int *data, int value, int count)
{
    int i = thread_number();

    if (i < count)
        data[i] = value;
}

KERNEL add(const int *a, const int *b, int *sum, int count)
{
    int i = thread_number();

    if (i < count)
        sum[i] = a[i] + b[i];
}

KERNEL mixed(char c, double d, short s, Aligned a, float f, Mixed *out)
{
    out->c = c;
    out->d = d;
    out->s = s;
    out->a = a;
    out->f = f;
}

KERNEL big(Big in, Big *out)
{
    for (int i = 0; i < BIG_WORDS; i++)
        out->words[i] = in.words[i];
}

KERNEL shape(Shape *out)
{
    Shape seen = {{gridDim.x, gridDim.y, gridDim.z},
                  {blockDim.x, blockDim.y, blockDim.z},
                  dynamic_shared_bytes()};

    *out = seen;
}

/* For one thread. */
KERNEL spin(int ms)
{
    unsigned long long deadline = deadline_ns(ms);

    while (now_ns() < deadline)
        __nanosleep(100000);
}

/* Waits for a nonzero flag, and stores what it saw last. For one thread. */
KERNEL wait_for_flag(const int *flag, int *seen, int ms)
{
    unsigned long long deadline = deadline_ns(ms);

    while (!*(const volatile int *)flag && now_ns() < deadline)
        __nanosleep(100000);
    *seen = *(const volatile int *)flag;
    __threadfence_system();
}

KERNEL print(int value)
{
    printf("thread %d says %d\n", thread_number(), value);
}

/* Ends its context with CUDA_ERROR_ILLEGAL_ADDRESS. */
KERNEL fault(void)
{
    store_to_bad_address();
}

/* Adds the table's sum to device_counter, and stores the result. For one thread. */
KERNEL use_globals(int *out)
{
    for (int i = 0; i < TABLE_LENGTH; i++)
        device_counter += constant_table[i];
    *out = device_counter;
}

KERNEL add_to_managed(int amount)
{
    atomicAdd(&managed_counter, amount);
}

/* Textures and surfaces hold one int a texel. One thread handles one texel. */
KERNEL read_linear_texture(unsigned long long texture, int *out)
{
    out[thread_number()] = linear_texel(texture, thread_number());
}

KERNEL read_texture(unsigned long long texture, int *out, int width)
{
    out[thread_number()] = texel(texture, thread_number() % width, thread_number() / width);
}

KERNEL write_surface(unsigned long long surface, const int *in, int width)
{
    store_texel(surface, thread_number() % width, thread_number() / width, in[thread_number()]);
}
