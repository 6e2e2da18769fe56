"""linkup doctor on the logs and listings that people paste, however those were wrapped."""

import csv
import email.message
import json
import random

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import cluster_of, examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.job_hosts import with_live_hosts
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources import paths
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.collected import Collected
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.ssh import unreachable
from support.command import CHECKOUT, linkup
from support.hosts import healthy
from support.pasted import ibstat
from support.racks import findings_of
from support.trees import report_on
from support.wrappings import ENCODINGS, WRAPPINGS, write_wrapped

MLX5 = "[  912.440118] mlx5_core 0000:41:00.0"
LINK = "link mlx5_0/1 subnet_prefix fe80:0000:0000:0000 lid 7 sm_lid 1 lmc 0 state {} physical_state {}\n".format
UP, DOWN = LINK("ACTIVE", "LINK_UP"), LINK("DOWN", "POLLING")
COUNTER = "/sys/class/infiniband/mlx5_0/ports/1/hw_counters/{}:{}\n".format


def nccl(host, message, level="WARN"):
    place = "transport/net_ib.cc:101 " * (level == "WARN")
    return f"{host}:410:415 [0] {place}NCCL {level} {message}\n"


def started(host, number):
    return nccl(host, f"NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB eno1:192.0.2.{number}<0>", "INFO")


def completion(host, status, peer="192.0.2.2"):
    fields = f"status={status} opcode=0 len=0 vendor err 129 (Recv)"
    return nccl(host, f"NET/IB : Got completion from peer {peer}<41276> with {fields}")


def connecting(local, remote, error="110 Connection timed out", level="WARN"):
    states = "on dev mlx5_0:1, curr state INIT, next state RTR, local GID index 3"
    message = f"Call to ibv_modify_qp failed with {error}, {states}, local GID {local}, remote GID {remote}"
    return nccl("gpu01", message + ", retrying 1/35 after 100 msec of sleep" * (level == "INFO"), level)


def event(name, host="gpu02"):
    return nccl(host, f"NET/IB : mlx5_0:1 Got non-fatal async event: {name}(10)")


TEXTS = {
    "card-overheated": f"{MLX5}: print_health_info:421:(pid 0): synd 0x10: High temperature\n"
    f"{MLX5}: print_health_info:421:(pid 0): synd 0xff: unrecognized error\n",
    "card-unhealthy": f"{MLX5}: print_health_info:446:(pid 0): synd 0x1: firmware internal error\n",
    "sriov-unavailable": f"{MLX5}: mlx5_sriov_enable:157:(pid 9): pci_enable_sriov failed : -22\n",
    "link-flapping": (UP + DOWN) * 2 + UP,
    "link-unstable": event("port error") + event("port error") + event("port active"),
    "no-subnet-manager": LINK("INIT", "LINK_UP"),
    "no-active-port": event("port error"),
    "no-rdma-device": "$ ibv_devinfo\nNo IB devices found\n",
    "gpudirect-blocked": completion("gpu01", 4) + completion("gpu01", 5),
    "gpudirect-unavailable": nccl("gpu01", "Call to ibv_reg_mr_iova2 failed with error Bad address"),
    "memlock-low": nccl("gpu01", "Call to ibv_create_cq failed with error Cannot allocate memory"),
    "peer-unreachable": connecting("::ffff:192.0.2.1", "::ffff:198.51.100.2"),
    "roce-gid-unusable": connecting("::", "::ffff:192.0.2.2", "22 Invalid argument"),
    "roce-no-netdev": "$ show_gids\nn_gids_found=0\n$ ib_write_bw 192.0.2.2\nFailed to modify QP 17 to RTR\n",
    "roce-congestion": COUNTER("packet_seq_err", 10) + COUNTER("packet_seq_err", 900),
    "sm-disabled-port": ibstat("Initializing").replace("\t\tRate", "\t\tCapability mask: 0xa751ec48\n\t\tRate")
    + "Error from osm_opensm_bind (0x2A)\n",
    "ipoib-not-configured": "[ 7.000001] LNetError: 7:0:(o2iblnd.c:2620:kiblnd_create_dev()) "
    "Can't query IPoIB interface ib0: it's down\n",
    "retried": connecting("::ffff:192.0.2.1", "::ffff:192.0.2.2", level="INFO") + event("client reregistration"),
    "congestion without loss": COUNTER("np_cnp_sent", 10) + COUNTER("packet_seq_err", 7) + COUNTER("np_cnp_sent", 900),
    "recovered": f"{MLX5}: poll_health:471:(pid 0): device's health compromised - reached miss count\n"
    f"{MLX5}: mlx5_health_try_recover:346:(pid 7): health recovery succeeded\n",
}
HEALTHY = ("retried", "congestion without loss", "recovered")


def faults(hosts):
    return {finding.code for host in hosts.values() for finding in host.findings if finding.severity != "info"}


@pytest.fixture
def doctor(tmp_path):
    def run(*parts):
        (tmp_path / "job.log").write_text("".join(parts))
        return report_on(tmp_path / "job.log")

    return run


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_text_gives_its_code_however_it_is_wrapped(tmp_path, wrapping):
    found = {
        name: faults(report_on(write_wrapped(tmp_path / "a.txt", text, wrapping, random.Random(name))))
        for name, text in TEXTS.items()
    }
    assert found == {name: set() if name in HEALTHY else {name} for name in TEXTS}


@pytest.mark.parametrize("wrapping", [None, *WRAPPINGS])
def test_each_sample_gives_an_expected_code_and_no_other(field_data, tmp_path, wrapping):
    with (field_data / "pastes/index.tsv").open() as index:
        samples = list(csv.DictReader(index, delimiter="\t"))
    wrong = {}
    for sample in samples:
        path = field_data / "pastes" / sample["file"]
        if wrapping and (sample["kind"] != "html-mail" or wrapping in ENCODINGS):
            path = write_wrapped(tmp_path / path.name, path.read_text(), wrapping, random.Random(path.name))
        found, expected = faults(report_on(path)), set(sample["expect"].split("|")) - {"healthy"}
        if bool(found) != bool(expected) or found - expected:
            wrong[path.name] = found
    assert len(samples) == 37
    assert wrong == {}


def test_lines_that_a_web_page_has_run_together_are_read(doctor):
    assert faults(doctor(" ".join(ibstat("Initializing").split()))) == {"no-subnet-manager"}
    hosts = doctor(" ".join((started("gpu02", 2) + completion("gpu01", 4) + completion("gpu02", 5)).split()))
    assert {name: faults({name: host}) for name, host in hosts.items()} == {
        "gpu01": {"gpudirect-blocked"},
        "gpu02": set(),
    }


def by_host(hosts):
    return {name: [finding.code for finding in host.findings] for name, host in hosts.items()}


def test_a_pdsh_host_that_printed_only_an_error_stays(doctor):
    working = "".join(f"node01: {line}\n" for line in ibstat().splitlines())
    hosts = doctor(working, "node02: ibstat: command not found\n", "node03: No IB devices found\n")
    assert by_host(hosts) == {"node01": [], "node02": [], "node03": ["no-rdma-device"]}
    assert [host.verdict for host in hosts.values()] == ["ok", "unknown", "failed"]


def test_kernel_lines_stay_with_their_host(doctor):
    working = "".join(f"node01: {line}\n" for line in ibstat().splitlines())
    assert by_host(doctor(working, f"node02: {TEXTS['card-unhealthy']}")) == {
        "node01": [],
        "node02": ["card-unhealthy"],
    }


def test_clush_s_gathered_hosts_stay_apart(doctor):
    heading = "---------------\n{}\n---------------\n".format
    hosts = doctor(heading("n[01-02,04] (3)"), UP, heading("n03"), DOWN)
    assert by_host(hosts) == {"n01": [], "n02": [], "n04": [], "n03": ["link-polling"]}


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("n1:\n", "n2:\n", ["n1", "n2"]),
        ("=== n1 ===\n", "=== n2 ===\n", ["n1", "n2"]),
        ("### n1\n", "### n2\n", ["n1", "n2"]),
        ("[me@login ~]$ ssh n1 rdma link\n", "[me@login ~]$ ssh -p 22 root@n2 rdma link\n", ["n1", "n2"]),
        ("$ for h in n1 n2; do ssh $h rdma link; done\n", "", ["job", "job#2"]),
        ("The bad one:\n", "And a good one:\n", ["job", "job#2"]),
        ("The bad one:\n", "[root@good ~]# rdma link\n", ["job", "good"]),
        ("0: ", "1: ", ["rank0", "rank1"]),
        ("[1,0]<stdout>:", "[1,1]<stdout>:", ["rank0", "rank1"]),
        ("192.0.2.1: ", "192.0.2.2: ", ["192.0.2.1", "192.0.2.2"]),
        ("n1.a.example: ", "n1.b.example: ", ["n1.a.example", "n1.b.example"]),
        ("n1: ", "n[2-3]: ", ["n1", "n2", "n3"]),
    ],
)
def test_a_host_that_is_down_is_not_hidden_by_the_next_one(doctor, first, second, names):
    assert by_host(doctor(first, DOWN, second, UP)) == {name: [] for name in names} | {names[0]: ["link-polling"]}


def test_two_unnamed_listings_are_cut_between_their_ports(doctor):
    down, up = (line.replace("mlx5_0", "mlx5_1") for line in (LINK("INIT", "LINK_UP"), UP))
    hosts = doctor(UP, down, UP, up)
    assert [(len(host.ports), host.verdict) for host in hosts.values()] == [(2, "failed"), (2, "ok")]


def test_each_of_many_unnamed_listings_counts(doctor):
    assert [host.verdict for host in doctor(DOWN, UP, DOWN, UP, UP).values()] == ["failed", "ok", "failed", "ok"]


def test_a_port_that_comes_up_under_one_host_s_prompt_has_recovered(doctor):
    prompt = "[root@n1 ~]# rdma link\n"
    assert by_host(doctor(prompt, DOWN, prompt, UP)) == {"job": []}


def test_a_pdsh_host_in_capitals_stays_too(doctor):
    hosts = doctor("GPU01: ", UP, "GPU02: bash: rdma: command not found\n")
    assert {name: host.verdict for name, host in hosts.items()} == {"GPU01": "ok", "GPU02": "unknown"}


def test_advice_to_raise_memlock_does_not_show_that_it_is_unlimited(doctor):
    assert faults(doctor(TEXTS["memlock-low"], "They say to run `ulimit -l unlimited` first.\n")) == {"memlock-low"}
    assert faults(doctor(TEXTS["memlock-low"], "$ ulimit -l\nunlimited\n")) == {"probe-failed"}


def test_a_shortened_rdma_link_that_waits_for_its_sm_is_infiniband(doctor):
    assert faults(doctor("link mlx5_0/1 state INIT physical_state LINK_UP\n")) == {"no-subnet-manager"}


def test_the_old_form_of_rdma_link_is_read(doctor):
    assert faults(doctor(DOWN.replace("link mlx5_0/1 ", "1/1: mlx5_0/1: "))) == {"link-polling"}


def test_docker_s_own_log_file_is_read(doctor):
    line = json.dumps({"log": completion("gpu01", 12), "stream": "stdout"}, separators=(",", ":"))
    [finding] = doctor(line.replace("<", "\\u003c").replace(">", "\\u003e"))["gpu01"].findings
    assert (finding.code, "192.0.2.2<41276>" in finding.seen) == ("peer-unreachable", True)


@pytest.mark.parametrize(
    "text",
    [
        "[  912.440119] ib0: transmit timeout: latency 1770 msecs\n",
        "Jan 01 00:00:00 1 [AB] 0x01 -> sm_mad_ctrl_send_err_cb: ERR 3113: MAD completed in error (IB_TIMEOUT)\n",
    ],
)
def test_an_error_that_names_no_cause_is_not_passed_over(doctor, text):
    assert by_host(doctor(text)) == {"job": ["message-unknown"]}


def test_a_host_that_ansible_did_not_reach_stays(doctor):
    hosts = doctor("n1 | CHANGED | rc=0 >>\n", UP, 'n2 | UNREACHABLE! => {\n "unreachable": true\n}\n')
    assert {name: host.verdict for name, host in hosts.items()} == {"n1": "ok", "n2": "unknown"}


def test_two_hosts_counters_are_not_one_that_grows(doctor):
    assert not faults(doctor("alpha: ", COUNTER("packet_seq_err", 0), "beta: ", COUNTER("packet_seq_err", 50)))


def test_a_log_with_the_zeros_of_a_crash_is_text(doctor):
    assert faults(doctor("starting\n", "\0" * 500, TEXTS["memlock-low"])) == {"memlock-low"}


def test_a_mail_s_attachments_are_read(doctor):
    mail = email.message.EmailMessage()
    mail.set_content(ibstat())
    mail.add_attachment(TEXTS["memlock-low"].encode(), "application", "octet-stream", filename="job.log")
    mail.add_attachment(b"\x89PNG\0\0", "image", "png", filename="rack.png")
    assert faults(doctor(mail.as_string())) == {"memlock-low"}


@pytest.mark.parametrize("charset", ["utf-8", "unknown-8bit"])
def test_a_mail_of_eight_bits_is_read(doctor, charset):
    body = ibstat("Initializing").replace("\t", "\xa0")
    assert faults(doctor(f"Content-Type: text/plain; charset={charset}\n\n{body}")) == {"no-subnet-manager"}


@pytest.mark.parametrize(
    "text",
    [
        "[17.1] [n1:12 :0] ib_md.c:30 UCX  DEBUG ibv_reg_mr(address=0x7f, length=8, access=0xf) failed: Bad address\n",
        "".join(
            nccl("gpu01", each, "INFO")
            for each in (
                "NCCL_IB_DISABLE set by environment to 1.",
                "NET/IB : No device found.",
                "NET/Socket : Using [0]ib0:192.0.2.1<0>",
            )
        ),
    ],
)
def test_what_a_program_only_tried_or_was_told_to_skip_is_no_fault(doctor, text):
    assert not faults(doctor(text))


def test_pytorch_s_error_counts_only_where_no_host_has_given_one(doctor):
    error = "ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error.\n"
    assert by_host(doctor(ibstat(), error)) == {"job": ["message-unknown"]}
    assert list(doctor(completion("gpu01", 12), completion("gpu03", 12), "\n", error)) == ["gpu01", "gpu03"]


@pytest.mark.parametrize(("restored", "found"), [(2, set()), (9, {"peer-unreachable"})])
def test_a_recovery_ends_only_the_fault_of_its_own_connection(doctor, restored, found):
    lnet = "[ 9.000001] LNetError: Timed out RDMA with 192.0.2.2@o2ib (50): c: 8\n"
    nvme = "[ 9.000001] nvme nvme2: rdma connection establishment failed (-110)\n"
    assert faults(doctor(lnet, f"[ 10.000001] Lustre: Connection restored to 192.0.2.{restored}@o2ib\n")) == found
    assert faults(doctor(nvme, f"[ 10.000001] nvme nvme{restored}: Successfully reconnected (1 attempts)\n")) == found


def test_the_host_that_failed_first_is_told_from_those_that_saw_it(doctor):
    hosts = doctor(started("gpu02", 2), event("port error"), completion("gpu01", 12), completion("gpu03", 12))
    (cause,) = hosts["gpu02"].findings
    assert (cause.code, cause.subject) == ("no-active-port", "mlx5_0/1")
    assert "first failure in the log" in cause.seen
    for name in ("gpu01", "gpu03"):
        (echo,) = hosts[name].findings
        assert (hosts[name].verdict, echo.severity) == ("unknown", "info")
        assert "no-active-port on gpu02, mlx5_0/1" in echo.fix


def test_with_no_cause_in_the_log_the_peer_that_all_name_is_the_suspect(doctor):
    hosts = doctor(started("gpu02", 2), *(completion(f"gpu0{number}", 12) for number in (3, 1, 4)))
    assert "3 of the 3 failures name gpu02" in hosts["gpu03"].findings[0].seen
    assert hosts["gpu01"].verdict == "failed"


def test_a_timeout_between_two_addresses_is_not_blamed_on_the_gid(doctor):
    (finding,) = doctor(TEXTS["peer-unreachable"])["gpu01"].findings
    assert "ping -I" in finding.fix
    assert "GID" not in finding.fix


@pytest.mark.parametrize(("prefix", "words"), [("", "limits.d"), ("[pod/trainer-0/main] ", "IPC_LOCK")])
def test_a_fix_for_a_container_speaks_of_the_container(doctor, prefix, words):
    assert words in doctor(prefix, TEXTS["memlock-low"])["gpu01"].findings[0].fix


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("My job hangs. Any idea?\n", 2, "nothing in the text was recognised"),
        (ibstat() + nccl("gpu01", "Cuda failure 'out of memory'"), 2, "recognised output of NCCL"),
        (completion("gpu01", 5), 2, "recognised output of NCCL"),
        (started("gpu01", 1), 0, "NCCL_DEBUG=INFO"),
    ],
)
def test_text_that_was_not_understood_is_never_ok(tmp_path, text, status, words):
    (tmp_path / "a.txt").write_text(text)
    run = linkup("doctor", "--json", tmp_path / "a.txt")
    (host,) = json.loads(run.stdout)["hosts"].values()
    assert (run.returncode, host["verdict"]) == (status, "unknown")
    assert words in run.stderr
    assert "linkup capture" in run.stderr


def test_an_unknown_error_of_the_driver_keeps_an_active_port_from_being_ok(doctor):
    (host,) = doctor(ibstat(), f"{MLX5}: create_qp:3192:(pid 7): Create QP type 2 failed\n").values()
    assert (host.verdict, [finding.code for finding in host.findings]) == ("unknown", ["message-unknown"])


@pytest.mark.parametrize("log", sorted(CHECKOUT.glob("tests/fixtures/logs/*.log")), ids=lambda log: log.stem)
def test_what_a_real_program_printed_gives_the_code_in_its_name(log):
    codes = {finding.code for host in report_on(log).values() for finding in host.findings}
    assert codes == {log.stem.partition(".")[2]} - {"healthy"}


def test_an_unknown_error_of_a_known_program_is_quoted(doctor):
    (finding,) = doctor(nccl("gpu01", "Cuda failure 'out of memory'"))["gpu01"].findings
    assert finding.code == "message-unknown"
    assert "out of memory" in finding.seen


def joined(tmp_path, log, **live):
    """`live` has what each host of the inventory would answer."""
    (tmp_path / "job.log").write_text(log)
    asked = []

    def ask(names):
        asked.extend(sorted(names))
        for name in names:
            builder = live[name.partition(".")[0]]
            failure = None if builder else unreachable("no route").finding
            yield Collected(name, builder and builder.evidence(), failure)

    addresses = {f"{name}.example": f"192.0.2.{name[-1]}" for name in live}
    hosts = examine(cluster_of(with_live_hosts(paths.read_path(tmp_path / "job.log"), addresses, ask))).hosts
    return {name.partition(".")[0]: host for name, host in hosts.items()}, asked


def other(**port):
    return healthy(guid=0x0002C90300000021, **port)


@pytest.mark.parametrize(
    ("peer", "cause"),
    [
        (other(state="DOWN", physical_state="Polling"), "link-polling on gpu02.example"),
        (other(pkeys=[0x8010]), "pkey-missing on gpu01.example"),
        (None, "host-unreachable on gpu02.example"),
    ],
)
def test_live_hosts_give_the_cause_behind_a_retry_error(tmp_path, peer, cause):
    log = started("gpu02", 2) + completion("gpu01", 12)
    hosts, asked = joined(tmp_path, log, gpu01=healthy(), gpu02=peer, gpu03=healthy())
    assert asked == ["gpu01.example", "gpu02.example"]
    (echo,) = (finding for finding in hosts["gpu01"].findings if finding.code == "peer-unreachable")
    assert cause in echo.fix


def test_sound_live_hosts_leave_the_job_s_error_standing(tmp_path):
    hosts, asked = joined(tmp_path, completion("gpu01", 12), gpu01=healthy(), gpu02=other())
    assert asked == ["gpu01.example", "gpu02.example"]
    assert by_host(hosts) == {"gpu01": ["peer-unreachable"], "gpu02": []}
    assert hosts["gpu01"].verdict == "failed"


def test_a_listing_with_an_inventory_contacts_no_host(tmp_path):
    assert joined(tmp_path, f"[root@gpu01 ~]# ibstat\n{ibstat()}", gpu01=healthy())[1] == []


@pytest.mark.parametrize(
    ("port", "log", "found"),
    [
        ({"state": "DOWN", "physical_state": "Polling"}, TEXTS["card-unhealthy"], [("card-unhealthy", "error")]),
        ({}, TEXTS["card-unhealthy"], [("card-unhealthy", "warning")]),
        ({}, TEXTS["card-unhealthy"] + f"{MLX5}: firmware version: 20.39.1002\n", []),
        ({}, TEXTS["recovered"], []),
        ({}, TEXTS["ipoib-not-configured"], [("ipoib-not-configured", "info")]),
        ({}, TEXTS["ipoib-not-configured"] + "[ 9.000001] LNet: Added LNI 192.0.2.1@o2ib [8/256/0/180]\n", []),
        ({}, f"{MLX5} ens1: Link up\n{MLX5} ens1: Link down\n" * 3, [("link-flapping", "info")]),
        ({}, f"{MLX5} ens1: Link down\n" * 3, []),
    ],
)
def test_on_a_live_host_a_kernel_line_is_an_error_only_while_its_fault_shows(port, log, found):
    findings = findings_of(healthy(**port).output("dmesg", log))
    assert [(finding.code, finding.severity) for finding in findings] == found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_large_log_gives_what_a_small_one_does(tmp_path, monkeypatch, encoding):
    filler = nccl("gpu01", "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0/GDRDMA", "INFO") * 200
    text = started("gpu02", 2) + filler + event("port error") + filler + completion("gpu01", 12) * 50
    (tmp_path / "job.log").write_text(text, encoding=encoding)
    whole = report_on(tmp_path / "job.log")
    monkeypatch.setattr(paths, "LARGEST_FILE", 999)
    assert report_on(tmp_path / "job.log") == whole
    assert faults(whole) == {"no-active-port"}
