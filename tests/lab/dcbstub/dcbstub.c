// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two Ethernet interfaces, rail0 and rail1, whose DCB operations behave as mlx5's do in en_dcbnl.c.
 * They drop every packet.
 */
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <net/dcbnl.h>

#define RAILS 2
#define DSCPS 64
#define LONGEST_CABLE 999

static bool firmware_dcbx;
module_param(firmware_dcbx, bool, 0644);
static bool refuse_dscp;
module_param(refuse_dscp, bool, 0644);
static unsigned int flaps;
module_param(flaps, uint, 0444);

struct rail {
	struct net_device *dev;
	struct delayed_work train;
	u8 priority_of[DSCPS];
	u8 pfc;
	u16 cable;
};

static struct net_device *rails[RAILS];

static void link_trained(struct work_struct *work)
{
	netif_carrier_on(container_of(work, struct rail, train.work)->dev);
}

static int get_pfc(struct net_device *dev, struct ieee_pfc *pfc)
{
	struct rail *rail = netdev_priv(dev);

	pfc->pfc_cap = IEEE_8021QAZ_MAX_TCS;
	pfc->pfc_en = rail->pfc;
	pfc->delay = rail->cable;
	return 0;
}

static int set_pfc(struct net_device *dev, struct ieee_pfc *pfc)
{
	struct rail *rail = netdev_priv(dev);

	/* Only a new mask takes the link down. */
	if (pfc->pfc_en != rail->pfc) {
		rail->pfc = pfc->pfc_en;
		flaps++;
		netif_carrier_off(dev);
		schedule_delayed_work(&rail->train, HZ);
	}
	/* Any other length is ignored, with no error. */
	if (pfc->delay >= 1 && pfc->delay <= LONGEST_CABLE)
		rail->cable = pfc->delay;
	return 0;
}

static bool is_dscp(const struct dcb_app *app)
{
	return app->selector == IEEE_8021QAZ_APP_SEL_DSCP && app->protocol < DSCPS;
}

/* The card trusts DSCP while the kernel's table has an entry. It drops a DSCP's old entry by itself. */
static int set_app(struct net_device *dev, struct dcb_app *app)
{
	struct rail *rail = netdev_priv(dev);
	struct dcb_app old = *app;

	if (refuse_dscp)
		return -EOPNOTSUPP;
	if (!is_dscp(app))
		return -EINVAL;
	old.priority = rail->priority_of[app->protocol];
	dcb_ieee_delapp(dev, &old);
	rail->priority_of[app->protocol] = app->priority;
	return dcb_ieee_setapp(dev, app);
}

/* A DSCP whose entry is deleted goes to priority 0, and not to its default. */
static int delete_app(struct net_device *dev, struct dcb_app *app)
{
	struct rail *rail = netdev_priv(dev);
	int error;

	if (!is_dscp(app))
		return -EINVAL;
	if (app->priority != rail->priority_of[app->protocol])
		return -ENOENT;
	error = dcb_ieee_delapp(dev, app);
	if (!error)
		rail->priority_of[app->protocol] = 0;
	return error;
}

static u8 get_dcbx(struct net_device *dev)
{
	return DCB_CAP_DCBX_VER_CEE | DCB_CAP_DCBX_VER_IEEE | (firmware_dcbx ? 0 : DCB_CAP_DCBX_HOST);
}

static const struct dcbnl_rtnl_ops dcb_operations = {
	.ieee_getpfc = get_pfc,
	.ieee_setpfc = set_pfc,
	.ieee_setapp = set_app,
	.ieee_delapp = delete_app,
	.getdcbx = get_dcbx,
};

static netdev_tx_t drop(struct sk_buff *packet, struct net_device *dev)
{
	dev_kfree_skb(packet);
	return NETDEV_TX_OK;
}

static const struct net_device_ops operations = {
	.ndo_start_xmit = drop,
};

static void remove_rails(void)
{
	int number;

	for (number = 0; number < RAILS && rails[number]; number++) {
		struct rail *rail = netdev_priv(rails[number]);

		unregister_netdev(rails[number]);
		cancel_delayed_work_sync(&rail->train);
		free_netdev(rails[number]);
	}
}

static int add_rail(int number)
{
	const u8 address[ETH_ALEN] = {0x00, 0x02, 0xc9, 0x00, 0x00, 0x10 + number};
	struct net_device *dev = alloc_netdev(sizeof(struct rail), "rail%d", NET_NAME_PREDICTABLE, ether_setup);
	struct rail *rail;
	int dscp, error;

	if (!dev)
		return -ENOMEM;
	rail = netdev_priv(dev);
	rail->dev = dev;
	rail->cable = 7;
	for (dscp = 0; dscp < DSCPS; dscp++)
		rail->priority_of[dscp] = dscp / 8;
	INIT_DELAYED_WORK(&rail->train, link_trained);
	dev->netdev_ops = &operations;
	dev->dcbnl_ops = &dcb_operations;
	dev->max_mtu = 9978;
	eth_hw_addr_set(dev, address);
	error = register_netdev(dev);
	if (error)
		free_netdev(dev);
	else
		rails[number] = dev;
	return error;
}

static int __init add_rails(void)
{
	int number, error = 0;

	for (number = 0; number < RAILS && !error; number++)
		error = add_rail(number);
	if (error)
		remove_rails();
	return error;
}

module_init(add_rails);
module_exit(remove_rails);
MODULE_LICENSE("GPL");
