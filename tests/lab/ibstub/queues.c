// SPDX-License-Identifier: GPL-2.0-or-later
/* Queue pairs and completion queues. Management packets cross the cable; all others are sent and lost. */

#include "ibstub.h"

struct stub_pd {
	struct ib_pd ib;
};

struct stub_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

struct stub_cq {
	struct ib_cq ib;
	struct ib_wc *completions;
	unsigned int taken, added;
	bool armed;
};

struct stub_buffer {
	u64 wr_id;
	u8 *start;
	u32 length;
};

struct stub_qp {
	struct ib_qp ib;
	struct stub_buffer buffers[QUEUE_DEPTH];
	unsigned int taken, added;
};

#define ah_of(pointer) container_of(pointer, struct stub_ah, ib)
#define cq_of(pointer) container_of(pointer, struct stub_cq, ib)
#define qp_of(pointer) container_of(pointer, struct stub_qp, ib)

/* Guards every queue of both adapters, and the cable. */
static DEFINE_SPINLOCK(wire);

void stub_connect(struct stub_adapter *adapter, struct stub_adapter *peer)
{
	spin_lock_irq(&wire);
	adapter->peer = peer;
	spin_unlock_irq(&wire);
}

static int alloc_or_free_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	ah_of(ah)->attr = *init->ah_attr;
	return 0;
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	attr->type = ah->type;
	rdma_ah_set_port_num(attr, 1);
	rdma_ah_set_dlid(attr, rdma_ah_get_dlid(&ah_of(ah)->attr));
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	cq->cqe = QUEUE_DEPTH;
	cq_of(cq)->completions = kvcalloc(QUEUE_DEPTH, sizeof(struct ib_wc), GFP_KERNEL);
	return cq_of(cq)->completions ? 0 : -ENOMEM;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	kvfree(cq_of(cq)->completions);
	return 0;
}

static void add_completion(struct ib_cq *ibcq, const struct ib_wc *completion)
{
	struct stub_cq *cq = cq_of(ibcq);

	if (WARN_ON_ONCE(cq->added - cq->taken == QUEUE_DEPTH))
		return;
	cq->completions[cq->added++ % QUEUE_DEPTH] = *completion;
	if (cq->armed) {
		cq->armed = false;
		ibcq->comp_handler(ibcq, ibcq->cq_context);
	}
}

static int poll_cq(struct ib_cq *ibcq, int most, struct ib_wc *completions)
{
	struct stub_cq *cq = cq_of(ibcq);
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&wire, flags);
	while (count < most && cq->taken != cq->added)
		completions[count++] = cq->completions[cq->taken++ % QUEUE_DEPTH];
	spin_unlock_irqrestore(&wire, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags wanted)
{
	struct stub_cq *cq = cq_of(ibcq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&wire, flags);
	cq->armed = true;
	missed = cq->taken != cq->added;
	spin_unlock_irqrestore(&wire, flags);
	return missed && (wanted & IB_CQ_REPORT_MISSED_EVENTS);
}

static bool is_management(const struct ib_qp *qp)
{
	return qp->qp_type == IB_QPT_SMI || qp->qp_type == IB_QPT_GSI;
}

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	/* As on a card, the number of an IPoIB queue pair, and so the hardware address, differs from load to load. */
	qp->qp_num = is_management(qp) ? qp->qp_type : 2 + get_random_u32() % 0xfffff0;
	spin_lock_irq(&wire);
	if (is_management(qp))
		adapter_of(qp->device)->management[qp->qp_num] = qp_of(qp);
	spin_unlock_irq(&wire);
	return 0;
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct stub_qp *qp = qp_of(ibqp);
	unsigned long flags;

	if (!(mask & IB_QP_STATE) || (attr->qp_state != IB_QPS_ERR && attr->qp_state != IB_QPS_RESET))
		return 0;
	/* ib_ipoib waits for its buffers to come back before an interface goes down. */
	spin_lock_irqsave(&wire, flags);
	for (; qp->taken != qp->added; qp->taken++) {
		struct ib_wc flushed = {
			.wr_id = qp->buffers[qp->taken % QUEUE_DEPTH].wr_id,
			.status = IB_WC_WR_FLUSH_ERR,
			.qp = ibqp,
		};

		if (attr->qp_state == IB_QPS_ERR)
			add_completion(ibqp->recv_cq, &flushed);
	}
	spin_unlock_irqrestore(&wire, flags);
	return 0;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	spin_lock_irq(&wire);
	if (is_management(qp))
		adapter_of(qp->device)->management[qp->qp_num] = NULL;
	spin_unlock_irq(&wire);
	return 0;
}

static int join_or_leave_group(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return 0;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *request, const struct ib_recv_wr **bad)
{
	struct stub_qp *qp = qp_of(ibqp);
	unsigned long flags;

	spin_lock_irqsave(&wire, flags);
	for (; request && qp->added - qp->taken < QUEUE_DEPTH; request = request->next)
		qp->buffers[qp->added++ % QUEUE_DEPTH] = (struct stub_buffer) {
			.wr_id = request->wr_id,
			.start = (u8 *)request->sg_list[0].addr,
			.length = request->sg_list[0].length,
		};
	spin_unlock_irqrestore(&wire, flags);
	*bad = request;
	return request ? -ENOMEM : 0;
}

static void deliver(struct ib_qp *sender, const struct ib_send_wr *request)
{
	struct stub_adapter *from = adapter_of(sender->device);
	u16 destination = rdma_ah_get_dlid(&ah_of(ud_wr(request)->ah)->attr);
	u16 own = be16_to_cpu(from->port.lid), permissive = be16_to_cpu(IB_LID_PERMISSIVE);
	struct stub_adapter *to = own && destination == own ? from : from->peer;
	struct stub_qp *receiver = to ? to->management[sender->qp_num] : NULL;
	struct ib_wc received = {
		.opcode = IB_WC_RECV,
		/* A datagram lands behind the room for a global route header. */
		.byte_len = sizeof(struct ib_grh),
		.src_qp = sender->qp_num,
		.slid = destination == permissive ? permissive : own,
		.port_num = 1,
	};
	const struct stub_buffer *buffer;
	const struct ib_sge *part;

	if (!receiver || receiver->taken == receiver->added)
		return;
	buffer = &receiver->buffers[receiver->taken++ % QUEUE_DEPTH];
	for (part = request->sg_list; part < request->sg_list + request->num_sge; part++) {
		u32 length = min(part->length, buffer->length - received.byte_len);

		memcpy(buffer->start + received.byte_len, (void *)part->addr, length);
		received.byte_len += length;
	}
	received.wr_id = buffer->wr_id;
	received.qp = &receiver->ib;
	add_completion(receiver->ib.recv_cq, &received);
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *request, const struct ib_send_wr **bad)
{
	unsigned long flags;

	spin_lock_irqsave(&wire, flags);
	for (; request; request = request->next) {
		struct ib_wc sent = { .wr_id = request->wr_id, .opcode = IB_WC_SEND, .qp = qp };

		if (is_management(qp))
			deliver(qp, request);
		add_completion(qp->send_cq, &sent);
	}
	spin_unlock_irqrestore(&wire, flags);
	return 0;
}

/* ib_core counts a device as usable only if it has these three. Its own clients use the local DMA key instead. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access, struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EINVAL;
}

const struct ib_device_ops stub_queue_ops = {
	.alloc_pd = alloc_or_free_pd,
	.attach_mcast = join_or_leave_group,
	.create_ah = create_ah,
	.create_cq = create_cq,
	.create_qp = create_qp,
	.create_user_ah = create_ah,
	.dealloc_pd = alloc_or_free_pd,
	.dereg_mr = dereg_mr,
	.destroy_ah = destroy_ah,
	.destroy_cq = destroy_cq,
	.destroy_qp = destroy_qp,
	.detach_mcast = join_or_leave_group,
	.get_dma_mr = get_dma_mr,
	.modify_qp = modify_qp,
	.poll_cq = poll_cq,
	.post_recv = post_recv,
	.post_send = post_send,
	.query_ah = query_ah,
	.reg_user_mr = reg_user_mr,
	.req_notify_cq = req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, stub_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, stub_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, stub_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, stub_qp, ib),
};
