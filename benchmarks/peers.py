"""Adapters for other summarization libraries. Each is a function from a text to its summary."""

import functools
import re

import lede
import summa.summarizer
from sumy.nlp.stemmers import Stemmer
from sumy.parsers.plaintext import PlaintextParser
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.summarizers.lsa import LsaSummarizer
from sumy.summarizers.text_rank import TextRankSummarizer
from sumy.utils import get_stop_words

from nutgraf.text.analysis import analyze_text

BUDGET_CHARS = 450
BUDGET_WORDS = 70
BUDGET_SENTENCES = 3


def split_sentences(text):
    """Return the sentences of the English `text`, as nutgraf splits them."""
    document = analyze_text(text, "en")
    return [document.get_sentence(index) for index in range(len(document))]


def summarize_with_lede(text):
    """Return lede's summary of `text` in `BUDGET_CHARS` characters. It is not split into lines."""
    return lede.summarize(text, BUDGET_CHARS).summary


def summarize_with_summa(text):
    """Return summa's summary of `text` in about `BUDGET_WORDS` words, one sentence per line."""
    return summa.summarizer.summarize(text, words=BUDGET_WORDS)


def summarize_with_summa_top_sentences(text):
    """Return the `BUDGET_SENTENCES` sentences of `text` that summa scores highest, one per line."""
    # summa has no option for a sentence count.
    scored_sentences = summa.summarizer.summarize(text, ratio=1, scores=True)
    ranked_indices = sorted(range(len(scored_sentences)), key=lambda index: -scored_sentences[index][1])
    return "\n".join(scored_sentences[index][0] for index in sorted(ranked_indices[:BUDGET_SENTENCES]))


def summarize_with_sumy_lexrank(text):
    """Return the `BUDGET_SENTENCES` sentences of `text` that sumy's LexRank selects, one per line."""
    return _run_sumy(LexRankSummarizer, text)


def summarize_with_sumy_textrank(text):
    """Return the `BUDGET_SENTENCES` sentences of `text` that sumy's TextRank selects, one per line."""
    return _run_sumy(TextRankSummarizer, text)


def summarize_with_sumy_lsa(text):
    """Return the `BUDGET_SENTENCES` sentences of `text` that sumy's LSA selects, one per line."""
    return _run_sumy(LsaSummarizer, text)


class _SumyTokenizer:
    """A tokenizer for sumy with nutgraf's sentence splitter. sumy's tokenizer requires a download."""

    language = "english"
    to_sentences = staticmethod(split_sentences)
    to_words = staticmethod(re.compile(r"[^\W\d_]+").findall)


@functools.cache
def _create_sumy_summarizer(summarizer_class):
    """Return an instance of `summarizer_class` with sumy's English stemmer and stop words."""
    summarizer = summarizer_class(Stemmer("english"))
    summarizer.stop_words = get_stop_words("english")
    return summarizer


def _run_sumy(summarizer_class, text):
    """Return the summary of `text` by sumy's `summarizer_class`, one sentence per line."""
    document = PlaintextParser.from_string(text, _SumyTokenizer()).document
    return "\n".join(map(str, _create_sumy_summarizer(summarizer_class)(document, BUDGET_SENTENCES)))
