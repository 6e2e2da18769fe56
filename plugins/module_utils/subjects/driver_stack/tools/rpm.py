"""dnf and zypper, and what they share through rpm."""

import os
import re
from typing import Collection, Iterable, List, Optional, Sequence, Tuple
from urllib.parse import unquote
from xml.etree import ElementTree

from ....base.commands import Output, run
from ....base.files import MANAGED, replace_file
from ....base.finding import WHOLE_HOST, Finding, Refusal
from ....devices.packages import ZYPPER_DONE
from ...kernel.api import version_order
from .base import CACHE, UPDATER, PackageTool, Repository, Request, Transaction, Unresolvable, Versions, output_of

_NOT_FOUND = 104


class _RpmTool(PackageTool):
    INDEXES = ("repodata/repomd.xml",)

    @staticmethod
    def installed() -> Versions:
        listing = output_of(["rpm", "-qa", "--qf", "%{NAME} %|EPOCH?{%{EPOCH}:}:{}|%{VERSION}-%{RELEASE}\\n"])
        return _newest(re.findall(r"(?m)^(\S+) (\S+)$", listing))

    @staticmethod
    def paths_of(names: Collection[str]) -> List[str]:
        return re.findall(r"(?m)^/.*", output_of(["rpm", "-ql", *names])) if names else []

    @staticmethod
    def unpack(package_file: str, directory: str) -> None:
        output_of(["sh", "-c", 'cd "$2" && rpm2cpio "$1" | cpio -idum --quiet', "sh", package_file, directory])

    def package_file(self, name: str, version: str) -> str:
        # A package of a local repository is used where it is.
        local = re.findall(r"(?m)^baseurl=file://(\S+)$", self.files.get(self.OWN_FILE, ""))
        pattern = re.compile(re.escape(f"{name}-{version.split(':')[-1]}") + r"\.(?!src\.)\w+\.rpm")
        for directory, _, names in (each for top in (CACHE, *map(unquote, local)) for each in os.walk(top)):
            for found in filter(pattern.fullmatch, names):
                return os.path.join(directory, found)
        seen, fix = f"the file of {name} {version} is not among the downloads", "keep NVIDIA's file names in the mirror"
        raise Refusal(Finding("driver-repository-failed", WHOLE_HOST, seen, "the package", fix))


class Dnf(_RpmTool):
    REPOSITORY_FILES = ("/etc/yum.repos.d/*.repo",)
    OWN_FILE = "/etc/yum.repos.d/linkup-doca.repo"

    @staticmethod
    def definition(repository: Repository) -> str:
        keys = " ".join(f"file://{path}" for path in repository.keys)
        # Without module_hotfixes, an enabled module stream would hide the packages that share a name with its own.
        return f"{_section(repository)}gpgkey={keys}\nskip_if_unavailable=0\nmodule_hotfixes=1\n"

    @classmethod
    def pin_files(cls, definition: str, installed: Versions, offered: Versions) -> Versions:
        return {cls.OWN_FILE: f"{definition}excludepkgs={UPDATER}\n"}

    def refresh(self) -> Output:
        return run(self._dnf("makecache", "--refresh", "-y"), timeout=None)

    def offered(self, names: Optional[Collection[str]] = None) -> Versions:
        if names is not None and not names:
            return {}
        query = self._dnf("repoquery", "--quiet", "--available", "--qf", "%{name} %{evr}\\n", *(names or ()))
        return _newest(re.findall(r"(?m)^(\S+) ([0-9]\S*)$", output_of(query)))

    def simulate(self, request: Request) -> Transaction:
        # The shell is dnf's only way to install and remove in one transaction. Its exit status says nothing.
        output = run(self._shell(request, "--assumeno"), timeout=None)
        installs, removes, removing = {}, set(), False
        for line in output.stdout.splitlines():
            row = re.match(r" (\S+) +\w+ +([0-9]\S*) +\S+ +[0-9.]+ ", line + " ")
            replaced = re.match(r" +replacing +(\S+)\.\w+ ", line)
            if re.fullmatch(r"[A-Z][a-z ]+:", line):
                removing = line.startswith("Removing")
            elif replaced or (row and removing):
                removes.add((replaced or row).group(1))  # type: ignore[union-attr]
            elif row:
                installs[row.group(1)] = row.group(2)
        if (
            re.search(r"(?m)^(Error(?!: Operation aborted)|No match|Skipping packages| *Problem)", output.text)
            or not output.ok
        ):
            raise Unresolvable(output._replace(stdout="" if output.stderr else output.stdout).error_text(6))
        return Transaction(installs, sorted(removes - set(installs)))

    def download(self, request: Request) -> Output:
        # A test transaction also checks the signatures, the disk space and the files that two packages claim.
        output = run(self._shell(request, "-y", "--setopt=tsflags=test"), timeout=None)
        return output if "Transaction test succeeded" in output.stdout else output._replace(status=1)

    def commit_command(self, request: Request) -> List[str]:
        return self._shell(request, "-y")

    def _shell(self, request: Request, *flags: str) -> List[str]:
        wanted = [f"{name}-{version}" if version else name for name, version in request.install.items()]
        steps = {"install": wanted, "remove": request.remove}
        script = f"{self.directory}/script"
        replace_file(script, "".join(f"{verb} {' '.join(steps[verb])}\n" for verb in steps if steps[verb]) + "run\n")
        return self._dnf("shell", "--allowerasing", "--setopt=*.metadata_expire=-1", *flags, script)

    def _dnf(self, *words: str) -> List[str]:
        settings = {
            "reposdir": self.repositories,
            "cachedir": f"{CACHE}/dnf",
            "keepcache": "1",
            "install_weak_deps": "0",
            "clean_requirements_on_remove": "0",
        }
        return ["dnf", *(f"--setopt={name}={value}" for name, value in settings.items()), *words]


class Zypper(_RpmTool):
    REPOSITORY_FILES = ("/etc/zypp/repos.d/*.repo",)
    OWN_FILE = "/etc/zypp/repos.d/linkup-doca.repo"

    @staticmethod
    def definition(repository: Repository) -> str:
        # As with dnf, each package must be signed, and the index need not be.
        return f"{_section(repository)}type=rpm-md\nautorefresh=1\nrepo_gpgcheck=0\npkg_gpgcheck=1\n"

    def trust(self, keys: Sequence[str]) -> None:
        output_of(["rpm", "--import", *keys])

    def refresh(self) -> Output:
        return run(self._zypper("refresh"), timeout=None)

    def offered(self, names: Optional[Collection[str]] = None) -> Versions:
        if names is not None and not names:
            return {}
        search = ["search", "--details", "--type", "package", *(["--match-exact", *names] if names else [])]
        output = run(self._zypper("--no-refresh", "--xmlout", "--disable-system-resolvables", *search), timeout=None)
        found = () if output.status == _NOT_FOUND else _xml(output).iter("solvable")
        return _newest((each.attrib["name"], each.attrib["edition"]) for each in found)

    def simulate(self, request: Request) -> Transaction:
        output = run(self._zypper("--xmlout", *self._install(request, "--dry-run")), timeout=None)
        answer = _xml(output)
        if not _done(output).ok:
            texts = (
                each.text or "" for each in answer.iter() if each.get("type") == "error" or each.tag == "description"
            )
            raise Unresolvable(output._replace(stdout="\n".join(texts)).error_text(6))
        installs, removes = {}, []
        for group in answer.iterfind("install-summary/*"):
            for each in group.iter("solvable"):
                if group.tag == "to-remove":
                    removes.append(each.attrib["name"])
                else:
                    installs[each.attrib["name"]] = each.attrib["edition"]
        return Transaction(installs, sorted(removes))

    def download(self, request: Request) -> Output:
        return _done(run(self._zypper(*self._install(request, "--download-only")), timeout=None))

    def commit_command(self, request: Request) -> List[str]:
        return self._zypper(*self._install(request))

    def _install(self, request: Request, *flags: str) -> List[str]:
        wanted = (f"{name}={version}" if version else name for name, version in request.install.items())
        options = ["--no-recommends", "--oldpackage", "--allow-vendor-change", "--force-resolution", *flags]
        return ["--no-refresh", "install", *options, "--", *wanted, *(f"-{name}" for name in request.remove)]

    def _zypper(self, *words: str) -> List[str]:
        private = ["--reposd-dir", self.repositories, "--cache-dir", f"{CACHE}/zypp"]
        return ["zypper", "--non-interactive", *private, *words]


def _section(repository: Repository) -> str:
    """The priority makes its packages win over newer ones of the same name."""
    name = f"linkup-{repository.name}"
    return f"{MANAGED}\n[{name}]\nname={name}\nbaseurl={repository.url}\nenabled=1\npriority=10\ngpgcheck=1\n"


def _newest(packages: Iterable[Tuple[str, str]]) -> Versions:
    without_zero_epoch = ((name, re.sub("^0:", "", version)) for name, version in packages)
    return dict(sorted(without_zero_epoch, key=lambda package: (":" in package[1], version_order(package[1]))))


def _done(output: Output) -> Output:
    return output._replace(status=0) if output.status in ZYPPER_DONE else output


def _xml(output: Output) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(output.stdout)
    except ElementTree.ParseError:
        seen, fix = f"zypper failed: {output.error_text()}", "fix that on the host, and run again"
        raise Refusal(Finding("step-failed", WHOLE_HOST, seen, "an answer", fix)) from None
