"""The functions that users call, and the results that they hold.

Mesa, Numba, pandas and Matplotlib take seconds to import, so they wait until a job needs them.
"""
