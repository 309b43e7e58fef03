"""Store a frozen embedder's vector for each token, for models that read stored vectors.

examples:
  tupa-fast embed corpus/ --embedder elmo-en/ --syntax en_core_web_sm -o corpus.h5
  tupa-fast embed corpus.conllu --embedder FacebookAI/xlm-roberta-base -o corpus.h5
  tupa-fast embed corpus.txt --from tokens --embedder dump.hdf5 --dump-of elmo-en -o corpus.h5
"""

from __future__ import annotations

import argparse
from pathlib import Path

from tupa_fast.cli import options
from tupa_fast.formats.sources import INPUT_FORMATS
from tupa_fast.jobs.embed import embed_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    options.add_input(parser, INPUT_FORMATS)
    options.add_fields(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="STORE.h5")
    parser.add_argument(
        "--embedder",
        required=True,
        metavar="FOLDER_OR_NAME",
        help="an ELMo folder, a Hugging Face encoder, or an HDF5 dump of ELMo vectors",
    )
    parser.add_argument("--dump-of", metavar="NAME", help="for a dump: your name for the model and layers that made it")
    parser.add_argument("--syntax", metavar="PIPELINE", help="a spaCy pipeline, for dependency heads and tags")
    options.add_job(parser)
    options.add_language(parser)
    parser.add_argument(
        "--batch-size", type=options.positive, metavar="TOKENS", help="default: 2000 on the CPU, 20000 on a GPU"
    )
    options.add_device(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    summary = embed_files(
        arguments.inputs,
        arguments.output,
        embedder=arguments.embedder,
        dump_of=arguments.dump_of,
        syntax=arguments.syntax,
        text_field=arguments.text_field,
        id_field=arguments.id_field,
        lang=arguments.lang,
        device=arguments.device,
        threads=arguments.threads,
        batch_size=arguments.batch_size,
        **options.job_keywords(arguments),
    )
    options.say_summary(arguments, summary, "sentence")
