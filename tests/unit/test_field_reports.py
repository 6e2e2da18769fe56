"""Five failures that people spent days on, rebuilt in small, and the public samples of sysfs and of tools' output."""

import pytest

from support import pasted
from support.command import linkup
from support.hosts import HostBuilder
from support.pasted import Pasted, failed_bind, ibstat, lsmod, opensm_log
from support.racks import codes_of, findings_of, rack_findings
from support.trees import report_on

ETHERNET_ONLY = "MT_1080120023"
R2_TEXT = (ibstat("Down", "Disabled", "Ethernet"), failed_bind(pasted.NO_CLASS), pasted.UNEQUAL_TYPES)


def connectx3(distribution="centos7", **port):
    return HostBuilder(distribution).card(pci_id="15b3:1003", driver="mlx4_core").port("mlx4_0", **port)


def r2_host(state):
    host = connectx3(state=state, link_layer="Ethernet", psid=ETHERNET_ONLY).stack()
    return host.text("/var/log/opensm.log", failed_bind(pasted.NO_CLASS)).output("opensm-processes", "", status=1)


def test_r1_an_opensm_rebuilt_for_esxi_spins():
    host = HostBuilder().without("/*").entry("/etc/vmware/esx.conf").output("opensm-processes", "", status=1)
    host.text("/var/log/opensm.log", opensm_log("Entering MASTER state", *[pasted.EMPTY_READ] * 900))
    assert codes_of(host) == ["sm-receive-loop"]


@pytest.mark.parametrize(
    "host",
    [
        r2_host("DOWN"),
        r2_host("DOWN").output("dmesg", f"{pasted.UNEQUAL_TYPES}\n{pasted.REFUSED_TYPE}"),
        r2_host("ACTIVE").output("dmesg", f"{pasted.UNEQUAL_TYPES}\n{pasted.REFUSED_TYPE}"),
        Pasted(*R2_TEXT, pasted.REFUSED_TYPE),
        Pasted(*R2_TEXT[1:], pasted.REFUSED_TYPE),
    ],
)
def test_r2_an_ethernet_only_card_is_not_a_second_opensm(host):
    [finding] = findings_of(host)
    assert (finding.code, finding.severity) == ("port-mode-unsupported", "error")
    assert "RoCE" in finding.fix


def test_r2_no_report_repeats_opensm_s_guess(tmp_path):
    paths = [tmp_path / "whole.txt", tmp_path / "log.txt"]
    paths[0].write_text("\n".join((*R2_TEXT, pasted.REFUSED_TYPE)))
    paths[1].write_text(R2_TEXT[1])
    run = linkup("doctor", *paths, "--html", tmp_path / "report.html", "--junit", tmp_path / "report.xml")
    assert run.returncode == 1
    for report in (run.stdout, *(path.read_text() for path in tmp_path.glob("report.*"))):
        words = " ".join(report.lower().split())
        assert "port-mode-unsupported" in words
        assert not any(guess in words for guess in ("another instance", "another opensm", "already running"))


def test_r3_a_bad_build_of_the_provider_fails_a_benchmark():
    text = ("# ib_rdma_bw peer", "Completion wth error at client:", "Failed status 9: wr_id 3", "scnt=100, ccnt=0")
    assert codes_of(Pasted(ibstat(device="mthca0", kind="MT25204"), *text)) == ["userspace-mismatch"]


@pytest.mark.parametrize(
    ("modules", "code"),
    [("", "uverbs-missing"), (lsmod("mlx4_ib"), "uverbs-missing"), (lsmod("mlx4_ib", "ib_uverbs"), "provider-missing")],
    ids=["no lsmod", "without ib_uverbs", "with ib_uverbs"],
)
def test_r4_an_active_port_that_no_benchmark_finds(modules, code):
    spare = ibstat("Down", "Polling", device="mlx4_1", guid=2)
    assert codes_of(Pasted(ibstat(), spare, modules, " Did not detect devices")) == [code]


def test_r4_the_working_twin_shows_what_is_lacking():
    def twin(guid):
        return connectx3("debian", guid=guid).port("mlx4_0", 2, guid + 1, "DOWN").stack()

    broken = twin(0x0002C90300000021).without("/etc/libibverbs.d/*").installed(["libibverbs1", "rdma-core"])
    found = rack_findings({"broken": broken, "twin": twin(0x0002C90300000011)})
    assert [finding.code for finding in found["broken"]] == ["provider-missing", "drift"]
    assert found["broken"][0].fix == "apt-get install ibverbs-providers"
    assert "ibverbs-providers" in found["broken"][1].wanted
    assert found["twin"] == []


def test_r5_openindiana_has_several_faults_and_the_driver_comes_first():
    text = Pasted(
        "ibwarn: umad_init: can't read ABI version from /sys/class/infiniband_mad/abi_version",
        failed_bind(pasted.NO_UMAD_DEVICE),
        "LnkSta: Speed 2.5GT/s (downgraded), Width x8 (ok)",
        "            pci15b3,634a (driver not attached)",
    )
    assert codes_of(text) == ["driver-not-attached", "sm-platform-unsupported", "pcie-degraded"]


# Every other sample has no finding at all.
FAULTY_SAMPLES = {
    "dmesg-mixed-stack.txt": ["module-stack-mixed"],
    "dmesg-mlx4-port-type.txt": ["port-mode-unsupported"],
    "dmesg-mlx5-preinit.txt": ["firmware-not-booting"],
    "dmesg-mlx5-probe-failed.txt": ["driver-probe-failed"],
    "flint-psid-mismatch.txt": ["psid-mismatch"],
    "gcm-hdr-stuck-init.tar.gz": ["no-subnet-manager"] * 2,
    "ibstat-cx4-init.txt": ["no-subnet-manager"],
    "ibstat-vf-down-linkup.txt": ["vf-sm-no-virtualization"],
    "ibv_devinfo-no-provider.txt": ["provider-missing"],
    "lspci-lnksta-downgraded.txt": ["pcie-degraded"],
    "mstflint-query-pending.txt": ["firmware-pending-reset"],
    "opensm-bind-ethernet-port.log": ["sm-bind-failed"],
    "opensm-illumos-umad.log": ["sm-bind-failed"],
}


def codes_in(*paths):
    return [[finding.code for finding in host.findings] for host in report_on(*paths).values()]


def test_each_public_sample_gives_its_own_findings_and_no_other(field_data):
    paths = [
        path for name in ("sysfs", "host-tools") for path in (field_data / name).iterdir() if path.suffix != ".tsv"
    ]
    found = {path.name: codes_in(path)[0] for path in paths}
    assert {name: codes for name, codes in found.items() if codes} == FAULTY_SAMPLES


def test_a_public_host_whose_ports_are_all_slow_shows_only_beside_its_twin(field_data):
    paths = [field_data / "sysfs" / f"gcm-hdr-{name}.tar.gz" for name in ("good", "low-rate")]
    assert codes_in(*paths) == [[], ["drift"] * 8]
