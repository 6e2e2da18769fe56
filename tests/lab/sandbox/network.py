"""`ip link` and `ip address` on a sandbox's interfaces. They carry no traffic."""

import errno
import ipaddress
import os

from ..card.face import Interface


def ip(kernel, sysfs, arguments):
    """Return what `ip` would print, or raise an OSError with its complaint."""
    options = [word for word in arguments if word.startswith("-")]
    subject, verb, *words = [*(word for word in arguments if word not in options), "show"]
    words = words[:-1]
    if (subject, words) == ("route", ["table", "all"]):
        # A sandbox has no network, and so no route.
        return ""
    is_link = "link".startswith(subject)
    if (
        "route".startswith(subject)
        or "-j" in options
        or "-json" in options
        or not (is_link or "address".startswith(subject))
    ):
        raise OSError(errno.ENOSYS, f"The lab does not emulate: ip {' '.join(arguments)}")
    if verb in ("show", "list"):
        chosen = [kernel.interface(words[-1])] if words else kernel.interfaces
        return _show_links(kernel, chosen, sysfs) if is_link else _show_addresses(chosen, options, everything=not words)
    (_change_link if is_link else _change_address)(kernel, verb, words)
    kernel.draw()
    return ""


def _show_links(kernel, interfaces, sysfs):
    lines = []
    for each in interfaces:
        state, kind, address = (
            (sysfs / "class/net" / each.name / name).read_text().strip() for name in ("operstate", "type", "address")
        )
        flags = "BROADCAST,MULTICAST" + ",UP" * each.up + ",LOWER_UP" * (state == "up")
        name = f"{each.name}@{each.parent.name}" if each.parent else each.name
        link = f"link/{'infiniband' if kind == '32' else 'ether'} {address}"
        link += kernel.vfs.listing(_function_of(kernel, each), kind == "32")
        lines.append(f"{each.index}: {name}: <{flags}> mtu {each.mtu} state {state.upper()} mode DEFAULT\\    {link}\n")
    return "".join(lines)


def _show_addresses(interfaces, options, everything):
    rows = [(1, "lo", "127.0.0.1/8", "host")] * everything
    rows += [(each.index, each.name, address, "global") for each in interfaces for address in each.addresses]
    return "".join(
        f"{index}: {name}    {'inet6' if ':' in address else 'inet'} {address} scope {scope} {name}"
        "\\       valid_lft forever preferred_lft forever\n"
        for index, name, address, scope in rows
        if ("-4" if ":" in address else "-6") not in options
    )


def _change_address(kernel, verb, words):
    addresses = kernel.interface(_after("dev", words)).addresses
    if verb == "flush":
        addresses.clear()
        return
    address = str(ipaddress.ip_interface(words[0]))
    if verb == "add" and address in addresses:
        raise _netlink(errno.EEXIST)
    if verb.startswith("del"):
        if address not in addresses:
            raise _netlink(errno.EADDRNOTAVAIL)
        addresses.remove(address)
    elif address not in addresses:
        addresses.append(address)


def _change_link(kernel, verb, words):
    name = _after("dev", words) or _after("name", words) or words[2 if words[0] == "link" else 0]
    if verb == "add":
        parent = kernel.interface(_after("link", words))
        if any(each.name == name for each in kernel.interfaces):
            raise _netlink(errno.EEXIST)
        if len(name) > 15 or _after("type", words) != "ipoib":
            raise _netlink(errno.EINVAL)
        pkey = int(_after("pkey", words) or "0", 0)
        kernel.interfaces.append(Interface(name, parent.guid, next(kernel.indexes), 2044, parent=parent, pkey=pkey))
    interface = kernel.interface(name)
    if "vf" in words:
        kernel.vfs.set(_function_of(kernel, interface), *words[words.index("vf") + 1 :])
        return
    if verb.startswith("del"):
        if interface.parent is None:
            raise _netlink(errno.EOPNOTSUPP)
        kernel.interfaces.remove(interface)
    if mode := _after("mode", words):
        kernel.set_ipoib_mode(interface, mode)
    if mtu := _after("mtu", words):
        limit = {"datagram": 4092, "connected": 65520}[interface.mode] if interface.name.startswith("ib") else 65520
        if not 68 <= int(mtu) <= limit:
            raise _netlink(errno.EINVAL)
        interface.mtu = int(mtu)
    interface.up = "up" in words or (interface.up and "down" not in words)


def _function_of(kernel, interface):
    return next(port.pci for _, port in kernel.ports() if port.guid == interface.guid)


def _after(keyword, words):
    return words[words.index(keyword) + 1] if keyword in words[:-1] else None


def _netlink(number):
    return OSError(number, f"RTNETLINK answers: {os.strerror(number)}")
