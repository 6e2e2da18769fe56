"""A connection that answers each module from a file."""

import os
import re
from pathlib import Path

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = r"""
name: recorded
short_description: Replay recorded module results
description: Replaces the hosts when only the controller is measured.
author: The Linkup developers
extends_documentation_fragment: [connection_pipelining]
"""


class Connection(ConnectionBase):
    transport = "recorded"
    has_pipelining = True

    def _connect(self):
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        module = re.search(rb"plugins\.modules\.(\w+)", in_data).group(1).decode()
        answer = Path(os.environ["RECORDED_ANSWERS"], f"{self._play_context.remote_addr}.{module}.json")
        return 0, answer.read_bytes(), b""

    def put_file(self, in_path, out_path):
        raise NotImplementedError("a converged run copies no file")

    fetch_file = put_file

    def close(self):
        self._connected = False
