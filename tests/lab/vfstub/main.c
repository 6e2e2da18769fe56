// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes QEMU's NVMe controller for an InfiniBand adapter, so that its real PCI VFs get GUIDs through ib_ipoib. */

#include <linux/module.h>
#include <linux/pci.h>

#include "ibstub.h"

#define MOST_VFS 8
#define CARD_GUID 0x0002c90300000030ULL

/* What the physical function has been told. As in mlx5, it is lost when the driver is unloaded. */
static struct {
	u64 node_guid, port_guid;
	int link_state;
} told[MOST_VFS];

static int set_vf_guid(struct ib_device *device, int vf, u32 port, u64 guid, int type)
{
	*(type == IFLA_VF_IB_NODE_GUID ? &told[vf].node_guid : &told[vf].port_guid) = guid;
	return 0;
}

static int get_vf_guid(struct ib_device *device, int vf, u32 port, struct ifla_vf_guid *node, struct ifla_vf_guid *own)
{
	node->guid = told[vf].node_guid;
	own->guid = told[vf].port_guid;
	return 0;
}

static int set_vf_link_state(struct ib_device *device, int vf, u32 port, int state)
{
	told[vf].link_state = state;
	return 0;
}

static int get_vf_config(struct ib_device *device, int vf, u32 port, struct ifla_vf_info *info)
{
	info->linkstate = told[vf].link_state;
	return 0;
}

static const struct ib_device_ops parent_ops = {
	.get_vf_config = get_vf_config,
	.get_vf_guid = get_vf_guid,
	.set_vf_guid = set_vf_guid,
	.set_vf_link_state = set_vf_link_state,
};

static int number_of(struct pci_dev *vf)
{
	/* QEMU puts the VFs right after their parent. */
	return vf->devfn - vf->physfn->devfn - 1;
}

static int probe(struct pci_dev *function, const struct pci_device_id *id)
{
	struct stub_adapter *adapter = ib_alloc_device(stub_adapter, ib);
	int error;

	if (!adapter)
		return -ENOMEM;
	/* A VF reads its GUIDs now, and never again. */
	adapter->ib.node_guid = cpu_to_be64(function->is_virtfn ? told[number_of(function)].node_guid : CARD_GUID);
	adapter->port_guid = cpu_to_be64(function->is_virtfn ? told[number_of(function)].port_guid : CARD_GUID);
	adapter->ib.node_type = RDMA_NODE_IB_CA;
	adapter->ib.phys_port_cnt = 1;
	adapter->ib.num_comp_vectors = 1;
	adapter->ib.dev.parent = &function->dev;
	stub_reset_port(adapter);
	ib_set_device_ops(&adapter->ib, &stub_port_ops);
	ib_set_device_ops(&adapter->ib, &stub_queue_ops);
	if (!function->is_virtfn)
		ib_set_device_ops(&adapter->ib, &parent_ops);

	error = ib_register_device(&adapter->ib, "vfstub%d", NULL);
	if (error)
		ib_dealloc_device(&adapter->ib);
	else
		pci_set_drvdata(function, adapter);
	return error;
}

static void remove(struct pci_dev *function)
{
	struct stub_adapter *adapter = pci_get_drvdata(function);

	pci_disable_sriov(function);
	ib_unregister_device(&adapter->ib);
	ib_dealloc_device(&adapter->ib);
}

static const struct pci_device_id ids[] = { { PCI_DEVICE(PCI_VENDOR_ID_REDHAT, 0x0010) }, {} };

static struct pci_driver driver = {
	.name = "vfstub",
	.id_table = ids,
	.probe = probe,
	.remove = remove,
	.sriov_configure = pci_sriov_configure_simple,
};

static int __init vfstub_init(void)
{
	int vf;

	for (vf = 0; vf < MOST_VFS; vf++)
		told[vf].link_state = IFLA_VF_LINK_STATE_DISABLE;
	return pci_register_driver(&driver);
}

static void __exit vfstub_exit(void)
{
	pci_unregister_driver(&driver);
}

module_init(vfstub_init);
module_exit(vfstub_exit);
MODULE_DESCRIPTION("An InfiniBand adapter with PCI virtual functions, for tests");
MODULE_LICENSE("GPL");
