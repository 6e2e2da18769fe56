"""The parts of verbs.h that the probe uses. A test compares every size, offset and constant with the header.

Fields that start with an underscore stand for members that the probe never touches.
"""

from ctypes import Structure, Union, c_char, c_int, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p

IBV_TRANSPORT_IWARP = 1
IBV_LINK_LAYER_ETHERNET = 2
IBV_QPF_GRH_REQUIRED = 1
IBV_GID_TYPE_ROCE_V2 = 2
IBV_ATOMIC_NONE = 0
IBV_QPT_RC, IBV_QPT_UD = 2, 4
IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS = 1, 2, 3
IBV_ACCESS_LOCAL_WRITE, IBV_ACCESS_REMOTE_WRITE, IBV_ACCESS_REMOTE_READ, IBV_ACCESS_REMOTE_ATOMIC = 1, 2, 4, 8
IBV_ACCESS_RELAXED_ORDERING = 1 << 20
IBV_WR_RDMA_WRITE, IBV_WR_SEND, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP = 0, 2, 4, 5
IBV_SEND_SIGNALED = 2

IBV_QP_STATE = 1 << 0
IBV_QP_ACCESS_FLAGS = 1 << 3
IBV_QP_PKEY_INDEX = 1 << 4
IBV_QP_PORT = 1 << 5
IBV_QP_QKEY = 1 << 6
IBV_QP_AV = 1 << 7
IBV_QP_PATH_MTU = 1 << 8
IBV_QP_TIMEOUT = 1 << 9
IBV_QP_RETRY_CNT = 1 << 10
IBV_QP_RNR_RETRY = 1 << 11
IBV_QP_RQ_PSN = 1 << 12
IBV_QP_MAX_QP_RD_ATOMIC = 1 << 13
IBV_QP_MIN_RNR_TIMER = 1 << 15
IBV_QP_SQ_PSN = 1 << 16
IBV_QP_MAX_DEST_RD_ATOMIC = 1 << 17
IBV_QP_DEST_QPN = 1 << 20

# Two words, for the union's alignment.
Gid = c_uint64 * 2


# The library allocates the next five, so they end at the last member that the probe reads.
class Device(Structure):
    _fields_ = (("_ops", c_void_p * 2), ("node_type", c_int), ("transport_type", c_int), ("name", c_char * 64))


class Context(Structure):
    """Posting and polling are inline functions in the header, which call through these pointers."""

    _fields_ = (
        ("device", c_void_p),
        ("_ops_before", c_void_p * 11),
        ("poll_cq", c_void_p),
        ("req_notify_cq", c_void_p),
        ("_ops_between", c_void_p * 12),
        ("post_send", c_void_p),
        ("post_recv", c_void_p),
    )


class CompChannel(Structure):
    _fields_ = (("context", c_void_p), ("fd", c_int))


class Qp(Structure):
    _fields_ = (("_owners", c_void_p * 6), ("handle", c_uint32), ("qp_num", c_uint32))


class Mr(Structure):
    _fields_ = (
        ("_owners", c_void_p * 2),
        ("addr", c_void_p),
        ("length", c_size_t),
        ("handle", c_uint32),
        ("lkey", c_uint32),
        ("rkey", c_uint32),
    )


class DeviceAttr(Structure):
    _fields_ = (("_before", c_uint64 * 20), ("_limit", c_int), ("atomic_cap", c_int), ("_after", c_uint64 * 8))


class PortAttr(Structure):
    _fields_ = (
        ("state", c_int),
        ("max_mtu", c_int),
        ("active_mtu", c_int),
        ("gid_tbl_len", c_int),
        ("_capabilities", c_uint32 * 4),
        ("pkey_tbl_len", c_uint16),
        ("lid", c_uint16),
        ("sm_lid", c_uint16),
        ("_link", c_uint8 * 8),
        ("link_layer", c_uint8),
        ("flags", c_uint8),
        # Newer headers have more members, which the exported ibv_query_port does not fill in.
        ("_after", c_uint32),
    )


class GidEntry(Structure):
    _fields_ = (("gid", Gid), ("_place", c_uint32 * 2), ("gid_type", c_uint32), ("ndev_ifindex", c_uint32))


class GlobalRoute(Structure):
    _fields_ = (
        ("dgid", Gid),
        ("flow_label", c_uint32),
        ("sgid_index", c_uint8),
        ("hop_limit", c_uint8),
        ("traffic_class", c_uint8),
    )


class AhAttr(Structure):
    _fields_ = (
        ("grh", GlobalRoute),
        ("dlid", c_uint16),
        ("_path", c_uint8 * 3),
        ("is_global", c_uint8),
        ("port_num", c_uint8),
    )


class QpCap(Structure):
    _fields_ = (
        ("max_send_wr", c_uint32),
        ("max_recv_wr", c_uint32),
        ("max_send_sge", c_uint32),
        ("max_recv_sge", c_uint32),
        ("max_inline_data", c_uint32),
    )


class QpInitAttr(Structure):
    _fields_ = (
        ("qp_context", c_void_p),
        ("send_cq", c_void_p),
        ("recv_cq", c_void_p),
        ("srq", c_void_p),
        ("cap", QpCap),
        ("qp_type", c_int),
        ("sq_sig_all", c_int),
    )


class QpAttr(Structure):
    _fields_ = (
        ("qp_state", c_int),
        ("cur_qp_state", c_int),
        ("path_mtu", c_int),
        ("_migration", c_uint32),
        ("qkey", c_uint32),
        ("rq_psn", c_uint32),
        ("sq_psn", c_uint32),
        ("dest_qp_num", c_uint32),
        ("qp_access_flags", c_uint32),
        ("cap", QpCap),
        ("ah_attr", AhAttr),
        ("alt_ah_attr", AhAttr),
        ("pkey_index", c_uint16),
        ("_draining", c_uint8 * 4),
        ("max_rd_atomic", c_uint8),
        ("max_dest_rd_atomic", c_uint8),
        ("min_rnr_timer", c_uint8),
        ("port_num", c_uint8),
        ("timeout", c_uint8),
        ("retry_cnt", c_uint8),
        ("rnr_retry", c_uint8),
        ("_after", c_uint8 * 11),
    )


class Sge(Structure):
    _fields_ = (("addr", c_uint64), ("length", c_uint32), ("lkey", c_uint32))


class Rdma(Structure):
    _fields_ = (("remote_addr", c_uint64), ("rkey", c_uint32))


class Atomic(Structure):
    _fields_ = (("remote_addr", c_uint64), ("compare_add", c_uint64), ("swap", c_uint64), ("rkey", c_uint32))


class Ud(Structure):
    _fields_ = (("ah", c_void_p), ("remote_qpn", c_uint32), ("remote_qkey", c_uint32))


class Remote(Union):
    _fields_ = (("rdma", Rdma), ("atomic", Atomic), ("ud", Ud))


class SendWr(Structure):
    _fields_ = (
        ("wr_id", c_uint64),
        ("next", c_void_p),
        ("sg_list", c_void_p),
        ("num_sge", c_int),
        ("opcode", c_int),
        ("send_flags", c_uint32),
        ("imm_data", c_uint32),
        ("wr", Remote),
        ("_after", c_uint64 * 7),
    )


class RecvWr(Structure):
    _fields_ = (("wr_id", c_uint64), ("next", c_void_p), ("sg_list", c_void_p), ("num_sge", c_int))


class Wc(Structure):
    _fields_ = (
        ("wr_id", c_uint64),
        ("status", c_int),
        ("opcode", c_int),
        ("vendor_err", c_uint32),
        ("_after", c_uint32 * 7),
    )
