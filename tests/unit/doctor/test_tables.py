import re
import runpy
import string
from pathlib import Path

import pytest

import nox_native
from nox_native.diagnose import knowledge
from nox_native.diagnose.advice import names
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.explain.rules import compile_pattern, rules
from nox_native.host.platforms import SYSTEMS
from nox_native.model import catalogue_files, recipe_files

TESTS = Path(__file__).parents[2]


def test_the_codes_page_is_up_to_date():
    generator = runpy.run_path(str(TESTS.parent / "ci" / "findings_page.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), (
        "run `nox -s codes`"
    )


def test_every_code_that_the_source_raises_is_in_the_table():
    source = "".join(
        each.read_text(encoding="utf-8") for each in Path(nox_native.__file__).parent.rglob("*.py")
    )
    raised = set(re.findall(r'\b[Ff]inding\(\s*"([a-z-]+)"', source)) | {
        each.code for each in rules() if each.code
    }
    assert raised - set(knowledge.load("codes")) == set()


def test_every_code_is_expected_by_some_test():
    tests = "".join(
        each.read_text(encoding="utf-8")
        for kind in ("*.py", "*.toml")
        for each in TESTS.rglob(kind)
    )
    assert [code for code in knowledge.load("codes") if f'"{code}"' not in tests] == []


def texts(advice):
    if isinstance(advice, str):
        return [advice]
    assert set(advice) <= {"cross", "our-compiler", "no-rustup", "session", "other", *SYSTEMS}
    return [text for inner in advice.values() for text in texts(inner)]


def test_rules_name_only_groups_that_they_have():
    for rule in rules():
        groups = {name.rstrip("0123456789") for name in compile_pattern(rule.pattern).groupindex}
        groups |= {"who", "whose", "update", "update_rust"} | (
            {"name", "get", "of"} if rule.lacks else set()
        )
        for template in (rule.says, rule.file, *texts(rule.fix)):
            named = {field for _, field, _, _ in string.Formatter().parse(template) if field}
            assert named <= groups, rule.pattern
        compile_pattern(f"{rule.when}|{rule.or_anywhere}|{rule.unless}")
        assert set(rule.overrides) <= {other.id for other in rules()}


def test_every_library_and_program_that_we_name_can_be_got():
    for known in names.everything():
        is_only_linked = known.link_with and not known.packages
        assert known.add or known.packages or known.fix or known.code or is_only_linked, known.name
        assert texts(known.fix)


def test_what_we_say_to_add_is_a_tool():
    tools = {*catalogue_files.entries(), *recipe_files.shipped()}
    for known in names.everything():
        assert (
            not known.add or known.add in tools or known.add.startswith(("--cargo ", "--conda "))
        ), known.name


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("cudart64_110.dll", "CUDA 11"),
        ("CUBLASLT64_12.DLL", "CUDA 12"),
        ("libcufft.so.11", "CUDA 12"),
        ("libcudnn_ops.so.9.1.0", "cuDNN 9"),
        ("nvinfer.dll", "TensorRT 8"),
        ("nvinfer_plugin_10.dll", "TensorRT 10"),
        ("tensorrt_rtx_1_6.dll", "TensorRT-RTX 1.6"),
        ("libtensorrt_rtx.so.1.6.1", "TensorRT-RTX 1.6"),
        ("libtensorrt_rtx.so.1", "TensorRT-RTX"),
        ("msvcp140_atomic_wait.dll", "the Visual C++ runtime"),
        ("msvcp140d.dll", ""),
        ("libwidget.so", ""),
    ],
)
def test_products_by_file_name(name, title):
    assert identify(name).title == title
