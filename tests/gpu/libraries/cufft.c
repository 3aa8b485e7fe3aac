/* SPDX-License-Identifier: MIT */
/* cuFFT's plans and transforms, against the definition of the transform. */
#include <complex.h>
#include <cufftXt.h>
#include <math.h>

#include "tests/gpu/driver/harness.h"

#define FFT(call) EQUAL(call, CUFFT_SUCCESS)
#define POINTS 120

typedef struct Extent {
    int axes[3];
    int batch;
} Extent;

static const Extent line = {{1, 1, POINTS}, 1}, lines = {{1, 1, 30}, 4};
static const Extent plane = {{1, 10, 12}, 1}, planes = {{1, 5, 8}, 3}, box = {{4, 5, 6}, 1};

static double complex sample(int i)
{
    return sin(0.7 * i * i) + I * cos(1.3 * i);
}

/* Element k of the forward transform of the samples, or of their real parts. */
static double complex expected(Extent shape, int k, bool real)
{
    int size = shape.axes[0] * shape.axes[1] * shape.axes[2];
    double complex sum = 0;

    for (int i = 0; i < size; i++) {
        double complex value = sample(k - k % size + i);
        double turns = 0;

        for (int axis = 2, from = i, to = k % size; axis >= 0; axis--) {
            int length = shape.axes[axis];

            turns += (double)(from % length * (to % length)) / length;
            from /= length;
            to /= length;
        }
        sum += (real ? creal(value) : value) * cexp(-2 * M_PI * I * turns);
    }
    return sum;
}

static void *upload(const void *data, size_t size)
{
    CUdeviceptr address = device_new(POINTS * sizeof(double complex));

    OK(cuMemcpyHtoD(address, data, size));
    OK(cuCtxSynchronize());
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

static void download(void *to, const void *from, size_t size)
{
    OK(cuCtxSynchronize());
    OK(cuMemcpyDtoH(to, (CUdeviceptr)from, size));
}

static cufftComplex *signal_new(void)
{
    float complex values[POINTS];

    for (int i = 0; i < POINTS; i++)
        values[i] = (float complex)sample(i);
    return upload(values, sizeof values);
}

static void check_spectrum(const cufftComplex *spectrum, Extent shape)
{
    float complex values[POINTS];

    download(values, spectrum, sizeof values);
    for (int k = 0; k < POINTS; k++)
        MUST(cabs(values[k] - expected(shape, k, false)) < 1e-3);
}

/* The second transform is one that vgpu has learned not to wait for. */
static void check_plan(cufftHandle plan, Extent shape)
{
    for (int round = 0; round < 2; round++) {
        cufftComplex *data = signal_new();

        FFT(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
        check_spectrum(data, shape);
    }
    FFT(cufftDestroy(plan));
}

static cufftHandle handle_new(void)
{
    cufftHandle plan;

    FFT(cufftCreate(&plan));
    return plan;
}

CASE(version)
{
    int version = 0, major = 0;

    FFT(cufftGetVersion(&version));
    FFT(cufftGetProperty(MAJOR_VERSION, &major));
    EQUAL(major, CUFFT_VER_MAJOR);
    EQUAL(version / 1000, major);
}

CASE(plans_in_one_step)
{
    cufftHandle plan;

    FFT(cufftPlan1d(&plan, 30, CUFFT_C2C, 4));
    check_plan(plan, lines);
    FFT(cufftPlan2d(&plan, 10, 12, CUFFT_C2C));
    check_plan(plan, plane);
    FFT(cufftPlan3d(&plan, 4, 5, 6, CUFFT_C2C));
    check_plan(plan, box);
    FFT(cufftPlanMany(&plan, 2, (int[]){5, 8}, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 3));
    check_plan(plan, planes);
}

CASE(plans_in_two_steps)
{
    long long wide[] = {5, 8};
    int axes[] = {5, 8};
    cufftHandle plan;
    size_t size;

    FFT(cufftMakePlan1d(plan = handle_new(), POINTS, CUFFT_C2C, 1, &size));
    check_plan(plan, line);
    FFT(cufftMakePlan2d(plan = handle_new(), 10, 12, CUFFT_C2C, &size));
    check_plan(plan, plane);
    FFT(cufftMakePlan3d(plan = handle_new(), 4, 5, 6, CUFFT_C2C, &size));
    check_plan(plan, box);
    plan = handle_new();
    FFT(cufftMakePlanMany(plan, 2, axes, axes, 1, 40, axes, 1, 40, CUFFT_C2C, 3, &size));
    check_plan(plan, planes);
    plan = handle_new();
    FFT(cufftMakePlanMany64(plan, 2, wide, wide, 1, 40, wide, 1, 40, CUFFT_C2C, 3, &size));
    check_plan(plan, planes);
}

/* A large prime length cannot do without a work area. */
CASE(work_sizes)
{
    size_t estimated = 0, asked = 0, made = 0, kept = 0;
    cufftHandle plan = handle_new();

    FFT(cufftEstimate1d(100003, CUFFT_C2C, 1, &estimated));
    FFT(cufftGetSize1d(plan, 100003, CUFFT_C2C, 1, &asked));
    FFT(cufftMakePlan1d(plan, 100003, CUFFT_C2C, 1, &made));
    FFT(cufftGetSize(plan, &kept));
    CHECK(estimated > 0 && asked > 0 && made > 0);
    EQUAL(kept, made);
    FFT(cufftDestroy(plan));
}

CASE(as_pytorch_does_and_in_a_graph)
{
    cufftHandle plan = handle_new();
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    cufftComplex *in = signal_new(), *out[] = {signal_new(), signal_new()};
    CUgraph graph;
    size_t size;

    FFT(cufftSetAutoAllocation(plan, 0));
    FFT(cufftXtMakePlanMany(plan, 3, (long long[]){4, 5, 6}, NULL, 1, 1, CUDA_C_32F, NULL, 1, 1,
                            CUDA_C_32F, 1, &size, CUDA_C_32F));
    FFT(cufftSetStream(plan, stream));
    FFT(cufftSetWorkArea(plan, (void *)device_new(size + 1))); // NOLINT(performance-no-int-to-ptr)
    FFT(cufftXtExec(plan, in, out[0], CUFFT_FORWARD));
    check_spectrum(out[0], box);

    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    FFT(cufftXtExec(plan, in, out[1], CUFFT_FORWARD));
    OK(cuStreamEndCapture(stream, &graph));
    run_graph(instantiate(graph), stream);
    check_spectrum(out[1], box);
    FFT(cufftDestroy(plan));
}

CASE(real_doubles_there_and_back)
{
    double values[POINTS];
    double complex spectrum[POINTS / 2 + 1];
    cufftHandle forward, back;

    for (int i = 0; i < POINTS; i++)
        values[i] = creal(sample(i));

    void *real = upload(values, sizeof values), *half = signal_new(), *again = signal_new();
    FFT(cufftPlan1d(&forward, POINTS, CUFFT_D2Z, 1));
    FFT(cufftPlan1d(&back, POINTS, CUFFT_Z2D, 1));
    FFT(cufftExecD2Z(forward, real, half));
    download(spectrum, half, sizeof spectrum);
    for (int k = 0; k < (int)LENGTH(spectrum); k++)
        MUST(cabs(spectrum[k] - expected(line, k, true)) < 1e-9);

    FFT(cufftExecZ2D(back, half, again));
    download(values, again, sizeof values);
    for (int i = 0; i < POINTS; i++)
        MUST(fabs(values[i] / POINTS - creal(sample(i))) < 1e-9);
}

CASE(mistakes_fail_at_the_call)
{
    cufftComplex *data = signal_new();
    cufftHandle plan;

    EQUAL(cufftPlan1d(&plan, 0, CUFFT_C2C, 1), CUFFT_INVALID_SIZE);
    EQUAL(cufftExecC2C(123456, data, data, CUFFT_FORWARD), CUFFT_INVALID_PLAN);
    EQUAL(cufftDestroy(123456), CUFFT_INVALID_PLAN);
}
