import pytest

from lab.rack import CardSpec, HostSpec

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("os", "model"), [("debian", "ConnectX-6"), ("rocky", "ConnectX-3"), ("opensuse", "ConnectX-5")]
)
def test_check_apply_and_apply_again(make_rack, os, model):
    rack = make_rack([HostSpec("node01", [CardSpec(model)], installed=False, os=os)])
    host = rack["node01"]
    before = host.changes()
    checked = rack.module(host, "drivers", check=True, diff=True)
    assert checked["changed"]
    assert "/etc/modules-load.d/linkup.conf" in [diff["after_header"] for diff in checked["diff"]]
    assert host.changes() == before

    assert rack.module(host, "drivers")["findings"] == []
    assert not rack.module(host, "drivers")["changed"]

    host.reboot()
    facts = rack.module(host, "facts", {"topics": []})["ansible_facts"]["rdma"]
    stack = facts["facts"]["drivers"]
    assert facts["ports"][0]["model"] == model
    assert facts["cards"][0]["family"] in stack["verbs"]["providers"]
    assert (stack["memlock"]["login"], stack["memlock"]["service"]) == (-1, -1)


def test_a_later_limits_file_is_named(make_rack):
    rack = make_rack([HostSpec("node01", installed=False)])
    rack["node01"].write("/etc/security/limits.d/zz-site.conf", "* - memlock 64\n")
    [finding] = rack.module("node01", "drivers")["findings"]
    assert (finding["code"], "zz-site.conf" in finding["fix"]) == ("memlock-low", True)


def test_an_unknown_distribution_fails_and_is_left_alone(make_rack):
    rack = make_rack([HostSpec("node01", installed=False)])
    rack["node01"].write("/etc/os-release", 'PRETTY_NAME="Arch Linux"\nID=arch\n')
    before = rack["node01"].changes()
    result = rack.module("node01", "drivers")
    assert (result["failed"], result["findings"][0]["code"]) == (True, "os-unsupported")
    assert rack["node01"].changes() == before


def test_a_failed_install_quotes_the_package_manager(make_rack):
    rack = make_rack([HostSpec("node01", installed=False)])
    rack["node01"].write("/usr/local/sbin/apt-get", "#!/bin/sh\necho 'E: Unable to locate package' >&2\nexit 100\n")
    rack["node01"].run("chmod +x /usr/local/sbin/apt-get")
    [finding] = rack.module("node01", "drivers")["findings"]
    assert (finding["code"], finding["seen"]) == ("package-install-failed", "E: Unable to locate package")


def test_bad_input_still_returns_what_is_always_returned(make_rack):
    result = make_rack(1).module("node01", "drivers", {"cards": ["ConnectX-66"]})
    assert (result["failed"], result["changes"], result["findings"]) == (True, [], [])
    assert result["msg"].startswith("'ConnectX-66' is not a model")
