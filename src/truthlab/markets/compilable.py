"""The base of every class whose methods run on every engine."""


class Compilable:
    """The Mesa model calls these objects as they are; `engines.compiled.compiler` mirrors them for Numba.

    A method that runs during a play keeps to scalar code, reads attributes that are numbers,
    arrays, tuples or other compilable objects, and changes state only by writing into arrays.
    Every instance of a class has the same such attributes. The rest is free to be any Python.
    """
