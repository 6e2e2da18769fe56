"""A flat FUSE folder for the few sysfs attributes whose writes act at once, and can be refused with an errno."""

import errno
import os
import stat
import struct

REQUEST = struct.Struct("=IIQQ16x")  # length, operation, serial number, node
LOOKUP, GETATTR, SETATTR, OPEN, READ, WRITE, RELEASE, FLUSH, INIT = 1, 3, 4, 14, 15, 16, 18, 25, 26
UNANSWERED = (2, 36, 42)  # FORGET, INTERRUPT, BATCH_FORGET
ROOT, DIRECT_IO = 1, 1


def serve(device, show, store):
    """Answer on an open /dev/fuse until it is unmounted. `show(name)` gives text; `store(name, text)` may raise."""
    names = [None, "."]
    try:
        while True:
            request = os.read(device, 1 << 14)
            _, operation, serial, node = REQUEST.unpack_from(request)
            if operation in UNANSWERED:
                continue
            try:
                error, answer = 0, _answer(operation, node, request[REQUEST.size :], names, show, store)
            except OSError as refusal:
                error, answer = -refusal.errno, b""
            os.write(device, struct.pack("=IiQ", 16 + len(answer), error, serial) + answer)
    except OSError:
        os.close(device)


def _answer(operation, node, body, names, show, store):
    if operation == INIT:
        return struct.pack("=IIIIHHI", 7, 19, 0, 0, 0, 0, 4096)
    if operation == LOOKUP:
        name = body.rstrip(b"\0").decode()
        if name not in names:
            names.append(name)
        return struct.pack("=Q32x", names.index(name)) + _status(names.index(name))
    if operation in (GETATTR, SETATTR):
        return bytes(16) + _status(node)
    if operation == OPEN:
        show(names[node])  # so that an opening alone is seen
        return struct.pack("=QI4x", 0, DIRECT_IO)
    if operation == READ:
        offset, size = struct.unpack_from("=8xQI", body)
        return f"{show(names[node])}\n".encode()[offset : offset + size]
    if operation == WRITE:
        store(names[node], body[40:].decode())
        return struct.pack("=I4x", len(body) - 40)
    if operation in (RELEASE, FLUSH):
        return b""
    raise OSError(errno.ENOSYS, "not needed")


def _status(node):
    mode = stat.S_IFDIR | 0o755 if node == ROOT else stat.S_IFREG | 0o644
    return struct.pack("=QQ44xII20x", node, 4096, mode, 1)
