// SPDX-License-Identifier: GPL-2.0-or-later
/* The port's state, and the agent through which a subnet manager reads and sets it. */

#include <linux/module.h>

#include "ibstub.h"

#define LOW_HALF 0x0f
#define SUBNET_TIMEOUT_BITS 0x1f
#define UP_TO_QDR 0x7
#define PHYSICAL_POLLING 2

static enum ib_port_state state_of(const struct ib_port_info *port)
{
	return port->linkspeed_portstate & LOW_HALF;
}

void stub_reset_port(struct stub_adapter *adapter)
{
	adapter->pkeys[0] = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	adapter->port = (struct ib_port_info) {
		.gid_prefix = cpu_to_be64(0xfe80ULL << 48),
		.local_port_num = 1,
		.link_width_enabled = IB_WIDTH_1X | IB_WIDTH_4X,
		.link_width_supported = IB_WIDTH_1X | IB_WIDTH_4X,
		.link_width_active = IB_WIDTH_4X,
		.linkspeed_portstate = UP_TO_QDR << 4 | IB_PORT_INIT,
		.portphysstate_linkdown = IB_PORT_PHYS_STATE_LINK_UP << 4 | PHYSICAL_POLLING,
		.linkspeedactive_enabled = IB_SPEED_QDR << 4 | UP_TO_QDR,
		.neighbormtu_mastersmsl = IB_MTU_4096 << 4,
		.inittypereply_mtucap = IB_MTU_4096,
		/* One virtual lane. */
		.vlcap_inittype = 1 << 4,
		.operationalvl_pei_peo_fpi_fpo = 1 << 4,
		.guid_cap = 1,
	};
}

static int query_device(struct ib_device *device, struct ib_device_attr *attr, struct ib_udata *udata)
{
	*attr = (struct ib_device_attr) {
		.sys_image_guid = device->node_guid,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_qp = 64,
		.max_qp_wr = QUEUE_DEPTH,
		.max_cqe = QUEUE_DEPTH,
		.max_send_sge = 4,
		.max_recv_sge = 4,
		.max_pkeys = PKEY_SLOTS,
	};
	return 0;
}

static int query_port(struct ib_device *device, u32 number, struct ib_port_attr *attr)
{
	const struct ib_port_info *port = &adapter_of(device)->port;

	attr->state = state_of(port);
	attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	attr->lid = be16_to_cpu(port->lid);
	attr->sm_lid = be16_to_cpu(port->sm_lid);
	attr->port_cap_flags = be32_to_cpu(port->cap_mask);
	attr->subnet_timeout = port->clientrereg_resv_subnetto & SUBNET_TIMEOUT_BITS;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_QDR;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = PKEY_SLOTS;
	return 0;
}

static int get_port_immutable(struct ib_device *device, u32 number, struct ib_port_immutable *fixed)
{
	fixed->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	fixed->max_mad_size = IB_MGMT_MAD_SIZE;
	fixed->gid_tbl_len = 1;
	fixed->pkey_tbl_len = PKEY_SLOTS;
	return 0;
}

static int query_gid(struct ib_device *device, u32 number, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = adapter_of(device)->port.gid_prefix;
	gid->global.interface_id = adapter_of(device)->port_guid;
	return 0;
}

static int query_pkey(struct ib_device *device, u32 number, u16 index, u16 *pkey)
{
	if (index >= PKEY_SLOTS)
		return -EINVAL;
	*pkey = be16_to_cpu(adapter_of(device)->pkeys[index]);
	return 0;
}

/* opensm sets the port's IsSM bit this way. */
static int modify_port(struct ib_device *device, u32 number, int mask, struct ib_port_modify *change)
{
	struct ib_port_info *port = &adapter_of(device)->port;

	port->cap_mask |= cpu_to_be32(change->set_port_cap_mask);
	port->cap_mask &= ~cpu_to_be32(change->clr_port_cap_mask);
	return 0;
}

static void announce(struct stub_adapter *adapter, enum ib_event_type type)
{
	struct ib_event event = { .device = &adapter->ib, .element.port_num = 1, .event = type };

	ib_dispatch_event(&event);
}

static void set_port_info(struct stub_adapter *adapter, const struct ib_port_info *wanted)
{
	struct ib_port_info *port = &adapter->port;
	bool moved = port->lid != wanted->lid || port->sm_lid != wanted->sm_lid;
	enum ib_port_state state = state_of(wanted);

	port->lid = wanted->lid;
	port->sm_lid = wanted->sm_lid;
	port->gid_prefix = wanted->gid_prefix;
	port->neighbormtu_mastersmsl = wanted->neighbormtu_mastersmsl;
	port->operationalvl_pei_peo_fpi_fpo = wanted->operationalvl_pei_peo_fpi_fpo;
	port->localphyerrors_overrunerrors = wanted->localphyerrors_overrunerrors;
	port->clientrereg_resv_subnetto = wanted->clientrereg_resv_subnetto & SUBNET_TIMEOUT_BITS;
	/* A link that is taken down trains again at once. */
	if (state != IB_PORT_NOP)
		port->linkspeed_portstate = UP_TO_QDR << 4 | max(state, (enum ib_port_state)IB_PORT_INIT);
	if (moved)
		announce(adapter, IB_EVENT_LID_CHANGE);
	if (state == IB_PORT_ACTIVE)
		announce(adapter, IB_EVENT_PORT_ACTIVE);
}

static void describe_node(struct stub_adapter *adapter, struct ib_node_info *node)
{
	*node = (struct ib_node_info) {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = 1,
		.node_type = RDMA_NODE_IB_CA,
		.num_ports = 1,
		.local_port_num = 1,
		.sys_guid = adapter->ib.node_guid,
		.node_guid = adapter->ib.node_guid,
		.port_guid = adapter->port_guid,
		.partition_cap = cpu_to_be16(PKEY_SLOTS),
	};
}

static void answer(struct stub_adapter *adapter, struct ib_smp *smp, bool set)
{
	if (!set)
		memset(smp->data, 0, sizeof(smp->data));
	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		memcpy(smp->data, adapter->ib.node_desc, sizeof(smp->data));
		break;
	case IB_SMP_ATTR_NODE_INFO:
		describe_node(adapter, (struct ib_node_info *)smp->data);
		break;
	case IB_SMP_ATTR_GUID_INFO:
		memcpy(smp->data, &adapter->port_guid, sizeof(adapter->port_guid));
		break;
	case IB_SMP_ATTR_PKEY_TABLE:
		if (set) {
			memcpy(adapter->pkeys, smp->data, sizeof(adapter->pkeys));
			announce(adapter, IB_EVENT_PKEY_CHANGE);
		}
		memcpy(smp->data, adapter->pkeys, sizeof(adapter->pkeys));
		break;
	case IB_SMP_ATTR_PORT_INFO:
		if (set)
			set_port_info(adapter, (struct ib_port_info *)smp->data);
		memcpy(smp->data, &adapter->port, sizeof(adapter->port));
		break;
	case IB_SMP_ATTR_SL_TO_VL_TABLE:
	case IB_SMP_ATTR_VL_ARB_TABLE:
		break;
	default:
		smp->status |= cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	}
}

static int process_mad(struct ib_device *device, int flags, u32 number, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out, size_t *size,
		       u16 *pkey_index)
{
	const struct ib_mad_hdr *header = &in->mad_hdr;
	bool directed = header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
	bool set = header->method == IB_MGMT_METHOD_SET;
	struct ib_smp *smp = (struct ib_smp *)out;

	/* Success without a reply hands the packet on, to opensm or to whoever asked. */
	if (!directed && header->mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED)
		return IB_MAD_RESULT_SUCCESS;
	if ((!set && header->method != IB_MGMT_METHOD_GET) || header->attr_id == IB_SMP_ATTR_SM_INFO)
		return IB_MAD_RESULT_SUCCESS;

	*out = *in;
	answer(adapter_of(device), smp, set);
	smp->method = IB_MGMT_METHOD_GET_RESP;
	if (directed)
		smp->status |= IB_SMP_DIRECTION;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops stub_port_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.get_port_immutable = get_port_immutable,
	.modify_port = modify_port,
	.process_mad = process_mad,
	.query_device = query_device,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_port = query_port,
};
