"""Reads single sysfs values. Whatever is absent or makes no sense is None."""

import re
from typing import Optional


def integer(text: Optional[str]) -> Optional[int]:
    """From 16, -1 or 0x10."""
    if text is None or not re.fullmatch(r"-?[0-9]{1,20}|0x[0-9a-fA-F]{1,16}", text):
        return None
    return int(text, 16 if text.startswith("0x") else 10)


def leading_number(text: Optional[str]) -> Optional[float]:
    """From "200 Gb/sec (4X HDR)" or "8.0 GT/s PCIe"."""
    match = re.match(r"[0-9]{1,9}(\.[0-9]+)?", text or "")
    return float(match.group()) if match else None


def label(text: Optional[str]) -> Optional[str]:
    """From "4: ACTIVE"."""
    match = re.fullmatch(r"[0-9]+: (\w.*)", text or "")
    return match.group(1) if match else None


def guid(text: Optional[str]) -> Optional[str]:
    """From a GUID or a GID, whose last four groups are the port's GUID."""
    match = re.fullmatch(r"(?:(?:[0-9a-f]{4}:){4})?((?:[0-9a-f]{4}:){3}[0-9a-f]{4})", text or "")
    return "0x" + match.group(1).replace(":", "") if match else None
