"""Runs service units from their files, as systemd would. It restarts nothing by itself, and knows no ordering."""

import contextlib
import os
import re
import shlex
import signal
import time

from . import PATH, files_in, last, read, read_settings, write

FOLDERS = ["/etc/systemd/system", "/run/systemd/system", "/usr/lib/systemd/system"]
STARTED = "/run/systemd/units"
JOURNAL = "/run/systemd/journal.log"
MARK = "LAB_UNIT"  # in the environment, where systemd would use a control group


class Unit:
    def __init__(self, name):
        self.name = name if name.endswith((".service", ".target", ".path")) else f"{name}.service"
        self.instance = self.name.partition("@")[2].removesuffix(".service")
        names = list(dict.fromkeys([self.name, re.sub("@.*", "@.service", self.name)]))
        paths = (f"{folder}/{name}" for name in names for folder in FOLDERS)
        self.path = next(filter(os.path.lexists, paths), None)
        self.masked = self.path is not None and os.path.realpath(self.path) == "/dev/null"
        self.drop_ins = files_in([f"{folder}/{name}.d" for name in names for folder in FOLDERS], ".conf")
        self.settings = read_settings([self.path, *self.drop_ins]) if self.path else {}

    def processes(self):
        found = []
        for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
                found += [pid] * (f"{MARK}={self.name}".encode() in file.read().split(b"\0"))
        return found

    def is_active(self):
        remains = last(self.settings, "Service.RemainAfterExit") in ("yes", "on", "true")
        return os.path.exists(f"{STARTED}/{self.name}") and (remains or bool(self.processes()))

    def links(self):
        """Those that enable it."""
        targets = " ".join(self.settings.get("Install.WantedBy", [])).split()
        return [f"{FOLDERS[0]}/{target}.wants/{self.name}" for target in targets]

    def start(self):
        """Return whether it went well, which it also did when a condition skipped the unit."""
        if self.is_active() or not all(map(os.path.exists, self.settings.get("Unit.ConditionPathExists", []))):
            return True
        if not self.execute("ExecCondition"):
            return True
        waits = last(self.settings, "Service.Type") in ("oneshot", "forking")
        if not (self.execute("ExecStartPre") and self.execute("ExecStart", waits) and self.execute("ExecStartPost")):
            return False
        write(f"{STARTED}/{self.name}", "")
        for name in " ".join(self.settings.get("Unit.Wants", [])).split():
            Unit(name).start()
        return True

    def stop(self):
        for part in self.parts():
            part.stop()
        if self.is_active():
            self.execute("ExecStop")
        self.kill(signal.SIGTERM)
        deadline = time.monotonic() + 20
        while self.processes():
            time.sleep(0.02)
            if time.monotonic() > deadline:
                self.kill(signal.SIGKILL)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{STARTED}/{self.name}")

    def parts(self):
        return [unit for unit in started() if self.name in unit.settings.get("Unit.PartOf", [])]

    def kill(self, number, only_main=False):
        for pid in self.processes()[: 1 if only_main else None]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def execute(self, key, wait=True):
        import subprocess

        for line in self.settings.get(f"Service.{key}", []):
            environment = self._environment()
            with open(JOURNAL, "a") as journal:
                process = subprocess.Popen(
                    self._words(line.lstrip("-+"), environment),
                    env=environment,
                    cwd="/",
                    stdin=subprocess.DEVNULL,
                    stdout=journal,
                    stderr=journal,
                    start_new_session=True,
                )
            if wait and process.wait() and not line.startswith("-"):
                return False
        return True

    def _environment(self):
        assignments = shlex.split(self._expand(" ".join(self.settings.get("Service.Environment", []))))
        for path in self.settings.get("Service.EnvironmentFile", []):
            assignments += shlex.split(read(self._expand(path.lstrip("-"))), comments=True)
        main = {"MAINPID": " ".join(map(str, self.processes()[:1]))}
        return {"PATH": PATH, **main, **dict(each.partition("=")[::2] for each in assignments), MARK: self.name}

    def _words(self, line, environment):
        words = []
        for word in shlex.split(self._expand(line)):
            if re.fullmatch(r"\$\w+", word):
                words += environment.get(word[1:], "").split()
            else:
                filled = re.sub(r"\$\{(\w+)\}|\$\$", lambda at: environment.get(at[1], "") if at[1] else "$", word)
                words.append(filled.replace("\\\\", "\\"))
        return words

    def _expand(self, text):
        return re.sub("%[iI%]", lambda at: "%" if at[0] == "%%" else self.instance, text)


def started():
    return [Unit(os.path.basename(path)) for path in files_in([STARTED], ".service")]
