"""The training of the request classifier, on real questions and requests and on model-written templates."""

import random
from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from nutgraf.methods.evidence.features import Query
from nutgraf.methods.evidence.model import EMBEDDING_DIM
from nutgraf.methods.evidence.requests import RequestClassifier, pair_adjacent_vectors
from nutgraf.text.english import STOP_WORDS

_FILTER_COUNT = 32
_STEP_COUNT = 1200
_BATCH_SIZE = 48
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.05
_DROPOUT_RATE = 0.15
_REQUEST_FRACTION = 0.35
_TEMPLATE_FRACTIONS = {True: 0.75, False: 0.2}  # of the requests, and of the questions

# Each {} is filled with a phrase from a real question, so that only the wording distinguishes the classes.
_REQUEST_TEMPLATES = (
    """
Summarize {}|Summarise the {}|Summarize the discussion about {}|Summarize the whole {}|Sum up {}|Recap the {}
Summarize what {} said about {}|Please summarize the part on {} and {}|Give me a summary of {}|Outline the {}
Give an overview of the {}|Overview of {}|Summary of the {}|Tell me about {}|Tell me everything about the {}
Describe {}|Describe the {} in the {}|Describe the relationship between {} and {}|Discuss the {}
Explain the {} of {}|Walk me through the {}|Catch me up on {}|I want to know about {}|Focus on {}|tl;dr {}
Brief me on {}
What are the main points about {}|What are the key takeaways on {}|What is the gist of the {}|Key points of {}
What is this document about|What is the article about|What was the meeting about|What is the main idea
What was said about {}|What was discussed about the {}|What did the group discuss about {}|What happens to {}
What did the team talk about regarding {}|What was the discussion on {}|What does the text say about {}
What did {} think about the {}|What did {} think of {} when discussing {}|How did {} feel about {}
What did {} say about {} when talking about the {}|What was {}'s opinion on {}|What are the views of {} on {}
What did the group decide about {}|What was concluded about {}|What did {} propose in the discussion of {}
Why did {} disagree with {} when discussing {}|How did {} respond during the discussion about {}
What are the pros and cons of {}|What is the significance of {} in the story|How is {} portrayed
""".replace("\n", "|")
    .strip("|")
    .split("|")
)
_QUESTION_TEMPLATES = (
    """
{}|{} {}|{} of {}|How do I {}|How can I {} the {}|Can I {} a {}|Does it support {}|Is {} required for {}
Tell me when {} was {}|Tell me who {}|Tell me the {} of {}|Name the {} of {}|List the {}|Find the {} for {}
Give me the {} of {}|What is the default {}|What {} must {} use|Who will {} the {}|When is the {}|Define {}
What does {} mean|What happens if {} is {}|How much does {} cost|Where do I put {}|Why does {} fail
Who said {}|What did {} call {}|What did {} do|What was {} accused of|What causes {}|How to {} {}
""".replace("\n", "|")
    .strip("|")
    .split("|")
)


def train_request_classifier(
    questions: Sequence[str], requests: Sequence[str], seed: int = 0
) -> RequestClassifier:
    """Return a classifier trained on the English `questions` and `requests`, with the random `seed`."""
    generator = random.Random(seed)
    torch.manual_seed(seed)
    network = nn.ModuleDict(
        {"convolution": nn.Linear(2 * EMBEDDING_DIM, _FILTER_COUNT), "output": nn.Linear(_FILTER_COUNT, 1)}
    )
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)

    def sample_phrase() -> str:
        words = [word for word in generator.choice(questions).split() if word.lower() not in STOP_WORDS]
        start = generator.randrange(len(words) or 1)
        return " ".join(words[start : start + generator.randint(1, 3)]) or "thing"

    def sample_example() -> tuple[torch.Tensor, bool]:
        is_request = generator.random() < _REQUEST_FRACTION
        query = generator.choice(requests if is_request else questions)
        if generator.random() < _TEMPLATE_FRACTIONS[is_request]:
            template = generator.choice(_REQUEST_TEMPLATES if is_request else _QUESTION_TEMPLATES)
            query = template.format(*(sample_phrase() for _ in range(template.count("{}"))))
        return torch.from_numpy(pair_adjacent_vectors(Query(query, "en").token_vectors)), is_request

    examples = [sample_example() for _ in range(_STEP_COUNT * _BATCH_SIZE // 4)]
    for step in range(_STEP_COUNT):
        sequences, labels = zip(*generator.choices(examples, k=_BATCH_SIZE), strict=True)
        inputs = nn.utils.rnn.pad_sequence(list(sequences), batch_first=True)
        states = network["convolution"](functional.dropout(inputs, _DROPOUT_RATE)).relu()
        is_token = torch.arange(inputs.shape[1]) < torch.tensor(list(map(len, sequences)))[:, None]
        logits = network["output"]((states * is_token[..., None]).amax(1))[:, 0]
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / _STEP_COUNT)
        optimizer.zero_grad()
        torch.autograd.backward(
            functional.binary_cross_entropy_with_logits(logits, torch.tensor(labels).float())
        )
        optimizer.step()
    return RequestClassifier({name: tensor.numpy() for name, tensor in network.state_dict().items()})
