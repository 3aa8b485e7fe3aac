/* SPDX-License-Identifier: MIT */
/*
 * How `vgpu bench` and `vgpu demo` talk to the measuring programs, which are ordinary CUDA and
 * OpenCL programs and the same binary natively and on vgpu.
 *
 * A program writes BENCH_READY once it has checked its first kernel's result. Then it answers each
 * line "REQUEST COUNT" on its standard input with one line, until the input ends. Every request
 * checks what the device computed. A program that cannot go on writes BENCH_ABSENT or BENCH_ERROR
 * and the reason, and exits.
 *
 *   device, software   a description
 *   launch-sync N      seconds for a launch and a wait, the mean of N
 *   churn N            seconds for N small kernels of fixed work
 *   trace N            runs those too, and lists "START END" in the device's nanoseconds for each
 *
 * Only CUDA:
 *
 *   mps                1 if the GPU is shared through MPS, else 0
 *   launch-caller N    seconds that a launch takes its caller, the mean of N
 *   launch-sustained N seconds a launch, for N launches and one wait
 *   pinned-upload N, pinned-download N, pageable-upload N, pageable-download N
 *                      bytes a second, over N copies
 *   release            frees the buffers of the copies
 *   doorbells N        how often N launches and one wait ring the doorbell, in a VM
 *
 * PyTorch's program is ready once it has a device. It answers device, software, mps and these:
 *
 *   JOB N              seconds for a step of that job, the median of N. The first such request
 *                      builds the model, or answers BENCH_ABSENT and goes on
 *   results            what each step of the latest job has computed, as a list of numbers
 *   tolerance          how far those may differ between runs, as a part of their size
 */
#pragma once

#define BENCH_READY "ready"
#define BENCH_ABSENT "absent: "
#define BENCH_ERROR "error: "

/* The greatest N of churn and trace. */
#define BENCH_MAX_CHURN 20000
