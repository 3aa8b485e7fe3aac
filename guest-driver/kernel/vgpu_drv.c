// SPDX-License-Identifier: GPL-2.0-only
/* The device's life cycle, and its counters in sysfs. */
#include <linux/genalloc.h>
#include <linux/idr.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "vgpu_drv.h"

static DEFINE_IDA(vgpu_ida);

static void vgpu_device_release(struct kref *ref)
{
	struct vgpu_device *vgdev = container_of(ref, struct vgpu_device, ref);

	if (vgdev->window_pool)
		gen_pool_destroy(vgdev->window_pool);
	kfree(vgdev);
}

void vgpu_device_put(struct vgpu_device *vgdev)
{
	kref_put(&vgdev->ref, vgpu_device_release);
}

/* If this returns true, the hardware stays until vgpu_device_exit(). */
bool vgpu_device_enter(struct vgpu_device *vgdev)
{
	down_read(&vgdev->unplug_lock);
	if (!vgdev->unplugged)
		return true;
	up_read(&vgdev->unplug_lock);
	return false;
}

void vgpu_device_exit(struct vgpu_device *vgdev)
{
	up_read(&vgdev->unplug_lock);
}

#define VGPU_ATTR(name, value)							\
static ssize_t name##_show(struct device *dev, struct device_attribute *attr,	\
			   char *buf)						\
{										\
	struct vgpu_device *vgdev = container_of(dev_get_drvdata(dev),		\
						 struct vgpu_device, misc);	\
										\
	return sysfs_emit(buf, "%llu\n", (u64)(value));				\
}										\
static DEVICE_ATTR_RO(name)

VGPU_ATTR(connections, atomic_read(&vgdev->nr_connections));
VGPU_ATTR(doorbells, atomic_long_read(&vgdev->doorbells));
VGPU_ATTR(interrupts, atomic_long_read(&vgdev->interrupts));
VGPU_ATTR(window_size, vgdev->window.len);
VGPU_ATTR(window_used, vgdev->window.len - gen_pool_avail(vgdev->window_pool));

static struct attribute *vgpu_attrs[] = {
	&dev_attr_connections.attr,
	&dev_attr_doorbells.attr,
	&dev_attr_interrupts.attr,
	&dev_attr_window_size.attr,
	&dev_attr_window_used.attr,
	NULL
};
ATTRIBUTE_GROUPS(vgpu);

static int vgpu_window_init(struct vgpu_device *vgdev)
{
	struct virtio_shm_region *window = &vgdev->window;
	struct device *dev = &vgdev->vdev->dev;

	if (!virtio_get_shm_region(vgdev->vdev, window, VIRTIO_VGPU_SHM_ID_WINDOW) ||
	    !window->addr)
		return dev_err_probe(dev, -ENXIO,
				     "the window has no address; enlarge the 64-bit PCI hole or shrink the window\n");
	if (!devm_request_mem_region(dev, window->addr, window->len, KBUILD_MODNAME))
		return -EBUSY;

	/* This also reserves it as write-back; PAT would uncache user mappings otherwise. */
	vgdev->window_base = devm_memremap(dev, window->addr, window->len, MEMREMAP_WB);
	if (IS_ERR(vgdev->window_base))
		return PTR_ERR(vgdev->window_base);

	vgdev->window_pool = gen_pool_create(PAGE_SHIFT, NUMA_NO_NODE);
	if (!vgdev->window_pool)
		return -ENOMEM;
	return gen_pool_add(vgdev->window_pool, window->addr, window->len, NUMA_NO_NODE);
}

static int vgpu_register_node(struct vgpu_device *vgdev)
{
	int err;

	vgdev->index = ida_alloc(&vgpu_ida, GFP_KERNEL);
	if (vgdev->index < 0)
		return vgdev->index;

	snprintf(vgdev->name, sizeof(vgdev->name), "vgpu%d", vgdev->index);
	vgdev->misc.minor = MISC_DYNAMIC_MINOR;
	vgdev->misc.name = vgdev->name;
	vgdev->misc.mode = 0666;
	vgdev->misc.fops = &vgpu_fops;
	vgdev->misc.groups = vgpu_groups;
	vgdev->misc.parent = &vgdev->vdev->dev;

	err = misc_register(&vgdev->misc);
	if (err)
		ida_free(&vgpu_ida, vgdev->index);
	return err;
}

static int vgpu_validate(struct virtio_device *vdev)
{
	u32 version;

	if (!virtio_has_feature(vdev, VIRTIO_F_VERSION_1) || !vdev->config->get)
		return -EINVAL;

	virtio_cread_le(vdev, struct virtio_vgpu_config, version, &version);
	if (version != VIRTIO_VGPU_VERSION)
		return dev_err_probe(&vdev->dev, -EPROTONOSUPPORT,
				     "the device speaks version %u and this module version %u; install both from one release\n",
				     version, VIRTIO_VGPU_VERSION);
	return 0;
}

static int vgpu_probe(struct virtio_device *vdev)
{
	struct vgpu_device *vgdev;
	int err;

	vgdev = kzalloc(sizeof(*vgdev), GFP_KERNEL);
	if (!vgdev)
		return -ENOMEM;

	kref_init(&vgdev->ref);
	init_rwsem(&vgdev->unplug_lock);
	spin_lock_init(&vgdev->control_lock);
	xa_init_flags(&vgdev->connections, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
	vgdev->vdev = vdev;
	vdev->priv = vgdev;

	err = vgpu_window_init(vgdev);
	if (err)
		goto err_put;
	err = vgpu_vq_init(vgdev);
	if (err)
		goto err_put;
	err = vgpu_register_node(vgdev);
	if (err)
		goto err_vqs;
	return 0;

err_vqs:
	vgpu_vq_fini(vgdev);
err_put:
	vgpu_device_put(vgdev);
	return err;
}

static void vgpu_remove(struct virtio_device *vdev)
{
	struct vgpu_device *vgdev = vdev->priv;
	struct vgpu_connection *conn;
	unsigned long id;

	misc_deregister(&vgdev->misc);
	ida_free(&vgpu_ida, vgdev->index);

	down_write(&vgdev->unplug_lock);
	vgdev->unplugged = true;
	xa_for_each(&vgdev->connections, id, conn) {
		vgpu_connection_lose(conn);
		vgpu_blob_unplug_all(conn);
	}
	vgpu_vq_fini(vgdev);
	up_write(&vgdev->unplug_lock);

	vgpu_device_put(vgdev);
}

#ifdef CONFIG_PM_SLEEP
/* Resuming resets the device, and the workers' state cannot be brought back. */
static int vgpu_freeze(struct virtio_device *vdev)
{
	dev_warn(&vdev->dev, "cannot suspend; unload " KBUILD_MODNAME " first\n");
	return -EOPNOTSUPP;
}
#endif

static const struct virtio_device_id vgpu_id_table[] = {
	{ VIRTIO_ID_VGPU, VIRTIO_DEV_ANY_ID },
	{ 0 },
};
MODULE_DEVICE_TABLE(virtio, vgpu_id_table);

static struct virtio_driver vgpu_driver = {
	.driver.name = KBUILD_MODNAME,
	.driver.owner = THIS_MODULE,
	.id_table = vgpu_id_table,
	.validate = vgpu_validate,
	.probe = vgpu_probe,
	.remove = vgpu_remove,
#ifdef CONFIG_PM_SLEEP
	.freeze = vgpu_freeze,
#endif
};
module_virtio_driver(vgpu_driver);

MODULE_DESCRIPTION("Virtio paravirtual GPU for CUDA and OpenCL");
MODULE_LICENSE("GPL");
