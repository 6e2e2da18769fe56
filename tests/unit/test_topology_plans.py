"""Compares fabrics with cabling plans, in the shapes in which people save them, and with baselines."""

import datetime
import random

import openpyxl
import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.fabric_files import read_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.topology.cabling.formats import read_text_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.topology.cabling.matching import switch_port
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.topology.document import as_json, read_baseline
from support.fat_trees import codes_of, fat_tree, findings_of, reviews_of

TIMEOUT = "umad (DR path slid 0; dlid 0; 0,1,{},{} Attr 0x11:0) bad status 110; Connection timed out\n"


@pytest.fixture(params=["csv", "topo", "baseline"])
def compare(request):
    """Compares a changed tree with the regular one."""
    tree = fat_tree()
    if request.param == "baseline":
        wanted = {"baseline": read_baseline("old.json", as_json(reviews_of(tree.dump())))}
    else:
        wanted = {"plan": getattr(tree, request.param)()}
    return lambda changed, errors="": findings_of(errors + changed.dump(), **wanted)


def test_a_fabric_as_planned_has_no_finding(compare):
    assert compare(fat_tree()) == []


def test_a_pulled_uplink_is_one_missing_cable(compare):
    tree = fat_tree()
    tree.pull(("leaf3", 8))
    [finding] = compare(tree)
    assert (finding.code, set(finding.subject.split(" <-> "))) == ("cable-missing", {"leaf3 port 8", "spine2 port 6"})


def test_a_swapped_pair_is_one_work_order_at_one_switch(compare):
    tree = fat_tree()
    tree.swap(("spine1", 1), ("spine1", 8))
    [finding] = compare(tree)
    assert (finding.code, finding.severity) == ("cable-miswired", "error")
    assert "move the cable of leaf1 port 5 from spine1 port 8 to spine1 port 1" in finding.fix
    assert "move the cable of leaf4 port 6 from spine1 port 1 to spine1 port 8" in finding.fix


def test_crossed_rails_are_reported_once(compare):
    tree = fat_tree()
    tree.swap(("node003 mlx5_0", 1), ("node003 mlx5_1", 1))
    [finding] = compare(tree)
    assert "move the cable of leaf1 port 3 from node003 mlx5_1 port 1 to node003 mlx5_0 port 1" in finding.fix


def test_a_cable_in_a_spare_port_is_moved_back(compare):
    tree = fat_tree()
    tree.connect(tree.pull(("leaf1", 2)), ("leaf1", 13))
    assert [each.fix for each in compare(tree)] == [
        "move the cable of node002 mlx5_0 port 1 from leaf1 port 13 to leaf1 port 2"
    ]


def test_an_added_cable_is_a_warning(compare):
    tree = fat_tree()
    tree.connect(("leaf1", 13), ("leaf2", 13))
    assert [(each.code, each.severity) for each in compare(tree)] == [("cable-unexpected", "warning")]


def test_a_host_that_is_off_is_one_finding(compare):
    tree = fat_tree()
    tree.pull(("node007 mlx5_0", 1)), tree.pull(("node007 mlx5_1", 1))
    [finding] = compare(tree)
    assert (finding.code, finding.subject) == ("cable-missing", "node007")
    assert "leaf3 port 3" in finding.seen and "leaf4 port 3" in finding.seen


def test_a_host_with_one_link_down_names_that_link(compare):
    tree = fat_tree()
    tree.pull(("node007 mlx5_0", 1))
    [finding] = compare(tree)
    assert (finding.code, finding.subject.endswith("leaf3 port 3")) == ("cable-missing", True)


@pytest.mark.parametrize(("is_silent", "words"), [(True, "does not answer"), (False, "is not on the fabric")])
def test_a_lost_switch_is_one_finding_for_all_its_cables(compare, is_silent, words):
    tree = fat_tree()
    tree.remove("leaf4")
    errors = "".join(TIMEOUT.format(5 + 2 * spine, port) for spine in range(4) for port in (7, 8)) * is_silent
    [finding] = compare(tree, errors)
    assert (finding.code, finding.subject, finding.severity) == ("switch-unreachable", "leaf4", "error")
    assert words in finding.seen and "leaf4 port 5 <-> spine1 port 7" in finding.seen


def test_a_replaced_card_and_a_replaced_switch_are_no_change_of_cabling(compare):
    tree = fat_tree()
    tree.devices["node004 mlx5_1"].guid += 0x100000
    tree.devices["leaf5"].guid += 0x100000
    assert compare(tree) == []


def test_an_unmanaged_switch_is_known_by_its_cables(compare):
    tree = fat_tree()
    for name in ("leaf1", "leaf2", "spine1"):
        tree.devices[name].description = "Quantum Mellanox Technologies"
    tree.swap(("leaf1", 1), ("leaf1", 2))
    assert [each.code for each in compare(tree)] == ["cable-miswired"]


def test_all_of_1000_seeded_swaps_are_found():
    tree, chance = fat_tree(hosts=256, rails=4, per_leaf=16, spines=8), random.Random(19)
    plan, cables = tree.csv(), tree.cables()
    # Ten rounds of 100 swaps each, so that each swap must also be kept apart from the others.
    for _ in range(10):
        ports = [chance.choice(cable) for cable in chance.sample(cables, 200)]
        swaps = list(zip(ports[::2], ports[1::2], strict=True))
        expected = {frozenset([a, b, tree.peers[a], tree.peers[b]]) for a, b in swaps}
        for swap in swaps:
            tree.swap(*swap)
        found = [problem for review in reviews_of(tree.dump(), plan=plan) for problem in review.problems]
        assert [problem.finding.code for problem in found] == ["cable-miswired"] * 100
        assert {frozenset((end.node.name, end.port) for end in problem.ends) for problem in found} == expected
        for swap in swaps:
            tree.swap(*swap)


def test_a_baseline_shows_a_link_that_has_become_slower():
    tree = fat_tree(rails=1)
    baseline = read_baseline("old.json", as_json(reviews_of(tree.dump())))
    tree.set_rate(("leaf1", 1), "2xHDR")
    assert codes_of(tree.dump(), baseline=baseline) == [("link-degraded", "error")]


def test_a_baseline_does_not_excuse_the_rails_that_were_crossed_in_it():
    tree = fat_tree()
    tree.swap(("node003 mlx5_0", 1), ("node003 mlx5_1", 1))
    baseline = read_baseline("old.json", as_json(reviews_of(tree.dump())))
    assert codes_of(tree.dump(), baseline=baseline) == [("rail-crossed", "error")]


@pytest.mark.parametrize(
    ("text", "words"), [("[]", "not a baseline"), ("{", "not a baseline"), ('{"format": 2}', "newer")]
)
def test_a_bad_baseline_is_refused(text, words):
    with pytest.raises(InvalidValue, match=words):
        read_baseline("old.json", text)


def test_a_host_with_no_name_is_said_to_be_unchecked():
    tree = fat_tree()
    plan = tree.csv()
    tree.devices["node004 mlx5_1"].description = "MT4123 ConnectX6 Mellanox Technologies"
    assert codes_of(tree.dump(), plan=plan) == [("fabric-partial", "warning")]


def test_a_plan_of_the_uplinks_alone_leaves_the_hosts_to_the_rails():
    tree = fat_tree()
    plan = "".join(line for line in tree.csv().splitlines(True) if "node0" not in line)
    tree.swap(("node003 mlx5_0", 1), ("node003 mlx5_1", 1))
    assert codes_of(tree.dump(), plan=plan) == [("rail-crossed", "error")]


def test_the_plans_other_fabric_is_not_called_missing():
    tree = fat_tree()
    assert codes_of(tree.dump(), plan=tree.csv() + "node001,9,storage-sw,1\n") == [("fabric-partial", "warning")]
    with pytest.raises(InvalidValue, match="No switch of the plan is in the dumps"):
        findings_of(tree.dump(), plan="node001,9,storage-sw,1\n")


def test_plain_port_numbers_count_the_cards_that_the_hosts_use():
    tree = fat_tree()
    plan = tree.csv()
    tree.pull(("node007 mlx5_0", 1))
    dump = tree.dump().replace("mlx5_1", "HCA-6").replace("mlx5_0", "HCA-3")
    assert [each.subject for each in findings_of(dump, plan=plan)] == ["node007 port 1 <-> leaf3 port 3"]


@pytest.mark.parametrize(
    ("label", "number"),
    [
        ("3", 3),
        ("P3", 3),
        ("Port 17", 17),
        ("1/3", 3),
        ("IB1/33", 33),
        ("sw1p1", 1),
        ("sw4p2", 8),
        ("1/4/1", 7),
        ("4/2", 8),
        ("4/3", None),
        ("", None),
    ],
)
def test_switch_port_labels(label, number):
    assert switch_port(label) == number


def saved_as(path, rows, **options):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Notes", "Ports are counted from 1"])
        for half in (rows[: len(rows) // 2], [rows[1], *rows[len(rows) // 2 :]]):
            sheet = book.create_sheet()
            for row in half:
                sheet.append(row)
        book.save(path)
    else:
        text = "".join(options.get("separator", ",").join(map(str, row)) + "\r\n" for row in rows)
        path.write_bytes(text.encode(options.get("encoding", "utf-8")))
    return read_plan(path)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plan.xlsx", {}),
        ("plan.csv", {"encoding": "utf-8-sig"}),
        ("plan.csv", {"encoding": "cp1252", "separator": ";"}),
        ("plan.txt", {"encoding": "utf-16", "separator": "\t"}),
    ],
)
@pytest.mark.parametrize(
    "heading",
    [
        ["Rack", "U", "Name", "HCA/Port", "Rack", "U", "Name", "Port"],
        ["A-Rack", "A-Type", "A-Node", "A-Port", "Z-Rack", "Z-Type", "Z-Node", "Z-Port"],
        ["Source rack", "Source U", "Source", "Source port", "Dest rack", "Dest U", "Destination", "Destination port"],
        ["#", "U", "Device 1", "Port 1", "", "U", "Device 2", "Port 2"],
    ],
)
def test_sheets_as_people_save_them(tmp_path, name, options, heading):
    tree, rows, last = fat_tree(), [["Büro: cabling v3"], heading], None
    for at, (a, a_port, z, z_port) in enumerate(sorted(tree.rows())):
        merged, last = a == last and at % 8 > 1, a
        written = f"{z}.cluster.example" if z.startswith("node") else f" {z.upper()} "
        rows += [["R1", 40, "" if merged else a, a_port, "R2", 12, written, z_port], *([[]] if at == 7 else [])]
    rows.append(["R1", 40, "leaf1", 13, "", "", "spare", ""])
    # The second sheet must not begin inside a merged cell.
    rows[len(rows) // 2][2] = rows[len(rows) // 2][2] or sorted(tree.rows())[len(rows) // 2 - 3][0]
    tree.swap(("leaf1", 1), ("leaf1", 2))
    assert codes_of(tree.dump(), plan=saved_as(tmp_path / name, rows, **options)) == [("cable-miswired", "error")]


@pytest.mark.parametrize("order", [(0, 1, 3, 2), (0, 2, 1, 3), (3, 2, 1, 0)])
@pytest.mark.parametrize("heading", [["A-Node", "A-Port", "Z-Node", "Z-Port"], ["From", "From port", "To", "To port"]])
def test_a_sheet_s_columns_may_be_in_any_order(tmp_path, heading, order):
    tree = fat_tree()
    rows = [[row[at] for at in order] for row in (heading, *tree.rows())]
    tree.swap(("leaf1", 1), ("leaf1", 2))
    assert codes_of(tree.dump(), plan=saved_as(tmp_path / "plan.csv", rows)) == [("cable-miswired", "error")]


@pytest.mark.parametrize(
    ("name", "row", "words"),
    [
        (
            "plan.xlsx",
            ["leaf1", datetime.date(2026, 1, 3), "node003", 1],
            "row 3: the port of leaf1 has become the date",
        ),
        ("plan.csv", ["leaf1", "3-Jan", "node003", 1], "plan.csv:4: the port of leaf1 has become the date 3-Jan"),
        (
            "plan.csv",
            ["leaf1", 1, "node003", 1],
            "plan.csv:4: leaf1 port 1 goes to node003 mlx5_0 port 1 here, but to node001",
        ),
    ],
)
def test_a_plan_that_cannot_be_meant_is_refused_with_its_place(tmp_path, name, row, words):
    rows = [[], ["A-Node", "A-Port", "Z-Node", "Z-Port"], ["leaf1", 1, "node001", 1], row]
    with pytest.raises(InvalidValue, match=words):
        findings_of(fat_tree().dump(), plan=saved_as(tmp_path / name, rows))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (fat_tree().dump().encode(), "use its --json as --baseline"),
        (b"PK\x03\x04 damaged", "cannot read this workbook"),
        (b"MQM8700 leaf1\n  P1 -> HCA_1 a U1/P1\n  P2 -> b\n", "plan.topo:3: 'P2 -> b' is neither"),
    ],
    ids=["dump", "workbook", "topo"],
)
def test_a_file_that_is_no_plan_is_refused(tmp_path, content, words):
    (tmp_path / "plan.topo").write_bytes(content)
    with pytest.raises(InvalidValue, match=words):
        read_plan(tmp_path / "plan.topo")


def test_a_planned_cable_with_no_port_is_refused_and_not_passed_over():
    with pytest.raises(InvalidValue, match=r"plan\.csv:3: the cable from leaf1 to node2 has no port"):
        read_text_plan("plan.csv", "A-Node,A-Port,Z-Node,Z-Port\nleaf1,1,node1,1\nleaf1,,node2,\n")
