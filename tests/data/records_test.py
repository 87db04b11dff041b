import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from glt_tf.core.errors import InputError
from glt_tf.data.formats import json_text, records

NUMBERS = st.integers(-(10**18), 10**18) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=5,
)


def read(path):
    return list(records.read_records(path, "scene", marker="objects"))


@given(VALUES, st.lists(VALUES, min_size=1, max_size=3), st.booleans())
def test_a_streamed_document_reads_as_a_parsed_one(tmp_path_factory, other, values, bare):
    rows = [{"objects": value, "size": 1.5e-7} for value in values]
    document = rows if bare else {"info": other, "scenes": rows, "more": other}
    path = tmp_path_factory.getbasetemp() / "document.json"
    path.write_text(json.dumps(document, indent=1))
    parsed = read(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_text, "_SMALL_FILE", 1)
        assert read(path) == parsed
    assert [record.fields for record in parsed] == rows


def test_a_small_document_may_be_one_record_with_nan(tmp_path):
    (tmp_path / "s").write_text('{\n"objects": NaN\n}')
    assert json.dumps([record.fields for record in read(tmp_path / "s")]) == '[{"objects": NaN}]'


@pytest.mark.parametrize("small_file", [1, 1000])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "utf-32-be"])
def test_encodings(tmp_path, monkeypatch, encoding, small_file):
    monkeypatch.setattr(json_text, "_SMALL_FILE", small_file)
    (tmp_path / "s").write_text('{"scenes": [{"objects": "\u00e9"}]}', encoding)
    assert read(tmp_path / "s")[0].fields == {"objects": "\u00e9"}


def test_a_bad_byte_costs_only_the_text_that_holds_it(tmp_path):
    good = "\ufffd caf\u00e9 \\ud83d".encode()
    (tmp_path / "s").write_bytes(b'[{"objects": "caf\xe9"}, {"objects": "%s"}]' % good)
    first, second = (record.fields["objects"] for record in read(tmp_path / "s"))
    records.require_decoded(second, "it")
    with pytest.raises(InputError, match="not valid UTF-8"):
        records.require_decoded(first, "it")


@pytest.mark.parametrize("text", ["[{} {}]", "[{},]", '{"scenes" []}', "[{}] x", '{"scenes": [{}'])
def test_a_broken_document_is_refused_at_any_size(tmp_path, monkeypatch, text):
    (tmp_path / "s").write_text(text)
    with pytest.raises(InputError, match=r"line 1, column \d+: invalid JSON"):
        read(tmp_path / "s")
    monkeypatch.setattr(json_text, "_SMALL_FILE", 1)
    with pytest.raises(InputError, match=r"after \d scenes: invalid JSON"):
        read(tmp_path / "s")
