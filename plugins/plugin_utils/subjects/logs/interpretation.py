"""Says what a message proves where that depends on its numbers, or on the rest of the text.

Each case gives the name of an entry of meanings.yml, or None if the message proves no fault.
"""

from collections.abc import Callable, Mapping

from ....module_utils.devices.ports import Port
from . import verbs_codes as verbs
from .messages import Message, Pasted, ipv4_of

_NO_GID = ("::", "N/A")


def _completion(message: Message, text: Pasted) -> str:
    fields = message.fields
    if "syndrome" in fields:
        status = verbs.SYNDROMES.get(int(fields["syndrome"], 16))
    elif "status_text" in fields:
        status = next(number for number, words in verbs.STATUSES.items() if words == fields["status_text"])
    else:
        status = int(fields["status"][:9])
    if status == verbs.RETRY_EXCEEDED:
        return _silence(message, text)
    if status == verbs.LOCAL_PROTECTION:
        # NCCL registers all that it sends, and sends from the GPU unless it is told not to.
        is_nccl = message.signature.key.startswith("nccl/")
        return "gpu-access" if text.has("gpu") or text.has("gpu-in-prose") or is_nccl else "local-protection"
    if status in (verbs.REMOTE_ACCESS, verbs.REMOTE_OPERATION, verbs.NOT_READY):
        return "remote-error"
    return {verbs.FLUSHED: "flushed", verbs.INVALID_REQUEST: "invalid-request"}.get(status or 0, "failed-transfer")


def _silence(message: Message, text: Pasted) -> str:
    gids = [message.fields[name] for name in ("local_gid", "remote_gid") if name in message.fields]
    # On InfiniBand, every GID looks link-local.
    is_roce = text.has("roce") or "local_gid" in message.fields
    if is_roce and (text.has("link-local") or any(gid.startswith("fe80:") for gid in gids)):
        return "no-answer-link-local"
    return "no-answer-roce" if is_roce or any(map(ipv4_of, gids)) else "no-answer"


def _connection(message: Message, text: Pasted) -> str | None:
    fields, error = message.fields, _error(message)
    if "retrying" in fields or "retrying_again" in fields:
        return None
    if text.has("no-gids"):
        return "no-netdev"
    if fields.get("local_gid") == "::" or text.has("empty-gid") or error in (verbs.ERRNO[19], verbs.ERRNO[61]):
        return "unusable-gid"
    if fields.get("remote_gid") == "::":
        return "remote-error"
    gids = [fields[name] for name in ("local_gid", "remote_gid") if fields.get(name, "::") not in _NO_GID]
    if gids and all(map(ipv4_of, gids)):
        return "no-path" if error != verbs.ERRNO[22] else "no-path-or-gid"
    if any(gid.startswith("fe80:") for gid in gids) and not _is_infiniband(text):
        # No router forwards a link-local GID, and none reaches an IPv4 one.
        return "unusable-gid" if any(map(ipv4_of, gids)) else "no-answer-link-local"
    return "failed-transfer" if _is_infiniband(text) else "no-path-or-gid"


def _allocation(message: Message, text: Pasted) -> str | None:
    error, call = _error(message), message.fields.get("call", "")
    is_memory = "reg" in call or call == "MR"
    # The memlock limit does not count GPU memory.
    if is_memory and (error == verbs.ERRNO[14] or "dmabuf" in call or (text.has("gpu") and error != verbs.ERRNO[12])):
        return "gpu-registration"
    if text.has("memlock-unlimited"):
        return "failed-transfer"
    if error == verbs.ERRNO[12] or (error is None and text.has("memlock-limited")):
        return "memlock"
    if error is None:
        return "registration"
    return "gpu-registration" if is_memory and message.signature.key.startswith("nccl/") else "failed-transfer"


def _opening(message: Message, text: Pasted) -> str | None:
    if "other_program" in message.fields:
        return None
    return "no-permission" if _error(message) in (verbs.ERRNO[1], verbs.ERRNO[13]) else "cannot-open"


def _address(message: Message, text: Pasted) -> str:
    return "ipoib-down" if text.has("ipoib-down") and not text.has("ipoib-up") else "no-cm-route"


def _unavailable_device(message: Message, text: Pasted) -> str:
    """UCX leaves out a port that is not ACTIVE, and one that it cannot open, just as one that is not there."""
    port = port_of(message, text)
    if port is None:
        return "wrong-device-name"
    return "cannot-open" if port.is_active else "inactive-port"


def _no_sm_port(message: Message, text: Pasted) -> str | None:
    ports = text.host.survey.ports
    if ports:
        return "no-umad" if any(port.is_infiniband for port in ports) else None
    return "no-ib-driver" if text.has("core-driver") and not text.has("rdma-driver") else "no-device"


def _umad(message: Message, text: Pasted) -> str | None:
    survey = text.host.survey
    only_ethernet = bool(survey.ports) and all(port.link_layer == "Ethernet" for port in survey.ports)
    return None if survey.platform or only_ethernet else "no-umad"


def _silent_sm(message: Message, text: Pasted) -> str | None:
    """Where the ports are listed, their states say more."""
    return None if text.host.survey.ports else "no-sm"


def _empty_first_gid(message: Message, text: Pasted) -> str | None:
    """A RoCE port takes that GID from its interface, even without a link. Under macvlan an ACTIVE one may lack it."""
    port = port_of(message, text)
    is_wanted = any(port == wanted.port for wanted in text.host.wanted_ports)
    return "no-netdev" if port and is_wanted and port.link_layer == "Ethernet" and not port.is_active else None


CASES: Mapping[str, Callable[[Message, Pasted], str | None]] = {
    "address": _address,
    "allocation": _allocation,
    "completion": _completion,
    "connection": _connection,
    "empty-first-gid": _empty_first_gid,
    "no-sm-port": _no_sm_port,
    "opening": _opening,
    "silence": _silence,
    "silent-sm": _silent_sm,
    "umad": _umad,
    "unavailable-device": _unavailable_device,
}


def port_of(message: Message, text: Pasted) -> Port | None:
    return next((port for port in text.host.survey.ports if port.name == message.port), None)


def _error(message: Message) -> str | None:
    return message.fields.get("error") or verbs.ERRNO.get(int(message.fields.get("errno", "0")[:9]))


def _is_infiniband(text: Pasted) -> bool:
    ports = text.host.survey.ports
    return bool(ports) and all(port.is_infiniband for port in ports)
