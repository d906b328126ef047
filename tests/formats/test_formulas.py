import pyarrow as pa

from beltrami.formats.formulas import guarded
from tests.sample_tables import FORMULAS, HARMLESS


def test_formulas_get_an_apostrophe_once():
    safe = guarded(pa.array(list(FORMULAS)))
    assert safe.to_pylist() == guarded(safe).to_pylist() == list(FORMULAS.values())


def test_other_text_and_numbers_are_unchanged():
    assert guarded(pa.array(HARMLESS)).to_pylist() == HARMLESS
