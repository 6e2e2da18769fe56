"""A change of stack goes to one canary first, and never without its reboot."""

import pytest

from support import rollouts, stacks


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(rollouts.Played, "driver_stack", stacks.driver_stack, raising=False)
    return stacks.Site("abcd", tmp_path, rdma_driver="doca-3.2.1", rdma_activation="reboot", rdma_activation_batch=3)


def deeds(site):
    return " ".join(f"{deed}:{name}" for deed, name in site.log if deed in ("replace", "restart", "probe"))


def running(site):
    return [machine.loaded for machine in site.machines.values()]


def test_the_canary_is_changed_rebooted_and_proven_before_the_rest(site):
    assert site.provision().findings == {}
    assert deeds(site).startswith("replace:a restart:a probe:a")
    assert running(site) == ["3.2.1"] * 4
    site.log.clear()
    site.provision()
    assert site.log == []


def test_an_upgrade_and_the_way_back_have_canaries_too(site):
    site.provision()
    for wanted, loaded in (("doca-3.3.0", "3.3.0"), ("inbox", None)):
        site.log.clear()
        assert site.provision(rdma_driver=wanted).findings == {}
        assert (deeds(site).startswith("replace:a restart:a probe:a"), running(site)) == (True, [loaded] * 4)


@pytest.mark.parametrize("activation", ["manual", "reset"])
def test_without_permission_to_reboot_no_package_changes_until_the_reboot_playbook(site, activation):
    site.provision(rdma_activation=activation)
    assert site.log == []
    assert site.reboot(rdma_activation=activation).findings == {}
    assert (deeds(site).startswith("replace:a restart:a probe:a"), running(site)) == (True, ["3.2.1"] * 4)


@pytest.mark.parametrize("harm", [*rollouts.HARMS, "fails"])
def test_a_bad_stack_reaches_one_host_in_any_number_of_runs(site, harm):
    site.bad["3.2.1"] = harm
    site.provision()
    site.lose_controller()
    site.provision()
    site.provision(limit="bcd")
    site.reboot()
    assert site.given["3.2.1"] == {"a"}


def test_a_failed_canary_can_go_back(site):
    site.bad["3.2.1"] = "no-link"
    site.provision()
    site.provision(rdma_driver="inbox")
    assert (running(site), site["a"].harm) == ([None] * 4, None)


@pytest.mark.parametrize("kill_at", range(0, 20, 2))
def test_a_run_that_is_cut_off_is_finished_by_the_next(site, kill_at):
    site.provision(kill_at=kill_at)
    assert site.provision().findings == {}
    assert running(site) == ["3.2.1"] * 4
    assert [machine.boots for machine in site.machines.values()] == [1] * 4


def test_a_new_kernel_and_a_new_stack_share_one_reboot(site):
    site.install_kernel("6.12.9-amd64")
    assert site.provision().findings == {}
    assert {(each.kernel, each.loaded, each.boots) for each in site.machines.values()} == {("6.12.9-amd64", "3.2.1", 1)}
