/* Devices and their ports, as sysfs shows them. */
#include "standin.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>

#define PORT "/sys/class/infiniband/%s/ports/%d/"
#define MOST_DEVICES 64

const char *root(void)
{
	return getenv("LAB_VERBS_ROOT") ?: "";
}

static const char *rooted(const char *format, va_list arguments)
{
	static __thread char path[4096];
	int length = snprintf(path, sizeof path, "%s", root());
	vsnprintf(path + length, sizeof path - length, format, arguments);
	return path;
}

/* A file's first line, or "" if there is none. It lasts until the next call. */
static const char *text(const char *format, ...)
{
	static __thread char line[256];
	va_list arguments;
	va_start(arguments, format);
	FILE *file = fopen(rooted(format, arguments), "r");
	va_end(arguments);
	if (!file || !fgets(line, sizeof line, file))
		line[0] = 0;
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = 0;
	return line;
}

static int count(const char *format, ...)
{
	glob_t found = {};
	va_list arguments;
	va_start(arguments, format);
	glob(rooted(format, arguments), GLOB_NOSORT, NULL, &found);
	va_end(arguments);
	int paths = found.gl_pathc;
	globfree(&found);
	return paths;
}

static long number(const char *line)
{
	return strtol(line, NULL, 0);
}

bool has_fault(struct ibv_context *context, const char *word)
{
	return strstr(text("/run/lab-verbs/%s", context->device->name), word);
}

double port_gbps(struct ibv_context *context, int port)
{
	return atof(text(PORT "rate", context->device->name, port)) ?: 10;
}

bool port_is_active(struct ibv_context *context, int port)
{
	return number(text(PORT "state", context->device->name, port)) == IBV_PORT_ACTIVE;
}

static bool has_provider(const char *device)
{
	const char *driver = strncmp(device, "mlx4", 4) ? "mlx5" : "mlx4";
	if (!count("/etc/libibverbs.d/%s.driver", driver))
		return false;
	if (count("/usr/lib/*/libibverbs/lib%s-rdmav*.so", driver) || count("/usr/lib64/libibverbs/lib%s-*.so", driver))
		return true;
	fprintf(stderr, "libibverbs: Warning: couldn't load driver 'lib%s-rdmav34.so'\n", driver);
	return false;
}

struct ibv_device **ibv_get_device_list(int *listed)
{
	struct ibv_device **list = calloc(MOST_DEVICES + 1, sizeof *list);
	int found = 0;
	for (int node = 0; node < MOST_DEVICES; node++) {
		struct ibv_device device = { .node_type = IBV_NODE_CA, .transport_type = IBV_TRANSPORT_IB };
		snprintf(device.dev_name, sizeof device.dev_name, "uverbs%d", node);
		snprintf(device.name, sizeof device.name, "%.63s", text("/sys/class/infiniband_verbs/uverbs%d/ibdev", node));
		if (!device.name[0] || !count("/dev/infiniband/uverbs%d", node) || !has_provider(device.name))
			continue;
		if (has_fault(&(struct ibv_context){ .device = &device }, "old-abi")) {
			fprintf(stderr, "libibverbs: Warning: Driver mlx5 does not support the kernel ABI of 2 (supports 1 to 1)\n");
			continue;
		}
		list[found++] = memcpy(malloc(sizeof device), &device, sizeof device);
	}
	if (listed)
		*listed = found;
	return list;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	char path[4096];
	snprintf(path, sizeof path, "%s/dev/infiniband/%s", root(), device->dev_name);
	int node = open(path, O_RDWR | O_CLOEXEC);
	if (node < 0)
		return NULL;
	struct ibv_context *context = malloc(sizeof *context);
	*context = (struct ibv_context){
		.device = device,
		.cmd_fd = node,
		.ops = { .poll_cq = poll_cq, .req_notify_cq = req_notify_cq, .post_send = post_send, .post_recv = post_recv },
	};
	return context;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	*attr = (struct ibv_device_attr){
		.max_qp_wr = MOST_REQUESTS,
		.max_qp_rd_atom = MOST_READS,
		.max_qp_init_rd_atom = MOST_READS,
		.atomic_cap = has_fault(context, "no-atomics") ? IBV_ATOMIC_NONE : IBV_ATOMIC_HCA,
		.phys_port_cnt = count("/sys/class/infiniband/%s/ports/*", context->device->name),
	};
	return 0;
}

/* The largest that fits into the interface's frames beside RoCE's headers. */
static enum ibv_mtu roce_mtu(const char *device, int port)
{
	char interface[64];
	snprintf(interface, sizeof interface, "%.63s", text(PORT "gid_attrs/ndevs/0", device, port));
	long room = (number(text("/sys/class/net/%s/mtu", interface)) ?: 1500) - 96;
	enum ibv_mtu mtu = IBV_MTU_4096;
	while (mtu > IBV_MTU_256 && 128 << mtu > room)
		mtu--;
	return mtu;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *compat)
{
	const char *device = context->device->name;
	if (!count(PORT "state", device, port))
		return EINVAL;
	struct ibv_port_attr attr = { .max_mtu = IBV_MTU_4096, .max_msg_sz = 1 << 30 };
	bool ethernet = !strcmp(text(PORT "link_layer", device, port), "Ethernet");
	attr.link_layer = ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
	attr.flags = ethernet || has_fault(context, "grh-required") ? IBV_QPF_GRH_REQUIRED : 0;
	attr.active_mtu = ethernet ? roce_mtu(device, port) : has_fault(context, "mtu-2048") ? IBV_MTU_2048 : IBV_MTU_4096;
	attr.state = number(text(PORT "state", device, port));
	attr.lid = number(text(PORT "lid", device, port));
	attr.sm_lid = number(text(PORT "sm_lid", device, port));
	attr.gid_tbl_len = count(PORT "gids/*", device, port);
	attr.pkey_tbl_len = count(PORT "pkeys/*", device, port);
	memcpy(compat, &attr, offsetof(struct ibv_port_attr, port_cap_flags2));
	return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	const char *line = text(PORT "pkeys/%d", context->device->name, port, index);
	*pkey = htons(number(line));
	return line[0] ? 0 : -1;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	return inet_pton(AF_INET6, text(PORT "gids/%d", context->device->name, port, index), gid) == 1 ? 0 : -1;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index, struct ibv_gid_entry *entry,
		      uint32_t flags, size_t size)
{
	const char *device = context->device->name;
	if (flags || size < sizeof *entry || ibv_query_gid(context, port, index, &entry->gid))
		return EINVAL;
	if (!entry->gid.global.interface_id)
		return ENODATA;
	entry->gid_index = index;
	entry->port_num = port;
	if (strcmp(text(PORT "link_layer", device, port), "Ethernet"))
		entry->gid_type = IBV_GID_TYPE_IB;
	else if (strcmp(text(PORT "gid_attrs/types/%d", device, port, index), "RoCE v2"))
		entry->gid_type = IBV_GID_TYPE_ROCE_V1;
	else
		entry->gid_type = IBV_GID_TYPE_ROCE_V2;
	return 0;
}
