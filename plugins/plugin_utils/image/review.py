"""Takes an image from its path to its report."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...module_utils.base.finding import WARNING, WHOLE_HOST, Finding
from ..core.text import name_some, printable
from ..report.model import Report, with_verdict
from .checks import ROWS, check_image
from .errors import refusing_damage
from .formats import open_image


class Request(NamedTuple):
    """Without `boot_seconds`, nothing is booted."""

    families: Sequence[str] = ("mlx5",)
    container: bool = False
    subnet_manager: bool = False
    boot_seconds: int | None = None


def review(path: Path, request: Request) -> Report:
    """The report has an entry for the image's files, and one for each boot."""
    name = printable(os.path.basename(os.path.abspath(path)) or "/")
    with open_image(path, ROWS) as opened:
        image = opened._replace(container=opened.container or request.container)
        with refusing_damage():
            evidence = image.root.collect(ROWS)
        findings = check_image(
            evidence, request.families, container=image.container, subnet_manager=request.subnet_manager
        )
        if image.root.unreadable:
            findings.append(_unreadable(sorted(image.root.unreadable)))
        # A file name that is not UTF-8 cannot go into JSON as it is.
        hosts = {name: with_verdict([Finding(*map(printable, finding)) for finding in findings])}
        if request.boot_seconds:
            from .boot.each_kernel import boot_each_kernel

            for title, report in boot_each_kernel(image, evidence, findings, request.families, request.boot_seconds):
                hosts[f"{name} {printable(title)}"] = report
    return Report(hosts=hosts)


def _unreadable(paths: Sequence[str]) -> Finding:
    seen = f"this user may not read {name_some(paths)}, so these were not checked"
    return Finding("image-partly-read", WHOLE_HOST, seen, "all settings read", "run as the directory's owner", WARNING)
