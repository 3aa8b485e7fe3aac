/* SPDX-License-Identifier: MIT */
/* Copies and fills. Sizes are odd, so that no pitch is an aligned one. */

static const size_t INT = sizeof(int);

static Ints read_array(cudaArray_t array, size_t width, size_t height)
{
    Ints values(width * height);

    OK(cudaMemcpy2DFromArray(values.data(), width * INT, array, 0, 0, width * INT, height,
                             cudaMemcpyDeviceToHost));
    return values;
}

/* An array of 32-bit elements that holds `values`. */
static void make_array(Array &array, const Ints &values, size_t width, unsigned flags = 0,
                       cudaChannelFormatDesc element = cudaCreateChannelDesc<int>())
{
    size_t height = values.size() / width;

    OK(cudaMallocArray(array.out(), &element, width, height, flags));
    OK(cudaMemcpy2DToArray(array, 0, 0, values.data(), width * INT, width * INT, height,
                           cudaMemcpyHostToDevice));
}

CASE(copy_in_every_direction)
{
    const Ints values = counting(1001);
    const size_t bytes = values.size() * INT;

    for (bool inferred : {false, true}) {
        auto kind = [&](cudaMemcpyKind stated) { return inferred ? cudaMemcpyDefault : stated; };
        Ints staged(1001), back(1001);
        Buffer a(1001), b(1001), c(1001);

        OK(cudaMemcpy(staged.data(), values.data(), bytes, kind(cudaMemcpyHostToHost)));
        OK(cudaMemcpy(a, staged.data(), bytes, kind(cudaMemcpyHostToDevice)));
        OK(cudaMemcpy(b, a, bytes, kind(cudaMemcpyDeviceToDevice)));
        OK(cudaMemcpyPeer(c, 0, b, 0, bytes));
        OK(cudaMemcpy(back.data(), c, bytes, kind(cudaMemcpyDeviceToHost)));
        TRUE(back == values);
    }
}

CASE(copy_in_stream_order)
{
    Buffer a(counting(33)), b(33);
    Pinned first(33), second(33);
    Stream stream;

    spin<<<1, 1, 0, stream>>>(20);
    OK(cudaMemcpyAsync(first, a, a.bytes, cudaMemcpyDeviceToHost, stream));
    OK(cudaMemcpyAsync(second, first, a.bytes, cudaMemcpyHostToHost, stream));
    OK(cudaMemsetAsync(a, 0, a.bytes, stream));
    OK(cudaMemcpyAsync(a, second, a.bytes, cudaMemcpyHostToDevice, stream));
    OK(cudaMemcpyPeerAsync(b, 0, a, 0, a.bytes, stream));
    TRUE(b.read() == counting(33));
}

CASE(copy_is_refused)
{
    Buffer device(16);
    Array array;
    int host[16];

    make_array(array, counting(16), 4);
    OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    OK(cudaMemcpy2D(device, 8, host, 8, 8, 0, cudaMemcpyHostToDevice));
    FAILS(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    FAILS(cudaMemcpy(device, host, 4, (cudaMemcpyKind)7), cudaErrorInvalidMemcpyDirection);
    FAILS(cudaMemcpyPeer(device, 99, device, 0, 4), cudaErrorInvalidDevice);
    FAILS(cudaMemcpy2D(device, 4, host, 8, 8, 2, cudaMemcpyHostToDevice),
          cudaErrorInvalidPitchValue);
    FAILS(cudaMemcpy2DToArray(array, 0, 0, host, 16, 16, 4, cudaMemcpyDeviceToHost),
          cudaErrorInvalidMemcpyDirection);
    FAILS(cudaMemcpy2DToArray(array, 4, 0, host, 16, 16, 4, cudaMemcpyHostToDevice),
          cudaErrorInvalidValue);
    cudaMemcpy3DParms no_source = {};
    no_source.dstArray = array;
    no_source.extent = {1, 1, 1};
    FAILS(cudaMemcpy3D(&no_source), cudaErrorInvalidValue);
}

CASE(copy_rectangles)
{
    const Ints values = counting(7 * 5);
    Owned<void *, cudaFree> pitched;
    Buffer tight(9 * 5);
    Ints back(3 * 5), row(2);
    Stream stream(cudaStreamDefault);
    size_t pitch;

    OK(cudaMallocPitch(pitched.out(), &pitch, 3 * INT, 5));
    TRUE(pitch >= 3 * INT && pitch % 32 == 0);
    OK(cudaMemcpy2D(pitched, pitch, &values[2], 7 * INT, 3 * INT, 5, cudaMemcpyHostToDevice));
    OK(cudaMemcpy2D(tight, 9 * INT, pitched, pitch, 3 * INT, 5, cudaMemcpyDeviceToDevice));
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy2DAsync(back.data(), 3 * INT, tight, 9 * INT, 3 * INT, 5, cudaMemcpyDefault,
                         stream));
    OK(cudaStreamSynchronize(stream));
    EACH(back.size(), back[i], i / 3 * 7 + i % 3 + 3);
    Ints all = tight.read();
    EACH(all.size(), all[i], i % 9 < 3 ? i / 9 * 7 + i % 9 + 3 : 0);
    OK(cudaMemcpy2D(row.data(), INT, values.data(), 7 * INT, INT, 2, cudaMemcpyHostToHost));
    TRUE(row == (Ints{1, 8}));
}

CASE(copy_rectangles_of_arrays)
{
    Array a, b;
    Buffer corner(4);

    make_array(a, counting(5 * 4), 5);
    make_array(b, Ints(3 * 3), 3);
    OK(cudaMemcpy2DArrayToArray(b, INT, 1, a, 3 * INT, 2, 2 * INT, 2));
    TRUE(read_array(b, 3, 3) == (Ints{0, 0, 0, 0, 14, 15, 0, 19, 20}));
    OK(cudaMemcpy2DFromArrayAsync(corner, 2 * INT, a, 0, 0, 2 * INT, 2, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy2DToArrayAsync(b, 0, 0, corner, 2 * INT, 2 * INT, 2, cudaMemcpyDefault));
    TRUE(read_array(b, 3, 3) == (Ints{1, 2, 0, 6, 7, 15, 0, 19, 20}));
}

CASE(copy_runs_that_wrap_around_an_array)
{
    const Ints values = counting(12);
    Array a, b;
    Ints back(12);

    make_array(a, Ints(4 * 5), 4);
    make_array(b, Ints(3 * 5), 3);
    OK(cudaMemcpyToArray(a, INT, 1, values.data(), 12 * INT, cudaMemcpyHostToDevice));
    Ints all = read_array(a, 4, 5);
    EACH(all.size(), all[i], i >= 5 && i < 17 ? i - 4 : 0);
    OK(cudaMemcpyArrayToArray(b, 2 * INT, 0, a, INT, 1, 12 * INT));
    OK(cudaMemcpyFromArray(back.data(), b, 2 * INT, 0, 12 * INT, cudaMemcpyDeviceToHost));
    TRUE(back == values);
}

CASE(copy_boxes)
{
    Ints values = counting(7 * 5 * 4), back(3 * 2 * 2);
    cudaChannelFormatDesc element = cudaCreateChannelDesc<int>();
    cudaPitchedPtr volume;
    cudaMemcpy3DParms up = {}, down = {};
    cudaMemcpy3DPeerParms across = {};
    Array array;

    OK(cudaMalloc3D(&volume, {5 * INT, 4, 3}));
    OK(cudaMalloc3DArray(array.out(), &element, {6, 5, 4}));
    up.srcPtr = {values.data(), 7 * INT, 7, 5};
    up.srcPos = {2 * INT, 1, 1};
    up.dstPtr = volume;
    up.extent = {5 * INT, 4, 3};
    up.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&up));
    across.srcPtr = volume;
    across.dstArray = array;
    across.dstPos = {1, 1, 1};
    across.extent = {5, 4, 3};
    OK(cudaMemcpy3DPeer(&across));
    down.srcArray = array;
    down.srcPos = {2, 2, 2};
    down.dstPtr = {back.data(), 3 * INT, 3, 2};
    down.extent = {3, 2, 2};
    down.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3DAsync(&down));
    OK(cudaDeviceSynchronize());
    EACH(back.size(), back[i], 1 + (i % 3 + 3) + (i / 3 % 2 + 2) * 7 + (i / 6 + 2) * 35);
    OK(cudaFree(volume.ptr));
}

GPU_CASE(copy_batches)
{
    Buffer source(counting(6)), a(2), b(3), box(4);
    Stream stream;
    void *targets[] = {a, b};
    const void *sources[] = {source, source + 3};
    size_t sizes[] = {a.bytes, b.bytes}, first = 0;
    cudaMemcpyAttributes how = {cudaMemcpySrcAccessOrderStream};
    cudaMemcpy3DBatchOp copy = {{cudaMemcpyOperandTypePointer},
                                {cudaMemcpyOperandTypePointer},
                                {2 * INT, 2, 1},
                                cudaMemcpySrcAccessOrderStream};

    OK(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &how, &first, 1, stream));
    TRUE(a.read() == (Ints{1, 2}) && b.read() == (Ints{4, 5, 6}));
    copy.src.op.ptr = {source, 3 * INT};
    copy.dst.op.ptr = {box};
    OK(cudaMemcpy3DBatchAsync(1, &copy, 0, stream));
    TRUE(box.read() == (Ints{1, 2, 4, 5}));
}

CASE(fill_runs_rectangles_and_boxes)
{
    Buffer run(5), plane(3 * 3), box(3 * 3 * 3), slabs(3 * 3 * 3);
    const int ones = 0x01010101;

    OK(cudaMemset(run + 1, 0x501, 3 * INT));
    OK(cudaMemset(nullptr, 0, 0));
    TRUE(run.read() == (Ints{0, ones, ones, ones, 0}));
    OK(cudaMemset2D(plane, 3 * INT, 1, 2 * INT, 2));
    TRUE(plane.read() == (Ints{ones, ones, 0, ones, ones, 0, 0, 0, 0}));
    OK(cudaMemset3D({box, 3 * INT, 3 * INT, 3}, 1, {2 * INT, 2, 2}));
    Ints got = box.read();
    EACH(got.size(), got[i], i % 3 < 2 && i / 3 % 3 < 2 && i < 18 ? ones : 0);
    OK(cudaMemset3DAsync({slabs, 3 * INT, 3 * INT, 3}, 1, {INT, 3, 2}));
    got = slabs.read();
    EACH(got.size(), got[i], i % 3 == 0 && i < 18 ? ones : 0);
    FAILS(cudaMemset(nullptr, 0, 4), cudaErrorInvalidValue);
    FAILS(cudaMemset2D(plane, INT, 0, 2 * INT, 2), cudaErrorInvalidValue);
}
