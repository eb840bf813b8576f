"""Tiny tokenizers and sentence-transformers models, built locally, with weights that have a known effect."""

# Each group has one meaning, in English and in German. All other words are unknown and have none.
CONCEPTS = [
    ("bridge", "brücke"),
    ("company", "firm", "firma"),
    ("disease", "illness", "krankheit"),
    ("score", "scored", "tore"),
    ("birds", "geese", "gänse"),
    ("election", "vote", "wahl"),
    ("ferry", "fähre"),
    ("doctor", "physician", "ärztin"),
]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *(word for words in CONCEPTS for word in words)]
GERMAN_TEXT = (
    "Der Stadtrat hat am Montag den neuen Haushalt beschlossen. Die Ausgaben steigen um vier Prozent. "
    "Ein großer Teil des Geldes geht an die Schulen. Die Opposition hält die Pläne für zu teuer. "
    "Die Fähre legt ab Mai wieder jeden Morgen um sieben ab. Auch eine Ärztin zieht auf die Insel."
)


def build_tokenizer():
    """Return a tokenizer that has one token for each word or run of punctuation."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


def write_tokenizer(directory):
    """Write `build_tokenizer()` to `directory` with truncation and padding, and return the file's path."""
    tokenizer = build_tokenizer()
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=4)
    tokenizer.save(str(directory / "tokenizer.json"))
    return directory / "tokenizer.json"


def write_embedding_model(directory):
    """Write a model to `directory` whose cosine is 1 for texts with the same concepts, and return it."""
    import numpy as np
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    weights = np.array([[word in words for words in CONCEPTS] for word in WORDS], np.float32)
    model = SentenceTransformer(modules=[StaticEmbedding(build_tokenizer(), weights)], device="cpu")
    model.save(str(directory), create_model_card=False)
    return directory


def write_transformer(directory, label_count=None):
    """Write a random BERT to `directory`, with a head if `label_count` is given, and return `directory`."""
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=len(WORDS), num_labels=label_count or 1, **sizes)
    model_class = transformers.BertForSequenceClassification if label_count else transformers.BertModel
    model_class(config).save_pretrained(directory)
    tokenizer = transformers.TokenizersBackend(tokenizer_object=build_tokenizer(), pad_token="[PAD]")
    tokenizer.save_pretrained(directory)
    return directory
