"""How the mlx4 driver chooses port types (drivers/net/ethernet/mellanox/mlx4/main.c)."""

import errno


def load(card, port_type_array=()):
    """The driver starts from the firmware's settings; the module's parameter overrides them on VPI ports."""
    kinds = card.link_types
    if len(card.model.protocols) > 1:
        for index, number in enumerate(port_type_array[: len(kinds)]):
            kinds[index] = {1: "ib", 2: "eth"}.get(number, kinds[index])
    sensing = [index for index, kind in enumerate(kinds) if kind == "auto"]
    card.set(port_types=["ib" if kind == "auto" else kind for kind in kinds], sensing=sensing, refused_types={})


def show(card, index):
    mode = card.modes[index]
    return f"auto ({mode})" if index in card.sensing else mode


def store(card, index, text):
    """Write to mlx4_portN, and return whether the device is registered anew. An OSError holds the kernel's log line."""
    if text not in ("ib\n", "eth\n", "auto\n"):
        raise OSError(errno.EINVAL, f"{text.strip()} is not supported port type")
    kind, before = text.strip(), card.modes
    if not ({"ib", "eth"} if kind == "auto" else {kind}) <= set(card.model.protocols):
        raise OSError(errno.EOPNOTSUPP, f"Requested port type for port {index + 1} is not supported on this HCA")
    asked = {**card.refused_types, str(index): kind}
    card.set(refused_types=asked)
    if kind == "auto" and not card.mixed_ports:
        raise OSError(
            errno.EOPNOTSUPP,
            "Auto sensing is not supported on this HCA. Set only 'eth' or 'ib' for both ports (should be the same)",
        )
    after = [asked.get(str(port), mode).replace("auto", mode) for port, mode in enumerate(before)]
    if len(set(after)) > 1 and not card.mixed_ports:
        raise OSError(errno.EOPNOTSUPP, "Only same port types supported on this HCA, aborting")
    sensing = [port for port in card.sensing if port != index] + [index] * (kind == "auto")
    card.set(port_types=after, sensing=sensing, refused_types={})
    if after != before:
        card.record("port-type", port_types=after)
    return after != before
