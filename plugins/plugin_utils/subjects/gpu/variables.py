"""The variables of GPU hosts."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ....module_utils.base.finding import InvalidValue
from ....module_utils.subjects.gpu.compare import parse_pkey
from ...core.settings import Settings
from ...core.variable_types import AlsoWrittenAs, AnyCase


def _name_or_pkey(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise InvalidValue(f'{value!r:.80} is not a partition; write its name, or its P_Key as in "0x0010"')
    text = str(value).strip().lower()
    return parse_pkey(text) if isinstance(value, int) or text.startswith("0x") else text


class GpuSettings(Settings):
    gpu_acs: Annotated[Literal["report", "clear"], AnyCase] | None = Field(
        default=None,
        description="clear turns ACS redirection off on the PCIe bridges between each rail and its GPUs, now and at "
        "each boot. It is refused where virtual functions or guests rely on ACS. report changes nothing, and ACS "
        "returns at the next boot. If it is not set, a host keeps its last choice, which at first is report.",
        examples=["clear"],
    )
    gpu_partition: Annotated[str, BeforeValidator(_name_or_pkey), AlsoWrittenAs("integer")] | None = Field(
        default=None,
        description="The partition that NCCL and UCX use on InfiniBand rails, by name or P_Key. It is needed only "
        "where the rails are full members of several that could be meant.",
        examples=["jobs"],
    )
