"""Prints through Ansible, so that the text lands in its log and in AWX's output too."""

from ansible.utils import color
from ansible.utils.display import Display
from rich.console import RenderableType

from ..report.terminal import as_text


def show(renderable: RenderableType) -> None:
    Display().display(as_text(renderable, colour=color.ANSIBLE_COLOR))
