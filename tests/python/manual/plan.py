import re
import shlex
from pathlib import Path


def follow(page):
    page.fixture("monkeypatch").delenv("LONGGRAIN_PROFILE", raising=False)
    sessions = re.findall(r"```\n\$ (.*?[^\\])\n(.*?)```", page.text, re.DOTALL)
    assert len(sessions) == 2
    for line, shown in sessions:
        assert page.run(shlex.split(line.replace("\\\n", ""))) == shown

    names = page.python("lg.plan.training")
    assert names["plan"].settings.keys() == {"algorithm", "replication"}
    assert Path("plan.png").stat().st_size > 100
