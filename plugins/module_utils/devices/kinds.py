"""The kinds of port. Only a data port must work by default."""

DATA = "data"

# These are among a host's ports, and rdma_ports can ask for them.
MANAGEMENT = "management"
IDLE_VF = "idle-vf"
# A virtual function that Linkup made. It is for a guest or a container, so it is not one of the host's own ports.
OWN_VF = "own-vf"
ROCE_OFF = "roce-off"
SWITCHDEV = "switchdev"
WITHOUT_RDMA = (ROCE_OFF, SWITCHDEV)

# These are kept apart, so that nothing can plan work for them or check them.
NVSWITCH = "nvswitch"
SMI = "smi"
REPRESENTOR = "representor"
LEFT_OUT = (NVSWITCH, SMI, REPRESENTOR)
