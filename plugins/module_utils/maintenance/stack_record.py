"""Linkup's record of the RDMA stack on this host. Whatever restarts the driver reads it."""

import json
from typing import Dict, List, NamedTuple, Optional

from ..base.files import read_text, replace_file
from ..base.finding import WHOLE_HOST, Finding, Refusal
from ..base.plain import plain

# Not in Linkup's state directory: the repository and its keys must stay in an image, and on a retired host.
DIRECTORY = "/var/lib/linkup-driver"
RECORD = f"{DIRECTORY}/record.json"
FORMAT = 1


class Prepared(NamedTuple):
    """A change that passed all checks. `digest` stands for the packages and modules that were test-built."""

    stack: str
    origin: str
    kernels: List[str]
    digest: str


class Record(NamedTuple):
    """`stack` is what Linkup last installed or pinned, from `origin`. `packages` are NVIDIA's, with their versions.

    `displaced` are the distribution's packages that these replaced. `pin_files` has the text of the package manager's
    files. `changed_in_boot` is the boot in which Linkup changed the stack, and `module_version` that of the new
    mlx5_core. `unfinished` is true from the first package of a change until the last check.
    """

    stack: str = ""
    origin: str = ""
    packages: Dict[str, str] = {}  # noqa: RUF012
    displaced: List[str] = []  # noqa: RUF012
    pin_files: Dict[str, str] = {}  # noqa: RUF012
    changed_in_boot: Optional[str] = None
    module_version: Optional[str] = None
    unfinished: bool = False
    prepared: Optional[Prepared] = None


def parse_record(text: Optional[str]) -> Optional[Record]:
    if text is None:
        return Record()
    try:
        fields = json.loads(text)
        if fields.pop("format") != FORMAT:
            return None
        prepared = fields.pop("prepared")
        record = Record(**fields, prepared=prepared and Prepared(**prepared))
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    kinds = (str, str, dict, list, dict)
    return record if all(map(isinstance, record, kinds)) else None


def save(record: Record) -> None:
    replace_file(RECORD, json.dumps({"format": FORMAT, **plain(record)}, indent=1, sort_keys=True) + "\n")


def require_finished_change() -> None:
    """For whatever unloads the driver. Until a change has ended, the modules in memory may be the only working ones."""
    record = parse_record(read_text(RECORD))
    if record and record.unfinished:
        seen = "a change of the RDMA stack did not finish, so the driver might not come back after a reset or a reboot"
        fix = "set rdma_driver, and provision with rdma_activation: reboot"
        raise Refusal(Finding("driver-change-unfinished", WHOLE_HOST, seen, "one whole stack", fix))
