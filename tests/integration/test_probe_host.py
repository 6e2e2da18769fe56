"""The probe on one host, through the libibverbs stand-in, on a subnet that opensm set up."""

import contextlib
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.rack import CardSpec, HostSpec, wait_until
from support.command import CHECKOUT, LINKUP_IN_SANDBOX
from support.probe import PROGRAM, export_probe, run_probe

PARTITIONS = """Default=0x7fff: ALL=limited, SELF=full;
other=0x0008: {tenant}=limited;
jobs=0x0010: {tenant}=full, {twin}=full, {twin_2}=full;
"""
PORT = "class/infiniband/mlx5_0/ports/1"
MIB = 2**20

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def rack(make_shared_rack, tmp_path_factory):
    rack = make_shared_rack(
        [
            HostSpec("manager", packages=["opensm"]),
            HostSpec("tenant", [CardSpec("ConnectX-7")]),
            HostSpec("limited"),
            HostSpec("twin", [CardSpec(ports=2)]),
            HostSpec("roce", [CardSpec(mode="eth")]),
            HostSpec("unmanaged", [CardSpec(fabric="other")]),
        ]
    )
    guids = [f"{port.guid:#018x}" for name in ("tenant", "twin") for port in rack[name].cards[0].ports]
    text = PARTITIONS.format(**dict(zip(("tenant", "twin", "twin_2"), guids, strict=True)))
    rack["manager"].write("/etc/opensm/partitions.conf", text)
    rack["manager"].run("systemctl start opensm")
    exported = export_probe(tmp_path_factory.mktemp("probe") / "linkup-probe")
    for host in rack:
        host.run(["install", "-D", exported, PROGRAM])
    for name in ("manager", "tenant", "limited", "twin"):
        wait_until(lambda name=name: "4: ACTIVE" in (rack[name].sys / PORT / "state").read_text())
    return rack


@pytest.fixture
def host(rack):
    return rack["tenant"]


@contextlib.contextmanager
def placed(host, path, text, mode=0o644):
    host.write(path, text, mode)
    try:
        yield
    finally:
        host.run(["rm", path])


def verbs_fault(host, words, device="mlx5_0"):
    return placed(host, f"/run/lab-verbs/{device}", words)


@contextlib.contextmanager
def moved_away(path):
    aside = path.with_name(".aside")
    path.rename(aside)
    try:
        yield path
    finally:
        aside.replace(path)


def probes_on(host):
    """The user of each probe process that is alive."""
    listed = host.run("ps -eo user,stat,args").stdout.splitlines()
    return sorted(line.split()[0] for line in listed if PROGRAM in line and "python" in line and "sh -c" not in line)


def test_infiniband_goes_by_lid_with_the_index_of_the_full_key(rack, host):
    result = rack.module(host, "probe", check=True)
    assert (result["changed"], result["findings"]) == (False, [])
    (port,) = result["ports"]
    assert (port["proven"], port["transport"], port["lid"]) == (True, "InfiniBand", host.status().lid)
    assert (port["pkey"], port["pkey_index"]) == ("0x8010", host.status().pkeys.index(0x8010))
    assert port["pkey_index"] > 0
    assert (port["operations"], port["sizes"]) == (["WRITE", "SEND", "READ", "ATOMIC"], [1, 61, 4096, 4097, 65536])


def test_a_limited_member_is_not_proven_and_not_failed(rack):
    probed = run_probe(rack["limited"])
    assert (probed.status, probed.codes, probed.port["proven"]) == (0, ["probe-needs-peer"], False)


def test_other_kinds_of_card(host):
    with verbs_fault(host, "no-atomics grh-required mtu-2048"):
        port = run_probe(host).port
    assert (port["proven"], port["operations"], port["sizes"][2:4]) == (True, ["WRITE", "SEND", "READ"], [2048, 2049])


def test_roce_needs_an_address_and_then_takes_its_v2_gid(rack):
    host = rack["roce"]
    assert "IP address" in run_probe(host).only_error("roce-gid-unusable")["fix"]
    host.run("ip address add 192.0.2.1/24 dev eth0")
    port = rack.module(host, "probe", {"level": "peer"})["ports"][0]
    assert (port["proven"], port["gid"], port["gid_index"], port["mtu"]) == (True, "::ffff:192.0.2.1", 3, 1024)
    assert port["network"] == "192.0.2.0/24"


def test_listing_the_addresses_has_a_deadline_too(rack):
    host = rack["roce"]
    host.run("ip address replace 192.0.2.1/24 dev eth0")
    with placed(host, "/usr/local/sbin/ip", "#!/bin/sh\nexec sleep 30\n", 0o755):
        (finding,) = rack.module(host, "probe", {"level": "peer", "timeout": 4})["findings"]
    assert (finding["code"], finding["seen"]) == ("probe-hung", "reading the IP addresses had not returned after 4 s")


def test_a_port_without_a_manager_is_not_tried(rack):
    finding = run_probe(rack["unmanaged"], "--wait 0.3").only_error("no-subnet-manager")
    assert ("stays in INIT" in finding["seen"], "subnet manager" in finding["fix"]) == (True, True)


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ("flip-write", "data-corrupted", "WRITE of 1 byte reported success"),
        ("flip-send", "data-corrupted", "SEND of 1 byte"),
        ("flip-read", "data-corrupted", "READ of 1 byte"),
        ("lose-write", "data-corrupted", "WRITE of 1 byte"),
        ("lose-swap", "data-corrupted", "ATOMIC of 8 bytes"),
        ("no-remote-access", "userspace-mismatch", "status 9: the other end rejected"),
        ("old-abi", "userspace-mismatch", "kernel ABI"),
        ("crash", "probe-crashed", "signal 11 in WRITE of 1 byte"),
    ],
)
def test_each_fault_of_a_provider_has_its_finding(host, fault, code, words):
    with verbs_fault(host, fault):
        finding = run_probe(host).only_error(code)
    assert (finding["subject"], words in finding["seen"]) == ("mlx5_0/1", True), finding


def test_a_hang_is_told_from_a_lost_completion_and_leaves_no_process(rack):
    host = rack["twin"]
    with verbs_fault(host, "hang"), verbs_fault(host, "no-completion", "mlx5_1"):
        probed = run_probe(host, "--timeout 4")
    assert [(finding["code"], finding["seen"]) for finding in probed.findings] == [
        ("probe-hung", "WRITE of 1 byte had not returned after 4 s"),
        ("probe-failed", "WRITE of 1 byte did not complete in 2 s"),
    ]
    assert probes_on(host) == []


def test_a_crash_on_one_port_leaves_the_other_proven(rack):
    with verbs_fault(rack["twin"], "crash"):
        probed = run_probe(rack["twin"])
    assert (probed.status, [port["proven"] for port in probed.ports]) == (1, [False, True])


def test_ports_run_at_once_as_nobody_and_die_with_the_probe(rack):
    host = rack["twin"]
    with verbs_fault(host, "hang"), verbs_fault(host, "hang", "mlx5_1"):
        process = host.start(f"echo $$ > /run/probe.pid; exec {PROGRAM} --timeout 600")
        wait_until(lambda: probes_on(host) == ["nobody", "nobody", "root"])
        host.run("kill -KILL $(cat /run/probe.pid)")
        process.wait()
        wait_until(lambda: probes_on(host) == [])


def test_firmware_that_blocks_sysfs_is_under_the_deadline_too(host):
    with moved_away(host.sys / PORT / "rate") as rate:
        os.mkfifo(rate)
        finding = run_probe(host, "--timeout 0.5").only_error("probe-hung")
    assert finding["seen"].startswith("reading the ports in sysfs")
    assert probes_on(host) == []


def test_only_root_by_name_passes_a_closed_device_node(host):
    host.run("chmod 0600 /dev/infiniband/uverbs0")
    try:
        assert "chmod 0666" in run_probe(host).only_error("device-permission")["fix"]
        assert run_probe(host, "--user root").port["proven"]
    finally:
        host.run("chmod 0666 /dev/infiniband/uverbs0")


def test_the_module_has_a_logins_memlock_limit_and_the_command_its_callers(rack, host):
    with placed(host, "/etc/security/limits.d/site.conf", "tester - memlock 4096\n* - memlock 64\n"):
        assert [finding["code"] for finding in rack.module(host, "probe")["findings"]] == ["memlock-low"]
        assert rack.module(host, "probe", {"user": "tester"})["ports"][0]["proven"]
        assert run_probe(host).port["proven"]
    assert "64 KiB" in run_probe(host, before="ulimit -l 64;").only_error("memlock-low")["seen"]


def test_without_a_verbs_device_libibverbs_is_not_asked(host):
    with moved_away(host.sys / "class/infiniband_verbs/uverbs0/ibdev"):
        assert run_probe(host).only_error("uverbs-missing")["fix"] == "modprobe ib_uverbs"


def test_the_stream_makes_at_most_one_foreign_call_for_8_mib(host):
    def count(options):
        with placed(host, "/run/lab-verbs/calls", "\0" * 8, 0o666):
            port = run_probe(host, options).port
            return int(host.run("od -An -tu8 /run/lab-verbs/calls").stdout), port

    (quick, _), (streaming, port) = count(""), count("--level bandwidth --duration 0.5")
    print(f"{streaming - quick} calls for {port['bytes_moved'] // MIB} MiB at {port['bandwidth_gbps']} Gb/s")
    assert 0 < streaming - quick <= port["bytes_moved"] / (8 * MIB)


def test_bandwidth_is_held_to_the_link_which_one_queue_pair_may_not_fill(rack):
    # So slow that the stand-in's clock sets the pace, however busy this machine is.
    host = rack["manager"]
    host.cards[0].set(rate="1 Gb/sec (1X SDR)")
    wait_until(lambda: (host.sys / PORT / "rate").read_text().startswith("1 Gb"))
    with verbs_fault(host, "half-speed-pairs"):
        sound = run_probe(host, "--level BANDWIDTH --duration 0.1")
    assert (sound.status, sound.codes, sound.port["ceiling_gbps"]) == (0, [], 0.7)
    assert sound.port["bandwidth_gbps"] <= 0.97


def test_ports_of_one_card_share_its_slot_and_a_slow_one_is_a_warning(rack):
    host = rack["twin"]
    cpu = min(os.sched_getaffinity(0))
    (host.sys / f"devices/system/node/node0/cpu{cpu}").mkdir(parents=True)
    with verbs_fault(host, "slow", "mlx5_1"):
        probed = run_probe(host, "--level bandwidth --duration 0.1")
    assert probed.status == 0
    assert [(port["proven"], port["ceiling_gbps"], port["numa_node"]) for port in probed.ports] == [
        (True, 107.1, 0)
    ] * 2
    slow = {finding["subject"]: finding["wanted"] for finding in probed.findings if finding["code"] == "probe-slow"}
    assert slow["mlx5_1/1"] == "at least 80 Gb/s on PCIe at 16 GT/s x16, shared by 2 ports"


def test_the_stream_is_compared_too(host):
    with verbs_fault(host, "flip-long"):
        assert run_probe(host).port["proven"]
        assert "1 MiB" in run_probe(host, "--level bandwidth --duration 0.1").only_error("data-corrupted")["seen"]


@pytest.mark.parametrize(
    ("fault", "code", "seen"),
    [
        ("second-loses", "data-corrupted", "WRITE of 1 MiB reported success, but"),
        ("second-stalls", "probe-failed", "WRITE of 1 MiB did not complete in 3 s"),
    ],
)
def test_one_queue_pair_of_the_stream_does_not_cover_for_the_other(host, fault, code, seen):
    with verbs_fault(host, fault):
        finding = run_probe(host, "--level bandwidth --duration 0.1 --timeout 3").only_error(code)
    assert finding["seen"].startswith(seen)


def test_a_soak_reports_only_counters_that_rise_during_it(host):
    counter = host.sys / PORT / "counters/symbol_error"
    counter.write_text("5\n")
    calm = run_probe(host, "--level soak --duration 0.2")
    assert ("link-unstable" in calm.codes, calm.port["counters"]["symbol_error"]) == (False, 0)
    assert calm.port["seconds"] >= 0.2

    with ThreadPoolExecutor() as pool:
        soak = pool.submit(run_probe, host, "--level soak --duration 4")
        wait_until(lambda: "nobody" in probes_on(host))
        counter.write_text("8\n")
    seen = {finding["code"]: finding["seen"] for finding in soak.result().findings}
    assert (seen["link-unstable"], soak.result().port["proven"]) == ("symbol_error rose by 3", True)


def test_linkup_probe_prints_the_reason_first_and_exits_as_a_prolog_needs(host):
    command = [*LINKUP_IN_SANDBOX, "probe"]
    assert host.run(command).stdout == "mlx5_0/1 proven: WRITE, SEND, READ, ATOMIC (loopback, InfiniBand, MTU 4096)\n"
    failed = host.run([*command, "mlx5_0:1", "mlx5_7"], check=False)
    assert (failed.returncode, failed.stdout.startswith("error port-not-found")) == (1, True)
    host.run([*command, "--export", "/run/exported"])
    assert host.run(["/run/exported", "--help"]).stdout.startswith("usage: exported")


def test_the_manuals_prolog_works_in_an_empty_environment(host):
    manual = (CHECKOUT / "docs/probe.md").read_text()
    host.write("/run/prolog", re.search(r"```sh\n(#!/bin/sh.*?)```", manual, re.DOTALL).group(1), 0o755)
    assert host.run("env -i /run/prolog").stdout == ""
    with verbs_fault(host, "flip-write"):
        assert host.run("env -i /run/prolog", check=False).returncode == 1


@pytest.mark.parametrize(
    ("options", "user", "words"),
    [
        ("--level peer", "root", "invalid choice"),
        ("--timeout nan", "root", "timeout: nan is out of range"),
        ("mlx5_0/0", "root", "ports count from 1"),
        ("--user absent", "root", "no user 'absent'"),
        ("--user nobody", "tester", "only root can"),
    ],
)
def test_bad_usage_exits_with_2(host, options, user, words):
    done = host.run(f"{PROGRAM} {options}", user=user, check=False)
    assert (done.returncode, done.stdout, words in done.stderr) == (2, "", True), done.stderr


def test_the_quick_level_imports_only_what_it_needs(host):
    script = f"""import json, sys
sys.path.insert(0, {PROGRAM!r})
from linkup_probe.subjects.probe.command import main
assert main(["probe"]) == 0
print(json.dumps(list(sys.modules)))"""
    loaded = json.loads(host.run([sys.executable, "-IS", "-c", script]).stdout.splitlines()[-1])
    slow = {"subprocess", "shutil", "logging", "difflib", "streaming", "counters", "ceiling", "rdma_cm", "session"}
    assert slow.isdisjoint(name.rpartition(".")[2] for name in loaded)
