"""Starting and stopping the host."""

from ...card.state import cards_in
from . import CARDS, catalogue, files_in, kernel, modprobe, networkd, read, write


def startup(*first_time):
    """What a boot does. The first is given the distribution, "stack" or "bare", and further packages."""
    from . import packages, systemctl

    drivers = sorted({card.model.driver for card in cards_in(CARDS)})
    if first_time:
        distribution, contents, *extra = first_time
        packages.set_up(distribution, contents == "stack", extra)
        systemctl.systemctl("enable", "systemd-networkd")
        if contents == "stack":
            modules = [*(f"{driver}_ib" for driver in drivers), "ib_uverbs", "rdma_ucm", "ib_umad", "ib_ipoib"]
            write("/etc/modules-load.d/site.conf", "".join(f"{name}\n" for name in modules))
            write(f"/etc/{catalogue.NAMING_RULE}", "# This site keeps the kernel's names.\n")
    modprobe.load_at_boot([*(f"{driver}_core" for driver in drivers), *["mlx4_en"] * ("mlx4" in drivers)])
    for path in files_in(["/etc/modules-load.d"], ".conf"):
        modprobe.load_at_boot(line.strip() for line in read(path).splitlines())
    systemctl.start_enabled_units()


def restart_card(pci):
    kernel("restart_card", pci)
    networkd.on_new_interfaces()


def reboot(*_):
    kernel("reboot")


def shutdown(*arguments):
    return reboot() if "-r" in arguments else "The lab emulates only shutdown -r."
