// SPDX-License-Identifier: GPL-2.0-or-later
/* Two one-port InfiniBand adapters, cabled back to back. */

#include <linux/module.h>

#include "ibstub.h"

#define ADAPTERS 2
#define FIRST_NODE_GUID 0x0002c90300000010ULL

static bool reversed;
module_param(reversed, bool, 0444);
MODULE_PARM_DESC(reversed, "Find the second adapter first, so that the two swap names");

static struct stub_adapter *adapters[ADAPTERS];

static struct stub_adapter *add_adapter(int number)
{
	struct stub_adapter *adapter = ib_alloc_device(stub_adapter, ib);
	u64 guid = FIRST_NODE_GUID + 0x10 * number;
	int error;

	if (!adapter)
		return ERR_PTR(-ENOMEM);
	adapter->slot = platform_device_register_simple("lab-adapter", number, NULL, 0);
	error = PTR_ERR_OR_ZERO(adapter->slot);
	if (error)
		goto free;

	adapter->ib.node_guid = cpu_to_be64(guid);
	adapter->port_guid = cpu_to_be64(guid + 1);
	adapter->ib.node_type = RDMA_NODE_IB_CA;
	adapter->ib.phys_port_cnt = 1;
	adapter->ib.num_comp_vectors = 1;
	adapter->ib.dev.parent = &adapter->slot->dev;
	snprintf(adapter->ib.node_desc, sizeof(adapter->ib.node_desc), "ibstub %d", number);
	stub_reset_port(adapter);
	ib_set_device_ops(&adapter->ib, &stub_port_ops);
	ib_set_device_ops(&adapter->ib, &stub_queue_ops);

	/* With no DMA device, the addresses in work requests are the kernel's own. */
	error = ib_register_device(&adapter->ib, "ibstub%d", NULL);
	if (!error)
		return adapter;
	platform_device_unregister(adapter->slot);
free:
	ib_dealloc_device(&adapter->ib);
	return ERR_PTR(error);
}

static void remove_adapter(struct stub_adapter *adapter)
{
	ib_unregister_device(&adapter->ib);
	platform_device_unregister(adapter->slot);
	ib_dealloc_device(&adapter->ib);
}

static int __init stub_init(void)
{
	adapters[0] = add_adapter(reversed);
	if (IS_ERR(adapters[0]))
		return PTR_ERR(adapters[0]);
	adapters[1] = add_adapter(!reversed);
	if (IS_ERR(adapters[1])) {
		remove_adapter(adapters[0]);
		return PTR_ERR(adapters[1]);
	}
	stub_connect(adapters[0], adapters[1]);
	stub_connect(adapters[1], adapters[0]);
	return 0;
}

static void __exit stub_exit(void)
{
	stub_connect(adapters[0], NULL);
	stub_connect(adapters[1], NULL);
	remove_adapter(adapters[1]);
	remove_adapter(adapters[0]);
}

module_init(stub_init);
module_exit(stub_exit);
MODULE_DESCRIPTION("InfiniBand adapters for tests, which carry management packets only");
MODULE_LICENSE("GPL");
