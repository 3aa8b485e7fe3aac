/* SPDX-License-Identifier: MIT */
/* When a library's call waits, is posted or is answered from memory. Each case needs a process. */
#include <glib.h>

#include "guest-driver/link/call.h"
#include "tests/round-trip/toy/toy.h"

#define OK(call) g_assert_cmpint(call, ==, 0)
#define EXPECT(call, status, posts)                                                                \
    do {                                                                                           \
        uint32_t before = vgpu_posted;                                                             \
        g_assert_cmpint(call, ==, status);                                                         \
        g_assert_cmpuint(vgpu_posted - before, ==, posts);                                         \
    } while (0)
#define WAITS(call, status) EXPECT(call, status, 0)
#define POSTS(call) EXPECT(call, TOY_SUCCESS, 1)

static ToyPlan plan_new(int size)
{
    ToyPlan plan;

    OK(toyCreate(size, &plan));
    return plan;
}

static int *device_words(void)
{
    CUdeviceptr words;

    OK(cuMemAlloc(&words, 4096));
    return (int *)words;
}

static int peek(const int *device_word)
{
    int value;

    OK(cuMemcpyDtoH(&value, (CUdeviceptr)device_word, sizeof value));
    return value;
}

static int calls(void)
{
    int count;

    OK(toyCountCalls(&count));
    return count;
}

/* Checks the description, and says whether the library was asked for it. */
static bool asks(ToyPlan plan, ToySettings expected)
{
    ToySettings settings;

    memset(&settings, 0xee, sizeof settings);
    calls();
    OK(toyDescribe(plan, &settings));
    g_assert_cmpmem(&settings, sizeof settings, &expected, sizeof expected);
    return calls();
}

static void test_first_use_waits(void)
{
    ToyPlan plan = plan_new(1), twin = NULL;
    int *words = device_words();

    WAITS(toyFill(plan, words, -1, NULL), TOY_NEGATIVE);
    WAITS(toyFill(plan, words, -1, NULL), TOY_NEGATIVE);
    WAITS(toyFill(plan, words, 4, NULL), TOY_SUCCESS);
    POSTS(toyFill(plan, words, 4, NULL));
    WAITS(toyFill(plan, words, 5, NULL), TOY_SUCCESS);
    POSTS(toyFill(plan, words + 64, 4, NULL));
    WAITS(toyFill(plan, words + 1, 4, NULL), TOY_SUCCESS);
    WAITS(toyCreate(-1, &twin), TOY_NEGATIVE);
    g_assert_null(twin);
    POSTS(toyCreate(1, &twin));
    POSTS(toyFill(twin, words, 4, NULL));
    g_assert_cmpint(calls(), ==, 11);
}

static void test_settings_change_the_signature(void)
{
    ToyPlan plan = plan_new(1);
    int *words = device_words();

    for (int step = 0; step < 8; step++) {
        OK(toySetMode(plan, 7 + step % 2));
        EXPECT(toyFill(plan, words, 4, NULL), TOY_SUCCESS, step >= 2);
        g_assert_cmpint(peek(words + 3), ==, 7 + step % 2);
    }
    POSTS(toySetMode(plan, 7));
    WAITS(toySetMode(plan, -1), TOY_NEGATIVE);
    POSTS(toyFill(plan, words, 4, NULL));
    WAITS(toyFill(plan_new(2), words, 4, NULL), TOY_SUCCESS);
}

static void test_memos_follow_settings(void)
{
    ToyPlan one = plan_new(3), other = plan_new(3);
    ToySettings settings;

    g_assert_true(asks(one, (ToySettings){.size = 3}));
    g_assert_false(asks(other, (ToySettings){.size = 3}));
    g_assert_true(asks(plan_new(4), (ToySettings){.size = 4}));

    OK(toySetMode(one, 5) | toySetOption(one, 0, 1) | toySetOption(one, 1, 2));
    g_assert_true(asks(one, (ToySettings){3, 5, {1, 2}}));
    OK(toySetOption(other, 1, 1) | toySetOption(other, 0, 2) | toySetMode(other, 5));
    g_assert_true(asks(other, (ToySettings){3, 5, {2, 1}}));
    OK(toySetOption(other, 1, 2) | toySetOption(other, 0, 1));
    g_assert_false(asks(other, (ToySettings){3, 5, {1, 2}}));

    OK(toySetMode(one, 6) | toyFailNextCall());
    WAITS(toyDescribe(one, &settings), TOY_FAILED);
    g_assert_true(asks(one, (ToySettings){3, 6, {1, 2}}));

    OK(toyReset(one, 8) | toyReset(other, 8));
    g_assert_true(asks(one, (ToySettings){.size = 8}));
    g_assert_false(asks(other, (ToySettings){.size = 8}));
}

/* There are more options than a handle's state has room for. */
static void test_memos_are_never_stale(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    ToyPlan plans[] = {plan_new(0), plan_new(0)};
    ToySettings settings[2] = {0};

    for (int step = 0; step < 3000; step++) {
        int which = g_rand_boolean(random), value = g_rand_int_range(random, 0, 3);
        int option = g_rand_int_range(random, 0, step < 500 ? 3 : TOY_OPTIONS);

        OK(toySetOption(plans[which], option, value));
        settings[which].options[option] = value;
        if (step % 200 == 0) {
            OK(toyReset(plans[which], value));
            settings[which] = (ToySettings){.size = value};
        }
        asks(plans[which], settings[which]);
    }
}

static void test_scalars_anywhere(void)
{
    ToyPlan plan = plan_new(1);
    int *device = device_words(), *pinned, factor = 3, product = 0;

    OK(cuMemAllocHost((void **)&pinned, 2 * sizeof *pinned));
    for (int round = 0; round < 2; round++, factor++) {
        WAITS(toyScale(plan, 2, &factor, &product), TOY_SUCCESS);
        g_assert_cmpint(product, ==, 2 * factor);
        EXPECT(toyScale(plan, 2, &factor, device), TOY_SUCCESS, round);
        EXPECT(toyScale(plan, 2, device, device + 1), TOY_SUCCESS, round);
        WAITS(toyScale(plan, 2, device + 1, pinned), TOY_SUCCESS);
        g_assert_cmpint(*pinned, ==, 8 * factor);
        WAITS(toyScale(plan, 2, pinned, device), TOY_SUCCESS);
        *pinned = 0;
        g_assert_cmpint(peek(device), ==, 16 * factor);
    }
}

static void test_bad_handles(void)
{
    ToyPlan plan = plan_new(1);
    ToySettings settings;
    CUstream stream;

    OK(cuStreamCreate(&stream, 0));
    OK(toySetMode(plan, 1) | toySetMode(plan, 1) | toyDescribe(plan, &settings));
    WAITS(toySetMode(NULL, 1), TOY_INVALID);
    WAITS(toySetMode((ToyPlan)stream, 1), TOY_INVALID);
    WAITS(toyDestroy((ToyPlan)stream), TOY_INVALID);
    OK(cuStreamSynchronize(stream));
    POSTS(toyDestroy(plan));
    WAITS(toySetMode(plan, 1), TOY_INVALID);
    WAITS(toyDescribe(plan, &settings), TOY_INVALID);
    WAITS(toyDestroy(plan), TOY_INVALID);
    OK(cuCtxSynchronize());
}

static void test_late_failure(void)
{
    ToyPlan plan = plan_new(1);
    int *words = device_words();

    OK(toyFill(plan, words, 4, NULL) | toyFailNextCall());
    POSTS(toyFill(plan, words, 4, NULL));
    OK(toyFailNextCall());
    WAITS(toyFill(plan, words, 4, NULL), TOY_FAILED);
    g_assert_cmpint(cuCtxSynchronize(), ==, CUDA_ERROR_UNKNOWN);
    OK(cuCtxSynchronize());
    POSTS(toyFill(plan, words, 4, NULL));
}

/* The guest took the setting for made, and must not answer for others from what it hears now. */
static void test_failed_setting_spoils_no_memo(void)
{
    ToyPlan first = plan_new(1), failing = plan_new(1);

    OK(toySetMode(first, 9) | toyFailNextCall());
    POSTS(toySetMode(failing, 9));
    asks(failing, (ToySettings){.size = 1});
    g_assert_cmpint(cuCtxSynchronize(), ==, CUDA_ERROR_UNKNOWN);
    asks(failing, (ToySettings){.size = 1});
    asks(first, (ToySettings){.size = 1, .mode = 9});
}

static void test_capture(void)
{
    ToyPlan plan = plan_new(1);
    int *words = device_words();
    CUstream stream;
    CUgraph graph;
    CUgraphExec exec;

    OK(cuStreamCreate(&stream, 0));
    OK(toySetMode(plan, 7) | toyFill(plan, words, 4, stream));
    POSTS(toyFill(plan, words, 4, stream));
    OK(cuMemsetD32((CUdeviceptr)words, 1, 4));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    WAITS(toyFill(plan, words, 4, stream), TOY_SUCCESS);
    OK(cuStreamEndCapture(stream, &graph));
    g_assert_cmpint(peek(words), ==, 1);
    OK(cuGraphInstantiate(&exec, graph, 0));
    OK(cuGraphLaunch(exec, stream));
    g_assert_cmpint(peek(words), ==, 7);
    POSTS(toyFill(plan, words, 4, stream));
}

static void *fill_on_a_new_thread(void *words)
{
    ToyPlan plan = plan_new(1);

    OK(toySetMode(plan, 5) | toyFill(plan, words, 1, NULL));
    POSTS(toyFill(plan, (int *)words + 64, 1, NULL));
    return NULL;
}

static void test_contexts(void)
{
    CUcontext current, primary, other;
    ToyPlan plan;
    int *words;

    calls();
    OK(cuCtxGetCurrent(&current));
    g_assert_null(current);
    plan_new(1);
    OK(cuCtxGetCurrent(&current) | cuDevicePrimaryCtxRetain(&primary, 0));
    g_assert_true(current == primary);

    words = device_words();
    g_thread_join(g_thread_new(NULL, fill_on_a_new_thread, words));
    g_assert_cmpint(peek(words + 64), ==, 5);
    OK(cuCtxCreate(&other, NULL, 0, 0));
    WAITS(toyCreate(1, &plan), TOY_SUCCESS);
}

static void test_unsupported_functions(void)
{
    for (int i = 0; i < 2; i++) {
        WAITS(toyTooNew(), TOY_UNSUPPORTED);
        WAITS(toyLeftOut(), TOY_UNSUPPORTED);
    }
}

static void test_no_library(void)
{
    ToyPlan plan;

    WAITS(toyCreate(1, &plan), TOY_UNSUPPORTED);
    WAITS(toyCreate(1, &plan), TOY_UNSUPPORTED);
    OK(cuCtxSynchronize());
}

static void test_steady_state(void)
{
    ToySettings settings;

    for (int i = 0; i < 10; i++) {
        ToyPlan plan = plan_new(1);

        OK(toySetMode(plan, i % 2));
        OK(toyDescribe(plan, &settings));
        OK(toyDestroy(plan));
    }
    g_assert_cmpint(calls(), ==, 32);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/first-use-waits", test_first_use_waits);
    g_test_add_func("/settings-change-the-signature", test_settings_change_the_signature);
    g_test_add_func("/memos-follow-settings", test_memos_follow_settings);
    g_test_add_func("/memos-are-never-stale", test_memos_are_never_stale);
    g_test_add_func("/scalars-anywhere", test_scalars_anywhere);
    g_test_add_func("/bad-handles", test_bad_handles);
    g_test_add_func("/late-failure", test_late_failure);
    g_test_add_func("/failed-setting-spoils-no-memo", test_failed_setting_spoils_no_memo);
    g_test_add_func("/capture", test_capture);
    g_test_add_func("/contexts", test_contexts);
    g_test_add_func("/unsupported-functions", test_unsupported_functions);
    g_test_add_func("/no-library", test_no_library);
    g_test_add_func("/steady-state", test_steady_state);
    return g_test_run();
}
