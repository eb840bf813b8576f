"""The nearest peer of each feature in features.py. Each imports its library on the first call.

Usage: feature_peers.py FUNCTION FILE...

This runs one function as a command, on the content of the files. Most peers have no command of their own.
"""

import re
import sys
from pathlib import Path

BUDGET_CHARS = 450
BUDGET_WORDS = 75
HEADLINE_CHARS = 75
RATIO = 0.3
INTERESTS = ["energy", "health care"]
QUERY = "What did the government decide about the costs?"
RETRIEVED_SENTENCE_COUNT = 3
SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?])\s+|\n\n+")


def run_lede(text, *arguments, **options):
    """Return lede's summary of `text`. Without `arguments` it has the default length."""
    import lede

    return lede.summarize(text, *arguments, **options).summary


def run_lede_with_budget(text):
    """Return lede's summary of `text` in `BUDGET_CHARS` characters."""
    return run_lede(text, BUDGET_CHARS)


def run_lede_with_ratio(text):
    """Return lede's summary of `text` in `RATIO` of its characters."""
    return run_lede(text, int(RATIO * len(text)))


def run_lede_with_hints(text):
    """Return lede's summary of `text` for `INTERESTS`."""
    return run_lede(text, BUDGET_CHARS, hints=INTERESTS)


def run_lede_for_headline(text):
    """Return lede's summary of `text` in `HEADLINE_CHARS` characters."""
    return run_lede(text, HEADLINE_CHARS)


def run_summa(text):
    """Return summa's TextRank summary of `text`."""
    import summa.summarizer

    return summa.summarizer.summarize(text, words=BUDGET_WORDS)


def run_bm25s(text):
    """Return the sentences of `text`, a string or a list of passages, that bm25s ranks first for `QUERY`."""
    import bm25s
    import Stemmer

    sentences = SENTENCE_BOUNDARY.split(text if isinstance(text, str) else "\n\n".join(text))
    options = {"stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    retriever = bm25s.BM25()
    retriever.index(bm25s.tokenize(sentences, **options), show_progress=False)
    sentence_count = min(RETRIEVED_SENTENCE_COUNT, len(sentences))
    indices, _ = retriever.retrieve(bm25s.tokenize(QUERY, **options), k=sentence_count, show_progress=False)
    return [sentences[index] for index in indices[0]]


def run_tf_idf(texts):
    """Return the cosine of scikit-learn's tf-idf vectors of each of `texts` and of `INTERESTS`."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectors = TfidfVectorizer().fit_transform([" ".join(INTERESTS), *texts])
    return (vectors[1:] @ vectors[0].T).toarray()


def run_trafilatura_and_lede(path):
    """Return lede's summary of the main text that trafilatura finds in the HTML file at `path`."""
    import trafilatura

    return run_lede_with_budget(trafilatura.extract(path.read_bytes(), fast=True))


def run_pdfium_and_lede(path):
    """Return lede's summary of the text that pypdfium2 extracts from the PDF file at `path`."""
    import pypdfium2

    pages = pypdfium2.PdfDocument(path)
    return run_lede_with_budget("\n".join(page.get_textpage().get_text_range() for page in pages))


def main():
    """Print the result of the function on the command line. It gets the text of a `.txt` file, or a path."""
    function_name, *file_names = sys.argv[1:]
    sources = [path.read_text("utf-8") if path.suffix == ".txt" else path for path in map(Path, file_names)]
    print(globals()[function_name](sources[0] if len(sources) == 1 else sources))


if __name__ == "__main__":
    main()
