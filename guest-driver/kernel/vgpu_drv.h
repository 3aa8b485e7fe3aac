/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Driver for virtio-vgpu. It gives each process a connection to a worker on
 * the host, and maps the blobs they share. It never sees a GPU command.
 *
 * Locks, outermost first: request_lock, mmap_lock, unplug_lock, map_lock.
 */
#ifndef _VGPU_DRV_H
#define _VGPU_DRV_H

#include <linux/completion.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/maple_tree.h>
#include <linux/miscdevice.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/virtio.h>
#include <linux/virtio_config.h>
#include <linux/wait.h>
#include <linux/xarray.h>

#include "virtio_vgpu.h"

#define VGPU_EVENT_BUFFERS 64

/* Open files keep this, but not @vdev or the queues, past an unplug. */
struct vgpu_device {
	struct kref ref;
	struct virtio_device *vdev;
	struct miscdevice misc;
	char name[16];
	int index;

	/* Held for reading to touch the hardware or to change @connections. */
	struct rw_semaphore unplug_lock;
	bool unplugged;

	struct virtqueue *control_vq;
	spinlock_t control_lock;	/* protects control_vq */
	struct virtqueue *event_vq;
	struct virtio_vgpu_event *events;

	struct virtio_shm_region window;
	void *window_base;
	struct gen_pool *window_pool;

	struct xarray connections;
	u32 next_id;
	u32 max_connections;
	atomic_t nr_connections;

	atomic_long_t doorbells;
	atomic_long_t interrupts;
};

struct vgpu_request {
	struct virtio_vgpu_request out;
	struct virtio_vgpu_response in;
	struct completion done;
};

struct vgpu_connection {
	struct vgpu_device *vgdev;
	u32 id;			/* 0 until OPEN is sent */
	bool connected;
	bool lost;

	/* Protects @request, @abandoned and @stray, and orders changes to @blobs. */
	struct mutex request_lock;
	struct vgpu_request request;
	/* The sender of @request was killed. Only CLOSE can follow. */
	bool abandoned;
	/* The blob of that request: its space is the device's until then. */
	struct vgpu_blob *stray;
	struct vgpu_request close_request;

	struct mutex map_lock;		/* orders faults against revocation */
	struct maple_tree blobs;	/* by page offset in the file */
	struct address_space mapping;
	struct xarray stand_ins;	/* pages that replace an unplugged window */

	wait_queue_head_t waiters;
	atomic_t calls;
};

/* vgpu_drv.c */
void vgpu_device_put(struct vgpu_device *vgdev);
bool vgpu_device_enter(struct vgpu_device *vgdev);
void vgpu_device_exit(struct vgpu_device *vgdev);

/* vgpu_vq.c */
int vgpu_vq_init(struct vgpu_device *vgdev);
void vgpu_vq_fini(struct vgpu_device *vgdev);
int vgpu_vq_request(struct vgpu_connection *conn,
		    const struct virtio_vgpu_request *out, char *text);
void vgpu_vq_close(struct vgpu_connection *conn);
int vgpu_vq_kick(struct vgpu_connection *conn);

/* vgpu_file.c */
extern const struct file_operations vgpu_fops;
void vgpu_connection_lose(struct vgpu_connection *conn);

/* vgpu_blob.c */
int vgpu_blob_create(struct vgpu_connection *conn, u32 kind, u64 size,
		     u64 *address, char *text);
int vgpu_blob_destroy(struct vgpu_connection *conn, u64 address);
void vgpu_blob_unplug_all(struct vgpu_connection *conn);
void vgpu_blob_free_all(struct vgpu_connection *conn);
int vgpu_blob_mmap(struct file *file, struct vm_area_struct *vma);

#endif /* _VGPU_DRV_H */
