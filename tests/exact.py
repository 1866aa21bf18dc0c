"""The standard distribution in mpmath, and errors in units of the last place."""

import mpmath as mp
import numpy as np

mp.mp.dps = 50

FUNCTIONS = {
    "pdf": lambda z: mp.exp(-abs(z)) / (1 + mp.exp(-abs(z))) ** 2,
    "logpdf": lambda z: -abs(z) - 2 * mp.log1p(mp.exp(-abs(z))),
    "cdf": lambda z: 1 / (1 + mp.exp(-z)),
    "sf": lambda z: 1 / (1 + mp.exp(z)),
    "logcdf": lambda z: -mp.log1p(mp.exp(-z)),
    "logsf": lambda z: -mp.log1p(mp.exp(z)),
    "ppf": lambda p: mp.log(p / (1 - p)),
    "isf": lambda p: mp.log((1 - p) / p),
}


def inputs(name, count, dtype):
    """Values all over the domain, and dense where the formulas switch or results are subnormal."""
    rng, info = np.random.default_rng(7), np.finfo(dtype)
    lowest = np.log(float(info.smallest_subnormal))
    tiny = np.exp(rng.uniform(lowest, 0, count))
    if name in ("ppf", "isf"):
        close = np.exp(rng.uniform(np.log(info.eps), -1, count))
        p = np.concatenate(
            [tiny, rng.random(3 * count), 0.5 + close, 0.5 - close, 1 - close]
        ).astype(dtype)
        return p[(p > 0) & (p < 1)]
    spans = [rng.uniform(0, end, count) for end in (1, 5, 40, -lowest)]
    sizes = np.concatenate(
        [*spans, tiny, rng.uniform(-lowest - 40, 2 - lowest, count), tiny[:20] * info.max]
    )
    return (sizes * rng.choice([-1, 1], len(sizes))).astype(dtype)


def ulps(name, x, found):
    def error(argument, value):
        # Far out nothing but the linear term is left, and mpmath's exponents would be huge.
        z = mp.mpf(float(argument))
        if abs(z) > 1e4:
            right = FUNCTIONS[name](mp.sign(z) * 10**4)
            right = -abs(z) if right < -9000 else right
        else:
            right = FUNCTIONS[name](z)
        return float(
            abs(float(value) - right) / mp.mpf(float(np.spacing(found.dtype.type(abs(right)))))
        )

    return np.array([error(*pair) for pair in zip(x, found, strict=True)])
