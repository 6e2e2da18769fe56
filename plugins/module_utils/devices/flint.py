"""Reads what mstflint and MFT's flint print, which is the same."""

import re
from typing import Dict, List, NamedTuple, Optional, Tuple

from ..base.commands import Output
from ..base.identifiers import parse_version

PROGRAMS = ("mstflint", "flint")
PROMPT = "(y/n) [n] :"


class Flash(NamedTuple):
    """What a card's flash or an image file holds. `running` is set only where the tool shows that it differs."""

    version: Optional[str]
    running: Optional[str]
    psid: Optional[str]
    guids: List[str]
    macs: List[str]
    secure: bool = False

    @property
    def identity(self) -> Tuple[int, ...]:
        """The GUIDs and MACs that are not blank."""
        return tuple(int(each, 16) for each in self.guids + self.macs if each.strip("0f"))


class Verification(NamedTuple):
    """`damage` is None for a sound image."""

    damage: Optional[str]
    failsafe: bool


def read_query(output: Output) -> Optional[Flash]:
    rows: Dict[str, str] = dict(re.findall(r"^(\w[^:\n]*):[ \t]*(.*?)\s*?$", output.stdout, re.MULTILINE))
    if not output.ok or "Image type" not in rows:
        return None
    return Flash(
        version=version_in(rows.get("FW Version")),
        running=version_in(rows.get("FW Version(Running)")),
        psid=rows.get("PSID", "").upper() or None,
        guids=re.findall(r"\b[0-9a-f]{16}\b", rows.get("GUIDs") or rows.get("Base GUID", "")),
        macs=re.findall(r"\b[0-9a-f]{12}(?:[0-9a-f]{4})?\b", rows.get("MACs") or rows.get("Base MAC", "")),
        secure="secure-fw" in rows.get("Security Attributes", ""),
    )


def read_verify(output: Output) -> Verification:
    failsafe = "non failsafe" not in output.stdout
    # The tool calls an FS2 image with a wrong overall CRC bootable, and would burn it.
    wrong_crc = re.search(r"^.*wrong CRC.*$", output.stdout, re.MULTILINE)
    if wrong_crc:
        return Verification(" ".join(wrong_crc.group().split()), failsafe)
    # Only the card has the key to an encrypted image, and it checks the signature before it takes one.
    if "Cannot verify an encrypted image" in output.stdout or (output.ok and "verification succeeded" in output.stdout):
        return Verification(None, failsafe)
    return Verification(last_error(output), failsafe)


def unanswered_question(output: Output) -> Optional[str]:
    """All that the tool printed between its previous question and the one at which it gave up."""
    *questions, ending = output.stdout.split(PROMPT)
    gave_up = questions and not output.ok and ending.lstrip().startswith("-E- Aborted by user")
    return " ".join(questions[-1].split()) if gave_up else None


def last_error(output: Output) -> str:
    """The tool's last error on one line. Errors go to standard output, and may begin in the middle of a line."""
    question = unanswered_question(output)
    if question:
        return f"a question that Linkup may not answer: {question[-400:]}"
    _, marker, message = output.stdout.rpartition("-E-")
    return " ".join(message.split())[:400].rstrip(".") if marker else output.error_text()


def version_in(text: Optional[str]) -> Optional[str]:
    match = re.match(r"[0-9]{1,5}\.[0-9]{1,5}\.[0-9]{1,5}\b", text or "")
    return match.group() if match else None


def is_older_version(version: Optional[str], than: Optional[str]) -> bool:
    return version is not None and than is not None and parse_version(version) < parse_version(than)


def is_same_version(version: Optional[str], other: Optional[str]) -> bool:
    return version is not None and other is not None and parse_version(version) == parse_version(other)
