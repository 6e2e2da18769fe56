"""Each fault that one host's evidence can show: a case with that one finding, and a near case with none of it."""

from . import cards, links, programs

CASES = [*cards.CASES, *links.CASES, *programs.CASES]
