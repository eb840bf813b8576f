"""A LangChain document compressor. It needs the `langchain` extra."""

from collections.abc import Sequence
from typing import override

from nutgraf.errors import MissingExtraError

try:
    from langchain_core.callbacks import Callbacks
    from langchain_core.documents import BaseDocumentCompressor, Document
except ModuleNotFoundError as error:
    raise MissingExtraError("langchain") from error

from nutgraf.integrations.options import PruningOptions, build_metadata


class NutgrafCompressor(PruningOptions, BaseDocumentCompressor):
    """Prunes retrieved documents to the sentences that answer a query, under one shared budget.

    It takes the keyword options of `nutgraf.prune_passages`. `acompress_documents` runs in a thread.
    """

    @override
    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> Sequence[Document]:
        """Prune `documents`, without modifying them.

        Args:
            documents: The retrieved documents.
            query: The question.
            callbacks: Not used.

        Returns:
            A copy of each document that keeps a sentence, in order, with its `id` and `metadata`. The
            metadata gains `nutgraf_score`, and `nutgraf_spans` with offsets into the original `page_content`.

        Raises:
            OptionError: If `query` has no word.
        """
        summaries = self._prune_texts([document.page_content for document in documents], query)
        return [
            document.model_copy(
                update={"page_content": summary.text, "metadata": document.metadata | build_metadata(summary)}
            )
            for document, summary in zip(documents, summaries, strict=True)
            if summary.sentences
        ]
