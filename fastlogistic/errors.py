"""The error of a fit that has no answer."""

from typing import Any

from ._formulas.status import Status


class FitError(ValueError):
    """A fit has no answer. The message names the cause, and `status` classifies it.

    Examples
    --------
    >>> try:
    ...     fl.fit([3, 3, 3])
    ... except fl.FitError as error:
    ...     print(error.status.name)
    DEGENERATE
    """

    def __init__(self, message: str, status: Status) -> None:
        super().__init__(message)
        self.status = status

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.status)
