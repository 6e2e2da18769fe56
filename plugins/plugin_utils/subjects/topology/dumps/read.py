"""Splits a text into the runs of the tools that printed it. Prompts, warnings and progress lines are passed over."""

import re
from collections.abc import Iterable

from .counters import PerfQueryReader, QueryErrorsReader
from .dump import Dump, Reader, StartsAnother
from .iblinkinfo import LinkInfoReader
from .ibnetdiscover import NodeListReader, PortsReader, TopologyReader
from .routing import RoutingReader

LONGEST_LINE = 2000

_READERS = (
    TopologyReader,
    PortsReader,
    LinkInfoReader,
    QueryErrorsReader,
    PerfQueryReader,
    NodeListReader,
    RoutingReader,
)
_TIMEOUT = re.compile(r"DR path slid [0-9]+; dlid [0-9]+; ([0-9]{1,3}(?:,[0-9]{1,3})*),? Attr .*bad status")
_GAVE_UP = re.compile("Query SA failed|iberror: failed|discover failed|Failed to open .* port")


def read_dumps(source: str, lines: Iterable[str]) -> list[Dump]:
    dumps: list[Dump] = []
    reader: Reader | None = None
    spares = [kind(source) for kind in _READERS]
    # A tool prints its errors while it walks the fabric, so they come before its output.
    errors = Dump(source)
    for raw in lines:
        line = raw.strip()
        if not line or len(line) > LONGEST_LINE:
            continue
        try:
            if reader and reader.read(line):
                continue
        except StartsAnother:
            pass
        if timeout := _TIMEOUT.search(line):
            errors.timeouts.append(tuple(map(int, timeout[1].split(",")))[1:])
        elif failure := _GAVE_UP.search(line):
            errors.fabric.notes[:] = [f"{source}: a tool read nothing, and printed {line[failure.start() :][:80]!r}"]
        elif (at := next((at for at, spare in enumerate(spares) if spare.read(line)), None)) is not None:
            dumps += [reader.finish()] if reader else []
            reader, spares[at] = spares[at], _READERS[at](source)
            errors = _hand_over(errors, reader.dump)
    if reader:
        dumps.append(reader.finish())
        _hand_over(errors, reader.dump)
    elif errors.timeouts or errors.fabric.notes:
        dumps.append(errors)
    return dumps


def _hand_over(errors: Dump, dump: Dump) -> Dump:
    dump.timeouts += errors.timeouts
    dump.fabric.notes += errors.fabric.notes
    return Dump(errors.source)
