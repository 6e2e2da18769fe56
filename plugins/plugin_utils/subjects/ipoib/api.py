"""What later subjects may use of IPoIB."""

from .addresses import Member, duplicate_addresses, not_configured, taken_addresses, unequal_mtus
from .variables import IpoibSettings

__all__ = ["IpoibSettings", "Member", "duplicate_addresses", "not_configured", "taken_addresses", "unequal_mtus"]
