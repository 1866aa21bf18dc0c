"""The model of one regression, and the working memory of its solver."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate

from ..._jit.compile import Function, generic, inlined, named, subroutine
from ..._jit.entry import routine
from ..._jit.lanes import LanesType
from ..._jit.memory import Pointer

#: The Hessian is summed in squares of this side.
SQUARE = 4
#: A sweep's sums start with a header: a total, then three maxima.
TOTAL, FIRST_MAXIMUM, SECOND_MAXIMUM, HEADER = 0, 1, 2, 4
#: For the likelihood those are the loss, the two results of `binomial.movement`, and 1 minus a
#: row's weighted variance.
LOSS, MOVED, AGAINST, SUREST = range(4)
#: For Jeffreys' penalty, the first maximum is the largest variance of a row's log odds.
VAGUEST = FIRST_MAXIMUM

#: A solver's notes.
(
    TILES,  # EMPTY, RAW or READY: how far the tiles are prepared
    SUCCESSES,  # the weight of successes
    FAILURES,
    MEAN_OFFSET,
    LARGEST_OFFSET,
    OFFSET_SHARE,  # how much of the offset is in force
    NULL_SHARE,  # the share of successes while the slopes are still zero, and otherwise 0
    OBJECTIVE,  # at `coef`
    BEST,  # the objective at `base`
    WEAKEST,  # the least share of a column that the earlier ones leave, 0 if one is dependent
    LENGTH,  # of the step: its root mean square change of the log odds
    SCORE,  # g' H^-1 g, whatever is held
    SLOPE,  # of the objective along the first held coefficient, the others following
    SPREAD,  # that coefficient's standard error
    STEPS,
    CEILING,  # a survey passes over rows that score this much
    FAMILY,  # and heads for the rows of this family that do
    NOTES,
) = range(18)
EMPTY, RAW, READY = 0.0, 1.0, 2.0

#: A solver's vectors. With L the Hessian's Cholesky factor, a whitened gradient is L^-1 times it.
_VECTORS = (
    "unit",
    "centre",
    "ridge",  # each coefficient adds ridge * coef^2 / 2 to the objective, in the user's basis
    "held",  # 1 for a coefficient that stays where it starts
    "gradient",
    "whitened_step",
    "last_penalty",  # the gradient of Jeffreys' penalty at `base`
    "spare",
    "coef",  # the first of POINTS vectors that a change of basis must carry along
    "base",
    "step",
    "kept",  # the best coefficients so far, while other starts are tried
    "tangent",  # how all coefficients follow the held one
    "inside",  # a profile's last point inside its limit
    "inside_tangent",
    *["detours"] * 5,  # changes of the coefficients that lead to other starts
)
POINTS = len(_VECTORS) - _VECTORS.index("coef")
_MATRICES = (
    "sums",  # the header, the lower triangle of the Hessian, and the gradient as one more row
    "extra",  # the sums of any other sweep
    "factor",
    "root",  # L'^-1, whose square is the covariance matrix
    "curvature",  # a secant estimate of the whitened curvature of Jeffreys' penalty
    "scratch",
)
#: How many vectors and matrices lie before each.
_PLACES = {name: (_VECTORS.index(name), 0) for name in _VECTORS}
_PLACES |= {name: (len(_VECTORS), k) for k, name in enumerate(_MATRICES)}
_VECTOR_COUNT, _MATRIX_COUNT = len(_VECTORS), len(_MATRICES)


class Model(NamedTuple):
    """The form of the objective. The solver's `ridge` and `held` have the details."""

    #: The number of coefficients, with the intercept.
    size: int
    intercept: bool
    #: Whether half the log determinant of the information is taken off the loss.
    jeffreys: bool = False
    has_ridge: bool = False
    has_held: bool = False


@inlined
def stride_for(size: int) -> int:
    """Room for the coefficients and the gradient's row, in whole squares."""
    return (size + SQUARE) // SQUARE * SQUARE


@inlined
def sums_size(size: int) -> int:
    return HEADER + stride_for(size) ** 2


def vectors_size(size: int) -> int:
    """The memory before the matrices."""
    return NOTES + len(_VECTORS) * stride_for(size)


@inlined
def solver_size(size: int) -> int:
    return NOTES + _VECTOR_COUNT * stride_for(size) + _MATRIX_COUNT * sums_size(size)


class Solver:
    """Views into one buffer, by the names above: arrays in Python, pointers in compiled code.

    Matrices have rows `stride` apart.
    """

    def __init__(self, memory: np.ndarray, model: Model) -> None:
        if len(memory) < solver_size(model.size):
            raise ValueError(f"the solver's memory is too small for {model.size} coefficients")
        self.memory, self.notes, self.model = memory, memory, model
        self.stride = stride_for(model.size)

    def __getattr__(self, name: str) -> Any:
        vectors, matrices = _PLACES[name]
        start = NOTES + vectors * self.stride + matrices * (HEADER + self.stride**2)
        return self.__dict__.setdefault(name, self.memory[start:])


class _SolverType(types.Type):
    """Only the memory and the model travel, and each view is worked out where it is used."""

    def __init__(self, memory: Any, model: Any) -> None:
        self.fields = {"memory": memory, "model": model}
        super().__init__(f"Solver({memory})")


@extending.register_model(_SolverType)
class _Layout(extending.models.StructModel):
    def __init__(self, manager: Any, solver: _SolverType) -> None:
        super().__init__(manager, solver, list(solver.fields.items()))


@extending.type_callable(Solver)
def _type_solver(typer: Any) -> Any:
    return lambda memory, model: _SolverType(memory, model)


@extending.lower_builtin(Solver, types.CPointer, types.BaseNamedTuple)
def _make_solver(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, values)


@extending.infer_getattr
class _Attributes(AttributeTemplate):
    key = _SolverType

    def generic_resolve(self, solver: _SolverType, name: str) -> Any:
        return types.intp if name == "stride" else solver.fields.get(name, solver.fields["memory"])


@extending.lower_getattr_generic(_SolverType)
def _attribute(context: Any, builder: Any, solver: _SolverType, value: Any, name: str) -> Any:
    memory, model = cgutils.unpack_tuple(builder, value, 2)
    if name in ("memory", "notes", "model"):
        return model if name == "model" else memory
    number = cgutils.intp_t
    stride = builder.and_(
        builder.add(builder.extract_value(model, 0), number(SQUARE)), number(-SQUARE)
    )
    if name == "stride":
        return stride
    vectors, matrices = _PLACES[name]
    length = builder.add(builder.mul(stride, number(matrices)), number(vectors))
    return builder.gep(
        memory, [builder.add(builder.mul(length, stride), number(NOTES + matrices * HEADER))]
    )


def step(function: Function) -> Function:
    """As `routine`, for a function of a solver. From Python only its memory and model travel."""

    def enter(memory: Pointer, model: Model, rest: tuple[Any, ...]) -> Any:
        return function(Solver(memory, model), *rest)

    compiled = routine(named(enter, subroutine(function).__name__))

    @functools.wraps(function)
    def from_python(solver: Solver, *rest: Any) -> Any:
        return compiled(solver.memory, solver.model, rest)

    return subroutine(function, called_as=from_python)


@generic
def is_side_by_side(memory: Any) -> Any:
    """The compiler drops the branch that this rules out."""
    answer = isinstance(memory.dtype, LanesType)
    return lambda memory: answer


def square_in(memory: np.ndarray, size: int) -> np.ndarray:
    """One of a solver's matrices, for Python."""
    stride = stride_for(size)
    return memory[: size * stride].reshape(size, stride)[:, :size]
