"""Keeps a port as busy as it can be with WRITEs, in so few calls that Python is never the limit.

Half the send queue is one chain, posted with one call, of which only the last request signals. While the card works
through one chain the other waits behind it, and the probe sleeps on the completion channel. At 400 Gb/s that leaves
1.3 ms to make four calls.
"""

import os
import select
import time
from ctypes import addressof
from typing import Any, Dict, Optional

from . import abi
from .adapter import Region
from .failures import Incomplete, transfer_failed
from .queue_pair import SEND_DEPTH, QueuePair, work_request
from .transfers import compare

MESSAGE = 1024 * 1024
CHAINS = 2
CHAIN = SEND_DEPTH // CHAINS
# After each burst the bytes are compared, and new ones chosen.
BURST_SECONDS = 2

_WHAT = "WRITE of 1 MiB"


def run_near(node: Optional[int]) -> Optional[int]:
    """Moves to the card's NUMA node, so that memory is taken from there too. None if the job has no CPU on it."""
    allowed = os.sched_getaffinity(0)
    near = {cpu for cpu in allowed if os.path.exists(f"/sys/devices/system/node/node{node}/cpu{cpu}")}
    if not near:
        return None
    os.sched_setaffinity(0, near)
    return node


class Stream:
    def __init__(self, queue: QueuePair, patience: float) -> None:
        self._queue, self._patience = queue, patience
        self._source, self._sink = (Region(queue.adapter, MESSAGE, relaxed=True) for _ in range(2))
        self._piece = abi.Sge(self._source.address, MESSAGE, self._source.local_key)
        self._chain = [work_request(abi.IBV_WR_RDMA_WRITE, self._piece, self._sink.window) for _ in range(CHAIN)]
        for request, following in zip(self._chain, self._chain[1:]):
            request.next, request.send_flags = addressof(following), 0
        self._events = select.poll()
        self._events.register(queue.event_file, select.POLLIN)
        queue.ask_for_event()

    def measure(self, seconds: float) -> Dict[str, Any]:
        moved, spent = 0, 0.0
        while not moved or spent < seconds:
            payload = self._source.memory[:] = os.urandom(MESSAGE)
            started = time.monotonic()
            try:
                moved += self._burst(started + min(seconds - spent, BURST_SECONDS))
            except Incomplete as error:
                raise transfer_failed(_WHAT, error) from None
            spent += time.monotonic() - started
            compare(_WHAT, payload, self._sink.memory[:])
        return {"bandwidth_gbps": round(moved * 8 / spent / 1e9, 3), "bytes_moved": moved, "seconds": round(spent, 3)}

    def _burst(self, end: float) -> int:
        posted, completed = 0, 0
        while True:
            while posted < CHAINS or (posted < completed + CHAINS and time.monotonic() < end):
                self._queue.adapter.verbs.note(_WHAT)
                self._queue.post(self._chain[0])
                posted += 1
            if completed == posted:
                return completed * CHAIN * MESSAGE
            completed += self._wait()

    def _wait(self) -> int:
        if not self._events.poll(self._patience * 1000):
            raise Incomplete(None, f"did not complete in {self._patience:g} s")
        return self._queue.take_event()
