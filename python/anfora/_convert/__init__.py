"""`to_static`: from a Python function to a program.

`static` keeps a `compiled` function for each `signature`. To make one, `functions` finds the
source, `rewrite` turns its control flow and calls into calls on a `conversion`, and that runs it
once on traced tensors. A conversion is built up in layers, each a module:

    state       tensors from outside, and writes
    gradients   backward(), af.grad and .grad
    variables   locals that may be unset
    flow        branches and jumps, with `branch`
    loops       for and while, with `sequences` and `graph_loop`
    printing    print, assert and raise
    questions   is, in, isinstance and indexes; `builtins` has len, min, math and the like

Under a tensor condition, a `journal` notes what changes, and `forms` (with `lists`) join the values
of several paths. A `snapshot` notices when other Python state changes, there or between calls.
`linked` connects the `results` with the tensors outside, and `executable` compiles and runs them.
"""
