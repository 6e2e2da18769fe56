"""The distributions that a sandbox can play, and what their packages hold."""

DIAGNOSTICS = (
    "iblinkinfo",
    "ibnetdiscover",
    "ibportstate",
    "ibqueryerrors",
    "ibstat",
    "perfquery",
    "saquery",
    "sminfo",
    "smpquery",
)
PROVIDERS = ("mlx4", "mlx5", "mthca", "hfi1verbs", "ipathverbs", "rxe", "siw")
NAMING_RULE = "udev/rules.d/60-rdma-persistent-naming.rules"

_COMMON = {
    "rdma-core": ["naming-rule"],
    "infiniband-diags": ["diagnostics"],
    "mstflint": ["mstflint"],
    "mft": ["mft"],
    "opensm": ["opensm"],
    "pciutils": ["pciutils"],
}

# `packages` names the parts that each package installs (see packages.py).
DISTRIBUTIONS = {
    "debian": {
        "release": 'PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"\nNAME="Debian"\nVERSION_ID="12"\nID=debian\n',
        "managers": ["apt-get", "dpkg-query"],
        "packages": {
            **_COMMON,
            "ibverbs-providers": ["providers"],
            "libibverbs1": ["verbs"],
            "librdmacm1": [],
            "ibverbs-utils": [],
        },
    },
    "rocky": {
        "release": 'PRETTY_NAME="Rocky Linux 9.4 (Blue Onyx)"\nNAME="Rocky Linux"\nVERSION_ID="9.4"\nID="rocky"\n'
        'ID_LIKE="rhel centos fedora"\n',
        "managers": ["dnf", "yum", "rpm"],
        "packages": {**_COMMON, "libibverbs": ["verbs", "providers"], "librdmacm": [], "libibverbs-utils": []},
    },
    "opensuse": {
        "release": 'PRETTY_NAME="openSUSE Leap 15.6"\nNAME="openSUSE Leap"\nVERSION_ID="15.6"\nID="opensuse-leap"\n'
        'ID_LIKE="suse opensuse"\n',
        "managers": ["zypper", "rpm"],
        "packages": {
            **_COMMON,
            "libibverbs": ["providers"],
            "libibverbs1": ["verbs"],
            "librdmacm1": [],
            "libibverbs-utils": [],
        },
    },
}

LAUNCHER_UNIT = """[Unit]
Description=Starts the OpenSM InfiniBand fabric Subnet Manager
ConditionPathExists=/sys/class/infiniband_mad/abi_version
[Service]
Type=forking
ExecStart=/usr/libexec/opensm-launch
[Install]
WantedBy=network.target
"""

# Behaves as Red Hat's: GUIDS wins over numbered files and forces each subnet's prefix; a loop restarts opensm.
LAUNCHER = """#!/bin/sh
. /etc/sysconfig/opensm
keep_running() {
    while true; do /usr/sbin/opensm ${PRIORITY:+-p $PRIORITY} "$@"; sleep 30; done &
}
set -- CONFIGURATION/opensm.conf.[0-9]*
if [ -n "$GUIDS" ]; then
    subnet=0
    for guid in $GUIDS; do
        keep_running -g "$guid" --subnet_prefix "$(printf 0xfe800000000000%02d $subnet)"
        subnet=$((subnet + 1))
    done
elif [ -e "$1" ]; then
    for file; do keep_running --config "$file"; done
else
    keep_running
fi
"""
