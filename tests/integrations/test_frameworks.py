"""The adapters for LangChain and LlamaIndex, with the real packages."""

import asyncio
import copy
import importlib
import pickle
import sys

import pydantic
import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.runnables import RunnableLambda
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.llms import MockLLM
from llama_index.core.schema import ImageNode, MediaResource, Node, NodeWithScore, TextNode

import nutgraf
from nutgraf.integrations.langchain import NutgrafCompressor
from nutgraf.integrations.llama_index import NutgrafPostprocessor
from tests.helpers.web import BANK, CLINIC, NEWS, TIDAL

TEXTS = [NEWS[BANK], NEWS[TIDAL], "", NEWS[CLINIC]]
QUERY = "How many homes does the array supply?"
ANSWER = "The array now supplies about two thousand homes with renewable energy."
ANSWER_SPAN = [NEWS[TIDAL].index(ANSWER), NEWS[TIDAL].index(ANSWER) + len(ANSWER)]


def build_documents():
    """Return `TEXTS` as LangChain documents."""
    return [
        Document(text, id=f"id{index}", metadata={"start_index": index}) for index, text in enumerate(TEXTS)
    ]


def build_nodes():
    """Return `TEXTS` as LlamaIndex nodes."""
    return [
        TextNode(text=text, id_=f"id{index}", metadata={"file": "news.txt"}, start_char_idx=index)
        for index, text in enumerate(TEXTS)
    ]


def test_compressor_keeps_id_metadata_and_offsets_without_modifying_input():
    documents = build_documents()
    (result,) = NutgrafCompressor(sentences=1).compress_documents(documents, QUERY)
    assert (result.id, result.page_content) == ("id1", ANSWER)
    assert result.metadata.pop("nutgraf_score") > 0.5
    assert result.metadata == {"start_index": 1, "nutgraf_spans": [ANSWER_SPAN]}
    assert documents == build_documents()


def test_compressor_matches_prune_passages_in_async_chain():
    store = InMemoryVectorStore.from_documents(build_documents(), DeterministicFakeEmbedding(size=4))
    compressor = NutgrafCompressor(words=45)

    async def compress(documents):
        return await compressor.acompress_documents(sorted(documents, key=lambda item: item.id), QUERY)

    results = asyncio.run((store.as_retriever() | RunnableLambda(compress)).ainvoke(QUERY))
    expected = [
        summary.text for summary in nutgraf.prune_passages(TEXTS, QUERY, words=45) if summary.sentences
    ]
    assert [result.page_content for result in results] == expected


def test_postprocessor_keeps_id_score_metadata_and_offsets_without_modifying_input():
    nodes = [NodeWithScore(node=node, score=0.25) for node in build_nodes()]
    original_nodes = copy.deepcopy(nodes)
    postprocessor = NutgrafPostprocessor(sentences=1)
    (result,) = postprocessor.postprocess_nodes(nodes, query_str=QUERY)
    assert (result.node_id, result.score, result.text, result.node.start_char_idx) == ("id1", 0.25, ANSWER, 1)
    assert (result.metadata["file"], result.metadata["nutgraf_spans"]) == ("news.txt", [ANSWER_SPAN])
    assert asyncio.run(postprocessor.apostprocess_nodes(nodes, query_str=QUERY)) == [result]
    assert nodes == original_nodes


def test_postprocessor_shortens_prompt_of_query_engine():
    index = VectorStoreIndex([node for node in build_nodes() if node.text], embed_model=MockEmbedding(4))
    engine = index.as_query_engine(
        llm=MockLLM(), similarity_top_k=3, node_postprocessors=[NutgrafPostprocessor(sentences=1)]
    )
    prompt = str(engine.query(QUERY))  # The mock returns its prompt.
    assert f"file: news.txt\n\n{ANSWER}\n" in prompt
    assert "nutgraf" not in prompt and "Engineers" not in prompt
    assert index.docstore.get_node("id1").text == NEWS[TIDAL]


def test_postprocessor_passes_images_and_prunes_multimodal_text_nodes():
    text_node = Node(text_resource=MediaResource(text=NEWS[TIDAL]))
    nodes = [NodeWithScore(node=ImageNode(image="AAAA")), NodeWithScore(node=text_node)]
    image, pruned = NutgrafPostprocessor(sentences=1).postprocess_nodes(nodes, query_str=QUERY)
    assert (image, pruned.get_content(), text_node.get_content()) == (nodes[0], ANSWER, NEWS[TIDAL])


def test_postprocessor_survives_serialization():
    postprocessor = NutgrafPostprocessor(words=30, min_score=0.1)
    for restored in (
        NutgrafPostprocessor.from_json(postprocessor.to_json()),
        pickle.loads(pickle.dumps(postprocessor)),
    ):
        assert (restored.words, restored.min_score) == (30, 0.1)


def test_adapters_return_nothing_if_nothing_is_retrieved_or_relevant():
    compressor, postprocessor = NutgrafCompressor(min_score=0.1), NutgrafPostprocessor(min_score=0.1)
    nodes = [NodeWithScore(node=node) for node in build_nodes()]
    unrelated_query = "Who composed the opera Carmen?"
    assert (
        compressor.compress_documents([], QUERY) == postprocessor.postprocess_nodes([], query_str=QUERY) == []
    )
    assert compressor.compress_documents(build_documents(), unrelated_query) == []
    assert postprocessor.postprocess_nodes(nodes, query_str=unrelated_query) == []
    with pytest.raises(nutgraf.OptionError, match="query"):
        postprocessor.postprocess_nodes(nodes)


@pytest.mark.parametrize("adapter_class", [NutgrafCompressor, NutgrafPostprocessor])
@pytest.mark.parametrize("options", [{"words": 0}, {"word": 5}, {"tokens": 5}, {"min_score": 2}])
def test_adapters_reject_invalid_options_in_constructor(adapter_class, options):
    with pytest.raises(pydantic.ValidationError, match=next(iter(options))):
        adapter_class(**options)


@pytest.mark.parametrize(
    "module_name, dependency, extra",
    [
        ("langchain", "langchain_core.callbacks", "langchain"),
        ("llama_index", "llama_index.core.schema", "llama-index"),
        ("mcp", "mcp.server", "mcp"),
    ],
)
def test_import_names_missing_extra(module_name, dependency, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, dependency, None)
    monkeypatch.delitem(sys.modules, f"nutgraf.integrations.{module_name}", raising=False)
    with pytest.raises(nutgraf.MissingExtraError, match=f"the {extra} extra"):
        importlib.import_module(f"nutgraf.integrations.{module_name}")
