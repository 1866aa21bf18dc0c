"""The verdicts of a fit."""

from enum import IntEnum


class Status(IntEnum):
    """How a fit ended. Batches and studies hold these as an array of small integers."""

    OK = 0
    #: Some combination of the columns splits the outcomes, so a coefficient is infinite.
    SEPARATED = 1
    #: The likelihood is flat in some direction, as it is for collinear or constant columns.
    SINGULAR = 2
    #: The data admit no estimate: too few distinct values, or outcomes of one class.
    DEGENERATE = 3
    NOT_CONVERGED = 4
    #: The data hold NaN or infinity.
    NOT_FINITE = 5
