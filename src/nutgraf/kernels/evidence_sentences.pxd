from nutgraf.kernels.evidence cimport ANCHOR, HEADING, PARAGRAPH, SOFT
from nutgraf.kernels.indexing cimport DATE, NAME, NUMBER
from nutgraf.kernels.types cimport *
