"""The explanation of why a story is in a digest. Each reason names its evidence, or is omitted."""

import numpy as np

from nutgraf.digest.ranking import MIN_SIGNIFICANT_RATING_SCORE, Candidate
from nutgraf.profiles.snapshot import ProfileSnapshot
from nutgraf.text.analysis import analyze_text
from nutgraf.text.keywords import extract_keywords
from nutgraf.text.topics import load_topic_model

_MAX_EXPLAINED_INTERESTS = 3
_MIN_SHARED_KEYWORDS = 2
_MAX_SHARED_KEYWORDS = 3
_MIN_TOPIC_PROBABILITY = 0.5
_MIN_RELATIVE_TOPIC_WEIGHT = 0.7  # as a fraction of the weight of the most liked or disliked topic
_COMPARED_PREFIX_CHARS = 20_000


def format_explanation(candidate: Candidate, snapshot: ProfileSnapshot | None) -> str:
    """Return why `candidate` is in the digest. `snapshot` is None if the digest is not personalized."""
    relevance, reasons = candidate.relevance, []
    if relevance.reasons:
        interests = ", ".join(map(str, relevance.reasons[:_MAX_EXPLAINED_INTERESTS]))
        reasons.append(f"matches your interests: {interests}")
    reasons += [f"in your preferred {label}" for label in candidate.preferred_labels]
    if snapshot and abs(relevance.rating_score) >= MIN_SIGNIFICANT_RATING_SCORE:
        sign = 1 if relevance.rating_score > 0 else -1
        if evidence := _find_rating_evidence(candidate.item.get_text(_COMPARED_PREFIX_CHARS), snapshot, sign):
            reasons.append(f"like stories that you rated {'up' if sign > 0 else 'down'} ({evidence})")
    prefix = "outside your interests, but " if snapshot and not reasons else ""
    if len(candidate.reports) > 1:
        reasons.append(f"{prefix}merged from {len(candidate.reports)} reports")
    elif candidate.feed_count > 1:
        reasons.append(f"{prefix}carried by {candidate.feed_count} feeds")
    return "; ".join(reasons) or "new in your feeds"


def _find_rating_evidence(string: str, snapshot: ProfileSnapshot, sign: int) -> str:
    """Return the topic or the keywords that `string` shares with the ratings of `sign`, or ""."""
    text = analyze_text(string)
    if text.language == "en":
        model = load_topic_model()
        probabilities = model.score_document(text).probabilities[-1]
        topic_index, weights = int(probabilities.argmax()), sign * snapshot.topic_vector
        is_rated_topic = weights[topic_index] > _MIN_RELATIVE_TOPIC_WEIGHT * weights.max(initial=0)
        if is_rated_topic and probabilities[topic_index] >= _MIN_TOPIC_PROBABILITY:
            return model.topic_names[topic_index]
    keywords = extract_keywords(text)
    is_shared = np.isin(keywords.stem_ids, snapshot.stem_ids[sign * snapshot.stem_weights > 0])
    words = [word for word, shared in zip(keywords.get_texts(text), is_shared, strict=True) if shared]
    return ", ".join(words[:_MAX_SHARED_KEYWORDS]) if len(words) >= _MIN_SHARED_KEYWORDS else ""
