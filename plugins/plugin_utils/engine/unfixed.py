"""What check mode reports: each error that the surveys show, unless the plan has the work that fixes it."""

from collections.abc import Iterator
from dataclasses import replace

from ...module_utils.base.finding import ERROR, WHOLE_HOST, Finding
from ...module_utils.subjects.drivers.compare import compare
from ...module_utils.subjects.drivers.facts import DRIVER_FACTS
from ...module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ...module_utils.subjects.ipoib.request import host_part
from ...module_utils.subjects.opensm.facts import OPENSM_FACTS
from ...module_utils.subjects.port_mode.compare import in_mode
from ..core.cluster import Cluster, Host
from ..core.plan import Plan, Step
from ..subjects.opensm.members import managers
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


def before_the_rehearsal(cluster: Cluster) -> Cluster:
    """Planners take a step's result for work that is done, and in check mode none is."""
    hosts = {name: host if host.failed else replace(host, results=[]) for name, host in cluster.hosts.items()}
    return replace(cluster, hosts=hosts)


def unfixed(cluster: Cluster, plan: Plan) -> dict[str, list[Finding]]:
    """What failed or was refused, and the errors that would be left. What follows from a fixed fault goes with it."""
    found, forecast = diagnose(cluster, plan, with_rules=False), _Forecast(cluster, plan)
    for name, findings in diagnose(cluster, plan).items():
        if host := cluster.hosts.get(name):
            errors = [finding for finding in findings if finding.severity == ERROR]
            found[name] = root_causes([*found[name], *forecast.left_of(host, errors)], host.survey)
    return found


def _ips(host: Host) -> set[str]:
    return {host_part(address) for link in IPOIB_FACTS.of(host.survey).links for address in link.addresses or ()}


def _gets_another_engine(host: Host) -> bool:
    """A restart alone does not make the fabric fit the engine."""
    wanted = " ".join(map(str, host.settings.sm_options.get("routing_engine", ())))
    return all(
        (each.options or {}).get("routing_engine") != wanted for each in OPENSM_FACTS.of(host.survey).processes or ()
    )


class _Forecast:
    def __init__(self, cluster: Cluster, plan: Plan) -> None:
        self._plan = plan
        self._coming_up = {host.name for host in cluster.working() if self._gains_ports(host)}
        self._has_links = any(port.has_link for host in cluster.hosts.values() for port in host.survey.ports)
        self._everywhere = set(self._fixed_everywhere(cluster))
        self._addresses_in_flux = {ip for host in cluster.working() if self._steps(host, "ipoib") for ip in _ips(host)}

    def left_of(self, host: Host, errors: list[Finding]) -> Iterator[Finding]:
        fixed = {*self._everywhere, *self._fixed_on(host)} if errors else set()
        for error in errors:
            if error.code in fixed or self._is_fixed(host, error):
                continue
            is_staged = error.code == "port-mode-mismatch" and self._steps(host, "port_mode")
            yield error._replace(fix=_ONLY_STAGED) if is_staged else error

    def _fixed_everywhere(self, cluster: Cluster) -> Iterator[str]:
        changes = [
            change for steps in self._plan.steps.get("opensm", {}).values() for step in steps for change in step.changes
        ]
        # Such a manager's work is planned once its port is there.
        comes_later = cluster.goal == "provision" and not self._coming_up.isdisjoint(managers(cluster.inventory))
        if comes_later or any(change.startswith(("start opensm on", "restart opensm on")) for change in changes):
            yield from BY_OPENSM_START
        if comes_later or changes:
            yield from BY_OPENSM_FILES

    def _fixed_on(self, host: Host) -> Iterator[str]:
        if self._steps(host, "kernel"):
            yield from BY_KERNEL | BY_MODULES
        if self._steps(host, "drivers"):
            work = compare(host.survey.system, host.survey.cards, DRIVER_FACTS.of(host.survey))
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
            # With no link in the whole cluster, the cable may lead straight to a host that is yet to come up.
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
