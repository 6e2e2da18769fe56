"""What differs between a subject's wanted entry and the host. The plan, check mode and the real run all ask here."""

from typing import List, NamedTuple, Optional

from ...base.files import MANAGED, FileChange
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.operations import REMOVE, WRITE, Change, Nothing, Operation
from .facts import (
    FILES,
    FORMAT,
    PATH_FILE,
    PROGRAM,
    RULE_FILE,
    SERVICE_FILE,
    STORED,
    UNITS,
    Entry,
    ReapplyFacts,
    stored_text,
)

ENABLE = "enable"

# udev makes this file, and the path unit starts the service while it exists. A unit that udev started directly
# would miss a device that appears while it runs.
_PENDING = "/run/linkup-reapply.pending"
_USERS = "libvirtd virtqemud libvirt-guests kubelet slurmd docker containerd"
_UNIT_TEXTS = {
    SERVICE_FILE: f"""{MANAGED}
[Unit]
Description=Apply Linkup's settings to the RDMA cards again
RequiresMountsFor={STORED} {PROGRAM}
After=systemd-modules-load.service systemd-udev-trigger.service sys-kernel-config.mount openibd.service
Before={" ".join(f"{name}.service" for name in _USERS.split())}
StartLimitIntervalSec=0

[Service]
Type=oneshot
ExecStartPre=/bin/rm -f {_PENDING}
ExecStart={PROGRAM} --wait
TimeoutStartSec=600

[Install]
WantedBy=multi-user.target
""",
    PATH_FILE: f"""{MANAGED}
[Unit]
Description=Watch for RDMA cards that need Linkup's settings again

[Path]
PathExists={_PENDING}

[Install]
WantedBy=multi-user.target
""",
    RULE_FILE: f"""{MANAGED}
ACTION!="add|move", GOTO="linkup_reapply_end"
# Virtual functions are among the things that linkup-reapply makes.
TEST=="device/physfn", GOTO="linkup_reapply_end"
SUBSYSTEM=="infiniband", RUN+="/bin/touch {_PENDING}"
SUBSYSTEM=="net", SUBSYSTEMS=="pci", RUN+="/bin/touch {_PENDING}"
LABEL="linkup_reapply_end"
""",
}


class ReapplyArgs(NamedTuple):
    """Without an `entry`, the subject's is removed."""

    subject: str
    entry: Optional[Entry] = None


REAPPLY = Operation("reapply", ReapplyArgs, Nothing)


class Work(NamedTuple):
    """If nothing `stays`, the last entry is gone, and the program and the units go too."""

    files: List[FileChange]
    stays: bool = True
    changes_program: bool = False
    enables: bool = False

    def changes(self) -> List[Change]:
        program = (WRITE, "install") if self.stays else (REMOVE, "remove")
        return [
            *([Change(program[0], PROGRAM, f"{program[1]} {PROGRAM}")] if self.changes_program else []),
            *(file.as_change() for file in self.files),
            *([Change(ENABLE, UNITS[0], f"enable {UNITS[0]}")] if self.enables else []),
        ]


def compare(subject: str, entry: Optional[Entry], source: Optional[str], facts: ReapplyFacts) -> Work:
    """`source` identifies the wanted program. The other subjects' entries stay as they are."""
    if entry is None and facts.entry(subject) is None:
        return Work([])
    if facts.entries is None:
        raise Refusal(unusable_file())
    entries = [*(each for each in facts.entries if each.subject != subject), *filter(None, [entry])]
    if not entries:
        return removal(facts)
    texts = {STORED: stored_text(entries), **_UNIT_TEXTS}
    changes = (FileChange(path, facts.files.get(path), texts[path]) for path in FILES)
    return Work(
        [each for each in changes if each.before != each.after], True, facts.source != source, not facts.enabled
    )


def removal(facts: ReapplyFacts) -> Work:
    """The stored file goes last, so that a run that was cut off is finished by the next one."""
    files = [FileChange(path, facts.files[path], None) for path in reversed(FILES) if path in facts.files]
    return Work(files, stays=False, changes_program=facts.source is not None)


def unusable_file() -> Finding:
    seen, fix = f"{STORED} is damaged, or a newer Linkup wrote it", "upgrade Linkup, or delete the file and provision"
    return Finding("reapply-file-unusable", WHOLE_HOST, seen, f"a file of format {FORMAT}", fix)
