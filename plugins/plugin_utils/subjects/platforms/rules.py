"""Rules about the drivers of ESXi and illumos, and about opensm on illumos."""

from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ....module_utils.devices.platforms import ILLUMOS
from ...core.cluster import Host
from ..logs.api import NO_UMAD, bind_failure, kernel_says, last, output_says

# The device ids in the package manifests of illumos.
_ILLUMOS_DRIVERS = {
    **dict.fromkeys(("6340", "634a", "6732", "673c", "6746"), "hermon"),
    **dict.fromkeys(("5a44", "5a45", "6278", "6279"), "tavor"),
}


def esxi_drivers(host: Host) -> Iterator[Finding]:
    packages = host.survey.platform.packages if host.survey.platform else {}
    added = {name: version for name, version in packages.items() if version.startswith("1.8.")}
    inbox = [name for name, version in packages.items() if name.startswith("nmlx4") or version.startswith("1.9.")]
    if added and inbox:
        name = min(added)
        yield Finding(
            "esxi-driver-conflict",
            WHOLE_HOST,
            f"{name} {added[name]} is installed beside {inbox[0]} {packages[inbox[0]]}",
            "the drivers of one release",
            f"esxcli software vib remove {' '.join(f'-n {name}' for name in inbox)}, reboot, and install OFED again",
        )


def illumos_drivers(host: Host) -> Iterator[Finding]:
    survey = host.survey
    if line := last("attached for maintenance mode only", survey.logs.kernel):
        fix = "burn the card's firmware again with fwflash, then power-cycle the host"
        yield Finding("firmware-not-booting", WHOLE_HOST, kernel_says(line), "firmware that boots", fix)
    if survey.platform is None:
        return
    # A second card that nobody uses does not fail a host whose links are up.
    severity = WARNING if any(port.is_active for port in survey.ports) else ERROR
    for node in survey.platform.unattached:
        seen, fix = f'prtconf says "{node} (driver not attached)"', _how_to_attach(node, survey.platform.aliases)
        yield Finding("driver-not-attached", node, seen, "a driver attached to the card", fix, severity)


def illumos_opensm(host: Host) -> Iterator[Finding]:
    survey = host.survey
    if survey.platform is None or survey.platform.name != ILLUMOS:
        return
    failure, line = bind_failure(survey), last(NO_UMAD, survey.logs.pasted)
    if seen := failure.seen if failure else line and output_says(line):
        yield Finding(
            "sm-platform-unsupported",
            WHOLE_HOST,
            f"on illumos, {seen}",
            "a subnet manager elsewhere",
            "run the subnet manager on the switch or on a Linux host, and do not start opensm here",
            WARNING if any(port.is_active for port in survey.ports) else ERROR,
        )


def _how_to_attach(node: str, aliases: dict[str, str] | None) -> str:
    driver = _ILLUMOS_DRIVERS.get(node.partition(",")[2])
    if driver is None:
        return "look in prtconf -pv for a compatible name that /etc/driver_aliases has; hermon ends at ConnectX-2"
    install = f"pkg install driver/network/{driver}"
    if aliases is not None and driver not in aliases.values():
        return install
    if aliases is not None and node in aliases:
        return f"{driver} is bound to it and did not attach, often for old firmware: grep {driver} /var/adm/messages"
    bind = f"if prtconf -pv shows no pciex name for it: update_drv -a -i '\"{node}\"' {driver}"
    return f"{install}, and {bind}" if aliases is None else bind
