"""A frozen Hugging Face encoder in ELMo's place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from tupa_fast.base.errors import TupaError
from tupa_fast.inputs.pieces import PieceReader, PieceSettings
from tupa_fast.text.segment import from_tokens

_WINDOW = 256
_RESERVED_POSITIONS = 2  # RoBERTa counts from 2


def load_huggingface(name: str) -> tuple[Any, Any]:
    """A model and its tokeniser, by name or folder. No code that comes with them is run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, loading = transformers.AutoModel.from_pretrained(
            name, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # the hub, safetensors, pickle and tokenizers have no narrower common class
        raise TupaError(f"cannot load the encoder {name}: {str(error).strip().partition(chr(10))[0]}") from None
    # transformers silently invents missing weights, and an empty tokeniser.
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
        raise TupaError(f"{name} lacks some of its weights, such as {missing[0]}")
    if set(tokenizer.get_vocab()) <= {*tokenizer.all_special_tokens, "▁"}:
        raise TupaError(f"{name} lacks its tokeniser's files")
    if model.config.is_encoder_decoder or None in (tokenizer.cls_token, tokenizer.sep_token, tokenizer.unk_token):
        raise TupaError(f"{name} is not an encoder such as BERT, with markers for a sentence's start and end")
    if hasattr(model, "pooler"):
        model.pooler = None  # unused, and random where the checkpoint lacks it
    return model, tokenizer


class FrozenEncoder(nn.Module):
    """A pretrained encoder that gives a vector for each token, and reads long sentences in overlapping windows."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model, tokenizer = load_huggingface(name)
        self.width: int = self.model.config.hidden_size
        window = min(_WINDOW, self.model.config.max_position_embeddings - _RESERVED_POSITIONS)
        markers = (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id)
        self.reader = PieceReader(tokenizer.backend_tokenizer.to_str().encode(), PieceSettings(False, window, *markers))
        self.definition = ascii((sorted(tokenizer.get_vocab().items()), self.reader.settings))
        """What the vectors depend on, besides the weights."""
        self.padding: int = tokenizer.pad_token_id or 0

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """The mean of the layers at each token's first piece: [tokens, width]"""
        windows = self.reader.read([from_tokens("", tokens) for tokens in sentences])
        pieces, lengths = (
            torch.as_tensor(part, device=self.model.device) for part in (windows.pieces, windows.lengths)
        )
        filled = torch.arange(int(windows.lengths.max()), device=pieces.device) < lengths[:, None]  # [windows, longest]
        padded = torch.full_like(filled, self.padding, dtype=torch.long).masked_scatter(filled, pieces.long())
        layers = self.model(input_ids=padded, attention_mask=filled, output_hidden_states=True).hidden_states
        return torch.stack([layer[filled][windows.token_positions].float() for layer in layers]).mean(0)
