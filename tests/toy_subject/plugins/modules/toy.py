"""Writes one of the toy's files."""

from ..module_utils.base.files import read_text
from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.subjects.toy.compare import compare


def work(options: Options, outcome: Outcome) -> None:
    change = compare(options["path"], read_text(options["path"]), options["value"])
    if change:
        outcome.change_file(change)


if __name__ == "__main__":
    run_module({"path": {"type": "str"}, "value": {"type": "str"}}, work)
