"""The settings that are stored in a default model's `config.json`."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.storage.model_directory import CONFIG_FILENAME

PRETRAINED_DIRECTORY = PRETRAINED_ROOT / "default"
BASE_REFERENCE_LENGTH = 45  # tokens; the network predicts a reference's length as a multiple of this


@dataclass(frozen=True)
class NetworkConfig:
    """The layer sizes, which `nutgraf train --set` can change.

    Attributes:
        word_width: The size of a word's state.
        sentence_width: The size of a sentence's state.
        close_width: The size of the reranker's hidden layer.
    """

    word_width: int = 24
    sentence_width: int = 64
    close_width: int = 32


@dataclass(frozen=True, slots=True)
class ScoringConfig:
    """The weights that are tuned on validation data and not trained.

    No weight is negative. Unless stated otherwise, the unit is one expected match of a word or bigram with a
    reference summary.

    Attributes:
        overlap_weight: Multiplies the predicted overlaps. It is above 1, because the best of many subsets
            tends to be one whose overlap was underestimated.
        content_weight: Converts the learned terms for importance, the point and adjacency into matches.
        context_weight: The same, for the learned term for missing context.
        anaphora_penalty: For a pronoun, a demonstrative or a bare name that is left unresolved.
        opening_penalty: For opening the summary with a pronoun or a connective.
        noise_penalty: For each sentence that is noise.
        refutation_penalty: For a refuted claim without its verdict.
        content_scale: Multiplies the content terms and the next nine weights. A model that is trained on
            other references has 0, so that those decide what is important.
        sentence_bonus: For each sentence.
        brief_point_bonus: For the point, in a summary of two sentences. One sentence gets 2.25 times as
            much and three get a quarter, since a brief summary cannot make up for a weak sentence.
        brief_length_bonus: The same, but no more for one sentence than for two. It multiplies the logarithm
            of a sentence's length relative to a typical one.
        distance_penalty: Multiplies the logarithm of a sentence's distance from the point.
        outside_abstract_penalty: In a paper, for a sentence outside the paragraph of the point.
        role_bonus: For stating a paper's problem, method or result. Each counts once.
        paper_bonus_per_token: In a paper, whose summary is longer than an article's.
        centrality_bonus: For using the document's frequent words. It is the only content term for merged
            documents, where it is multiplied by `merged_centrality_scale`.
        redundancy_weight: Added to `overlap_weight` for the overlap of two sentences.
        merged_centrality_scale: See `centrality_bonus`.
        unfamiliar_scale: Multiplies the learned terms, and those for anaphora and noise, in a general summary
            of a long document or a transcript. The general network saw few of those.
        content_rank_weight: The fraction of the ranking that is the discourse model's importance.
        noise_logit_penalty: In logits; lowers the rank of noise.
        amounts_bonus: For containing amounts, in a report that is about amounts.
        size_limited_context_scale: Multiplies the terms for context, adjacency and noise under a size limit.
        personalized_context_scale: The same, when interests apply, since that user knows the subject.
        personalized_long_context_scale: The same, in a long document.
        personalized_content_scale: Multiplies the content terms of a short document when interests apply.
        coverage_bonus: For giving an interest or a query its sentence.
        relevance_bonus_per_token: For a fully relevant sentence.
        focus_bonus_per_token: The same, added at the highest focus.
        dislike_penalty_per_token: For a sentence like those that the user rated down.
        sentence_cost: In tokens; what the greedy solver adds to a sentence's length.
        size_limited_sentence_cost: The same, under a limit on words, characters or tokens.
    """

    overlap_weight: float
    content_weight: float
    context_weight: float
    anaphora_penalty: float
    opening_penalty: float
    noise_penalty: float
    refutation_penalty: float
    content_scale: float
    sentence_bonus: float
    brief_point_bonus: float
    brief_length_bonus: float
    distance_penalty: float
    outside_abstract_penalty: float
    role_bonus: float
    paper_bonus_per_token: float
    centrality_bonus: float
    redundancy_weight: float
    merged_centrality_scale: float
    unfamiliar_scale: float
    content_rank_weight: float
    noise_logit_penalty: float
    amounts_bonus: float
    size_limited_context_scale: float
    personalized_context_scale: float
    personalized_long_context_scale: float
    personalized_content_scale: float
    coverage_bonus: float
    relevance_bonus_per_token: float
    focus_bonus_per_token: float
    dislike_penalty_per_token: float
    sentence_cost: float
    size_limited_sentence_cost: float


def load_pretrained_scoring() -> ScoringConfig:
    """Return the pretrained model's `ScoringConfig`."""
    return ScoringConfig(**json.loads((PRETRAINED_DIRECTORY / CONFIG_FILENAME).read_bytes())["scoring"])


def build_trained_scoring() -> ScoringConfig:
    """Return the `ScoringConfig` of a newly trained model, whose own network decides what is important."""
    return replace(load_pretrained_scoring(), content_scale=0, content_rank_weight=0)


def migrate_scoring(weights: Mapping[str, float]) -> dict[str, float]:
    """Convert the scoring `weights` of format 1, without those of the rules that are now learned."""
    migrated = asdict(build_trained_scoring())
    return migrated | {name: value for name, value in weights.items() if name in migrated}
