"""A sentence model in ONNX form, from the Hugging Face hub or from a folder."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from kb import InputError, once, spread

HUB_MODEL = "Xenova/all-MiniLM-L6-v2"
_NEEDS_EXTRA = "Embeddings need an extra: pip install '.[embeddings]'."
MULTILINGUAL_HUB_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 96
_TEXTS_PER_JOB = 100
_FILES = ("tokenizer.json", "onnx/model.onnx")


class SentenceModel:
    """The model in `folder`, or without one from the Hugging Face hub, which keeps a copy."""

    def __init__(self, folder: Path | None, language: str) -> None:
        self._name = HUB_MODEL if language.partition("-")[0] == "en" else MULTILINGUAL_HUB_MODEL
        self._folder = folder
        # A file from the hub resolves to a name that is made from its content.
        self.key = [(str(path.resolve()), path.stat().st_mtime_ns) for path in self._files()]

    def _files(self) -> list[Path]:
        if self._folder is None:
            try:
                from huggingface_hub import hf_hub_download, try_to_load_from_cache

                kept = {name: try_to_load_from_cache(self._name, name) for name in _FILES}
                return [Path(kept[name] or hf_hub_download(self._name, name)) for name in _FILES]
            except ImportError:
                raise InputError(_NEEDS_EXTRA) from None
            except Exception as error:  # the hub's client raises many kinds
                problem = f"{self._name} could not be downloaded ({error})."
                raise InputError(f"{problem} Give --embeddings a folder that holds it.") from None
        found = []
        for name in _FILES:
            places = [self._folder / name, self._folder / Path(name).name]
            found += [path for path in places if path.is_file()][:1]
        if len(found) < len(_FILES):
            problem = f"expected tokenizer.json and model.onnx of {self._name}. Or give `hub`."
            raise InputError.at(self._folder, None, problem)
        return found

    @once
    def _runtime(self) -> tuple[Any, Any]:
        try:
            import onnxruntime
            import tokenizers

            tokenizer_file, model_file = self._files()
        except ImportError:
            raise InputError(_NEEDS_EXTRA) from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_file))
            session = onnxruntime.InferenceSession(str(model_file), options)
        except Exception as error:  # neither library has an error class of its own for this
            problem = f"the model cannot be read ({error}). Fetch it again."
            raise InputError.at(tokenizer_file.parent, None, problem) from None
        tokenizer.truncation, tokenizer.padding = tokenizers.Truncation(MAX_TOKENS), None
        return tokenizer.compile(), session

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors. Each text is run alone, so that its vector owes nothing to the others."""
        tokenizer, session = self._runtime

        def embed_one(text: str) -> np.ndarray:
            ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
            feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vector = session.run(None, {one.name: feed[one.name] for one in session.get_inputs()})[
                0
            ][0].mean(axis=0)
            return vector / np.linalg.norm(vector)

        jobs = [texts[at : at + _TEXTS_PER_JOB] for at in range(0, len(texts), _TEXTS_PER_JOB)]
        done = spread(lambda job: list(map(embed_one, job)), jobs, "Embedding")
        return np.array(list(chain.from_iterable(done)))
