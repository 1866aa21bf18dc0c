"""What a benchmark is: our call, the peers' calls, and how their answers must agree."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

CORES = os.process_cpu_count()
_threads = ThreadPoolExecutor(CORES)


@dataclass
class Contest:
    ours: Callable[[], Any]
    #: The first is what people usually write.
    peers: dict[str, Callable[[], Any]]
    rtol: float = 1e-9
    atol: float = 1e-12
    #: Reduces an answer to what can be compared, outside the timing.
    digest: Callable[[Any], Any] = np.asarray
    #: How many times more work our call does than a peer's. Slow loops get fewer rows.
    more_work: dict[str, float] = field(default_factory=dict)
    #: Peers that loop on one core, and that also count as if they were spread over all for free.
    loops: tuple[str, ...] = ()


@dataclass
class Case:
    group: str
    name: str
    build: Callable[[], Contest]


CASES: list[Case] = []


def case(group, name, /, **arguments):
    def register(build):
        CASES.append(Case(group, name, lambda: build(**arguments)))
        return build

    return register


def against_a_loop(ours, name, loop, more_work, **options):
    return Contest(ours, {name: loop}, more_work={name: more_work}, loops=(name,), **options)


def optional_peers(builders):
    """The peers whose libraries are installed."""
    peers = {}
    for name, build in builders.items():
        try:
            peers[name] = build()
        except ImportError:
            continue
    return peers


def on_all_cores(function):
    """The results of `function(core)`."""
    others = _threads.map(function, range(1, CORES))
    return [function(0), *others]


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
