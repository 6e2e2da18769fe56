"""The quick level: every kind of transfer at sizes around the MTU, with every byte compared."""

import mmap
import os
from typing import Any, Callable, Dict, NamedTuple, Optional

from ...base.finding import Refusal
from . import abi
from .adapter import Region, Window
from .failures import Incomplete, failure
from .queue_pair import QueuePair, work_request

# Three buffers of this size are pinned, so the old default memlock limit of 64 KiB fails here as it does in a job.
LARGEST = 64 * 1024

_OPCODES = {
    "WRITE": abi.IBV_WR_RDMA_WRITE,
    "SEND": abi.IBV_WR_SEND,
    "READ": abi.IBV_WR_RDMA_READ,
    "ATOMIC": abi.IBV_WR_ATOMIC_CMP_AND_SWP,
}
_INVERTED = bytes(range(255, -1, -1))


class Link(NamedTuple):
    """A connection whose other end has its receives posted. The last two are that end's, if it is ours too."""

    queue: QueuePair
    far: Window
    mtu: int
    has_atomics: bool
    far_memory: Optional[mmap.mmap] = None
    far_queue: Optional[QueuePair] = None


# Given the transfer in words, its size and how it ended.
Explain = Callable[[str, int, Incomplete], Refusal]


def compare(what: str, wanted: bytes, found: bytes) -> None:
    if found == wanted:
        return
    wrong = [offset for offset in range(len(wanted)) if wanted[offset] != found[offset]]
    first = wrong[0]
    raise failure(
        "data-corrupted",
        f"{what} reported success, but {len(wrong)} of its bytes came wrong; "
        f"byte {first} is {found[first]:#04x} for {wanted[first]:#04x}",
        "every byte as it was sent",
        "take the host out of service; look for PCIe and memory errors in dmesg, then reseat or replace the card",
    )


class Transfers:
    """What was sent to the other end is fetched again with READ.

    A SEND is in the buffer only once the other end has polled its completion: mlx5 delivers a short message inside the
    completion entry, and ibv_poll_cq copies it out. An end on another host sends a receipt when it has polled.
    """

    def __init__(self, link: Link, timeout: float, explain: Explain) -> None:
        self._link, self._timeout, self._explain = link, timeout, explain
        self._source = Region(link.queue.adapter, LARGEST)
        self._landing = Region(link.queue.adapter, LARGEST)
        self._last = b"\0"
        if link.far_queue is None:
            self._receipt = Region(link.queue.adapter, 1)
            link.queue.receive_into(self._receipt)

    def verify(self) -> Dict[str, Any]:
        mtu = self._link.mtu
        sizes = [1, 61, mtu, mtu + 1, LARGEST]
        for size in sizes:
            self._there_and_back("WRITE", size)
            self._there_and_back("SEND", size)
        if self._link.has_atomics:
            self._swap()
        return {"operations": [name for name in _OPCODES if name != "ATOMIC" or self._link.has_atomics], "sizes": sizes}

    def _there_and_back(self, operation: str, size: int) -> None:
        # Every byte differs from the one that it replaces, or a transfer that moved nothing could pass.
        payload = self._last[:size].translate(_INVERTED) + os.urandom(max(size - len(self._last), 0))
        self._deliver(operation, payload)
        self._expect_far(operation, payload)
        self._last = payload

    def _swap(self) -> None:
        # Cards disagree about the byte order of an atomic's operands, so both read the same in either direction.
        old, new = b"\x12\x34\x56\x78\x78\x56\x34\x12", b"\x9a\xbc\xde\xf0\xf0\xde\xbc\x9a"
        self._deliver("WRITE", old)
        self._landing.memory[:8] = bytes(8)
        self._run("ATOMIC", self._landing, 8, int.from_bytes(old, "big"), int.from_bytes(new, "big"))
        compare(_words("ATOMIC", 8), old, self._landing.memory[:8])
        self._expect_far("ATOMIC", new)

    def _deliver(self, operation: str, payload: bytes) -> None:
        self._source.memory[: len(payload)] = payload
        self._run(operation, self._source, len(payload))

    def _expect_far(self, operation: str, payload: bytes) -> None:
        size = len(payload)
        self._landing.memory[:size] = payload.translate(_INVERTED)
        # This also waits for the bytes to be placed, which on iWARP a completed WRITE does not promise.
        self._run("READ", self._landing, size)
        if self._link.far_memory is None:
            compare(_words(f"{operation} and READ", size), payload, self._landing.memory[:size])
        else:
            compare(_words(operation, size), payload, self._link.far_memory[:size])
            compare(_words("READ", size), payload, self._landing.memory[:size])

    def _run(self, operation: str, near: Region, size: int, expected: int = 0, swap: int = 0) -> None:
        queue, far_queue = self._link.queue, self._link.far_queue
        piece = abi.Sge(near.address, size, near.local_key)
        request = work_request(_OPCODES[operation], piece, self._link.far)
        if operation == "ATOMIC":
            request.wr.atomic.compare_add, request.wr.atomic.swap = expected, swap
        queue.adapter.verbs.note(_words(operation, size))
        queue.post(request)
        try:
            if operation != "SEND":
                queue.wait(self._timeout)
            elif far_queue:
                queue.wait(self._timeout)
                far_queue.wait(self._timeout)
            else:
                queue.wait(self._timeout, completions=2)
        except Incomplete as error:
            raise self._explain(_words(operation, size), size, error) from None


def _words(operation: str, size: int) -> str:
    return f"{operation} of {size} byte" + "s" * (size != 1)
