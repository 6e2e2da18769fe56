"""Takes out of captures whatever tells of the site, and leaves what the rules need."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from ...module_utils.base.files import MANAGED
from ...module_utils.devices import port_record
from ...module_utils.evidence.scopes import HOSTNAME
from ...module_utils.maintenance import marks
from ...module_utils.subjects.opensm.layouts import KNOWN_GUIDS
from ..sources.capture import Capture, CommandOutput, Probe
from .pseudonyms import Pseudonyms

# A host may be called debian or mlx5, and a version may look like an address. These hold neither of the site's own.
_IMPERSONAL_FILES = ("/proc/sys/kernel/osrelease", "*/lib/modules/*", "*/fw_ver", "*/board_id")
_IMPERSONAL_OUTPUTS = ("dpkg", "rpm", "esxi-packages")
# These print GUIDs without 0x.
_BARE_GUIDS = ("flint", "dladm")
# The names of the site's own signing certificates.
_LEFT_OUT = ("/proc/keys",)

_FACTORY_DESCRIPTION = re.compile(r"(MT[0-9]+ [\w -]+ Mellanox Technologies)?\s*")
# A name stands before its P_Key, or first in a definition that has none.
_PARTITION = re.compile(
    r"((?:^|;)[ \t]*(?=[^=:;,#\n]{1,201}=[ \t]*[0-9])|(?:\A|;)\s*(?=[^=:;,#\n]{1,201}[,:]))"
    r"(?!(?:mtu|rate|sl|scope)\b)([^=:;,#\s][^=:;,#\n]{0,200})",
    re.MULTILINE,
)
_BOOT_FILES = ("/boot/", "/etc/default/grub", "/etc/kernel/")
# A site may put anything on the kernel's command line, so only the values that bear on RDMA stay.
_BOOT_OPTION = re.compile(
    r"(?<![\w.-])(?!GRUB_|(?:default|saved_entry|next_entry|pci|[\w.]*(?:blacklist|iommu)|(?:mlx|ib_)[\w.]*)=)"
    r"([\w.-]+=)(?:\\?\"[^\"\s]+\"|'[^'\s]+'|[^\s\"']+)"
)
_SYSTEM_NAME = re.compile(r"^(?:ID|ID_LIKE|VERSION_ID|PRETTY_NAME)=.*\n?", re.MULTILINE)
_INTERFACE = re.compile("(?<=/net/)[^/]+")
_SECRET = re.compile(
    r"((?:passw(?:or)?d|secret|token|psk)\w{0,20}[ \t]*[=:][ \t]*[\"']?|://|/home/)(?:(?<=[\"'])[^\n\"']+|[^\s\"']+)",
    re.IGNORECASE,
)
# In smpquery's and lldpctl's output, and in the host's record.
_SWITCH_NAME = re.compile(
    r'(^Node Description:\.*|^lldp\..*\.chassis\.name=|"switch(?:_id)?": "(?!0x|\w\w:))((?<=")(?:\\.|[^"\\\n])+|.+)',
    re.MULTILINE,
)
_PORT_DESCRIPTION = re.compile(r"^lldp\..*\.port\.descr=.*\n?", re.MULTILINE)
_CABLE_SERIAL = re.compile(r'("Vendor Serial Number" : ")[^"\n]*')
# opensm logs the node descriptions of hosts that are in no inventory.
_DESCRIPTION_IN_LOG = re.compile(
    r"(?<=[ :])(?:\((?!IB_[A-Z_]+\)|Resource temporarily unavailable\))[^()\n]+\)|'[^'\n]+'|\"[^\"\n]+\")"
)


class Redactor:
    """Show it every capture before it redacts one, since each may name the others' hosts."""

    def __init__(self, hosts: Iterable[tuple[str, str]] = ()) -> None:
        """Takes the inventory's hosts, each with its address."""
        self._pseudonyms = Pseudonyms()
        for name, address in hosts:
            self._pseudonyms.learn("host", name, address)

    def study(self, capture: Capture) -> None:
        own = [capture.texts.get(HOSTNAME, "").strip()]
        for path, text in capture.texts.items():
            if path.endswith("/node_desc") and not _FACTORY_DESCRIPTION.fullmatch(text):
                own += text.split()[:1]
        self._pseudonyms.learn("host", capture.host, *own)
        for name in re.findall(r'"([^"\n]+)": \[', capture.texts.get(KNOWN_GUIDS, "")):
            self._pseudonyms.learn("host", name)
        for name in re.findall(r'"canary": "([^"\n]+)"', capture.texts.get(marks.PATH, "")):
            self._pseudonyms.learn("host", name)
        for path, text in capture.texts.items():
            if path.endswith("/partitions.conf"):
                for _, name in _PARTITION.findall(_without_comments(text)):
                    self._pseudonyms.learn("partition", name.strip())

    def redact(self, capture: Capture) -> Capture:
        host = self._pseudonyms.learn("host", capture.host)
        texts = {path: text for path, text in capture.texts.items() if path not in _LEFT_OUT}
        unread = {path: None for path in _LEFT_OUT if path in capture.texts}
        failure = capture.failure and capture.failure.model_copy(update={"seen": "the reason was redacted"})
        return Capture(
            format=capture.format,
            host=host,
            redacted=True,
            failure=failure,
            asked=capture.asked,
            texts={self._path(path): self._file(path, text, host) for path, text in texts.items()},
            links={
                self._path(path): self._text(target) if path.endswith("/master") else target
                for path, target in capture.links.items()
            },
            entries={self._path(path): mode for path, mode in {**capture.entries, **unread}.items()},
            outputs={label: self._output(label, output) for label, output in capture.outputs.items()},
            probe=capture.probe and Probe(**self._values(capture.probe.model_dump())),
        )

    def _path(self, path: str) -> str:
        if "/lib/modules/" in path:
            return path
        path = _INTERFACE.sub(lambda name: self._pseudonyms.names(name[0]), self._pseudonyms.numbers(path))
        directory, _, name = path.rpartition("/")
        if directory.endswith("/system-connections") and not name.startswith("linkup-"):
            return f"{directory}/{self._pseudonyms.learn('connection', name.replace('.', ' '))}"
        is_named_by_site = directory == "/var/log" or (directory.startswith("/etc/") and directory.count("/") > 1)
        return f"{directory}/{self._pseudonyms.names(name) if is_named_by_site else name}"

    def _file(self, path: str, text: str, host: str) -> str:
        if any(fnmatchcase(path, pattern) for pattern in _IMPERSONAL_FILES):
            return text
        if path.endswith("/os-release"):
            return "".join(_SYSTEM_NAME.findall(text))
        if path == HOSTNAME:
            return f"{host}\n"
        if path.endswith("/node_desc"):
            return text if _FACTORY_DESCRIPTION.fullmatch(text) else f"{host} {path.split('/')[-2]}\n"
        if path.startswith(("/sys/", "/proc/")) and "/ndevs/" not in path:
            return self._pseudonyms.numbers(text)
        if path.startswith("/var/log/"):
            return self._text(_DESCRIPTION_IN_LOG.sub("(redacted)", text))
        if path.endswith("/partitions.conf"):
            text = _PARTITION.sub(self._partition, _without_comments(text))
        elif "/security/limits" in path:
            text = "".join(re.findall(r"^[ \t]*(?:\*|root|# Written by)\s.*\n?", text, re.MULTILINE))
        elif path == port_record.PATH:
            text = _SWITCH_NAME.sub(self._switch, text)
        if not (text.startswith(MANAGED) or path.endswith(".json")):
            text = _without_comments(text)
        if path.startswith(_BOOT_FILES):
            text = _BOOT_OPTION.sub(r"\1redacted", text)
        return self._text(text, all_hex=path.endswith(".json"))

    def _switch(self, match: re.Match[str]) -> str:
        return match[1] + self._pseudonyms.learn("switch", match[2])

    def _partition(self, match: re.Match[str]) -> str:
        name = match[2].strip()
        return match[0] if name == "Default" else match[1] + self._pseudonyms.learn("partition", name)

    def _output(self, label: str, output: CommandOutput) -> CommandOutput:
        name = label.partition(" ")[0]
        stdout = re.sub(r"(?m)^(signer \S+ ).+", r"\1redacted", output.stdout)
        stdout = _SWITCH_NAME.sub(self._switch, _PORT_DESCRIPTION.sub("", _CABLE_SERIAL.sub(r"\1redacted", stdout)))
        if name not in _IMPERSONAL_OUTPUTS:
            stdout = self._text(stdout, all_hex=name in _BARE_GUIDS)
        return CommandOutput(status=output.status, stdout=stdout, stderr=self._text(output.stderr))

    def _values(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item if key in ("code", "device") else self._values(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._values(item) for item in value]
        return self._text(value) if isinstance(value, str) else value

    def _text(self, text: str, *, all_hex: bool = False) -> str:
        return self._pseudonyms.names(self._pseudonyms.numbers(_SECRET.sub(r"\1redacted", text), all_hex=all_hex))


def _without_comments(text: str) -> str:
    """All but the line by which Linkup knows its own files."""
    return re.sub(r"#.*", lambda comment: comment[0] if comment[0] == MANAGED else "", text)
