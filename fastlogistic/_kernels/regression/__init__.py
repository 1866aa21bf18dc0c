"""Logistic regression by Newton's method.

A solver's numbers are plain doubles for one fit, or lanes for WIDTH fits side by side. Sweeps,
linear algebra and steps are written once for both. Each lane of a tile then holds its own fit.

Columns are shifted and scaled as they are read: x'[0] = x[0] unit[0] and
x'[j] = x[j] unit[j] - centre[j] x'[0], where x[0] is the intercept's column of ones if there is
one. The solver works in this basis, and only its result goes back to the user's.
"""
