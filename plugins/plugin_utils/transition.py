"""TRANSITION: each owner moves its lines to its subject.py. They are not used once that has a `name`."""
# ruff: noqa

from collections.abc import Iterator

from .core.inventory import InvalidVariable, Inventory
from .core.stage import Stage

MANAGERS = "subnet_managers"


def managers_are_enabled(inventory: Inventory) -> Iterator[InvalidVariable]:
    problem = (
        f"is false, but the host is in {MANAGERS}, and could take over with partitions that no run updates; "
        "enable it, or first run linkup.rdma.retire on it while it is enabled, and take it out of the group"
    )
    for name in inventory.groups.get(MANAGERS, ()):
        if not inventory.hosts[name].enabled:
            yield InvalidVariable(name, "rdma_enabled", problem)


DECLARED = {
    "kernel": lambda subject: dict(
        stages=(
            Stage(
                name="kernel",
                title="Fix the modules of the running and the next kernel",
                tag="kernel",
                role="kernel",
                fails_on="own-rules",
            ),
            Stage(
                name="reboot",
                title="Reboot in batches, canaries first",
                goals=("reboot",),
                tag="reboot",
                role="reboot",
                tasks="rollout",
                fails_on="own-rules",
            ),
        ),
    ),
    "drivers": lambda subject: dict(
        stages=(
            Stage(name="drivers", title="Install and load the drivers", after="kernel", tag="drivers", role="drivers"),
        ),
        is_image=lambda settings: bool(settings.cards),
    ),
    "firmware": lambda subject: dict(
        stages=(
            Stage(
                name="firmware",
                title="Update firmware and port modes, canaries first",
                after="drivers",
                tag="firmware",
                role="firmware",
                tasks="rollout",
            ),
        ),
    ),
    "opensm": lambda subject: dict(
        stages=(
            Stage(
                name="opensm",
                title="Set up the subnet managers, standbys first",
                after="firmware",
                tag="fabric",
                role="opensm",
                tasks="batches",
            ),
            Stage(
                name="opensm-restore",
                title="Roll back standbys (only after a failure)",
                after="opensm",
                tag="fabric",
                role="opensm",
                tasks="batches",
            ),
        ),
        checks=(managers_are_enabled, *subject.checks),
        locks_first=lambda inventory: inventory.groups.get(MANAGERS, ()),
    ),
    "ipoib": lambda subject: dict(
        stages=(
            Stage(
                name="ipoib",
                title="Configure the IPoIB interfaces",
                after="opensm-restore",
                tag="ipoib",
                role="ipoib",
                plans_again=False,
            ),
        ),
    ),
    "probe": lambda subject: dict(
        stages=(
            Stage(
                name="prove",
                title="Prove each port",
                after="ipoib",
                goals=subject.goals,
                tag="prove",
                role="prove",
                plans_again=False,
                fails_on="any-error",
            ),
            Stage(
                name="peers",
                title="Prove the ports across the fabric, and record them",
                after="prove",
                goals=subject.goals,
                tag="prove",
                role="prove",
                tasks="peers",
                fails_on="any-error",
            ),
        ),
        is_proof=lambda result: (
            result.stage == "prove" or getattr(getattr(result, "operation", result), "module", "") == "probe_peer"
        ),
    ),
    "retire": lambda subject: dict(
        goals=("retire",),
        stages=(
            Stage(name="retire", title="Retire the hosts, the master SM last", goals=("retire",), tasks="batches"),
        ),
    ),
}
