"""A running guest, as tests use it: commands and files over ssh."""

import contextlib
import io
import shlex
import subprocess
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from .host import LabError
from .machine import Machine


class Guest:
    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.machine = Machine(folder)
        self._ssh_config = folder / "ssh_config"

    def connect(self, system: Path) -> None:
        """Record how to reach the machine, which has just been started, and wait until it answers."""
        self.machine.wait_until_running()
        folder, port = self.machine.folder, self.machine.ssh_port()
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(system / 'host_key.pub').read_text()}")
        (folder / "key").symlink_to(system / "key")
        # The cipher and the key exchange are those that cost an emulated processor least.
        self._ssh_config.write_text(
            f"""HostName 127.0.0.1
Port {port}
IdentityFile "{folder}/key"
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile "{folder}/known_hosts"
StrictHostKeyChecking yes
UpdateHostKeys no
BatchMode yes
Ciphers chacha20-poly1305@openssh.com
KexAlgorithms curve25519-sha256
ControlMaster auto
ControlPath "{folder}/ssh-%r"
ControlPersist 600
ServerAliveInterval 15
ServerAliveCountMax 8
LogLevel ERROR
"""
        )
        self._wait_for("true")

    def connection_variables(self) -> dict[str, object]:
        """All that Ansible needs to reach this guest, whatever its configuration file says."""
        return {
            "ansible_host": "127.0.0.1",
            "ansible_port": self.machine.ssh_port(),
            "ansible_user": "root",
            "ansible_ssh_private_key_file": str(self.machine.folder / "key"),
            "ansible_ssh_args": shlex.join(["-F", str(self._ssh_config)]),
            "ansible_ssh_timeout": 60,
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def ssh_command(self, user: str = "root") -> list[str]:
        return ["ssh", "-F", str(self._ssh_config), f"{user}@{self.name}"]

    def run(
        self, command: str, *, user: str = "root", stdin: str = "", check: bool = True, timeout: float = 600
    ) -> subprocess.CompletedProcess[str]:
        """Run a shell command as root, or as the ordinary user `tester`."""
        done = subprocess.run(
            [*self.ssh_command(user), command], input=stdin, capture_output=True, text=True, timeout=timeout
        )
        if check and done.returncode:
            raise LabError(f"{self.name}: `{command}` exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    @contextlib.contextmanager
    def broken(self, harm: str, repair: str) -> Iterator[None]:
        """Run the first command on the way in, and the second on the way out."""
        self.run(harm)
        try:
            yield
        finally:
            self.run(repair)

    def write(self, path: str, text: str) -> None:
        self.run(f"mkdir -p {shlex.quote(str(Path(path).parent))} && cat > {shlex.quote(path)}", stdin=text)

    def copy(self, source: Path, destination: str) -> None:
        """Copy a file or a folder in, so that it has the path `destination`."""
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.add(source.resolve(), destination.lstrip("/"))
        unpack = [*self.ssh_command(), "tar -x -C / --no-same-owner --warning=no-timestamp"]
        subprocess.run(unpack, input=archive.getvalue(), check=True)

    def reboot(self) -> None:
        boot_id = "/proc/sys/kernel/random/boot_id"
        before = self.run(f"cat {boot_id}").stdout.strip()
        self.run("systemctl reboot", check=False)
        self._wait_for(f"! grep -q {before} {boot_id}")

    def disconnect(self) -> None:
        """End the ssh connections that are kept open between commands."""
        for control in self.machine.folder.glob("ssh-*"):
            subprocess.run(["ssh", "-F", "none", "-S", control, "-O", "exit", self.name], capture_output=True)

    def stop(self) -> None:
        self.disconnect()
        self.machine.stop()

    def _wait_for(self, command: str) -> None:
        deadline = time.monotonic() + 600
        while self.machine.pid() and time.monotonic() < deadline:
            with contextlib.suppress(subprocess.TimeoutExpired):
                if self.run(command, check=False, timeout=20).returncode == 0:
                    return
            time.sleep(1)
        console = (self.machine.folder / "console.log").read_text(errors="replace")
        raise LabError(f"{self.name} does not answer over ssh. Its console ends with:\n{console[-2000:]}")
