"""What real opensm, on ibsim, makes of the files that Linkup renders and imports."""

import csv
import json
import random
import re

import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ansible_collections.linkup.rdma.plugins.module_utils.base.commands import run
from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import options, rules_file, service
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import Cluster
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm import render
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.checks import CHECKS
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.deployment import Deployment
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.importing.convert import import_partitions
from lab.opensm import MANAGER, SimulatedSubnet
from support.racks import make_inventory

GUIDS = [0x0200000000000011 + 0x10 * number for number in range(6)]
A, B = (f"{guid:#018x}" for guid in GUIDS[:2])
FULL = 0x8000
HOSTILE = [
    "a;b",
    ";",
    "x: ALL=full;",
    "x\nevil=0x0666: ALL=full;",
    "x\r",
    "\ufeffx",
    "x,indx0",
    "x=0x7fff",
    "# x",
    "Default",
    "mgid",
    "1st",
    "0x10",
    "é ß 名",
    "x\\",
    "x\0y",
    "x\u2028ALL=full,",
    "{{ 7 * 7 }}",
    "n" * 5000,
    "\U0001f600" * 1100,
]
NAMES = st.sampled_from(HOSTILE) | st.text(min_size=1, max_size=12).filter(str.strip)


def deployment_of(variables, hosts=("sm",), **inventory_options):
    inventory = make_inventory(hosts, variables, **inventory_options)
    assert [mistake for check in CHECKS for mistake in check(inventory)] == []
    return Deployment(Cluster(inventory, {}))


def as_sets(keys):
    return {guid: set(table) for guid, table in keys.items()}


@st.composite
def sites(draw):
    """The ports of each host, the hosts of each group, and the variables. The last port belongs to no host."""
    names = [f"{draw(NAMES)}{number}".strip() + "h" for number in range(4)]
    ports = dict(zip(names, ([GUIDS[0]], [GUIDS[1]], GUIDS[2:4], [GUIDS[4]]), strict=True))
    groups = {f"{draw(NAMES)}{n}".strip() + "g": draw(st.lists(st.sampled_from(names), unique=True)) for n in range(2)}
    words = [*names, *groups, *(f"{guid:#018x}" for guid in GUIDS), "0x0002c90300abcdef"]
    words = [*words, *words, "ALL", "ALL_CAS", "ALL_SWITCHES", "SELF"]
    # Hypothesis favours short lists, and in those a port is seldom listed in two ways.
    dice = random.Random(draw(st.integers()))
    keys = draw(st.lists(st.integers(1, 0x7FFF), min_size=1, max_size=5, unique=True))
    titles = draw(
        st.lists(
            NAMES.filter(lambda name: name.strip().lower() != "default") if 0x7FFF in keys else NAMES,
            min_size=len(keys),
            max_size=len(keys),
            unique_by=lambda name: name.strip().lower(),
        )
    )
    first = draw(st.sampled_from([None, *keys]))
    partitions = [
        {
            "name": title,
            "pkey": hex(key | draw(st.sampled_from([0, FULL]))),
            **{kind: dice.sample(words, dice.randrange(5)) for kind in ("limited", "full", "both")},
            "ipoib": draw(st.sampled_from([False, True, {"mtu": 4096, "rate": 100}])),
            "sl": draw(st.integers(0, 15)),
            "index0": key == first,
        }
        for key, title in zip(keys, titles, strict=True)
    ]
    return ports, groups, partitions, draw(st.sampled_from(["limited", "full"]))


def modelled_keys(guid, site, allow_both):
    """Straight from the manual, with none of Linkup's code: the port's keys, and the one that must come first."""
    ports, groups, partitions, default = site
    own = [name for name, guids in ports.items() if guid in guids]
    aliases = {f"{guid:#018x}", "ALL", "ALL_CAS", *own, *(name for name in groups if set(own) & set(groups[name]))}
    aliases |= {"SELF"} if guid == MANAGER else set()
    kinds, first = {0x7FFF: {"full" if guid == MANAGER else default}}, None
    for partition in partitions:
        key = int(partition["pkey"], 16) % FULL
        kinds.setdefault(key, set()).update(k for k in ("limited", "full", "both") if aliases & set(partition[k]))
        first = key if partition["index0"] and kinds[key] else first
    keys = {key + FULL for key, held in kinds.items() if held - {"limited"}}
    return keys | {key for key, held in kinds.items() if held == {"limited"} or (allow_both and "both" in held)}, first


@pytest.mark.parametrize("allow_both", [False, True])
def test_opensm_programs_exactly_the_keys_of_a_random_inventory(tmp_path, allow_both):
    """Each inventory replaces the one before it by a reload, so keys that must go are tested too."""
    with SimulatedSubnet(tmp_path, GUIDS, f"allow_both_pkeys {str(allow_both).upper()}") as subnet:

        @settings(max_examples=50, phases=[Phase.generate])
        @given(sites())
        def check(site):
            ports, groups, partitions, default = site
            deployment = deployment_of(
                {
                    "rdma_partitions": partitions,
                    "rdma_default_partition": default,
                    "rdma_sm_options": {"allow_both_pkeys": allow_both},
                },
                ports,
                host_variables={name: {"rdma_port_guids": guids} for name, guids in ports.items()},
                groups={**groups, "subnet_managers": list(ports)[:1]},
            )
            rules_file.parse(deployment.text)
            tables, errors = subnet.program(deployment.text)
            # A switch's own table has 8 slots, which ALL may overflow.
            assert [error for error in errors if not re.search(r"ERR 0512.* port 0 \(leaf0\)", error)] == []
            for guid, table in tables.items():
                keys, first = modelled_keys(guid, site, allow_both)
                assert sorted(table) == sorted(keys)
                assert first in (None, table[0] % FULL)
                assert deployment.expected.mismatch(f"{guid:#018x}", guid == MANAGER, table) is None

        check()


def through_import(text):
    variables, warnings = import_partitions(text)
    return deployment_of(yaml.safe_load(yaml.safe_dump(variables))).text, warnings


@pytest.fixture(scope="module")
def subnet(tmp_path_factory):
    with SimulatedSubnet(tmp_path_factory.mktemp("subnet"), GUIDS) as running:
        yield running


@pytest.mark.parametrize(
    ("rule", "remark"),
    [
        (f"a=0x10: {A}=full, {B};", None),
        (f"a b=0x10, defmember=full: {A},\n {B}=limited,;", None),
        (f"a=0x10: {A}=full; b=0x20: {B}=full", None),
        (f"a=0x10,indx0: {A}=full;", None),
        (f"a=0x8010: {A};", "makes no member full"),
        (f"a=0x10,defmember=full: {A}=FULL;", "is read as limited"),
        (f"a=0x10: {A}=;", "read as full"),
        (f"a=0x10,defmember=: {A};", "read as full"),
        (f"a=0x10: {A}=full {B}=full;", "is lost"),
        ("a=0x10: A;", "is read as ALL"),
        (f"a=0x10: {A}=full, ALL;", "limited again"),
        (f"Default=0x10: {A};", "not the default partition"),
        (f"a=0x10: {A}; b=0x8010: {B}=full;", "are one partition"),
        (f"a=0x10: {A}; a=0x20: {B};", "another partition"),
        (f"keyless: {A}; b=0x1: {B}=full;", "opensm numbers it 0x0001"),
        (f"zero=0x8000: {A};", "opensm numbers it 0x0001"),
        (f"a=8001: {A};", "is read as 0x1f41"),
        (f"a=010: {A};", "is read as 0x0008"),
        (f"a=0x10010: {A};", "is read as 0x0010"),
        (f"a=0x10,ipiob: {A};", "is ignored"),
        (f"a=0x10:\nmgid=ff12::1, {A}=full;", "so it is no member"),
        (f"a=0x10: {A}=both;", "allow_both_pkeys"),
        (f"a=0x10,indx0: {A}; b=0x20,indx0: {A};", "not carried over: indx0"),
        (f"a=0x10,sl=3: {A};", "qos TRUE"),
        (f"a=0x10,ipoib,mtu=4096: {A};", "no IPoIB group is made"),
        (f"a=0x10,ipoib,rate=100: {A};", "gets 10 Gb/s"),
    ],
)
def test_an_import_keeps_the_keys_and_names_the_trap(subnet, rule, remark):
    original = f"Default=0x7fff,ipoib: ALL, SELF=full;\n{rule}\n"
    rendered, warnings = through_import(original)
    # A running opensm gives a rule with no key the next one that its earlier files left free.
    subnet.program("Default=0x7fff: ALL;")
    (before, _), (after, errors) = subnet.program(original), subnet.program(rendered)
    assert (as_sets(after), errors, warnings.keys_differ) == (as_sets(before), [], False)
    assert before[GUIDS[-1]] != [0xFFFF]
    assert any(remark in f"{level}: {text}" for _, level, text in warnings.lines) if remark else warnings.lines == []


@pytest.mark.parametrize(
    "text",
    [
        f"a=0x10: {A}=full;\r\n",
        f"\ufeff# tenants\na=0x10: {A}=full;\n",
        f"a=0x10: {A}=full;;\n",
        f"a=0x10\n: {A}=full;\n",
        f"a=0x10: {A}=full\nb=0x20: NONE;\n",
        f"a=0x10: {A[2:-2]}1a=full, {A}=full;\n",
        "a=0x10: 0200:0000:0000:0011=full;\n",
        f"a=0x10: 0x0, {A}=full;\n",
        f"#{'x' * 4200}\na=0x10: {A}=full;\n",
    ],
    ids=["crlf", "bom", "two ends", "wrapped", "no end", "no 0x", "colons", "zero", "long comment"],
)
def test_an_import_says_when_opensm_drops_a_file_and_gives_what_was_meant(subnet, text):
    rendered, warnings = through_import(text)
    assert warnings.syntax_errors
    assert subnet.program(text)[0][GUIDS[0]] == [0xFFFF]
    assert as_sets(subnet.program(rendered)[0])[GUIDS[0]] == {0x7FFF, 0x8010}


def field_files(field_data, ending):
    with (field_data / "opensm/index.tsv").open() as index:
        rows = list(csv.reader(index, delimiter="\t", quoting=csv.QUOTE_NONE))
    files = [(field_data / "opensm" / row[0], json.loads(row[2])) for row in rows if row[0].endswith(ending)]
    assert {path for path, _ in files} == set(field_data.glob(f"opensm/*{ending}")) != set()
    return files


def test_each_public_partitions_file_keeps_its_keys(field_data, tmp_path):
    files = field_files(field_data, ".partitions.conf")
    guids = sorted({int(guid, 16) for _, recorded in files for guid in recorded["ports"]})
    with SimulatedSubnet(tmp_path, guids) as subnet:
        for path, recorded in files:
            before, _ = subnet.program(path.read_text())
            after, errors = subnet.program(through_import(path.read_text())[0])
            assert (as_sets(after), errors) == (as_sets(before), []), path.name
            for guid, keys in recorded["ports"].items():
                assert set(after[int(guid, 16)]) == {int(key, 16) for key in keys}, path.name


def as_variable(text):
    """As an admin would copy the lines into YAML: numbers and booleans bare, anything else in quotes."""
    lines = [line.split(None, 1) for line in text.splitlines() if line.strip() and not line.startswith("#")]
    bare = re.compile("TRUE|FALSE|off|0|-?[1-9][0-9]*|0x[0-9a-fA-F]{1,16}")
    return {name: yaml.safe_load(value) if bare.fullmatch(value.strip()) else value for name, value in lines}


def opensm_conf(settings):
    plain, keys = render.opensm_conf(settings)
    return plain + keys.reveal()


def understood(text, folder):
    (folder / "given").write_text(text)
    run(["opensm", "-F", str(folder / "given"), "-c", str(folder / "understood")])
    return options.parse((folder / "understood").read_text())


def assert_expressible(text, folder):
    inventory = make_inventory(["sm"], {"rdma_sm_options": as_variable(text)}, groups={"subnet_managers": ["sm"]})
    assert [mistake for check in CHECKS for mistake in check(inventory)] == []
    rendered = opensm_conf(inventory.hosts["sm"])
    service.check_options(rendered)
    before, after = understood(text, folder), understood(rendered, folder)
    defaults = {*render.DEFAULT_OPTIONS, "sm_priority"} - options.parse(text).keys()
    # Whether opensm forks is the unit's business.
    assert set(options.changed(before, after)) <= {*defaults, "daemon"}


def test_each_option_of_opensm_can_be_expressed(tmp_path):
    everything = understood("qos TRUE\nqos_vlarb_high 1:10\nrouting_engine ftree,updn\nsm_key 0x2a\n", tmp_path)
    assert len(everything) > 130
    assert_expressible("".join(f"{name} {value}\n" for name, value in everything.items()), tmp_path)


def test_each_public_opensm_conf_can_be_expressed(field_data, tmp_path):
    for path, _ in field_files(field_data, ".opensm.conf"):
        assert_expressible(path.read_text(), tmp_path)


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ({"sweep_intervall": 5}, "Unrecognized token"),
        ({"lmc": 9}, "Invalid Cached Option"),
        ({"sweep_interval": "often"}, "Parsing error"),
        ({"qos": 1}, "qos 1 is read as FALSE"),
        ({"routing_engine": ["ftree", "fattree"]}, "no routing engine fattree"),
    ],
)
def test_an_option_that_opensm_would_misread_is_refused(option, complaint):
    host = make_inventory(["sm"], {"rdma_sm_options": option}).hosts["sm"]
    with pytest.raises(Refusal) as refusal:
        service.check_options(opensm_conf(host))
    assert (refusal.value.finding.code, complaint in refusal.value.finding.seen) == ("sm-option-rejected", True)
