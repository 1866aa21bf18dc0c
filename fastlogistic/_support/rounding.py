"""Finding out whether data were rounded, and to what step."""

import numpy as np

# A value counts as on the grid within this share of a step, or within its own rounding.
_SLACK = 1e-3
# With few ties, the nearest two values may lie many steps apart.
_MOST_STEPS_APART = 1000


def rounding_step(ordered: np.ndarray, precision: float) -> float:
    """The step of the grid that sorted values lie on, or 0 if there is none that matters.

    `precision` is the relative rounding of the values' type.
    """
    gaps = np.diff(ordered)
    # Arithmetic can leave equal values a few ULP apart.
    noise = 2 * precision * max(-ordered[0], ordered[-1])
    is_step = gaps > min(noise, 1e-6 * (ordered[-1] - ordered[0]))
    counts = np.diff(np.flatnonzero(np.r_[True, is_step, True])).astype(float)
    gaps, has_ties = gaps[is_step], not is_step.all()
    distorted = _distort(counts, gaps)
    # Heavy ties fill neighbouring points of their grid, and a finer one would not explain them.
    is_sparse = has_ties and not (distorted and len(ordered) > 50)
    for parts in range(1, 1 + (_MOST_STEPS_APART if is_sparse else 1)):
        if step := _fitted_step(gaps, gaps.min() / parts, noise, _SLACK / parts):
            return step if has_ties or len(gaps) > 2 else 0.0
    if distorted:
        raise ValueError(
            f"x has only {len(counts)} distinct values among {len(ordered)}, and they lie on no "
            "even grid, so these ties would distort the test; pass the values as they were "
            "measured, before any transformation, clipping or resampling"
        )
    return 0.0


def _fitted_step(gaps: np.ndarray, guess: float, noise: float, slack: float) -> float:
    """The step near `guess` of which all gaps are multiples, or 0."""
    tolerance = max(slack * guess, min(noise, 0.05 * guess))
    # Short gaps sharpen the step, which then counts off the long ones.
    for reach in 8, 512, np.inf:
        near = gaps[gaps <= max(reach * guess, gaps.min())]
        multiples = np.rint(near / guess)
        guess = near.sum() / multiples.sum()
        if np.abs(near - multiples * guess).max() > tolerance:
            return 0.0
    return float(guess)


def _distort(counts: np.ndarray, gaps: np.ndarray) -> bool:
    """Whether ties would raise the level by over two points or so. One tied pair never does."""
    n = counts.sum()
    squared_jumps = (np.sum(counts**3 - counts) - 6) / n**2
    repeats = (np.sum(counts**2 - counts) - 2) / n
    # Fine rounding, as to significant digits, leaves runs of equal gaps. Repeated rows do not,
    # and they make the sample vary more than its size suggests.
    equal_gaps = np.count_nonzero(np.abs(np.diff(gaps)) < 0.01 * gaps[1:]) / max(1, len(gaps))
    is_fine_rounding = equal_gaps > min(repeats, 1) / 10
    return bool(squared_jumps > 0.02 or (repeats > 0.15 and not is_fine_rounding))
