"""HTML and Markdown documents, and the model of inline codes."""

import codecs

import lxml.html
import pytest
from document_fixtures import EN_CS
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from monolingual_fixtures import get_sources, translate_bytes, translate_string

from nmt.config.schema import LanguagePair
from nmt.errors import UserError
from nmt.formats.html import parse_html
from nmt.formats.numbered_tags import TAG_PATTERN, copy_tags

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.mark.parametrize(
    ("html", "expected_sources"),
    [
        ("<ul><li>A red car<li>A black dog</ul>", ["A red car", "A black dog"]),
        ("<p>\n  A <b>red </b>car\n  stops.\n</p>", ["A <nmt0>red</nmt0> car stops."]),
        ("<p><b><i>All bold</i></b></p>", ["All bold"]),
        ("<code>ls</code> lists &lt;caf&eacute;&gt;", ["<nmt0/> lists <café>"]),
        ("A sentence that<br>\ncontinues.<br>Prague<br>Europe", ["A sentence that continues.", "Prague", "Europe"]),
        ("<a href=a>Home</a> <a href=b>About us</a>", ["Home", "About us"]),
        ("<b>H</b>ello H<sub>2</sub>O", ["<nmt0>Hello</nmt0> H<nmt1>2</nmt1>O"]),
        ('<p translate="no">A <b translate="yes">cat</b><p>dog<p class="x notranslate">fox', ["cat", "dog"]),
        ('<html lang="en"><p>Say <i lang="fr">bonjour</i></p>', ["Say <nmt0/>"]),
        ("<pre>a\n b</pre><script>if (a<b) c()</script><style>p {}</style><!-- note --><p>1 + 2", []),
        ('<p lang="de">Hund <p lang="de"><span lang="en">dog', ["dog"]),
        ('<p><i class="material-icons md-18">home</i></p>', []),
        ("<p>A letter from\n\nTom</p>A <b>cat</b>\n\nA dog", ["A letter from Tom", "A <nmt0>cat</nmt0>", "A dog"]),
        ("Hi {{ a > b }}, <?php echo $a->b ?>!", ["Hi <nmt0/>, <nmt1/>!"]),
        ('<meta name="description" content="A fox"><meta name="robots" content="all"><input value="a">', ["A fox"]),
    ],
)
def test_html_sources(html, expected_sources):
    assert parse_html(html, EN_CS).sources == expected_sources


def test_html_markup_is_copied_verbatim():
    html = "<!DOCTYPE html>\n<HTML lang=en>\n<P class=a>\n  A <img src=a.png ALT='a \"b'> cat&nbsp;&amp; dog\n<a hre"
    expected = (
        '<!DOCTYPE html>\n<HTML lang="cs">\n<P class=a>\n  A <img src=a.png ALT="A &quot;B"> CAT&nbsp;&amp; DOG\n<a hre'
    )
    assert translate_string("a.html", html) == expected


@pytest.mark.parametrize("start_tag", ['<pre translate="yes">', '<div style="white-space: pre-wrap">', "<p><b>"])
def test_html_keeps_displayed_whitespace(start_tag):
    expected_text = "A B C D" if start_tag == "<p><b>" else "A\n  B\tC   D"
    assert translate_string("a.html", f"{start_tag}a\n  b\tc   d") == start_tag + expected_text


@pytest.mark.parametrize(
    ("source", "target", "html", "expected"),
    [
        ("en", "ar", '<html lang="en"><body>a', '<html dir="rtl" lang="ar"><body>A'),
        ("en", "he", '<BODY><p dir=ltr>a <b dir="ltr">1', '<BODY dir="rtl"><p dir="rtl">A <b dir="ltr">1'),
        ("fa", "en", '<html dir="rtl"><p dir="auto">a', '<html dir="ltr"><p dir="auto">A'),
        ("en", "pa", '<html><p dir="ltr">a', '<html><p dir="ltr">A'),
    ],
)
def test_html_gets_target_direction(source, target, html, expected):
    assert translate_string("a.html", html, languages=LanguagePair(source=source, target=target)) == expected


def test_html_translation_cannot_become_markup():
    output = translate_string("a.html", '<p title="a">b</p>', lambda _: '"><script>&lt;<nmt7/>')
    paragraph = lxml.html.fromstring(output)
    assert (paragraph.text, paragraph.get("title"), len(paragraph)) == ('"><script>&lt;', '"><script>&lt;', 0)


def test_literal_numbered_tag_is_text():
    assert translate_string("a.html", "<b>a</b> &lt;nmt0&gt; b") == "<b>A</b> &lt;nmt0&gt; B"


def test_html_keeps_its_declared_encoding():
    html = '<meta charset="iso-8859-1"><p>“Café”</p>'.encode("cp1252")
    assert get_sources("a.html", html) == ["“Café”"]
    assert translate_bytes("a.html", html, lambda _: "čé") == b'<meta charset="iso-8859-1"><p>&#269;\xe9</p>'
    with pytest.raises(UserError, match=r"a\.html: line 2 is not UTF-8"):
        get_sources("a.html", b"\n<p>Caf\xe9</p>")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.html", "<p>a</p>\n<p>b</p>\n"),
        ("a.md", "---\nkey: value\n---\n# a\n\nb\nc\n"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\na\nb\n\n"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\na\nb\n"),
        ("a.json", '{\n"key": "a"\n}\n'),
    ],
)
def test_byte_order_mark_and_crlf_are_preserved(name, text, encoding):
    def encode_for_windows(text):
        return codecs.encode("\ufeff" + text.replace("\n", "\r\n"), encoding)

    assert translate_string(name, text) != text
    assert translate_bytes(name, encode_for_windows(text)) == encode_for_windows(translate_string(name, text))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "a\r\n\n```\nb\r\nc\n```\r\nd", "A\r\n\n```\nb\r\nc\n```\r\nD"),
        ("a.html", "<p>a\nb</p>\n<hr>\r\n<br>\r<p>c\n", "<p>A B</p>\n<hr>\r\n<br>\r<p>C\n"),
    ],
)
def test_mixed_line_endings_are_preserved(name, text, expected):
    assert translate_string(name, text) == expected


@pytest.mark.parametrize(
    ("translation", "expected"),
    [
        ("<nmt1>pes</nmt1> a <nmt0>kočka</nmt0>.", "<i>pes</i> a <b>kočka</b>."),
        ("kočka a pes.", "<b>kočka</b> a <i>pes</i>."),
        ("<nmt0>kočka</nmt0> a <nmt1> pes</nmt1>.", "<b>kočka</b> a  <i>pes</i>."),
        ("<nmt0></nmt0>kočka a pes.<nmt1></nmt1>", "<b>kočka</b> a <i>pes</i>."),
        ("</nmt0>kočka<nmt1> a <nmt0>pes</nmt1>.", "<b>kočka</b> a <i>pes</i>."),
    ],
)
def test_tags_are_reordered_or_repaired(translation, expected):
    output = translate_string("a.html", "<b>cat</b> and <i>dog</i>.", lambda _: translation)
    assert output.split() == expected.split()


def test_only_sentence_with_too_many_tags_loses_them():
    html = " ".join(f"<i>word{number}</i>" for number in range(20)) + ". A <b>red</b> car."
    assert TAG_PATTERN.findall(get_sources("a.html", html)[0]) == ["<nmt20>", "</nmt20>"]
    output = translate_string("a.html", html, lambda source: source.replace("word", "slovo"))
    assert output == html.replace("word", "slovo")


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["a", " ", ".", "猫", "<nmt0>", "</nmt0>", "<nmt1/>", "<nmt9/>"])).map("".join))
def test_copy_tags_keeps_text_and_has_each_source_tag_once(translation):
    result = copy_tags(translation, "A <nmt0>red</nmt0> car. <nmt1/> Stop")
    assert TAG_PATTERN.findall(result) == ["<nmt0>", "</nmt0>", "<nmt1/>"]
    assert TAG_PATTERN.sub("", result) == TAG_PATTERN.sub("", translation)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("---\ntitle: a\n---\n\nb\n===\n", "---\ntitle: a\n---\n\nB\n===\n"),
        ("+++\ntitle = 'a'\n+++\n## 1. b {#id} ##\n", "+++\ntitle = 'a'\n+++\n## 1. B {#id} ##\n"),
        ("> 1. a *b*\n>    c  \n> d\n>\n>        code\n", "> 1. A *B*\n>    C  \n> D\n>\n>        code\n"),
        ("```sh\nls\n```\n\n$$\nx\n$$\n", "```sh\nls\n```\n\n$$\nx\n$$\n"),
        ("a | a\n--|:-:\n`a\\|b` c | a\n", "A | A\n--|:-:\n`a\\|b` C | A\n"),
        ('[a](u "b") ![c](v) <http://w> http://x/a_b', '[A](u "B") ![C](v) <http://w> http://x/a_b'),
        ("[a] [b][] [c][a]\n\n[a]: u\n[b]: v 'd'\n", '[A][a] [B][b] [C][a]\n\n[a]: u\n[b]: v "D"\n'),
        ("- [x] a[^n] $x$ :tada:\n\n[^n]: b\n", "- [x] A[^n] $x$ :tada:\n\n[^n]: B\n"),
        ("> [!NOTE]\n> a\n\n:::tip\nb\n:::\n", "> [!NOTE]\n> A\n\n:::tip\nB\n:::\n"),
        ('!!! note "a"\n    b\n\n!!! tip\n    c\n', '!!! note "A"\n    B\n\n!!! tip\n    C\n'),
        ("[a]({{ site.url }}/b) {% include c %}", "[A]({{ site.url }}/b) {% include c %}"),
        ('a <kbd>b</kbd> <span translate="no">*c*</span>', 'A <kbd>b</kbd> <span translate="no">*c*</span>'),
        (
            '<div translate="no">\n\na\n\n</div>\n\n<p>\n b\n</p>\n',
            '<div translate="no">\n\na\n\n</div>\n\n<p>\n B\n</p>\n',
        ),
        ("\xa0\na\n\xa0\nb\n\xa0\n", "\xa0\nA\n\xa0\nB\n\xa0\n"),
        ("\n---\ntitle: a\n---\nb\n", "\n---\ntitle: a\n---\nB\n"),
        ("a\n{% highlight c %}\nb\n\nc\n{% endhighlight %}\nd", "A\n{% highlight c %}\nb\n\nc\n{% endhighlight %}\nD"),
        ("{{< highlight go >}}\na\n{{< /highlight >}}\n", "{{< highlight go >}}\na\n{{< /highlight >}}\n"),
        ("> $$\n> x\n>\n> y\n> $$ (1)\n\n$$x$$ a\n\n$$b\n", "> $$\n> x\n>\n> y\n> $$ (1)\n\n$$x$$ A\n\n$$B\n"),
        ("a \\(x + y\\) b\n\\[\nx\n\\]\n", "A \\(x + y\\) B\n\\[\nx\n\\]\n"),
        ('=== "a"\n\n--8<-- "b.md"\n\n*[c]: d\n\ne', '=== "A"\n\n--8<-- "b.md"\n\n*[c]: d\n\nE'),
        (
            '=== "a"\n\n    b\n\n\n    - c\n\n    ```\n    d\n    ```\n===+ "e"\n\t!!! tip\n\t\tf\n\n\t\t\tg\nh\n===',
            '=== "A"\n\n    B\n\n\n    - C\n\n    ```\n    d\n    ```\n===+ "E"\n\t!!! tip\n\t\tF\n\n\t\t\tg\nH\n===',
        ),
        (
            '1. a\n\n    ???+ b "b"\n\n        c\n\n\n        d',
            '1. A\n\n    ???+ b "B"\n\n        C\n\n\n        D',
        ),
        ("a~2~b ^[c] [d]{.e} ![f](g){width=5%}", "A~2~B ^[C] [D]{.e} ![F](g){width=5%}"),
        ("1\\. a \\* b\\_", "1\\. A \\* B\\_"),
    ],
)
def test_markdown_changes_only_text(markdown, expected):
    assert translate_string("a.md", markdown) == expected


def test_markdown_attributes_follow_their_link():
    output = translate_string("a.md", 'a [b](u){: target="_blank"}', lambda _: "<nmt0>c</nmt0> d")
    assert output == '[c](u){: target="_blank"} d'


def test_linked_markdown_heading_keeps_its_anchor():
    links = "[1](#a-cats-b_c) [2](#cat-1) [3](#explicit) [4](#dog)\n"
    markdown = "# A cat's `b_c`\n\n## cat\n\ncat\n---\n\n## cat {#explicit}\n\n## dog\n\n"
    expected = '# A fox\'s `b_c`<a id="a-cats-b_c"></a>\n\n## fox\n\nfox<a id="cat-1"></a>\n---\n\n'
    output = translate_string("a.md", markdown + links, lambda source: source.replace("cat", "fox"))
    assert output == f"{expected}## fox {{#explicit}}\n\n## dog\n\n{links}"


def test_markdown_sentence_is_whole_across_lines():
    assert get_sources("a.md", "- A **red\n  car** stops\n  here.") == ["A <nmt0>red car</nmt0> stops here."]


@pytest.mark.parametrize("template", ["a\n", "# a\n", "- a\n", "| a |\n|---|\n", "a | 1\n--|--\n"])
@pytest.mark.parametrize(
    "text", ["*a* _b_", "<b> &amp;", "a | b", "- a", "1. a", "# a #", "> a", "[a](b)", "`a`", "a\\", "---", "~~a~~"]
)
def test_markdown_translation_cannot_become_markup(template, text):
    source_root, root = (
        lxml.html.fromstring(MARKDOWN.render(markdown))
        for markdown in (template, translate_string("a.md", template, lambda _: text))
    )
    assert [element.tag for element in root.iter()] == [element.tag for element in source_root.iter()]
    assert text in root.itertext()


def test_markdown_emphasis_survives_between_letter_and_punctuation():
    output = translate_string("a.md", "a **b** c", lambda _: "甲<nmt0>「乙」</nmt0>丙")
    assert MARKDOWN.render(output) == "<p>甲<strong>「乙」</strong>丙</p>\n"
