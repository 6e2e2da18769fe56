"""The messages that signatures have found in a pasted text, and the findings that are made of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ....module_utils.base.finding import WHOLE_HOST, Finding
from ...core.cluster import Host
from .catalogue import Signature, meanings, signatures

# The keys of excerpts that no signature gave: an error that is not known, and a sign of a container in a prefix.
UNKNOWN_ERROR = "unknown"
CONTAINER = "container"


class Message(NamedTuple):
    """`fields` are the named groups of the signature that have matched."""

    line: int
    text: str
    signature: Signature
    fields: Mapping[str, str]

    @property
    def port(self) -> str | None:
        device = self.fields.get("device")
        return device and f"{device}/{self.fields.get('port', 1)}"


class Failure(NamedTuple):
    """A finding, and where the text shows it. If it is `remote`, the fault may be that of the far end, `peer`."""

    line: int
    finding: Finding
    remote: bool = False
    peer: str | None = None


class Pasted:
    """One host's part of a pasted text."""

    def __init__(self, host: Host) -> None:
        self.host = host
        excerpts = host.survey.logs.excerpts or ()
        found = [message_of(line, signatures()[key], text) for line, key, text in excerpts if key in signatures()]
        self.clues = {message.signature.clue: message for message in found if message.signature.clue}
        self.in_container = CONTAINER in self.clues or any(key == CONTAINER for _, key, _ in excerpts)
        self.every_clue = [message for message in found if message.signature.clue]
        self.messages = [message for message in found if message.signature.means and self._counts(message.signature)]
        self.unknown_errors = [text for _, key, text in excerpts if key == UNKNOWN_ERROR]

    def has(self, clue: str) -> bool:
        return clue in self.clues or (clue == "card" and bool(self.host.survey.ports or self.host.survey.cards))

    def that_mean(self, means: str) -> list[Message]:
        return [message for message in self.messages if message.signature.means == means]

    def failure(self, message: Message, means: str, seen: str = "") -> Failure:
        return failure_of(message, means, seen or output_says(message.text), in_container=self.in_container)

    def _counts(self, signature: Signature) -> bool:
        return all(map(self.has, signature.needs)) and not any(map(self.has, signature.unless))


def message_of(line: int, signature: Signature, text: str) -> Message:
    found = signature.regex.search(text)
    fields = {name: value for name, value in found.groupdict().items() if value} if found else {}
    return Message(line, text, signature, fields)


def failure_of(message: Message, means: str, seen: str, *, in_container: bool = False) -> Failure:
    meaning, fields = meanings()[means], message.fields
    peer = fields.get("peer") or ipv4_of(fields.get("remote_gid", ""))
    names = {"device": "the port", "netdev": "the interface", **fields, "peer": peer or "the far end"}
    fix = ((in_container and meaning.in_container) or meaning.fix).format_map(names)
    finding = Finding(meaning.code, message.port or WHOLE_HOST, seen, meaning.wanted, fix, meaning.severity)
    return Failure(message.line, finding, meaning.remote, peer)


def by_port(messages: Iterable[Message]) -> Iterable[list[Message]]:
    grouped = defaultdict(list)
    for message in messages:
        grouped[message.port, message.fields.get("guid"), message.fields.get("lid"), message.fields.get("port")].append(
            message
        )
    return grouped.values()


def ipv4_of(gid: str) -> str | None:
    found = re.fullmatch(r"::ffff:([0-9.]+)", gid)
    return found[1] if found else None


def output_says(line: str) -> str:
    return f'the output says "{" ".join(line.split())}"'
