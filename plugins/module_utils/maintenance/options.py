"""The options of the modules that interrupt a card."""

from typing import Any, Dict

from ..devices.port_options import parse_requests
from .guards import Care
from .policies import parse_permission, read_option

CARE_SPEC: Dict[str, Any] = {
    "drain": {"type": "str"},
    "resume": {"type": "str"},
    "last_manager": {"type": "str", "default": "refuse"},
    "vfs_in_use": {"type": "str", "default": "refuse"},
    "wait": {"type": "int", "default": 120},
}


def read_care(options: Dict[str, Any]) -> Care:
    last_manager = read_option(options, "last_manager", parse_permission) == "allow"
    care = Care(parse_requests(options["ports"]), options["drain"], options["resume"], last_manager, options["wait"])
    return care._replace(vfs_in_use=read_option(options, "vfs_in_use", parse_permission) == "allow")
