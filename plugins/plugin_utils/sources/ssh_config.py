"""Asks OpenSSH what its configuration says of a host, so that Include, Match and every -o mean what they do to ssh."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils.base.commands import run
from ...module_utils.base.finding import InvalidValue

MOST_JUMPS = 8


@dataclass(frozen=True)
class Endpoint:
    """`key_name` is the host's name in known_hosts."""

    address: str
    port: int
    user: str
    key_name: str
    known_hosts: tuple[str, ...]
    identities: tuple[str, ...]
    identities_only: bool
    agent: str | None
    connect_timeout: int | None
    command: str | None
    jump: "Endpoint | None"


def endpoint_of(name: str, options: Sequence[str], depth: int = 0) -> Endpoint:
    if depth > MOST_JUMPS:
        raise InvalidValue(f"the jump hosts on the way to {name} form a loop")
    answer = run(["ssh", "-G", *options, "--", name])
    if not answer.ok:
        raise InvalidValue(f"ssh does not take this host's options: {answer.error_text()}")
    lines = [line.partition(" ")[::2] for line in answer.stdout.splitlines()]
    config = {key: value for key, value in lines if value != "none" or key == "identityagent"}
    address, port, user = config["hostname"], int(config["port"]), config["user"]
    tokens = {"%": "%", "h": address, "p": str(port), "r": user, "n": name, "d": os.path.expanduser("~")}

    def expanded(text: str) -> str:
        return os.path.expanduser(re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text))

    known_hosts = f"{config.get('userknownhostsfile', '')} {config.get('globalknownhostsfile', '')}".split()
    return Endpoint(
        address,
        port,
        user,
        key_name=config.get("hostkeyalias") or (address if port == 22 else f"[{address}]:{port}"),
        known_hosts=tuple(map(expanded, known_hosts)),
        identities=tuple(expanded(value) for key, value in lines if key == "identityfile"),
        identities_only=config.get("identitiesonly") == "yes",
        agent=_agent(expanded(config.get("identityagent", "SSH_AUTH_SOCK"))),
        connect_timeout=int(config["connecttimeout"]) if "connecttimeout" in config else None,
        command=expanded(config["proxycommand"]) if "proxycommand" in config else None,
        jump=_last_jump(config["proxyjump"], options, depth) if "proxyjump" in config else None,
    )


def _agent(setting: str) -> str | None:
    if setting == "SSH_AUTH_SOCK" or setting.startswith("$"):
        return os.environ.get(setting.removeprefix("$"))
    return None if setting == "none" else setting


def _last_jump(jumps: str, options: Sequence[str], depth: int) -> Endpoint:
    """As ssh does it: a jump host gets the same -F, and no other option."""
    earlier, _, last = jumps.rpartition(",")
    user, _, place = last.removeprefix("ssh://").rpartition("@")
    port = re.search(r":([0-9]+)$", place)
    own = [("-l", user), ("-p", port and port[1]), ("-J", earlier)]
    own += [("-F", word[2:] or options[at + 1]) for at, word in enumerate(options) if word.startswith("-F")]
    name = place.removesuffix(port[0] if port else "").strip("[]")
    return endpoint_of(name, [word for flag, value in own if value for word in (flag, value)], depth + 1)
