"""What smpquery, lldpctl and mstlink print."""

import json

SWITCH_GUID = "0x0002c90300aa0001"
# The keys and the forms of the values are those of mstlink 4.21 with -m -c --json.
MSTLINK_OUTPUT = json.dumps(
    {
        "result": {
            "output": {
                "Module Info": {
                    "CDR RX": {"values": ["N/A"]},
                    "Rx Power Current [dBm]": "-1,-1,-15,-1 [-13..4]",
                    "Temperature [C]": "47 [-10..80]",
                    "Transfer Distance [m]": "5",
                    "Tx Power Current [dBm]": "0,0,0,0 [-8..4]",
                    "Vendor Name": "Mellanox",
                    "Vendor Part Number": "MFS1S00-H005E",
                    "Vendor Serial Number": "EMULATED0001",
                },
                "Physical Counters and BER Info": {"Effective Physical BER": "5E-13", "Raw Physical BER": "1E-4"},
                "Troubleshooting Info": {"Recommendation": "Bad signal integrity.", "Status Opcode": "15"},
            }
        },
        "status": {"code": 0, "message": "success"},
    },
    indent="\t",
    separators=(",", " : "),
)


def on_switch(host, name="leaf01", number=17, *, port="mlx5_0/1", guid=SWITCH_GUID, kind="Switch"):
    fields = {"NodeType": kind, "Guid": guid, "LocalPort": number}
    host.output("switch-info", "".join(f"{key + ':':.<33}{value}\n" for key, value in fields.items()), port)
    return host.output("switch-name", f"Node Description:{name:.>32}\n", port)


def lldp_neighbour(interface, name, port, *, bridge="on"):
    keys = {"via": "LLDP", "chassis.mac": "02:00:00:00:00:01", "chassis.name": name, "chassis.Bridge.enabled": bridge}
    return "".join(f"lldp.{interface}.{key}={value}\n" for key, value in (keys | port).items())
