"""Reads what `dcb` or the vendor's `mlnx_qos` prints of an interface's data center bridging (DCB) settings."""

import re
from typing import Dict, List, NamedTuple, Optional

# Without -N, dcb prints these in place of the numbers.
_DSCP_NAMES = {
    "default": 0,
    "EF": 46,
    **{f"CS{number}": number * 8 for number in range(8)},
    **{f"AF{major}{drop}": major * 8 + drop * 2 for major in range(1, 5) for drop in range(1, 4)},
}
_COMMAND = re.compile(r"(?m)^.{0,80}[$#] (?:sudo )?(dcb .{0,40}? dev|mlnx_qos .{0,40}?(?:--interface|-i))[ =]*(\S+).*$")
UNNAMED = "the interface"
# The lines of a longer text that matter here.
DCB_LINES = r"DCBX mode: |Priority trust state: |prio:[0-7] dscp:|Cable len: |^\s*enabled(\s+[01]){8}"


class Dcb(NamedTuple):
    """A field is None if the text does not show it. An interface without DCB has None in all.

    `priorities` is by DSCP. It is empty where the card trusts the VLAN tag's priority (PCP) and not the DSCP.
    `pfc` lists the priorities that have priority flow control. `by_host` is false if the firmware negotiates all this.
    """

    priorities: Optional[Dict[int, int]] = None
    pfc: Optional[List[int]] = None
    cable: Optional[int] = None
    by_host: Optional[bool] = None


def read_dcb(transcript: str) -> Dict[str, Dcb]:
    """By interface. Takes commands, each after a prompt, with their outputs."""
    first, *rest = _COMMAND.split(transcript)
    unnamed = _merged(Dcb(), "", first)
    found = {UNNAMED: unnamed} if unnamed != Dcb() else {}
    for command, name, output in zip(rest[::3], rest[1::3], rest[2::3]):
        found[name] = _merged(found.get(name, Dcb()), command, output)
    # Without DCB, each command prints an error. An empty table of DSCPs is then not known to be empty.
    return {name: dcb if dcb.pfc is not None or dcb.priorities else Dcb() for name, dcb in found.items()}


def _merged(known: Dcb, command: str, output: str) -> Dcb:
    read = _from_mlnx_qos(output) if "Priority trust state" in output else _from_dcb(command.split(), output)
    return known._replace(**{key: value for key, value in read._asdict().items() if value is not None})


def _from_dcb(command: List[str], output: str) -> Dcb:
    table, pfc = re.search(r"(?m)^ *dscp-prio (.*)", output), re.search(r"(?m)^ *prio-pfc (.*)", output)
    pairs = re.findall(r"\b(\w{1,7}):([0-7])\b", table.group(1) if table else "")
    priorities = {
        int(dscp) if dscp.isdigit() else _DSCP_NAMES[dscp]: int(priority)
        for dscp, priority in pairs
        if re.fullmatch("[0-9]+", dscp) or dscp in _DSCP_NAMES
    }
    delay = re.search(r"\bmacsec-bypass \w+ delay ([0-9]{1,5})\b", output)
    flags = set(output.split()) if "dcbx" in command else set()
    return Dcb(
        priorities=priorities if table or "app" in command else None,
        pfc=[int(priority) for priority in re.findall(r"\b([0-7]):on\b", pfc.group(1))] if pfc else None,
        cable=int(delay.group(1)) if delay else None,
        by_host="host" in flags if flags & {"host", "lld-managed", "ieee", "cee"} else None,
    )


def _from_mlnx_qos(output: str) -> Dcb:
    rows = re.findall(r"prio:([0-7]) dscp:([0-9,]+)", output) if "trust state: dscp" in output else []
    enabled = re.search(r"(?m)^\s*enabled((?:[ \t]+[01]){8})", output)
    cable, mode = re.search(r"Cable len: ([0-9]{1,5})", output), re.search(r"DCBX mode: (\w+)", output)
    return Dcb(
        priorities={int(dscp): int(priority) for priority, row in rows for dscp in re.findall("[0-9]{1,2}", row)},
        pfc=[priority for priority, on in enumerate(enabled.group(1).split()) if on == "1"] if enabled else None,
        cable=int(cable.group(1)) if cable else None,
        by_host=mode.group(1) == "OS" if mode else None,
    )
