"""The `compress` headline method: the document's own title if it is usable, or else a compressed sentence."""

from itertools import islice
from pathlib import Path

from nutgraf.headlines.article import Article, capitalize_headline
from nutgraf.headlines.compress.compressor import Compression, Compressor
from nutgraf.headlines.compress.elision import truncate_with_ellipsis
from nutgraf.headlines.compress.tagger import Style
from nutgraf.headlines.fact_checks import find_fact_check, has_qualifier, remove_claim_label
from nutgraf.headlines.titles import find_title

_MAX_CANDIDATE_SENTENCES = 3
_MIN_CONFIDENCE = 0.8  # Below it, another sentence is likely to give a more grammatical line.


class CompressMethod:
    """The default headline method.

    Args:
        model_directory: The directory of a trained tagger, or None for the pretrained one.

    Attributes:
        compressor: Shortens the sentences.

    Raises:
        ModelError: If `model_directory` does not hold a valid `compress` model.
    """

    def __init__(self, model_directory: Path | None) -> None:
        self.compressor = Compressor(model_directory)

    def generate_headline(self, article: Article, max_chars: int) -> str:
        """Return a headline of at most `max_chars` characters for `article`."""
        fact_check = find_fact_check(article)
        title = find_title(article.text, max_chars)
        if title and (not fact_check or has_qualifier(title)) and article.accepts_headline(title):
            return title
        if fact_check and not article.is_personalized:
            return self._shorten_sentence(article, fact_check.claim_index, max_chars, fact_check.verdict).text

        candidates = []
        max_count = _MAX_CANDIDATE_SENTENCES if article.text.language == "en" else 1
        for index in islice(article.iter_ranked_indices(), max_count):
            label = fact_check.verdict if fact_check and index == fact_check.claim_index else ""
            candidate = self._shorten_sentence(article, index, max_chars, label)
            if candidate.confidence >= _MIN_CONFIDENCE:
                return candidate.text
            candidates.append(candidate)
        return candidates[0].text

    def _shorten_sentence(self, article: Article, index: int, max_chars: int, label: str) -> Compression:
        """Return the sentence at `index` in headline style, after "`label`: " if there is a label."""
        sentence, language = article.get_sentence(index), article.text.language
        if not label:
            return self.compressor.shorten_sentence(sentence, max_chars, language, Style.HEADLINE)
        prefix = f"{capitalize_headline(label)}: "
        if len(prefix) >= max_chars:
            return Compression(truncate_with_ellipsis(prefix, max_chars, language))
        claim = remove_claim_label(sentence)
        compression = self.compressor.shorten_sentence(
            claim, max_chars - len(prefix), language, Style.HEADLINE
        )
        return compression._replace(text=prefix + compression.text)
