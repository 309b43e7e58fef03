"""The model file: a zip of a manifest, ONNX graphs and perhaps a tokeniser. See docs/model-format.md."""

from __future__ import annotations

import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import replacing
from tupa_fast.runtime.manifest import FORMAT_VERSION, Manifest

MAX_UNPACKED_BYTES = 4 << 30
_MANIFEST, _TOKENIZER, _ENCODER = "manifest.json", "tokenizer.json", "encoder.onnx"
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


class ClassifierGraphs(NamedTuple):
    """One scheme's two ONNX graphs: the first runs once per batch, and the second at every step."""

    table: bytes
    step: bytes


@dataclass(frozen=True)
class Archive:
    """The contents of a model file."""

    manifest: Manifest
    tokenizer: bytes
    encoder: bytes
    """Empty, as is the tokeniser, in a model that reads stored vectors."""
    classifiers: Mapping[str, ClassifierGraphs]
    """By scheme, for the schemes that were read."""

    def write(self, path: Path) -> None:
        """Write a file of the current version. Equal models give equal files."""
        members = {
            _MANIFEST: json.dumps(self.manifest.as_dict(), indent=1).encode(),
            _TOKENIZER: self.tokenizer,
            _ENCODER: self.encoder,
        }
        for scheme, graphs in self.classifiers.items():
            members.update(zip(_graph_names(scheme, FORMAT_VERSION), graphs, strict=True))
        with replacing(path) as file, zipfile.ZipFile(file, "w") as zipped:
            for name, contents in members.items():
                entry = zipfile.ZipInfo(name)  # which has a fixed date
                entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, len(contents)
                with zipped.open(entry, "w") as member:
                    # Repeats among weights are chance, and coding them costs half a bit per weight.
                    # zipfile has no public way to choose zlib's strategy.
                    if name.endswith(".onnx"):
                        member._compressor = zlib.compressobj(wbits=-15, memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)  # type: ignore[attr-defined]
                    member.write(contents)

    @classmethod
    def read(cls, path: Path, choose: Callable[[Iterable[str]], Iterable[str]] = list) -> Archive:
        """Read a file of any released version, and check each member that is read against its CRC-32.

        `choose` is given the file's schemes, and says whose graphs to read.
        """
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
            try:
                with zipfile.ZipFile(file) as zipped:
                    if sum(member.file_size for member in zipped.infolist()) > MAX_UNPACKED_BYTES:
                        raise TupaError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
                    saved = json.loads(zipped.read(_MANIFEST))
                    if saved["version"] not in range(1, FORMAT_VERSION + 1):
                        raise TupaError(f"model format {saved['version']} needs a newer tupa-fast")
                    manifest = Manifest.from_dict(saved)
                    classifiers = {
                        scheme: ClassifierGraphs(*map(zipped.read, _graph_names(scheme, saved["version"])))
                        for scheme in choose(manifest.classifiers)
                    }
                    return cls(manifest, zipped.read(_TOKENIZER), zipped.read(_ENCODER), classifiers)
            except TupaError as error:
                raise TupaError(f"{path}: {error}") from None
            except (KeyError, TypeError, AttributeError, ZeroDivisionError):
                raise TupaError(f"{path}: not a tupa-fast model") from None
            except _DAMAGE:
                cause = "the model is cut off or damaged" if is_zip else "not a tupa-fast model"
                raise TupaError(f"{path}: {cause}") from None


def _graph_names(scheme: str, version: int) -> list[str]:
    folder = f"{scheme}/" if version >= 4 else ""
    return [f"{folder}{graph}.onnx" for graph in ClassifierGraphs._fields]
