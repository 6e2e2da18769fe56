"""The opensm module on sandboxes, with real opensm and each packaging's units."""

import pytest

from lab.rack import CardSpec, HostSpec, wait_until
from support.subnets import guid_of, install_as_nvidias, keys_of, opensm_pids, run_opensm_module

PARTITIONS = "/etc/opensm/partitions.conf"


def opensm(rack, *full, ipoib=False, **options):
    """Runs the module on the host sm, with these port GUIDs in one partition."""
    red = {"name": "red", "pkey": "0x0010", "full": list(full), "ipoib": ipoib}
    return run_opensm_module(rack, "sm", partitions=red, default_partition="limited", **options)


def codes(result):
    return [finding["code"] for finding in result["findings"]]


@pytest.mark.parametrize("packaging", ["debian", "rocky", "opensuse", "vendor"])
def test_each_packaging_runs_one_instance_for_each_fabric(make_rack, packaging):
    cards = [CardSpec(fabric="left"), CardSpec(fabric="left"), CardSpec(fabric="right")]
    rack = make_rack([HostSpec("sm", cards, os="debian" if packaging == "vendor" else packaging)])
    sm = rack["sm"]
    if packaging == "vendor":
        install_as_nvidias(sm)
    members = guid_of(sm, 1), guid_of(sm, 2)
    result = opensm(rack, *members)
    assert codes(result) == []
    assert [(each["port"], each["ports_verified"]) for each in result["instances"]] == [
        ("mlx5_0/1", 2),
        ("mlx5_2/1", 1),
    ]
    assert len(opensm_pids(sm)) == 2
    assert not opensm(rack, *members)["changed"]

    sm.reboot()
    wait_until(lambda: [keys_of(sm, card) for card in range(3)] == [{0xFFFF}, {0x7FFF, 0x8010}, {0xFFFF, 0x8010}])

    assert codes(opensm(rack, *members, sm_ports={"device": "mlx5_2"})) == []
    assert len(opensm_pids(sm)) == 1
    assert codes(rack.module(sm, "opensm", {"state": "stopped", "sm_timeout": 1})) == ["no-subnet-manager"]
    assert opensm_pids(sm) == []


def test_an_ethernet_card_is_named_and_no_other_opensm_is_blamed(make_rack):
    rack = make_rack([HostSpec("sm", [CardSpec("ConnectX-3", mode="eth")], os="rocky")])
    before = rack["sm"].changes()
    result = opensm(rack)
    assert (codes(result), "Ethernet" in result["msg"], rack["sm"].changes()) == (["sm-no-port"], True, before)


class TestOneManager:
    """These run in order, on one fabric."""

    @pytest.fixture(scope="class")
    @staticmethod
    def rack(make_shared_rack):
        rack = make_shared_rack([HostSpec(name) for name in ("sm", "a", "b")])
        rack["sm"].write(PARTITIONS, f"# by hand\nDefault=0x7fff: ALL=full;\nlab=0x99: {guid_of(rack['b'])}=full;\n")
        rack.start_subnet_manager("sm")
        return rack

    def test_a_file_of_partitions_that_is_not_there_is_refused(self, rack):
        result = run_opensm_module(rack, "sm", sm_options={"partition_config_file": "/etc/absent.conf"})
        assert (codes(result), result["changed"]) == (["partitions-would-open"], False)

    def test_a_foreign_file_is_replaced_only_when_adopted_and_a_copy_is_kept(self, rack):
        sm, a = rack["sm"], guid_of(rack["a"])
        by_hand = sm.read(PARTITIONS)
        assert codes(opensm(rack, a)) == ["sm-file-foreign"]
        rehearsal = opensm(rack, a, sm_adopt=True, check=True, sm_options={"sm_key": "0x5ec4e7"})
        assert f"{a}=full;" in rehearsal["diff"][0]["after"]
        assert "5ec4e7" not in str(rehearsal["diff"])
        assert (sm.read(PARTITIONS), sm.exists("/etc/opensm/opensm.conf")) == (by_hand, False)

        rehearsal["changes"].remove("let only root read /var/cache/opensm")  # only for the key
        assert opensm(rack, a, sm_adopt=True)["changes"] == rehearsal["changes"]
        assert sm.read("/etc/opensm/before-linkup.partitions.conf") == by_hand
        wait_until(lambda: (keys_of(rack["a"]), keys_of(rack["b"])) == ({0x7FFF, 0x8010}, {0x7FFF}))

    def test_members_come_and_go_with_no_port_leaving_active_and_no_lid_changing(self, rack, monkeypatch):
        fabric, seen = rack.fabrics["main"], set()
        before = {(guid, status.state, status.lid) for guid, status in fabric.statuses.items()}
        notify, pids = fabric._on_change, opensm_pids(rack["sm"])

        def record(guid, status):
            seen.add((guid, status.state, status.lid))
            notify(guid, status)

        monkeypatch.setattr(fabric, "_on_change", record)
        for names in ("ab", "b", "a"):
            result = opensm(rack, *(guid_of(rack[name]) for name in names))
            assert result["instances"][0]["ports_verified"] == 3
            wait_until(lambda names=names: all((0x8010 in keys_of(rack[name])) == (name in names) for name in "ab"))
        assert len(seen) == 2
        assert seen <= before
        assert opensm_pids(rack["sm"]) == pids

    def test_a_failed_read_back_restores_the_old_keys(self, rack):
        """Here b's port seems never to take the key, although in truth it does."""
        sm, before = rack["sm"], rack["sm"].read(PARTITIONS)
        lie = f'[ "$6" = {rack["b"].status().lid} ] && tee -a /run/asked | sed s/0x8010/0x0000/ || cat'
        sm.write("/usr/local/sbin/smpquery", f'#!/bin/sh\n/usr/sbin/smpquery "$@" | {{ {lie}; }}\n', 0o755)
        result = opensm(rack, guid_of(rack["b"]), sm_timeout=4)
        sm.run("rm /usr/local/sbin/smpquery")
        assert (result["failed"], codes(result)) == (True, ["pkey-readback-failed"])
        assert f"{guid_of(rack['b'])} lacks 0x8010" in result["msg"]
        assert ("0x8010" in sm.read("/run/asked"), sm.read(PARTITIONS)) == (True, before)
        wait_until(lambda: (keys_of(rack["a"]), keys_of(rack["b"])) == ({0x7FFF, 0x8010}, {0x7FFF}))

    def test_a_restore_that_cannot_be_proven_is_told(self, rack):
        rack["sm"].write("/usr/local/sbin/ibnetdiscover", "#!/bin/sh\nexit 1\n", 0o755)
        result = opensm(rack, guid_of(rack["b"]), sm_timeout=1)
        rack["sm"].run("rm /usr/local/sbin/ibnetdiscover")
        assert codes(result) == ["sm-restore-failed", "pkey-readback-failed"]

    def test_a_run_that_died_after_writing_the_file_is_finished_by_the_next(self, rack):
        sm, b = rack["sm"], guid_of(rack["b"])
        sm.write("/usr/local/sbin/ibnetdiscover", "#!/bin/sh\nrm $0; kill -KILL $PPID\n", 0o755)
        with pytest.raises(AssertionError, match="opensm gave"):
            opensm(rack, b)
        result = opensm(rack, b)
        assert (result["changes"], result["instances"][0]["ports_verified"]) == (["reload opensm on mlx5_0/1"], 3)

    def test_secret_keys_are_for_root_alone_and_serve_the_read_back(self, rack):
        result = opensm(rack, sm_options={"m_key": "0x5ec4e7", "m_key_protection_level": 2})
        assert (result["instances"][0]["ports_verified"], "5ec4e7" in str(result)) == (3, False)
        assert rack["sm"].run("stat -c %a /etc/opensm/opensm.conf").stdout == "600\n"
        assert codes(opensm(rack)) == []

    def test_a_new_mtu_restarts_opensm_and_reaches_the_group(self, rack):
        sm, a = rack["sm"], guid_of(rack["a"])
        pids = opensm_pids(sm)
        assert codes(opensm(rack, a, "SELF", ipoib=True, sm_priority=7)) == []
        assert (opensm_pids(sm), "priority 7" in sm.run("sminfo").stdout) == (pids, True)
        assert codes(opensm(rack, a, "SELF", ipoib={"mtu": 4096})) == []
        assert opensm_pids(sm) != pids
        assert "mtu.....................0x85" in sm.run("saquery MCMR --mgid ff12:401b:8010::ffff:ffff").stdout

    def test_a_bad_option_changes_nothing(self, rack):
        before = rack["sm"].read(PARTITIONS)
        result = opensm(rack, sm_options={"lmc": 9})
        assert (codes(result), result["changed"], rack["sm"].read(PARTITIONS)) == (
            ["sm-option-rejected"],
            False,
            before,
        )

    def test_a_manager_that_does_not_come_up_gets_its_options_back(self, rack):
        before = rack["sm"].read("/etc/opensm/opensm.conf")
        result = opensm(rack, guid_of(rack["a"]), sm_options={"sm_inactive": True, "lmc": 0}, sm_timeout=6)
        assert (codes(result), rack["sm"].read("/etc/opensm/opensm.conf")) == (["sm-bind-failed"], before)
        assert "SMINFO_MASTER" in rack["sm"].run("sminfo").stdout

    def test_a_service_that_names_another_file_is_refused(self, rack):
        sm = rack["sm"]
        sm.run(f"cp {PARTITIONS} /etc/site.conf")
        start = "/usr/sbin/opensm --guid %I --log_file /var/log/opensm.%I.log -P /etc/site.conf"
        sm.write("/etc/systemd/system/opensm@.service.d/site.conf", f"[Service]\nExecStart=\nExecStart={start}\n")
        result = opensm(rack, guid_of(rack["a"]), "SELF", ipoib=True)
        assert (codes(result), "/etc/site.conf" in result["msg"]) == (["sm-file-foreign"], True)

    def test_a_file_that_opensm_drops_fails_the_proof_at_once(self, rack):
        rack["sm"].write("/etc/site.conf", "red=0x10: ALL;\r\n")
        result = opensm(rack, guid_of(rack["a"]), "SELF", ipoib={"mtu": 4096}, state="reloaded", sm_timeout=4)
        assert "opensm rejected the new partitions.conf (its log says: PARSE ERROR: line 1" in result["msg"]
