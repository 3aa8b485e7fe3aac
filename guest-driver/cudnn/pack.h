/* SPDX-License-Identifier: MIT */
/*
 * Variant packs. A program builds one for each execution, and cuDNN reads the scalars that it
 * points to only then. So a pack is kept here, and travels whole with each call that uses it.
 */
#pragma once

#include "cudnn-remote.h"

typedef struct VgpuPack VgpuPack;

/* NULL for any other descriptor. */
VgpuPack *vgpu_pack_of(cudnnBackendDescriptor_t descriptor);

cudnnStatus_t vgpu_pack_create(cudnnBackendDescriptor_t *descriptor);
cudnnStatus_t vgpu_pack_destroy(VgpuPack *pack);
cudnnStatus_t vgpu_pack_clear(VgpuPack *pack);
cudnnStatus_t vgpu_pack_finalize(VgpuPack *pack);
cudnnStatus_t vgpu_pack_set(VgpuPack *pack, cudnnBackendAttributeName_t name,
                            cudnnBackendAttributeType_t type, int64_t count, const void *elements);
cudnnStatus_t vgpu_pack_get(const VgpuPack *pack, cudnnBackendAttributeName_t name,
                            cudnnBackendAttributeType_t type, int64_t wanted, int64_t *found,
                            void *elements);
