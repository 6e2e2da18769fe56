"""A fabric with many switches on ibsim, with no hosts, under the real opensm and infiniband-diags. Needs no root."""

import glob
import os
import signal
import subprocess

from .rack import wait_until

_SETTINGS = "log_file opensm.log\nforce_log_flush TRUE\ndump_files_dir .\nfsync_high_avail_files FALSE\n"
_DIES_WITH_US = ["setpriv", "--pdeathsig", "KILL"]


class LargeFabric:
    """`topology` is in ibnetdiscover's format. Every program runs on the adapter with the id `viewpoint`."""

    def __init__(self, folder, topology, viewpoint):
        self._folder, self._opensm, self.log = folder, None, folder / "opensm.log"
        # Naming the simulated port keeps opensm off any real card.
        self._guid = int(viewpoint[2:], 16) + 1
        (folder / "fabric.net").write_text(topology)
        self._environment = {
            "PATH": f"{os.defpath}:/usr/sbin",
            "IBSIM_SOCKNAME": f"linkup-{os.urandom(8).hex()}",
            "SIM_HOST": viewpoint,
            "OSM_CACHE_DIR": str(folder),
            "OSM_TMP_DIR": str(folder),
        }
        command = [*_DIES_WITH_US, "ibsim", "-s", "-N", "16384", "-S", "1024", "-P", "65536", "fabric.net"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._ibsim = subprocess.Popen(command, cwd=folder, env=self._environment, bufsize=0, **pipes)
        self._read_to_prompt()
        self.console("")  # the first prompt comes before its sockets exist

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in filter(None, (self._opensm, self._ibsim)):
            process.kill()
            process.communicate()

    def console(self, *commands):
        for command in commands:
            self._ibsim.stdin.write(f"{command}\n".encode())
            self._read_to_prompt()

    def run(self, *argv):
        """The output, with the errors where the tool printed them."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
        return subprocess.run(self._client(*argv), cwd=self._folder, env=self._environment, text=True, **pipes).stdout

    def sweep(self, options="", timeout=60, tries=3):
        """Starts opensm with these lines of opensm.conf, or has it sweep again. Returns once the subnet is up."""
        before, failures = self._count("SUBNET UP"), self._count("Errors during init")
        if self._opensm:
            self._opensm.send_signal(signal.SIGHUP)
        else:
            settings = f"guid {self._guid:#x}\nsweep_interval 0\nsweep_on_trap FALSE\n{_SETTINGS}{options}"
            (self._folder / "opensm.conf").write_text(settings)
            silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            command = self._client("opensm", "--config", "opensm.conf")
            self._opensm = subprocess.Popen(command, cwd=self._folder, env=self._environment, **silent)
        wait_until(lambda: self._count("SUBNET UP") > before or self._count("Errors during init") > failures, timeout)
        if self._count("SUBNET UP") == before:
            # The first sweep after a host has moved fails, and no timer starts the next.
            assert tries > 1, self.log.read_text()[-2000:]
            self.sweep(timeout=timeout, tries=tries - 1)

    def _count(self, words):
        return self.log.read_text().count(words) if self.log.exists() else 0

    def _client(self, *argv):
        return [*_DIES_WITH_US, "env", f"LD_PRELOAD={glob.glob('/usr/lib/*/umad2sim/libumad2sim.so')[0]}", *argv]

    def _read_to_prompt(self):
        output = b""
        while not output.endswith(b"sim> "):
            if not (more := self._ibsim.stdout.read(65536)):
                raise RuntimeError(f"ibsim ended: {output.decode()[-500:]}")
            output += more
