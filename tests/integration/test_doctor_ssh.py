"""The capture over SSH, against the sandboxes' own sshd."""

import json
import os
import pty
import shutil
import signal
import subprocess

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.plain import plain
from ansible_collections.linkup.rdma.plugins.module_utils.survey import TABLE, TOPICS, read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.logins import Become, Login
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.remote import collect_cluster
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.script import capture_script
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.transcript import read_transcript
from lab.rack import CardSpec, HostSpec, wait_until
from support.command import CHECKOUT, LINKUP, linkup

LOOPBACK_UP = "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 0x41))"


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    cards = [CardSpec(), CardSpec("ConnectX-3")]
    rack = make_shared_rack(
        [HostSpec("good", cards), *(HostSpec(name, [], installed=False) for name in ("a", "b", "c"))]
    )
    rack.start_subnet_manager("good")
    return rack


@pytest.fixture
def reach(rack, tmp_path):
    """Collects one host, with these lines above the rack's ssh_config."""

    def reach(lines="", host="a", options=(), timeout=60, **login):
        config = tmp_path / "config"
        config.write_text(f"{lines}\nHost *\nInclude {rack.ssh_config}\n")
        hosts = [(Login(host, host, ("-F", str(config), *options), **login), ())]
        (collected,) = collect_cluster(hosts, timeout=timeout, forks=1)
        return collected.failure.seen if collected.failure else collected.evidence

    return reach


@pytest.fixture
def edit(rack):
    """Replaces a file on a host for one test."""
    originals = []

    def edit(host, path, change):
        originals.append((host, path, rack[host].read(path)))
        rack[host].write(path, change(originals[-1][2]))

    yield edit
    for host, path, text in reversed(originals):
        rack[host].write(path, text)


def name_of(evidence):
    assert not isinstance(evidence, str), evidence
    return evidence.value("/proc/sys/kernel/hostname")


@pytest.mark.parametrize("shell", ["dash", "busybox sh"])
def test_the_script_gives_the_survey_that_the_module_gives(rack, shell):
    host, path = rack["good"], "$PATH"
    if shell == "busybox sh":
        # With busybox's grep, ls and the rest too, as on ESXi.
        tools = "grep ls tail tr xargs timeout sed sort sha256sum"
        host.run(f"mkdir -p /opt/bb; for tool in {tools}; do ln -sf {shutil.which('busybox')} /opt/bb/$tool; done")
        path = "/opt/bb:$PATH"
    printed = host.run(f"PATH={path} {shell}", stdin=capture_script(TABLE, TOPICS, "MARK")).stdout
    survey = json.loads(json.dumps(plain(read_survey(read_transcript(printed, "MARK", TABLE)))))
    by_module = rack.module(host, "facts", {"topics": TOPICS})["ansible_facts"]["rdma"]
    if shell == "busybox sh":
        # A static program cannot see the /proc/modules that the sandbox preloads.
        survey["facts"]["drivers"]["modules"]["loaded"] = by_module["facts"]["drivers"]["modules"]["loaded"]
    for each in (survey, by_module):
        # The master learns a standby's priority and state only at a later sweep.
        listed = each["facts"]["opensm"]["all_sms"]
        each["facts"]["opensm"]["all_sms"] = {port: sorted(sm["guid"] for sm in listed[port]) for port in listed}
    for part in by_module:
        assert survey[part] == by_module[part]
    assert [port["state"] for port in survey["ports"]].count("ACTIVE") >= 2


def test_a_hung_a_dead_and_a_babbling_host_are_unknown_and_stop_no_other(rack, edit):
    edit("a", "/etc/ssh/sshd_config", lambda text: text + "ForceCommand cat >/dev/null\n")
    edit("b", "/etc/ssh/sshd_config", lambda text: text + "ForceCommand yes\n")
    rack["c"].power_off()
    run = linkup("doctor", "-i", rack.write_inventory(), "--json", "--timeout", 12, env=rack.environment)
    rack["c"].power_on()
    hosts = json.loads(run.stdout)["hosts"]
    assert (run.returncode, run.stderr) == (1, "")
    assert [hosts[name]["verdict"] for name in "abc"] == ["unknown"] * 3
    assert hosts["a"]["findings"][0]["seen"] == "no whole answer in 12 s"
    assert hosts["b"]["findings"][0]["seen"] in ("the host printed more than 16 MiB", "no whole answer in 12 s")
    assert hosts["good"]["ports"][0]["state"] == "ACTIVE"


def test_a_host_that_never_greets_costs_its_timeout(rack, reach):
    silent = f"ssh -F {rack.ssh_config} b 'cat >/dev/null'"
    assert reach(f"ProxyCommand {silent}", timeout=1) == "no whole answer in 1 s"


def test_esxi_is_read_from_its_own_tools_with_no_python(rack, reach):
    devices = "Name Driver State MTU Speed Paired Uplink\nvmrdma0 nmlx5_rdma Active 4096 100 Gbps vmnic4"
    rack["c"].write("/usr/bin/esxcli", f'#!/bin/sh\n[ "$1" != rdma ] || echo "{devices}"\n', 0o755)
    rack["c"].run("mv /usr/bin/python3 /usr/bin/python3.away")
    survey = read_survey(reach(host="c"))
    rack["c"].run("mv /usr/bin/python3.away /usr/bin/python3; rm /usr/bin/esxcli")
    assert (survey.platform.name, [(port.name, port.state) for port in survey.ports]) == (
        "ESXi",
        [("vmrdma0/1", "ACTIVE")],
    )


def test_a_terminal_shows_progress_and_ctrl_c_waits_for_no_host(rack, edit):
    edit("a", "/etc/ssh/sshd_config", lambda text: text + "ForceCommand cat >/dev/null\n")
    screen, terminal = pty.openpty()
    # A job that a shell started in the background, as CI may start this one, passes on that it ignores SIGINT.
    interruptible = ["env", "--default-signal=INT", *LINKUP]
    argv = [*interruptible, "doctor", "-i", rack.write_inventory(), "--limit", "a,b", "--timeout", "150"]
    environment = rack.environment | {"PYTHONPATH": str(CHECKOUT / "collections"), "TERM": "xterm"}
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stderr=terminal, env=environment) as doctor:
        os.close(terminal)
        shown = b""
        while b"1/2" not in shown:
            shown += os.read(screen, 4096)
        doctor.send_signal(signal.SIGINT)
        assert doctor.wait(120) == 130
    os.close(screen)


def test_what_a_login_script_prints_is_passed_over(reach, edit):
    edit("a", "/etc/ssh/sshd_config", lambda text: text + "ForceCommand printf 'Welcome\\377'; echo oh >&2; sh\n")
    assert name_of(reach()) == "a"


@pytest.mark.parametrize(
    ("lines", "seen"),
    [
        ("", "is not in known_hosts"),
        ("{name} {other}", "has changed"),
        ("{name} {key}\n@revoked * {key}", "is revoked"),
        ("*,!{name} {key}", "is not in known_hosts"),
        ("@cert-authority * {key}", "cannot check certificates"),
    ],
)
def test_an_unknown_or_changed_host_key_is_refused(rack, reach, tmp_path, lines, seen):
    key, other = ((rack.folder / name).read_text().strip() for name in ("host_key.pub", "key.pub"))
    text = lines.format(name=f"[127.0.0.1]:{rack['a'].port}", key=key, other=other)
    (tmp_path / "known").write_text(text)
    assert seen in reach(f"UserKnownHostsFile {tmp_path}/known\nStrictHostKeyChecking no")
    assert (tmp_path / "known").read_text() == text


def test_hashed_names_wildcards_and_aliases_are_known(rack, reach, tmp_path):
    shutil.copy(rack.known_hosts, tmp_path / "known")
    subprocess.run(["ssh-keygen", "-H", "-f", tmp_path / "known"], check=True, capture_output=True)
    assert name_of(reach(f"UserKnownHostsFile {tmp_path}/known")) == "a"
    (tmp_path / "wild").write_text("# the rack\r\nrack-* " + (rack.folder / "host_key.pub").read_text())
    assert name_of(reach(f"UserKnownHostsFile {tmp_path}/wild\nHostKeyAlias rack-a")) == "a"


def test_a_key_with_a_passphrase_comes_from_the_agent(rack, reach, edit, tmp_path):
    key, socket = tmp_path / "key", tmp_path / "agent"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    edit("a", "/etc/ssh/lab_authorized_keys", lambda _: key.with_suffix(".pub").read_text())
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(socket.exists)
            subprocess.run([shutil.which("ssh-add"), "-q", key], env={"SSH_AUTH_SOCK": str(socket)}, check=True)
            subprocess.run(["ssh-keygen", "-q", "-p", "-a1", "-N", "a passphrase", "-f", key], capture_output=True)
            assert reach(f"IdentityFile {key}") == "the login as root was refused"
            assert name_of(reach(f"IdentityFile {key}\nIdentityAgent {socket}")) == "a"
            assert name_of(reach(f"IdentitiesOnly no\nIdentityAgent {socket}")) == "a"
        finally:
            agent.terminate()


def test_jump_hosts_and_proxy_commands(rack, reach):
    rack["b"].run(["python3", "-c", LOOPBACK_UP])
    rack["b"].run("/usr/sbin/sshd -o ListenAddress=127.0.0.1:2222 >/dev/null 2>&1")
    inner = f"Host inner\nHostName 127.0.0.1\nPort 2222\nHostKeyAlias [127.0.0.1]:{rack['b'].port}\n"
    wait_until(lambda: rack["b"].exists("/run/sshd.pid"))
    assert name_of(reach(f"{inner}ProxyJump root@b", host="inner")) == "b"
    assert name_of(reach(inner, host="inner", options=("-o", "ProxyJump=b,inner"))) == "b"
    assert name_of(reach(f"{inner}ProxyCommand ssh -F {rack.ssh_config} -W %h:%p b", host="inner")) == "b"
    assert reach(f"{inner}ProxyJump nobody@b", host="inner") == "jump host 127.0.0.1: the login as nobody was refused"


def test_passwords_for_ssh_and_sudo(rack, reach, edit):
    rack["a"].write("/etc/modules-load.d/linkup.conf", "only for root\n", 0o600)
    hashed = subprocess.run(["openssl", "passwd", "-6", "open sesame"], capture_output=True, text=True).stdout.strip()

    def as_tester(*password, **login):
        found = reach(options=("-l", "tester"), become=Become(("sudo",), "root", *password), **login)
        return found if isinstance(found, str) else found.value("/etc/modules-load.d/linkup.conf")

    assert reach(options=("-l", "tester")).value("/etc/modules-load.d/linkup.conf") is None
    assert as_tester() == as_tester("not asked for") == "only for root"
    edit("a", "/etc/sudoers", lambda text: text.replace("NOPASSWD:", "") + "Defaults timestamp_timeout=0\n")
    edit("a", "/etc/shadow", lambda text: text.replace("tester:*", f"tester:{hashed}"))
    assert "a password is required" in as_tester()
    assert as_tester("mistyped") == "sudo refused the password"
    edit("a", "/etc/ssh/sshd_config", lambda text: f"PasswordAuthentication yes\nPubkeyAuthentication no\n{text}")
    assert as_tester("open sesame", password="open sesame") == "only for root"


def test_a_job_s_log_is_joined_with_the_hosts_that_it_names_and_no_other(rack, tmp_path):
    fields = "status=12 opcode=0 len=0 vendor err 129 (Recv)"
    (tmp_path / "job.log").write_text(
        "b:7:7 [0] NCCL INFO Bootstrap : Using eno1:192.0.2.2<0>\n"
        f"good:7:9 [0] net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer 192.0.2.2<4711> with {fields}\n"
    )
    rack["b"].power_off()
    run = linkup("doctor", tmp_path / "job.log", "-i", rack.write_inventory(), "--json", env=rack.environment)
    rack["b"].power_on()
    hosts = json.loads(run.stdout)["hosts"]
    assert (run.returncode, sorted(hosts)) == (1, ["b", "good"])
    assert hosts["good"]["ports"]
    (echo,) = (each for each in hosts["good"]["findings"] if each["code"] == "peer-unreachable")
    assert (echo["severity"], "host-unreachable on b" in echo["fix"]) == ("info", True)
