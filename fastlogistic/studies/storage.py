"""The format of saved studies, which holds no pickle."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from .._support.files import PathLike, regular_file, replacing
from ..generators import seeds
from .plans import Plan, plan_from
from .results import Outputs, from_a_file

FORMAT_VERSION = 2


class Identity(NamedTuple):
    """All that decides a study's results."""

    plan: Plan
    seed: Any
    first: int
    reps: int

    def header(self) -> dict[str, Any]:
        settings, matrix = self.plan.describe()
        digest = hashlib.sha256(matrix.astype("<f8", copy=False).tobytes()).hexdigest()
        fields = {"plan": settings, "design_sha256": digest, "seed": seeds.as_json(self.seed)}
        return fields | {"first": self.first, "reps": self.reps}


def as_text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=lambda array: np.asarray(array).tolist())


def save(path: PathLike, identity: Identity, outputs: Outputs) -> None:
    with replacing(regular_file(path)) as file:
        header, design = as_text(identity.header()), identity.plan.describe()[1]
        np.savez(
            file,
            format_version=FORMAT_VERSION,
            header=header,
            design=design,
            **outputs.for_a_file(),
        )


def load(path: PathLike) -> tuple[Identity, Outputs]:
    with Path(path).open("rb") as file:
        try:
            arrays = read_arrays(file)
            version = int(arrays["format_version"])
            if version <= FORMAT_VERSION:
                header = json.loads(str(arrays["header"]))
                plan = plan_from(header["plan"], arrays["design"])
                seed = seeds.from_json(header["seed"])
                return Identity(plan, seed, header["first"], header["reps"]), from_a_file(
                    arrays, plan
                )
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged, or not a saved study: {error}") from None
    raise ValueError(f"{path} has format version {version}; upgrade fastlogistic to read it")


def read_arrays(file: BinaryIO) -> dict[str, np.ndarray]:
    """All arrays of an `.npz`. Any damage raises ValueError."""
    try:
        # NumPy stops reading where an array's header says, which may be short of the checksum.
        if name := zipfile.ZipFile(file).testzip():
            raise ValueError(f"the checksum of {name} does not match")
        with np.lib.npyio.NpzFile(file) as archive:
            return dict(archive)
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise ValueError(error) from None
