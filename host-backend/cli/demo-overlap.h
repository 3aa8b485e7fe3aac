/* SPDX-License-Identifier: MIT */
/* Arithmetic on the times at which kernels ran. No I/O. */
#pragma once

#include <glib.h>

/* In the device's nanoseconds. A trace is an array of these, in order and apart. */
typedef struct DemoSpan {
    guint64 start;
    guint64 end;
} DemoSpan;

/* Reads "START END START END ...". Returns NULL unless that is a trace. */
GArray *demo_trace_parse(const char *text);

/* From the first start to the last end. The trace must not be empty. */
DemoSpan demo_trace_extent(const GArray *trace);

/* The nanoseconds that lie both in a span of `a` and in a span of `b`. */
guint64 demo_trace_overlap(const GArray *a, const GArray *b);

/* The nanoseconds of `window` that lie in a span. */
guint64 demo_trace_busy(const GArray *trace, DemoSpan window);
