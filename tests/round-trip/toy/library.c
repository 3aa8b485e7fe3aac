/* SPDX-License-Identifier: MIT */
/* The host's libtoy, on the simulated driver. */
#include <glib.h>

#include "tests/round-trip/toy/toy.h"

struct ToyObject {
    ToySettings settings;
};

static int calls_made;
static gboolean fails_next;

static ToyStatus admit(int argument)
{
    calls_made++;
    if (fails_next) {
        fails_next = FALSE;
        return TOY_FAILED;
    }
    return argument < 0 ? TOY_NEGATIVE : TOY_SUCCESS;
}

static ToyStatus store(int *place, int value)
{
    ToyStatus status = admit(value);

    if (!status)
        *place = value;
    return status;
}

ToyStatus toyCreate(int size, ToyPlan *plan)
{
    ToyStatus status = admit(size);

    if (!status) {
        *plan = g_new0(struct ToyObject, 1);
        (*plan)->settings.size = size;
    }
    return status;
}

ToyStatus toyDestroy(ToyPlan plan)
{
    g_free(plan);
    return admit(0);
}

ToyStatus toySetMode(ToyPlan plan, int mode)
{
    return plan ? store(&plan->settings.mode, mode) : TOY_INVALID;
}

ToyStatus toySetOption(ToyPlan plan, int option, int value)
{
    return store(&plan->settings.options[option], value);
}

ToyStatus toyReset(ToyPlan plan, int size)
{
    plan->settings = (ToySettings){.size = size};
    return admit(0);
}

ToyStatus toyDescribe(ToyPlan plan, ToySettings *settings)
{
    *settings = plan->settings;
    return admit(0);
}

ToyStatus toyScale(ToyPlan plan G_GNUC_UNUSED, int number, const int *factor, int *product)
{
    ToyStatus status = admit(number);
    int value = 0;

    if (status)
        return status;
    if (cuMemcpy((CUdeviceptr)&value, (CUdeviceptr)factor, sizeof value))
        return TOY_FAILED;
    value *= number;
    return cuMemcpy((CUdeviceptr)product, (CUdeviceptr)&value, sizeof value) ? TOY_FAILED : 0;
}

ToyStatus toyFill(ToyPlan plan, void *words, int count, CUstream stream)
{
    ToyStatus status = admit(count);

    if (status)
        return status;
    return cuMemsetD32Async((CUdeviceptr)words, plan->settings.mode, count, stream) ? TOY_FAILED
                                                                                    : 0;
}

ToyStatus toyCountCalls(int *calls)
{
    *calls = calls_made;
    calls_made = 0;
    return TOY_SUCCESS;
}

ToyStatus toyFailNextCall(void)
{
    fails_next = TRUE;
    return TOY_SUCCESS;
}
