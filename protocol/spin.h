/* SPDX-License-Identifier: MIT */
/*
 * How long to spin before sleeping. A wait that ended soon after its spin raises the budget, and a
 * long one lowers it: a busy connection never sleeps, and an idle one never spins.
 */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define VGPU_SPIN_MIN_NS UINT64_C(50000)
#define VGPU_SPIN_MAX_NS UINT64_C(2000000)
/* For waits on the GPU, which spin natively too. A wake-up adds under 1% to a longer one. */
#define VGPU_SPIN_PATIENT_NS UINT64_C(20000000)
/* From here on, the spinner offers its core to others, perhaps to the thread that it awaits. */
#define VGPU_SPIN_YIELD_NS UINT64_C(20000)

typedef struct VgpuSpinner {
    uint64_t extra_ns; /* above the minimum */
    uint64_t started_ns;
    bool patient;
} VgpuSpinner;

static inline uint64_t vgpu_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline void vgpu_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* True if *word changed within the budget. */
static inline bool vgpu_spin_while(VgpuSpinner *spinner, const _Atomic uint32_t *word,
                                   uint32_t value)
{
    for (bool first = true;; first = false) {
        for (int i = 0; i < 64; i++) {
            if (atomic_load_explicit(word, memory_order_acquire) != value)
                return true;
            vgpu_cpu_relax();
        }
        uint64_t now = vgpu_now_ns();
        if (first)
            spinner->started_ns = now;
        if (now - spinner->started_ns > VGPU_SPIN_MIN_NS + spinner->extra_ns)
            return false;
        if (now - spinner->started_ns > VGPU_SPIN_YIELD_NS)
            sched_yield();
    }
}

/* To be called when the sleep that followed a fruitless spin is over. */
static inline void vgpu_spin_learn(VgpuSpinner *spinner)
{
    uint64_t waited = vgpu_now_ns() - spinner->started_ns;
    uint64_t most = spinner->patient ? VGPU_SPIN_PATIENT_NS : VGPU_SPIN_MAX_NS;

    if (waited > most)
        spinner->extra_ns /= 2;
    else
        spinner->extra_ns = 2 * waited < most ? 2 * waited : most;
}
