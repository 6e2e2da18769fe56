"""Text as people paste it when they ask for help, in the layouts of the real tools."""

from ansible_collections.linkup.rdma.plugins.module_utils.evidence.evidence import Evidence
from ansible_collections.linkup.rdma.plugins.module_utils.survey import read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.pasted import add_pasted


class Pasted:
    """Stands wherever a HostBuilder can."""

    def __init__(self, *texts):
        self.text = "\n".join(texts)

    def survey(self):
        evidence = Evidence(complete=False)
        add_pasted(evidence, self.text)
        return read_survey(evidence)


def ibstat(state="Active", physical="LinkUp", layer="InfiniBand", *, device="mlx4_0", kind="MT4099", rate=40, guid=1):
    return f"""CA '{device}'
\tCA type: {kind}
\tNumber of ports: 1
\tFirmware version: 2.42.5000
\tNode GUID: 0x0002c90300{guid:04x}00
\tPort 1:
\t\tState: {state}
\t\tPhysical state: {physical}
\t\tRate: {rate}
\t\tPort GUID: 0x0002c90300{guid:04x}01
\t\tLink layer: {layer}
"""


def lsmod(*modules):
    modules += ("ib_ipoib",)
    return "Module                  Size  Used by\n" + "".join(f"{name:20} 16384  0\n" for name in modules)


def opensm_log(*messages):
    return "".join(
        f"Mar 03 10:15:00 {number:06} [4F2A1740] 0x01 -> {message}\n"
        for number, message in enumerate(("OpenSM 3.3.23", "Entering DISCOVERING state", *messages))
    )


def failed_bind(*first_errors):
    log = opensm_log(
        *first_errors,
        "osm_sm_mad_ctrl_bind: ERR 3118: Vendor specific bind failed",
        "osm_sm_bind: ERR 2E10: SM MAD Controller bind failed (IB_ERROR)",
    )
    return f"{log}Error from osm_opensm_bind (0x2A)\nPerhaps another instance of OpenSM is already running\n"


NO_CLASS = "osm_vendor_bind: ERR 5426: Unable to register class 129 version 1"
NO_UMAD_DEVICE = "osm_vendor_open_port: ERR 542C: umad_open_port() failed"
EMPTY_READ = "umad_receiver: ERR 5404: recv error on MAD sized umad (Resource temporarily unavailable)"
REFUSED_TYPE = "mlx4_core 0000:41:00.0: Requested port type for port 1 is not supported on this HCA"
UNEQUAL_TYPES = "mlx4_core 0000:41:00.0: Only same port types supported on this HCA, aborting."
