"""modprobe and modinfo. A module exists if modules.dep lists it."""

import os
import sys

from . import KernelError, catalogue, files_in, kernel, read

DEPENDENCIES = {
    "ib_core": [],
    "ib_cm": ["ib_core"],
    "iw_cm": ["ib_core"],
    "ib_uverbs": ["ib_core"],
    "ib_umad": ["ib_core"],
    "ib_ipoib": ["ib_core", "ib_cm"],
    "rdma_cm": ["ib_core", "ib_cm", "iw_cm"],
    "rdma_ucm": ["ib_core", "ib_cm", "iw_cm", "rdma_cm", "ib_uverbs"],
    "mlx4_core": [],
    "mlx4_en": ["mlx4_core"],
    "mlx4_ib": ["mlx4_core", "ib_core", "ib_uverbs"],
    "mlx5_core": [],
    "mlx5_ib": ["mlx5_core", "ib_core", "ib_uverbs"],
}
FOLDER = f"/lib/modules/{os.uname().release}"


def modprobe(*arguments):
    from . import networkd

    flags = {word for word in arguments if word.startswith("-")}
    names = [word.replace("-", "_") for word in arguments if word not in flags and "=" not in word]
    many, status = flags & {"-a", "--all", "-r", "--remove"}, 0
    for name in names if many else names[:1]:
        try:
            if not _exists(name):
                raise KernelError(f"Module {name} not found in directory {FOLDER}")
            if flags & {"-r", "--remove"}:
                kernel("unload", name)
            elif not flags & {"-n", "--dry-run"}:
                load(name, [word for word in arguments if "=" in word])
        except KernelError as error:
            print(f"modprobe: {'WARNING' if many else 'FATAL'}: {error}", file=sys.stderr)
            status = 1
    networkd.on_new_interfaces()
    return status


def load(name, parameters=()):
    for module in (*DEPENDENCIES[name], name):
        for command in _rules("install", module):
            if command[0].endswith("false"):
                raise KernelError(f"could not insert '{name}': Invalid argument")
            if command[0].endswith("true"):
                return
        options = [*(word for words in _rules("options", module) for word in words), *parameters]
        adds_devices = module.endswith("_ib") and not os.path.exists(f"/sys/module/{module}")
        kernel("load", module, dict(option.partition("=")[::2] for option in options))
        if adds_devices and _udev_renames():
            kernel("rename_devices")


def _udev_renames():
    paths = (f"{root}/{catalogue.NAMING_RULE}" for root in ("/etc", "/usr/lib"))
    return "NAME_FALLBACK" in read(next(filter(os.path.exists, paths), ""))


def load_at_boot(names):
    """udev and systemd-modules-load honour the blacklist, and carry on after a failure."""
    for name in (name.replace("-", "_") for name in names):
        try:
            if _exists(name) and not _rules("blacklist", name):
                load(name)
        except KernelError as error:
            print(error, file=sys.stderr)


def modinfo(*arguments):
    name = arguments[-1].replace("-", "_")
    if not _exists(name):
        return f"modinfo: ERROR: Module {name} not found."
    print(f"{'' if '-n' in arguments else 'filename:       '}{FOLDER}/kernel/{name}.ko")
    return 0


def _exists(name):
    return f"/{name}.ko:" in read(f"{FOLDER}/modules.dep")


def _rules(kind, module):
    paths = files_in(["/etc/modprobe.d", "/run/modprobe.d", "/usr/lib/modprobe.d"], ".conf")
    rules = (line.split() for path in paths for line in read(path).splitlines())
    return [words[2:] for words in rules if words[:1] == [kind] and words[1].replace("-", "_") == module]
