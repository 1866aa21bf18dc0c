"""Loops over data. Arguments arrive checked, and the mathematics comes from `_formulas`."""
