/* SPDX-License-Identifier: MIT */
/*
 * What every clEnqueue...() has: a queue, a wait list and an event.
 *
 * A command is posted only when the guest has made every check that the host would, and the host
 * has already allocated its memory objects. Otherwise it waits for the host's verdict.
 */
#pragma once

#include "object.h"

/* Wire handles of objects that the application listed. */
typedef struct WireList {
    cl_uint count;
    void **wires; /* NULL when empty */
    void *few[8];
} WireList;

typedef struct Command {
    cl_command_queue queue;
    cl_command_type type;
    WireList waits;
    cl_event event; /* NULL unless somebody wants it */
    cl_event wire_event;
    cl_event *event_ret;
} Command;

/* The last three arguments of an enqueuing stub. */
#define COMMAND_EVENTS(command)                                                                    \
    (command)->waits.count, (const cl_event *)(command)->waits.wires,                              \
        (command)->event ? &(command)->wire_event : NULL

/* The last three parameters of a clEnqueue...(). */
#define EVENT_PARAMETERS                                                                           \
    cl_uint num_events_in_wait_list, const cl_event *event_wait_list, cl_event *event

/* The status of a clEnqueue...() whose work is an expression over `command`. */
#define ENQUEUE(type, ...)                                                                         \
    ({                                                                                             \
        Command command;                                                                           \
        cl_int begun = command_begin(&command, type, command_queue, num_events_in_wait_list,       \
                                     event_wait_list, event);                                      \
        command_end(&command, begun ? begun : (__VA_ARGS__));                                      \
    })

#define POST_IF(valid, name, ...) ((valid) ? post_##name(__VA_ARGS__) : remote_##name(__VA_ARGS__))

/* Checks the objects' class and context. The list needs clearing even after a failure. */
cl_int wire_list_init(WireList *list, cl_uint count, const void *objects, const Class *class,
                      cl_context context);
void wire_list_clear(WireList *list);

/* Always followed by command_end(), which passes `status` on. */
cl_int command_begin(Command *command, cl_command_type type, cl_command_queue queue,
                     cl_uint n_waits, const cl_event *waits, cl_event *event_ret);
cl_int command_end(Command *command, cl_int status);

/* Gives the command an event, even if the application wants none. */
cl_int command_need_event(Command *command);
cl_int command_check_buffer(const Command *command, cl_mem buffer);
cl_int command_check_image(const Command *command, cl_mem image);
/* Enqueues the command as one that does no work. */
cl_int command_do_nothing(Command *command, bool blocks);
/* Waits for the command's event, once it is enqueued. */
cl_int command_wait(Command *command);
cl_int wait_for_wires(cl_uint count, const cl_event *wires);
