/* Regions, completion queues and queue pairs, with the checks that the kernel and mlx5 make of them. */
#include "standin.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <time.h>

static struct region *regions;
static struct queue_pair *queue_pairs;
/* The wire's threads add completions too. */
static pthread_mutex_t completions = PTHREAD_MUTEX_INITIALIZER;

static uint32_t random_number(void)
{
	uint32_t value;
	return getrandom(&value, sizeof value, 0) == sizeof value ? value : 0;
}

uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ull + time.tv_nsec;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = calloc(1, sizeof *pd);
	pd->context = context;
	return pd;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
	static size_t pinned;
	struct rlimit limit;
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) && !(access & IBV_ACCESS_LOCAL_WRITE))
		return refuse(EINVAL);
	if (geteuid() && pinned + length > limit.rlim_cur)
		return refuse(limit.rlim_cur ? ENOMEM : EPERM);
	pinned += length;
	struct region *region = malloc(sizeof *region);
	uint32_t key = random_number();
	*region = (struct region){
		.mr = { .context = pd->context, .pd = pd, .addr = address, .length = length, .lkey = key, .rkey = ~key },
		.access = access,
		.next = regions,
	};
	regions = region;
	return &region->mr;
}

/* The memory, if the key covers all of it with this access. */
void *reach(struct ibv_pd *pd, uint32_t key, uint64_t address, uint32_t length, int access)
{
	for (struct region *region = regions; region; region = region->next) {
		struct ibv_mr *mr = &region->mr;
		uint64_t start = (uintptr_t)mr->addr;
		if (mr->pd == pd && key == (access & ~IBV_ACCESS_LOCAL_WRITE ? mr->rkey : mr->lkey) &&
		    (region->access & access) == access && address >= start && address + length <= start + mr->length)
			return (void *)(uintptr_t)address;
	}
	return NULL;
}

/* A channel is a timer, which goes off when the next completion is due. */
struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct ibv_comp_channel *channel = malloc(sizeof *channel);
	*channel = (struct ibv_comp_channel){ .context = context, .fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC) };
	return channel;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context,
			     struct ibv_comp_channel *channel, int vector)
{
	if (entries < 1 || entries > MOST_REQUESTS || vector)
		return refuse(EINVAL);
	struct completion_queue *queue = calloc(1, sizeof *queue);
	queue->cq = (struct ibv_cq){ .context = context, .channel = channel, .cq_context = cq_context, .cqe = entries };
	return &queue->cq;
}

static void notify_at(struct completion_queue *queue, uint64_t due)
{
	if (!queue->armed || queue->timer_set)
		return;
	struct itimerspec timer = { .it_value = { due / 1000000000, due % 1000000000 } };
	timerfd_settime(queue->cq.channel->fd, TFD_TIMER_ABSTIME, &timer, NULL);
	queue->timer_set = true;
}

void complete(struct ibv_cq *cq, struct completion completion)
{
	struct completion_queue *queue = (struct completion_queue *)cq;
	pthread_mutex_lock(&completions);
	queue->overrun |= queue->tail - queue->head >= (unsigned)cq->cqe;
	queue->entries[queue->tail++ % MOST_REQUESTS] = completion;
	notify_at(queue, completion.due);
	pthread_mutex_unlock(&completions);
}

/* As on a card, a completion that is already there raises no event. */
int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	struct completion_queue *queue = (struct completion_queue *)cq;
	if (!cq->channel || solicited_only)
		return EINVAL;
	pthread_mutex_lock(&completions);
	queue->armed = true;
	for (unsigned place = queue->head; place != queue->tail; place++)
		if (queue->entries[place % MOST_REQUESTS].due > now())
			notify_at(queue, queue->entries[place % MOST_REQUESTS].due);
	pthread_mutex_unlock(&completions);
	return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	uint64_t expirations;
	if (read(channel->fd, &expirations, sizeof expirations) < 0)
		return -1;
	struct queue_pair *pair = queue_pairs;
	while (pair->qp.send_cq->channel != channel)
		pair = pair->next;
	struct completion_queue *queue = (struct completion_queue *)pair->qp.send_cq;
	pthread_mutex_lock(&completions);
	queue->armed = queue->timer_set = false;
	pthread_mutex_unlock(&completions);
	*cq = &queue->cq;
	*cq_context = queue->cq.cq_context;
	return 0;
}

int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc)
{
	struct completion_queue *queue = (struct completion_queue *)cq;
	int count = 0;
	pthread_mutex_lock(&completions);
	while (count < most && queue->head != queue->tail && queue->entries[queue->head % MOST_REQUESTS].due <= now()) {
		struct completion *entry = &queue->entries[queue->head++ % MOST_REQUESTS];
		entry->owner->outstanding -= entry->frees;
		if (entry->buffer)
			memcpy(entry->buffer, entry->inlined, entry->wc.byte_len);
		wc[count++] = entry->wc;
	}
	pthread_mutex_unlock(&completions);
	return queue->overrun ? -1 : count;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *wanted)
{
	if (wanted->qp_type != IBV_QPT_RC || !wanted->send_cq || !wanted->recv_cq || wanted->srq || wanted->sq_sig_all ||
	    wanted->cap.max_send_wr > MOST_REQUESTS || wanted->cap.max_recv_wr > MOST_REQUESTS)
		return refuse(EINVAL);
	struct queue_pair *pair = calloc(1, sizeof *pair);
	pair->qp = (struct ibv_qp){
		.context = pd->context,
		.pd = pd,
		.send_cq = wanted->send_cq,
		.recv_cq = wanted->recv_cq,
		.qp_num = 2 + random_number() % 0xfffff0,
		.qp_type = IBV_QPT_RC,
	};
	pair->cap = wanted->cap;
	pair->next = queue_pairs;
	queue_pairs = pair;
	return &pair->qp;
}

struct queue_pair *find_queue_pair(uint32_t number)
{
	struct queue_pair *pair = queue_pairs;
	while (pair && pair->qp.qp_num != number)
		pair = pair->next;
	return pair;
}

static int to_init(struct queue_pair *pair, const struct ibv_qp_attr *attr)
{
	struct ibv_context *context = pair->qp.context;
	__be16 pkey;
	if (ibv_query_port(context, attr->port_num, (struct _compat_ibv_port_attr *)&pair->port) ||
	    ibv_query_pkey(context, attr->port_num, attr->pkey_index, &pkey))
		return EINVAL;
	if (attr->qp_access_flags & IBV_ACCESS_REMOTE_ATOMIC && has_fault(context, "no-atomics"))
		return EOPNOTSUPP;
	pair->pkey = ntohs(pkey);
	pair->port_gbps = port_gbps(context, attr->port_num) * (has_fault(context, "slow") ? 0.3 : 0.97);
	pair->largest_share = has_fault(context, "half-speed-pairs") ? 0.5 : 1;
	pair->attr.port_num = attr->port_num;
	pair->attr.qp_access_flags = has_fault(context, "no-remote-access") ? 0 : attr->qp_access_flags;
	return 0;
}

static int to_ready_to_receive(struct queue_pair *pair, const struct ibv_qp_attr *attr)
{
	const struct ibv_ah_attr *path = &attr->ah_attr;
	if (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > pair->port.active_mtu || attr->dest_qp_num >> 24 ||
	    attr->max_dest_rd_atomic > MOST_READS || attr->min_rnr_timer > 31 || path->port_num != pair->attr.port_num ||
	    (pair->port.flags & IBV_QPF_GRH_REQUIRED && !path->is_global))
		return EINVAL;
	struct ibv_gid_entry source;
	int error = ibv_query_gid_ex(pair->qp.context, path->port_num, path->is_global ? path->grh.sgid_index : 0, &source, 0);
	if (error)
		return error;
	pair->gid = source.gid;
	pair->attr.ah_attr = *path;
	pair->attr.path_mtu = attr->path_mtu;
	pair->attr.dest_qp_num = attr->dest_qp_num;
	pair->attr.rq_psn = attr->rq_psn;
	pair->attr.max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (!find_queue_pair(attr->dest_qp_num))
		join_wire(pair);
	return 0;
}

static int to_ready_to_send(struct queue_pair *pair, const struct ibv_qp_attr *attr)
{
	if (attr->max_rd_atomic > MOST_READS || attr->timeout > 31 || attr->retry_cnt > 7 || attr->rnr_retry > 7)
		return EINVAL;
	pair->attr.sq_psn = attr->sq_psn;
	pair->attr.max_rd_atomic = attr->max_rd_atomic;
	return 0;
}

/* The attributes that each step requires and allows, as ibv_modify_qp(3) and the kernel's qp_state_table have them. */
static const struct {
	int required, optional;
	int (*apply)(struct queue_pair *, const struct ibv_qp_attr *);
} steps[] = {
	[IBV_QPS_INIT] = { IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, 0, to_init },
	[IBV_QPS_RTR] = { IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				  IBV_QP_MIN_RNR_TIMER,
			  IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX, to_ready_to_receive },
	[IBV_QPS_RTS] = { IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC,
			  IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER |
				  IBV_QP_PATH_MIG_STATE,
			  to_ready_to_send },
};

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state state = attr->qp_state;
	if (state != qp->state + 1 || state > IBV_QPS_RTS ||
	    (mask & ~steps[state].optional) != (steps[state].required | IBV_QP_STATE))
		return EINVAL;
	int error = steps[state].apply((struct queue_pair *)qp, attr);
	if (!error)
		qp->state = state;
	return error;
}
