/* SPDX-License-Identifier: MIT */
#include "host-backend/cli/demo-overlap.h"

static gboolean read_time(const char **text, guint64 *time)
{
    char *end = NULL;

    if (!g_ascii_isdigit(**text))
        return FALSE;
    *time = g_ascii_strtoull(*text, &end, 10);
    *text = *end == ' ' ? end + 1 : end;
    return TRUE;
}

GArray *demo_trace_parse(const char *text)
{
    g_autoptr(GArray) trace = g_array_new(FALSE, FALSE, sizeof(DemoSpan));
    guint64 previous_end = 0;

    while (*text) {
        DemoSpan span;

        if (!read_time(&text, &span.start) || !read_time(&text, &span.end) ||
            span.start < previous_end || span.end < span.start)
            return NULL;
        previous_end = span.end;
        g_array_append_val(trace, span);
    }
    return g_steal_pointer(&trace);
}

DemoSpan demo_trace_extent(const GArray *trace)
{
    return (DemoSpan){g_array_index(trace, DemoSpan, 0).start,
                      g_array_index(trace, DemoSpan, trace->len - 1).end};
}

static guint64 shared_time(DemoSpan a, DemoSpan b)
{
    guint64 start = MAX(a.start, b.start);
    guint64 end = MIN(a.end, b.end);

    return end > start ? end - start : 0;
}

guint64 demo_trace_overlap(const GArray *a, const GArray *b)
{
    guint64 total = 0;

    for (guint i = 0, j = 0; i < a->len && j < b->len;) {
        DemoSpan first = g_array_index(a, DemoSpan, i);
        DemoSpan second = g_array_index(b, DemoSpan, j);

        total += shared_time(first, second);
        if (first.end < second.end)
            i++;
        else
            j++;
    }
    return total;
}

guint64 demo_trace_busy(const GArray *trace, DemoSpan window)
{
    guint64 total = 0;

    for (guint i = 0; i < trace->len; i++)
        total += shared_time(g_array_index(trace, DemoSpan, i), window);
    return total;
}
