"""A LlamaIndex node postprocessor. It needs the `llama-index` extra."""

from typing import override

from nutgraf.errors import MissingExtraError

try:
    from llama_index.core.postprocessor.types import BaseNodePostprocessor
    from llama_index.core.schema import BaseNode, ImageNode, NodeWithScore, QueryBundle
except ModuleNotFoundError as error:
    raise MissingExtraError("llama-index") from error

from nutgraf.integrations.options import PruningOptions, build_metadata
from nutgraf.summary import Summary


class NutgrafPostprocessor(PruningOptions, BaseNodePostprocessor):
    """Prunes retrieved nodes to the sentences that answer a query, under one shared budget.

    It takes the keyword options of `nutgraf.prune_passages`. `apostprocess_nodes` runs in a thread.

    The result has a copy of each node that keeps a sentence, in order, with its id, score, relationships and
    metadata. The metadata gains `nutgraf_score`, and `nutgraf_spans` with offsets into the original text;
    neither reaches the language model. A node with an image or other media is passed on unchanged.
    """

    @classmethod
    @override
    def class_name(cls) -> str:
        """Return the name under which LlamaIndex serializes this class."""
        return "NutgrafPostprocessor"

    @override
    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        texts = [item.node.get_content() for item in nodes if not _has_media(item.node)]
        summaries = iter(self._prune_texts(texts, query_bundle.query_str if query_bundle else None))
        results = []
        for item in nodes:
            if _has_media(item.node):
                results.append(item)
            elif (summary := next(summaries)).sentences:
                results.append(NodeWithScore(node=_copy_with_summary(item.node, summary), score=item.score))
        return results


def _has_media(node: BaseNode) -> bool:
    """Return whether `node` contains an image, audio or video."""
    resources = [getattr(node, f"{kind}_resource", None) for kind in ("image", "audio", "video")]
    return isinstance(node, ImageNode) or any(resources)


def _copy_with_summary(node: BaseNode, summary: Summary) -> BaseNode:
    """Return a copy of `node` with the text of `summary`. The original may belong to the index's store."""
    metadata = build_metadata(summary)
    copy = node.model_copy(
        update={
            "embedding": None,
            "metadata": node.metadata | metadata,
            "excluded_llm_metadata_keys": [*node.excluded_llm_metadata_keys, *metadata],
            "excluded_embed_metadata_keys": [*node.excluded_embed_metadata_keys, *metadata],
        }
    )
    copy.set_content(summary.text)
    return copy
