import ipaddress
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import marks
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import cluster_of, examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.pseudonyms import Pseudonyms
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.redaction import Redactor
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import from_capture
from support.hosts import healthy
from support.pasted import EMPTY_READ, opensm_log
from support.trees import capture_of

GUID = 0xB8CEF60300A1B2C3


def redacted(builders):
    captures, redactor = [capture_of(builder, name) for name, builder in builders.items()], Redactor()
    for capture in captures:
        redactor.study(capture)
    return [redactor.redact(capture) for capture in captures]


def codes(captures):
    hosts = examine(cluster_of(map(from_capture, captures))).hosts
    return [[finding.code for finding in host.findings] for host in hosts.values()]


@pytest.mark.parametrize(
    "spelling",
    [
        "0x0002c90300a1b2c3",
        "0x2c90300a1b2c3",
        "0002C90300A1B2C3",
        "0002:c903:00a1:b2c3",
        "00:02:c9:03:00:a1:b2:c3",
        "fe80::2:c903:a1:b2c3",
        "fe80:0000:0000:0000:0002:c903:00a1:b2c3",
        "80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:a1:b2:c3",
    ],
)
def test_every_spelling_of_a_guid_gets_the_same_stand_in(spelling):
    stand_ins = Pseudonyms()
    new = stand_ins.numbers(f"port {spelling}: down").removeprefix("port ").removesuffix(": down")
    digits = ipaddress.IPv6Address(new).exploded if "::" in new else new
    assert digits.lower().replace(":", "")[-16:] == stand_ins.numbers("0x0002c90300a1b2c3")[2:] != "0002c90300a1b2c3"


@pytest.mark.parametrize(
    "text",
    [
        "0000:41:00.0 20.39.1002 MT_0000000223 0x8010 16:54:59 5.15.153.1-2-generic 255.255.0.0 127.0.0.1",
        "0x0000000000000000 ffffffffffffffff fe80:0000:0000:0000:0000:0000:0000:0000 0xfe80000000000000",
        "DefaultLimitMEMLOCK=270000000000 18446744073709551615 00:00:00:00:00:00",
    ],
)
def test_what_identifies_nothing_stays(text):
    assert Pseudonyms().numbers(text) == text


@given(st.ip_addresses(network="10.0.0.0/8"), st.ip_addresses(network="10.0.0.0/8"))
def test_addresses_share_as_many_bits_as_before(first, second):
    new = [ipaddress.IPv4Address(word) for word in Pseudonyms().numbers(f"{first} {second}").split()]
    assert not {first, second} & set(new)
    assert (int(new[0]) ^ int(new[1])).bit_length() == (int(first) ^ int(second)).bit_length()


def test_nothing_of_the_site_is_left():
    log = (
        f"ERR 0D01: Found node 0x{GUID:x} (walrus HCA-1) from Heron.lab.acme.example at 192.0.2.77, 2001:db8:77::5\n"
        "ERR 5404: peer otter.elsewhere.org and gull.lab.acme.example, Serial number: QX77ZZ, MT2012X12345\n"
    )
    kestrel = (
        healthy(guid=GUID)
        .text("/proc/sys/kernel/hostname", "falcon.lab.acme.example\n")
        .text("/sys/class/infiniband/mlx5_0/node_desc", "petrel in the basement\n")
        .text(f"/var/log/opensm.0x{GUID:x}.log", log)
        .text(
            "/etc/opensm/partitions.conf",
            f"# for Osprey\nPuffin Lab=0x10,ipoib: 0x{GUID:x}=full; # tern\nAvocet, ipoib: ALL;",
        )
        .text("/var/lib/linkup/opensm/port-guids.json", f'{{"hosts": {{"plover": ["0x{GUID:x}"]}}}}')
        .text("/etc/security/limits.conf", "@wrens - memlock 64\n* - memlock unlimited # by finch\n")
        .text("/etc/default/grub", 'GRUB_CMDLINE_LINUX="rd.lvm.lv=stork/root ks=http://crane/ks password=egret"\n')
        .text("/etc/kernel/cmdline", 'nfsroot=/srv/dunlin site="curlew" modprobe.blacklist=mlx5_ib\n')
        .text("/etc/default/opensm", 'TOKEN="big bittern"\nOPTIONS="-F /home/godwit/sm.conf"\n')
        .text("/etc/os-release", "ID=debian\nIMAGE_ID=grebe\n")
        .text("/proc/sys/kernel/random/boot_id", "5e7a1c3b-1111-4222-8333-944445555666\n")
        .text("/proc/keys", "1 I------ 1 perm 1f030000 0 0 asymmetri Ibis signing key\n")
        .entry("/sys/bus/pci/devices/0000:41:00.0/net/enxb8cef6a1b2c3")
        .text("/etc/NetworkManager/system-connections/Albatross VPN.nmconnection", "interface-name=kestrel-ib\n")
        .text("/sys/class/net/kestrel-ib/address", "b8:ce:f6:a1:b2:c3\n")
        .output("dmesg", "mlx5_core: FALCON petrel_ib failed for b8:ce:f6:a1:b2:c3 on kestrel\n")
        .output("flint", "Base MAC:  248107112233\nVSD: swift\n", subject="0000:41:00.0")
    )
    text = "".join(capture.text() for capture in redacted({"kestrel": kestrel, "heron": healthy()})).lower()
    secrets = """
        kestrel heron falcon petrel basement walrus acme otter elsewhere gull osprey puffin tern plover wrens
        avocet dunlin curlew bittern godwit grebe albatross finch stork crane egret ibis swift
        qx77zz mt2012x 192.0.2 db8: 5e7a1c3b b8ce a1b2 a1:b2 248107112233
    """
    assert [word for word in secrets.split() if re.search(rf"(?<![g-z]){re.escape(word)}", text)] == []
    assert "modprobe.blacklist=mlx5_ib" in text


def test_the_site_s_domain_goes_also_where_it_stands_alone():
    stand_ins = Pseudonyms()
    stand_ins.learn("host", "kestrel.acme.test")
    assert stand_ins.names("net acme.test") == "net name-001"


def test_an_opensm_that_spins_is_still_seen():
    host = healthy().text("/var/log/opensm.log", opensm_log(EMPTY_READ, EMPTY_READ))
    assert codes(redacted({"a": host})) == [["sm-receive-loop"]]


def test_the_diagnosis_survives_whatever_the_hosts_are_called():
    answer = f"sminfo: sm lid 1 sm guid 0x{GUID:x}, activity count 5 priority 0 state 3 SMINFO_MASTER\n"
    builders = {
        "debian": healthy(guid=GUID),
        "mlx5": healthy(guid=GUID),
        "master": healthy(guid=GUID + 256, state="INIT").output("sminfo", answer, subject="mlx5_0/1"),
        "infiniband": healthy(guid=GUID + 512),
    }
    before = codes(capture_of(builder, name) for name, builder in builders.items())
    assert before == [["duplicate-guid"], ["duplicate-guid"], ["port-not-activated"], []]
    assert codes(redacted(builders)) == before


def test_a_canary_that_is_in_no_capture_is_not_named():
    mark = {"change": "X-kernel-6.12", "canary": "secret07", "way_back": "boot secret07 into kernel 6.1", "ports": []}
    (capture,) = redacted({"a": healthy().text(marks.PATH, json.dumps({"format": 1, "marks": [mark]}))})
    assert "secret07" not in capture.texts[marks.PATH]
    assert len(marks.parse(capture.texts[marks.PATH])) == 1
