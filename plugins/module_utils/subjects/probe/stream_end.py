"""One port's part in the fabric test. It runs in a child, which takes orders for as long as the test lasts.

The stream runs in the background between two orders. So all ports can stream at once although Ansible reaches only
a few hosts at a time, and no clocks need agree.
"""

import collections
import os
import select
import statistics
import threading
import time
from ctypes import addressof
from typing import Any, Deque, Dict, List, Optional, Tuple

from ...base.finding import Refusal
from . import abi
from .adapter import Adapter, Region, Window
from .addressing import INFINIBAND, Address, choose_pkey
from .children import Parent
from .failures import Incomplete
from .loopback import open_adapter
from .queue_pair import QueuePair, work_request
from .streaming import CHAIN, CHAINS, MESSAGE, run_near
from .targets import Target

# One queue pair may not fill a 400 Gb/s card.
_QUEUE_PAIRS = 2
_SMALLEST_MESSAGE = 1024
# Messages grow until a chain takes this long, so that a slow link too completes many chains in one measurement.
_CHAIN_SECONDS = 0.05
_SECONDS_BETWEEN_SAMPLES = 0.01
_PINGS = 9


class _Chain:
    """Requests that are posted with one call. Only the last one signals."""

    def __init__(self, opcode: int, near: Region, far: Window, size: int) -> None:
        self.piece = abi.Sge(near.address, size, near.local_key)
        self._requests = [work_request(opcode, self.piece, far) for _ in range(CHAIN)]
        for request, following in zip(self._requests, self._requests[1:]):
            request.next, request.send_flags = addressof(following), 0

    def post(self, queue: QueuePair) -> int:
        queue.post(self._requests[0])
        return int(CHAIN * self.piece.length)


class _Stream(threading.Thread):
    """WRITEs until it is stopped. What is under way by then completes by itself."""

    def __init__(self, queues: List[QueuePair], chain: _Chain, timeout: float) -> None:
        super().__init__(daemon=True)
        self._queues = {queue.event_file: queue for queue in queues}
        self._chain, self._timeout = chain, timeout
        self._under_way: Dict[int, Deque[Tuple[int, float]]] = {file: collections.deque() for file in self._queues}
        self._samples = [(time.monotonic(), 0)]
        self._failure: Optional[str] = None
        self.is_stopped = False

    def gbps(self, seconds: float) -> float:
        """Over the last `seconds`. Raises Incomplete if the stream has failed."""
        time.sleep(max(self._samples[0][0] + seconds - time.monotonic(), 0))
        asked = time.monotonic()
        # Up to a completion from after the question, so that a stream which has stalled cannot show its old speed.
        while self._samples[-1][0] < asked and self.is_alive():
            time.sleep(_SECONDS_BETWEEN_SAMPLES)
        if not self.is_alive():
            raise Incomplete(None, self._failure or "stopped")
        end, total = self._samples[-1]
        start, earlier = next((each for each in reversed(self._samples) if each[0] <= end - seconds), self._samples[0])
        return (total - earlier) * 8 / (end - start) / 1e9

    def run(self) -> None:
        try:
            self._write()
        except Incomplete as error:
            self._failure = str(error)
        except Refusal as refusal:
            self._failure = refusal.finding.seen

    def _write(self) -> None:
        events, moved = select.poll(), 0
        for file, queue in self._queues.items():
            events.register(file, select.POLLIN)
            queue.ask_for_event()
            self._fill(file)
        while not self.is_stopped:
            ready = events.poll(self._timeout * 1000)
            if not ready:
                raise Incomplete(None, f"did not complete in {self._timeout:g} s")
            for file, _ in ready:
                moved += sum(self._completed(file) for _ in range(self._queues[file].take_event()))
                self._fill(file)
            now = time.monotonic()
            if moved > self._samples[-1][1] and now - self._samples[-1][0] >= _SECONDS_BETWEEN_SAMPLES:
                self._samples.append((now, moved))

    def _fill(self, file: int) -> None:
        while len(self._under_way[file]) < CHAINS:
            posted = time.monotonic()
            self._under_way[file].append((self._chain.post(self._queues[file]), posted))

    def _completed(self, file: int) -> int:
        size, posted = self._under_way[file].popleft()
        piece = self._chain.piece
        if time.monotonic() - posted < _CHAIN_SECONDS * CHAINS and size == CHAIN * piece.length:
            piece.length = min(2 * piece.length, MESSAGE)
        return size


class _End:
    """Each method is an order, and returns its answer."""

    def __init__(self, adapter: Adapter, timeout: float) -> None:
        self._adapter, self._timeout = adapter, timeout
        self._source, self._sink = Region(adapter, MESSAGE, relaxed=True), Region(adapter, MESSAGE, relaxed=True)
        self._source.memory[:] = os.urandom(MESSAGE)
        self._spare: List[QueuePair] = []
        self._queues: List[QueuePair] = []
        self._far = Window(0, 0)
        self._stream: Optional[_Stream] = None
        self._failure: Optional[str] = None

    def offer(self) -> Dict[str, Any]:
        """What the next partner needs. A queue pair serves one partner only."""
        self._spare = self._spare or [QueuePair(self._adapter) for _ in range(_QUEUE_PAIRS)]
        numbers = [(queue.number, queue.sequence) for queue in self._spare]
        return {"end": {"address": self._adapter.address, "queue_pairs": numbers, "window": self._sink.window}}

    def obey(self, step: str, order: Dict[str, Any]) -> Dict[str, Any]:
        """A failure may lie with the partner, so it ends only this round."""
        answer: Dict[str, Any] = {}
        try:
            if step == "connect":
                self._connect(order["other"], order["partition"])
            elif self._failure or not self._queues:
                self._failure = self._failure or "the port was not connected"
            elif step == "ping":
                answer["latency_us"] = self._ping()
            elif step == "start":
                chain = _Chain(abi.IBV_WR_RDMA_WRITE, self._source, self._far, _SMALLEST_MESSAGE)
                self._stream = _Stream(self._queues, chain, self._timeout)
                self._stream.start()
            elif self._stream:
                answer["gbps"] = self._stream.gbps(order["seconds"])
        except Incomplete as error:
            self._failure = f"a transfer {error}"
        except Refusal as refusal:
            self._failure = refusal.finding.seen
        return {**answer, **self.offer(), "failure": self._failure}

    def _connect(self, other: Optional[Dict[str, Any]], partition: int) -> None:
        if self._stream:
            self._stream.is_stopped = True
        self._stream, self._queues, self._failure = None, [], None
        if other is None:
            return
        self._queues, self._spare, self._far = self._spare, [], Window(**other["window"])
        adapter = self._adapter
        index = choose_pkey(adapter.pkeys(), partition)[0] if adapter.address.transport == INFINIBAND else 0
        for queue, (number, sequence) in zip(self._queues, other["queue_pairs"]):
            queue.connect(Address(**other["address"]), number, sequence, index)

    def _ping(self) -> float:
        """The round trip of a small READ. The card takes a chain of them one by one, so Python hardly counts."""
        chain, times = _Chain(abi.IBV_WR_RDMA_READ, self._source, self._far, 8), []
        deadline = time.monotonic() + self._timeout
        for _ in range(_PINGS):
            started = time.monotonic()
            chain.post(self._queues[0])
            while not self._queues[0].poll():
                if time.monotonic() > deadline:
                    raise Incomplete(None, f"did not complete in {self._timeout:g} s")
            times.append(time.monotonic() - started)
            if sum(times) > self._timeout / 4:
                break
        return statistics.median(times) / CHAIN * 1e6


def take_orders(target: Target, timeout: float, parent: Parent) -> None:
    run_near(target.numa_node)
    end = _End(open_adapter(target, parent), timeout)
    parent.values = end.offer()
    while True:
        step, order = parent.pause()
        parent.values = end.obey(step, order)
