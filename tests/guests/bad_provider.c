/* Preloaded under the real libibverbs, this makes a real provider misbehave as BAD_PROVIDER says. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int (*real_post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);

static int is(const char *fault)
{
	return !strcmp(getenv("BAD_PROVIDER"), fault);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	if (is("crash"))
		raise(SIGSEGV);
	while (is("hang"))
		pause();
	if (is("flip") && wr->opcode == IBV_WR_RDMA_WRITE && wr->sg_list->length > 40000)
		((char *)wr->sg_list->addr)[40000] ^= 4;
	return real_post_send(qp, wr, bad);
}

#define REAL(function) ((__typeof__(&function))dlsym(dlopen("libibverbs.so.1", RTLD_NOW), #function))

/* Every provider reaches the kernel through these two. */
int ibv_cmd_alloc_pd(struct ibv_context *context, void *pd, void *command, size_t size, void *reply, size_t room)
{
	real_post_send = context->ops.post_send;
	context->ops.post_send = post_send;
	return REAL(ibv_cmd_alloc_pd)(context, pd, command, size, reply, room);
}

int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, void *command, size_t size)
{
	if (is("no-remote-access"))
		attr->qp_access_flags = 0;
	return REAL(ibv_cmd_modify_qp)(qp, attr, mask, command, size);
}
