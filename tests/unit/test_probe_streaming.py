"""The pace of the stream, on queue pairs that finish one chain each time they are asked."""

import os
from unittest.mock import Mock

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe import streaming


class Queue:
    def __init__(self, event_file):
        self.event_file, self.adapter, self.ask_for_event = event_file, Mock(), Mock()
        self.under_way, self.under_way_at_each_post = 0, []

    def post(self, _chain):
        self.under_way_at_each_post.append(self.under_way)
        self.under_way += 1

    def take_event(self):
        self.under_way -= 1
        return 1


def test_no_send_queue_runs_dry_within_a_burst(monkeypatch):
    region = Mock(memory=bytearray(streaming.MESSAGE), address=0, local_key=0, window=(0, 0))
    monkeypatch.setattr(streaming, "Region", Mock(return_value=region))
    with open(os.devnull) as near, open(os.devnull) as far:
        queues = [Queue(near.fileno()), Queue(far.fileno())]
        # Each chain that is done takes an eighth of a second.
        clock = Mock(monotonic=lambda: sum(len(each.under_way_at_each_post) - each.under_way for each in queues) / 8)
        monkeypatch.setattr(streaming, "time", clock)
        result = streaming.Stream(queues, timeout=1).measure(seconds=0.8)
    assert [queue.under_way_at_each_post for queue in queues] == [[0, 1, 1, 1, 1]] * 2
    assert result == {"bandwidth_gbps": 4.295, "bytes_moved": 640 * 2**20, "seconds": 1.25}
