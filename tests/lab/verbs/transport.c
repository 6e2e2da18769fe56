/* Carries out work requests. A packet that a port would drop ends, at once, as it would after all its retries. */
#include "standin.h"

#include <signal.h>

#define DROPPED IBV_WC_RETRY_EXC_ERR

static bool is_ethernet(const struct queue_pair *pair)
{
	return pair->port.link_layer == IBV_LINK_LAYER_ETHERNET;
}

static bool accepts(const struct queue_pair *pair, const struct packet *packet)
{
	bool same_partition = !((pair->pkey ^ packet->pkey) & ~FULL_MEMBER) && pair->pkey & ~FULL_MEMBER;
	if (!same_partition || !((pair->pkey | packet->pkey) & FULL_MEMBER))
		return false;
	if (!is_ethernet(pair) && (packet->dlid != pair->port.lid || packet->slid != pair->attr.ah_attr.dlid))
		return false;
	if (packet->is_global != pair->attr.ah_attr.is_global)
		return false;
	if (packet->is_global && (memcmp(&packet->dgid, &pair->gid, sizeof pair->gid) ||
				  memcmp(&packet->sgid, &pair->attr.ah_attr.grh.dgid, sizeof pair->gid)))
		return false;
	return (pair->qp.state == IBV_QPS_RTR || pair->qp.state == IBV_QPS_RTS) && packet->psn == pair->attr.rq_psn &&
	       packet->source_qp == pair->attr.dest_qp_num && port_is_active(pair->qp.context, pair->attr.port_num);
}

static enum ibv_wc_status receive(struct queue_pair *pair, const struct packet *packet, const char *bytes)
{
	if (pair->receive_head == pair->receive_tail)
		return IBV_WC_RNR_RETRY_EXC_ERR;
	struct ibv_sge *piece = &pair->receives[pair->receive_head++ % MOST_REQUESTS];
	char *memory = reach(pair->qp.pd, piece->lkey, piece->addr, piece->length, IBV_ACCESS_LOCAL_WRITE);
	if (packet->length > piece->length)
		return IBV_WC_REM_INV_REQ_ERR;
	if (!memory)
		return IBV_WC_REM_OP_ERR;
	struct ibv_wc wc = { .opcode = IBV_WC_RECV, .byte_len = packet->length, .qp_num = pair->qp.qp_num };
	struct completion completion = { .wc = wc, .due = now(), .owner = pair };
	/* As on mlx5, a short message comes in the completion entry, and reaches the buffer only when that is polled. */
	if (packet->length <= MOST_INLINE) {
		completion.buffer = memory;
		memory = completion.inlined;
	}
	memcpy(memory, bytes, packet->length);
	memory[packet->length - 1] ^= has_fault(pair->qp.context, "flip-send");
	complete(pair->qp.recv_cq, completion);
	return IBV_WC_SUCCESS;
}

/* A fault that only the second queue pair of a process has, and only above 64 KiB. */
static bool is_struck(const struct queue_pair *pair, uint32_t length, const char *fault)
{
	return pair->next && length > 1 << 16 && has_fault(pair->qp.context, fault);
}

/* `bytes` holds what is sent, and takes what is fetched. */
enum ibv_wc_status respond(struct queue_pair *pair, const struct packet *packet, char *bytes)
{
	struct ibv_context *context = pair->qp.context;
	if (!accepts(pair, packet))
		return DROPPED;
	enum ibv_mtu smaller = packet->mtu < pair->attr.path_mtu ? packet->mtu : pair->attr.path_mtu;
	if (packet->mtu != pair->attr.path_mtu && packet->length > 128u << smaller)
		return IBV_WC_REM_INV_REQ_ERR;
	if (packet->opcode == IBV_WR_SEND)
		return receive(pair, packet, bytes);

	int access = packet->opcode == IBV_WR_RDMA_WRITE ? IBV_ACCESS_REMOTE_WRITE :
		     packet->opcode == IBV_WR_RDMA_READ	 ? IBV_ACCESS_REMOTE_READ :
							   IBV_ACCESS_REMOTE_ATOMIC;
	if (!(pair->attr.qp_access_flags & access) || (access != IBV_ACCESS_REMOTE_WRITE && !pair->attr.max_dest_rd_atomic) ||
	    (access == IBV_ACCESS_REMOTE_ATOMIC && packet->address % 8))
		return IBV_WC_REM_INV_REQ_ERR;
	char *memory = reach(pair->qp.pd, packet->rkey, packet->address, packet->length, access);
	if (!memory)
		return IBV_WC_REM_ACCESS_ERR;
	if (access == IBV_ACCESS_REMOTE_WRITE) {
		if (!has_fault(context, "lose-write"))
			memcpy(memory, bytes, packet->length);
		memory[packet->length - 1] ^= has_fault(context, packet->length > 1 << 16 ? "flip-long" : "flip-write");
		return IBV_WC_SUCCESS;
	}
	memcpy(bytes, memory, packet->length);
	if (access == IBV_ACCESS_REMOTE_READ)
		bytes[packet->length - 1] ^= has_fault(context, "flip-read");
	else if (!memcmp(memory, &packet->compare, 8) && !has_fault(context, "lose-swap"))
		memcpy(memory, &packet->swap, 8);
	return IBV_WC_SUCCESS;
}

static enum ibv_wc_status carry_out(struct queue_pair *pair, const struct ibv_send_wr *wr)
{
	bool atomic = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
	const struct ibv_sge *piece = wr->sg_list;
	const struct ibv_ah_attr *path = &pair->attr.ah_attr;
	int access = fetches(wr->opcode) ? IBV_ACCESS_LOCAL_WRITE : 0;
	char *bytes = reach(pair->qp.pd, piece->lkey, piece->addr, piece->length, access);
	if (!bytes)
		return IBV_WC_LOC_PROT_ERR;
	if (atomic && piece->length != 8)
		return IBV_WC_LOC_LEN_ERR;
	if (fetches(wr->opcode) && !pair->attr.max_rd_atomic)
		return IBV_WC_LOC_QP_OP_ERR;
	struct packet packet = {
		.sgid = pair->gid,
		.dgid = path->grh.dgid,
		.address = wr->wr.rdma.remote_addr,
		.compare = wr->wr.atomic.compare_add,
		.swap = wr->wr.atomic.swap,
		.source_qp = pair->qp.qp_num,
		.destination_qp = pair->attr.dest_qp_num,
		.psn = pair->attr.sq_psn,
		.rkey = atomic ? wr->wr.atomic.rkey : wr->wr.rdma.rkey,
		.length = piece->length,
		.slid = pair->port.lid,
		.dlid = path->dlid,
		.pkey = pair->pkey,
		.opcode = wr->opcode,
		.mtu = pair->attr.path_mtu,
		.is_global = path->is_global,
	};
	struct queue_pair *local = find_queue_pair(packet.destination_qp);
	return local ? respond(local, &packet, bytes) : cross_wire(pair, &packet, bytes);
}

/* A WRITE that repeats the one before it changes nothing. Leaving it out lets the stand-in keep a card's pace. */
static bool repeats(const struct ibv_send_wr *wr, const struct ibv_send_wr *previous)
{
	return previous && wr->opcode == IBV_WR_RDMA_WRITE && previous->opcode == wr->opcode &&
	       wr->sg_list == previous->sg_list && wr->wr.rdma.remote_addr == previous->wr.rdma.remote_addr &&
	       wr->wr.rdma.rkey == previous->wr.rdma.rkey;
}

static uint64_t later(uint64_t one, uint64_t other)
{
	return one > other ? one : other;
}

/* A process drives one port, whose speed its queue pairs share. */
static void take_turn(struct queue_pair *pair, uint32_t length, uint64_t posted)
{
	static uint64_t port_busy_until;
	double nanoseconds = length * 8.0 / pair->port_gbps;
	port_busy_until = later(port_busy_until, posted) + nanoseconds;
	pair->busy_until = later(later(pair->busy_until, posted) + nanoseconds / pair->largest_share, port_busy_until);
}

int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct queue_pair *pair = (struct queue_pair *)qp;
	uint64_t posted = now();
	if (has_fault(qp->context, "crash"))
		raise(SIGSEGV);
	while (has_fault(qp->context, "hang"))
		pause();
	if (has_fault(qp->context, "no-completion") || is_struck(pair, wr->sg_list->length, "second-stalls"))
		return 0;
	for (struct ibv_send_wr *previous = NULL; wr; previous = wr, wr = wr->next) {
		bool known = wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_RDMA_WRITE || wr->opcode == IBV_WR_RDMA_READ ||
			     wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
		*bad = wr;
		if (!known || qp->state < IBV_QPS_RTS || wr->num_sge != 1 || !wr->sg_list->length)
			return EINVAL;
		if (pair->outstanding == pair->cap.max_send_wr || !pair->cap.max_send_sge)
			return ENOMEM;
		pair->outstanding++;
		pair->unsignalled++;
		struct ibv_wc wc = { .wr_id = wr->wr_id, .qp_num = qp->qp_num };
		if (qp->state == IBV_QPS_ERR)
			wc.status = IBV_WC_WR_FLUSH_ERR;
		else if (!repeats(wr, previous) && !is_struck(pair, wr->sg_list->length, "second-loses"))
			wc.status = carry_out(pair, wr);
		if (wc.status)
			qp->state = IBV_QPS_ERR;
		take_turn(pair, wr->sg_list->length, posted);
		if (wc.status || wr->send_flags & IBV_SEND_SIGNALED) {
			complete(qp->send_cq,
				 (struct completion){ .wc = wc, .due = pair->busy_until, .frees = pair->unsignalled, .owner = pair });
			pair->unsignalled = 0;
		}
	}
	return 0;
}

int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct queue_pair *pair = (struct queue_pair *)qp;
	for (; wr; wr = wr->next) {
		*bad = wr;
		if (qp->state == IBV_QPS_RESET || wr->num_sge != 1 || !pair->cap.max_recv_sge)
			return EINVAL;
		if (pair->receive_tail - pair->receive_head == pair->cap.max_recv_wr)
			return ENOMEM;
		pair->receives[pair->receive_tail++ % MOST_REQUESTS] = *wr->sg_list;
	}
	return 0;
}
