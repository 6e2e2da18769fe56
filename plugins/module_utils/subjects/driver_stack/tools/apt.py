"""apt and dpkg."""

import contextlib
import glob
import os
import re
import tempfile
from typing import Collection, Dict, List, Mapping, Optional

from ....base.commands import Output, run
from ....base.files import MANAGED, replace_file
from ....devices.packages import APT_OPTIONS, QUIET_APT, START_NOTHING
from .base import CACHE, UPDATER, PackageTool, Repository, Request, Transaction, Unresolvable, Versions, output_of

# The first pin that matches a package counts, so this one must sort early.
_PINS = "/etc/apt/preferences.d/00-linkup-doca"
# Above 1000, apt goes to this version even from a newer one. At 100, it takes it only if there is no other.
_ALWAYS, _LAST_RESORT = 1001, 100


class Apt(PackageTool):
    REPOSITORY_FILES = ("/etc/apt/sources.list", "/etc/apt/sources.list.d/*.list", "/etc/apt/sources.list.d/*.sources")
    INDEXES = ("InRelease", "Release", "main/InRelease", "main/Release")
    OWN_FILE = "/etc/apt/sources.list.d/linkup-doca.list"

    def __init__(self, name: str, files: Mapping[str, str]) -> None:
        super().__init__(name, files)
        for directory in (f"{CACHE}/lists/partial", f"{CACHE}/archives/partial", f"{self.directory}/preferences"):
            os.makedirs(directory, exist_ok=True)
        for path in set(glob.glob("/etc/apt/preferences.d/*")) - {_PINS}:
            os.symlink(path, f"{self.directory}/preferences/{os.path.basename(path)}")
        settings = {
            "Dir::Etc::SourceList": "/dev/null",
            "Dir::Etc::SourceParts": self.repositories,
            "Dir::Etc::PreferencesParts": f"{self.directory}/preferences",
            "Dir::State::Lists": f"{CACHE}/lists",
            "Dir::Cache::Archives": f"{CACHE}/archives",
            "Dir::Cache::pkgcache": "",
            "Dir::Cache::srcpkgcache": "",
            "APT::Get::List-Cleanup": "false",
            "APT::Get::AutomaticRemove": "false",
            "APT::Get::AllowUnauthenticated": "false",
            "Acquire::AllowInsecureRepositories": "false",
        }
        self._options = [word for name, value in settings.items() for word in ("-o", f"{name}={value}")]

    @staticmethod
    def installed() -> Versions:
        listing = output_of(["dpkg-query", "-W", "-f=${Package} ${Version} ${db:Status-Status}\\n"])
        return dict(re.findall(r"(?m)^(\S+) (\S+) (?!not-installed|config-files)", listing))

    @staticmethod
    def paths_of(names: Collection[str]) -> List[str]:
        return re.findall(r"(?m)^/.*", output_of(["dpkg-query", "-L", *names])) if names else []

    @staticmethod
    def unpack(package_file: str, directory: str) -> None:
        output_of(["dpkg-deb", "-x", package_file, directory])

    @staticmethod
    def definition(repository: Repository) -> str:
        return f"{MANAGED}\ndeb [signed-by={','.join(repository.keys)}] {repository.url} {repository.suite}\n"

    @classmethod
    def pin_files(cls, definition: str, installed: Versions, offered: Versions) -> Dict[str, str]:
        others = {name: version for name, version in offered.items() if name not in (*installed, UPDATER)}
        never = f"Package: {UPDATER}\nPin: version *\nPin-Priority: -1\n"
        pins = f"{MANAGED}\n{_pins(installed, _ALWAYS)}{_pins(others, _LAST_RESORT)}{never}"
        return {cls.OWN_FILE: definition, _PINS: pins}

    def prefer(self, versions: Versions) -> None:
        replace_file(f"{self.directory}/preferences/{os.path.basename(_PINS)}", _pins(versions, _ALWAYS))

    def refresh(self) -> Output:
        return run(["apt-get", *self._options, "update"], timeout=None)

    def offered(self, names: Optional[Collection[str]] = None) -> Versions:
        # With no installed packages, the candidate is always a repository's.
        query = ["apt-cache", *self._options, "-o", "Dir::State::status=/dev/null"]
        names = output_of([*query, "pkgnames"]).split() if names is None else names
        listing = output_of([*query, "policy", *names]) if names else ""
        found = re.findall(r"(?m)^([^\s:]+):\n +Installed: .*\n +Candidate: ([0-9]\S*)$", listing)
        # apt takes a name that it does not know for a pattern.
        return {name: version for name, version in found if name in names}

    def simulate(self, request: Request) -> Transaction:
        output = run(self._install(request, "--simulate"), timeout=None)
        if not output.ok:
            raise Unresolvable(output.error_text(6))
        installs = dict(re.findall(r"(?m)^Inst ([^\s:]+)\S* (?:\[\S+\] )?\((\S+) ", output.stdout))
        # apt also configures whatever an earlier run left unfinished, and that is when the updater burns.
        installs.update(re.findall(rf"(?m)^Conf ({UPDATER})(?::\S+)? \((\S+) ", output.stdout))
        removes = re.findall(r"(?m)^(?:Remv|Purg) ([^\s:]+)", output.stdout)
        return Transaction(installs, sorted(set(removes) - set(installs)))

    def download(self, request: Request) -> Output:
        return run(self._install(request, "--download-only"), timeout=None, env=QUIET_APT)

    def package_file(self, name: str, version: str) -> str:
        # apt keeps no copy of a package from a local repository, so ask for one.
        directory = tempfile.mkdtemp(dir=self.directory)
        fetch = ["apt-get", *self._options, "download", f"{name}={version}"]
        output_of(["sh", "-c", 'cd "$0" && exec "$@"', directory, *fetch])
        return os.path.join(directory, *os.listdir(directory))

    def commit_command(self, request: Request) -> List[str]:
        return self._install(request)

    def recover(self) -> None:
        # Configuring the updater would run it.
        run(["dpkg", "--force-depends", "--force-remove-reinstreq", "--remove", UPDATER], timeout=None, env=QUIET_APT)
        # A package that cannot be configured is replaced or removed by the transaction that follows.
        configure = ["dpkg", "--force-confdef", "--force-confold", "--configure", "--pending"]
        run(configure, timeout=None, env={**QUIET_APT, **START_NOTHING})

    def tidy(self, names: Collection[str]) -> None:
        """dpkg keeps a configuration file that the new version no longer has, and systemd would run an init script."""
        listing = run(["dpkg-query", "-W", "-f=${Conffiles}\\n", *names]).stdout if names else ""
        for path in re.findall(r"(?m)^ (/etc/init\.d/\S+) \S+ obsolete$", listing):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)

    def _install(self, request: Request, *flags: str) -> List[str]:
        wanted = (f"{name}={version}" if version else name for name, version in request.install.items())
        # NVIDIA's packages are purged, since their files in /etc would go on blocking and loading modules.
        unwanted = (f"{name}-" for name in request.remove)
        options = [*self._options, *APT_OPTIONS, "--allow-downgrades", "--purge", *flags]
        return ["apt-get", "install", *options, *wanted, *unwanted]


def _pins(versions: Versions, priority: int) -> str:
    return "".join(
        f"Package: {name}\nPin: version {versions[name]}\nPin-Priority: {priority}\n\n" for name in sorted(versions)
    )
