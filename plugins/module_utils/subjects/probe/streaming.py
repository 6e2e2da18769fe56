"""Keeps a port as busy as it can be with WRITEs, in so few calls that Python is never the limit.

Both ends of the connection write at once, since one queue pair may not fill a 400 Gb/s card. Half of each send queue is
one chain, posted with one call, of which only the last request signals. While the card works through one chain the
other waits behind it, and the probe sleeps on the completion channels. At 400 Gb/s that leaves 1.3 ms for four calls.
"""

import os
import select
import time
from ctypes import addressof
from typing import Any, Dict, Optional, Sequence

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


class Lane:
    """One queue pair's WRITEs. Each lane has its own sink, so that one cannot cover for the other."""

    def __init__(self, queue: QueuePair, source: Region) -> None:
        self.queue = queue
        self.sink = Region(queue.adapter, MESSAGE, relaxed=True)
        self.chains_under_way = 0
        self._piece = abi.Sge(source.address, MESSAGE, source.local_key)
        self._chain = [work_request(abi.IBV_WR_RDMA_WRITE, self._piece, self.sink.window) for _ in range(CHAIN)]
        for request, following in zip(self._chain, self._chain[1:]):
            request.next, request.send_flags = addressof(following), 0
        queue.ask_for_event()

    def fill(self) -> None:
        while self.chains_under_way < CHAINS:
            self.queue.adapter.verbs.note(_WHAT)
            self.queue.post(self._chain[0])
            self.chains_under_way += 1

    def collect(self) -> int:
        """The bytes that have arrived since the last time. Only for when the queue pair has an event."""
        completed = self.queue.take_event()
        self.chains_under_way -= completed
        return completed * CHAIN * MESSAGE


class Stream:
    def __init__(self, queues: Sequence[QueuePair], timeout: float) -> None:
        self._timeout = timeout
        self._source = Region(queues[0].adapter, MESSAGE, relaxed=True)
        self._lanes = {queue.event_file: Lane(queue, self._source) for queue in queues}
        self._events = select.poll()
        for event_file in self._lanes:
            self._events.register(event_file, select.POLLIN)

    def measure(self, seconds: float) -> Dict[str, Any]:
        moved, spent = 0, 0.0
        while spent < seconds:
            payload = self._source.memory[:] = os.urandom(MESSAGE)
            started = time.monotonic()
            try:
                moved += self._burst(started + min(seconds - spent, BURST_SECONDS))
            except Incomplete as error:
                raise transfer_failed(_WHAT, error) from None
            spent += time.monotonic() - started
            for lane in self._lanes.values():
                compare(_WHAT, payload, lane.sink.memory[:])
        return {"bandwidth_gbps": round(moved * 8 / spent / 1e9, 3), "bytes_moved": moved, "seconds": round(spent, 3)}

    def _burst(self, end: float) -> int:
        moved = 0
        for lane in self._lanes.values():
            lane.fill()
        while any(lane.chains_under_way for lane in self._lanes.values()):
            events = self._events.poll(self._timeout * 1000)
            if not events:
                raise Incomplete(None, f"did not complete in {self._timeout:g} s")
            for event_file, _ in events:
                lane = self._lanes[event_file]
                moved += lane.collect()
                if time.monotonic() < end:
                    lane.fill()
        return moved
