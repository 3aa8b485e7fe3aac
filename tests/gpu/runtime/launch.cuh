/* SPDX-License-Identifier: MIT */
/* Launches, and what can be asked and set about a kernel. */
#include <thread>

static int launch_and_return(int *number, int digit)
{
    append_digit<<<1, 1>>>(number, digit);
    return digit + 1;
}

CASE(launch_inside_the_arguments_of_another)
{
    Buffer number, threads;

    append_digit<<<1, 1>>>(number, launch_and_return(number, launch_and_return(number, 1)));
    increment<<<3, 5>>>((launch_and_return(number, 4), threads.data));
    EQUAL(number.read()[0], 1234);
    EQUAL(threads.read()[0], 15);
}

CASE(launch_forms_keep_the_shape)
{
    const dim3 grid(2, 3, 4), block(5, 6, 7);
    const Ints wanted = {2, 3, 4, 5, 6, 7, 96};
    Buffer chevrons(7), plain(7), extended(7), cooperative(7), by_handle(7);
    Stream stream;
    cudaLaunchAttribute priority = {cudaLaunchAttributePriority};
    cudaLaunchConfig_t config = {grid, block, 96, stream, &priority, 1};
    cudaKernel_t kernel;
    void *argument;

    shape<<<grid, block, 96, stream>>>((Shape *)chevrons.data);
    argument = &plain.data;
    OK(cudaLaunchKernel(shape, grid, block, &argument, 96, stream));
    OK(cudaLaunchKernelEx(&config, shape, (Shape *)extended.data));
    argument = &cooperative.data;
    OK(cudaLaunchCooperativeKernel(shape, grid, block, &argument, 96, stream));
    argument = &by_handle.data;
    OK(cudaGetKernel(&kernel, shape));
    OK(cudaLaunchKernel((const void *)kernel, grid, block, &argument, 96, stream));
    TRUE(chevrons.read() == wanted);
    TRUE(plain.read() == wanted);
    TRUE(extended.read() == wanted);
    TRUE(cooperative.read() == wanted);
    TRUE(by_handle.read() == wanted);
}

CASE(launch_through_the_driver)
{
    Buffer counter;
    void *argument = &counter.data;
    cudaKernel_t kernel;
    cudaFunction_t function;

    OK(cudaGetKernel(&kernel, increment));
    OK(cudaGetFuncBySymbol(&function, (const void *)increment));
    OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 10, 1, 1, 0, nullptr, &argument, nullptr));
    OK(cuLaunchKernel(function, 1, 1, 1, 3, 1, 1, 0, nullptr, &argument, nullptr));
    EQUAL(counter.read()[0], 13);
}

CASE(launch_is_refused_at_once)
{
    empty<<<1, 1025>>>();
    EQUAL(cudaGetLastError(), bad_launch_shape);
    empty<<<0, 1>>>();
    EQUAL(cudaGetLastError(), bad_launch_shape);
    narrow<<<1, NARROW_THREADS + 1>>>();
    EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
    FAILS(cudaLaunchKernel((const void *)nullptr, 1, 1, nullptr), cudaErrorInvalidDeviceFunction);
    FAILS(cudaLaunchCooperativeKernel(empty, 1 << 20, 1024, nullptr),
          cudaErrorCooperativeLaunchTooLarge);
}

CASE(launch_with_more_shared_memory_once_allowed)
{
    const int bytes = 80 * 1024;
    Buffer seen(7);
    cudaFuncAttributes has;

    shape<<<1, 1, bytes>>>((Shape *)seen.data);
    EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
    OK(cudaFuncSetAttribute(shape, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    OK(cudaFuncSetCacheConfig(shape, cudaFuncCachePreferShared));
    OK(cudaFuncGetAttributes(&has, shape));
    EQUAL(has.maxDynamicSharedSizeBytes, bytes);
    shape<<<1, 1, bytes>>>((Shape *)seen.data);
    OK(cudaGetLastError());
    EQUAL(seen.read()[6], bytes);
    FAILS(cudaFuncSetAttribute(shape, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 24),
          cudaErrorInvalidValue);
}

CASE(launch_first_use_on_many_threads)
{
    Buffer a(counting(64)), sums(64 * 8);
    std::vector<std::thread> threads;

    for (int t = 0; t < 8; t++)
        threads.emplace_back([&, t] {
            add<<<1, 64>>>(a, a, sums + 64 * t, 64);
            EQUAL(cudaStreamSynchronize(nullptr), cudaSuccess);
        });
    for (std::thread &thread : threads)
        thread.join();
    Ints got = sums.read();
    EACH(got.size(), got[i], 2 * (i % 64 + 1));
}

CASE(kernel_is_described)
{
    cudaFuncAttributes has;
    const char *name;
    size_t offset, size;
    int blocks, grid, block;

    OK(cudaFuncGetAttributes(&has, narrow));
    EQUAL(has.maxThreadsPerBlock, NARROW_THREADS);
    EQUAL(has.sharedSizeBytes, 0);
    TRUE(has.numRegs > 0);
    OK(cudaFuncGetName(&name, narrow));
    TRUE(!strcmp(name, "narrow"));
    OK(cudaFuncGetParamInfo((const void *)mixed, 3, &offset, &size));
    EQUAL(offset, 32);
    EQUAL(size, sizeof(Aligned));

    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, empty, 512, 0));
    EQUAL(blocks, attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / 512);
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, narrow));
    EQUAL(block, NARROW_THREADS);
}

static __global__ void cluster_size(int *size)
{
#if __CUDA_ARCH__ >= 900
    *size = __clusterSizeInBlocks();
#else
    *size = -1;
#endif
}

GPU_CASE(launch_in_clusters)
{
    Buffer size;
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cudaLaunchConfig_t config = {8, 32, 0, nullptr, &cluster, 1};
    int clusters, largest;
    size_t shared;

    cluster.val.clusterDim = {4, 1, 1};
    OK(cudaLaunchKernelEx(&config, cluster_size, size.data));
    EQUAL(size.read()[0], 4);
    OK(cudaOccupancyMaxActiveClusters(&clusters, cluster_size, &config));
    TRUE(clusters > 1);
    OK(cudaOccupancyMaxPotentialClusterSize(&largest, cluster_size, &config));
    EQUAL(largest, 8);
    OK(cudaOccupancyAvailableDynamicSMemPerBlock(&shared, cluster_size, 1, 32));
    TRUE(shared >= 48 * 1024);
    config.gridDim = 7;
    FAILS(cudaLaunchKernelEx(&config, cluster_size, size.data), cudaErrorInvalidClusterSize);
}

CHILD_CASE(printing)
{
    print<<<1, 1>>>(42);
    OK(cudaDeviceSynchronize());
}

CASE(kernel_prints)
{
    TRUE(run_child("printing") == "thread 0 says 42\n");
}
