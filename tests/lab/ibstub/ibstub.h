/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef IBSTUB_H
#define IBSTUB_H

#include <linux/platform_device.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

/* More than ib_mad and ib_ipoib ever have outstanding on one queue. */
#define QUEUE_DEPTH 2048
/* One block of the P_Key table. */
#define PKEY_SLOTS 32

struct stub_qp;

struct stub_adapter {
	struct ib_device ib;
	struct platform_device *slot;
	struct stub_adapter *peer;
	/* Queue pairs 0 and 1, the only ones whose packets are delivered. */
	struct stub_qp *management[2];
	struct ib_port_info port;
	__be16 pkeys[PKEY_SLOTS];
	__be64 port_guid;
};

static inline struct stub_adapter *adapter_of(struct ib_device *device)
{
	return container_of(device, struct stub_adapter, ib);
}

extern const struct ib_device_ops stub_port_ops;
extern const struct ib_device_ops stub_queue_ops;

void stub_reset_port(struct stub_adapter *adapter);
void stub_connect(struct stub_adapter *adapter, struct stub_adapter *peer);

#endif
