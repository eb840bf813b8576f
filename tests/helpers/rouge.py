"""The independent ROUGE implementation that results are compared with."""

from rouge_score.rouge_scorer import RougeScorer

REFERENCE_SCORER = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=True)
