"""The mathematics, each formula once, on lanes or on scalars. No loops over data and no checks."""
