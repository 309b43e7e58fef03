"""The model file: a zip of a manifest, ONNX graphs and perhaps a tokeniser. See docs/model-format.md."""

from __future__ import annotations

import json
import lzma
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tupa_fast.errors import TupaError
from tupa_fast.files import replacing

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 4 << 30
_MANIFEST = "manifest.json"
_PARTS = {"tokenizer": "tokenizer.json", "encoder": "encoder.onnx", "table": "table.onnx", "step": "step.onnx"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Archive:
    manifest: dict[str, Any]
    tokenizer: bytes
    encoder: bytes
    """Empty, as is the tokeniser, in a model that reads stored vectors."""
    table: bytes
    step: bytes

    def write(self, path: Path) -> None:
        members = {_MANIFEST: json.dumps({"version": FORMAT_VERSION} | self.manifest, indent=1).encode()}
        members |= {name: getattr(self, part) for part, name in _PARTS.items()}
        with replacing(path) as file, zipfile.ZipFile(file, "w") as zipped:
            for name, contents in members.items():
                # A bare ZipInfo has a fixed date, so equal models are equal files.
                entry = zipfile.ZipInfo(name)
                entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, len(contents)
                with zipped.open(entry, "w") as member:
                    if name.endswith(".onnx"):  # repeats among weights are chance, and cost more than they save
                        member._compressor = zlib.compressobj(wbits=-15, memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)  # type: ignore[attr-defined]
                    member.write(contents)

    @classmethod
    def read(cls, path: Path) -> Archive:
        """Each member is checked against its CRC-32 as it is read."""
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
            try:
                with zipfile.ZipFile(file) as zipped:
                    if sum(member.file_size for member in zipped.infolist()) > MAX_UNPACKED_BYTES:
                        raise TupaError(f"{path}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
                    manifest = json.loads(zipped.read(_MANIFEST))
                    if manifest["version"] not in range(1, FORMAT_VERSION + 1):
                        raise TupaError(f"{path}: model format {manifest['version']} needs a newer tupa-fast")
                    return cls(manifest, **{part: zipped.read(name) for part, name in _PARTS.items()})
            except TupaError:
                raise
            except (KeyError, TypeError):
                raise TupaError(f"{path}: not a tupa-fast model") from None
            except _DAMAGE:
                cause = "the model is cut off or damaged" if is_zip else "not a tupa-fast model"
                raise TupaError(f"{path}: {cause}") from None
