"""What the survey knows of IPoIB."""

from ...devices.survey import FactReader
from ...network.facts import ROWS, NetworkFacts, read_network
from ...network.interface import IPOIB

IPOIB_FACTS = FactReader(IPOIB, NetworkFacts, ROWS, lambda evidence, _: read_network(evidence, IPOIB))
