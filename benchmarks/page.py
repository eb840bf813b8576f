"""Measure how soon the page shows the result of a slider or a question on a 400-page PDF, in Chromium.

Usage: page.py DATA

It needs the extras benchmark, serve and test, and chromium on the PATH.
"""

import timing  # noqa: F401, isort: skip

import statistics
import sys
import time
from pathlib import Path

import psutil
from harness import print_header, print_row, run_server
from inputs import INTERESTS, iterate_articles
from playwright.sync_api import sync_playwright

import nutgraf
from nutgraf.text.analysis import analyze_text

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.helpers.page import DESKTOP, build_report_pdf, open_file
from tests.helpers.web import launch_chromium

PAGE_COUNT = 400
SENTENCES_PER_PARAGRAPH = 4
TIMEOUT_MILLISECONDS = 120_000
LENGTHS = [5, 40, 10, 60, 20, 3, 30, 15, 50]
FOCUS_VALUES = [0.1, 0.9, 0.3, 0.7, 0.2, 1, 0.4, 0.8, 0.6]
QUESTIONS = [
    "Why was the school closed?",
    "Who won the cup?",
    "How much did the house cost?",
    "When was the suspect arrested?",
    "What did the doctors find?",
    "Where did the plane land?",
    "How many people were injured?",
    "Who is the new manager?",
    "Summarize the discussion of the election",
]
# Sets an input, and resolves to the milliseconds until the frame with the new results has been painted.
CHANGE_INPUT_SCRIPT = """(input, value) => new Promise((resolve, reject) => {
    const results = document.getElementById("results");
    const startTime = performance.now();
    const observer = new MutationObserver(() => {
        if (results.ariaBusy) return;
        observer.disconnect();
        if (!results.querySelector("blockquote")) reject(new Error(results.textContent));
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - startTime)));
    });
    observer.observe(results, { attributeFilter: ["aria-busy"] });
    input.value = value;
    if (input.form) input.form.requestSubmit();
    else input.dispatchEvent(new Event("input", { bubbles: true }));
})"""


def iterate_sections(path):
    """Yield a heading and paragraphs for each article in the data file at `path`."""
    for number, article in enumerate(iterate_articles(path), 1):
        text = analyze_text(article)
        sentences = list(map(text.get_sentence, range(len(text))))
        starts = range(0, len(sentences), SENTENCES_PER_PARAGRAPH)
        yield f"Chapter {number}", [" ".join(sentences[i : i + SENTENCES_PER_PARAGRAPH]) for i in starts]


def measure_cpu_seconds():
    """Return the CPU time so far of the server, its workers, Chromium and Playwright's driver."""
    return sum(sum(process.cpu_times()[:2]) for process in psutil.Process().children(recursive=True))


def print_latencies(name, control, values):
    """Set the input `control` to each of `values`, and print a row `name` with the milliseconds taken."""
    element = control.element_handle()
    start_cpu_seconds = measure_cpu_seconds()
    latencies = [element.evaluate(CHANGE_INPUT_SCRIPT, value) for value in values]
    cpu_milliseconds = 1000 * (measure_cpu_seconds() - start_cpu_seconds) / len(values)
    print_row(name, *map(round, [statistics.median(latencies), max(latencies), cpu_milliseconds]))


def main():
    """Build the PDF, open it in the page, and print the latency of each control."""
    pdf = build_report_pdf(iterate_sections(sys.argv[1]), PAGE_COUNT)
    document = nutgraf.read(pdf)
    print(f"{len(document.pages)} pages, {len(document.text.split()):,} words")
    with run_server() as port, sync_playwright() as playwright, launch_chromium(playwright) as browser:
        page = browser.new_page(viewport=DESKTOP)
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        page.add_init_script("localStorage.reader = ''")  # No saved profile applies.
        page.goto(f"http://127.0.0.1:{port}/")
        start_time = time.perf_counter()
        open_file(page, "report.pdf", pdf)
        page.locator("#summary").wait_for()
        print(f"A new server shows its summary after {time.perf_counter() - start_time:.1f} s")
        print_header("control", "median ms", "maximum ms", "mean CPU ms")

        length_slider = page.get_by_role("slider", name="Length")
        print_latencies("Length", length_slider, LENGTHS)
        print_latencies(
            "Interests", page.get_by_label("Interests", exact=True), [*INTERESTS, ", ".join(INTERESTS)]
        )
        print_latencies("Length, with interests", length_slider, LENGTHS)
        print_latencies("Focus", page.get_by_role("slider", name="Focus"), FOCUS_VALUES)
        print_latencies("a new question", page.get_by_label("Question"), QUESTIONS)


if __name__ == "__main__":
    main()
