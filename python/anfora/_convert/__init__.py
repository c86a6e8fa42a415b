"""`to_static`: from a Python function to a program.

`static` keeps a program for each `signature`. To make one, `functions` finds the function's source,
`rewrite` turns its control flow and calls into calls on a `conversion`, and that runs it once on
traced tensors. `branch` joins what the two sides of a tensor condition leave behind. A `snapshot`
notices when Python state changes: between calls, or under a tensor condition.
"""
