"""What rdma_driver means, plans and reports."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.devices.system import System
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import stack_record
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.driver_stack import facts, repository
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.driver_stack.api import DRIVER_STACK
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.driver_stack.compare import Wanted
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan, survey_topics
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.unfixed import unfixed
from ansible_collections.linkup.rdma.plugins.plugin_utils.image.checks import check_image
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.driver_stack.variables import (
    StackSettings,
    files_exist,
)
from support.hosts import KERNEL, healthy
from support.kernels import NEXT, install_kernel
from support.racks import codes_of, make_inventory, make_rack
from support.stacks import PIN, doca, inbox, with_record

PACKAGE = "doca-host_3.2.1-044000-25.10-debian12_amd64.deb"
OFFLINE = Wanted("3.2.1", "file:///var/lib/linkup-driver/doca-3.2.1/repo")


def planned(host, driver="doca-3.2.1", **variables):
    """The actions of the stack's steps, then the codes of the refusals."""
    plan = make_plan(make_rack({"a": host}, {"rdma_driver": driver, "rdma_activation": "reboot", **variables}))
    steps = (step for hosts in plan.steps.values() for step in hosts.get("a", ()) if step.operation == DRIVER_STACK)
    actions = [change.action for step in steps for change in step.changes]
    return sorted(actions) + [finding.code for finding in plan.findings.get("a", ())]


def prepared(wanted=Wanted("3.2.1"), kernels=(KERNEL,)):  # noqa: B008
    return with_record(inbox(), prepared=stack_record.Prepared(wanted.name, wanted.origin, list(kernels), ""))


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ("Inbox", Wanted()),
        *((text, Wanted("3.2.1")) for text in ("doca-3.2.1", "DOCA 3.2.1", "3.2.1", {"doca": "3.2.1"})),
        ({"doca": "3.2.1", "repository": "https://m.example/d"}, Wanted("3.2.1", "https://m.example/d")),
        (PACKAGE, OFFLINE),
        ({"package": "renamed.rpm", "doca": "3.2.1"}, OFFLINE),
    ],
)
def test_each_spelling(value, wanted):
    assert StackSettings(driver=value).driver.wanted == wanted


@pytest.mark.parametrize(
    ("value", "words"),
    [
        *((value, "is no stack") for value in ("doca", "latest", 3.2, True, "doca-3.2.1; reboot", ["inbox"])),
        ({}, "is empty"),
        ({"doca": 3.10}, "all three numbers"),
        ({"repository": "https://m.example/d"}, "which DOCA version"),
        ({"package": "renamed.deb"}, "which DOCA version"),
        ({"package": PACKAGE, "repository": "https://m.example/d"}, "keep one"),
        ({"doca": "3.2.1", "repository": "http://m.example/d"}, "proves nothing"),
        ({"doca": "3.2.1", "key": "http://m.example/key"}, "not a plain URL"),
        ({"doca": "3.2.1", "repository": "https://m.example/d\ngpgcheck=0"}, "not a plain URL"),
        ({"doca": "3.2.1", "repository": "https://me:secret@m.example/d"}, "user name"),
        ({"doca": "3.2.1", "repository": "file://srv/doca"}, "slashes"),
    ],
)
def test_a_bad_value_is_explained(value, words):
    with pytest.raises(ValueError, match=words):
        StackSettings(driver=value)


def test_a_missing_package_is_found_before_any_host_is_contacted(tmp_path):
    inventory = make_inventory(["a"], {"rdma_driver": {"package": str(tmp_path / PACKAGE)}})
    assert [error.variable for error in files_exist(inventory)] == ["rdma_driver.package"]
    (tmp_path / PACKAGE).touch()
    assert list(files_exist(inventory)) == []


def test_only_a_host_with_the_variable_is_asked_for_its_packages():
    topics = survey_topics(make_inventory(["a", "b"], host_variables={"a": {"rdma_driver": "inbox"}}))
    assert (facts.TOPIC in topics["a"], facts.TOPIC in topics["b"]) == (True, False)


CHANGE = ["prepare-stack", "replace-stack"]


@pytest.mark.parametrize(
    ("host", "driver", "expected"),
    [
        (doca(), None, []),
        (inbox(), "inbox", []),
        (inbox(), "doca-3.2.1", CHANGE),
        (prepared(), "doca-3.2.1", ["replace-stack"]),
        (install_kernel(prepared(), NEXT), "doca-3.2.1", CHANGE),
        (prepared(), {"doca": "3.2.1", "repository": "https://m.example/d"}, CHANGE),
        (doca(changed_in_boot="before"), "doca-3.2.1", []),
        (doca(changed_in_boot="before"), "doca-3.3.0", CHANGE),
        (doca(changed_in_boot="before"), "inbox", CHANGE),
        (doca(), "doca-3.2.1", ["pin-stack"]),
        (doca(changed_in_boot="before").without(PIN), "doca-3.2.1", ["pin-stack"]),
        (doca(changed_in_boot=None).text(facts.OPENIB_CONF, 'RUN_FW_UPDATER_ONBOOT="yes"\n'), "3.2.1", ["pin-stack"]),
        (doca(unfinished=True), "doca-3.2.1", CHANGE),
        (doca(changed_in_boot=None).output("stack-packages", "libibverbs1 44.0 installed\n"), "doca-3.2.1", CHANGE),
        (inbox().text(stack_record.RECORD, '{"format": 2}'), "doca-3.2.1", ["driver-stack-unknown"]),
        (inbox().card("0000:81:00.0", "15b3:1003"), "doca-3.2.1", ["stack-unsupported"]),
        (inbox().card("0000:81:00.0", "15b3:1013"), "doca-2.10.0", ["stack-unsupported"]),
        (inbox().card("0000:81:00.0", "15b3:1013"), "doca-2.9.3", CHANGE),
        (inbox(), "doca-host-3.2.1-044000.el9.x86_64.rpm", ["driver-version-unavailable"]),
        (healthy(), "doca-3.2.1", ["driver-change-refused"]),
        (install_kernel(inbox(), NEXT).without(f"/boot/initrd.img-{NEXT}"), "doca-3.2.1", ["initramfs-missing"]),
    ],
)
def test_the_plan(host, driver, expected):
    # The distribution's kernel in these hosts has no mlx4.
    assert [each for each in planned(host, driver) if each != "modules-missing-for-kernel"] == expected


def test_without_permission_to_reboot_the_change_is_only_prepared_and_that_once():
    assert planned(inbox(), rdma_activation="reset") == ["prepare-stack"]
    assert planned(prepared(), rdma_activation="manual") == []


def test_the_offline_package_is_sent_once():
    def uploads(host):
        plan = make_plan(make_rack({"a": host}, {"rdma_driver": PACKAGE, "rdma_activation": "reboot"}))
        return [bool(args.package) for args in plan.planned("a", DRIVER_STACK)]

    assert any(uploads(inbox()))
    assert uploads(prepared(OFFLINE).entry("/var/lib/linkup-driver/doca-3.2.1/repo")) == [False]


@pytest.mark.parametrize(
    ("host", "driver", "expected"),
    [
        (doca(changed_in_boot="before"), "doca-3.2.1", []),
        (doca(), None, []),
        (inbox(), "doca-3.2.1", ["driver-stack-differs"]),
        (doca(), "inbox", ["driver-stack-differs"]),
        (doca(changed_in_boot="now", running=False), None, ["driver-pending-reboot"]),
        (doca(changed_in_boot="before", running=False), "doca-3.2.1", ["module-stack-mixed"]),
        (doca(module_version="25.10").text("/sys/module/mlx5_core/version", "24.10"), None, ["module-stack-mixed"]),
        (doca(unfinished=True), None, ["driver-change-unfinished"]),
        (doca().text(facts.OPENIB_CONF, "RUN_FW_UPDATER_ONBOOT=yes\n"), None, ["firmware-updater-enabled"]),
        (doca().text(facts.OPENIB_CONF, "RUN_FW_UPDATER_ONBOOT=yes\nRUN_FW_UPDATER_ONBOOT=no\n"), None, []),
        *(
            (inbox().text(stack_record.RECORD, text), "inbox", ["driver-stack-unknown"])
            for text in ("", "[]", '{"format": 1}')
        ),
    ],
)
def test_the_report(host, driver, expected):
    assert codes_of(host, rdma_driver=driver) == expected


@pytest.mark.parametrize(("activation", "left"), [("reboot", []), ("manual", ["driver-stack-differs"])])
def test_check_mode_says_whether_the_change_would_be_made(activation, left):
    cluster = make_rack({"a": inbox()}, {"rdma_driver": "doca-3.2.1", "rdma_activation": activation}, check_mode=True)
    assert [finding.code for finding in unfixed(cluster, make_plan(cluster))["a"]] == left


def test_an_image_that_would_burn_its_cards_at_boot_is_named():
    image = doca().text(facts.OPENIB_CONF, "RUN_FW_UPDATER_ONBOOT=yes\n")
    assert "firmware-updater-enabled" in [finding.code for finding in check_image(image.evidence(), ["mlx5"])]


@pytest.mark.parametrize(
    ("system", "names"),
    [
        (System(distribution="ubuntu", version="24.04", family="debian"), ["ubuntu24.04"]),
        (System(distribution="rocky", version="9.4", family="el"), ["rhel9.4", "rhel9"]),
        (System(distribution="sles", version="15.6", family="suse"), ["sles15sp6", "sles15"]),
    ],
)
def test_the_directory_of_each_distribution(system, names):
    assert repository.distribution_names(system) == names
