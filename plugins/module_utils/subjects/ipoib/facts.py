"""What the survey knows of IPoIB."""

from ...devices.survey import FactReader
from ...network.facts import ROWS, NetworkFacts, read_network

SUBJECT = "ipoib"

IPOIB_FACTS = FactReader(SUBJECT, NetworkFacts, ROWS, lambda evidence, _: read_network(evidence, SUBJECT))
