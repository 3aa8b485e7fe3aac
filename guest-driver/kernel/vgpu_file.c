// SPDX-License-Identifier: GPL-2.0-only
/* /dev/vgpuN: each open file is one connection. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "vgpu_drv.h"
#include "vgpu_ioctl.h"

static_assert(VGPU_IOCTL_TEXT_SIZE == VIRTIO_VGPU_TEXT_SIZE);

void vgpu_connection_lose(struct vgpu_connection *conn)
{
	WRITE_ONCE(conn->lost, true);
	wake_up_interruptible_all(&conn->waiters);
}

static int vgpu_lock_request(struct vgpu_connection *conn)
{
	if (mutex_lock_killable(&conn->request_lock))
		return -EINTR;
	if (conn->abandoned) {
		mutex_unlock(&conn->request_lock);
		return -EPIPE;
	}
	return 0;
}

static int vgpu_connection_register(struct vgpu_connection *conn)
{
	struct vgpu_device *vgdev = conn->vgdev;
	int err = -EPIPE;
	u32 id;

	if (!atomic_add_unless(&vgdev->nr_connections, 1, vgdev->max_connections))
		return -EUSERS;

	if (vgpu_device_enter(vgdev)) {
		err = xa_alloc_cyclic_irq(&vgdev->connections, &id, conn, xa_limit_32b,
					  &vgdev->next_id, GFP_KERNEL);
		vgpu_device_exit(vgdev);
	}
	if (err < 0) {
		atomic_dec(&vgdev->nr_connections);
		return err;
	}
	conn->id = id;
	return 0;
}

static void vgpu_connection_unregister(struct vgpu_connection *conn)
{
	struct vgpu_device *vgdev = conn->vgdev;

	down_read(&vgdev->unplug_lock);
	xa_erase_irq(&vgdev->connections, conn->id);
	up_read(&vgdev->unplug_lock);
	atomic_dec(&vgdev->nr_connections);
}

static int vgpu_connect(struct vgpu_connection *conn, struct vgpu_connect *args)
{
	struct virtio_vgpu_request request = {
		.type = cpu_to_le32(VIRTIO_VGPU_REQ_OPEN),
		.kind = cpu_to_le32(args->api),
	};
	int err;

	if (args->version != VGPU_IOCTL_VERSION)
		return -EPROTONOSUPPORT;

	err = vgpu_lock_request(conn);
	if (err)
		return err;

	err = conn->id ? -EISCONN : vgpu_connection_register(conn);
	if (!err)
		err = vgpu_vq_request(conn, &request, args->text);
	if (!err)
		/* Publishes conn->id to vgpu_ioctl(). */
		smp_store_release(&conn->connected, true);

	mutex_unlock(&conn->request_lock);
	return err;
}

static int vgpu_ioctl_connect(struct vgpu_connection *conn, void __user *argp)
{
	struct vgpu_connect args;
	int err;

	if (copy_from_user(&args, argp, sizeof(args)))
		return -EFAULT;

	err = vgpu_connect(conn, &args);
	args.version = VGPU_IOCTL_VERSION;
	return copy_to_user(argp, &args, sizeof(args)) ? -EFAULT : err;
}

static int vgpu_ioctl_create_blob(struct vgpu_connection *conn, void __user *argp)
{
	struct vgpu_create_blob args;
	int err;

	if (copy_from_user(&args, argp, sizeof(args)))
		return -EFAULT;
	if (args.flags)
		return -EINVAL;

	err = vgpu_lock_request(conn);
	if (err)
		return err;
	err = vgpu_blob_create(conn, args.kind, args.size, &args.address, args.text);
	mutex_unlock(&conn->request_lock);

	return copy_to_user(argp, &args, sizeof(args)) ? -EFAULT : err;
}

static int vgpu_ioctl_destroy_blob(struct vgpu_connection *conn, u64 __user *argp)
{
	u64 address;
	int err;

	if (get_user(address, argp))
		return -EFAULT;

	err = vgpu_lock_request(conn);
	if (err)
		return err;
	err = vgpu_blob_destroy(conn, address);
	mutex_unlock(&conn->request_lock);
	return err;
}

static int vgpu_ioctl_wait(struct vgpu_connection *conn, void __user *argp)
{
	struct vgpu_wait args;
	u32 __user *word;
	int calls, err;
	u32 value;

	if (copy_from_user(&args, argp, sizeof(args)))
		return -EFAULT;
	if (args.flags || !IS_ALIGNED(args.word, sizeof(*word)))
		return -EINVAL;
	word = u64_to_user_ptr(args.word);

	/*
	 * The worker changes the word and then calls. So count the calls first:
	 * if the word still looks the same, that call is yet to be counted.
	 */
	calls = atomic_read_acquire(&conn->calls);
	if (get_user(value, word))
		return -EFAULT;

	err = wait_event_interruptible(conn->waiters,
				       value != args.seen ||
				       atomic_read(&conn->calls) != calls ||
				       READ_ONCE(conn->lost));
	if (err)
		return err;
	return READ_ONCE(conn->lost) ? -EPIPE : 0;
}

static long vgpu_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct vgpu_connection *conn = file->private_data;
	void __user *argp = (void __user *)arg;
	/* Pairs with the release in vgpu_connect(). */
	bool connected = smp_load_acquire(&conn->connected);

	switch (cmd) {
	case VGPU_IOCTL_CONNECT:
		return vgpu_ioctl_connect(conn, argp);
	case VGPU_IOCTL_CREATE_BLOB:
		return connected ? vgpu_ioctl_create_blob(conn, argp) : -ENOTCONN;
	case VGPU_IOCTL_DESTROY_BLOB:
		return connected ? vgpu_ioctl_destroy_blob(conn, argp) : -ENOTCONN;
	case VGPU_IOCTL_KICK:
		return connected ? vgpu_vq_kick(conn) : -ENOTCONN;
	case VGPU_IOCTL_WAIT:
		return connected ? vgpu_ioctl_wait(conn, argp) : -ENOTCONN;
	default:
		return -ENOTTY;
	}
}

static int vgpu_open(struct inode *inode, struct file *file)
{
	struct vgpu_connection *conn;

	conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);
	if (!conn)
		return -ENOMEM;

	/* misc_deregister() waits for this function, so the device is alive. */
	conn->vgdev = container_of(file->private_data, struct vgpu_device, misc);
	kref_get(&conn->vgdev->ref);
	mutex_init(&conn->request_lock);
	mutex_init(&conn->map_lock);
	mt_init_flags(&conn->blobs, MT_FLAGS_USE_RCU);
	xa_init(&conn->stand_ins);
	init_waitqueue_head(&conn->waiters);

	/* Offsets mean something else in each connection. */
	address_space_init_once(&conn->mapping);
	conn->mapping.host = inode;
	conn->mapping.a_ops = &empty_aops;
	file->f_mapping = &conn->mapping;

	file->private_data = conn;
	return nonseekable_open(inode, file);
}

static int vgpu_release(struct inode *inode, struct file *file)
{
	struct vgpu_connection *conn = file->private_data;

	if (conn->id) {
		vgpu_vq_close(conn);
		vgpu_connection_unregister(conn);
		vgpu_blob_free_all(conn);
	}
	file->f_mapping = inode->i_mapping;
	vgpu_device_put(conn->vgdev);
	kfree(conn);
	return 0;
}

const struct file_operations vgpu_fops = {
	.owner = THIS_MODULE,
	.open = vgpu_open,
	.release = vgpu_release,
	.mmap = vgpu_blob_mmap,
	.unlocked_ioctl = vgpu_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};
