"""DOCX and ODT documents."""

import io
from zipfile import ZipFile

import pytest
import regex
from conftest import get_corpus_path
from lxml import etree
from monolingual_fixtures import (
    build_docx,
    build_odt,
    build_package,
    get_sources,
    read_part,
    translate_bytes,
)

from nmt.config.schema import LanguagePair
from nmt.errors import UserError
from nmt.formats import zip_package

BOLD = "<w:b/>"
EN_HE, HE_EN = LanguagePair(source="en", target="he"), LanguagePair(source="he", target="en")


def build_run(text, properties=""):
    properties = properties and f"<w:rPr>{properties}</w:rPr>"
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def build_paragraph(*parts):
    return f"<w:p>{''.join(part if part.startswith('<') else build_run(part) for part in parts)}</w:p>"


def build_field(instruction, result):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{name}"/></w:r>' for name in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{build_run(result)}{end}"


def translate_docx(body):
    return read_part(translate_bytes("a.docx", build_docx(body)), "word/document.xml")


def test_docx_runs_that_differ_invisibly_are_merged():
    paragraph = build_paragraph(
        "A r",
        '<w:proofErr w:type="spellStart"/>',
        build_run("e", '<w:lang w:val="de-DE"/><w:noProof/>'),
        '<w:bookmarkStart w:id="0"/><w:bookmarkEnd w:id="0"/>',
        "d ",
        build_run("sports ", BOLD),
        build_run("car", BOLD + '<w:rFonts w:hint="eastAsia"/>'),
        " stops.",
    )
    assert get_sources("a.docx", build_docx(paragraph)) == ["A red <nmt2>sports car</nmt2> stops."]
    output = translate_docx(paragraph)
    assert build_run("SPORTS CAR", BOLD) in output
    assert output.count("<w:bookmark") == 2


def test_docx_keeps_links_fields_and_tracked_changes():
    def build_body(convert):
        return build_paragraph(
            '<w:pPr><w:jc w:val="center"/></w:pPr>',
            convert("see "),
            f'<w:hyperlink w:anchor="a">{build_run(convert("this"), BOLD)}</w:hyperlink>',
            convert(" on page "),
            build_field("PAGEREF a", "iv"),
            convert(" or "),
            build_field('HYPERLINK "u"', convert("there")),
            "<w:del><w:r><w:delText>old</w:delText></w:r></w:del>",
            " ",
            f"<w:ins>{build_run(convert('new'))}</w:ins>",
            ".",
            '<w:r><w:footnoteReference w:id="2"/></w:r><w:r><w:tab/></w:r>',
            convert("next"),
        )

    assert get_sources("a.docx", build_docx(build_body(str))) == [
        "see <nmt0>this</nmt0> on page <nmt1/> or <nmt2>there</nmt2> <nmt4>new</nmt4>.",
        "next",
    ]
    assert translate_docx(build_body(str)) == build_body(str.upper)


def test_docx_check_box_and_symbol_are_not_text():
    check_box = f"<w:sdt><w:sdtPr><w:checkbox/></w:sdtPr><w:sdtContent>{build_run('☐')}</w:sdtContent></w:sdt>"
    paragraph = build_paragraph(check_box, " yes ", build_run("à", '<w:rFonts w:ascii="Wingdings"/>'), " go")
    assert get_sources("a.docx", build_docx(paragraph)) == ["<nmt0/> yes <nmt1/> go"]


def test_odt_symbol_is_not_text():
    content = (
        '<office:automatic-styles><style:style style:name="T1"><style:text-properties style:font-name="Symbol"/>'
        '</style:style></office:automatic-styles><text:p>angle <text:span text:style-name="T1">a</text:span></text:p>'
    )
    assert get_sources("a.odt", build_odt(content)) == ["angle <nmt0/>"]


def test_docx_field_spans_paragraphs():
    start, end = build_field("TOC", "one").rsplit("<w:r>", 1)
    body = build_paragraph(start) + build_paragraph("two", f"<w:r>{end}") + build_paragraph("three")
    assert translate_docx(body) == regex.sub("one|two|three", lambda match: match[0].upper(), body)


def test_docx_text_boxes_other_parts_and_language():
    text_box = (
        f'<w:r><w:drawing><docPr descr="alt"/><w:txbxContent>{build_paragraph("box")}</w:txbxContent></w:drawing></w:r>'
    )
    body = build_paragraph("a ", text_box, " b") + build_paragraph('<w:pPr><w:pStyle w:val="S"/></w:pPr>', "code")
    styles = '<w:lang w:val="en-GB"/><w:style w:styleId="S"><w:name w:val="Source Code"/></w:style>'
    package = build_docx(body, header1=build_paragraph("top"), footnotes=build_paragraph("note"), styles=styles)
    output = translate_bytes("a.docx", package)
    assert get_sources("a.docx", output) == ["ALT", "A <nmt0/> B", "BOX", "TOP", "NOTE"]
    assert read_part(output, "word/styles.xml") == styles.replace("en-GB", "cs-CZ")


def build_directed_body(runs, direction="", table_direction=""):
    paragraph = build_paragraph(f"<w:pPr><w:keepNext/>{direction}<w:jc/></w:pPr>", *runs)
    table_properties = f"<w:tblPr><w:tblStyle/>{table_direction}<w:tblW/></w:tblPr>"
    return f"<w:tbl>{table_properties}{paragraph}</w:tbl><w:sectPr><w:cols/>{direction}<w:docGrid/></w:sectPr>"


def test_docx_gets_right_to_left_direction():
    body = build_directed_body([build_run("a", f'{BOLD}<w:lang w:val="en-US"/>')])
    output = translate_bytes("a.docx", build_docx(body), lambda _: "שלום Open Office 4.", EN_HE)
    runs = [
        build_run(text, f'{BOLD}<w:bCs/>{direction}<w:lang w:val="en-US" w:bidi="he-IL"/>')
        for text, direction in [("שלום ", "<w:rtl/>"), ("Open Office 4", ""), (".", "<w:rtl/>")]
    ]
    assert read_part(output, "word/document.xml") == build_directed_body(runs, "<w:bidi/>", "<w:bidiVisual/>")


def test_docx_loses_right_to_left_direction():
    run = build_run("שלום", '<w:bCs/><w:rtl/><w:lang w:bidi="he-IL"/>')
    package = build_docx(build_directed_body([run], "<w:bidi/>", "<w:bidiVisual/>"))
    expected = build_directed_body([build_run("Hi", f'{BOLD}<w:bCs/><w:lang w:bidi="he-IL" w:val="en-US"/>')])
    assert read_part(translate_bytes("a.docx", package, lambda _: "Hi", HE_EN), "word/document.xml") == expected


def test_odt_gets_target_direction():
    styles = (
        '<style:default-style style:family="paragraph"><style:text-properties fo:language="en" fo:font-size="9pt"/>'
        '</style:default-style><style:style style:family="paragraph" style:name="Source_Code"/>'
        '<style:style style:family="paragraph"><style:paragraph-properties fo:text-align="end" '
        'style:writing-mode="lr-tb"/></style:style><style:page-layout-properties/>'
    )

    def describe_layout(package):
        return regex.findall(r'(?:writing-mode|text-align|-complex)="(.*?)"', read_part(package, "styles.xml"))

    output = translate_bytes("a.odt", build_odt("<text:p>a</text:p>", styles=styles), lambda _: "שלום", EN_HE)
    assert describe_layout(output) == ["rl-tb", "right", "he", "IL", "9pt", "lr-tb", "left", "left", "rl-tb", "rl-tb"]
    output = translate_bytes("a.odt", output, lambda _: "a", HE_EN)
    assert describe_layout(output) == ["lr-tb", "left", "he", "IL", "9pt", "lr-tb", "left", "right", "lr-tb", "lr-tb"]


def test_odt_spans_spaces_notes_and_frames():
    styles = (
        '<office:automatic-styles><style:style style:name="T1"><style:text-properties rsid="1"/></style:style>'
        '<style:style style:name="T2"><style:text-properties fo:font-weight="bold"/></style:style>'
        "</office:automatic-styles>"
    )
    body = (
        '<text:p><text:s text:c="4"/>A r<text:span text:style-name="T1">ed\n </text:span>'
        '<text:span text:style-name="T2">car</text:span><text:note><text:p>note</text:p></text:note> runs '
        '<text:span text:style-name="Source_20_Text">ls</text:span>.<text:tab/>Page '
        "<text:page-number>i</text:page-number>"
        "<draw:frame><svg:desc>alt</svg:desc></draw:frame></text:p>"
        "<text:deletion><text:p>old</text:p></text:deletion>"
    )
    package = build_odt(styles + body)
    assert get_sources("a.odt", package) == [
        "alt",
        "A red <nmt0>car</nmt0><nmt1/> runs <nmt2/>.",
        "Page <nmt0/>",
        "note",
    ]
    expected = body.replace('r<text:span text:style-name="T1">ed\n </text:span>', "RED ")
    expected = regex.sub(r"(?<=[> ])(?:car|note|runs|Page|alt)", lambda match: match[0].upper(), expected)
    assert read_part(translate_bytes("a.odt", package), "content.xml") == styles + expected


def test_odt_property_is_translated_only_if_displayed():
    properties = "<meta:user-defined>shown</meta:user-defined><meta:user-defined>other</meta:user-defined>"
    package = build_odt("<text:p><text:user-defined>shown</text:user-defined></text:p>", meta=properties)
    output = translate_bytes("a.odt", package)
    assert read_part(output, "meta.xml") == properties.replace("shown", "SHOWN")
    assert "SHOWN" in read_part(output, "content.xml")


def test_real_odt_keeps_text_structure_and_other_members():
    def describe_content(archive):
        root = etree.fromstring(archive.read("content.xml"))
        tags = [element.tag for element in root.iter() if not element.tag.endswith(("}span", "}s"))]
        return tags, "".join("".join(root.itertext()).split()).upper()

    content = get_corpus_path("formats/writer-guide-preface.odt").read_bytes()
    source, output = (ZipFile(io.BytesIO(package)) for package in (content, translate_bytes("a.odt", content)))
    assert describe_content(output) == describe_content(source)
    assert b"WHO IS THIS BOOK FOR" in output.read("content.xml")
    for source_member, member in zip(source.infolist(), output.infolist(), strict=True):
        assert (member.filename, member.compress_type) == (source_member.filename, source_member.compress_type)
        assert member.CRC == source_member.CRC or member.filename in ("content.xml", "styles.xml", "meta.xml")


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"\xd0\xcf\x11\xe0", "not a valid ZIP package.*password"),
        (build_odt(""), "lacks the part word/document.xml"),
        (build_docx("<w:p>"), "word/document.xml is not valid XML"),
        (build_docx(" " * 2000), "limit of 1,000 bytes of XML"),
        (build_package({"a.png": " " * 20_000}), "limit of 10,000 bytes"),
    ],
    ids=["encrypted", "other-format", "invalid-xml", "large-xml", "large-image"],
)
def test_invalid_package_is_refused(monkeypatch, content, expected_message):
    monkeypatch.setattr(zip_package, "MAX_XML_BYTES", 1000)
    monkeypatch.setattr(zip_package, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(UserError, match=rf"^a\.docx: .*{expected_message}"):
        get_sources("a.docx", content)
