"""The columns of the discourse model's outputs, which the kernels share with their callers."""

NOISE = 0  # a prompt, caption, byline, heading, sample text or filler
DEPENDENCE = 1  # It needs an earlier sentence: "He", "The move", a bare surname, an open quotation.
POINT = 2  # It says what happened or what is claimed.
IMPORTANCE = 3  # It is in the best summary.
PROBLEM, METHOD, RESULT = 4, 5, 6  # its role in a paper
CLAIM, VERDICT = 7, 8  # its role in a fact check
ANAPHORA = 9  # It depends on an earlier sentence through a pronoun, a demonstrative or a bare name.
LABEL_COUNT = 10

POINT_GATE, IMPORTANCE_GATE = 10, 11  # These multiply the general network's logit.
PAIR_BIAS = 12  # From here on, biases for the pair layer: as a dependent, and then as an antecedent.
