"""What check mode reports: each error that the surveys show, unless the plan has the work that fixes it."""

from collections.abc import Iterator
from dataclasses import replace

from ...module_utils.drivers.compare import compare
from ...module_utils.finding import ERROR, WHOLE_HOST, Finding
from ...module_utils.ipoib.request import host_part
from ...module_utils.port_mode.compare import in_mode
from ..fabric.members import managers
from ..plan import Plan, Step
from ..rack import Host, Rack
from .diagnose import covered, diagnose, root_causes

# An error whose code is in none of these is one that no plan fixes, such as a pulled cable.
BY_KERNEL = {"modules-missing-for-kernel", "module-stack-mixed", "initramfs-missing"}
BY_MODULES = {"rdma-driver-not-loaded", "uverbs-missing", "umad-missing", "rdma-cm-missing", "ipoib-missing"}
BY_PACKAGES = {"provider-missing", "fw-tool-missing"}
BY_BURN = {"firmware-not-booting", "firmware-burn-failed"}
BY_ACTIVATION = {"port-mode-mismatch", "firmware-pending-reset"}
BY_OPENSM_START = {"no-subnet-manager", "port-not-activated", "sm-bind-failed", "sm-wrong-port", "sm-two-masters"}
BY_OPENSM_FILES = {
    *("pkey-missing", "pkey-unexpected", "partitions-rejected", "partition-not-enforced", "sm-partitions-differ"),
    *("partitions-edited", "ipoib-join-failed"),
}
BY_IPOIB = {"ipoib-not-configured", "ipoib-join-failed", "ipoib-mode-unsupported"}
NO_LINK = {"link-polling", "ethernet-link-down"}

_ONLY_STAGED = "provision only stages this: reboot the host afterwards, or set rdma_activation: reset"


def before_the_rehearsal(rack: Rack) -> Rack:
    """Planners take a step's result for work that is done, and in check mode none is."""
    hosts = {name: host if host.failed else replace(host, results=[]) for name, host in rack.hosts.items()}
    return replace(rack, hosts=hosts)


def unfixed(rack: Rack, plan: Plan) -> dict[str, list[Finding]]:
    """What failed or was refused, and the errors that would be left. What follows from a fixed fault goes with it."""
    found, forecast = diagnose(rack, plan, with_rules=False), _Forecast(rack, plan)
    for name, findings in diagnose(rack, plan).items():
        if host := rack.hosts.get(name):
            errors = [finding for finding in findings if finding.severity == ERROR]
            found[name] = root_causes([*found[name], *forecast.left_of(host, errors)], host.survey)
    return found


def _ips(host: Host) -> set[str]:
    return {host_part(address) for link in host.survey.ipoib.links for address in link.addresses or ()}


def _gets_another_engine(host: Host) -> bool:
    """A restart alone does not make the fabric fit the engine."""
    wanted = " ".join(map(str, host.settings.sm_options.get("routing_engine", ())))
    return all((each.options or {}).get("routing_engine") != wanted for each in host.survey.opensm.processes or ())


class _Forecast:
    def __init__(self, rack: Rack, plan: Plan) -> None:
        self._plan = plan
        self._coming_up = {host.name for host in rack.working() if self._gains_ports(host)}
        self._has_links = any(port.has_link for host in rack.hosts.values() for port in host.survey.ports)
        self._everywhere = set(self._fixed_everywhere(rack))
        self._addresses_in_flux = {ip for host in rack.working() if self._steps(host, "ipoib") for ip in _ips(host)}

    def left_of(self, host: Host, errors: list[Finding]) -> Iterator[Finding]:
        fixed = {*self._everywhere, *self._fixed_on(host)} if errors else set()
        for error in errors:
            if error.code in fixed or self._is_fixed(host, error):
                continue
            is_staged = error.code == "port-mode-mismatch" and self._steps(host, "port_mode")
            yield error._replace(fix=_ONLY_STAGED) if is_staged else error

    def _fixed_everywhere(self, rack: Rack) -> Iterator[str]:
        changes = [
            change for steps in self._plan.steps.get("opensm", {}).values() for step in steps for change in step.changes
        ]
        # Such a manager's work is planned once its port is there.
        comes_later = rack.goal == "provision" and not self._coming_up.isdisjoint(managers(rack.inventory))
        if comes_later or any(change.startswith(("start opensm on", "restart opensm on")) for change in changes):
            yield from BY_OPENSM_START
        if comes_later or changes:
            yield from BY_OPENSM_FILES

    def _fixed_on(self, host: Host) -> Iterator[str]:
        if self._steps(host, "kernel"):
            yield from BY_KERNEL | BY_MODULES
        if self._steps(host, "drivers"):
            work = compare(host.survey.system, host.survey.cards, host.survey.stack)
            yield from BY_MODULES | {"modules-missing-for-kernel"} if work.modules else ()
            yield from BY_PACKAGES if work.packages else ()
        if self._steps(host, "ipoib"):
            yield from BY_IPOIB
        if not self._addresses_in_flux.isdisjoint(_ips(host)):
            # The planner refuses an address that another host would keep.
            yield "ipoib-address-duplicate"
        if self._steps(host, "opensm"):
            yield "sm-prefix-differs"
            yield from ["routing-fallback"] if _gets_another_engine(host) else ()
        if self._plan.has_work("reboot", host.name):
            yield from BY_MODULES | {"firmware-pending-reset", "memlock-low"}
        if host.name in self._coming_up:
            yield "ipoib-missing"
        if not self._has_links and len(self._coming_up) > (host.name in self._coming_up):
            # With no link in the whole rack, the cable may lead straight to a host that is yet to come up.
            yield from NO_LINK

    def _is_fixed(self, host: Host, error: Finding) -> bool:
        if error.code == "memlock-low":
            # A daemon that runs keeps its limit.
            return error.subject == WHOLE_HOST and bool(self._steps(host, "drivers"))
        parts = covered(error.subject, host.survey)
        cards = {error.subject, *(port.card for port in host.survey.ports if port.name in parts)}
        if error.code in BY_BURN:
            return any(not cards.isdisjoint(step.options["cards"]) for step in self._steps(host, "firmware"))
        return error.code in BY_ACTIVATION and not cards.isdisjoint(self._activated_cards(host))

    def _gains_ports(self, host: Host) -> bool:
        is_bare = not all(card.devices or card.parent for card in host.survey.cards)
        if is_bare and (self._steps(host, "kernel") or self._steps(host, "drivers")):
            return True
        activated = self._activated_cards(host)
        return any(port.card in activated and not in_mode(port, mode) for port, mode, _ in host.ports_with_modes)

    def _activated_cards(self, host: Host) -> set[str | None]:
        cards = {card for step in self._steps(host, "activate") for card in step.options.get("cards") or ()}
        if any(step.options["apply"] == "now" for step in self._steps(host, "port_mode")):
            # This driver switches a mode with no reset.
            cards |= {card.pci for card in host.survey.cards if card.family == "mlx4"}
        return cards

    def _steps(self, host: Host, module: str) -> list[Step]:
        planned = (step for hosts in self._plan.steps.values() for step in hosts.get(host.name, ()))
        return [step for step in planned if step.module == module and step.changes]
