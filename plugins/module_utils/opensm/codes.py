"""The numbers and keywords of partitions.conf."""

MEMBERSHIP_BIT = 0x8000
DEFAULT_KEY = 0x7FFF

LIMITED = "limited"
FULL = "full"
BOTH = "both"
# From the weakest to the strongest: a port that is listed in several ways gets the strongest.
KINDS = (LIMITED, FULL, BOTH)

ALL = "ALL"
ALL_CAS = "ALL_CAS"
SELF = "SELF"
KEYWORDS = (ALL, ALL_CAS, "ALL_SWITCHES", "ALL_ROUTERS", SELF)

DEFAULT_MTU = 2048
DEFAULT_RATE = 10.0
MTU_CODES = {256: 1, 512: 2, 1024: 3, 2048: 4, 4096: 5}
# In Gb/s. Releases after 3.3.24 add 800 and 1200.
RATE_CODES = dict(
    zip((2.5, 10, 30, 5, 20, 40, 60, 80, 120, 14, 56, 112, 168, 25, 100, 200, 300, 28, 50, 400, 600), range(2, 23))
)
