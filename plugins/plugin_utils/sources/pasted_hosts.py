"""Tells apart the hosts in a pasted text: people send the broken host beside one that works, or a whole job's log."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from ...module_utils.base.finding import InvalidValue
from .port_listing import DEVICE, RDMA_LINK
from .prefixes import Line, short_name, without_prefixes

MOST_HOSTS = 10_000
TOO_MANY_HOSTS = f"the text is of more than {MOST_HOSTS:,} hosts; split it"

# [root@node01 ~]#, admin@node01:~$ and SUSE's node01:~ #.
_PROMPT = re.compile(r"(?:\(\S+\) )?\[?[\w.-]+@([\w-]+)(?:\.[\w.-]*)?(?: [^\]]*\]|:[^\s$#]*) ?[$#]|([\w-]+):[~/]\S* #")
_ANSIBLE_HEADING = re.compile(r"([\w.-]+) \| (?:(?:CHANGED|SUCCESS|FAILED) \| rc=|(?:UNREACHABLE|FAILED)! =>)")
_OVER_SSH = re.compile(r"[$#] ssh(?: -[Filop] ?\S+| -\w+){0,8} (?:[\w.-]+@)?(\w[\w.-]{0,63}) \S")
_SSH_IN_A_LOOP = re.compile(r"\bssh [^;|$]{0,80}\$")
# As a person or a shell loop writes it: "node01:", "### node01" or "=== node01 ===".
_HEADING = re.compile(r"[#=*>-]+ *(\w[\w.-]{0,63}?):? *[#=*<-]*|([\w.-]{1,64}):")
# clush -b and dshbak put the names of the hosts between two of these.
_RULE = re.compile("-{15,16}")
_GATHERED = re.compile(r"([\w.,\[\]-]{1,4000})(?: \(\d+\))?")
# As pdsh and clush print each line. clush -bL has a range of hosts there.
_LABELLED = re.compile(r"([\w.-]{1,64}(?:\[\d+[-,][\d,-]+\])?):(?:\s+(.*))?")
_ONLY_AFTER_A_HOST = re.compile(
    rf"{DEVICE.pattern}|{RDMA_LINK.pattern}|\[ *\d+\.\d{{6}}\] |\w+ port \d+ ==> |/sys/class/infiniband/\S+:\d"
)
_NUMBERED_NAME = re.compile(
    r"(?!ib|eth|en[opsx]|bond|mlx|nvme|hfi|rxe|siw|python|ko2|vlan|net\d|0x)[a-z][a-z0-9.-]*\d[a-z0-9.-]*"
)
_PROGRAMS = ("libibverbs", "librdmacm", "ibwarn", "ibpanic", "modprobe", "bash", "sudo", "hca_id")
_GUID = re.compile(r"(?:node[ _]guid|default gid):\s*(?:0x)?([0-9a-f:]{16,39})$", re.IGNORECASE)


def by_host(texts: list[str]) -> dict[str, list[Line]]:
    """Lines that nothing gives to a host have no name."""
    lines = [without_prefixes(Line(number, text)) for number, text in enumerate(texts) if text]
    headings = _headings(lines)
    lines = _ranks_apart(_without_labels(lines))
    hosts: dict[str, list[Line]] = {}
    first_prompt = None
    for names, block, is_prompt in _blocks(lines, headings):
        first_prompt = first_prompt or (names[0] if is_prompt else None)
        if names != [""] and not is_prompt:
            block[:1] = [block[0]._replace(was_asked=True)]
        for line in block:
            for name in ("[" in line.host and _hosts_in(line.host)) or ([line.host] if line.host else names):
                hosts.setdefault(name, []).append(line)
            if len(hosts) > MOST_HOSTS:
                raise InvalidValue(TOO_MANY_HOSTS)
    # The first prompt is often not copied.
    if first_prompt and "" in hosts:
        both = [*hosts[""], *hosts.get(first_prompt, ())]
        if len(list(_unnamed_apart(both))) == 1:
            del hosts[""]
            hosts[first_prompt] = both
    return {
        (name if number == 1 else f"{name}#{number}"): part
        for name, own in hosts.items()
        for number, part in enumerate(_by_guid(own) if name else _unnamed_apart(own), 1)
    }


def _without_labels(lines: list[Line]) -> list[Line]:
    """Any line may begin with a word and a colon. A host that printed only an error is known by its neighbours."""
    labelled = [_LABELLED.fullmatch(line.text) for line in lines]
    counts = Counter(match[1] for match in labelled if match)
    stems = Counter(re.sub(r"\d", "", label) for label in counts if _NUMBERED_NAME.fullmatch(label))
    labels = {match[1] for match in labelled if match and _ONLY_AFTER_A_HOST.match(match[2] or "")}
    labels |= {
        label
        for label, count in counts.items()
        if _NUMBERED_NAME.fullmatch(label) and (count > 1 or len(lines) == 1 or stems[re.sub(r"\d", "", label)] > 1)
    }
    labels |= {label for label, count in counts.items() if count == len(lines) > 2}
    for is_run, run in itertools.groupby(labelled, bool):
        names = {match[1] for match in run if match}
        if is_run and not labels.isdisjoint(names):
            labels |= {name for name in names if name.islower() and "_" not in name}
    series = {re.sub(r"\d", "", label) for label in labels if re.search(r"\d", label)}
    labels |= {label for label in counts if re.sub(r"\d", "", label) in series}
    labels.difference_update(_PROGRAMS)
    uses = Counter(short_name(label) for label in labels if "." in label)
    hosts = {label: label if uses[short_name(label)] > 1 else short_name(label) for label in labels}
    return [
        without_prefixes(line._replace(text=match[2] or "", host=hosts[match[1]], was_asked=True))
        if match and match[1] in labels
        else line
        for line, match in zip(lines, labelled, strict=True)
    ]


def _headings(lines: list[Line]) -> dict[int, str]:
    """By line number. One alone may be anything, and pdsh prints a host's empty line just so."""
    labels = {match[1] for line in lines if (match := _LABELLED.fullmatch(line.text)) and match[2]}
    found = {line.number: match[1] or match[2] for line in lines if (match := _HEADING.fullmatch(line.text))}
    names = {
        at: short_name(name) for at, name in found.items() if _NUMBERED_NAME.fullmatch(name) and name not in labels
    }
    return names if len(set(names.values())) > 1 else {}


def _ranks_apart(lines: list[Line]) -> list[Line]:
    """srun and mpirun name no host. Ranks that list the same ports share one, which is named after the first."""
    listings: dict[str, list[str]] = {}
    for line in lines:
        if line.rank and not line.host and (RDMA_LINK.match(line.text) or _GUID.match(line.text)):
            listings.setdefault(line.rank, []).append(line.text)
    first: dict[tuple[str, ...], str] = {}
    names = {rank: first.setdefault(tuple(listing), f"rank{rank}") for rank, listing in listings.items()}
    return [line._replace(host=line.host or names.get(line.rank, "")) for line in lines] if len(first) > 1 else lines


def _blocks(lines: list[Line], headings: dict[int, str]) -> Iterator[tuple[list[str], list[Line], bool]]:
    """The lines under each prompt or heading, with the hosts that it names, and whether it is a prompt."""
    names, start, is_prompt = [""], 0, False
    for at, line in enumerate(lines):
        prompt = None if line.host else _PROMPT.match(line.text)
        if asked := _asked_hosts(lines[at : at + 3], prompt, headings):
            yield names, lines[start:at], is_prompt
            names, start, is_prompt = asked, at, False
        elif prompt:
            yield names, lines[start:at], is_prompt
            names, start, is_prompt = [short_name(prompt[1] or prompt[2])], at, True
    yield names, lines[start:], is_prompt


def _asked_hosts(lines: list[Line], prompt: re.Match[str] | None, headings: dict[int, str]) -> list[str] | None:
    """The hosts whose output follows, if the first of these three lines begins a heading."""
    line = lines[0]
    if line.number in headings:
        return [headings[line.number]]
    named = _ANSIBLE_HEADING.match(line.text) or _OVER_SSH.match(line.text, prompt.end() - 1 if prompt else 0)
    if named and not line.host:
        return [short_name(named[1])]
    is_ruled = len(lines) == 3 and _RULE.fullmatch(line.text) and _RULE.fullmatch(lines[2].text)
    return _hosts_in(found[1]) if is_ruled and (found := _GATHERED.fullmatch(lines[1].text)) else None


def _hosts_in(ranges: str) -> list[str] | None:
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    if re.search(r"\d{6}[,\]]", ranges):
        # To count such a range would take long.
        raise InvalidValue(TOO_MANY_HOSTS)
    try:
        nodes = NodeSet(ranges, resolver=RESOLVER_NOGROUP)
    except NodeSetException:
        return None
    if len(nodes) > MOST_HOSTS:
        raise InvalidValue(TOO_MANY_HOSTS)
    return list(map(short_name, nodes))


def _unnamed_apart(lines: list[Line]) -> Iterator[list[Line]]:
    """With no GUID or host name, a port that is down and then ACTIVE may be that of a second host, which works."""
    for part in _by_guid(lines):
        listings = list(_listings(part))
        states: dict[str, str] = {}
        for port, state in (reading for _, listing in listings for reading in listing.items()):
            states[port] = states.get(port, "") + state
        # A link that is lost twice is reported as flapping.
        is_flapping = any(len(re.findall("[AL]D", own)) > 1 for own in states.values())
        hides_a_fault = not is_flapping and any(re.search("[LD]A", own) for own in states.values())
        starts = [
            at for (_, before), (at, listing) in itertools.pairwise(listings) if hides_a_fault and listing != before
        ]
        yield from (part[start:end] for start, end in itertools.pairwise([0, *starts, len(part)]))


def _listings(lines: list[Line]) -> Iterator[tuple[int, dict[str, str]]]:
    """Where each output of rdma link starts, and whether each of its ports is Active, only Linked, or Down."""
    start, listing = 0, dict[str, str]()
    for at, line in enumerate(lines):
        if link := RDMA_LINK.match(line.text):
            if link[0] in listing:
                yield start, listing
                start, listing = at, {}
            listing[link[0]] = "A" if "state ACTIVE" in line.text else "L" if "LINK_UP" in line.text else "D"
    yield start, listing


def _by_guid(lines: list[Line]) -> Iterator[list[Line]]:
    """A device that comes again with another GUID is another host's. With the same one, it is a later look.

    rdma link prints no GUID. Its port that comes again is another host's only below a loop over ssh.
    """
    guids: dict[str, str] = {}
    start = heading = 0
    device = None
    links: set[str] = set()
    is_loop = False
    for at, line in enumerate(lines):
        if _SSH_IN_A_LOOP.search(line.text):
            is_loop, links = True, set()
        elif is_loop and (link := RDMA_LINK.match(line.text)):
            if link[0] in links:
                yield lines[start:at]
                start, guids, links = at, {}, set()
            links.add(link[0])
        elif named := DEVICE.match(line.text):
            device, heading = f"{named[1]}/{named[2]}", at
        elif device and (found := _GUID.match(line.text)):
            guid = found[1].replace(":", "").lower()
            if guids.setdefault(device, guid) != guid:
                yield lines[start:heading]
                start, guids = heading, {device: guid}
            device = None
    yield lines[start:]
