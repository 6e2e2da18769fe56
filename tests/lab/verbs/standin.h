/* A stand-in for libibverbs.so.1 and an mlx5 card below it: reliable connections only, and strict about them. */
#define _GNU_SOURCE
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The header wraps these in macros, to reach extensions that the stand-in does not have. */
#undef ibv_query_port
#undef ibv_reg_mr

#define MOST_READS 16
#define MOST_REQUESTS 1024
#define FULL_MEMBER 0x8000
/* What mlx5 fits into a completion entry of 128 bytes. */
#define MOST_INLINE 64

struct region {
	struct ibv_mr mr;
	int access;
	struct region *next;
};

struct completion {
	struct ibv_wc wc;
	uint64_t due; /* when the card would have finished, in nanoseconds */
	unsigned frees; /* slots in the send queue */
	struct queue_pair *owner;
	char *buffer; /* if set, polling copies `inlined` there */
	char inlined[MOST_INLINE];
};

struct completion_queue {
	struct ibv_cq cq;
	struct completion entries[MOST_REQUESTS];
	unsigned head, tail;
	bool armed, timer_set, overrun;
};

/* What a packet's headers would say. The bytes travel beside it. */
struct packet {
	union ibv_gid sgid, dgid;
	uint64_t address, compare, swap;
	uint32_t source_qp, destination_qp, psn, rkey, length;
	uint16_t slid, dlid, pkey;
	uint8_t opcode, mtu, is_global;
};

struct queue_pair {
	struct ibv_qp qp;
	struct ibv_qp_cap cap;
	struct ibv_qp_attr attr;
	struct ibv_port_attr port;
	union ibv_gid gid;
	uint16_t pkey;
	struct ibv_sge receives[MOST_REQUESTS];
	unsigned receive_head, receive_tail, outstanding, unsignalled;
	uint64_t busy_until;
	double port_gbps, largest_share;
	struct queue_pair *next;
};

/* devices.c */
const char *root(void);
bool has_fault(struct ibv_context *context, const char *word);
double port_gbps(struct ibv_context *context, int port);
bool port_is_active(struct ibv_context *context, int port);

/* resources.c */
void *reach(struct ibv_pd *pd, uint32_t key, uint64_t address, uint32_t length, int access);
struct queue_pair *find_queue_pair(uint32_t number);
void complete(struct ibv_cq *cq, struct completion completion);
uint64_t now(void);
int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc);
int req_notify_cq(struct ibv_cq *cq, int solicited_only);

/* transport.c */
int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
enum ibv_wc_status respond(struct queue_pair *qp, const struct packet *packet, char *bytes);

/* wire.c */
void join_wire(struct queue_pair *qp);
enum ibv_wc_status cross_wire(struct queue_pair *qp, const struct packet *packet, char *bytes);

/* Only these may write to the requester's memory. What a SEND or WRITE took its bytes from may hold new ones by now. */
static inline bool fetches(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

static inline void *refuse(int number)
{
	errno = number;
	return NULL;
}
