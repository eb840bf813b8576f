"""Share the ranks of a digest among the user's interests, as seats are apportioned among parties.

Each interest has a queue of the stories about it. The next story comes from the queue with the highest
`share / (selected_count + 0.5)` (the Sainte-Laguë method), after one story from each interest.
"""

import heapq
import math
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from statistics import fmean

from nutgraf.digest.ranking import MIN_SIGNIFICANT_RATING_SCORE, Candidate

_PRIOR_RATING_COUNT = 10  # With this many ratings, they have half of their full effect on the shares.
_RATING_SENSITIVITY = 3.0  # the change of a share's logarithm per unit of the mean rating score
_RATED_QUEUE = ""  # the stories that match only ratings
_MAX_RATED_SHARE = 2.0  # relative to the mean weight of an interest
_MIN_RELATIVE_INTEREST_SCORE = 0.6  # of a story's best interest; a lower score is a passing mention


def balance_interests(
    candidates: Sequence[Candidate], weights: Mapping[str, float], rating_count: int
) -> list[Candidate]:
    """Reorder stories so that each prefix of the result is shared among the interests.

    Args:
        candidates: The stories, best first.
        weights: The weight of each interest, by name.
        rating_count: The user's number of ratings. Few ratings change the shares only a little.

    Returns:
        The stories that match an interest or resemble liked ones, then the others in their order.
    """
    confidence = rating_count / (rating_count + _PRIOR_RATING_COUNT)
    names_by_index = list(map(_get_queue_names, candidates))
    queues: dict[str, deque[int]] = defaultdict(deque)
    for index, names in enumerate(names_by_index):
        for name in names:
            queues[name].append(index)

    mean_weight = fmean(weights.values()) if weights else 1
    shares = {_RATED_QUEUE: _MAX_RATED_SHARE * confidence * mean_weight}
    for name in queues.keys() - {_RATED_QUEUE}:
        mean_rating_score = fmean([candidates[index].relevance.rating_score for index in queues[name]])
        factor = math.exp(_RATING_SENSITIVITY * confidence * mean_rating_score)
        shares[name] = weights.get(name, mean_weight) * factor

    selected_counts: Counter[str] = Counter()
    selected_indices: dict[int, None] = {}  # an ordered set

    def get_priority(name: str) -> tuple[bool, float, int, str]:
        """Return the heap key of the queue `name`, which never decreases."""
        count = selected_counts[name]
        if not count and name != _RATED_QUEUE:
            return False, 0, queues[name][0], name
        return True, -shares[name] / (count + 0.5), queues[name][0], name

    heapq.heapify(heap := list(map(get_priority, queues)))
    while heap:
        priority = heapq.heappop(heap)
        name = priority[-1]
        if priority == get_priority(name):
            index = queues[name].popleft()
            # After its first story, an interest yields those that many ratings make worse than neutral.
            relevance = candidates[index].relevance
            is_disliked = relevance.score - (1 - confidence) * min(relevance.rating_score, 0) < 0
            if index not in selected_indices and not (is_disliked and selected_counts[name]):
                selected_indices[index] = None
                selected_counts.update(names_by_index[index])
        if queues[name]:
            heapq.heappush(heap, get_priority(name))
    selected_indices.update(dict.fromkeys(range(len(candidates))))
    return [candidates[index] for index in selected_indices]


def _get_queue_names(candidate: Candidate) -> list[str]:
    """Return the interests that `candidate` counts for, or else its preferred labels or `_RATED_QUEUE`."""
    if scores := candidate.relevance.interest_scores:
        min_score = min(_MIN_RELATIVE_INTEREST_SCORE * max(scores.values()), max(scores.values()))
        return [name for name, score in scores.items() if score >= min_score]
    is_liked = candidate.relevance.rating_score >= MIN_SIGNIFICANT_RATING_SCORE
    return list(candidate.preferred_labels) or ([_RATED_QUEUE] if is_liked else [])
