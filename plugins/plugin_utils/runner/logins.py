"""Says how the inventory and Ansible's configuration would have each host reached."""

import contextlib
import functools
import re
import shlex
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.template import Templar

from ...module_utils.base.finding import InvalidValue
from ..core.untagged import untagged
from ..sources.login import Become, Login
from .inventory_sources import Sources

_SSH_CONNECTIONS = ("ssh", "smart", "paramiko", "paramiko_ssh", "libssh")
_ACCESS = re.compile(
    "ansible_((ssh_)?(host|port|user|private_key_file)|ssh_(common_|extra_)?args|connection|python_interpreter"
    "|become(_user|_method|_exe)?)"
)


def login_of(sources: Sources, host: Any) -> Login:
    """Raises InvalidValue for a host that cannot be reached this way."""
    try:
        return _login_of(sources, host)
    except AnsibleError as error:
        raise InvalidValue(str(error)) from error


def _login_of(sources: Sources, host: Any) -> Login:
    variables = sources.variables_of(host)

    def setting(*names: str, default: Any = None) -> Any:
        """The variables ansible_NAME, of which the last one set wins, as in Ansible."""
        raw = next((variables[key] for name in names[::-1] if (key := f"ansible_{name}") in variables), None)
        return default if raw is None else _rendered(raw, sources, variables)

    connection = str(setting("connection", default=constants.DEFAULT_TRANSPORT)).rpartition(".")[2]
    if connection == "local":
        return Login(str(host.name), None)
    if connection not in _SSH_CONNECTIONS:
        raise InvalidValue(f"ansible_connection is {connection}, and this command speaks only SSH")

    options: list[str] = []
    for flag, value in (
        ("-p", setting("port", "ssh_port", default=constants.DEFAULT_REMOTE_PORT)),
        ("-l", setting("user", "ssh_user", default=constants.DEFAULT_REMOTE_USER)),
        ("-i", setting("private_key_file", "ssh_private_key_file", default=constants.DEFAULT_PRIVATE_KEY_FILE)),
    ):
        options += [flag, str(value)] if value else []
    for name in ("ssh_args", "ssh_common_args", "ssh_extra_args"):
        options += _words(name, setting(name, default=_configured(name)))

    become = None
    if boolean(setting("become", default=constants.DEFAULT_BECOME), strict=False):
        method = str(setting("become_method", default=constants.DEFAULT_BECOME_METHOD)).rpartition(".")[2]
        if method != "sudo":
            raise InvalidValue(f"ansible_become_method is {method}, and this command knows only sudo")
        become = Become(
            _words("become_exe", setting("become_exe", "sudo_exe", default=constants.DEFAULT_BECOME_EXE) or "sudo"),
            str(setting("become_user", "sudo_user", default=constants.DEFAULT_BECOME_USER)),
            _text(setting("become_password", "become_pass", "sudo_pass")),
        )
    password = _text(setting("password", "ssh_pass", "ssh_password"))
    return Login(str(host.name), str(setting("host", "ssh_host", default=host.name)), tuple(options), password, become)


def access_variables(sources: Sources, host: Any) -> dict[str, Any]:
    """The inventory's variables that say how a host is reached, less any password."""
    variables, access = sources.variables_of(host), {}
    for name in filter(_ACCESS.fullmatch, variables):
        with contextlib.suppress(AnsibleError):
            access[str(name)] = _rendered(variables[name], sources, variables)
    return access


def _rendered(raw: Any, sources: Sources, variables: dict[str, Any]) -> Any:
    is_template = isinstance(raw, str) and "{" in raw
    return untagged(Templar(loader=sources.loader, variables=variables).template(raw) if is_template else raw)


def _words(name: str, value: object) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(str(value)))
    except ValueError as error:
        raise InvalidValue(f"ansible_{name}: {error}") from error


def _text(value: object) -> str | None:
    return None if value is None else str(value)


@functools.cache
def _configured(name: str) -> str:
    """From ansible.cfg or the environment. Loading the ssh plugin for the whole of its options takes far longer."""
    definition = {"default": "", "env": [{"name": f"ANSIBLE_{name.upper()}"}]}
    constants.config.initialize_plugin_configuration_definitions(
        "connection", "linkup", {name: {**definition, "ini": [{"section": "ssh_connection", "key": name}]}}
    )
    return str(constants.config.get_config_value(name, plugin_type="connection", plugin_name="linkup"))
