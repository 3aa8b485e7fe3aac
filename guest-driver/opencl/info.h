/* SPDX-License-Identifier: MIT */
/* The two halves of every clGet...Info(): asking the host, and answering the application. */
#pragma once

#include "object.h"

typedef struct Answer {
    size_t capacity;
    void *value;
    size_t *size_ret;
} Answer;

typedef enum QueryKind {
    QUERY_DEVICE,
    QUERY_MEMORY,
    QUERY_IMAGE,
    QUERY_PROGRAM,
    QUERY_BUILD,
    QUERY_KERNEL,
    QUERY_ARG,
    QUERY_WORK_GROUP,
    QUERY_PROFILE,
} QueryKind;

typedef struct Query {
    QueryKind kind;
    void *object;
    cl_uint name;
    cl_device_id device; /* for QUERY_BUILD and QUERY_WORK_GROUP */
    cl_uint index;       /* for QUERY_ARG */
} Query;

#define QUERY(kind_, object_, name_, ...)                                                          \
    (&(Query){.kind = (kind_), .object = (object_), .name = (name_), __VA_ARGS__})
#define ANSWER(answer, type, value) answer_bytes((answer), &(type){value}, sizeof(type))

cl_int answer_bytes(const Answer *answer, const void *bytes, size_t size);
cl_int answer_text(const Answer *answer, const char *text);
/* NULL is an empty answer. */
cl_int answer_value(const Answer *answer, const Value *value);
cl_int answer_devices(const Answer *answer, const DeviceList *list);

/* The caller frees the value. */
cl_int query_fetch(const Query *query, Value **value);
/* For a constant that depends on no device. The object owns the value. */
cl_int query_constant(const Query *query, const Value **value);

cl_int answer_from_host(const Answer *answer, const Query *query);
cl_int answer_constant(const Answer *answer, const Query *query);
