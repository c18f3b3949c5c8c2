import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nox_native.base.errors import UsageError
from nox_native.base.toml_files import Table
from nox_native.project import config
from nox_native.project.engine_config import (
    CURRENT_GPU,
    parse_engine_setting,
    parse_shape_range,
    parse_sm,
)


@given(
    st.lists(st.integers(20, 199)),
    st.sampled_from(["{}{}", "{}.{}", "sm_{}{}", "SM{}{}"]),
    st.sampled_from(", "),
)
def test_every_spelling_of_a_compute_capability_means_the_same(numbers, spelling, separator):
    assert parse_sm(separator.join(spelling.format(*divmod(each, 10)) for each in numbers)) == (
        *sorted({*numbers}),
    )


@given(
    st.lists(
        st.lists(st.integers(0, 9999), min_size=3, max_size=3).map(sorted), min_size=1, max_size=5
    )
)
def test_a_range_of_shapes_survives_being_written(axes):
    shapes = tuple(zip(*axes, strict=True))
    texts = ["x".join(map(str, shape)) for shape in shapes]
    assert parse_shape_range(":".join(texts)) == shapes
    assert parse_shape_range(texts[0]) == (shapes[0],) * 3


@given(st.text("0123x:-² ", max_size=12))
def test_any_text_is_an_ordered_range_or_is_refused_by_name(text):
    try:
        shapes = parse_shape_range(text)
    except ValueError as error:
        assert repr(text) in str(error)
    else:
        assert all(list(axis) == sorted(axis) for axis in zip(*shapes, strict=True))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("engine = [{ sm = 75 }]", "`engine.model` is missing"),
        ('engine = [{ model = "a", sm = [1] }]', "no compute capability"),
        (
            'engine = [{ model = "a", shapes = { x = "4:2:8" } }]',
            "from the smallest shape to the largest",
        ),
        ('engine = [{ model = "a", shapes = { x = "1:1x1:1" } }]', "different ranks"),
        ('engine = [{ model = "a\\u0000" }]', "NUL"),
        ('engine-cache = [{ watch = "src" }]', "`engine-cache.dirs` is missing"),
        ('engine-cache = [{ dirs = [""] }]', "empty item"),
        ('engine-cache = [{ dirs = "{user_cache}/x" }]', "only a leading {user-cache}"),
        ('engine-cache = [{ dirs = "x", watch = "/src/*.rs" }]', "relative to the project"),
        ('engine-cache = [{ dirs = "x", watch = "src/**.rs" }]', "src/**/*.rs"),
    ],
)
def test_a_wrong_table_is_refused(text, says):
    with pytest.raises(UsageError) as raised:
        config.parse(Table(tomllib.loads(text), "nox-native.toml"))
    assert says in str(raised.value)


@pytest.mark.parametrize("written", ['"current"', '"Current"', '["current"]'])
def test_the_current_gpu_in_the_config(written):
    table = Table(tomllib.loads(f'model = "a"\nsm = {written}'), "nox-native.toml")
    assert parse_engine_setting(table).sm == (CURRENT_GPU,)
