from hypothesis import given
from hypothesis import strategies as st

from nox_native.project import cfg

LINUX = ["unix", 'target_os="linux"', 'target_arch="x86_64"']
# Each condition comes with its value on Linux.
_OPTIONS = [
    *(("unix", True), ("windows", False), ("true", True), ("false", False)),
    *(('target_os = "linux"', True), ('target_arch="s390x"', False), ('a = "unix, ("', False)),
]


def _combined(inner):
    def joined(name, operator):
        def join(parts, comma):
            text = ", ".join(text for text, _ in parts) + (comma if parts else "")
            return f"{name}({text})", operator(value for _, value in parts)

        return st.builds(join, st.lists(inner, max_size=3), st.sampled_from(["", ","]))

    negated = inner.map(lambda part: (f"not( {part[0]} )", not part[1]))
    return joined("all", all) | joined("any", any) | negated


@given(st.recursive(st.sampled_from(_OPTIONS), _combined))
def test_a_condition_has_the_value_of_its_parts(condition):
    text, value = condition
    assert cfg.holds(f"cfg({text})", LINUX) is value


@given(st.lists(st.sampled_from(["cfg", "not", "all", "(", ")", ",", "=", '"', "windows"])))
def test_any_text_gets_an_answer(tokens):
    assert cfg.holds(f"cfg(all(windows, {' '.join(tokens)}", []) is False
