"""What is planned for virtual functions, what is refused, and what is reported, from surveys alone."""

import random

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.devices.ports import OWN_VFS, Port
from ansible_collections.linkup.rdma.plugins.module_utils.devices.selection import VfOptions
from ansible_collections.linkup.rdma.plugins.module_utils.devices.vfs import WantedVfs
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import rules_file
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.sriov.api import SET_VFS
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.reapply import Entry
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan, survey_topics
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.roles import errors_of_role, plan_of_role
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.unfixed import unfixed
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.deployment import Deployment
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.work import wanted_of
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.sriov.subject import SUBJECT
from support.fabrics import guid, member, provision
from support.hosts import HostBuilder, healthy
from support.racks import make_inventory, make_rack
from support.reapply import stored

PCI = "0000:41:00.0"
HERE = f"/sys/bus/pci/devices/{PCI}"
VFS = f"{HERE}/virtfn0/physfn"
SM = {"subnet_managers": ["sm"]}
JOBS = {"rdma_default_partition": "limited", "rdma_partitions": [{"name": "jobs", "pkey": "0x0010", "full": ["sm"]}]}


@pytest.fixture(autouse=True)
def beside_no_inventory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wanted(host="a", pci=PCI, link_layer="InfiniBand", **options):
    return WantedVfs(host, pci, Port("", 1, 1, link_layer=link_layer), 127, VfOptions(**options))


def capable(builder=None, limit=8):
    builder = (builder or healthy()).text(f"{HERE}/sriov_totalvfs", f"{limit}\n").entry(f"{HERE}/net/ib0")
    builder.links[f"{HERE}/iommu_group"] = "7"
    return builder


def address(number):
    return f"0000:41:01.{number}"


def with_vfs(builder, count, host="a", *, ports=None, told=None):
    """As provision leaves them. `ports` has the arguments of each VF's port, and `told` replaces what `ip` shows."""
    own, line = wanted(host), "4: ib0: <UP> mtu 2044\\    link/infiniband 00:00"
    for number in range(count):
        builder.links |= {f"{VFS}/virtfn{number}": address(number), f"{VFS}/virtfn{number}/driver": "mlx5_core"}
        identity = own.identity(number)
        shown = (told or {}).get(number, f"NODE_GUID {identity}, PORT_GUID {identity}, link-state auto")
        line += f"\\    vf {number}     link/infiniband 00:00 brd 00:ff, spoof checking off, {shown}, trust off"
        if ports is not None:
            builder.card(address(number), "15b3:101c", "mlx5_core")
            builder.port(f"mlx5_{number + 1}", guid=int(own.guid(number), 16), **ports)
            builder.text(f"/sys/class/infiniband/mlx5_{number + 1}/node_guid", own.guid(number))
            builder.links[f"/sys/bus/pci/devices/{address(number)}/physfn"] = PCI
    builder.stack().output("ip-vfs", f"{line}\n").text(f"{OWN_VFS}/{PCI}", f"{own.identity(0)} follow\n")
    port = {"match": {"pci": PCI}, "vfs": {"count": count, "link": "follow", "bind": True}}
    return stored(builder, Entry("sriov", 10, [PCI], {"host_name": host, "ports": [port]}))


def cluster_of(builder, vfs, variables=None, **options):
    entry = {"match": {"model": "ConnectX-6"}, "count": 1, "vfs": vfs}
    return make_rack({"a": builder}, {"rdma_ports": [entry], **(variables or {})}, **options)


def lines(plan, stage="sriov", host="a"):
    return [change.text for step in plan.steps.get(stage, {}).get(host, ()) for change in step.changes]


def found(cluster, host="a"):
    findings = diagnose(cluster, Plan())[host]
    return {each.code: each for each in findings if each.code not in ("ipoib-missing", "ipoib-not-configured")}


def test_ten_thousand_hosts_with_127_vfs_on_each_port_get_no_duplicate_guid():
    chance, guids, ports = random.Random(16), set(), 0
    for number in range(10_000):
        host = f"{chance.choice(('gpu', 'node', 'r7-c'))}{number:05}"
        for bus in chance.sample(range(256), chance.randint(1, 2)):
            guids.update(wanted(host, f"0000:{bus:02x}:00.0").guids())
            ports += 1
    assert len(guids) == ports * 127


def test_identities_never_change_and_are_locally_administered_unicast():
    assert (wanted().guid(3), wanted().mac(3)) == ("0x027ec3ba3f005703", "7e:c3:ba:3f:00:03")
    assert {int(wanted(f"h{number}").mac(0)[:2], 16) & 3 for number in range(200)} == {2}
    assert wanted(salt="b").guid(3) != wanted().guid(3)


def test_new_vfs_are_made_then_stored_and_a_converged_host_has_no_work():
    plan = make_plan(cluster_of(capable(), 4))
    assert [step.operation.module for step in plan.steps["sriov"]["a"]] == ["sriov", "reapply"]
    assert (lines(plan)[0], "firmware" in plan.steps) == (f"make 4 VFs on {PCI}", False)
    cluster = cluster_of(with_vfs(capable(), 4, ports={}), 4)
    assert (lines(make_plan(cluster)), found(cluster)) == ([], {})


def test_only_a_host_with_vfs_runs_ip_for_them():
    inventory = make_inventory("ab", host_variables={"a": {"rdma_ports": {"vfs": 0}}})
    assert ["sriov" in topics for topics in survey_topics(inventory).values()] == [True, False]


def test_bound_vfs_are_probed_but_are_not_counted_named_or_members_of_their_hosts_partitions():
    variables = JOBS | {"rdma_partitions": [{"name": "own", "pkey": "0x0020", "full": ["a"]}]}
    cluster = cluster_of(with_vfs(capable(), 2, ports={}), 2, variables)
    assert [each.port.name for each in cluster.hosts["a"].wanted_ports] == ["mlx5_0/1", "mlx5_1/1", "mlx5_2/1"]
    assert list(Deployment(cluster).rules[1].members) == [cluster.hosts["a"].survey.ports[0].guid]


def test_a_vf_with_a_link_that_no_sm_activates_says_so():
    builder = with_vfs(capable(), 1, ports={"state": "DOWN", "physical_state": "LinkUp"})
    assert list(found(cluster_of(builder, 1))) == ["vf-sm-no-virtualization"]


def test_a_new_count_goes_through_the_rollout_with_the_drain_and_the_proof_spares_the_vfs_that_go():
    variables = {"rdma_activation_drain": "drain", "rdma_activation": "reset"}
    plan = make_plan(cluster_of(with_vfs(capable(), 2, ports={}), 1, variables))
    step, proof = plan.steps["firmware"]["a"]
    assert lines(plan, "firmware")[:2] == [f"remove the 2 VFs of {PCI}", f"make 1 VFs on {PCI}"]
    assert (step.args.drain, [port.card for port in proof.owed], lines(plan)) == ("drain", [PCI], [])


def test_a_new_count_has_a_canary_unless_a_similar_host_runs_it():
    def batches(counts):
        builders = {
            name: with_vfs(capable(member(ord(name))), count, name) for name, count in zip("abc", counts, strict=True)
        }
        plan = make_plan(make_rack(builders, {"rdma_ports": {"vfs": 4}, "rdma_activation_batch": 3}))
        return plan.batches["firmware"]

    assert batches([2, 2, 2]) == [["a"], ["b", "c"]]
    # The first of these batches only probes that host.
    assert batches([2, 2, 4]) == [["c"], ["a", "b"]]


def test_the_role_alone_changes_the_count_itself_and_zero_removes_the_stored_entry():
    [change, store] = plan_of_role("sriov", cluster_of(with_vfs(capable(), 2), 0)).steps["sriov"]["a"]
    assert ([each.text for each in change.changes], store.args.entry) == ([f"remove the 2 VFs of {PCI}"], None)


def test_without_vfs_in_the_inventory_they_stay_and_are_still_checked():
    cluster = make_rack({"a": with_vfs(capable(), 2).without(f"{HERE}/virtfn0/*")})
    assert "sriov" not in make_plan(cluster).steps
    assert found(cluster)["vfs-mismatch"].seen == "the port has 0 VFs"


def test_a_missing_card_keeps_its_stored_vfs():
    gone = {"match": {"pci": "0000:c1:00.0"}, "vfs": {"count": 3, "link": "up", "bind": False}}
    builder = stored(capable(), Entry("sriov", 10, ["0000:c1:00.0"], {"host_name": "a", "ports": [gone]}))
    entry = make_plan(cluster_of(builder, 1)).steps["sriov"]["a"][1].args.entry
    assert (entry.cards, entry.options["ports"][1]) == ([PCI, "0000:c1:00.0"], gone)


ZERO = "NODE_GUID 00:00:00:00:00:00:00:00, PORT_GUID 00:00:00:00:00:00:00:00, link-state disable"


def test_only_a_free_vf_is_set_right_and_a_taken_one_with_a_zero_guid_is_reported():
    builder = with_vfs(capable(), 4, told=dict.fromkeys(range(4), ZERO)).entry(f"{VFS}/virtfn1/net")
    builder.entry(f"{VFS}/virtfn2/net/ib3/upper_bond0").links[f"{VFS}/virtfn0/driver"] = "vfio-pci"
    assert [line.split(" of ")[1] for line in lines(make_plan(cluster_of(builder, 4)), "firmware")[:2]] == ["VF 3"] * 2
    builder.links[f"{VFS}/virtfn3/driver"] = "vfio-pci"
    assert found(cluster_of(builder, 4))["guid-unset"].seen == "VF 0-3: in use with a zero GUID"


def test_where_ip_shows_no_guids_the_hosts_note_decides():
    builder = with_vfs(capable(), 1, told={0: "link-state auto"})
    assert make_plan(cluster_of(builder, 1)).planned("a", SET_VFS) == []
    assert make_plan(cluster_of(builder.without(f"{OWN_VFS}/*"), 1)).planned("a", SET_VFS) != []


@pytest.mark.parametrize(
    ("builder", "seen"),
    [
        (healthy, "off in the card's firmware or in the BIOS"),
        (lambda: capable(limit=2), "allows 2 VFs"),
        (lambda: capable().without(f"{HERE}/net/*"), "no network interface"),
        (lambda: capable(HostBuilder().card(pci_id="15b3:1003", driver="mlx4_core").port().stack()), "ConnectX-3"),
    ],
)
def test_what_rules_vfs_out_is_refused_in_the_plan_and_fails_the_role(builder, seen):
    cluster = make_rack({"a": builder()}, {"rdma_ports": {"vfs": 4}})
    [refusal] = errors_of_role("sriov", cluster)["a"]
    assert (refusal.code, seen in refusal.seen, "sriov" in make_plan(cluster).steps) == (
        "sriov-unavailable",
        True,
        False,
    )


def test_check_mode_knows_that_the_plan_makes_the_vfs():
    cluster = cluster_of(capable(), 4, check_mode=True)
    assert "vfs-mismatch" in found(cluster)
    assert "vfs-mismatch" not in {each.code for each in unfixed(cluster, make_plan(cluster)).get("a", ())}


def test_vfs_for_guests_need_an_iommu():
    builder = with_vfs(capable(), 1).without(f"{HERE}/iommu_group")
    assert "iommu-missing" not in found(cluster_of(builder, 1))
    assert found(cluster_of(builder, {"count": 1, "bind": False}))["iommu-missing"].severity == "warning"


def test_vfs_that_a_boot_would_lose_are_a_warning():
    assert list(found(cluster_of(with_vfs(capable(), 1).without("/var/lib/linkup/*"), 1))) == [
        "settings-not-persistent"
    ]


def test_two_ports_with_the_same_identities_are_both_refused(monkeypatch):
    monkeypatch.setattr(WantedVfs, "_digest", lambda _: bytes(32))
    plan = make_plan(make_rack({"a": capable(member(1)), "b": capable(member(2))}, {"rdma_ports": {"vfs": 1}}))
    assert [[each.code for each in plan.findings[name]] for name in "ab"] == [["duplicate-guid"]] * 2


def fabric(vendor):
    sm = member(1).entry("/lib/systemd/system/opensmd.service") if vendor else member(1)
    ports = {"a": {"rdma_ports": {"vfs": {"count": 2, "partition": "jobs"}}}}
    return {"sm": sm, "a": capable(member(2))}, {"groups": SM, "host_variables": ports}


def test_the_distributions_opensm_is_refused_before_any_vf_is_made():
    builders, options = fabric(vendor=False)
    cluster = make_rack(builders, JOBS, **options)
    plan = make_plan(cluster)
    [refusal] = plan.findings["a"]
    assert (refusal.code, "NVIDIA's opensm" in refusal.fix, lines(plan)) == ("vf-sm-no-virtualization", True, [])
    assert "virt_enabled" not in wanted_of(cluster.hosts["sm"].settings, 0, Deployment(cluster)).options


def test_the_sm_gets_virtualization_and_the_vfs_guids_also_when_their_host_is_outside_the_limit():
    builders, options = fabric(vendor=True)
    provision(builders, JOBS, **options)
    for run in (builders, builders | {"a": None}):
        cluster = make_rack(run, JOBS, **options)
        files = wanted_of(cluster.hosts["sm"].settings, 0, Deployment(cluster))
        assert "\nvirt_enabled 2\n" in files.options
        members = rules_file.parse(files.partitions)[1].members
        assert members == dict.fromkeys([guid(1), wanted().guid(0), wanted().guid(1)], "full")


@pytest.mark.parametrize(
    ("vfs", "wanted_guids"),
    [
        (0, []),
        ({"count": 1, "partition": "jobs"}, [wanted().guid(0)]),
        ({"count": 1, "partition": "jobs", "salt": "b"}, [wanted(salt="b").guid(0)]),
    ],
)
def test_old_vfs_keep_their_partition_until_their_host_is_seen_without_them(vfs, wanted_guids):
    builders, options = fabric(vendor=True)
    provision(builders, JOBS, **options)
    options["host_variables"] = {"a": {"rdma_ports": {"vfs": vfs}}}

    def deployed(host):
        cluster = make_rack(builders | {"a": host}, JOBS, **options)
        files = wanted_of(cluster.hosts["sm"].settings, 0, Deployment(cluster))
        return set(rules_file.parse(files.partitions)[1].members) - {guid(1)}, "virt_enabled 2" in files.options

    both = {wanted().guid(0), wanted().guid(1), *wanted_guids}
    assert deployed(with_vfs(capable(member(2)), 2)) == deployed(None) == (both, True)
    assert deployed(capable(member(2))) == (set(wanted_guids), bool(wanted_guids))


OTHER = {"name": "other", "pkey": "0x0020"}


@pytest.mark.parametrize(
    ("vfs", "partitions", "members"),
    [
        ({"count": 1, "partition": "other"}, [*JOBS["rdma_partitions"], OTHER], [wanted().guid(0)]),
        (
            {"count": 1, "partition": "other", "salt": "b"},
            [*JOBS["rdma_partitions"], OTHER],
            [wanted(salt="b").guid(0)],
        ),
        (0, [OTHER | {"pkey": "0x0010"}], []),
    ],
)
def test_old_vfs_never_join_the_next_tenant(vfs, partitions, members):
    builders, options = fabric(vendor=True)
    provision(builders, JOBS, **options)
    options["host_variables"] = {"a": {"rdma_ports": {"vfs": vfs}}}
    rules = Deployment(make_rack(builders | {"a": None}, JOBS | {"rdma_partitions": partitions}, **options)).rules
    assert {rule.name: own for rule in rules[1:] if (own := [each for each in rule.members if each != guid(1)])} == (
        {"other": members} if members else {}
    )


@pytest.mark.parametrize("state", ["held by guests", "waiting for the driver"])
def test_old_vfs_stay_members_though_the_hosts_note_has_moved_on_or_they_are_gone_for_now(state):
    builders, options = fabric(vendor=True)
    provision(builders, JOBS, **options)
    options["host_variables"] = {"a": {"rdma_ports": {"vfs": {"count": 2, "partition": "jobs", "salt": "b"}}}}
    host = with_vfs(capable(member(2)), 2).text(f"{OWN_VFS}/{PCI}", f"{wanted(salt='b').identity(0)} follow\n")
    if state == "waiting for the driver":
        host.without(f"{HERE}/virtfn0/*")
    members = Deployment(make_rack(builders | {"a": host}, JOBS, **options)).rules[1].members
    assert {wanted().guid(0), wanted().guid(1)} < set(members)


def test_a_new_standby_with_the_distributions_opensm_does_not_take_virtualization_from_the_master():
    builders, options = fabric(vendor=True)
    cluster = make_rack(builders | {"new": member(3)}, JOBS, **options | {"groups": {"subnet_managers": ["sm", "new"]}})
    wants = (wanted_of(cluster.hosts[name].settings, at, Deployment(cluster)) for at, name in enumerate(("sm", "new")))
    assert ["virt_enabled" in each.options for each in wants] == [True, False]


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({"vfs": 256}, "from 0 to 255"),
        ({"vfs": True}, "not a number of virtual functions"),
        ({"vfs": {"partition": "jobs"}}, "count is missing"),
        ({"vfs": {"count": 1, "partiton": "jobs"}}, "did you mean partition?"),
        ({"vfs": {"count": 1, "link": "on"}}, "follow, up or down"),
        ({"vfs": 1, "state": "unused"}, "write rdma: false"),
        ({"vfs": {"count": 1, "partition": "jobs"}, "mode": "eth"}, "only InfiniBand has partitions"),
    ],
)
def test_a_bad_entry_says_how_to_fix_it(entry, problem):
    with pytest.raises(InventoryError, match=problem):
        make_inventory("a", {"rdma_ports": [entry]})


def test_an_unknown_partition_and_disabled_virtualization_are_inventory_errors():
    ports = [{"vfs": {"count": "8", "partition": "job", "link": "Auto"}}]
    inventory = make_inventory(["sm"], JOBS | {"rdma_ports": ports, "rdma_sm_options": {"virt_enabled": 1}}, groups=SM)
    problems = [error.problem for check in SUBJECT.checks for error in check(inventory)]
    assert ["did you mean jobs?" in problems[0], "virt_enabled 2" in problems[1]] == [True, True]
