/* SPDX-License-Identifier: MIT */
/* What the devices say about themselves. */
#include "tests/fake/fake.h"

#define FIRST_BUS 0x18
#define UUID_START "GPU-73696d75-6c61-7465-6420-47505520"
#define IS(name, value) [CU_DEVICE_ATTRIBUTE_##name] = (value)

static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    IS(MAX_THREADS_PER_BLOCK, THREADS_PER_BLOCK),
    IS(MAX_BLOCK_DIM_X, 1024),
    IS(MAX_BLOCK_DIM_Y, 1024),
    IS(MAX_BLOCK_DIM_Z, 64),
    IS(MAX_GRID_DIM_X, INT32_MAX),
    IS(MAX_GRID_DIM_Y, 65535),
    IS(MAX_GRID_DIM_Z, 65535),
    IS(MAX_SHARED_MEMORY_PER_BLOCK, SHARED_BYTES),
    IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, SHARED_BYTES_OPT_IN),
    IS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, SHARED_BYTES_PER_MULTIPROCESSOR),
    IS(RESERVED_SHARED_MEMORY_PER_BLOCK, 1024),
    IS(TOTAL_CONSTANT_MEMORY, 65536),
    IS(WARP_SIZE, 32),
    IS(MAX_PITCH, INT32_MAX),
    IS(MAX_REGISTERS_PER_BLOCK, 65536),
    IS(MAX_REGISTERS_PER_MULTIPROCESSOR, 65536),
    IS(CLOCK_RATE, 1980000),
    IS(MEMORY_CLOCK_RATE, 2619000),
    IS(GLOBAL_MEMORY_BUS_WIDTH, 5120),
    IS(L2_CACHE_SIZE, 50 << 20),
    IS(TEXTURE_ALIGNMENT, 512),
    IS(TEXTURE_PITCH_ALIGNMENT, 32),
    IS(SURFACE_ALIGNMENT, 512),
    IS(MAXIMUM_TEXTURE1D_WIDTH, 131072),
    IS(MAXIMUM_TEXTURE2D_WIDTH, 131072),
    IS(MAXIMUM_TEXTURE2D_HEIGHT, 65536),
    IS(MAXIMUM_TEXTURE3D_WIDTH, 16384),
    IS(MAXIMUM_TEXTURE3D_HEIGHT, 16384),
    IS(MAXIMUM_TEXTURE3D_DEPTH, 16384),
    IS(MULTIPROCESSOR_COUNT, MULTIPROCESSORS),
    IS(MAX_THREADS_PER_MULTIPROCESSOR, THREADS_PER_MULTIPROCESSOR),
    IS(MAX_BLOCKS_PER_MULTIPROCESSOR, 32),
    IS(COMPUTE_CAPABILITY_MAJOR, 9),
    IS(ASYNC_ENGINE_COUNT, 3),
    IS(GPU_OVERLAP, 1),
    IS(CAN_MAP_HOST_MEMORY, 1),
    IS(CONCURRENT_KERNELS, 1),
    IS(ECC_ENABLED, 1),
    IS(UNIFIED_ADDRESSING, 1),
    IS(STREAM_PRIORITIES_SUPPORTED, 1),
    IS(GLOBAL_L1_CACHE_SUPPORTED, 1),
    IS(LOCAL_L1_CACHE_SUPPORTED, 1),
    IS(MANAGED_MEMORY, 1),
    IS(CONCURRENT_MANAGED_ACCESS, 1),
    IS(COMPUTE_PREEMPTION_SUPPORTED, 1),
    IS(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 1),
    IS(CAN_USE_64_BIT_STREAM_MEM_OPS, 1),
    IS(CAN_USE_STREAM_WAIT_VALUE_NOR, 1),
    IS(COOPERATIVE_LAUNCH, 1),
    IS(CLUSTER_LAUNCH, 1),
    IS(HOST_REGISTER_SUPPORTED, 1),
    IS(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 1),
    IS(MEMORY_POOLS_SUPPORTED, 1),
    IS(IPC_EVENT_SUPPORTED, 1),
};

int n_visible_devices;
static int physical[N_DEVICES];

void read_visible_devices(void)
{
    const char *list = g_getenv("CUDA_VISIBLE_DEVICES");
    g_auto(GStrv) words = g_strsplit(list ? list : "0,1", ",", -1);

    for (GStrv word = words; *word && n_visible_devices < N_DEVICES; word++) {
        if (g_regex_match_simple("^(0|" UUID_START "3000)$", *word, 0, 0))
            physical[n_visible_devices++] = 0;
        else if (g_regex_match_simple("^(1|" UUID_START "3100)$", *word, 0, 0))
            physical[n_visible_devices++] = 1;
        else
            return;
    }
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER();
    return ANSWER(count, n_visible_devices);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER();
    DEVICE(ordinal);
    return ANSWER(device, ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    ENTER();
    DEVICE(device);
    VALID(name && size > 0);
    g_strlcpy(name, "Simulated GPU", size);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    CUuuid own = {"simulated GPU 0"};

    ENTER();
    DEVICE(device);
    own.bytes[14] = (char)('0' + physical[device]);
    return ANSWER(uuid, own);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    ENTER();
    DEVICE(device);
    return ANSWER(bytes, DEVICE_BYTES);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    ENTER();
    DEVICE(device);
    VALID(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
    if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        return ANSWER(value, FIRST_BUS + physical[device]);
    return ANSWER(value, attributes[attribute]);
}

CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice device)
{
    ENTER();
    DEVICE(device);
    VALID(text && size > 0);
    g_snprintf(text, size, "0000:%02X:00.0", FIRST_BUS + physical[device]);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *text)
{
    char own[16];

    ENTER();
    VALID(text);
    for (CUdevice each = 0; cuDeviceGetPCIBusId(own, sizeof own, each) == CUDA_SUCCESS; each++)
        if (g_ascii_strcasecmp(own, text) == 0)
            return ANSWER(device, each);
    return CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    ENTER();
    DEVICE(device);
    DEVICE(peer);
    return ANSWER(can, device != peer);
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice from,
                                 CUdevice to)
{
    TRY(cuDeviceCanAccessPeer(value, from, to));
    REQUIRE(from != to, INVALID_DEVICE);
    return ANSWER(value, attribute != CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK);
}
