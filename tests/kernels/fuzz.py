"""A seeded fuzzer that calls the importable build of nutgraf with arbitrary Unicode.

It prints one JSON line for each seed, so that the results of two builds can be compared. A `RuntimeWarning`,
or an exception other than `OptionError` and `InputError`, ends it with a traceback that names the seed.

    python tests/kernels/fuzz.py --seconds 600 > /dev/null
"""

import argparse
import json
import random
import sys
import time
import warnings
from pathlib import Path

import nutgraf
from nutgraf.document import Passage
from nutgraf.methods import METHODS

_ARTICLE = (Path(__file__).parents[2] / "examples" / "article.txt").read_text("utf-8")
_ARTICLE_WORDS = _ARTICLE.split()
_FRAGMENTS = (
    *"\0\ud800\udfff\U0010ffff\U0001f600\U00020000\U0001d400\u0301\u0e31\ufe0f\u200d\ufeffßİﬁ²½٣",
    *"\"'‘’“”„«»「」()[].!?…。！？．।؟,:;-•ㆍo_%",
    *" \t\n\r\v\x1c\x85\xa0\u2028\u3000",
    *("", ". ", '." ', ".' ", " .", "\n\n", "\n \n", "\r\n", "\n- ", "\no ", "\n1. ", "[3]", "3.5", "e.g. "),
    *(
        "The ",
        "The move ",
        "He ",
        "It ",
        "This paper ",
        "Mr. ",
        "Ada Lovelace ",
        "Lovelace ",
        "Photo: ",
        "AI ",
    ),
    *(
        "市议会批准了新的预算。",
        "新しい図書館が開館した。",
        "สภาเมืองอนุมัติงบประมาณ ",
        "Совет утвердил бюджет. ",
    ),
    *(
        "Der Rat hat am 3. Mai den Haushalt beschlossen. ",
        "وافق المجلس على الميزانية. ",
        "परिषद ने बजट पारित किया। ",
    ),
)
_INTERESTS = ("AI", "C++", "Ada Lovelace", "Norway", "the", "public health", "money", "预算", "бюджет")
_LANGUAGES = ("en", "de", "zh", "ja", "th", "ru", "ar", "hi")
_METHOD_NAMES = [name for name, method in METHODS.items() if not method.requires_torch]
_MAX_INTEGER = 10**30


def generate_text(generator, max_part_count=40):
    """Return a concatenation of boundary characters, arbitrary code points and excerpts of an article."""
    prose_probability = generator.choice((0, 0.1, 0.7))
    parts = []
    for _ in range(generator.randint(0, generator.choice((3, max_part_count)))):
        if generator.random() < prose_probability:
            start = generator.randrange(len(_ARTICLE_WORDS))
            parts.append(" ".join(_ARTICLE_WORDS[start : start + generator.randint(1, 30)]) + " ")
        elif generator.random() < 0.15:
            parts.append(chr(generator.randrange(generator.choice((0x80, 0x3400, sys.maxunicode + 1)))))
        else:
            parts.append(
                generator.choice(_FRAGMENTS)
                * (generator.choice((2, 200)) if generator.random() < 0.03 else 1)
            )
    return "".join(parts)


def generate_document(generator):
    """Return a `Document` with a title, and a heading at an arbitrary span."""
    text = generate_text(generator)
    start, end = sorted(generator.randint(0, len(text)) for _ in range(2))
    return nutgraf.Document(
        text, generate_text(generator, 5), headings=(Passage(text[start:end], start, end),)
    )


def generate_source(generator):
    """Return a string, a list of sentences, a `Document`, a merged document or, rarely, a long document."""
    if generator.random() < 0.02:
        return generate_text(generator, 800)
    match generator.randrange(7):
        case 0:
            return [generate_text(generator, 8) for _ in range(generator.randrange(10))]
        case 1:
            return generate_document(generator)
        case 2:
            return nutgraf.merge(generate_document(generator) for _ in range(generator.randrange(5)))
        case 3:
            offset = generator.randrange(len(_ARTICLE))
            return _ARTICLE[:offset] + generate_text(generator, 8) + _ARTICLE[offset:]
    return generate_text(generator)


def generate_interests(generator):
    """Return a mapping from phrases to weights."""
    phrases = (
        *_INTERESTS,
        *generator.sample(_ARTICLE_WORDS, 8),
        generate_text(generator, 4),
        generate_text(generator, 4),
    )
    return {
        phrase: generator.choice((0.01, 1, 1, 3))
        for phrase in generator.sample(phrases, generator.randint(1, 4))
    }


def generate_preferences(generator):
    """Return the options that `summarize`, `headline` and `relevance` share. Some calls get none."""
    options = {
        "interests": generate_interests(generator),
        "mute": list(generate_interests(generator)),
        "query": " ".join(generate_interests(generator)),
        "language": generator.choice(_LANGUAGES),
    }
    options = {name: value for name, value in options.items() if generator.random() < 0.3}
    if generator.random() < 0.1:
        options["profile"] = profile = nutgraf.Profile(generate_interests(generator), clock=lambda: 0)
        for value in (1, -1):
            profile.rate(f"{generator.choice(_ARTICLE_WORDS)} word {generate_text(generator)}", value)
    return options


def generate_budget(generator):
    """Return any combination of the budget options."""
    options = {
        "sentences": generator.choice((1, 2, 3, 7, 20, _MAX_INTEGER)),
        "words": generator.choice((1, 10, 60, 400, _MAX_INTEGER)),
        "chars": generator.choice((1, 2, 40, 450, 3000, _MAX_INTEGER)),
        "ratio": generator.choice((1e-9, 0.3, 1)),
        "tokens": generator.choice((2, 100, 1000, _MAX_INTEGER)),
    }
    options = {name: value for name, value in options.items() if generator.random() < 0.25}
    return options | {"count_tokens": len} if "tokens" in options else options


def run_case(seed):
    """Make the library call that `seed` determines, and return its result as a JSON value."""
    generator = random.Random(seed)
    source = generate_source(generator)
    options = generate_preferences(generator)
    match generator.randrange(12):
        case 0:
            return nutgraf.headline(source, **options)
        case 1:
            return [round(score, 3) for score in nutgraf.relevance([source], **options)]
        case 2:
            rating = nutgraf.Profile().rate(source, 1)
            return [rating.id, rating.keywords]
        case 3 | 4 | 5:
            options["method"] = generator.choice(_METHOD_NAMES)
    focus = generator.choice((None, 0, 1)) if "interests" in options else None
    summary = nutgraf.summarize(source, focus=focus, **options, **generate_budget(generator))
    return [[sentence.start, sentence.end, sentence.matched] for sentence in summary.sentences]


def main():
    """Run consecutive seeds until the case count or the time limit is reached."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=10**9, help="the maximum number of seeds")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="the time limit")
    arguments = parser.parse_args()
    warnings.simplefilter("error", RuntimeWarning)
    deadline = time.monotonic() + arguments.seconds
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.cases):
        try:
            result = run_case(seed)
        except (nutgraf.OptionError, nutgraf.InputError) as error:
            result = {"error": str(error)}
        except Exception as error:
            error.add_note(f"To reproduce: --first-seed {seed} --cases 1")
            raise
        print(json.dumps(result), flush=True)
        if time.monotonic() > deadline:
            break


if __name__ == "__main__":
    main()
