"""Gives the text of a file as its author saw it: decoded, and without a mail's or a web page's markup."""

import contextlib
import email
import email.policy
import re
from collections.abc import Iterator

from ...module_utils.base.finding import InvalidValue

_MAIL = re.compile(r"(?:[\w-]+: .*\r?\n(?:[ \t].*\r?\n)*)*?(?i:mime-version|content-type): ")
_PAGE = re.compile(r"\s*<(!doctype html|html|body|div|p)\b", re.IGNORECASE)
_LINE_BREAK = re.compile(r"<br\b|</(p|div)>", re.IGNORECASE)
# A crash or a rotation leaves a run of zeros in a log. A program or an image has many, or other control bytes too.
_BINARY = re.compile(r"(?:[^\0]+\0+){3}|(?=[^\0]*\0)[^\x01-\x06]*[\x01-\x06]")
_SAMPLE = 64 * 1024


def decoded(content: bytes) -> tuple[str, str]:
    """The text and its encoding: UTF-8, UTF-16 as PowerShell saves it, or Windows-1252."""
    from ftfy import guess_bytes

    try:
        text, encoding = guess_bytes(content)
    except UnicodeDecodeError as error:
        raise InvalidValue(f"the file begins as UTF-16, but is damaged at byte {error.start}; save it again") from error
    if _BINARY.match(text[:1024].lstrip("\0")):
        raise InvalidValue("the file is not text, and its name is not that of a tar or zip archive")
    return text.removeprefix("\ufeff").replace("\0", ""), encoding


def text_of(content: bytes) -> str:
    text, _ = decoded(content)
    parts = list(_texts_of_mail(text)) if _MAIL.match(text[:_SAMPLE]) else []
    return "\n".join(map(_without_markup, parts or [text]))


def _texts_of_mail(text: str) -> Iterator[str]:
    """The body, and the attachments that are text. A mail program often does not know that a .log is."""
    mail = email.message_from_bytes(text.encode(), policy=email.policy.default)
    for part in (mail.get_body(("plain", "html")), *(part for part in mail.walk() if part.get_filename())):
        if part is not None and isinstance(content := part.get_payload(decode=True), bytes):
            with contextlib.suppress(InvalidValue):
                yield decoded(content)[0]


def _without_markup(text: str) -> str:
    # Markdown may have a tag here and there, and an HTML parser would join its lines.
    if _PAGE.match(text) or 2 * len(_LINE_BREAK.findall(text)) > text.count("\n"):
        from inscriptis import get_text

        return str(get_text(text))
    return text
