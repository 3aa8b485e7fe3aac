/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Virtio vgpu device: the PCI binding
 */

#include "qemu/osdep.h"
#include "hw/pci/pci.h"
#include "hw/qdev-properties.h"
#include "hw/virtio/virtio-pci.h"
#include "qapi/error.h"
#include "qemu/module.h"
#include "standard-headers/linux/virtio_pci.h"
#include "vgpu-compat.h"
#include "virtio-vgpu.h"

#define TYPE_VIRTIO_VGPU_PCI "virtio-vgpu-pci-base"
OBJECT_DECLARE_SIMPLE_TYPE(VirtIOVGPUPCI, VIRTIO_VGPU_PCI)

#define VGPU_MODERN_BAR 2
#define VGPU_WINDOW_BAR 4

/*
 * Firmware puts a BAR that fits there below 4 GiB, where the MTRRs make the
 * guest's mappings uncached. A BAR of this size never fits.
 */
#define VGPU_MIN_BAR_SIZE (4 * GiB)

struct VirtIOVGPUPCI {
    VirtIOPCIProxy parent_obj;

    VirtIOVGPU vdev;
    MemoryRegion bar;
    MemoryRegion window;
};

static void virtio_vgpu_pci_add_window(VirtIOVGPUPCI *dev)
{
    PCIDevice *pci_dev = PCI_DEVICE(dev);
    uint64_t size = dev->vdev.window.size;
    struct virtio_pci_cap64 cap = {
        .cap.cap_len = sizeof(cap),
        .cap.cfg_type = VIRTIO_PCI_CAP_SHARED_MEMORY_CFG,
        .cap.bar = VGPU_WINDOW_BAR,
        .cap.id = VIRTIO_VGPU_SHM_ID_WINDOW,
        .cap.length = cpu_to_le32(size),
        .length_hi = cpu_to_le32(size >> 32),
    };
    int offset;

    memory_region_init(&dev->bar, OBJECT(dev), "virtio-vgpu-bar",
                       pow2ceil(MAX(size, VGPU_MIN_BAR_SIZE)));
    memory_region_init_ram_ptr(&dev->window, OBJECT(dev), "virtio-vgpu-window",
                               size, dev->vdev.window.base);
    memory_region_add_subregion(&dev->bar, 0, &dev->window);
    pci_register_bar(pci_dev, VGPU_WINDOW_BAR,
                     PCI_BASE_ADDRESS_SPACE_MEMORY |
                     PCI_BASE_ADDRESS_MEM_PREFETCH |
                     PCI_BASE_ADDRESS_MEM_TYPE_64, &dev->bar);

    offset = pci_add_capability(pci_dev, PCI_CAP_ID_VNDR, 0, sizeof(cap),
                                &error_abort);
    memcpy(pci_dev->config + offset + PCI_CAP_FLAGS,
           (uint8_t *)&cap + PCI_CAP_FLAGS, sizeof(cap) - PCI_CAP_FLAGS);
}

static void virtio_vgpu_pci_realize(VirtIOPCIProxy *proxy, Error **errp)
{
    VirtIOVGPUPCI *dev = VIRTIO_VGPU_PCI(proxy);

    /* The window takes two BARs, which leaves none for port I/O. */
    proxy->modern_mem_bar_idx = VGPU_MODERN_BAR;
    proxy->flags &= ~VIRTIO_PCI_FLAG_MODERN_PIO_NOTIFY;
    virtio_pci_force_virtio_1(proxy);

    dev->vdev.config_region = &proxy->device.mr;
    if (qdev_realize(DEVICE(&dev->vdev), BUS(&proxy->bus), errp)) {
        virtio_vgpu_pci_add_window(dev);
    }
}

static VGPU_PROPERTY virtio_vgpu_pci_properties[] = {
    DEFINE_PROP_BIT("ioeventfd", VirtIOPCIProxy, flags,
                    VIRTIO_PCI_FLAG_USE_IOEVENTFD_BIT, true),
    DEFINE_PROP_UINT32("vectors", VirtIOPCIProxy, nvectors,
                       VIRTIO_VGPU_VQ_COUNT + 1),
    VGPU_END_OF_PROPERTIES
};

static void virtio_vgpu_pci_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);

    dc->desc = "Paravirtual GPU for CUDA and OpenCL";
    set_bit(DEVICE_CATEGORY_MISC, dc->categories);
    device_class_set_props(dc, virtio_vgpu_pci_properties);
    PCI_DEVICE_CLASS(klass)->class_id = PCI_CLASS_PROCESSOR_CO;
    VIRTIO_PCI_CLASS(klass)->realize = virtio_vgpu_pci_realize;
}

static void virtio_vgpu_pci_instance_init(Object *obj)
{
    VirtIOVGPUPCI *dev = VIRTIO_VGPU_PCI(obj);

    virtio_instance_init_common(obj, &dev->vdev, sizeof(dev->vdev),
                                TYPE_VIRTIO_VGPU);
}

static const VirtioPCIDeviceTypeInfo virtio_vgpu_pci_info = {
    .base_name = TYPE_VIRTIO_VGPU_PCI,
    .generic_name = "virtio-vgpu-pci",
    .instance_size = sizeof(VirtIOVGPUPCI),
    .instance_init = virtio_vgpu_pci_instance_init,
    .class_init = virtio_vgpu_pci_class_init,
};

static void virtio_vgpu_pci_register_types(void)
{
    virtio_pci_types_register(&virtio_vgpu_pci_info);
}

type_init(virtio_vgpu_pci_register_types)
