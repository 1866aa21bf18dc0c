"""All that rests on parts of Numba that are not public. Look here first if a new Numba fails."""
