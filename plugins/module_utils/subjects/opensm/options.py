"""Reads opensm.conf, and knows what a change to it needs."""

import difflib
import re
from typing import Dict, List, Optional, Tuple

from ...base.files import MANAGED
from ...base.secret import hide_keys

# Each line but those whose option ends in "key". Stored captures name this filter; `without_secrets` does the rest.
NOT_SECRET = "^[ \t]*[^ \t]*([^ \ty]|[^ \te]y|[^ \tk]ey)[ \t]"
DEFAULT_PREFIX = 0xFE80 << 48
# These take one line for each service level.
REPEATED = re.compile("cc_ca_cong_setting_(ccti_timer|ccti_increase|trigger_threshold|ccti_min)")

# Of upstream's opensm and NVIDIA's, for finding a misspelt one.
_KEYS = ("m_key", "sm_key", "sa_key", "cc_key", "vs_key", "n2n_key", "key_mgr_seed")
_NEAR_A_KEY = 0.8
_NAME = re.compile("[a-z][a-z0-9_]*")

# Those that opensm's own table (opt_tbl in osm_subnet.c) marks as updatable. Any other needs a restart.
_RELOADABLE = re.compile(
    "m_key_.*|sweep_interval|sweep_on_trap|max_wire_smps2?|max_(smps|msg_fifo)_timeout|sm_priority|max_op_vls"
    "|force_(link_speed|link_speed_ext|link_width|heavy_sweep|log_flush)|fdr10|reassign_lids|ignore_other_sm"
    "|disable_multicast|subnet_timeout|packet_life_time|(leaf_)?(vl_stall_count|head_of_queue_lifetime)"
    "|(local_phy|overrun)_errors_threshold|use_(mfttop|optimized_slvl|original_extended_sa_rates_only)"
    "|sminfo_polling_timeout|polling_retry_number|port_profile_switch_nodes|connect_roots|log_(max_size|flags|prefix)"
    "|accum_log_file|no_partition_enforcement|part_enforce|keep_pkey_indexes|sm_assigned_guid"
    "|qos|qos_((ca|sw0|swe|rtr)_)?(max_vls|high_limit|vlarb_high|vlarb_low|sl2vl)|suppress_sl2vl_mad_status_errors"
    "|port_shifting|scatter_ports|sa_db_dump|torus_config|do_mesh_analysis|exit_on_fatal|honor_guid2lid_file"
    "|sm_inactive|babbling_port_policy|drop_event_subscriptions|(ipoib_mcgroup_creation|mcgroup_join)_validation"
    "|max_rate_enum|fsync_high_avail_files|congestion_control|cc_(sw|ca)_cong_setting_.*|cc_cct|enable_quirks"
    "|no_clients_rereg|consolidate_ipv6_snm_req|lash_start_vl|sm_sl|nue_max_num_vls|quasi_ftree_indexing"
)
_PARSE_ERROR = re.compile("Unrecognized token|Parsing error|Invalid Cached Option|Warning: Cached Option")


def is_secret(name: str) -> bool:
    return name.endswith(("key", "_seed"))


def misspelt_key(name: str) -> Optional[str]:
    """The key that this option was probably meant to be."""
    near = [] if is_secret(name) else difflib.get_close_matches(name, _KEYS, n=1, cutoff=_NEAR_A_KEY)
    return near[0] if near else None


def without_secrets(text: Optional[str]) -> Optional[str]:
    """For surveys, captures and diffs. A comment or a line that opensm cannot read may hold a key too."""
    if text is None:
        return None
    kept = [f"{MANAGED}\n"] if MANAGED in text[:200] else []
    for name, value in rows(text):
        if _NAME.fullmatch(name) and not is_secret(name) and not misspelt_key(name):
            kept.append(f"{name} {hide_keys(value)}\n")
    return "".join(kept)


def has_secrets(text: Optional[str]) -> bool:
    return parse(without_secrets(text)) != parse(text) or hide_keys(text or "") != (text or "")


def with_dummy_keys(text: str) -> str:
    """opensm prints and logs each value that it reads."""
    return "".join(f"{name} {'1' if is_secret(name) else value}\n" for name, value in rows(text))


def parse(text: Optional[str]) -> Dict[str, str]:
    """As opensm reads it: the last line for an option wins."""
    return dict(rows(text or ""))


def rows(text: str) -> List[Tuple[str, str]]:
    split = (line.partition("#")[0].split(None, 1) for line in text.splitlines())
    return [(row[0], row[1].strip()) for row in split if len(row) == 2]


def changed(before: Dict[str, str], after: Dict[str, str]) -> List[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def reload_suffices(before: Dict[str, str], after: Dict[str, str]) -> bool:
    """A reload does not put a deleted option back to its default."""
    return all(name in after and _RELOADABLE.fullmatch(name) for name in changed(before, after))


def number(text: Optional[str]) -> Optional[int]:
    """As C reads it: 0x is hex, and a leading 0 is octal."""
    match = re.fullmatch("(0[xX][0-9a-fA-F]+)|(0[0-7]*)|([1-9][0-9]{0,30})", text or "")
    return int(match.group(), 16 if match.group(1) else 8 if match.group(2) else 10) if match else None


def prefix(settings: Dict[str, str]) -> int:
    return number(settings.get("subnet_prefix")) or DEFAULT_PREFIX


def hides_from_queries(settings: Dict[str, str], nvidias_with_key: bool) -> bool:
    """From protection level 2, a port answers only those who give the M_Key. NVIDIA's opensm raises level 0 to that."""
    raised = nvidias_with_key or settings.get("m_key_per_port") == "TRUE"
    return (number(settings.get("m_key_protection_level")) or (2 if raised else 0)) >= 2


def misreadings(meant: str, printed: str, understood: str) -> List[str]:
    """From what `opensm -F meant -c understood` printed and wrote. Its exit status says nothing."""
    problems = [" ".join(line.split()) for line in printed.splitlines() if _PARSE_ERROR.search(line)]
    effective = parse(understood)
    for name, value in parse(meant).items():
        if effective.get(name) in ("TRUE", "FALSE") and effective[name] != value:
            problems.append(f"{name} {value} is read as {effective[name]}")
    return problems


def unknown_engines(meant: str, usage: str) -> List[str]:
    """opensm -c takes any name, and opensm then falls back to minhop. A plugin may bring engines of its own."""
    settings = parse(meant)
    if "Supported engines" not in usage or settings.get("event_plugin_name", "(null)") != "(null)":
        return []
    known = {*re.findall(r"[\w-]+", usage), "minhop", "no_fallback", "(null)"}
    names = re.findall("[^, \t]+", settings.get("routing_engine", ""))
    return [f"opensm --help names no routing engine {name}" for name in names if name not in known]
