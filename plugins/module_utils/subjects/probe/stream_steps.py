"""The steps of the probe_stream module. What goes wrong with a port is returned with it, and does not fail the step."""

import functools
from typing import Dict

from ...base.plain import plain
from ...devices.port_options import parse_requests
from . import session
from .api import CLOSE, OPEN, StreamArgs, StreamedPort, StreamResult
from .ceiling import ceiling_of
from .children import Answer, Work
from .identity import identity_for
from .stream_end import take_orders
from .targets import as_configured, find_targets, obstacle


def take_step(args: StreamArgs) -> StreamResult:
    if args.step == OPEN:
        return _open(args)
    orders = {name: (args.step, {**plain(order), "seconds": args.seconds}) for name, order in args.orders.items()}
    given = session.give_orders(args.session or "", orders, args.timeout + args.seconds, is_last=args.step == CLOSE)
    ports = {name: _result(answer)._replace(partner=args.orders[name].partner) for name, answer in given.items()}
    return StreamResult(None if args.step == CLOSE else args.session, ports, args.label)


def _open(args: StreamArgs) -> StreamResult:
    found = find_targets(parse_requests(args.ports), 0, args.timeout, recorded=True).targets
    found = as_configured(found, args.addresses, args.traffic_class)
    targets = [target for target in found if target.port.name in args.orders and not obstacle(target)]
    works: Dict[str, Work] = {
        target.port.name: functools.partial(take_orders, target, args.timeout / 2) for target in targets
    }
    name, given = session.start(works, identity_for(args.user, as_login=True), args.timeout)
    ports = {port: StreamedPort(failure="the port is no longer ACTIVE") for port in args.orders}
    for target in targets:
        ceiling = ceiling_of(target, targets)
        ports[target.port.name] = _result(given[target.port.name])._replace(
            ceiling_gbps=ceiling.gbps if ceiling else None
        )
    return StreamResult(name, ports)


def _result(answer: Answer) -> StreamedPort:
    """A child that has reported a finding has ended, and so has no `end`."""
    return StreamedPort(failure=answer.finding.seen) if answer.finding else StreamedPort(**answer.values)
