"""linkup schema"""

import json


def schema() -> None:
    """Print the JSON Schema of the rdma_ variables, for editors."""
    from ..engine.schema import variables_schema

    print(json.dumps(variables_schema(), indent=2))
