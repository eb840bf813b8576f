"""The hot loops, as typed Python that Cython compiles at install. The same source also runs uncompiled.

The compiled loops do not check array bounds. Each function documents the shapes and index ranges that its
caller must guarantee. `docs/architecture.md` describes how to write and test a kernel.

In this package, an index is named for its element: `token`, `sentence` and `candidate` are integers.
"""
