/* SPDX-License-Identifier: MIT */
/*
 * Copies between pageable and device memory. A small one travels in the ring. A large one is cut
 * into pieces that pass through pinned slots, so that the CPU copies one while the GPU copies
 * another.
 */
#include "guest-driver/cuda/copy.h"
#include "guest-driver/cuda/host-memory.h"

#define LARGEST_INLINE ((size_t)64 << 10)
#define MAX_STAGES 8
#define SLOTS 3
#define SLOT_SIZE ((uint64_t)4 << 20)
/* For a copy of a few slots or less, which would otherwise hardly overlap with itself. */
#define SMALL_PIECE ((uint64_t)1 << 20)

typedef struct Slot {
    void *memory;
    CUevent done;
    bool in_flight;
} Slot;

/* One copy at a time uses a stage. Its events tie it to the context of the copy's stream. */
typedef struct Stage {
    CUcontext context;
    CUstream stream; /* of its last copy */
    pthread_t thread;
    Slot slots[SLOTS];
    unsigned next_slot;
    struct Stage *next;
} Stage;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Stage *idle_stages;

/* CUDA_ERROR_NOT_READY if using the stage could make this copy wait for another stream's work. */
static CUresult query(Stage *stage, CUstream stream)
{
    if (stage->stream == stream &&
        (stream > CU_STREAM_PER_THREAD || pthread_equal(stage->thread, pthread_self())))
        return CUDA_SUCCESS;

    ERRAND(stage->context);
    for (Slot *slot = stage->slots; slot < stage->slots + SLOTS; slot++) {
        if (slot->in_flight)
            TRY(remote_cuEventQuery(slot->done));
        slot->in_flight = false;
    }
    return CUDA_SUCCESS;
}

/* Past MAX_STAGES, waiting is better than pinning ever more memory. */
static CUresult take_idle(CUcontext context, CUstream stream, Stage **taken)
{
    LOCKED(&lock);
    unsigned passed = 0;

    for (Stage **link = &idle_stages, *stage; (stage = *link); link = &stage->next) {
        if (stage->context != context)
            continue;

        CUresult status = ++passed == MAX_STAGES ? CUDA_SUCCESS : query(stage, stream);
        if (status == CUDA_ERROR_NOT_READY)
            continue;
        TRY(status);
        *link = stage->next;
        *taken = stage;
        return CUDA_SUCCESS;
    }
    *taken = calloc(1, sizeof(Stage));
    return *taken ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void put_back(Stage *stage)
{
    LOCKED(&lock);

    stage->next = idle_stages;
    idle_stages = stage;
}

void vgpu_staging_forget(CUcontext context)
{
    LOCKED(&lock);

    for (Stage **link = &idle_stages, *stage; (stage = *link);) {
        if (stage->context == context) {
            *link = stage->next;
            free(stage);
        } else {
            link = &stage->next;
        }
    }
}

/* Returns when the slot exists, and the GPU has finished with it. */
static CUresult settle(const Stage *stage, Slot *slot)
{
    ERRAND(stage->context);
    VgpuSlab *slab;

    if (!slot->done)
        TRY(remote_cuEventCreate(&slot->done, CU_EVENT_DISABLE_TIMING));
    if (!slot->memory)
        TRY(vgpu_pinned_new(SLOT_SIZE, &slot->memory, &slab));
    if (slot->in_flight)
        TRY(remote_cuEventSynchronize(slot->done));
    slot->in_flight = false;
    return CUDA_SUCCESS;
}

/* A copy, cut into equal boxes: whole slices if they fit, or else whole rows, or parts of a row. */
typedef struct Cut {
    const VgpuCopyPlan *plan;
    uint64_t width, height, depth;
    uint64_t across, down, count;
} Cut;

static uint64_t min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* How many of `size` fit in the limit: at least one, and at most `wanted`. */
static uint64_t fit(uint64_t wanted, uint64_t size, uint64_t limit)
{
    uint64_t count = size ? min(wanted, limit / size) : 0;

    return count ? count : 1;
}

static uint64_t parts(uint64_t whole, uint64_t part)
{
    return fit(UINT64_MAX, part, whole + part - 1);
}

static Cut cut(const VgpuCopyPlan *plan)
{
    const VgpuCopy *copy = &plan->copy;
    bool large = copy->width * copy->height * copy->depth > SLOTS * SLOT_SIZE;
    uint64_t limit = large ? SLOT_SIZE : SMALL_PIECE;
    Cut pieces = {
        .plan = plan,
        .width = fit(copy->width, 1, limit),
        .height = fit(copy->height, copy->width, limit),
        .depth = fit(copy->depth, copy->width * copy->height, limit),
    };

    pieces.across = parts(copy->width, pieces.width);
    pieces.down = parts(copy->height, pieces.height);
    pieces.count = pieces.across * pieces.down * parts(copy->depth, pieces.depth);
    return pieces;
}

static VgpuCopy piece_of(const Cut *pieces, uint64_t index)
{
    VgpuCopy piece = pieces->plan->copy;
    uint64_t x = index % pieces->across * pieces->width;
    uint64_t y = index / pieces->across % pieces->down * pieces->height;
    uint64_t z = index / pieces->across / pieces->down * pieces->depth;

    piece.width = min(pieces->width, piece.width - x);
    piece.height = min(pieces->height, piece.height - y);
    piece.depth = min(pieces->depth, piece.depth - z);
    piece.from.x += x, piece.from.y += y, piece.from.z += z;
    piece.to.x += x, piece.to.y += y, piece.to.z += z;
    return piece;
}

/* The piece's first half, into the slot, or its second, out of it. */
static VgpuCopy half_of(const Cut *pieces, uint64_t index, const Slot *slot, bool into_slot)
{
    VgpuCopy half = piece_of(pieces, index);
    VgpuCopyEnd *replaced = into_slot ? &half.to : &half.from;
    CUcontext context = into_slot ? pieces->plan->copy.to.context : pieces->plan->copy.from.context;

    *replaced = vgpu_dense_end(&half, slot->memory);
    replaced->context = context;
    return half;
}

static CUresult start_on_gpu(const Cut *pieces, uint64_t index, Slot *slot, bool into_slot,
                             CUstream stream)
{
    VgpuCopy half = half_of(pieces, index, slot, into_slot);

    TRY(vgpu_copy_issue(&half, stream, pieces->plan->certain));
    slot->in_flight = true;
    return post_cuEventRecord(slot->done, stream);
}

static CUresult upload(const Cut *pieces, Stage *stage, CUstream stream)
{
    for (uint64_t i = 0; i < pieces->count; i++) {
        Slot *slot = &stage->slots[stage->next_slot++ % SLOTS];

        TRY(settle(stage, slot));
        VgpuCopy half = half_of(pieces, i, slot, true);
        vgpu_copy_on_cpu(&half);
        TRY(start_on_gpu(pieces, i, slot, false, stream));
    }
    return CUDA_SUCCESS;
}

static CUresult download(const Cut *pieces, Stage *stage, CUstream stream)
{
    for (uint64_t started = 0, finished = 0; finished < pieces->count; finished++) {
        for (; started < min(pieces->count, finished + SLOTS); started++) {
            TRY(settle(stage, &stage->slots[started % SLOTS]));
            TRY(start_on_gpu(pieces, started, &stage->slots[started % SLOTS], true, stream));
        }
        TRY(settle(stage, &stage->slots[finished % SLOTS]));
        VgpuCopy half = half_of(pieces, finished, &stage->slots[finished % SLOTS], false);
        vgpu_copy_on_cpu(&half);
    }
    return CUDA_SUCCESS;
}

static CUresult copy_inline(const VgpuCopyPlan *plan, CUstream stream)
{
    const VgpuCopy *copy = &plan->copy;

    if (plan->from.kind == VGPU_MEMORY_DEVICE)
        return remote_vgpuDownload(vgpu_pointer(copy->to.address), copy->from.address, copy->width,
                                   stream);
    return (plan->certain ? post_vgpuUpload : remote_vgpuUpload)(
        copy->to.address, vgpu_pointer(copy->from.address), copy->width, stream);
}

CUresult vgpu_copy_staged(const VgpuCopyPlan *plan, CUstream stream)
{
    CUcontext context = vgpu_current->handle;

    if (plan->copy.form == VGPU_COPY_LINEAR && plan->copy.width <= LARGEST_INLINE)
        return copy_inline(plan, stream);
    if (stream > CU_STREAM_PER_THREAD)
        TRY(remote_cuStreamGetCtx(stream, &context));
    if (!stream)
        stream = vgpu_default_stream;

    Stage *stage;
    TRY(take_idle(context, stream, &stage));
    stage->context = context;
    stage->stream = stream;
    stage->thread = pthread_self();

    Cut pieces = cut(plan);
    CUresult status = plan->from.kind == VGPU_MEMORY_DEVICE ? download(&pieces, stage, stream)
                                                            : upload(&pieces, stage, stream);
    put_back(stage);
    return status;
}
