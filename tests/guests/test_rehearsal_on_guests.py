"""Check mode on the demo's fresh rack."""

from lab.guests.cards import card_of
from lab.guests.demo import PROVISION, set_up_fresh_rack

# Left out: what any login writes, and the lab's own folder, whose card is compared by itself.
STATE = r"""
find / -xdev \( -path /var/log -o -path /opt/lab -o -path /root/.ansible \) -prune \
    -o -type d -printf '%p %m %U\n' -o -printf '%p %m %U %s %C@ %l\n'
dpkg-query --show
cut -d ' ' -f 1 /proc/modules
ip -brief address
"""


def state_of(guest):
    card = card_of(guest)
    return {*guest.run(STATE).stdout.splitlines(), f"card {card.flash} {card.running} {card.modes} {card.log}"}


def test_check_mode_prints_the_plan_and_changes_nothing(bare_rack):
    set_up_fresh_rack(bare_rack)
    before = bare_rack.on_each(state_of)
    run = bare_rack.playbook(PROVISION, "--check", "--diff")
    after = bare_rack.on_each(state_of)

    assert run.returncode == 0, run.stdout
    plan = run.stdout.partition("The plan (check mode")[2]
    assert all(word in plan for word in ("node01", "node02", "ibverbs-providers", "firmware", "opensm")), run.stdout
    assert "+DefaultLimitMEMLOCK=infinity" in run.stdout
    assert all(any(line.startswith("/var/lib/dpkg/status ") for line in state) for state in before)
    assert [old ^ new for old, new in zip(before, after, strict=True)] == [set(), set()]
