"""All that leans on numba's internals. `dispatcher` asks `compilers.is_tested` once, and so chooses how to compile.

`pipeline`, `by_reference` and `separate` are imported only for a tested version. The rest must work on any.
"""
