// SPDX-License-Identifier: GPL-2.0-only
/*
 * The queues and the doorbell.
 *
 * The control queue has room for two requests of every connection, so nothing
 * waits for a slot and a stuck worker cannot hold up anyone's CLOSE.
 */
#include <linux/scatterlist.h>
#include <linux/slab.h>

#include "vgpu_drv.h"

/* A request and a CLOSE, each with its response. */
#define VGPU_DESCS_PER_CONNECTION 4

static void vgpu_control_done(struct virtqueue *vq)
{
	struct vgpu_device *vgdev = vq->vdev->priv;
	struct vgpu_request *req;
	unsigned long flags;
	unsigned int len;

	spin_lock_irqsave(&vgdev->control_lock, flags);
	while ((req = virtqueue_get_buf(vq, &len)))
		complete(&req->done);
	spin_unlock_irqrestore(&vgdev->control_lock, flags);
}

static int vgpu_submit(struct vgpu_connection *conn, struct vgpu_request *req)
{
	struct vgpu_device *vgdev = conn->vgdev;
	struct scatterlist out, in, *sgs[] = { &out, &in };
	bool notify;
	int err;

	req->out.connection = cpu_to_le32(conn->id);
	init_completion(&req->done);
	sg_init_one(&out, &req->out, sizeof(req->out));
	sg_init_one(&in, &req->in, sizeof(req->in));

	if (!vgpu_device_enter(vgdev))
		return -EPIPE;

	spin_lock_irq(&vgdev->control_lock);
	err = virtqueue_add_sgs(vgdev->control_vq, sgs, 1, 1, req, GFP_ATOMIC);
	notify = !err && virtqueue_kick_prepare(vgdev->control_vq);
	spin_unlock_irq(&vgdev->control_lock);

	if (notify)
		virtqueue_notify(vgdev->control_vq);
	vgpu_device_exit(vgdev);
	return err;
}

/*
 * Sends a request and waits for conn->request.in. @text, if given, receives
 * the reason for -EREMOTEIO. After -EINTR the request is still in flight.
 */
int vgpu_vq_request(struct vgpu_connection *conn,
		    const struct virtio_vgpu_request *out, char *text)
{
	struct vgpu_request *req = &conn->request;
	int err;

	lockdep_assert_held(&conn->request_lock);

	req->out = *out;
	err = vgpu_submit(conn, req);
	if (err)
		return err;

	if (wait_for_completion_killable(&req->done)) {
		conn->abandoned = true;
		vgpu_connection_lose(conn);
		return -EINTR;
	}

	switch (le32_to_cpu(req->in.status)) {
	case VIRTIO_VGPU_S_OK:
		return 0;
	case VIRTIO_VGPU_S_REFUSED:
		if (text)
			strscpy(text, req->in.text, sizeof(req->in.text));
		return -EREMOTEIO;
	case VIRTIO_VGPU_S_LOST:
		return -EPIPE;
	default:
		return -EIO;
	}
}

/* Afterwards the device holds no request and no blob of the connection. */
void vgpu_vq_close(struct vgpu_connection *conn)
{
	struct vgpu_request *req = &conn->close_request;

	req->out.type = cpu_to_le32(VIRTIO_VGPU_REQ_CLOSE);
	if (!vgpu_submit(conn, req))
		wait_for_completion(&req->done);
	if (conn->abandoned)
		wait_for_completion(&conn->request.done);
}

int vgpu_vq_kick(struct vgpu_connection *conn)
{
	struct vgpu_device *vgdev = conn->vgdev;

	if (READ_ONCE(conn->lost) || !vgpu_device_enter(vgdev))
		return -EPIPE;

	virtio_cwrite_le(vgdev->vdev, struct virtio_vgpu_config, doorbell,
			 &conn->id);
	vgpu_device_exit(vgdev);
	atomic_long_inc(&vgdev->doorbells);
	return 0;
}

static void vgpu_event_deliver(struct vgpu_device *vgdev,
			       const struct virtio_vgpu_event *event)
{
	u32 type = le32_to_cpu(event->type);
	struct vgpu_connection *conn;
	unsigned long flags;

	xa_lock_irqsave(&vgdev->connections, flags);
	conn = xa_load(&vgdev->connections, le32_to_cpu(event->connection));
	if (conn && type == VIRTIO_VGPU_EVENT_CALL) {
		/* Pairs with the acquire in vgpu_ioctl_wait(). */
		atomic_inc_return_release(&conn->calls);
		wake_up_interruptible_all(&conn->waiters);
	} else if (conn && type == VIRTIO_VGPU_EVENT_HANGUP) {
		vgpu_connection_lose(conn);
	}
	xa_unlock_irqrestore(&vgdev->connections, flags);
}

static int vgpu_event_queue(struct virtqueue *vq, struct virtio_vgpu_event *event)
{
	struct scatterlist sg;

	sg_init_one(&sg, event, sizeof(*event));
	return virtqueue_add_inbuf(vq, &sg, 1, event, GFP_ATOMIC);
}

/* After the probe only this touches the event queue, so it needs no lock. */
static void vgpu_event_done(struct virtqueue *vq)
{
	struct vgpu_device *vgdev = vq->vdev->priv;
	struct virtio_vgpu_event *event;
	unsigned int len;

	atomic_long_inc(&vgdev->interrupts);
	while ((event = virtqueue_get_buf(vq, &len))) {
		vgpu_event_deliver(vgdev, event);
		vgpu_event_queue(vq, event);
	}
	virtqueue_kick(vq);
}

static int vgpu_find_vqs(struct virtio_device *vdev, struct virtqueue **vqs)
{
#ifdef HAVE_VIRTQUEUE_INFO
	struct virtqueue_info info[] = {
		{ "control", vgpu_control_done },
		{ "event", vgpu_event_done },
	};

	return virtio_find_vqs(vdev, VIRTIO_VGPU_VQ_COUNT, vqs, info, NULL);
#else
	vq_callback_t *callbacks[] = { vgpu_control_done, vgpu_event_done };
	static const char * const names[] = { "control", "event" };

	return virtio_find_vqs(vdev, VIRTIO_VGPU_VQ_COUNT, vqs, callbacks, names,
			       NULL);
#endif
}

/* Leaves the device running. */
int vgpu_vq_init(struct vgpu_device *vgdev)
{
	struct virtqueue *vqs[VIRTIO_VGPU_VQ_COUNT];
	struct virtio_device *vdev = vgdev->vdev;
	u32 max_connections;
	int err, i;

	vgdev->events = devm_kcalloc(&vdev->dev, VGPU_EVENT_BUFFERS,
				     sizeof(*vgdev->events), GFP_KERNEL);
	if (!vgdev->events)
		return -ENOMEM;

	err = vgpu_find_vqs(vdev, vqs);
	if (err)
		return err;
	vgdev->control_vq = vqs[VIRTIO_VGPU_VQ_CONTROL];
	vgdev->event_vq = vqs[VIRTIO_VGPU_VQ_EVENT];

	virtio_cread_le(vdev, struct virtio_vgpu_config, max_connections,
			&max_connections);
	vgdev->max_connections = min(max_connections,
				     virtqueue_get_vring_size(vgdev->control_vq) /
				     VGPU_DESCS_PER_CONNECTION);

	for (i = 0; i < VGPU_EVENT_BUFFERS; i++)
		if (vgpu_event_queue(vgdev->event_vq, &vgdev->events[i]))
			break;

	virtio_device_ready(vdev);
	virtqueue_kick(vgdev->event_vq);
	return 0;
}

/* Resets the device, which ends all its connections, and fails their requests. */
void vgpu_vq_fini(struct vgpu_device *vgdev)
{
	struct vgpu_request *req;

	virtio_reset_device(vgdev->vdev);
	while ((req = virtqueue_detach_unused_buf(vgdev->control_vq))) {
		req->in.status = cpu_to_le32(VIRTIO_VGPU_S_LOST);
		complete(&req->done);
	}
	while (virtqueue_detach_unused_buf(vgdev->event_vq))
		;
	vgdev->vdev->config->del_vqs(vgdev->vdev);
}
