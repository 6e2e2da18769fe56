"""Puts what went wrong in a probe into words. The child does not know its port's name: the parent adds it."""

import errno
import os
import resource
from typing import Optional

from ...base.finding import ERROR, WHOLE_HOST, Finding, Refusal

THIS_PORT = ""
RETRIES_EXCEEDED = 12
REMOTE_INVALID_REQUEST = 9

ONE_RELEASE = "reinstall libibverbs, its providers and the kernel modules from one release"
READ_KERNEL_LOG = "read the driver's error in dmesg; if there is none, reset the card or reboot"
INSTALL_PROVIDERS = "install or reinstall ibverbs-providers (Debian, Ubuntu) or libibverbs (EL, SUSE)"
ALLOW_DEVICE = "allow /dev/infiniband in the device cgroup or security policy of the job or container"

# By enum ibv_wc_status, leaving out those that a reliable connection never gives.
_STATUS_WORDS = {
    1: "the message is longer than the buffer or the port allows",
    2: "the card found the request itself inconsistent",
    4: "the card may not touch the local buffer",
    5: "the request was flushed, as the queue pair had already failed",
    7: "the answer was of an unexpected kind",
    8: "the card refused access to the local buffer",
    REMOTE_INVALID_REQUEST: "the other end rejected the request as invalid",
    10: "the other end refused access to its buffer",
    11: "the other end could not carry out the request",
    RETRIES_EXCEEDED: "the other end never answered",
    13: "the other end had no buffer ready to receive",
    16: "the other end aborted the request",
    19: "the card hit a fatal error",
    20: "the answer did not come in time",
    21: "the card reported a general error",
}


def failure(code: str, seen: str, wanted: str, fix: str, severity: str = ERROR) -> Refusal:
    return Refusal(Finding(code, THIS_PORT, seen, wanted, fix, severity))


class NoAnswer(Refusal):
    """The other end of the connection could not be reached."""


class Incomplete(Exception):
    """A work request that ended in an error status, or with None that did not end. The cause depends on the path."""

    def __init__(self, status: Optional[int], words: str) -> None:
        super().__init__(words)
        self.status = status

    @property
    def unanswered(self) -> bool:
        return self.status in (None, RETRIES_EXCEEDED)


def bad_status(status: int, vendor_error: int) -> Incomplete:
    vendor = f", vendor error {vendor_error:#x}" if vendor_error else ""
    words = _STATUS_WORDS.get(status, "the card reported an unusual error")
    return Incomplete(status, f"ended with status {status}{vendor}: {words}")


def transfer_failed(what: str, error: Incomplete) -> Refusal:
    # The probe set up both ends to allow the request, so something between it and the card changed the set-up.
    if error.status == REMOTE_INVALID_REQUEST:
        return failure("userspace-mismatch", f"{what} {error}", "status 0", ONE_RELEASE)
    refusal = failure("probe-failed", f"{what} {error}", "status 0", READ_KERNEL_LOG)
    return NoAnswer(refusal.finding) if error.unanswered else refusal


def call_failed(function: str, number: int) -> Refusal:
    seen = f"{function} failed: {os.strerror(number)}"
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    pins_memory = function.startswith(("ibv_reg_mr", "ibv_create_cq", "ibv_create_qp", "rdma_create_qp"))
    if pins_memory and number in (errno.ENOMEM, errno.EPERM) and limit != resource.RLIM_INFINITY and os.geteuid():
        fix = (
            "set '* - memlock unlimited' in a file in /etc/security/limits.d, and LimitMEMLOCK=infinity for "
            "services such as slurmd"
        )
        seen = f"{seen}, under a memlock limit of {limit // 1024} KiB"
        return Refusal(Finding("memlock-low", WHOLE_HOST, seen, "unlimited", fix))
    if function == "ibv_open_device" and number in (errno.EACCES, errno.EPERM):
        return failure("device-permission", seen, "the device opens", ALLOW_DEVICE)
    return failure("probe-failed", seen, "the call succeeds", READ_KERNEL_LOG)
