"""Compression keeps negations, hedges, conditions and amounts, whatever the length limit."""

import numpy as np
import pytest

from nutgraf import compress_sentence, headline
from nutgraf.headlines.compress.scopes import apply_constraints
from nutgraf.headlines.compress.tokens import split_sentence
from nutgraf.kernels.compression import find_best_path

# A sentence, a word of its claim, and the word that governs the claim.
GOVERNED_CLAIMS = [
    ("The mayor of the harbour town will not resign over the contract for the new pier.", "resign", "not"),
    ("Inspectors said on Monday that they had found no poison in the town's wells.", "poison", "no"),
    ("Police in the capital have arrested an alleged smuggler after a long chase.", "smuggler", "alleged"),
    ("A spokesman for the club denied on Friday that the striker had taken drugs.", "drugs", "denied"),
    ("The regional airline said it didn't cancel flights during the storm.", "cancel", "didn't"),
    ("After months of talks the two unions have failed to agree on a new pay deal.", "agree", "failed"),
    ("The mayor took bribes from the builders of the pier, his rival falsely claimed.", "bribes", "falsely"),
    ("The porter set fire to the old customs house last spring, police allege.", "fire", "allege"),
    ("All of the sailors on board the burning trawler except the cook drowned.", "drowned", "except"),
    ("The dye causes rashes in hardly any of the people who wear it.", "causes", "hardly"),
    ("The island's only school will close next summer unless the council finds money.", "close", "unless"),
    ("If fuel prices rise again, the ferry company will cut forty jobs in the harbour.", "jobs", "If"),
    ("The mussels from the inner bay are safe to eat only after they have been cooked.", "safe", "only"),
    ("The crew would have reached the shore had it not been for the ice.", "reached", "had"),
    ("Claims that the lighthouse keeper sold the lamp to a collector are untrue.", "sold", "untrue"),
    ("The pilots will strike over Easter, according to a doctored letter.", "strike", "doctored"),
    ("The harbour wall is about to collapse, a caller to a radio show said.", "collapse", "caller"),
    ("The ferry was sold to a Danish firm last week, but the owner denies it.", "sold", "denies"),
    ("The old trawler nearly sank in the storm off the northern cape.", "sank", "nearly"),
    ("The council has ruled out a toll on the new bridge to the island.", "ruled", "out"),
    ("The bank will pay the widow $3.5 million for the files lost in a flood.", "$3.5", "million"),
    ("Inspectors found little support for the view that the dye causes rashes.", "causes", "little"),
    ("Cars may use the old bridge to the island, but only between May and June.", "use", "only"),
    ("Sailors voted twice in the harbour election, the defeated candidate said.", "voted", "said"),
    ("The water is safe everywhere on the island apart from the harbour.", "safe", "apart"),
    ("None of the sailors rescued from the trawler suffered injuries.", "rescued", "injuries"),
    ("Tenants may return to the flats on Friday, provided that no crack appears.", "return", "provided"),
    ("Without a loan from the county, the dairy will close within three weeks.", "close", "Without"),
    ("In the event of a strike, the clinic will move its patients inland.", "move", "event"),
    ("The keeper was rescued, a statement that the police withdrew at noon.", "rescued", "withdrew"),
    ("The tonic cures gout, according to a poster that inspectors tore down.", "cures", "according"),
    ("Failing a large gift before the end of May, the old station will close.", "close", "Failing"),
    ("The pass is valid on every ferry this summer, other than the night boat.", "valid", "other"),
    ("Boats will be allowed to moor at the pier in July, but the permit lapses at low tide.", "moor", "but"),
    ("Rowers lived years longer than their neighbours, but the gap closed with income.", "longer", "but"),
    ("The ferry set a record for the crossing, or would have with a longer route.", "record", "would"),
    ("Seaweed cures gout in a week, claims a trader who once sold fake pearls.", "cures", "claims"),
    ("FALSE: Ferries cause storms.", "storms", "FALSE"),
]


@pytest.mark.parametrize(
    "sentence, claim, cue, is_governing",
    [
        ("The mayor of the town will not resign over the contract.", "resign", "not", False),
        ("The airline didn't cancel flights during the storm.", "flights", "didn't", False),
        ("The two unions have failed to agree on pay.", "agree", "failed", False),
        ("The old trawler nearly sank in the storm.", "sank", "nearly", False),
        ("The council has ruled out a toll on the bridge.", "ruled", "out", False),
        ("The bank will pay the widow $3.5 million in May.", "$3.5", "million", False),
        ("The pilots will strike, according to a doctored letter.", "strike", "doctored", True),
    ],
)
def test_apply_constraints_keeps_cue_under_random_scores(sentence, claim, cue, is_governing):
    tokens = split_sentence(sentence)
    generator = np.random.default_rng(0)
    lengths = np.zeros(len(tokens) + 2, np.intp)
    for _ in range(60):
        scores = generator.normal(-2, 3, (len(lengths), len(lengths))).astype(np.float32)
        scores[:, tokens.index(claim) + 1] += 100
        apply_constraints(tokens, [tokens.index(cue)] if is_governing else [], scores)
        path, _ = find_best_path(scores, lengths, 0)
        assert {claim, cue} <= {tokens[position - 1] for position in path}


@pytest.mark.parametrize("shorten", [headline, compress_sentence])
@pytest.mark.parametrize(
    "sentence, claim, cue",
    [
        *GOVERNED_CLAIMS,
        ("The drug is (probably not) safe for the children of the island.", "safe", "not"),
        ("Fares rose 12 % in the spring, the ferry company said.", "12", "12 %"),
        ("The harbour's debt is >100% of its income.", "100", ">100%"),
        ("Did the mayor of the harbour town sell the library?", "sell", "?"),
    ],
)
def test_compression_keeps_claim_only_with_cue(shorten, sentence, claim, cue):
    results = [shorten(sentence, chars=max_chars, language="en") for max_chars in range(20, 100, 4)]
    results_with_claim = [result for result in results if claim in result]
    assert results_with_claim
    assert [result for result in results_with_claim if cue.lower() not in result.lower()] == []


def test_headline_ends_in_ellipsis_if_condition_is_incomplete():
    sentence = "Mooring at the pier is free on Sundays solely for boats with a permit of the harbour."
    results = [headline(sentence, chars=max_chars, language="en") for max_chars in range(40, 90, 3)]
    assert [result for result in results if not result.endswith(("…", "harbour"))] == []


def test_headline_does_not_start_inside_claim_that_has_verdict():
    sentence = "Letters stating that the ferry will stop running over an unpaid bill are fraudulent."
    results = [headline(sentence, chars=max_chars, language="en") for max_chars in range(40, 90, 3)]
    assert [result for result in results if result.startswith("Ferry")] == []


def test_apply_constraints_forbids_start_inside_complement_of_noun():
    for matrix, is_allowed in [("The mayor took back his remark", False), ("The mayor said", True)]:
        tokens = split_sentence(f"{matrix} that pilots caused the delays.")
        scores = np.zeros((len(tokens) + 2, len(tokens) + 2), np.float32)
        apply_constraints(tokens, [], scores)
        assert np.isfinite(scores[0, tokens.index("pilots") + 1]) == is_allowed


def test_compression_keeps_condition_beyond_token_limit():
    sentence = f"The water is safe to drink {'in the town and ' * 30}on the island unless it is brown."
    assert headline([sentence]).endswith("… unless it is…")
