"""A blind comparison with Lead: save anonymized summaries to files, and count a judge's verdicts.

Usage:
    blind.py CORPORA DIRECTORY [SEED]   Write the files NN.txt, and key.json, which the judge must not see.
    blind.py DIRECTORY                  Count the verdicts in the files NN.txt.out.

No document is one that the pretrained models were trained on.
"""

import json
import lzma
import random
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from harness import print_header, print_row

import nutgraf

SAMPLE_SIZES = {
    "news": {"webnews": 70, "cnndm": 40},
    "other": {"aclsum": 15, "qasper": 10, "ectsum": 10, "gum": 20, "qmsum": 5},
}
LABELS_PATH = Path(__file__).parents[1] / "scripts/labels/sentences.jsonl"
SYSTEMS = ("nutgraf", "lead")
FAULTS = {"U": "unresolved reference", "N": "noise", "P": "misses the point"}
MAX_DOCUMENT_CHARS = 5000
MAX_FILE_CHARS = 79_000
INSTRUCTION = """\
Each document below (long ones are cut) is followed by two extractive summaries in random order. They may be
the same. Judge by reading, as a busy reader who sees only the summary. Score each from 1 to 10: does it state
the point and the most important facts without repetition, and does it read well on its own? Add the flags:
U = an unresolved reference leaves the reader unsure who or what is meant (a pronoun, a bare surname,
"the company", a dangling connective or quotation)
N = noise (a prompt, caption, teaser, byline, heading, template text or fragment)
P = it misses the point
Write one line a document to the file with this name plus `.out`, for example: 17 A=7 B=4UN
"""


def read_held_out_texts(corpora_directory, corpus_name):
    """Return the distinct validation texts of `corpus_name` that are neither labelled nor trained on."""
    labelled_ids = {json.loads(line)["id"] for line in LABELS_PATH.read_bytes().splitlines()}
    with lzma.open(corpora_directory / corpus_name / "validation.jsonl.xz") as lines:
        rows = [row for row in map(json.loads, lines) if row["id"] not in labelled_ids]
    return list(dict.fromkeys(row["text"] for row in rows if row.get("source") != "dailymail"))


def write_comparison(corpora_directory, output_directory, seed=0):
    """Write sampled documents with their summaries in random order, and the key that identifies the systems.

    Args:
        corpora_directory: The directory with the corpora of `SAMPLE_SIZES`.
        output_directory: The directory for the files.
        seed: The random seed: an integer or a string.
    """
    generator = random.Random(seed)
    documents = [
        (kind, corpus_name, text)
        for kind, sample_sizes in SAMPLE_SIZES.items()
        for corpus_name, sample_size in sample_sizes.items()
        for text in generator.sample(read_held_out_texts(corpora_directory, corpus_name), sample_size)
    ]
    generator.shuffle(documents)
    contents, key_entries = [INSTRUCTION], []
    for document_id, (kind, corpus_name, text) in enumerate(documents):
        summary = nutgraf.summarize(text)
        summaries = {
            "nutgraf": summary,
            "lead": nutgraf.summarize(text, method="lead", sentences=len(summary.sentences)),
        }
        order = generator.sample(SYSTEMS, len(SYSTEMS))
        key_entries.append({"kind": kind, "set": corpus_name, "order": order})
        excerpt = text[:MAX_DOCUMENT_CHARS] + " [...]" * (len(text) > MAX_DOCUMENT_CHARS)
        section = f"\n=== Document {document_id}\n{excerpt}\n"
        for label, system in zip("AB", order, strict=True):
            section += f"\n--- Summary {document_id}{label}\n{summaries[system]}\n"
        if len(contents[-1]) + len(section) > MAX_FILE_CHARS:
            contents.append(INSTRUCTION)
        contents[-1] += section
    output_directory.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(contents):
        (output_directory / f"{index:02}.txt").write_text(content, "utf-8")
    (output_directory / "key.json").write_text(json.dumps(key_entries), "utf-8")


def print_verdict_counts(directory):
    """Print nutgraf's wins, ties and losses, and each system's faults, from the files in `directory`."""
    key_entries = json.loads((directory / "key.json").read_bytes())
    verdicts = "\n".join(path.read_text("utf-8") for path in sorted(directory.glob("*.out")))
    counts_by_group = defaultdict(Counter)
    for document_id, *fields in re.findall(r"(\d+) A=(\d+)([UNP]*) B=(\d+)([UNP]*)", verdicts):
        key_entry = key_entries[int(document_id)]
        scores = dict(zip(key_entry["order"], map(int, fields[::2]), strict=True))
        faults = dict(zip(key_entry["order"], fields[1::2], strict=True))
        margin = scores["nutgraf"] - scores["lead"]
        for group in (f"{key_entry['kind']}: {key_entry['set']}", key_entry["kind"]):
            counts_by_group[group]["better" if margin > 0 else "worse" if margin else "same"] += 1
            counts_by_group[group].update((system, fault) for system in SYSTEMS for fault in faults[system])
    print_header(
        "documents", "better / same / worse", *(f"{name}: nutgraf / Lead" for name in FAULTS.values())
    )
    for group, counts in sorted(counts_by_group.items()):
        fault_cells = [f"{counts['nutgraf', fault]} / {counts['lead', fault]}" for fault in FAULTS]
        print_row(group, f"{counts['better']} / {counts['same']} / {counts['worse']}", *fault_cells)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        write_comparison(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
    else:
        print_verdict_counts(Path(sys.argv[1]))
