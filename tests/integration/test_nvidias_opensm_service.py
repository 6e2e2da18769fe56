"""NVIDIA's packaging and per-port M_Keys, played by Debian's opensm."""

from lab.rack import HostSpec, wait_until
from support.subnets import guid_of, install_as_nvidias, opensm_pids, run_opensm_module

# What systemd's generator makes of an init script: a unit with no [Install], which systemctl cannot enable.
GENERATED = "[Service]\nType=forking\nExecStart=/usr/sbin/opensm --daemon\n"
# As a port that ignores a query without its own key.
SMPQUERY = """#!/bin/bash
given=$(cat)
[[ $* != *pkeys* ]] || grep -qx "${@: -1} $given" /run/port-keys || exit 255
exec /usr/sbin/smpquery "$@" </dev/null
"""
# ibsim cuts an answer after its first packet, which holds one node.
SAQUERY = """#!/bin/bash
[[ $* == *NR ]] || exec /usr/sbin/saquery "$@"
given=$(cat)
for lid in 1 2 3; do echo "$given" | /usr/sbin/saquery "$@" $lid; done
"""


def test_an_init_script_starts_at_boot_until_it_is_stopped(make_rack):
    rack = make_rack([HostSpec("sm")])
    sm = rack["sm"]
    sm.install("opensm")
    sm.run("systemctl disable --now opensm")
    sm.write("/etc/init.d/opensmd", "#!/bin/sh\n", 0o755)
    sm.write("/etc/systemd/system/opensmd.service", GENERATED)
    assert run_opensm_module(rack, "sm")["findings"] == []
    assert not run_opensm_module(rack, "sm")["changed"]
    sm.reboot()
    wait_until(lambda: opensm_pids(sm))

    sm.run("mkdir -p /etc/rc3.d; ln -s ../init.d/opensmd /etc/rc3.d/S09opensmd")
    stop = {"state": "stopped", "sm_timeout": 1}
    assert [rack.module(sm, "opensm", stop)["changed"] for _ in range(2)] == [True, False]
    sm.reboot()
    assert opensm_pids(sm) == []


def test_the_read_back_gives_each_port_its_own_key(make_rack):
    rack = make_rack([HostSpec("sm"), HostSpec("a")])
    sm = rack["sm"]
    install_as_nvidias(sm)
    assert run_opensm_module(rack, "sm")["findings"] == []
    keys = {host: f"{0xBEEF + number:#018x}" for number, host in enumerate(rack)}
    sm.write(f"/var/cache/opensm/{guid_of(sm)}/guid2mkey", "".join(f"{guid_of(host)} {keys[host]}\n" for host in rack))
    sm.write("/run/port-keys", "".join(f"{host.status().lid} m_key={keys[host]}\n" for host in rack))
    sm.write("/usr/local/sbin/smpquery", SMPQUERY, 0o755)
    sm.write("/usr/local/sbin/saquery", SAQUERY, 0o755)
    sm.write("/usr/local/sbin/opensm", '#!/bin/sh\n/usr/sbin/opensm "$@" | grep -v m_key_per_port\n', 0o755)
    result = run_opensm_module(
        rack, "sm", sm_options={"m_key": "0x5eed", "sa_key": 9, "m_key_per_port": True}, sm_timeout=10
    )
    assert result["findings"] == []
    assert result["instances"][0]["ports_verified"] == 2
