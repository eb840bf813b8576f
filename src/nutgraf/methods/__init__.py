"""The extractive methods. `METHODS` maps each name to a `Method` that loads a `Scorer`."""

import functools

from nutgraf.methods.scorer import Scorer
from nutgraf.registry import Method, Registry, defer_import, define_torch_method

__all__ = ["METHODS", "Method", "Scorer"]


def _define_untrained(description: str, target: str, *arguments: str) -> Method[Scorer]:
    """Return the entry of a method without weights. `target` is relative to this package."""
    return Method(description, defer_import(f"nutgraf.methods.{target}", *arguments, takes_model=False))


def _define_shallow(description: str, name: str) -> Method[Scorer]:
    """Return the entry of a pretrained method that weighs a few sentence features."""
    load = defer_import("nutgraf.methods.shallow:load_model", name)
    return Method(description, load, recipe="nutgraf.training.shallow:build_recipe")


_define_neural = functools.partial(
    define_torch_method,
    module="nutgraf.methods.neural.model",
    recipe="nutgraf.training.neural:build_recipe",
    pretrained_names=("brnn", "summarunner"),
)

METHODS = Registry[Scorer](
    task="summary",
    default_name="nutgraf",
    methods={
        "nutgraf": Method(
            "a small neural model that selects sentences as a set",
            defer_import("nutgraf.methods.default.scorer:load_default_scorer"),
            recipe="nutgraf.training.default.network:build_recipe",
        ),
        "evidence": Method(
            "the sentences that answer a query, which the default method uses for a question",
            defer_import("nutgraf.methods.evidence.scorer:EvidenceScorer"),
            recipe="nutgraf.training.evidence.network:build_recipe",
        ),
        "lead": _define_untrained("the first sentences", "scorer:Lead"),
        "textrank": _define_untrained("PageRank over shared words (Mihalcea and Tarau)", "graph:TextRank"),
        "lexrank": _define_untrained(
            "PageRank over tf-idf cosines above a threshold (Erkan and Radev)", "graph:LexRank", "threshold"
        ),
        "lexrank-continuous": _define_untrained(
            "LexRank with edges weighted by cosine similarity", "graph:LexRank", "continuous"
        ),
        "lexrank-degree": _define_untrained("LexRank by node degree", "graph:LexRank", "degree"),
        "lsa": _define_untrained(
            "latent topics, with terms weighted for the user (Móro and Bieliková)", "lsa:Lsa"
        ),
        "ilp": _define_untrained("optimal concept coverage (Gillick and Favre)", "ilp:Ilp"),
        "aspects": _define_untrained(
            "the budget divided among sections by interest (Berkovsky et al.)", "aspects:Aspects"
        ),
        "features": _define_shallow("ten sentence features, weighted (Fattah and Ren)", "features"),
        "lreg": _define_shallow("logistic regression on five features (Cheng and Lapata)", "lreg"),
        "brnn": _define_neural("a bidirectional recurrent classifier of single sentences", "brnn"),
        "brnn-entities": _define_neural(
            "brnn's best sentences that name an interest", "brnn", loader="BrnnEntities", trained_as="brnn"
        ),
        "nn-se": _define_neural(
            "convolutional sentences under an LSTM extractor (Cheng and Lapata)", "nn-se"
        ),
        "summarunner": _define_neural(
            "content, salience, novelty and position (Nallapati et al.)", "summarunner"
        ),
        "averaging": _define_neural(
            "mean word embeddings under a recurrent extractor (Kedzie et al.)", "averaging"
        ),
    },
)
