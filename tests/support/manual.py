"""Reads the examples out of the README and the manual, so that a test runs what the page says today."""

import re

from support.command import CHECKOUT

DOCS = CHECKOUT / "docs"
PAGES = {path: path.read_text() for path in (CHECKOUT / "README.md", *sorted(DOCS.glob("*.md")))}


def blocks_in(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


class Section:
    """The text from a heading to the next. Each method fails unless it finds exactly the examples asked for."""

    def __init__(self, page, heading):
        self._name = f"{page}, {heading}"
        # A comment in a block looks like a heading, so blocks are passed over whole.
        body = r"(?:```(?s:.*?)\n```\n|(?!#+ ).*\n)*"
        self.text = self._only(re.findall(rf"(?m)^#+ {re.escape(heading)}\n({body})", PAGES[CHECKOUT / page]))

    def blocks(self, language):
        return blocks_in(self.text, language)

    def block(self, language):
        return self._only(self.blocks(language))

    def commands(self):
        """What is typed at the prompts of its console block."""
        return re.findall(r"^\$ (.*)", self.block("console"), re.MULTILINE)

    def code(self, start):
        """The code amid its prose that starts so."""
        return self._only(re.findall(rf"`({re.escape(start)}[^`\n]*)`", self.text))

    def row(self, label):
        """The command in the table's row that has this first cell."""
        return self._only(re.findall(rf"^\| {re.escape(label)} \| `([^`]*)`", self.text, re.MULTILINE))

    def _only(self, found):
        assert len(found) == 1, f"{self._name}: wanted one, found {found}"
        return found[0]
