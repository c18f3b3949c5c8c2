"""A rule's match, with what is known of its circumstances."""

from __future__ import annotations

from msgspec import Struct

from nox_native.diagnose import knowledge
from nox_native.diagnose.advice.setting import Setting
from nox_native.diagnose.explain.circumstances import Speaker
from nox_native.diagnose.explain.rules import LogRule
from nox_native.model.findings import Finding


class Clue(Struct, frozen=True):
    rule: LogRule
    groups: dict[str, str]
    speaker: Speaker
    setting: Setting

    @property
    def crate(self) -> str:
        return self.groups.get("crate") or self.speaker.name

    @property
    def name(self) -> str:
        """What the message says is missing."""
        return self.groups.get("name") or self.rule.name

    def fill(self, template: str, **more: str) -> str:
        update = f"`cargo update {self.crate}`" if self.crate else "`cargo update`"
        values = {
            "who": self.crate or "the build",
            "whose": self.crate or "a dependency",
            "update": update,
            "update_rust": self.setting.choose(knowledge.load("advice")["update-rust"]),
        }
        return template.format_map({**self.groups, **values, **more})

    def fix(self, code: str) -> str:
        """Return the rule's fix, or else the code's, as it fits this setting."""
        return self.fill(self.setting.choose(self.rule.fix)) or self.usual_fix(code)

    def usual_fix(self, code: str) -> str:
        usual = knowledge.load("codes")[code]
        return self.setting.choose(usual.get("fix-for", "")) or str(usual["fix"])


class Cause(Struct, frozen=True):
    finding: Finding
    """Holds no evidence yet, so that two matches of one fault are equal."""
    subject: str
    """What is wrong. Of causes with one code and subject, only the first is shown."""
