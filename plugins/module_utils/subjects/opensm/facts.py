"""Reads the subnet managers, local and on the fabric."""

import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Tuple

from ...base.commands import NOT_FOUND, Output
from ...base.finding import ERROR, Finding
from ...base.secret import hide_keys
from ...devices.adapters import Adapters
from ...devices.ports import Port
from ...devices.survey import FactReader
from ...devices.system import System
from ...evidence.evidence import Evidence
from ...evidence.rows import LINKED_IB_PORT, Command, Entries, Row, Texts
from ...evidence.scopes import DEVICES
from . import layouts, options

TOPIC = "subnet-manager"
MASTER = "MASTER"
STANDBY = "STANDBY"

_UMAD = "/sys/class/infiniband_mad/abi_version"
_PROGRAMS = {"opensm": "/usr/sbin/opensm", "sminfo": "/usr/sbin/sminfo", "pgrep": "/usr/bin/pgrep"}
_VENDOR_UNITS = ("/etc/init.d/opensmd", *(f"{root}/lib/systemd/system/opensmd.service" for root in ("", "/usr")))
_UNITS = "/etc/systemd/system"
_START_LINKS = ("/etc/rc.d/rc3.d", "/etc/rc3.d")
_OPTION_FILES = tuple(
    f"{directory}/opensm.conf{ending}"
    for directory in layouts.DIRECTORIES
    for ending in ("", *(f".{number}" for number in range(layouts.MOST_INSTANCES)))
)
_PARTITION_FILES = tuple(f"{directory}/partitions.conf" for directory in layouts.DIRECTORIES)
_OTHER_FILES = (
    *_PARTITION_FILES,
    *layouts.DROP_INS,
    layouts.KNOWN_GUIDS,
    layouts.DEPLOYED_PARTITIONS,
    layouts.UNFINISHED,
)
_PORT = ("-C", "{device}", "-P", "{port}")
# The command line wins over opensm.conf.
_FLAGS = {
    "partition_config_file": "-P ?|--Pconfig[ =]",
    "routing_engine": "-R ?|--routing_engine[ =]",
    "log_file": "-f ?|--log_file[ =]",
    "log_flags": "-D ?",
    "subnet_prefix": "--subnet_prefix[ =]",
}
_ALL_OPTION_FILES = " ".join(f"{directory}/opensm.conf*" for directory in layouts.DIRECTORIES)
# The names of the keys that do not have their default, which is 1 for sm_key and sa_key and 0 for the others.
_KEYS_SET = f"""
grep -s -H -E '^[[:blank:]]*[a-z0-9_]*(key|_seed)[[:blank:]]' {_ALL_OPTION_FILES} |
grep -v -E '^[^:]*:[[:blank:]]*(s[ma]_key[[:blank:]]+(0x)?0*1|[a-rt-z][a-z0-9_]*[[:blank:]]+(0x)?0+)[[:space:]]*(#|$)' |
grep -o -E '^[^:]*:[[:blank:]]*[a-z0-9_]*'; true
"""
# They differ between builds, and matter only beside a file that someone else wrote. With -c, opensm opens no port.
_DEFAULTS = f"""
grep -s -L 'Written by Linkup' {_ALL_OPTION_FILES} | grep -q . &&
opensm -F /dev/null -c /dev/stdout | grep '^[a-z]'; true
"""
_STATES = ("NOTACT", "DISCOVER", STANDBY, MASTER)

PROCESSES = Command("opensm-processes", ("pgrep",), ("-a", "-x", "opensm"), hides_keys=True)
ROWS: Tuple[Row, ...] = (
    Texts((_UMAD, *_OTHER_FILES, layouts.prefix_drop_in("*"))),
    Texts(layouts.SETTINGS_FILES, hides_keys=True),
    Texts(
        tuple(f"{directory}/opensm.conf{ending}" for directory in layouts.DIRECTORIES for ending in ("", ".[0-9]*")),
        lines=options.NOT_SECRET,
        hides_keys=True,
    ),
    Entries((layouts.CACHE, *_PROGRAMS.values(), *_VENDOR_UNITS, f"{_UNITS}/*.wants/opensm*.service")),
    Entries(tuple(f"{directory}/S[0-9][0-9]opensmd" for directory in _START_LINKS)),
    PROCESSES,
    Command("sminfo", ("sminfo",), _PORT, each=LINKED_IB_PORT),
    Command("sminfo-local", ("sminfo",), (*_PORT, "-D", "0"), each=LINKED_IB_PORT, topic=TOPIC),
    Command("sm-records", ("saquery",), (*_PORT, "SMIR"), each=LINKED_IB_PORT, topic=TOPIC),
    Command("opensm-keys-set", ("sh",), ("-c", _KEYS_SET), topic=TOPIC),
    Command("opensm-defaults", ("sh",), ("-c", _DEFAULTS), topic=TOPIC),
    Command("opensm-digests", ("sha256sum",), _OPTION_FILES, topic=TOPIC),
    Command(
        "opensm-units",
        ("systemctl",),
        ("list-units", "--plain", "--no-legend", "--state=active", "opensm*"),
        topic=TOPIC,
    ),
)


class SmInfo(NamedTuple):
    """A subnet manager's answer to sminfo."""

    guid: str
    priority: int
    state: str


class Process(NamedTuple):
    """A running opensm. `guid` is None if it chose its own port. `partitions` is the file that it was told to read.

    `options` has the few options that rules need, from its opensm.conf and its command line.
    """

    pid: int
    guid: Optional[str]
    partitions: Optional[str] = None
    options: Optional[Dict[str, str]] = None


class Facts(NamedTuple):
    """What a host shows of opensm and of the SMs on its fabrics.

    By port, `masters` has the SM that the port names as its master, and `local` the SM on the port itself.
    In both, None is a query that nobody answered, and a port that could not be asked is absent.
    `files` are without their secret keys; `digests` are of whole files. `key_slots` is each port's P_Key capacity.
    `no_partitions` holds the usual paths of partitions.conf at which there is certainly no file.
    By port, `all_sms` has the SMs that the SA lists. An SA lists at least itself, so an empty list is a failed query.
    `prefixes` has each port's subnet prefix, once an SM has set it.
    `keys_set` names the keys in each option file, and `defaults` are opensm's own options.
    `ndr_ports` has the speed of each NDR or XDR link. With `sysv_only`, the vendor's service is an init script."""

    umad: Optional[bool]
    programs: List[str]
    vendor_unit: bool
    enabled: List[str]
    active_units: Optional[List[str]]
    processes: Optional[List[Process]]
    masters: Dict[str, Optional[SmInfo]]
    local: Dict[str, Optional[SmInfo]]
    files: Dict[str, str]
    digests: Dict[str, str]
    key_slots: Dict[str, int]
    no_partitions: List[str]
    cache_is_private: bool
    all_sms: Dict[str, List[SmInfo]]
    prefixes: Dict[str, int]
    keys_set: Dict[str, List[str]]
    defaults: Dict[str, str]
    ndr_ports: Dict[str, str]
    sysv_only: bool


def read(evidence: Evidence, system: System, adapters: Adapters) -> Facts:
    paths = (*_OTHER_FILES, *layouts.SETTINGS_FILES)
    files = {path: public_text(path, evidence.texts[path]) for path in paths if path in evidence.texts}
    for directory in layouts.DIRECTORIES:
        for path, text in evidence.texts_in(directory).items():
            if re.fullmatch(r".*/opensm\.conf(\.[0-9].*)?", path):
                files[path] = public_text(path, text)
    for unit in evidence.children(_UNITS):
        drop_ins = evidence.texts_in(f"{_UNITS}/{unit}")
        files.update({path: text for path, text in drop_ins.items() if layouts.is_prefix_drop_in(path)})
    defaults = evidence.output("opensm-defaults")
    units, digests = evidence.output("opensm-units"), evidence.output("opensm-digests")
    vendor_unit = any(map(evidence.exists, _VENDOR_UNITS))
    records = ((port.name, evidence.output("sm-records", port.name)) for port in adapters.ports)
    layout = layouts.layout_of(system.family, vendor_unit)
    return Facts(
        umad=evidence.exists(_UMAD),
        programs=[name for name, path in _PROGRAMS.items() if evidence.exists(path)],
        vendor_unit=vendor_unit,
        enabled=_enabled(evidence),
        active_units=re.findall(r"opensm\S*\.service", units.stdout) if units and units.ok else None,
        processes=read_processes(evidence.output(PROCESSES.name), files, layout),
        masters=_answers(evidence, "sminfo", adapters),
        local=_answers(evidence, "sminfo-local", adapters),
        files=files,
        digests={
            path: digest
            for digest, path in re.findall(r"^([0-9a-f]{64})  (\S+)$", digests.stdout if digests else "", re.MULTILINE)
        },
        key_slots={
            port.name: len(evidence.children(f"{DEVICES}/{port.device}/ports/{port.port}/pkeys"))
            for port in adapters.ports
        },
        no_partitions=[path for path in _PARTITION_FILES if evidence.exists(path) is False],
        cache_is_private=not evidence.modes.get(layouts.CACHE, 0o755) & 0o077,
        all_sms={name: read_records(output) for name, output in records if output and output.status != NOT_FOUND},
        prefixes=_prefixes(evidence, adapters),
        keys_set=_keys_set(evidence.output("opensm-keys-set")),
        defaults=options.parse(options.without_secrets(defaults.stdout if defaults else "")),
        ndr_ports=_ndr_ports(evidence, adapters),
        sysv_only=vendor_unit and not any(map(evidence.exists, _VENDOR_UNITS[1:])),
    )


def public_text(path: str, text: Optional[str]) -> str:
    """One of opensm's files without its keys."""
    if layouts.is_option_file(path):
        return options.without_secrets(text) or ""
    return hide_keys(text or "") if path in layouts.SETTINGS_FILES else text or ""


def is_silent(answers: Mapping[str, Optional[SmInfo]], port: Port) -> bool:
    """The query left this port, and nobody answered it."""
    return port.name in answers and answers[port.name] is None


def umad_missing(subject: str, severity: str = ERROR) -> Finding:
    seen = "ib_umad is not loaded, so neither opensm nor sminfo can reach the port"
    return Finding("umad-missing", subject, seen, "ib_umad loaded", "modprobe ib_umad", severity)


def read_sminfo(output: Output) -> Optional[SmInfo]:
    match = re.search(r"sm guid 0x([0-9a-f]{1,16}),.* priority ([0-9]{1,2}) state [0-9]+ SMINFO_(\w+)", output.stdout)
    return SmInfo(f"{int(match.group(1), 16):#018x}", int(match.group(2)), match.group(3)) if match else None


def read_processes(output: Optional[Output], files: Dict[str, str], layout: layouts.Layout) -> Optional[List[Process]]:
    # pgrep exits 1 when it finds none.
    if output is None or output.status > 1:
        return None
    processes = []
    for pid, command in re.findall(r"^([0-9]{1,9}) (.*)$", output.stdout, re.MULTILINE):
        if "<defunct>" in command:
            continue
        given = re.search(r" (?:-g ?|--guid[ =])(?:0x)?([0-9a-fA-F]{1,16})\b", command)
        config = re.search(r" (?:-F ?|--config[ =])(\S+)", command)
        text = files.get(config.group(1) if config else layout.options)
        # Only a file that could be read shows that the prefix is the default one.
        settings = {} if text is None else {"subnet_prefix": hex(options.DEFAULT_PREFIX), **options.parse(text)}
        guid = int(given.group(1), 16) if given else options.number(settings.get("guid"))
        for name, flag in _FLAGS.items():
            told = re.search(f" (?:{flag})(\\S+)", command)
            if told:
                settings[name] = told.group(1)
        kept = {name: settings[name] for name in (*_FLAGS, "force_log_flush") if name in settings}
        processes.append(Process(int(pid), f"{guid:#018x}" if guid else None, kept.get("partition_config_file"), kept))
    return processes


def read_records(output: Optional[Output]) -> List[SmInfo]:
    pattern = r"GUID\.+0x([0-9a-f]{16})\n(?:.*\n){2}\s*Priority\.+([0-9]{1,2})\n\s*SMState\.+([0-3])"
    records = re.findall(pattern, output.stdout if output else "")
    return [SmInfo(f"0x{guid}", int(priority), _STATES[int(state)]) for guid, priority, state in records]


def _prefixes(evidence: Evidence, adapters: Adapters) -> Dict[str, int]:
    set_up = (port for port in adapters.ports if port.is_infiniband and port.state in ("ARMED", "ACTIVE"))
    gids = {port.name: evidence.value(f"{DEVICES}/{port.device}/ports/{port.port}/gids/0") for port in set_up}
    found = {name: re.match("([0-9a-f]{4}:){4}", gid or "") for name, gid in gids.items()}
    return {name: int(match.group().replace(":", ""), 16) for name, match in found.items() if match}


def _ndr_ports(evidence: Evidence, adapters: Adapters) -> Dict[str, str]:
    linked = (port for port in adapters.ports if port.is_infiniband and port.has_link)
    rates = {port.name: evidence.value(f"{DEVICES}/{port.device}/ports/{port.port}/rate") or "" for port in linked}
    return {name: speed for name, rate in rates.items() for speed in re.findall("[NX]DR", rate)}


def _keys_set(output: Optional[Output]) -> Dict[str, List[str]]:
    names: Dict[str, List[str]] = {}
    for path, name in re.findall(r"^([^:\n]+):[ \t]*(\w+)$", output.stdout if output else "", re.MULTILINE):
        names.setdefault(path, []).append(name)
    return names


def _answers(evidence: Evidence, command: str, adapters: Adapters) -> Dict[str, Optional[SmInfo]]:
    outputs = ((port.name, evidence.output(command, port.name)) for port in adapters.ports)
    # Any other failure, such as a umad device that only root may open, says nothing of the fabric.
    return {
        name: read_sminfo(output)
        for name, output in outputs
        if output and (read_sminfo(output) or "failed: query" in output.text)
    }


def _enabled(evidence: Evidence) -> List[str]:
    units = {unit for directory in evidence.children(_UNITS) for unit in evidence.children(f"{_UNITS}/{directory}")}
    if any(link.endswith("opensmd") for directory in _START_LINKS for link in evidence.children(directory)):
        units.add(layouts.VENDOR.unit)
    return sorted(unit for unit in units if re.fullmatch(r"opensm\S*\.service", unit))


OPENSM_FACTS = FactReader(
    "opensm", Facts, ROWS, lambda evidence, survey: read(evidence, survey.system, survey.adapters)
)
