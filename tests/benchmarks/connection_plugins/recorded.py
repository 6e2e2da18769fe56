"""A connection that answers each module with what a sandbox once answered, under a GUID of that host's own."""

import os
import re
from pathlib import Path

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = r"""
name: recorded
short_description: Replay recorded module results
description: Stands in for hosts when only the controller is measured.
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
        answer = Path(os.environ["RECORDED_ANSWERS"], f"{module}.json").read_text()
        number = int(self._play_context.remote_addr.removeprefix("node"))
        return 0, answer.replace("0x0002c9030000", f"0x0002c903{number:04x}").encode(), b""

    def put_file(self, in_path, out_path):
        raise NotImplementedError("a converged run copies no file")

    fetch_file = put_file

    def close(self):
        self._connected = False
