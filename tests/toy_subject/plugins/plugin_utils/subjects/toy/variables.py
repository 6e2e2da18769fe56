"""The toy's variables."""

from pydantic import Field

from ...core.settings import Settings


class ToySettings(Settings):
    toy_note: str | None = Field(default=None, description="A note for every host at once.", examples=["hello"])
    toy_level: str | None = Field(default=None, description="A level, which a canary gets first.", examples=["high"])
