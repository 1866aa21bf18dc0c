"""Logistic regression by Newton's method.

Columns are shifted and scaled as they are read: x'[0] = x[0] unit[0] and
x'[j] = x[j] unit[j] - centre[j] x'[0], where x[0] is the intercept's column of ones if there is
one. The solver works in these coordinates, and only its result goes back to the user's.
"""
