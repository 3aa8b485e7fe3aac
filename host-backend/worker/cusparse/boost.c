/* SPDX-License-Identifier: MIT */
/*
 * The tolerance and the value that replace a small pivot. Only a later factorization uses them,
 * and the library does not promise to copy them, so those in host memory outlive their command.
 */
#include "cusparse-dispatch.h"

typedef struct Boost {
    double tolerance;
    cuDoubleComplex value; /* the widest type */
} Boost;

/* An info object that reuses an address reuses the place too. */
static Boost *boost_of(void *info)
{
    static GMutex lock;
    static GHashTable *boosts;

    g_mutex_lock(&lock);
    if (!boosts)
        boosts = g_hash_table_new(NULL, NULL);

    Boost *boost = g_hash_table_lookup(boosts, info);
    if (!boost) {
        boost = g_new0(Boost, 1);
        g_hash_table_insert(boosts, info, boost);
    }
    g_mutex_unlock(&lock);
    return boost;
}

static bool scalars_are_on_host(cusparseHandle_t handle)
{
    cusparsePointerMode_t mode;

    return handle && cusparse_host.cusparseGetPointerMode &&
           !cusparse_host.cusparseGetPointerMode(handle, &mode) &&
           mode == CUSPARSE_POINTER_MODE_HOST;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define BOOST(name, Info, Value)                                                                   \
    cusparseStatus_t host_##name(cusparseHandle_t handle, Info info, int enable_boost,             \
                                 double *tol, Value *boost_val)                                    \
    {                                                                                              \
        if (!cusparse_host.name)                                                                   \
            return CUSPARSE_STATUS_NOT_SUPPORTED;                                                  \
        if (tol && boost_val && scalars_are_on_host(handle)) {                                     \
            Boost *kept = boost_of(info);                                                          \
                                                                                                   \
            tol = memcpy(&kept->tolerance, tol, sizeof *tol);                                      \
            boost_val = memcpy(&kept->value, boost_val, sizeof *boost_val);                        \
        }                                                                                          \
        return cusparse_host.name(handle, info, enable_boost, tol, boost_val);                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define BOOSTS(letter, Value)                                                                      \
    BOOST(cusparse##letter##csrilu02_numericBoost, csrilu02Info_t, Value)                          \
    BOOST(cusparse##letter##bsrilu02_numericBoost, bsrilu02Info_t, Value)

BOOSTS(S, float)
BOOSTS(D, double)
BOOSTS(C, cuComplex)
BOOSTS(Z, cuDoubleComplex)
