"""`nmt init` and corpus discovery."""

from contextlib import nullcontext
from pathlib import Path

import pytest
from conftest import get_corpus_path, write_lines

from nmt.config.loader import load_config
from nmt.config.schema import LanguagePair
from nmt.data.corpus import load_corpus
from nmt.data.corpus_discovery import pair_parallel_files
from nmt.data.file_names import detect_language_pairs, detect_split
from nmt.data.language_check import check_file_languages
from nmt.errors import UserError

EN_CS = LanguagePair(source="en", target="cs")
TSV_ROWS = [f"dog {index}\tpes {index}" for index in range(30)]


@pytest.fixture
def run_init(run_cli, tmp_path):
    return lambda *arguments: run_cli("init", *arguments, "-o", tmp_path / "nmt.yaml")


@pytest.fixture
def generate_config(run_init, tmp_path):
    """Run `nmt init`, which must succeed, and load the config that it writes."""

    def generate(*arguments):
        result = run_init(*arguments)
        assert result.exit_code == 0, result.stderr
        return load_config(tmp_path / "nmt.yaml")

    return generate


@pytest.mark.parametrize(
    ("name", "expected_target"),
    [("translate-toolkit.en-cs.tmx", "cs"), ("tatoeba.en-ko.tsv", "ko"), ("django-comments.cs.po", "cs")],
)
def test_init_detects_languages_of_real_files(generate_config, name, expected_target):
    languages = generate_config(get_corpus_path(f"formats/{name}")).languages
    assert (languages.source[:2], languages.target[:2]) == ("en", expected_target)


def test_init_pairs_plain_text_files_and_quotes_their_names(generate_config, tmp_path, synthetic_corpus):
    paths = []
    for split in ("dev", "train"):
        sources, targets = zip(*synthetic_corpus[split][:50], strict=True)
        paths.append(write_lines(tmp_path / f"my: {split} #1.en", sources))
        paths.append(write_lines(tmp_path / f"my: {split} #1.cs-CZ", targets))
    config = generate_config(*paths)
    assert config.languages == LanguagePair(source="en", target="cs-CZ")
    [dev_files], [train_files] = config.data.dev, config.data.train
    assert [dev_files.source, dev_files.target, train_files.source, train_files.target] == paths


def test_init_does_not_overwrite_config(run_init, tmp_path):
    config_path = write_lines(tmp_path / "nmt.yaml", ["original"])
    run_init(write_lines(tmp_path / "a.tsv", ["en\tcs", *TSV_ROWS])).assert_user_error(config_path, "already exists")
    assert config_path.read_text() == "original\n"


def test_init_requires_flags_if_languages_are_undeclared(run_init, tmp_path):
    run_init(write_lines(tmp_path / "pairs.tsv", ["a\tb"])).assert_user_error("--source")


def test_init_rejects_headerless_tsv_named_in_reverse_direction(run_init, tmp_path):
    path = write_lines(tmp_path / "a.cs-en-mt.tsv", ["Modern Czech\tEnglish", "pes\tdog"])
    run_init(path, "--source", "en", "--target", "cs").assert_user_error("reverse direction")


def test_init_does_not_train_on_test_file_in_directory(run_init, generate_config, tmp_path):
    directory = tmp_path / "data"
    directory.mkdir()
    train_path = write_lines(directory / "train.tsv", ["English\tCzech", *TSV_ROWS])
    test_path = write_lines(directory / "test.tsv", ["English\tCzech", *TSV_ROWS])
    run_init(directory).assert_user_error("contains dev or test files")
    config = generate_config(train_path, test_path)
    assert (config.languages, config.data.train, config.data.test) == (EN_CS, [train_path], [test_path])


def test_init_does_not_resolve_symlink_with_format_suffix(generate_config, tmp_path):
    symlink = tmp_path / "pairs.tsv"
    symlink.symlink_to(write_lines(tmp_path / "blob", ["en\tid", *TSV_ROWS]))
    config = generate_config(symlink)
    assert (config.languages.target, config.data.train) == ("id", [symlink])


def test_init_requires_target_flag_if_target_is_ambiguous(run_init, generate_config, tmp_path):
    for code in ("cs", "de"):
        write_lines(tmp_path / f"{code}.tsv", [f"en\t{code}", *TSV_ROWS])
    run_init(tmp_path).assert_user_error("cs and de", "--target")
    assert generate_config(tmp_path, "--target", "de").languages.target == "de"


@pytest.mark.parametrize(
    ("names", "expected_order"),
    [
        ("a.en a.cs a.dev.en a.dev.cs", "a.en a.cs a.dev.en a.dev.cs"),
        ("train.ces train.eng", "train.eng train.ces"),
        ("cs/train.txt en/train.txt", "en/train.txt cs/train.txt"),
        ("a.cs-en.cs.gz a.cs-en.en.gz", "a.cs-en.en.gz a.cs-en.cs.gz"),
        ("foo.en zeta.cs goo.en alpha.cs", "foo.en zeta.cs goo.en alpha.cs"),
        ("train.en dev-src.en dev-ref.cs train.cs", "train.en train.cs dev-src.en dev-ref.cs"),
        ("cs/source.txt cs/target.txt", "cs/source.txt cs/target.txt"),
    ],
)
def test_plain_text_files_are_paired_by_name_directory_or_order(names, expected_order):
    pairs = pair_parallel_files([Path(name) for name in names.split()], EN_CS)
    assert [str(path) for pair in pairs for path in pair] == expected_order.split()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("newstest2015.en", "test"),
        ("newsdev2016.cs", "dev"),
        ("devtest.ces", "test"),
        ("devel.en", "dev"),
        ("devel_test.en", "test"),
        ("dev-test.en", "test"),
        ("tune.en", "dev"),
        ("developer.po", None),
        ("latest.tsv", None),
        ("device.po", None),
    ],
)
def test_split_is_detected_from_file_name(name, expected):
    assert detect_split(Path(name)) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("en_to_cs.tsv", {("en", "cs")}),
        ("news.en-cs.tsv", {("en", "cs")}),
        ("bible.es-hch.tsv", {("es", "hch")}),
        ("top-ten.tsv", set()),
        ("en2cs.tsv", {("en", "cs")}),
        ("my-de-en.tsv", {("my", "de"), ("de", "en")}),
    ],
)
def test_language_pairs_are_detected_from_file_name(name, expected):
    assert detect_language_pairs(Path(name)) == expected


def write_text_files(directory, names):
    """Write 30 distinct lines to each of the space-separated `names`."""
    paths = [directory / name for name in names.split()]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        write_lines(path, [f"{path} {index}" for index in range(30)])
    return paths


def test_init_prints_role_of_each_file(run_init, tmp_path):
    paths = write_text_files(tmp_path, "train.en train.cs devel.en devel.cs devel_test.en devel_test.cs")
    roles = [f"{split}, {side}" for split in ("train", "dev", "test") for side in ("source (en)", "target (cs)")]
    expected_lines = [f"{path}: {role}" for path, role in zip(paths, roles, strict=True)]
    assert run_init(*paths).stderr.splitlines()[:6] == expected_lines
    assert load_config(tmp_path / "nmt.yaml").data.dev[0].source == tmp_path / "devel.en"


def test_init_assigns_splits_by_parent_directory(generate_config, tmp_path):
    config = generate_config(*write_text_files(tmp_path, "train/a.en train/a.cs dev/a.en dev/a.cs"))
    assert [files.source.parent.name for files in config.data.train + config.data.dev] == ["train", "dev"]
    assert len(config.data.dev) == 1


def test_init_assigns_split_to_directory_by_name(run_init, generate_config, tmp_path):
    directories = [tmp_path / "train", tmp_path / "test"]
    for directory in directories:
        directory.mkdir()
        write_lines(directory / "a.tsv", ["en\tcs", *TSV_ROWS])
    run_init(tmp_path).assert_user_error("contains dev or test files")
    config = generate_config(*directories)
    assert (config.data.train, config.data.test) == ([directories[0]], [directories[1]])


@pytest.mark.parametrize(
    ("names", "expected_pair"),
    [
        ("train.es train.hch", "es hch"),
        ("train.shp.txt train.es.txt", "shp es"),
        ("train.es train.nah", "es nah"),
        ("a.es-hch.es a.es-hch.hch", "es hch"),
        ("train.eng train.ces", "en cs"),
        ("train.EN train.CS", "en cs"),
        ("train.en.big train.cs.big", "en cs"),
    ],
)
def test_init_detects_normalized_codes_in_file_names(generate_config, tmp_path, names, expected_pair):
    paths = write_text_files(tmp_path, names)
    config = generate_config(*paths)
    assert f"{config.languages.source} {config.languages.target}" == expected_pair
    assert [config.data.train[0].source, config.data.train[0].target] == paths


def test_init_does_not_treat_role_suffixes_as_languages(run_init, tmp_path):
    run_init(*write_text_files(tmp_path, "train.src train.tgt")).assert_user_error("--source")


def test_init_normalizes_codes_of_memory(generate_config, tmp_path):
    unit = '<tu><tuv lang="EN"><seg>dog {0}</seg></tuv><tuv lang="CS"><seg>pes {0}</seg></tuv></tu>'
    units = "".join(unit.format(index) for index in range(30))
    config = generate_config(
        write_lines(tmp_path / "a.tmx", [f'<tmx><header srclang="EN"/><body>{units}</body></tmx>'])
    )
    assert (config.languages, config.output.name) == (EN_CS, "en-cs")


@pytest.mark.parametrize(
    ("header", "expected_pair"),
    [("key\tes\thch", "es hch"), ("Key\tSource (EN)\tTarget (CS)", "en cs"), ("url\tEnglish (US)\tGerman", "en de")],
)
def test_init_detects_languages_in_tsv_header(generate_config, tmp_path, header, expected_pair):
    config = generate_config(write_lines(tmp_path / "a.tsv", [header, *(f"k\t{row}" for row in TSV_ROWS)]))
    assert f"{config.languages.source} {config.languages.target}" == expected_pair


def write_file_config(directory, language_pair, names):
    """Write a config for one table or two plain text files, and the files themselves."""
    source, target = language_pair.split()
    paths = write_text_files(directory, names)
    data = f"{{source: {paths[0]}, target: {paths[1]}}}" if len(paths) == 2 else write_lines(paths[0], TSV_ROWS)
    lines = [f"languages: {{source: {source}, target: {target}}}", f"data: {{train: {data}}}", "output: run"]
    return write_lines(directory / "config.yaml", lines)


@pytest.mark.parametrize("command", ["train", "compare"])
@pytest.mark.parametrize(
    ("language_pair", "names", "expected_fragment"),
    [
        ("hch es", "train.es train.hch", "languages.source is hch"),
        ("es shp", "train.es train.hch", "languages.target is shp"),
        ("en cs", "train.en train.de", "languages.target is cs"),
        ("en cs", "train.ces train.eng", "languages.source is en"),
        ("hch es", "train_es.txt train_hch.txt", "languages.source is hch"),
        ("en cs", "cs/train.txt en/train.txt", "languages.source is en"),
        ("ko en", "tatoeba.en-ko.tsv", "reverse direction"),
        ("en cs", "tatoeba.en-ko.tsv", "indicates en-ko"),
    ],
)
def test_languages_that_contradict_file_names_are_rejected(
    run_cli, tmp_path, command, language_pair, names, expected_fragment
):
    config_path = write_file_config(tmp_path, language_pair, names)
    run_cli(command, config_path).assert_user_error(expected_fragment)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("names", "is_rejected"), [("train.src train.tgt", True), ("train.en train.cs", False)])
def test_swapped_text_is_rejected_unless_file_names_state_the_languages(tmp_path, synthetic_corpus, names, is_rejected):
    config = load_config(write_file_config(tmp_path, "en cs", names))
    source_path, target_path = (tmp_path / name for name in names.split())
    write_lines(source_path, [target for _, target in synthetic_corpus["train"]])
    write_lines(target_path, [source for source, _ in synthetic_corpus["train"]])
    with pytest.raises(UserError, match=r"train\.src, appears to be cs") if is_rejected else nullcontext():
        check_file_languages(config)


@pytest.mark.parametrize(
    ("language_pair", "names"),
    [
        ("en cs", "train.src train.tgt"),
        ("en cs", "train.in train.out"),
        ("en cs", "a.cs-en.en a.cs-en.cs"),
        ("en cs", "news.cs.source news.cs.target"),
        ("en cs", "my_source.txt it_target.txt"),
        ("EN-us cs_CZ", "train.eng train.cs"),
        ("en sv", "train.en train.se"),
        ("en cs", "train.en train.cz"),
        ("es qu", "train.es train.quy"),
        ("en en", "complex.en simple.en"),
        ("pt en", "strings.pt-br.tsv"),
        ("de en", "my-de-en.tsv"),
    ],
)
def test_file_names_without_conflict_are_accepted(tmp_path, language_pair, names):
    config = load_config(write_file_config(tmp_path, language_pair, names))
    check_file_languages(config)
    assert len(load_corpus(config, require_test_set=False).train) == 29
