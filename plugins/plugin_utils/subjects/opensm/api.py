"""What later subjects may use of subnet managers and partitions."""

from .checks import unknown_port_name
from .deployment import Deployment
from .known import bare_port, is_awaited
from .masters import as_sm_host, is_master
from .member_ports import MemberPort, member_ports
from .members import ResolvedPartition, partitions_stated, resolve_partitions, sm_hosts
from .partition import Pkey
from .plan import STAGE as OPENSM_STAGE
from .plan import changes_sms, hosts_blocking_partitions
from .running import meaning_on
from .speeds import ports_at_risk
from .standbys import unknown_standbys, unlisted_fabrics
from .variables import SM_GROUP, OpensmSettings
from .vfs import VIRTUALIZATION, sms_without_virtualization

__all__ = [
    "OPENSM_STAGE",
    "SM_GROUP",
    "VIRTUALIZATION",
    "Deployment",
    "MemberPort",
    "OpensmSettings",
    "Pkey",
    "ResolvedPartition",
    "as_sm_host",
    "bare_port",
    "changes_sms",
    "hosts_blocking_partitions",
    "is_awaited",
    "is_master",
    "meaning_on",
    "member_ports",
    "partitions_stated",
    "ports_at_risk",
    "resolve_partitions",
    "sm_hosts",
    "sms_without_virtualization",
    "unknown_port_name",
    "unknown_standbys",
    "unlisted_fabrics",
]
