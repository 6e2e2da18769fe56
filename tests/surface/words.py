"""Finds words that only this project would use: python tests/surface/words.py [PATH...]

It reads text, file names and identifiers (snake_case and CamelCase too), and prints the usual word for each.
"""

import re
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PRODUCT = [CHECKOUT / name for name in ("plugins", "roles", "playbooks", "docs", "README.md")]

# In both tables a space stands for anything that separates two words, such as an underscore or a line break.
USUAL = {
    r"(un)?mend(s|ed|ing|able)?": "fix, repair",
    r"ruled by|ruling|(highest|manager|sm|standby|master|ufm|who|whoever|it|one|really) rules": "is the master SM",
    r"(its|their) likes?|like (hosts|ports|cards)": "similar hosts",
    r"managers?": "SM, subnet manager; network back end",
    r"(?<!p_)key tables?": "P_Key table",
    r"(mis|un)?judg(e|es|ed|ing|e?ments?)": "check, validate",
    r"racks?": "cluster",
    r"(sub)?folders?": "directory",
    r"trials?": "canary change; peer test; test boot",
    r"witness(es|ed)?": "canary result",
    r"ledgers?": "canary state",
    r"strikes?|striking|struck": "clear",
    r"(holds?|held|holding)( \w+){0,4} against": "compare with",
    r"troubles?|troubled": "tool error",
    r"mistakes?": "validation error",
    r"slips?": "syntax error",
    r"rosters?": "members",
    r"remarks?": "parser warning",
    r"said|complaints?|last words": "output, error text",
    r"turns?": "batch",
    r"wish(es|ed)?": "desired state",
    r"patience": "timeout",
    r"settl(e|es|ed|ing)": "verified",
    r"rehears(als?|e|es|ed|ing)": "check mode",
    r"dark": "without a driver",
    r"astray": "mismatched",
    r"strangers?": "foreign SM",
    r"stand ins?": "stub; pseudonym",
}
ORDINARY = (
    # Public names.
    r"last manager|(ipoib|roce) manager|tenant on manager|manager unsupported",
    r"(?<=[\"'`(])manager(?=[\"'`)])|manager(?==|: Optional)|(?<=^  )manager(?=:$)",
    r"(?<=\[)manager(?=\])|(?<=_)manager(?=\")",
    # Terms of the field, of Python and of Ansible.
    r"(subnet|network|package|fabric|context|cluster|workload|service|inventory|variable|vars|queue) managers?",
    r"udevadm\W+settle|(?<=--)settle|color scheme\W+(light )?dark",
    r"turn(s)?( \w+){0,4} (on|off|into)|in turn(?=[,.])",
    # A rack of metal, and names that stand for one.
    r"(first|real|physical|same|top of|my|inventories|name=large) racks?|rack \d+|rack (units?|switch(es)?)",
)
# The lab's own interface calls its hosts a rack.
ORDINARY_IN = {"lab.md": r"racks?", "lab-guests.md": r"racks?|guest turns?"}


def _compile(phrases):
    between = r"(?:[\s_./#-]|\"\s+f?\")+"
    choices = "|".join(f"(?:{phrase})" for phrase in phrases)
    choices = re.sub(r"(?<![ ^]) (?! )", lambda _: between, choices)
    return re.compile(rf"(?<![a-z])(?:{choices})(?![a-z])", re.IGNORECASE | re.MULTILINE)


_PRIVATE = _compile(USUAL)
_EACH = {_compile([words]): usual for words, usual in USUAL.items()}


def private_words(text, file_name=""):
    """Yields the line number, the word and the usual word."""
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", text)
    ordinary = _compile([*ORDINARY, *filter(None, [ORDINARY_IN.get(file_name)])])
    text = ordinary.sub(lambda found: re.sub(r".", "*", found[0]), text)
    for found in _PRIVATE.finditer(text):
        usual = next(usual for words, usual in _EACH.items() if words.fullmatch(found[0]))
        yield text.count("\n", 0, found.start()) + 1, " ".join(found[0].split()), usual


def report(paths):
    for path in sorted(file for top in map(Path, paths) for file in (top, *top.rglob("*"))):
        if "__pycache__" in path.parts or (path.is_dir() and not any(path.glob("[!_]*"))):
            continue
        yield from (f"{path}: in its name: {word} -> {usual}" for _, word, usual in private_words(path.name))
        if not path.is_dir() and b"\0" not in (content := path.read_bytes()):
            found = private_words(content.decode(errors="replace"), path.name)
            yield from (f"{path}:{line}: {word} -> {usual}" for line, word, usual in found)


if __name__ == "__main__":
    lines = list(report(sys.argv[1:] or PRODUCT))
    print(*lines, f"{len(lines)} private words", sep="\n")
    sys.exit(bool(lines))
