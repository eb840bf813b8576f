from nutgraf.kernels.types cimport *
