"""Random histories of firmware, port mode and reboot rollouts: no bad change reaches a second host."""

import random
import shutil

import pytest

from lab.images import write_image
from support.firmware import CX6
from support.rollouts import HARMS, Site

pytestmark = pytest.mark.skipif(not shutil.which("mstflint"), reason="needs mstflint")

NAMES = "abcde"
VERSIONS = ("20.39.1002", "20.40.1000", "20.41.1000")
KERNELS = ("6.12.1-amd64", "6.12.2-amd64", "6.12.3-amd64")


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    directory = tmp_path_factory.mktemp("images")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(directory / ".cache"))
        yield {version: str(write_image(directory, version, CX6.psid)) for version in VERSIONS}


class History:
    """The last version and the last kernel are good. Each other change may be bad."""

    def __init__(self, seed, images, directory):
        self.random, self.images = random.Random(seed), images
        commands = {"rdma_activation_drain": "out", "rdma_activation_resume": "in"}
        self.cluster = Site(NAMES, directory, rdma_activation_batch=self.random.randint(1, 3), **commands)
        self.cluster.variables["rdma_activation"] = self.random.choice(["reset", "reset", "reboot", "manual"])
        # On Ethernet with no IP address, a link is all that a port can show.
        self.kinds = ["firmware", "kernel", "mode"][: self.random.randint(2, 3)]
        harms = HARMS[:3] if "mode" in self.kinds else HARMS
        bad = {change: self.random.choice(harms) for change in (*VERSIONS[:-1], *KERNELS[:-1])} | {"eth": "no-link"}
        self.cluster.bad = {change: harm for change, harm in bad.items() if self.random.random() < 0.8}
        for machine in self.cluster.machines.values():
            machine.recorded = self.random.random() < 0.5
        for name in self.random.sample(NAMES, 2):
            self.cluster[name].pkey = self.random.choice([0xFFFF, 0x7FFF])
        for machine in self.cluster.machines.values():
            machine.reset = self.random.choice(["works", "works", "second-best", "refused"])
        # For each bad change that a host has got: who was there to be told.
        self.told = {}

    def host(self):
        return self.random.choice(NAMES)

    def want_a_change(self):
        variables = self.cluster.variables
        kind = self.random.choice(self.kinds)
        if kind == "kernel":
            newer = [name for name in NAMES if self.random.random() < 0.9]
            release = self.random.choice(KERNELS[:-1])
            self.cluster.install_kernel(release, [name for name in newer if self.cluster[name].kernel < release])
        elif kind == "mode":
            variables["rdma_ports"] = {"mode": self.random.choice(["eth", "eth", "ib"])}
        else:
            variables["rdma_firmware_images"] = self.images[self.random.choice(VERSIONS[:-1])]
            variables["rdma_firmware_downgrade"] = "allow"

    def switch_a_host(self):
        machine = self.cluster[self.random.choice([*self.harmed(), self.host()])]
        machine.off = not machine.off

    def reboot_by_hand(self):
        name = self.host()
        if self.cluster[name].next_kernel == self.cluster[name].kernel:
            self.cluster.restart(name)

    def start_or_end_a_job(self):
        self.cluster[self.host()].in_use = self.random.random() < 0.5

    def change_the_inventory(self):
        gone = self.random.choice([*self.harmed(), self.host()])
        self.cluster.listed = [name for name in self.random.sample(NAMES, len(NAMES)) if name != gone]

    def lose_the_controller(self):
        self.cluster.lose_controller()
        for told in self.told.values():
            told.discard("controller")

    def harmed(self):
        return sorted({name for change in self.cluster.bad for name in self.cluster.given[change]})

    def cannot_know(self, change, limit, present):
        """The manual names this limit: the run reaches nothing that was told of the canary, and does not miss it."""
        if not self.told[change].isdisjoint({"controller", *present}):
            return False
        (canary,) = self.cluster.given[change]
        notes = [path.read_text() for path in self.cluster.directory.glob(".linkup/canaries/*")]
        was_lost_to_another = any(
            f'"{canary}"' in text for text in (*notes, *(self.cluster[n].marks or "" for n in present))
        )
        return canary not in limit or canary not in self.cluster.listed or was_lost_to_another

    def run(self):
        limit = self.random.sample(NAMES, self.random.randint(1, 4)) if self.random.random() < 0.3 else NAMES
        present = {name for name in limit if name in self.cluster.listed and self.cluster[name].answers}
        if any(self.cannot_know(change, limit, present) for change in self.told):
            return
        kill_at = self.random.randrange(30) if self.random.random() < 0.3 else None
        self.random.choice([self.cluster.provision, self.cluster.reboot])(limit, kill_at)
        for change in self.cluster.bad:
            if self.cluster.given[change]:
                self.told.setdefault(change, {"controller", *present})

    def play(self):
        events = [
            *[self.run] * 8,
            *[self.lose_the_controller] * 2,
            self.want_a_change,
            self.switch_a_host,
            self.reboot_by_hand,
            self.start_or_end_a_job,
            self.change_the_inventory,
        ]
        self.want_a_change()
        for event in self.random.choices(events, k=20):
            event()
            assert {change: hosts for change in self.cluster.bad if len(hosts := self.cluster.given[change]) > 1} == {}

    def remove_the_cause(self):
        """Either the changes prove to be sound after a repair, or good ones follow them."""
        cluster = self.cluster
        cluster.listed = list(NAMES)
        cluster.bad.clear()
        for machine in cluster.machines.values():
            machine.off, machine.in_use, machine.harm, machine.reset = False, False, None, "works"
        if self.random.random() < 0.5:
            cluster.variables |= {"rdma_firmware_images": self.images[VERSIONS[-1]], "rdma_ports": {"mode": "ib"}}
            cluster.install_kernel(KERNELS[-1])
        else:
            cluster.install_kernel(max(machine.next_kernel for machine in cluster.machines.values()))
        cluster.variables["rdma_activation"] = "reset"


@pytest.mark.parametrize("seed", range(60))
def test_no_second_host_is_harmed_and_all_ends_converged(seed, images, tmp_path):
    history = History(seed, images, tmp_path)
    history.play()
    history.remove_the_cause()
    cluster = history.cluster
    for run in (cluster.provision, cluster.reboot):
        found = run().findings
        if any("held back itself" in each.seen for own in found.values() for each in own.values()):
            # Two canaries each need the other's change too. Only the admin can choose between them.
            found = run(rdma_forget_canary=found["a"]["rollout-held"].fix.rpartition("=")[2]).findings
        assert found == {}
    machines = cluster.machines.values()
    assert len({(each.flash, each.running, each.mode, each.kernel) for each in machines}) == 1
    assert all((each.kernel, each.flash, each.drained) == (each.next_kernel, each.running, False) for each in machines)
    cluster.log.clear()
    assert (cluster.provision().findings, cluster.reboot().findings, cluster.log) == ({}, {}, [])
