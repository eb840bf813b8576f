"""Tests of the embedding table."""

import pytest

from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.tokenizer import hash_words


def test_get_token_ids_finds_only_vocabulary_words():
    table = load_embedding_table()
    token_ids = table.get_token_ids(hash_words(table.words[1:]))
    assert [table.words[token_id] for token_id in token_ids] == table.words[1:]
    assert not table.get_token_ids(hash_words([f"qzx{index}" for index in range(2000)])).any()


@pytest.mark.parametrize("word", ["Boston", "iPhone", "abused"])
def test_get_token_id_finds_content_word_in_any_case(word):
    table = load_embedding_table()
    token_id = table.get_token_id(word)
    assert table.words[token_id] == word.lower()
    assert table.topicality[token_id] > 0
