"""A connection into the root directory that `ansible_host` names, like community.general.chroot."""

import shlex
import subprocess
from pathlib import Path

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = r"""
name: chroot
short_description: Run tasks in a chroot
description: Every command and file goes through chroot, so no task reaches the machine that runs the tests.
author: The Linkup developers
extends_documentation_fragment: [connection_pipelining]
"""


class Connection(ConnectionBase):
    transport = "chroot"
    has_pipelining = True
    # Or Ansible would look for sudo in the root.
    default_user = "root"

    def _connect(self):
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        done = self._run(cmd, in_data or b"", check=False)
        return done.returncode, done.stdout, done.stderr

    def put_file(self, in_path, out_path):
        self._run(f"cat > {shlex.quote(out_path)}", Path(in_path).read_bytes(), check=True)

    def fetch_file(self, in_path, out_path):
        Path(out_path).write_bytes(self._run(f"cat {shlex.quote(in_path)}", b"", check=True).stdout)

    def close(self):
        self._connected = False

    def _run(self, command, stdin, *, check):
        chroot = ["chroot", self._play_context.remote_addr, "/bin/sh", "-c", command]
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}
        return subprocess.run(chroot, input=stdin, capture_output=True, env=environment, check=check)
