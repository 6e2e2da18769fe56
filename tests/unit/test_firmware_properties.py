"""Over any cards, images and policies, the module alone keeps a tool that would burn anything from doing harm."""

import dataclasses
import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ansible_collections.linkup.rdma.plugins.module_utils.base.commands import Output
from ansible_collections.linkup.rdma.plugins.module_utils.base.outcome import Outcome
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import host, journal
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.firmware import apply as converge
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.firmware import burning, images
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.firmware.compare import Policy
from support.firmware import flint_query
from support.hosts import HostBuilder

PSIDS = ["MT_0000000223", "MT_0000000224", "DEL0000000013"]
# Oldest first, which is not their order as text.
VERSIONS = ["20.9.1000", "20.10.0426", "20.10.1000", "20.31.1014", "20.100.0001"]


@dataclasses.dataclass
class FakeCard:
    """A `socket_direct` card has two addresses. Each card also has a second function and a virtual one."""

    psid: str
    version: str
    running: str
    socket_direct: bool
    unreadable: bool = False


class FakeHost:
    def __init__(self, cards):
        self.burns, self.cards = [], {}
        self.running_psids = [card.psid for card in cards]
        for slot, card in enumerate(cards):
            self.cards |= {
                f"0000:{bus + slot:02x}:00.0": (slot, card) for bus in (0x41, 0x81)[: 1 + card.socket_direct]
            }

    def collect(self, *_):
        builder = HostBuilder().card("0000:01:00.0", "15b3:1975")
        for number, (pci, (slot, card)) in enumerate(self.cards.items()):
            builder.card(pci).port(f"mlx5_{number}", firmware=card.running, psid=self.running_psids[slot])
            builder.card(f"{pci[:-1]}1").card(f"{pci[:-1]}2", "15b3:101c")
            builder.output("flint", flint_query(card.version, card.running, card.psid, 0x10 * (slot + 1)), pci)
        return builder.evidence()

    def run_tool(self, argv, leftover="", **_):
        slot, card = self.cards[argv[2]]
        if argv[-1] != "burn" and card.unreadable:
            return Output(1, "-E- Read image is not supported", "")
        if argv[-1] != "burn":
            Path(argv[-1]).write_text(card.version)
            return Output(0, "", "")
        assert os.path.exists(journal.path_of(argv[2], "json"))
        card.psid, card.version, failsafe = Path(leftover).read_text().split()
        self.burns.append((slot, failsafe == "True"))
        os.unlink(leftover)
        return Output(0, "", "")

    def run_module(self, folder, policy, check_mode=False):
        def read_file(path, name, _):
            psid, version, failsafe = Path(path).read_text().split()
            return [images.Image(psid, version, failsafe == "True", images.sha256_of(path), path, name)]

        outcome = Outcome(check_mode)
        with (
            mock.patch.multiple(converge, read_file=read_file, find_program=lambda *_: "a tool"),
            mock.patch.multiple(host, collect=self.collect, _LOCK=f"{folder}/state/lock"),
            mock.patch.object(burning, "run_to_the_end", self.run_tool),
            mock.patch.object(journal, "DIRECTORY", f"{folder}/state"),
        ):
            converge.converge([f"{folder}/images"], policy, None, outcome)
        return outcome


psids, versions = st.sampled_from(PSIDS), st.sampled_from(VERSIONS)
policies = st.builds(
    Policy,
    versions=st.dictionaries(psids, versions, max_size=1),
    psid_change=st.sampled_from([{}, {}, {PSIDS[2]: PSIDS[0]}]),
    downgrade=st.booleans(),
    non_failsafe=st.booleans(),
)


@settings(max_examples=150)
@given(
    cards=st.lists(st.builds(FakeCard, psids, versions, versions, st.booleans()), min_size=1, max_size=3),
    files=st.dictionaries(st.tuples(psids, versions), st.sampled_from([True, True, False]), min_size=1, max_size=7),
    policy=policies,
)
@example([FakeCard(PSIDS[0], VERSIONS[0], VERSIONS[0], True)], {(PSIDS[0], VERSIONS[1]): True}, Policy({}, {}))
def test_only_what_is_permitted_is_burned_and_only_once(cards, files, policy):
    before, after = cards, [dataclasses.replace(card) for card in cards]
    fake = FakeHost(after)
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(f"{folder}/images")
        for (psid, version), failsafe in files.items():
            Path(folder, "images", f"{psid}-{version}.bin").write_text(f"{psid} {version} {failsafe}")

        rehearsal = fake.run_module(folder, policy, check_mode=True)
        assert (after, os.listdir(folder)) == (before, ["images"])
        assert fake.run_module(folder, policy).changes == rehearsal.changes
        burns = list(fake.burns)
        assert fake.run_module(folder, policy).changes == []
        assert fake.burns == burns

    assert len(burns) == len(dict(burns)) == sum(old != new for old, new in zip(before, after, strict=True))
    assert policy.non_failsafe or all(failsafe for _, failsafe in burns)
    age = VERSIONS.index
    for old, new in zip(before, after, strict=True):
        psid = policy.psid_change.get(old.psid, old.psid)
        best = policy.versions.get(psid) or max((each for own, each in files if own == psid), key=age, default=None)
        permitted = (
            (psid, best) in files
            and (policy.downgrade or age(best) >= max(age(old.version), age(old.running)))
            and (policy.non_failsafe or files[psid, best])
        )
        assert (new.psid, new.version) == ((psid, best) if permitted else (old.psid, old.version))


@pytest.mark.parametrize(("allowed", "severity", "burned"), [(False, "error", [1]), (True, "warning", [0, 1])])
def test_a_card_whose_backup_fails_is_burned_only_if_that_is_allowed(tmp_path, allowed, severity, burned):
    fake = FakeHost([FakeCard(PSIDS[0], VERSIONS[0], VERSIONS[0], False, unreadable) for unreadable in (True, False)])
    (tmp_path / "images").mkdir()
    (tmp_path / "images/new.bin").write_text(f"{PSIDS[0]} {VERSIONS[1]} True")
    outcome = fake.run_module(tmp_path, Policy({}, {}, without_backup=allowed))
    assert [(each.code, each.severity) for each in outcome.findings] == [("firmware-backup-failed", severity)]
    assert (sorted(dict(fake.burns)), len(outcome.changes)) == (burned, len(burned))
