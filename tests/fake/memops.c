/* SPDX-License-Identifier: MIT */
/* Stream memory operations: waiting for a value, and writing one. */
#include "tests/fake/fake.h"

#define POLL_US 100
#define CONDITION_MASK 3

static bool is_wait(const CUstreamBatchMemOpParams *op)
{
    return op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
           op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}

static size_t width(const CUstreamBatchMemOpParams *op)
{
    switch (op->operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        return 4;
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        return 8;
    default:
        return 0;
    }
}

CUresult memops_check(const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch)
{
    VALID(batch->paramArray && batch->count && batch->count < 256 && batch->flags == 0);
    for (unsigned i = 0; i < batch->count; i++) {
        const CUstreamBatchMemOpParams *op = &batch->paramArray[i];

        VALID(width(op) && op->waitValue.address % width(op) == 0);
        VALID(device_reaches(op->waitValue.address, width(op)));
    }
    return CUDA_SUCCESS;
}

/* 32-bit values move to the upper half, where they wrap as 64-bit ones do. */
static bool is_met(const CUstreamBatchMemOpParams *op)
{
    void *address = as_pointer(op->waitValue.address);
    bool wide = width(op) == 8;
    uint64_t want = op->waitValue.value64 << (wide ? 0 : 32);
    uint64_t have = wide ? __atomic_load_n((uint64_t *)address, __ATOMIC_ACQUIRE)
                         : (uint64_t)__atomic_load_n((uint32_t *)address, __ATOMIC_ACQUIRE) << 32;

    switch (op->waitValue.flags & CONDITION_MASK) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return (int64_t)(have - want) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return have == want;
    case CU_STREAM_WAIT_VALUE_AND:
        return have & want;
    default:
        return ~(have | want) >> (wide ? 0 : 32);
    }
}

void memops_run(const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch)
{
    for (unsigned i = 0; i < batch->count; i++) {
        const CUstreamBatchMemOpParams *op = &batch->paramArray[i];
        void *address = as_pointer(op->writeValue.address);

        if (is_wait(op))
            while (!is_met(op))
                g_usleep(POLL_US);
        else if (width(op) == 8)
            __atomic_store_n((uint64_t *)address, op->writeValue.value64, __ATOMIC_RELEASE);
        else
            __atomic_store_n((uint32_t *)address, op->writeValue.value, __ATOMIC_RELEASE);
    }
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams *ops,
                            unsigned flags)
{
    ENTER_STREAM(stream);
    return stream_submit(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
                                                      .memOp = {NULL, count, ops, flags}});
}

/* Waits and writes have one layout. */
#define SINGLE(name, type, operation)                                                              \
    CUresult name(CUstream stream, CUdeviceptr address, type value, unsigned flags)                \
    {                                                                                              \
        CUstreamBatchMemOpParams op = {                                                            \
            .waitValue = {operation, address, {.value64 = value}, flags, 0}};                      \
                                                                                                   \
        return cuStreamBatchMemOp(stream, 1, &op, 0);                                              \
    }

SINGLE(cuStreamWaitValue32, cuuint32_t, CU_STREAM_MEM_OP_WAIT_VALUE_32)
SINGLE(cuStreamWaitValue64, cuuint64_t, CU_STREAM_MEM_OP_WAIT_VALUE_64)
SINGLE(cuStreamWriteValue32, cuuint32_t, CU_STREAM_MEM_OP_WRITE_VALUE_32)
SINGLE(cuStreamWriteValue64, cuuint64_t, CU_STREAM_MEM_OP_WRITE_VALUE_64)
