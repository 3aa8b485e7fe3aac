// SPDX-License-Identifier: MIT
// Checks run-time compiled code through the driver API: PTX and cubin images load, unload and load
// again, with module globals, both argument styles and an entry point from cuGetProcAddress.
#define NAME "nvrtc_driver"
#include "tests/probes/check.h"
#include <cuda.h>
#include <nvrtc.h>
#include <vector>

static const char source[] = "__device__ int offset = 11;\n"
                             "extern \"C\" __global__ void line(char slope, int *out, int base) {\n"
                             "  out[threadIdx.x] = slope * threadIdx.x + base + offset;\n"
                             "}\n";

int main()
{
    begin();
    const int N = 200;
    CUdevice dev;
    CUcontext ctx;
    int major, minor;
    OK(cuInit(0));
    OK(cuDeviceGet(&dev, 0));
    OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, dev));
    OK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, dev));
    OK(cuDevicePrimaryCtxRetain(&ctx, dev));
    OK(cuCtxSetCurrent(ctx));

    char arch[40];
    snprintf(arch, sizeof arch, "--gpu-architecture=sm_%d%d", major, minor);
    const char *options[] = {arch};
    nvrtcProgram program;
    size_t sizes[2];
    OK(nvrtcCreateProgram(&program, source, "line.cu", 0, nullptr, nullptr));
    OK(nvrtcCompileProgram(program, 1, options));
    OK(nvrtcGetPTXSize(program, &sizes[0]));
    OK(nvrtcGetCUBINSize(program, &sizes[1]));

    decltype(&cuLaunchKernel) launch = nullptr;
    CUdriverProcAddressQueryResult found;
    OK(cuGetProcAddress("cuLaunchKernel", (void **)&launch, 12000, CU_GET_PROC_ADDRESS_DEFAULT,
                        &found));
    EXPECT(launch && found == CU_GET_PROC_ADDRESS_SUCCESS,
           "cuGetProcAddress has no cuLaunchKernel");

    int got[N];
    CUdeviceptr out, global;
    OK(cuMemAlloc(&out, sizeof got));
    for (int r = 0; r < 4; r++) {
        std::vector<char> image(sizes[r % 2]);
        OK(r % 2 ? nvrtcGetCUBIN(program, image.data()) : nvrtcGetPTX(program, image.data()));
        CUmodule module;
        CUfunction line, absent;
        size_t size = 0;
        int offset = 0;
        OK(cuModuleLoadData(&module, image.data()));
        RETURNS(cuModuleGetFunction(&absent, module, "absent"), CUDA_ERROR_NOT_FOUND);
        OK(cuModuleGetFunction(&line, module, "line"));
        OK(cuModuleGetGlobal(&global, &size, module, "offset"));
        OK(cuMemcpyDtoH(&offset, global, sizeof offset));
        SAME("size of the global", r, size, sizeof(int));
        SAME("initial value of the global", r, offset, 11);
        offset = 1000 * (r + 1);
        OK(cuMemcpyHtoD(global, &offset, sizeof offset));

        struct Packed {
            char slope;
            CUdeviceptr out;
            int base;
        } a = {(char)(r + 2), out, -r};
        size_t packed = offsetof(Packed, base) + sizeof a.base;
        void *list[] = {&a.slope, &a.out, &a.base};
        void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &a, CU_LAUNCH_PARAM_BUFFER_SIZE, &packed,
                         CU_LAUNCH_PARAM_END};
        if (r < 2)
            OK(launch(line, 1, 1, 1, N, 1, 1, 0, nullptr, list, nullptr));
        else
            OK(cuLaunchKernel(line, 1, 1, 1, N, 1, 1, 0, nullptr, nullptr, extra));
        OK(cuMemcpyDtoH(got, out, sizeof got));
        for (int i = 0; i < N; i++)
            SAME("out", r * N + i, got[i], (r + 2) * i + 999 * r + 1000);
        OK(cuModuleUnload(module));
    }
    OK(nvrtcDestroyProgram(&program));
    OK(cuMemFree(out));
    OK(cuDevicePrimaryCtxRelease(dev));
    return pass();
}
