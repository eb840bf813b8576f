"""Summarization of every row of a table or every file of a directory.

`pipeline` sends the chunks from `rows` to the `workers` of a `pool` or a `cluster`, saves their results in
the `journal` and writes them as their `layout` says. `runner` runs one pipeline for an output file. For an
output directory, `partitions` has each worker run the pipelines of whole files.
"""
