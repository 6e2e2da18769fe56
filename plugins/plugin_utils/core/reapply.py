"""How a subject has its settings applied again on the host, at each boot and driver reload."""

from ...module_utils.base.finding import WARNING, WHOLE_HOST, Finding, Refusal
from ...module_utils.base.operations import WRITE, Change
from ...module_utils.maintenance.reapply.compare import REAPPLY, ReapplyArgs, compare
from ...module_utils.maintenance.reapply.facts import REAPPLY_FACTS, SOURCE_MARK, STORED, Entry
from .cluster import Host
from .packing import MODULE_UTILS, pack, source_digest
from .plan import Step

__all__ = ["REAPPLY_FACTS", "Entry", "not_persistent", "reapply_program", "reapply_step"]

_PACKAGE = "linkup_reapply"


def reapply_step(host: Host, subject: str, entry: Entry | None) -> Step | None:
    """The step that stores the entry, or with None removes it. None if the host is current.

    Add it after the step that applies the settings, so that only what has worked is stored.
    """
    try:
        changes = compare(subject, entry, source_digest(), REAPPLY_FACTS.of(host.survey)).changes()
    except Refusal:
        # The module refuses in the same way, so the run reports it.
        changes = [Change(WRITE, STORED, f"write {STORED}")]
    return Step(REAPPLY, ReapplyArgs(subject, entry), changes) if changes else None


def not_persistent(host: Host, subject: str, entry: Entry) -> Finding | None:
    """A warning if a boot would not bring these settings back. The program of another release is no fault."""
    facts = REAPPLY_FACTS.of(host.survey)
    try:
        changes = compare(subject, entry, facts.source or source_digest(), facts).changes()
    except Refusal as refusal:
        return refusal.finding
    if not changes:
        return None
    seen = f"the {subject} settings would not survive a boot; provision would {', '.join(map(str, changes))}"
    wanted, fix = "settings that are applied at each boot", "run linkup.rdma.provision"
    return Finding("settings-not-persistent", WHOLE_HOST, seen, wanted, fix, WARNING)


def reapply_program() -> bytes:
    """linkup-reapply, with every subject that has a file reapply.py."""
    files = sorted(MODULE_UTILS.glob("subjects/*/reapply.py"))
    names = [path.parent.name for path in files]
    lines = [
        "import sys",
        f"from {_PACKAGE}.maintenance.reapply.run import main",
        *(f"from {_PACKAGE}.subjects.{name}.reapply import reapply as {name}" for name in names),
        f"sys.exit(main(sys.argv[1:], dict({', '.join(f'{name}={name}' for name in names)})))\n",
    ]
    files.append(MODULE_UTILS / "maintenance/reapply/run.py")
    return pack(_PACKAGE, "\n".join(lines), files, SOURCE_MARK + source_digest())
