"""Builders of small PO, XLIFF and TMX files, and a translator whose output is predictable."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest

from nmt.config.schema import LanguagePair
from nmt.documents import translate_bilingual
from nmt.formats.document import SegmentTranslation
from nmt.formats.quality import Quality
from nmt.retrieval.translation_memory import TranslationMemory

EN_CS = LanguagePair(source="en", target="cs")
CZECH_RULE = "nplurals=3; plural=(n==1) ? 0 : (n>=2 && n<=4) ? 1 : 2;"


def build_po(body, language="cs", charset="UTF-8", rule=CZECH_RULE):
    return (
        f'msgid ""\nmsgstr ""\n"Language: {language}\\n"\n"Content-Type: text/plain; charset={charset}\\n"\n'
        f'"Plural-Forms: {rule}\\n"\n\n{body}\n'
    )


def build_xliff(units, namespaces=""):
    return (
        f'<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" {namespaces} version="1.2">'
        f'<file original="a" source-language="en" target-language="cs"><body>{units}</body></file></xliff>'
    )


def build_tmx_unit(source, target, attributes=""):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'
    return f"<tu {attributes}>{variant.format('en', source)}{variant.format('cs', target)}</tu>"


def write_file(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding))
    return path


def check_with_msgfmt(path):
    if not shutil.which("msgfmt"):
        pytest.skip("needs gettext's msgfmt")
    subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o", path.with_suffix(".mo"), path], check=True)


def build_translation(text):
    return SegmentTranslation(text, Quality("model", 0, 0.5))


def translate_with_stub(input_path, output_path, languages=EN_CS, **options):
    """Translate each segment of a document as "MT " and its source, and return the text of the output."""
    translator = SimpleNamespace(languages=languages, memory=TranslationMemory([], languages))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(
            translate_bilingual,
            "translate_segments",
            lambda _, segments: [build_translation(f"MT {segment.source}") for segment in segments],
        )
        translate_bilingual.translate_bilingual_document(translator, input_path, output_path, **options)
    return output_path.read_text(encoding="utf-8")
