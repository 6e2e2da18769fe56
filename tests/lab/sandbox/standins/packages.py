"""The package managers. Installing makes this machine's real programs visible."""

import os
import sys

from . import LIBRARY, REAL, catalogue, read, vacate, write

DATABASE = "/var/lib/linkup-lab"
MULTIARCH = f"/usr/lib/{os.uname().machine}-linux-gnu"


def set_up(distribution, with_stack, extra):
    write(f"{DATABASE}/distribution", distribution)
    for path in ("/etc/os-release", "/usr/lib/os-release"):
        write(path, _distribution()["release"])
    write("/etc/hostname", f"{os.uname().nodename}\n")
    write("/etc/hosts", f"127.0.0.1 localhost {os.uname().nodename}\n")
    for name in _distribution()["managers"]:
        _link(f"{LIBRARY}/standin", f"/usr/bin/{name}")
    unpack(*(name for name in _distribution()["packages"] if with_stack and name not in ("opensm", "mft")), *extra)


def unpack(*names):
    for name in names:
        paths = [path for part in _distribution()["packages"][name] for path in _PARTS[part]()]
        write(f"{DATABASE}/packages/{name}", "\n".join(paths))


def apt_get(*arguments):
    fresh = "opensm" not in _installed()
    status = _manage(arguments, "E: Unable to locate package {}", 100)
    if fresh and "opensm" in _installed():
        from .systemctl import systemctl

        systemctl("enable", "opensm")
        policy = "/usr/sbin/policy-rc.d"
        if not os.access(policy, os.X_OK) or os.system(f"{policy} opensm start") >> 8 != 101:
            systemctl("start", "opensm")
    return status


def dnf(*arguments):
    return _manage(arguments, "Error: Unable to find a match: {}", 1)


yum = dnf


def zypper(*arguments):
    return _manage(arguments, "No provider of '{}' found.", 104)


def dpkg_query(*arguments):
    template, names = _query(arguments, ("-f", "--showformat"), "${Package}\\t${Version}\\n")
    for name in names or _installed():
        if name in _installed():
            fields = {
                "Package": name,
                "db:Status-Status": "installed",
                "Status": "install ok installed",
                "Version": "1",
            }
            first, *rest = template.split("${")
            print(
                first,
                *(fields.get(key, "") + text for key, text in (part.split("}", 1) for part in rest)),
                sep="",
                end="",
            )
        else:
            print(f"dpkg-query: no packages found matching {name}", file=sys.stderr)
    return int(not set(names) <= set(_installed()))


def rpm(*arguments):
    import re

    template, names = _query(arguments, ("--qf", "--queryformat"), "%{NAME}-1-1.x86_64\\n")
    missing = 0
    for name in names or _installed():
        if name in _installed():
            print(re.sub(r"%\{\w+\}", "1", template.replace("%{NAME}", name)), end="")
        elif "-qa" not in arguments:
            print(f"package {name} is not installed")
            missing += 1
    return missing


def _query(arguments, format_flags, template):
    names, rest = [], iter(arguments)
    for argument in rest:
        flag, _, value = argument.partition("=")
        if flag in format_flags:
            template = value or next(rest)
        elif not flag.startswith("-"):
            names.append(argument)
    return template.replace("\\n", "\n").replace("\\t", "\t"), names


def _manage(arguments, unknown, failure):
    verb, *names = [word for word in arguments if not word.startswith("-") and "=" not in word]
    if verb in ("update", "makecache", "refresh"):
        return 0
    offered = {} if os.path.exists(f"{DATABASE}/offline") else _distribution()["packages"]
    for name in (name for name in names if name not in offered and name not in _installed()):
        print(unknown.format(name), file=sys.stderr)
        return failure
    if verb in ("remove", "purge"):
        for record in (f"{DATABASE}/packages/{name}" for name in names if name in _installed()):
            for path in (*read(record).split(), record):
                vacate(path)
    elif verb in ("install", "reinstall"):
        again = verb == "reinstall" or {"--reinstall", "--force"} & set(arguments)
        unpack(*(name for name in names if again or name not in _installed()))
    else:
        return f"The lab does not emulate: {verb}"
    return 0


def _installed():
    return sorted(os.listdir(f"{DATABASE}/packages")) if os.path.isdir(f"{DATABASE}/packages") else []


def _distribution():
    return catalogue.DISTRIBUTIONS[read(f"{DATABASE}/distribution")]


def _link(target, path):
    os.symlink(target, vacate(path))
    return path


def _real(path):
    return _link(f"{REAL}{path}", path)


def _providers():
    folder = MULTIARCH if read(f"{DATABASE}/distribution") == "debian" else "/usr/lib64"
    for name in catalogue.PROVIDERS:
        files = {
            f"/etc/libibverbs.d/{name}.driver": f"driver {name}\n",
            f"{folder}/libibverbs/lib{name}-rdmav34.so": "",
        }
        for path, text in files.items():
            write(path, text)
            yield path


def _opensm():
    import re

    distribution = read(f"{DATABASE}/distribution")
    folder = "/etc/rdma" if distribution == "rocky" else "/etc/opensm"
    for path in (folder, "/var/cache/opensm"):
        os.makedirs(path, exist_ok=True)
    yield _real("/usr/sbin/opensm")
    if distribution == "debian":
        _configuration("/etc/default/opensm", "PORTS=ALL\n")
        yield from (_real(f"/usr/lib/systemd/system/{name}.service") for name in ("opensm", "opensm@"))
        if "infiniband-diags" not in _installed():
            unpack("infiniband-diags")
        return
    _configuration("/etc/sysconfig/opensm", '#GUIDS="0x0002c90300048ca1 0x0002c90300048ca2"\n#PRIORITY=15\n')
    write("/usr/lib/systemd/system/opensm.service", catalogue.LAUNCHER_UNIT)
    write("/usr/libexec/opensm-launch", catalogue.LAUNCHER.replace("CONFIGURATION", folder), 0o755)
    yield from ("/usr/lib/systemd/system/opensm.service", "/usr/libexec/opensm-launch")
    if distribution == "rocky":
        # Red Hat builds opensm with another folder for its files, so the copy's built-in paths are rewritten.
        with open("/usr/sbin/opensm", "rb") as file:
            program = re.sub(rb"/etc/opensm/([\w.-]+\0)", rb"/etc/rdma/\1\0\0", file.read())
        write("/usr/sbin/opensm", program, 0o755)
        _configuration("/etc/rdma/partitions.conf", "Default=0x7fff, ipoib, mtu=4, rate=3, defmember=full: ALL;\n")


def _naming_rule():
    path = f"/usr/lib/{catalogue.NAMING_RULE}"
    write(path, 'ACTION=="add", SUBSYSTEM=="infiniband", PROGRAM="rdma_rename %k NAME_FALLBACK"\n')
    return [path]


def _configuration(path, text):
    if not os.path.exists(path):
        write(path, text)


def _firmware_tools(*names):
    """mstfwreset runs mstmcra."""
    return [*(_link(f"{LIBRARY}/firmware-tool", f"/usr/bin/{name}") for name in names), _real("/usr/bin/mstmcra")]


_PARTS = {
    "diagnostics": lambda: [_real(f"/usr/sbin/{name}") for name in catalogue.DIAGNOSTICS],
    "mstflint": lambda: _firmware_tools("mstflint", "mstconfig", "mstfwreset", "mstreg"),
    "mft": lambda: _firmware_tools("flint", "mlxconfig", "mlxfwreset", "mlxreg"),
    "pciutils": lambda: [_real(f"/usr/bin/{name}") for name in ("lspci", "setpci")],
    "naming-rule": _naming_rule,
    "opensm": _opensm,
    "providers": _providers,
    "verbs": lambda: [_link(f"{LIBRARY}/libibverbs.so.1", f"{MULTIARCH}/libibverbs.so.1")],
}
