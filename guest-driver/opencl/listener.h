/* SPDX-License-Identifier: MIT */
/*
 * Notices from the worker, and who waits for them.
 *
 * The ICD's own listeners run on the link's thread. Those that call the application run on a second
 * one, in order, so that a slow or blocked callback never holds up a transfer.
 */
#pragma once

#include "object.h"

typedef struct Listener Listener;

/* The first member of a structure from malloc(), which is freed after its last notice. */
struct Listener {
    void (*notify)(Listener *listener, cl_int status, const char *text);
    bool calls_application;
    bool repeats; /* until it is removed; otherwise it gets one notice, a failure at worst */
    uint64_t cookie;
};

/* From here on only the cookie names the listener. A failure frees it. */
cl_int listener_add(Listener *listener, uint64_t *cookie);
/* Frees the listener. False if it is too late: it has got its notice, or is about to. */
bool listener_remove(uint64_t cookie);
/* Adds the listener, and has the event notify it. After a failure it is freed and never called. */
cl_int listener_watch(Listener *listener, cl_event wire_event, cl_int status);
