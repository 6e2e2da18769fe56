"""Replaces names, addresses, GUIDs and serial numbers in text: the same one always by the same pseudonym."""

import hmac
import ipaddress
import re
import secrets

# These name nobody, and tools print them with another meaning.
_COMMON_WORDS = re.compile(
    "all|default|eth|host|ib|ipoib|link|linkup|localdomain|localhost|master|mtu|node|opensm|port|rate|rdma|root|"
    "standby|state|mlx[45]|core|[0-9]+"
)
_PRIVATE_ENDINGS = ("com", "edu", "example", "gov", "internal", "lan", "local", "mil", "net", "org")
_MOST_PARTS = 32

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_HEX = "[0-9a-fA-F]"
_NUMBERS = re.compile(
    rf"(?P<uuid>{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}|\b{_HEX}{{32,}}\b)"
    rf"|(?P<octets>\b{_HEX}{{2}}(?:[:-]{_HEX}{{2}}){{5,19}}\b)"
    rf"|(?P<groups>(?<!\w)(?:{_HEX}{{1,4}}|(?=::))(?::{_HEX}{{0,4}}){{2,7}}(?!\w|\.[0-9]))"
    # A dash and a digit after four numbers make a version of them, unless they begin a range.
    rf"|(?P<ipv4>(?<![0-9.]){_IPV4}(?!\w|\.\w|-(?!{_IPV4})[0-9]))"
    rf"|(?P<bare>(?:(?<=0x)|(?<=0X)|(?<=enx|wlx)|(?<![0-9a-zA-Z])){_HEX}{{11,16}}(?![0-9a-zA-Z]))"
    r"|(?P<serial>\bMT[0-9]{4}[A-Z][A-Z0-9]{5}\b)"
    r"|(?P<label>\b(?i:serial(?:[ _]?(?:number|no))?|s/?n|vsd)\]?[ \t]*[:=#][ \t]*|\b(?i:serial number) )"
    r"(?!N/A)(?P<labelled>[^\s,;]+)"
)
# Below this a number is no GUID that a vendor gave out.
_LEAST_GUID = 2**40
_LINK_LOCAL = 0xFE80 << 48


class Pseudonyms:
    """The key is random and is not kept, so no pseudonym can be traced back, not even by guessing.

    What the rules need survives: which values are equal, which addresses share a network, and a GUID's last byte.
    """

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)
        self._names: dict[str, str] = {}
        self._domains = set(_PRIVATE_ENDINGS)
        self._counts: dict[str, int] = {}
        self._first_octets: dict[int, int] = {}

    def learn(self, kind: str, name: str, *others: str) -> str:
        """Gives the pseudonym for a name. The others are further names of the same thing."""
        if (alias := self._names.get(name.lower())) is None:
            self._counts[kind] = self._counts.get(kind, 0) + 1
            alias = self._names[name.lower()] = f"{kind}-{self._counts[kind]:03}"
        for each in (name.lower(), *map(str.lower, others)):
            if not re.fullmatch("[0-9.:]*", each):
                short, _, domain = each.partition(".")
                self._names.setdefault(each, alias)
                self._names.setdefault(short, alias)
                self._domains.add(domain)
        return alias

    def names(self, text: str) -> str:
        return re.sub(r"[^\W_]+(?:[._-][^\W_]+)*", lambda word: self._word(word[0]), text)

    def numbers(self, text: str, *, all_hex: bool = False) -> str:
        """Unless `all_hex`, a long number with no letter, leading zero or 0x is a count, and stays."""
        return _NUMBERS.sub(lambda match: self._number(match, all_hex), text)

    def _word(self, word: str) -> str:
        """A name in a private domain is replaced whole. In any other word the known names are, as in node01-ib."""
        labels = word.lower().split(".", _MOST_PARTS)
        if any(".".join(labels[start:]) in self._domains for start in range(len(labels))) and len(labels) > 1:
            return self._names.get(word.lower()) or self._names.get(labels[0]) or self.learn("name", word)
        return self._known_parts(word)

    def _known_parts(self, word: str) -> str:
        """From each part on, the longest run of parts that is a known name."""
        # The separators stand at the odd places.
        parts, at, replaced = re.split("([._-])", word), 0, []
        while at < len(parts):
            for end in range(min(len(parts), at + _MOST_PARTS - 1), at, -2):
                name = "".join(parts[at:end]).lower()
                if name in self._names and not _COMMON_WORDS.fullmatch(name):
                    replaced.append(self._names[name])
                    break
            else:
                end = at + 1
                replaced.append(parts[at])
            replaced.extend(parts[end : end + 1])
            at = end + 1
        return "".join(replaced)

    def _number(self, match: re.Match[str], all_hex: bool) -> str:
        text = match[0]
        digits = re.sub("[:-]", "", text)
        if match["uuid"]:
            return _spelt_like(text, self._digest(digits.lower()).hex())
        if match["octets"]:
            return _spelt_like(text, self._hardware_address(digits))
        if match["groups"]:
            return self._groups(text)
        if match["ipv4"]:
            return str(self._ipv4(ipaddress.IPv4Address(text)))
        if match["bare"]:
            prefixed = match.string[max(match.start() - 2, 0) : match.start()].lower() == "0x"
            is_count = text.isdigit() and not (prefixed or all_hex or text.startswith("0"))
            is_mac = len(text) == 12 and not prefixed
            if is_count or (not is_mac and self._guid(int(text, 16)) == int(text, 16)):
                return text
            new = self._hardware_address(text) if is_mac else f"{self._guid(int(text, 16)):016x}"
            return new.upper() if text.isupper() else new
        return (match["label"] or "") + "SN" + self._digest(match["labelled"] or text)[:5].hex().upper()

    def _hardware_address(self, digits: str) -> str:
        """A MAC, a GUID, or IPoIB's twenty bytes, which end in a GUID."""
        if len(digits) >= 16:
            return f"{digits[:-16]}{self._guid(int(digits[-16:], 16)):016x}"
        if set(digits.lower()) in ({"0"}, {"f"}):
            return digits
        return f"02{self._digest(digits[:-2].lower())[:8].hex()}"[: len(digits) - 2] + digits[-2:]

    def _groups(self, text: str) -> str:
        if re.fullmatch(r"(\w{4}:){3}\w{4}", text):
            return _spelt_like(text, f"{self._guid(int(text.replace(':', ''), 16)):016x}")
        if text.endswith(":") and not text.endswith("::"):
            return self._groups(text[:-1]) + ":"
        try:
            address = ipaddress.IPv6Address(text)
        except ValueError:
            return text
        prefix, rest = divmod(int(address), 2**64)
        if address.ipv4_mapped:
            rest = 0xFFFF << 32 | int(self._ipv4(address.ipv4_mapped))
        elif not address.is_multicast:
            prefix = self._prefix(prefix)
            rest = self._guid(rest)
        new = prefix << 64 | rest
        return _spelt_like(text, f"{new:032x}") if len(text) == 39 else str(ipaddress.IPv6Address(new))

    def _prefix(self, prefix: int) -> int:
        """The subnet prefixes that count up from the default one name no site."""
        is_common = prefix == 0 or prefix >> 16 == _LINK_LOCAL >> 16
        return prefix if is_common else 0xFD << 56 | self._scrambled(prefix, 64) % 2**56

    def _guid(self, guid: int) -> int:
        if guid < _LEAST_GUID or guid == 2**64 - 1:
            return guid
        # A subnet prefix in opensm.conf must still equal that in the ports' GIDs.
        if guid >> 56 == 0xFD or guid >> 52 in (0xFE8, 0xFEC):
            return self._prefix(guid)
        return 0x02 << 56 | int.from_bytes(self._digest(guid >> 8)[:6], "big") << 8 | guid & 0xFF

    def _ipv4(self, address: ipaddress.IPv4Address) -> ipaddress.IPv4Address:
        """Masks, loopback and multicast addresses stay."""
        first, *_, last = address.packed
        if first in (0, 127) or first >= 224 or address.is_link_local:
            return address
        free = (octet for octet in range(11, 127) if octet != first and octet not in self._first_octets.values())
        new_first = self._first_octets.setdefault(first, next(free, 10))
        return ipaddress.IPv4Address(new_first << 24 | self._scrambled(int(address) >> 8, 24) % 2**16 << 8 | last)

    def _scrambled(self, value: int, bits: int) -> int:
        """Two values that share their first n bits still do."""
        return value ^ sum((self._digest((bit, value >> bit + 1))[0] & 1) << bit for bit in range(bits))

    def _digest(self, value: object) -> bytes:
        return hmac.digest(self._key, str(value).encode(), "sha512")


def _spelt_like(original: str, digits: str) -> str:
    supply = iter(digits.upper() if original.isupper() else digits)
    return re.sub(_HEX, lambda _: next(supply, "0"), original)
