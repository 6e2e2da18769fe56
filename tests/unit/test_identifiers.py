import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.module_utils.base.hardware import parse_model
from ansible_collections.linkup.rdma.plugins.module_utils.base.identifiers import (
    parse_guid,
    parse_mode,
    parse_pci,
    parse_version,
)

GUID = "0x0002c90300a1b2c3"


@pytest.mark.parametrize(
    "written",
    [
        GUID,
        "0X0002C90300A1B2C3",
        "0002c90300a1b2c3",
        "0002:c903:00a1:b2c3",
        "00:02:c9:03:00:a1:b2:c3",
        "0x2c90300a1b2c3",
    ],
)
def test_a_guid_is_taken_in_any_spelling_quoted_or_not(written):
    assert parse_guid(written) == GUID
    assert parse_guid(yaml.safe_load(written)) == GUID


@pytest.mark.parametrize("unquoted", ["0002103000123456", "24:10:07:03:00:11:22:33", "1070030001234569"])
def test_a_guid_that_yaml_destroyed_says_to_quote_it(unquoted):
    with pytest.raises(InvalidValue, match="put it in quotes"):
        parse_guid(yaml.safe_load(unquoted))


@given(st.text("0123456789", min_size=16, max_size=16) | st.text("0123456789abcdef", min_size=16, max_size=16))
def test_an_unquoted_guid_is_never_read_as_another(digits):
    for written in (digits, f"0x{digits}", ":".join(digits[at : at + 2] for at in range(0, 16, 2))):
        try:
            assert parse_guid(yaml.safe_load(written)) == f"0x{digits}"
        except InvalidValue as error:
            assert "quotes" in str(error) or "is not a GUID" in str(error)


@pytest.mark.parametrize("written", ["", "0x0", "0x" + "f" * 16, "0x0002c90300a1b2c3d", "node01", None, [GUID], True])
def test_what_is_no_guid_is_refused(written):
    with pytest.raises(InvalidValue):
        parse_guid(written)


@pytest.mark.parametrize("written", ["0000:3b:00.1", "3B:00.1", " 00000000:3b:00.1 "])
def test_a_pci_address_gets_its_domain(written):
    assert parse_pci(written) == "0000:3b:00.1"


def test_a_pci_address_that_yaml_destroyed_says_to_quote_it():
    with pytest.raises(InvalidValue, match=r"read as 2460\.0; put it in quotes"):
        parse_pci(yaml.safe_load("0000:41:00.0"))


@pytest.mark.parametrize("remote_device", ["lid-0x5", "ibdr-0,1", "0000:41:00.0 lid-5"])
def test_a_name_that_mstflint_would_send_over_the_fabric_is_no_pci_address(remote_device):
    with pytest.raises(InvalidValue):
        parse_pci(remote_device)


def test_versions_compare_as_numbers():
    assert parse_version("40.50.0426") == parse_version("40_50_426") == (40, 50, 426)
    assert parse_version("2.9.1000") < parse_version("2.42.5000")


@pytest.mark.parametrize(
    ("written", "mode"), [("InfiniBand", "ib"), ("IB", "ib"), ("Ethernet", "eth"), ("VPI", "auto")]
)
def test_modes(written, mode):
    assert parse_mode(written) == mode


@pytest.mark.parametrize("written", ["ConnectX-6 Dx", "connectx6dx", "CX6-DX"])
def test_models(written):
    assert parse_model(written) == "ConnectX-6 Dx"
