"""Input files as a stream of records, each of which becomes one sentence or one graph."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from tupa_fast.base.errors import TupaError, counted, log
from tupa_fast.base.files import FileNames
from tupa_fast.base.limits import MAX_SENTENCE_TOKENS
from tupa_fast.formats import mrp
from tupa_fast.formats.paths import find_sources
from tupa_fast.formats.sources import GRAPH_FORMATS, INPUT_FORMATS, TABLE_FORMATS, Fields, LineError, Source
from tupa_fast.graph import Graph, Sentence
from tupa_fast.text.language import check_language
from tupa_fast.text.segment import Line, ProseSentence, from_line, from_prose, from_tokens

_TOKEN = re.compile(r"\S+")
_OR_NUMBER_THE_ROWS = "or leave out --id-field to have the rows numbered"
_MAX_CONLLU_LINES = 20 * MAX_SENTENCE_TOKENS


@dataclasses.dataclass(slots=True)
class Record[T]:
    """One sentence or graph of the input. Nothing is decoded until `read`, so passing over it costs little."""

    source: Source
    line: int | None
    read: Callable[[], T]
    placeholder: Callable[[], T] | None = None
    """What stands in for a bad record, in the formats that promise one graph per line."""
    id: str | None = None
    """Its ID, in the formats where that is known without reading it."""

    def blame(self, error: TupaError | str) -> str:
        """The error's message, after the file and the line."""
        line = error.line if isinstance(error, LineError) else self.line
        return f"{self.source}: line {line}: {error}" if line else f"{self.source}: {error}"

    def holding(self, value: T) -> Record[T]:
        """The same record, with the outcome of reading it already known."""
        return dataclasses.replace(self, read=lambda: value)

    def failing(self, error: TupaError) -> Record[T]:
        """The same record as a bad one."""

        def read() -> T:
            raise error

        return dataclasses.replace(self, read=read)


def read_graphs(paths: FileNames, format: str | None = None, encoding: str | None = None) -> Iterator[Graph]:
    """Lazily read the graphs in XML or MRP files, or in folders or globs of them."""
    return graphs_in(find_sources(paths, GRAPH_FORMATS, format, encoding))


def read_sentences(
    paths: FileNames,
    format: str | None = None,
    encoding: str | None = None,
    *,
    text_field: str | None = None,
    id_field: str | None = None,
    lang: str | None = None,
) -> Iterator[Sentence]:
    """Lazily read what `parse` would parse, under the same IDs: each sentence, line, passage or row of a table."""
    check_language(lang)
    sources = find_sources(paths, INPUT_FORMATS, format, encoding, fields=Fields(text_field, id_field))
    return sentences_in(sources, lang)


def sentences_in(sources: Iterable[Source], lang: str | None = None) -> Iterator[Sentence]:
    """Every sentence of the sources. A bad one raises an error that names its file and line."""
    return _read_all(sentence_records(sources, lang))


def graphs_in(sources: Iterable[Source]) -> Iterator[Graph]:
    """Every graph of the sources. A bad one raises an error that names its file and line."""
    return _read_all(graph_records(sources))


def _read_all[T](records: Iterable[Record[T]]) -> Iterator[T]:
    for record in records:
        try:
            value = record.read()
        except TupaError as error:
            raise TupaError(record.blame(error)) from None
        yield value


def graph_records(sources: Iterable[Source], warn: bool = True) -> Iterator[Record[Graph]]:
    """A record for each XML file and each UCCA graph of MRP. `warn` counts the graphs of other frameworks."""
    for source in sources:
        with _naming(source):
            if source.format == "xml":
                yield Record(source, None, functools.partial(_xml_graph, source))
            else:
                for line in _ucca_lines(source, warn):
                    yield Record(source, line.number, functools.partial(_mrp_graph, source, line))


def sentence_records(
    sources: Iterable[Source], lang: str | None, line_by_line: bool = False, warn: bool = True
) -> Iterator[Record[Sentence]]:
    """A record for each sentence, line, row or passage. With `line_by_line`, no prose waits for the next line."""
    for source in sources:
        stem = source.stem
        with _naming(source):
            if source.format == "xml":
                yield Record(source, None, functools.partial(_xml_sentence, source))
            elif source.format == "mrp":
                for line in _ucca_lines(source, warn):
                    yield Record(source, line.number, functools.partial(_mrp_sentence, source, line, lang))
            elif source.format == "conllu":
                for number, block in enumerate(_conllu_blocks(source)):
                    read = functools.partial(_conllu_sentence, source, block, f"{stem}_{number}")
                    yield Record(source, block[0].number, read)
            elif source.format == "text":
                for found in from_prose(stem, source.lines(), lang, line_by_line):
                    read = functools.partial(_prose_sentence, source, found)
                    yield Record(source, found.line, read, id=found.id)
            elif source.format in TABLE_FORMATS:
                yield from _row_records(source, lang, warn)
            else:
                for number, _, text in source.lines():
                    name = f"{stem}_{number - 1}"
                    read = functools.partial(_line_sentence, source, number, text, name, lang)
                    yield Record(source, number, read, functools.partial(Sentence, name, (), b""), name)


def _row_records(source: Source, lang: str | None, warn: bool) -> Iterator[Record[Sentence]]:
    """A record for each row of a table, under the row's ID or else its number."""
    from tupa_fast.formats import delimited, json_lines

    rows = json_lines.read_rows(source) if source.format == "jsonl" else delimited.read_rows(source, warn)
    first_lines: dict[str, int] = {}
    for number, row in enumerate(rows):
        name = row.id.strip() if source.fields.id else f"{source.stem}_{number}"
        record = Record(source, row.line, functools.partial(from_line, name, row.text, lang), id=name)
        error = row.error
        if source.fields.id and not error:
            if not name:
                error = TupaError(f"the row has no ID; fill it in, {_OR_NUMBER_THE_ROWS}")
            elif (first := first_lines.setdefault(name, row.line)) != row.line:
                error = TupaError(f"the ID {name[:80]} is also on line {first}; make it unique, {_OR_NUMBER_THE_ROWS}")
        yield dataclasses.replace(record, id=None).failing(error) if error else record


@contextlib.contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except LineError as error:
        raise TupaError(f"{source}: line {error.line}: {error}") from None
    except TupaError as error:
        raise TupaError(f"{source}: {error}") from None


def _ucca_lines(source: Source, warn: bool) -> Iterator[Line]:
    """The lines of an MRP file, less blank ones and the graphs of other frameworks."""
    others: Counter[str] = Counter()
    has_ucca = False
    for line in source.lines():
        if framework := mrp.other_framework(line.text):
            others[framework] += 1
        elif line.text.strip():
            has_ucca = True
            yield line
    if others:
        described = f"{counted(others.total(), 'graph')} of other frameworks than UCCA, such as {min(others)[:20]}"
        if not has_ucca:
            raise TupaError(f"it holds only {described}")
        if warn:
            log.warning(f"{source}: left out {described}")


def _conllu_blocks(source: Source) -> Iterator[list[Line]]:
    for is_filled, lines in itertools.groupby(source.lines(), lambda line: bool(line.text.strip())):
        block = list(itertools.islice(lines, _MAX_CONLLU_LINES + 1)) if is_filled else []
        if len(block) > _MAX_CONLLU_LINES:
            raise TupaError(f"line {block[0].number}: a sentence passes the limit of {_MAX_CONLLU_LINES:,} lines")
        if not all(line.text.startswith("#") for line in block):
            yield block


def _xml_graph(source: Source) -> Graph:
    from tupa_fast.formats import xml  # like each reader that plain text does not need, it is imported late

    return xml.read_graph(xml.parse_xml(source.document()))


def _xml_sentence(source: Source) -> Sentence:
    from tupa_fast.formats import xml

    return xml.read_sentence(xml.parse_xml(source.document()))


def _mrp_graph(source: Source, line: Line) -> Graph:
    return mrp.read_graph(source.check(line.text, line.number))


def _mrp_sentence(source: Source, line: Line, lang: str | None) -> Sentence:
    return mrp.read_sentence(source.check(line.text, line.number), lang)


def _conllu_sentence(source: Source, block: Sequence[Line], name: str) -> Sentence:
    from tupa_fast.formats import conllu

    for line in block:
        source.check(line.text, line.number)
    return conllu.read_sentence(block, name)


def _prose_sentence(source: Source, found: ProseSentence) -> Sentence:
    source.check(found.text, found.line)
    return found.tokenise()


def _line_sentence(source: Source, number: int, line: str, name: str, lang: str | None) -> Sentence:
    text = source.check(line, number).removesuffix("\n")
    if source.format == "lines":
        return from_line(name, text, lang)
    return from_tokens(name, _TOKEN.findall(text), text, [token.span() for token in _TOKEN.finditer(text)])
