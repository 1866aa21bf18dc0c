"""Maximum likelihood, plain and with Firth's penalty."""

from ..solving import Problem
from .method import Method


def with_jeffreys(problem: Problem) -> Problem:
    return problem._replace(model=problem.model._replace(jeffreys=True))


MLE = Method("mle", "maximum likelihood", "", lambda plain: plain, takes_l2=True, only_sweeps=True)
FIRTH = Method(
    "firth",
    "Firth's bias reduction",
    "the inverse of X'WX",
    with_jeffreys,
    only_sweeps=True,
    cost=3,
)
