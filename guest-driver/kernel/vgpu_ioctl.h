/* SPDX-License-Identifier: MIT */
/*
 * The interface of /dev/vgpuN.
 *
 * Each open file is one connection to a worker on the host. It ends, and all
 * its blobs are freed, when its last descriptor and its last mapping have gone.
 *
 * Besides its own errors, an ioctl can fail with
 *   ENOTCONN   before CONNECT has succeeded,
 *   EPIPE      when the worker or the device has gone,
 *   EREMOTEIO  when the host refused; the argument's text then says why.
 */
#ifndef _UAPI_LINUX_VGPU_IOCTL_H
#define _UAPI_LINUX_VGPU_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define VGPU_IOCTL_VERSION	1
#define VGPU_IOCTL_TEXT_SIZE	216

/**
 * struct vgpu_connect - get a worker; the same in every version
 * @version: in: VGPU_IOCTL_VERSION. Out: the module's.
 * @api: which API the worker serves
 * @text: out: the host's reason
 *
 * Fails with EPROTONOSUPPORT if the module does not serve @version, EUSERS if
 * the device has no connection left, and EISCONN if it was sent before.
 */
struct vgpu_connect {
	__u32 version;
	__u32 api;
	char text[VGPU_IOCTL_TEXT_SIZE];
};

/**
 * struct vgpu_create_blob - get zeroed memory that the worker shares
 * @kind: what the worker should take it for
 * @flags: must be zero
 * @size: a multiple of the page size
 * @address: out: where the worker has it, and its offset for mmap(MAP_SHARED)
 * @text: out: the host's reason
 *
 * Fails with ENOSPC if the window has no room.
 */
struct vgpu_create_blob {
	__u32 kind;
	__u32 flags;
	__u64 size;
	__u64 address;
	char text[VGPU_IOCTL_TEXT_SIZE];
};

/**
 * struct vgpu_wait - sleep until the worker next calls
 * @word: the address of a 32-bit word
 * @seen: return at once unless the word still has this value
 * @flags: must be zero
 *
 * A call wakes every waiter of the connection. A signal interrupts the wait.
 */
struct vgpu_wait {
	__u64 word;
	__u32 seen;
	__u32 flags;
};

#define VGPU_IOCTL_TYPE		0xE6

#define VGPU_IOCTL_CONNECT	_IOWR(VGPU_IOCTL_TYPE, 0, struct vgpu_connect)
#define VGPU_IOCTL_CREATE_BLOB	_IOWR(VGPU_IOCTL_TYPE, 1, struct vgpu_create_blob)
/* Takes the blob's address. What is still mapped of it raises SIGBUS. */
#define VGPU_IOCTL_DESTROY_BLOB	_IOW(VGPU_IOCTL_TYPE, 2, __u64)
/* Rings the doorbell, which wakes the worker. */
#define VGPU_IOCTL_KICK		_IO(VGPU_IOCTL_TYPE, 3)
#define VGPU_IOCTL_WAIT		_IOW(VGPU_IOCTL_TYPE, 4, struct vgpu_wait)

#endif /* _UAPI_LINUX_VGPU_IOCTL_H */
