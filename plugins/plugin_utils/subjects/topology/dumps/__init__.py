"""Reads the output of ibnetdiscover, iblinkinfo, ibqueryerrors and perfquery, and opensm's log."""
