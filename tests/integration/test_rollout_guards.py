"""What the modules of a rollout do alone: they spare a shared card, and write a mode for the kernel that boots next."""

from lab.rack import CardSpec, HostSpec
from support.firmware import codes
from support.next_kernel import NEXT, install_next_kernel


def test_a_multi_host_card_is_reset_only_if_it_is_named(make_rack):
    rack = make_rack([HostSpec("node01", [CardSpec(mode="eth")])])
    host, card = rack["node01"], rack["node01"].cards[0]
    rack.module(host, "port_mode", {"ports": [{"mode": "ib"}]})
    resetting = {"activation": "reset", "wait": 0}
    assert codes(rack.module(host, "activate", {**resetting, "multi_host": [card.pci]})) == ["reset-card-shared"]

    described = '#!/bin/sh\n[ "$4" != full ] || echo "Description: OCP3.0; Multi Host or Socket Direct"\n'
    host.write("/usr/local/sbin/mstflint", f'{described}exec /usr/bin/mstflint "$@"\n', 0o755)
    assert (codes(rack.module(host, "activate", resetting)), card.count("reset")) == (["reset-card-shared"], 0)
    assert (codes(rack.module(host, "activate", {**resetting, "reset_shared": [card.pci]})), card.count("reset")) == (
        [],
        1,
    )


def test_an_mlx4_mode_goes_into_the_initramfs_of_the_next_kernel_and_of_the_running_one(make_rack):
    rack = make_rack([HostSpec("node01", [CardSpec("ConnectX-3")], os="rocky")])
    host = rack["node01"]
    install_next_kernel(host)
    running = host.run("uname -r").stdout.strip()
    host.write(f"/boot/initramfs-{running}.img", "")
    host.write("/usr/bin/dracut", '#!/bin/sh\necho "$@" >> /run/built\n', 0o755)
    rack.module(host, "port_mode", {"ports": [{"mode": "eth"}], "apply": "later"})
    assert set(host.read("/run/built").splitlines()) == {f"--force --kver {release}" for release in (running, NEXT)}
