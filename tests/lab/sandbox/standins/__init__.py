"""Programs that stand in for a distribution's own, inside a sandbox. Each is a link to one script that calls `main`."""

import os
import sys

LIBRARY = "/usr/lib/linkup-lab"
REAL = "/run/lab"  # this machine's /usr is below it
CARDS = "/run/lab/cards"
MEMLOCK = "/run/systemd/memlock"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# Those that every host has, and the module that holds a function of that name. `packages` holds the rest.
COMMANDS = {
    "/usr/sbin/modprobe": "modprobe",
    "/usr/sbin/modinfo": "modprobe",
    "/usr/bin/systemctl": "systemctl",
    "/usr/bin/networkctl": "networkd",
    "/usr/sbin/reboot": "system",
    "/usr/sbin/shutdown": "system",
    f"{LIBRARY}/startup": "system",
    f"{LIBRARY}/restart-card": "system",
    f"{LIBRARY}/unpack": "packages",
}


class KernelError(Exception):
    pass


def main():
    name = os.path.basename(sys.argv[0])
    if os.path.realpath(sys.argv[0]) != f"{LIBRARY}/standin" or not os.path.exists("/run/lab/kernel"):
        sys.exit("A stand-in runs only inside a sandbox.")
    os.environ.setdefault("PATH", PATH)
    if name.startswith(("mst", "mlx", "flint")):
        from ...card import tools

        tools.main(CARDS, f"{REAL}/usr/bin/mstflint")
        return
    if [name, *sys.argv[1:]] == ["systemctl", "show", "-p", "DefaultLimitMEMLOCK"]:
        # Every survey asks this, and the code for units takes longer to load than the real program takes to run.
        print(f"DefaultLimitMEMLOCK={read(MEMLOCK)}")
        return
    module = next((module for path, module in COMMANDS.items() if path.endswith(f"/{name}")), "packages")
    try:
        sys.exit(getattr(__import__(module, globals(), level=1), name.replace("-", "_"))(*sys.argv[1:]))
    except KernelError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


def kernel(*call):
    """Ask the rack, which plays the kernel."""
    import _socket  # `socket` takes longer to import than most stand-ins take to run
    import json

    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect("/run/lab/kernel")
    connection.sendall(json.dumps(call).encode())
    answer = json.loads(b"".join(iter(lambda: connection.recv(1 << 16), b"")))
    connection.close()
    if "error" in answer:
        raise KernelError(answer["error"])
    return answer["value"]


def read(path):
    """The text of a file, or nothing if there is none."""
    try:
        with open(path) as file:
            return file.read()
    except FileNotFoundError:
        return ""


def write(path, content, mode=0o644):
    with open(vacate(path), "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
    os.chmod(path, mode)


def vacate(path):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if os.path.lexists(path):
        os.unlink(path)
    return path


def files_in(folders, suffix):
    """In the order of their names. A file hides those of the same name in later folders."""
    found = {
        name: f"{folder}/{name}" for folder in reversed(folders) if os.path.isdir(folder) for name in os.listdir(folder)
    }
    return [found[name] for name in sorted(found) if name.endswith(suffix)]


def read_settings(paths):
    """systemd's files, as lists of values by "Section.Key". An empty value clears the list."""
    settings = {}
    for path in paths:
        section = ""
        for line in (line.strip() for line in read(path).replace("\\\n", " ").splitlines()):
            if line.startswith("["):
                section = line.strip("[]")
            elif "=" in line and line[0] not in "#;":
                key, value = (part.strip() for part in line.split("=", 1))
                settings[f"{section}.{key}"] = [*settings.get(f"{section}.{key}", []), value] if value else []
    return settings


def last(settings, key, default=""):
    return (settings.get(key) or [default])[-1]
