"""What the report uses of GPUs."""

from ....module_utils.devices.ports import Port
from ....module_utils.devices.survey import Survey
from ....module_utils.subjects.gpu.facts import GPU_FACTS
from ....module_utils.subjects.gpu.topology import nearest, routes_of


def nearest_gpus(survey: Survey, port: Port) -> tuple[list[str], str | None]:
    """Their PCI addresses, and NCCL's name for the path to them."""
    routes = nearest(routes_of(GPU_FACTS.of(survey), port))
    return [route.gpu for route in routes], routes[0].path if routes else None
