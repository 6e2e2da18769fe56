"""The numbers and words in which verbs reports an error, from Linux and rdma-core's enum_strs.c."""

ERRNO = {
    1: "Operation not permitted",
    2: "No such file or directory",
    5: "Input/output error",
    12: "Cannot allocate memory",
    13: "Permission denied",
    14: "Bad address",
    19: "No such device",
    22: "Invalid argument",
    61: "No data available",
    95: "Operation not supported",
    101: "Network is unreachable",
    110: "Connection timed out",
    113: "No route to host",
}

LOCAL_PROTECTION = 4
FLUSHED = 5
INVALID_REQUEST = 9
REMOTE_ACCESS = 10
REMOTE_OPERATION = 11
RETRY_EXCEEDED = 12
NOT_READY = 13
STATUSES = {
    1: "local length error",
    2: "local QP operation error",
    LOCAL_PROTECTION: "local protection error",
    FLUSHED: "Work Request Flushed Error",
    INVALID_REQUEST: "remote invalid request error",
    REMOTE_ACCESS: "remote access error",
    REMOTE_OPERATION: "remote operation error",
    RETRY_EXCEEDED: "transport retry counter exceeded",
    NOT_READY: "RNR retry counter exceeded",
}
# The status behind each syndrome of an mlx5 card.
SYNDROMES = {
    0x4: LOCAL_PROTECTION,
    0x5: FLUSHED,
    0x12: INVALID_REQUEST,
    0x13: REMOTE_ACCESS,
    0x14: REMOTE_OPERATION,
    0x15: RETRY_EXCEEDED,
    0x16: NOT_READY,
}

# Each as libibverbs words it, and by the end of its constant's name.
PORT_LOST = ("port error", "PORT_ERR")
PORT_BACK = ("port active", "PORT_ACTIVE")
DEVICE_FATAL = ("local catastrophic error", "DEVICE_FATAL")
EVENTS = (
    *(names[0] for names in (PORT_LOST, PORT_BACK, DEVICE_FATAL)),
    *("client reregistration", "GID table change", "LID change", "P_Key change", "SM change"),
    *("communication established", "last WQE reached"),
)
