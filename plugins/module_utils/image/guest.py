"""Runs as a service in the booted image: loads the cards' drivers, makes a Soft-RoCE port, and probes it."""

import json
import os
import socket
import struct
import traceback
from typing import Any, Dict, List, Sequence

from ..base.commands import run
from ..base.finding import INFO, WHOLE_HOST, Finding, Refusal
from ..subjects.probe.host import Settings, probe_host

DIRECTORY = "/run/linkup"
_NETWORK = "linkup0"
# Emulation is slow, and the boot as a whole has a deadline.
_SECONDS = 120

# From the kernel's rdma/rdma_netlink.h.
_NETLINK_RDMA = 20
_NEW_LINK = (5 << 10) + 3
_REQUEST_WITH_ACK = 5
_DEVICE_NAME, _NETWORK_NAME, _LINK_TYPE = 2, 51, 65


def boot_failed(seen: str, fix: str) -> Finding:
    return Finding("image-boot-failed", WHOLE_HOST, seen, "a boot that ends with RDMA proven", fix)


def boot_unknown(reason: str, fix: str) -> Finding:
    return Finding("image-boot-unknown", WHOLE_HOST, reason, "a boot that probes Soft-RoCE", fix, INFO)


def main(answer_disk: str, modules: Sequence[str]) -> None:
    ports: List[Dict[str, Any]] = []
    try:
        _load(modules)
        _add_soft_roce()
        proofs, findings = probe_host([], _SECONDS, Settings(timeout=_SECONDS))
        ports = [{"state": proof.target.port.state, "probe": proof.entry} for proof in proofs]
    except Refusal as refusal:
        findings = [refusal.finding]
    except Exception:
        error_text = traceback.format_exc().splitlines()[-1]
        findings = [boot_unknown(f"the probe could not run: {error_text}", "fix this error")]
    with open(answer_disk, "w") as disk:
        json.dump({"ports": ports, "findings": findings}, disk)
        disk.flush()
        os.fsync(disk.fileno())


def _load(modules: Sequence[str]) -> None:
    """With no card the drivers find nothing to do, but the kernel still checks and links them."""
    output = run(["modprobe", "-a", *modules], timeout=None)
    if not output.ok:
        raise Refusal(boot_failed(output.error_text(), "install the kernel's modules again, or rebuild the vendor's"))


def _add_soft_roce() -> None:
    """On an interface that leads nowhere. The image need not have iproute2."""
    ip = [f"{DIRECTORY}/busybox", "ip"]
    for argv in (
        ["modprobe", "-a", "dummy", "rdma_rxe"],
        [*ip, "link", "add", _NETWORK, "type", "dummy"],
        [*ip, "address", "add", "192.0.2.1/24", "dev", _NETWORK],
        [*ip, "link", "set", _NETWORK, "up"],
    ):
        output = run(argv, timeout=None)
        if not output.ok:
            raise _no_soft_roce(output.error_text())
    names = ((_DEVICE_NAME, "rxe0"), (_LINK_TYPE, "rxe"), (_NETWORK_NAME, _NETWORK))
    body = b"".join(struct.pack("=HH8s", 12, kind, name.encode()) for kind, name in names)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_RDMA) as kernel:
        kernel.send(struct.pack("=IHHII", 16 + len(body), _NEW_LINK, _REQUEST_WITH_ACK, 1, 0) + body)
        (error,) = struct.unpack_from("=i", kernel.recv(4096), 16)
    if error:
        raise _no_soft_roce(os.strerror(-error))


def _no_soft_roce(error_text: str) -> Refusal:
    seen = f"the image booted and loaded its drivers, but Soft-RoCE could not be set up: {error_text}"
    return Refusal(boot_unknown(seen, "prove the image on a host with a card"))
