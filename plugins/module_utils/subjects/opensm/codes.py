"""The numbers and keywords of partitions.conf."""

import re

from ...base.finding import InvalidValue
from ...devices.ports import MEMBERSHIP_BIT

DEFAULT_KEY = 0x7FFF

LIMITED = "limited"
FULL = "full"
BOTH = "both"
# From the weakest to the strongest: a port that is listed in several ways gets the strongest.
KINDS = (LIMITED, FULL, BOTH)

ALL = "ALL"
ALL_CAS = "ALL_CAS"
SELF = "SELF"
# Only NVIDIA's opensm knows this one: all virtual ports.
ALL_VCAS = "ALL_VCAS"
KEYWORDS = (ALL, ALL_CAS, "ALL_SWITCHES", "ALL_ROUTERS", SELF, ALL_VCAS)

DEFAULT_MTU = 2048
DEFAULT_RATE = 10.0
MTU_CODES = {256: 1, 512: 2, 1024: 3, 2048: 4, 4096: 5}
# In Gb/s. opensm 3.3.23 makes no group at 800 or 1200.
RATE_CODES = dict(
    zip(
        (2.5, 10, 30, 5, 20, 40, 60, 80, 120, 14, 56, 112, 168, 25, 100, 200, 300, 28, 50, 400, 600, 800, 1200),
        range(2, 25),
    )
)


def parse_pkey(value: object) -> int:
    """The key without its membership bit."""
    text = str(value).strip().lower()
    if isinstance(value, int) and not isinstance(value, bool):
        number = value
    elif re.fullmatch("[0-9]{2,}", text):
        raise InvalidValue(f'{text!r} could be decimal or hex; write the key in hex with 0x, as in "0x0010"')
    elif re.fullmatch("(0x)?[0-9a-f]{1,16}", text):
        number = int(text, 16)
    else:
        raise InvalidValue(f'{value!r} is not a partition key; write one as "0x0010"')
    if not 0 < number <= 0xFFFF or number == MEMBERSHIP_BIT:
        raise InvalidValue(f"{number:#06x} is not a partition key; choose one from 0x0001 to 0x7ffe")
    return number & ~MEMBERSHIP_BIT
