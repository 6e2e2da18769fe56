"""The time that perftest's three bandwidth tests take over that of the quick level, start-up included, in a guest."""

import json
import statistics

from ._soft_roce import soft_roce_guest, timed

ROUNDS = 5
PERFTEST = "pair ib_send_bw; pair ib_write_bw; pair ib_read_bw"
# What a host pays whose Python is not the version that exported the probe.
WITHOUT_BYTECODE = """
import zipfile
with zipfile.ZipFile("/usr/local/bin/linkup-probe") as whole, zipfile.ZipFile("/usr/local/bin/sources", "w") as part:
    for name in whole.namelist():
        if name.endswith(".py"):
            part.writestr(name, whole.read(name))
"""
COMMANDS = {"probe": "linkup-probe", "probe_from_source": "python3 /usr/local/bin/sources", "perftest": PERFTEST}


def main():
    rounds = []
    with soft_roce_guest() as guest:
        guest.run("python3", stdin=WITHOUT_BYTECODE)
        for _ in range(ROUNDS):
            rounds.append({name: timed(guest, command)[0] for name, command in COMMANDS.items()})
            print(", ".join(f"{name} {seconds:.2f} s" for name, seconds in rounds[-1].items()), flush=True)
    medians = {name: statistics.median(each[name] for each in rounds) for name in COMMANDS}
    figures = {
        **{f"{name}_seconds": seconds for name, seconds in medians.items()},
        "ratio_from_source": medians["perftest"] / medians["probe_from_source"],
        "ratio": medians["perftest"] / medians["probe"],
    }
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
