"""A user's folder and shell on the controller, in which only the sandboxes of one rack can be reached."""

import os
import re
import subprocess
import sys
from pathlib import Path

PLACEHOLDER = re.compile(r"\b(INV|HOSTS|DIR|PATTERN)\b")


def on_sandboxes(inventory, most=3):
    """An example inventory with the names of sandboxes: no domain, and ranges that end at `most`."""
    return re.sub(r"\[01:\d+\]", f"[01:{most:02}]", inventory.replace(".example", ""))


class Site:
    """The way to the hosts is in the environment, so inventories and commands stay as the manual has them."""

    def __init__(self, rack):
        self.rack, self.folder = rack, rack.folder / "user"
        ssh_config = rack.folder / "only_sandboxes"
        sandboxes = " ".join(f"!{name}" for name in rack.hosts)
        ssh_config.write_text(f"{rack.ssh_config.read_text()}Host * {sandboxes}\n  ProxyCommand false\n")
        self.folder.mkdir()
        self._environment = rack.environment | {
            "ANSIBLE_SSH_COMMON_ARGS": f"-F {ssh_config}",
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "XDG_CACHE_HOME": str(rack.folder / "cache"),
        }

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def read(self, name):
        return (self.folder / name).read_text()

    def run(self, line, status=0, **placeholders):
        """Gives the standard output of a shell line, which must end with `status`."""
        line = PLACEHOLDER.sub(lambda word: placeholders[word[0]], line)
        run = subprocess.run(
            line,
            shell=True,
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert run.returncode == status, f"{line}\n{run.stdout}{run.stderr}"
        return run.stdout

    def files_of_hosts(self):
        return {host.name: host.changes() for host in self.rack}


def results(printed):
    """The last column of a report's table, by host, with a word for each row. The kind of proof is left out."""
    found = {}
    cells = 5 if re.search("^Host +Port +Name ", printed, re.MULTILINE) else 4
    row = rf"^(\S+) +(?:mlx\d_\d/\d|\d+ ports|\d+ of \d+|host) +(?:\S+ +){{{cells}}}(\S.*)$"
    for host, result in re.findall(row, printed, re.MULTILINE):
        found.setdefault(host, []).append(re.sub(r" \((fabric|loopback)\)", "", result))
    return found


def changed_hosts(printed):
    """From the recap of a play."""
    return re.findall(r"^(\S+) +: ok=\d+ +changed=[1-9]", printed, re.MULTILINE)
