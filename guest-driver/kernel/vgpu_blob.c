// SPDX-License-Identifier: GPL-2.0-only
/*
 * Blobs: their space in the window, and their mappings.
 *
 * A blob's space is reused only after its pages have been unmapped from every
 * process and the device has let go of it. Pages are mapped on fault, and by
 * PFN so that nothing can pin them; a VMA that outlives its blob gets SIGBUS.
 *
 * An unplug must fail a program's calls and not crash it, though it may be
 * writing to a ring just then. So copies in RAM stand in for its blobs.
 */
#include <linux/genalloc.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "vgpu_drv.h"

struct vgpu_blob {
	struct kref ref;	/* one for the space, and one for each VMA */
	unsigned long phys;
	size_t size;
	pgoff_t pgoff;
	u32 kind;
	bool revoked;		/* protected by map_lock */
};

static struct vgpu_blob *vgpu_blob_alloc(struct vgpu_device *vgdev, size_t size)
{
	/* Aligned, a large blob can be backed by the host's huge pages. */
	struct genpool_data_align align = {
		.align = size >= PMD_SIZE ? PMD_SIZE : PAGE_SIZE,
	};
	struct vgpu_blob *blob;

	blob = kzalloc(sizeof(*blob), GFP_KERNEL_ACCOUNT);
	if (!blob)
		return ERR_PTR(-ENOMEM);

	blob->phys = gen_pool_alloc_algo(vgdev->window_pool, size,
					 gen_pool_first_fit_align, &align) ?:
		     gen_pool_alloc(vgdev->window_pool, size);
	if (!blob->phys) {
		kfree(blob);
		return ERR_PTR(-ENOSPC);
	}
	blob->size = size;
	kref_init(&blob->ref);
	return blob;
}

static void vgpu_blob_release(struct kref *ref)
{
	kfree(container_of(ref, struct vgpu_blob, ref));
}

static void vgpu_blob_free(struct vgpu_connection *conn, struct vgpu_blob *blob)
{
	gen_pool_free(conn->vgdev->window_pool, blob->phys, blob->size);
	kref_put(&blob->ref, vgpu_blob_release);
}

/* Frees the blob that the last request was about, as soon as that is safe. */
static void vgpu_blob_retire(struct vgpu_connection *conn, struct vgpu_blob *blob)
{
	if (conn->abandoned)
		conn->stray = blob;
	else
		vgpu_blob_free(conn, blob);
}

static int vgpu_blob_request(struct vgpu_connection *conn, struct vgpu_blob *blob,
			     u32 type, char *text)
{
	struct virtio_vgpu_request request = {
		.type = cpu_to_le32(type),
		.kind = cpu_to_le32(blob->kind),
		.offset = cpu_to_le64(blob->phys - conn->vgdev->window.addr),
		.size = cpu_to_le64(blob->size),
	};

	return vgpu_vq_request(conn, &request, text);
}

/* The address comes from the worker, so it may be anything. */
static int vgpu_blob_publish(struct vgpu_connection *conn, struct vgpu_blob *blob,
			     u64 address)
{
	int err;

	if (!PAGE_ALIGNED(address) || address > MAX_LFS_FILESIZE - blob->size)
		return -EIO;
	if (!vgpu_device_enter(conn->vgdev))
		return -EPIPE;

	blob->pgoff = PHYS_PFN(address);
	err = mtree_insert_range(&conn->blobs, blob->pgoff,
				 blob->pgoff + PHYS_PFN(blob->size) - 1, blob,
				 GFP_KERNEL_ACCOUNT);
	vgpu_device_exit(conn->vgdev);
	return err;
}

int vgpu_blob_create(struct vgpu_connection *conn, u32 kind, u64 size,
		     u64 *address, char *text)
{
	struct vgpu_blob *blob;
	int err;

	if (!size || !PAGE_ALIGNED(size))
		return -EINVAL;
	if (size > conn->vgdev->window.len)
		return -ENOSPC;

	blob = vgpu_blob_alloc(conn->vgdev, size);
	if (IS_ERR(blob))
		return PTR_ERR(blob);

	blob->kind = kind;
	err = vgpu_blob_request(conn, blob, VIRTIO_VGPU_REQ_CREATE_BLOB, text);
	if (err)
		goto err_retire;

	*address = le64_to_cpu(conn->request.in.address);
	err = vgpu_blob_publish(conn, blob, *address);
	if (err)
		goto err_destroy;
	return 0;

err_destroy:
	vgpu_blob_request(conn, blob, VIRTIO_VGPU_REQ_DESTROY_BLOB, NULL);
err_retire:
	vgpu_blob_retire(conn, blob);
	return err;
}

int vgpu_blob_destroy(struct vgpu_connection *conn, u64 address)
{
	struct vgpu_blob *blob = mtree_load(&conn->blobs, PHYS_PFN(address));
	int err;

	if (!blob || PFN_PHYS(blob->pgoff) != address)
		return -ENOENT;

	mutex_lock(&conn->map_lock);
	mtree_erase(&conn->blobs, blob->pgoff);
	blob->revoked = true;
	mutex_unlock(&conn->map_lock);
	unmap_mapping_range(&conn->mapping, address, blob->size, 1);

	err = vgpu_blob_request(conn, blob, VIRTIO_VGPU_REQ_DESTROY_BLOB, NULL);
	vgpu_blob_retire(conn, blob);
	return err;
}

/* Gives up when memory is short: the remaining pages then raise SIGBUS. */
static void vgpu_blob_copy_out(struct vgpu_connection *conn, struct vgpu_blob *blob)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
	void *from = conn->vgdev->window_base + (blob->phys - conn->vgdev->window.addr);
	pgoff_t i;

	for (i = 0; i < PHYS_PFN(blob->size); i++) {
		struct page *page = alloc_page(gfp);

		if (!page)
			return;
		copy_page(page_address(page), from + PFN_PHYS(i));
		if (xa_insert(&conn->stand_ins, blob->pgoff + i, page, gfp)) {
			__free_page(page);
			return;
		}
		cond_resched();
	}
}

/*
 * Takes the window out of every mapping. The worker is still running, so the
 * blobs that announce results, which have the lower kinds, are copied before
 * those that hold them.
 */
void vgpu_blob_unplug_all(struct vgpu_connection *conn)
{
	u32 kind, next;

	unmap_mapping_range(&conn->mapping, 0, 0, 1);
	if (virtqueue_is_broken(conn->vgdev->control_vq))
		return;

	mutex_lock(&conn->map_lock);
	for (kind = 0; kind != U32_MAX; kind = next) {
		unsigned long index = 0;
		struct vgpu_blob *blob;

		next = U32_MAX;
		mt_for_each(&conn->blobs, blob, index, ULONG_MAX) {
			if (blob->kind == kind)
				vgpu_blob_copy_out(conn, blob);
			else if (blob->kind > kind)
				next = min(next, blob->kind);
		}
	}
	mutex_unlock(&conn->map_lock);
}

/* After CLOSE. No VMA is left, because each holds the file. */
void vgpu_blob_free_all(struct vgpu_connection *conn)
{
	struct vgpu_blob *blob;
	unsigned long index = 0;
	struct page *page;

	mt_for_each(&conn->blobs, blob, index, ULONG_MAX)
		vgpu_blob_free(conn, blob);
	mtree_destroy(&conn->blobs);
	if (conn->stray)
		vgpu_blob_free(conn, conn->stray);

	xa_for_each(&conn->stand_ins, index, page)
		__free_page(page);
	xa_destroy(&conn->stand_ins);
}

/* Maps the whole page table around the fault: blobs are used in bulk. */
static vm_fault_t vgpu_blob_map_around(struct vgpu_blob *blob, struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	unsigned long addr = max(vma->vm_start, vmf->address & PMD_MASK);
	unsigned long end = pmd_addr_end(addr, vma->vm_end);
	unsigned long pfn = PHYS_PFN(blob->phys) + vma->vm_pgoff - blob->pgoff +
			    PHYS_PFN(addr - vma->vm_start);
	vm_fault_t ret = VM_FAULT_NOPAGE;

	for (; addr < end && ret == VM_FAULT_NOPAGE; addr += PAGE_SIZE)
		ret = vmf_insert_pfn(vma, addr, pfn++);
	return ret;
}

static vm_fault_t vgpu_blob_map_stand_in(struct vgpu_connection *conn,
					 struct vm_fault *vmf)
{
	struct page *page = xa_load(&conn->stand_ins, vmf->pgoff);

	if (!page)
		return VM_FAULT_SIGBUS;
	return vmf_insert_pfn(vmf->vma, vmf->address, page_to_pfn(page));
}

static vm_fault_t vgpu_vm_fault(struct vm_fault *vmf)
{
	struct vgpu_connection *conn = vmf->vma->vm_file->private_data;
	struct vgpu_blob *blob = vmf->vma->vm_private_data;
	bool present = vgpu_device_enter(conn->vgdev);
	vm_fault_t ret;

	mutex_lock(&conn->map_lock);
	if (blob->revoked)
		ret = VM_FAULT_SIGBUS;
	else if (present)
		ret = vgpu_blob_map_around(blob, vmf);
	else
		ret = vgpu_blob_map_stand_in(conn, vmf);
	mutex_unlock(&conn->map_lock);

	if (present)
		vgpu_device_exit(conn->vgdev);
	return ret;
}

static void vgpu_vm_open(struct vm_area_struct *vma)
{
	struct vgpu_blob *blob = vma->vm_private_data;

	kref_get(&blob->ref);
}

static void vgpu_vm_close(struct vm_area_struct *vma)
{
	struct vgpu_blob *blob = vma->vm_private_data;

	kref_put(&blob->ref, vgpu_blob_release);
}

static const struct vm_operations_struct vgpu_vm_ops = {
	.open = vgpu_vm_open,
	.close = vgpu_vm_close,
	.fault = vgpu_vm_fault,
};

#ifndef HAVE_VM_FLAGS_SET
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#endif

int vgpu_blob_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct vgpu_connection *conn = file->private_data;
	struct vgpu_blob *blob;
	int err = -EINVAL;

	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	mutex_lock(&conn->map_lock);
	blob = mtree_load(&conn->blobs, vma->vm_pgoff);
	if (blob && vma_pages(vma) <= blob->pgoff + PHYS_PFN(blob->size) - vma->vm_pgoff) {
		vm_flags_set(vma, VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
		vma->vm_ops = &vgpu_vm_ops;
		vma->vm_private_data = blob;
		kref_get(&blob->ref);
		err = 0;
	}
	mutex_unlock(&conn->map_lock);
	return err;
}
