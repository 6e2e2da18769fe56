"""Compares a GPU host with what is wanted of it. The plan, check mode, the run and each boot all use this."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from ...base.files import FileChange
from ...base.finding import WHOLE_HOST, Finding, InvalidValue
from ...base.operations import Change
from ...devices.port_options import parse_requests
from ...devices.ports import MEMBERSHIP_BIT, Port
from ...devices.selection import is_rail
from . import acs, environment
from .api import CLEAR, CLEAR_ACS, REPORT, RESTORE_ACS, GpuArgs
from .facts import Facts
from .files import file_changes
from .topology import working_routes


class Difference(NamedTuple):
    """`bridges` are those to clear. With a `refusal` there is none, and the files are written all the same."""

    rails: List[Port]
    variables: Dict[str, str]
    files: List[FileChange]
    bridges: List[str]
    refusal: Optional[Finding] = None
    to_restore: Sequence[str] = ()

    @property
    def changes(self) -> List[Change]:
        files = (change.as_change() for change in self.files)
        return [*map(restoring, self.to_restore), *files, *map(clearing, self.bridges)]


def parse_args(options: Mapping[str, Any]) -> GpuArgs:
    """From the module's options, or from those that are stored for the next boot."""
    pkey, traffic_class = options.get("pkey"), options.get("traffic_class")
    if traffic_class is not None and traffic_class not in range(256):
        raise InvalidValue(f"traffic_class: {traffic_class!r} is not a ToS byte; write a number from 0 to 255")
    ports = options.get("ports") or []
    ports = ports if isinstance(ports, list) else [ports]
    parse_requests(ports)
    return GpuArgs(ports, parse_pkey(pkey) if pkey else None, traffic_class, options.get("acs") or REPORT)


def parse_pkey(value: object) -> str:
    try:
        number = int(str(value), 0)
    except ValueError:
        number = 0
    if not (0 < number <= 0xFFFF and number != MEMBERSHIP_BIT):
        raise InvalidValue(f'{value!r:.80} is not a P_Key; write one as "0x0010"')
    return f"{number & ~MEMBERSHIP_BIT:#06x}"


def compare(facts: Facts, ports: Sequence[Port], args: GpuArgs) -> Difference:
    difference = _compare_rails(facts, ports, args)
    stays_clear = args.acs == CLEAR and not difference.refusal
    routes = working_routes(facts, difference.rails) if stays_clear else []
    return difference._replace(to_restore=acs.to_restore(facts, acs.bridges_on(routes)))


def _compare_rails(facts: Facts, ports: Sequence[Port], args: GpuArgs) -> Difference:
    requests = parse_requests(args.ports)
    if not any(request.gpu for request in requests):
        return Difference([], {}, file_changes(facts.files, {}), [])
    rails = [port for port in ports if is_rail(port, requests)]
    variables = environment.variables(facts, rails, args.job)
    difference = Difference(rails, variables, file_changes(facts.files, variables), [])
    if args.acs != CLEAR:
        return difference
    routes = working_routes(facts, rails)
    reason = acs.why_needed(facts, routes)
    if reason:
        return difference._replace(refusal=acs.refusal(reason))
    unread = [pci for pci in acs.bridges_on(routes) if pci not in facts.functions or facts.functions[pci].acs is None]
    if unread:
        seen, fix = f"the ACS settings of {unread[0]} cannot be read", "run as root, with become: true"
        return difference._replace(refusal=Finding("step-failed", WHOLE_HOST, seen, "ACS is cleared", fix))
    return difference._replace(bridges=acs.redirecting(facts, routes))


def clearing(bridge: str) -> Change:
    return Change(CLEAR_ACS, bridge, f"clear ACS redirection on bridge {bridge}")


def restoring(bridge: str) -> Change:
    return Change(RESTORE_ACS, bridge, f"turn ACS redirection on bridge {bridge} on again, since guests rely on it")
