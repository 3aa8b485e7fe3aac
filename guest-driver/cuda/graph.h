/* SPDX-License-Identifier: MIT */
/* Graph nodes whose parameters hold pointers. Every way to write one becomes a VgpuNodeWrite. */
#pragma once

#include "guest-driver/cuda/driver.h"

/* Which node to write, and how. */
typedef struct VgpuNodeWrite {
    VgpuNodeAction action;
    CUgraphNode *node;
    CUgraph graph;
    CUgraphExec exec;
    const CUgraphNode *dependencies;
    const CUgraphEdgeData *edges;
    size_t n_dependencies;
} VgpuNodeWrite;

#define VGPU_ADD_NODE(node, graph, dependencies, count)                                            \
    (&(VgpuNodeWrite){VGPU_NODE_ADD, node, graph, NULL, dependencies, NULL, count})
#define VGPU_SET_NODE(node_) (&(VgpuNodeWrite){.action = VGPU_NODE_SET, .node = &(node_)})
#define VGPU_SET_NODE_IN(exec_, node_)                                                             \
    (&(VgpuNodeWrite){.action = VGPU_NODE_SET_IN_EXEC, .node = &(node_), .exec = (exec_)})

/* graph-node.c */
CUresult vgpu_node_write(const VgpuNodeWrite *write, CUgraphNodeParams *params);
/* Sends the parameters as they are. */
CUresult vgpu_node_send(const VgpuNodeWrite *write, CUgraphNodeParams *params, const VgpuCopy *copy,
                        const void *tail, size_t tail_size);
/* What the parameters point to is at *tail, followed by `spare` bytes; it belongs to the node. */
CUresult vgpu_node_read(CUgraphNode node, CUgraphNodeParams *params, size_t spare, void **tail);

/* graph-copy.c */
CUresult vgpu_copy_node_write(const VgpuNodeWrite *write, const CUDA_MEMCPY3D *given,
                              CUcontext context);
