"""Has the compiler hold every size, offset and constant of the ctypes code to verbs.h and rdma_cma.h."""

import ctypes
import shutil
import subprocess

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe import abi, failures, rdma_cm

SEND_REMOTE = "((struct ibv_send_wr *)0)->wr"
# The probe allocates these, so they have the header's size.
WHOLE = {
    abi.DeviceAttr: "struct ibv_device_attr",
    abi.GidEntry: "struct ibv_gid_entry",
    abi.GlobalRoute: "struct ibv_global_route",
    abi.AhAttr: "struct ibv_ah_attr",
    abi.QpCap: "struct ibv_qp_cap",
    abi.QpInitAttr: "struct ibv_qp_init_attr",
    abi.QpAttr: "struct ibv_qp_attr",
    abi.Sge: "struct ibv_sge",
    abi.Rdma: f"__typeof__({SEND_REMOTE}.rdma)",
    abi.Atomic: f"__typeof__({SEND_REMOTE}.atomic)",
    abi.Ud: f"__typeof__({SEND_REMOTE}.ud)",
    abi.Remote: f"__typeof__({SEND_REMOTE})",
    abi.SendWr: "struct ibv_send_wr",
    abi.RecvWr: "struct ibv_recv_wr",
    abi.Wc: "struct ibv_wc",
    rdma_cm.ConnParam: "struct rdma_conn_param",
}
# Of these it knows only the beginning.
BEGINNINGS = {
    abi.Device: "struct ibv_device",
    abi.Context: "struct ibv_context",
    abi.CompChannel: "struct ibv_comp_channel",
    abi.Qp: "struct ibv_qp",
    abi.Mr: "struct ibv_mr",
    abi.PortAttr: "struct ibv_port_attr",
    rdma_cm.EventChannel: "struct rdma_event_channel",
    rdma_cm.CmId: "struct rdma_cm_id",
    rdma_cm.CmEvent: "struct rdma_cm_event",
}
NAMES = {**vars(abi), **vars(rdma_cm)}


def claims():
    for structure, c_type in {**WHOLE, **BEGINNINGS}.items():
        yield f"sizeof({c_type}) {'==' if structure in WHOLE else '>='} {ctypes.sizeof(structure)}"
        if structure in WHOLE:
            yield f"_Alignof({c_type}) == {ctypes.alignment(structure)}"
        for name in (name for name, _ in structure._fields_ if not name.startswith("_")):
            field = getattr(structure, name)
            member = f"ops.{name}" if structure is abi.Context and name != "device" else name
            yield f"offsetof({c_type}, {member}) == {field.offset}"
            yield f"sizeof((({c_type} *)0)->{member}) == {field.size}"
    yield from (f"{name} == {value}" for name, value in NAMES.items() if name.startswith(("IBV_", "RDMA_")))
    yield f"sizeof(union ibv_gid) == {ctypes.sizeof(abi.Gid)}"
    # The exported ibv_query_port fills in all that comes before this member.
    yield f"offsetof(struct ibv_port_attr, port_cap_flags2) <= {ctypes.sizeof(abi.PortAttr)}"
    yield f"IBV_WC_RETRY_EXC_ERR == {failures.RETRIES_EXCEEDED}"
    yield f"IBV_WC_REM_INV_REQ_ERR == {failures.REMOTE_INVALID_REQUEST}"
    yield "128 << IBV_MTU_256 == 256 && 128 << IBV_MTU_4096 == 4096"
    yield f"sizeof(struct sockaddr_in) == {len(rdma_cm._socket_address('192.0.2.1', 1))}"
    yield f"sizeof(struct sockaddr_in6) == {len(rdma_cm._socket_address('2001:db8::1', 1))}"


def complaints(statements):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed; see tests/packages/probe.txt")
    source = "#include <stddef.h>\n#include <infiniband/verbs.h>\n#include <rdma/rdma_cma.h>\n"
    source += "".join(f'_Static_assert({each}, "{each}");\n' for each in statements)
    return subprocess.run(["gcc", "-fsyntax-only", "-xc", "-"], input=source, capture_output=True, text=True).stderr


def test_the_headers_agree():
    assert complaints(claims()) == ""


def test_a_wrong_offset_would_be_seen():
    assert "static assertion failed" in complaints([f"offsetof(struct ibv_qp, qp_num) == {abi.Qp.handle.offset}"])


def test_no_structure_is_left_out():
    kinds = (ctypes.Structure, ctypes.Union)
    declared = {each for each in NAMES.values() if isinstance(each, type) and issubclass(each, kinds)}
    assert declared - set(kinds) == {*WHOLE, *BEGINNINGS}
