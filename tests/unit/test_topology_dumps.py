"""Reads every form of dump: whole, cut short, mixed, and from the field."""

import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.topology.document import as_json
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.topology.naming import Owner
from support.fat_trees import codes_of, fat_tree, findings_of, reviews_of

TIMEOUT = "query_smp.c:186; umad (DR path slid 0; dlid 0; {} Attr 0x11:0) bad status 110; Connection timed out\n"
UP = "==( 4X        53.125 Gbps Active/  LinkUp)==>"
LINK_INFO = f"""CA: a mlx5_0:
      0x00000000000000a1      2    1[  ] {UP}       1    1[  ] "sw" ( )
Switch: 0x0000000000000010 sw:
           1    1[  ] {UP}       2    1[  ] "a mlx5_0" ( )
           1    2[  ] ==( 4X      25.78125 Gbps Active/  LinkUp)==>       3    1[  ] "b "#1"" ( Could be 53.125 Gbps)
           1    3[  ] ==(                Down/ Polling)==>             [  ] "" ( )
CA: b "#1":
      0x00000000000000b1      3    1[  ] ==( 4X      25.78125 Gbps Active/  LinkUp)==>       1    2[  ] "sw" ( )
"""
SUMMARY = "## Summary: {} nodes checked, 0 bad nodes found\n## Thresholds: \n## Suppressed:\n"


def document(*texts, **options):
    return json.loads(as_json(reviews_of(*texts, **options)))["fabrics"]


def test_each_field_dump_gives_the_counts_of_its_index_and_no_false_error(field_data):
    errors = {}
    rows = list(csv.DictReader((field_data / "fabric/index.tsv").open(), delimiter="\t"))
    for row in rows:
        [fabric] = document((field_data / "fabric" / row["file"]).read_text())
        switches = {each["guid"] for each in fabric["switches"]}
        between = sum(all(end["guid"] in switches for end in link["ends"]) for link in fabric["links"])
        counts = [len(fabric["switches"]), len(fabric["adapters"]), fabric["aggregation_nodes"]]
        columns = ("switches", "adapters", "aggregation_nodes", "switch_links", "host_links")
        assert [*counts, between, len(fabric["links"]) - between] == [int(row[c].replace("-", "0")) for c in columns], (
            row
        )
        errors |= {each["subject"]: each["code"] for each in fabric["findings"] if each["severity"] == "error"}
    assert len(rows) == 10
    assert errors == {
        "b08-p1-dgx-08-c01": "rail-crossed",
        "switch-de779e port 8 <-> r-ufm96 HCA-1 port 1": "link-degraded",
    }


def test_the_ndr_dump_gives_its_crossed_pair_and_its_irregular_cables_in_three_groups(field_data):
    [review] = reviews_of((field_data / "fabric/ibnetdiscover-ndr-rails.txt").read_text())
    crossed, *irregular = review.problems
    assert all(f"IBLEAF-0{rail}-08 port 1" in crossed.finding.seen for rail in (3, 4))
    assert [(each.finding.code, len(each.items)) for each in irregular] == [
        ("fabric-irregular", n) for n in (10, 26, 5)
    ]


def test_a_link_is_listed_once_by_node_guids_without_aggregation_nodes():
    tree = fat_tree()
    [fabric] = document(tree.dump())
    guids = {name: f"{device.guid:#018x}" for name, device in tree.devices.items()}
    listed = [{(end["guid"], end["port"]) for end in link["ends"]} for link in fabric["links"]]
    assert sorted(map(sorted, listed)) == sorted(sorted((guids[n], p) for n, p in each) for each in tree.cables())
    assert ({link["rate_gbps"] for link in fabric["links"]}, fabric["findings"], fabric["partial"]) == (
        {200},
        [],
        False,
    )
    assert fabric["adapters"][0].items() >= {"name": "node001 mlx5_0", "host": "node001"}.items()


@pytest.mark.parametrize(
    "saved", [lambda text: text.replace("\t", "  "), lambda text: f"# ibnetdiscover\n{text}$ ".replace("\n", "\r\n")]
)
def test_a_pasted_dump_reads_the_same(saved):
    assert document(saved(fat_tree().dump())) == document(fat_tree().dump())


def test_a_dump_that_is_cut_anywhere_is_partial_and_misses_no_cable():
    tree = fat_tree(hosts=8, spines=2)
    text = tree.dump()
    for length in range(text.index("[1]"), text.rindex("[1](") + 30, 53):
        assert codes_of(text[:length]) == [("fabric-partial", "warning")], length
        assert {code for code, _ in codes_of(text[:length], plan=tree.csv())} == {"fabric-partial"}, length


@settings(max_examples=60)
@given(st.data())
def test_no_damage_to_a_dump_gives_a_traceback(data):
    lines = (fat_tree(hosts=4, spines=2, cables=1).dump() + LINK_INFO + TIMEOUT.format("0,1,9")).splitlines()
    for _ in range(data.draw(st.integers(1, 6))):
        at, other = (data.draw(st.integers(0, len(lines) - 1)) for _ in range(2))
        lines[at] = data.draw(st.sampled_from([lines[other], lines[at][: other % 40], lines[at].replace("1", "2", 1)]))
    assert all(len(link["ends"]) == 2 for fabric in document("\n".join(lines)) for link in fabric["links"])


def test_iblinkinfo_finds_peers_by_lid_and_says_what_both_ends_support():
    [fabric] = document(LINK_INFO)
    assert [link["rate_gbps"] for link in fabric["links"]] == [200, 100]
    assert [each["seen"] for each in fabric["findings"]] == [
        'sw port 2 <-> b "#1" 0x00000000000000b1 port 1 runs at 4X EDR (100 Gb/s), '
        "and both ends support 4X HDR (200 Gb/s)"
    ]


def test_a_down_port_is_missing_even_in_a_partial_dump():
    cut = LINK_INFO[: LINK_INFO.rindex("CA:")]
    found = findings_of(cut, plan="sw,1,a,1\nsw,3,c,1\nsw,4,d,1\n")
    assert [each.subject for each in found if each.code == "cable-missing"] == ["c port 1 <-> sw port 3"]


def test_dumps_are_sorted_by_fabric_in_one_file_or_in_several():
    one, other = fat_tree().dump(), fat_tree(hosts=4, rails=1, first_guid=0x0002C90400000000).dump()
    assert [len(fabric["adapters"]) for fabric in document(one, other, one)] == [32, 4]
    assert document(one + other) == document(one, other)


def test_fabrics_whose_switches_have_the_same_guids_are_kept_apart():
    one, other = fat_tree(), fat_tree()
    for device in other.devices.values():
        device.guid += 0 if device.is_switch else 0x100000
    assert [fabric["findings"] for fabric in document(one.dump(), other.dump())] == [[], []]


def test_of_two_dumps_that_differ_the_later_counts():
    tree = fat_tree()
    before = tree.dump()
    tree.pull(("leaf2", 5))
    assert codes_of(before, tree.dump()) == [("fabric-irregular", "warning"), ("fabric-partial", "warning")]


def test_a_timeout_that_leads_to_no_known_port_makes_the_dump_partial():
    assert codes_of(TIMEOUT.format("0,1,40,3") + fat_tree().dump()) == [("fabric-partial", "warning")]


@pytest.mark.parametrize(
    "output",
    [
        "ibwarn: [7] sa_query: umad_recv failed\nQuery SA failed: Connection timed out\n",
        SUMMARY.format(52) + "##          108 PMA query failures\n",
        'Errors for "node001 mlx5_0"\n',
    ],
)
def test_counters_that_were_not_read_are_not_taken_for_clean(output):
    assert codes_of(fat_tree().dump(), output) == [("fabric-partial", "warning")]
    assert codes_of(fat_tree().dump(), SUMMARY.format(52)) == []


def test_the_inventory_names_adapters_whatever_they_call_themselves():
    tree = fat_tree(hosts=8)
    owners = {}
    for name, device in tree.devices.items():
        if name.startswith("node"):
            owners[device.guid + 1], device.description = Owner(*name.split()), "localhost mlx5_0"
    tree.swap(("node003 mlx5_0", 1), ("node003 mlx5_1", 1))
    assert ({each["host"] for each in document(tree.dump())[0]["adapters"]}, findings_of(tree.dump())) == ({None}, [])
    assert [(each.code, each.subject) for each in findings_of(tree.dump(), owners=owners)] == [
        ("rail-crossed", "node003")
    ]
