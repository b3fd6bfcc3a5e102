"""The names of the spans that a run has when another bench runs its services."""

WHOLE_SERVICE = "service"
"""A machine's span if its services print no markers."""
TOTAL = "total"
"""The device's and the machines' energy together."""
AND = "+"
"""Stands between the names of the meters in a total's `meter`."""
