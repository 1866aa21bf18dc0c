"""What a benchmark is: our call, the peers' calls, and how their answers must agree."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Contest:
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    rtol: float = 1e-9
    atol: float = 1e-12
    #: Reduces an answer to what can be compared, outside the timing.
    digest: Callable[[Any], Any] = np.asarray
    #: How many times more work our call does than a peer's. Slow loops get fewer rows.
    more_work: dict[str, float] = field(default_factory=dict)


@dataclass
class Case:
    group: str
    name: str
    build: Callable[[], Contest]
    must: float | None = None
    aim: float | None = None


CASES: list[Case] = []


def case(group, name, must=None, aim=None, **arguments):
    def register(build):
        CASES.append(Case(group, name, lambda: build(**arguments), must, aim))
        return build

    return register


def optional_peers(**builders):
    """The peers whose libraries are installed."""
    peers = {}
    for name, build in builders.items():
        try:
            peers[name] = build()
        except ImportError:
            continue
    return peers


def jitted(function, *arrays):
    """A call of `function(jax, *arrays)`, compiled, with its input already on the device."""
    import jax
    import jax.scipy.stats

    jax.config.update("jax_enable_x64", True)
    compiled = jax.jit(lambda *inputs: function(jax, *inputs))
    inputs = [jax.numpy.asarray(array) for array in arrays]
    return lambda: jax.block_until_ready(compiled(*inputs))


def in_torch(function, array):
    import torch

    tensor = torch.from_numpy(array)
    return lambda: function(torch, tensor)


def mean_and_sd(values):
    return np.mean(values), np.std(values)
