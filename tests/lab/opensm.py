"""A real opensm on a simulated fabric with no hosts, to see which keys it makes of a partitions.conf. Needs no root."""

import glob
import os
import re
import signal
import subprocess

from .fabric import Fabric, node_name
from .rack import wait_until

PROGRAM = "/usr/sbin/opensm"
MANAGER = 0x02FEEDFACE000001
# Naming the simulated port keeps opensm off any real card.
SETTINGS = f"""
guid {MANAGER:#x}
partition_config_file partitions.conf
log_file opensm.log
log_flags 0x03
force_log_flush TRUE
dump_files_dir .
fsync_high_avail_files FALSE
sweep_interval 0
sweep_on_trap FALSE
"""


class SimulatedSubnet:
    """Has a port for each of `guids`, and one for the manager. `options` are further lines of opensm.conf."""

    def __init__(self, folder, guids, options=""):
        self._folder, self._guids, self._opensm = folder, [MANAGER, *guids], None
        (folder / "opensm.conf").write_text(options + SETTINGS)
        self._fabric = Fabric(folder, self._guids, lambda *_: None)
        for guid in self._guids:
            self._fabric.link(guid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._opensm:
            self._opensm.kill()
            self._opensm.wait()
        self._fabric.stop()

    def program(self, partitions):
        """Starts opensm with this file, or reloads it. Gives each port's keys in table order, and the errors logged."""
        (self._folder / "partitions.conf").write_bytes(partitions.encode())
        log = self._folder / "opensm.log"
        log.write_text("")
        if self._opensm:
            self._opensm.send_signal(signal.SIGHUP)
        else:
            self._start()
        wait_until(lambda: "SUBNET UP" in log.read_text() or self._opensm.poll() is not None, 120)
        assert self._opensm.poll() is None, log.read_text()
        keys = {guid: [key for key in self._fabric.read(guid).pkeys if key & 0x7FFF] for guid in self._guids}
        return keys, re.findall(" 0x01 -> (.*)", log.read_text())

    def _start(self):
        environment = {
            "PATH": os.defpath,
            "IBSIM_SOCKNAME": self._fabric.server,
            "SIM_HOST": node_name(MANAGER),
            "OSM_CACHE_DIR": str(self._folder),
            "OSM_TMP_DIR": str(self._folder),
        }
        preload = f"LD_PRELOAD={glob.glob('/usr/lib/*/umad2sim/libumad2sim.so')[0]}"
        command = ["setpriv", "--pdeathsig", "KILL", "env", preload, PROGRAM, "--config", "opensm.conf"]
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self._opensm = subprocess.Popen(command, cwd=self._folder, env=environment, **silent)
