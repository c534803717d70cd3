import runpy
from pathlib import Path
from typing import get_args

import gpverify as gv
from gpverify.claims.checker import Claim

FOLDER = Path(__file__).parents[1] / "certificates"


def kinds_in(folder):
    loaded = {path.stem: gv.load(path) for path in folder.glob("*.cert")}
    return {name: (type(each.claim), each.subject) for name, each in loaded.items()}


def test_the_gallery_is_proved_and_has_every_kind_of_claim():
    assert {kind for kind, _ in kinds_in(FOLDER).values()} == set(get_args(Claim))
    assert max(path.stat().st_size for path in FOLDER.glob("*.cert")) < 50_000


def test_the_gallery_can_be_regenerated(tmp_path):
    runpy.run_path(str(FOLDER / "regenerate.py"))["write_gallery"](tmp_path)
    assert kinds_in(tmp_path) == kinds_in(FOLDER)
