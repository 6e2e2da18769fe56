"""Hosts with DOCA-OFED, and rollouts that change their stack."""

import dataclasses
import json

from ansible_collections.linkup.rdma.plugins.module_utils.base.plain import plain
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import stack_record
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.driver_stack import facts
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.driver_stack.compare import Wanted

from . import rollouts
from .hosts import KERNEL, HostBuilder, healthy
from .kernels import install_kernel

PIN = "/etc/apt/sources.list.d/linkup-doca.list"


def with_record(builder, **fields):
    return builder.text(stack_record.RECORD, json.dumps({"format": 1, **plain(stack_record.Record(**fields))}))


def inbox(distribution="debian", **port):
    host = install_kernel(healthy(distribution, **port), KERNEL).text("/proc/sys/kernel/random/boot_id", "now")
    return host.output("stack-packages", "libibverbs1 44.0 installed\n")


def give_doca(builder, version, running=True, **record):
    """Without `record`, someone else has installed it."""
    packages = {"doca-ofed": f"{version}-044000", "libibverbs1": f"25.{version}"}
    builder.text(facts.OPENIB_CONF, "RUN_FW_UPDATER_ONBOOT=no\n")
    builder.output("stack-packages", "".join(f"{name} {packages[name]} installed\n" for name in packages))
    if running:
        builder.text("/proc/modules", builder.texts.get("/proc/modules", "") + "mlx_compat 1 0\nmlx5_core 1 0\n")
    if record:
        wanted = Wanted(version)
        fields = {"stack": wanted.name, "origin": wanted.origin, "packages": packages, "pin_files": {PIN: "deb\n"}}
        with_record(builder.text(PIN, "deb\n"), **{**fields, **record})
    return builder


def doca(version="3.2.1", running=True, **record):
    return give_doca(install_kernel(inbox(), KERNEL, vendor=True), version, running, **record)


@dataclasses.dataclass(unsafe_hash=True)
class Machine(rollouts.Machine):
    """`stack` is the DOCA version on disk, and `loaded` the one that runs. None is the distribution's stack."""

    stack: str | None = None
    loaded: str | None = None
    changed_in_boot: str | None = None

    def survey(self):
        own = HostBuilder()
        if self.stack:
            give_doca(own, self.stack, changed_in_boot=self.changed_in_boot)
        elif self.changed_in_boot:
            with_record(own, stack="inbox", changed_in_boot=self.changed_in_boot)
        names = (each.name for each in dataclasses.fields(rollouts.Machine))
        survey = rollouts.Machine(**{name: getattr(self, name) for name in names}).survey()
        survey = survey._replace(system=survey.system._replace(vendor_stack=bool(self.stack)))
        return facts.STACK_FACTS.replaced(survey, facts.read(own.evidence()))


class Site(rollouts.Site):
    """`bad` also takes a DOCA version, with a harm or with "fails" for a change that goes back."""

    def __init__(self, names, folder, **variables):
        super().__init__(names, folder, **variables)
        self.machines = {name: Machine(number) for number, name in enumerate(names)}

    def restart(self, name, whole_host=True):
        super().restart(name, whole_host)
        machine = self[name]
        machine.loaded = machine.stack
        machine.harm = machine.harm or self.bad.get(machine.loaded)


def driver_stack(played, doca=None, **_):
    """Plays the module, as a method of rollouts.Played."""
    if played.machine.in_use:
        return played._fail("reset-card-in-use")
    played._changed("replace", doca or "inbox")
    if played.cluster.bad.get(doca) == "fails":
        return played._fail("driver-change-failed")
    played.machine.stack, played.machine.changed_in_boot = doca, str(played.machine.boots)
    return None
