/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Virtio vgpu device: what differs between QEMU releases
 */

#ifndef HW_VGPU_COMPAT_H
#define HW_VGPU_COMPAT_H

#include "migration/blocker.h"

#if QEMU_VERSION_MAJOR * 100 + QEMU_VERSION_MINOR < 802
#define migrate_add_blocker(reasonp, errp) migrate_add_blocker(*(reasonp), errp)
#define migrate_del_blocker(reasonp)            \
    do {                                        \
        migrate_del_blocker(*(reasonp));        \
        g_clear_pointer(reasonp, error_free);   \
    } while (0)
#endif

#if QEMU_VERSION_MAJOR < 10
#define VGPU_PROPERTY Property
#define VGPU_END_OF_PROPERTIES DEFINE_PROP_END_OF_LIST()
#else
#define VGPU_PROPERTY const Property
#define VGPU_END_OF_PROPERTIES
#endif

#endif
