import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from gaitwatch.gallery.cache_entries import read_entry, write_entry

DTYPES = st.sampled_from(["f4", "f8", "i1", "i8", "c8", "?", "U5"])
NORMAL = {"allow_subnormal": False}  # ONNX Runtime may have turned those off in this process
ARRAYS = arrays(DTYPES, array_shapes(min_dims=0, min_side=0), elements=NORMAL).map(np.transpose)


@given(st.dictionaries(st.text(), ARRAYS, max_size=3), st.integers(min_value=0))
def test_an_entry_is_read_whole_or_not_at_all(tmp_path_factory, entry, place):
    path = tmp_path_factory.getbasetemp() / "entry"
    write_entry(path, entry)
    read = read_entry(path)
    assert list(read) == list(entry)
    for name, array in entry.items():
        np.testing.assert_array_equal(read[name], array, strict=True)
    content = path.read_bytes()
    place %= len(content)
    for damaged in (content[:place], content[:place] + b"\0" + content[place:]):
        path.write_bytes(damaged)
        assert read_entry(path) is None


def test_an_entry_is_private_and_never_written_through_a_link(tmp_path):
    (tmp_path / "other").write_text("kept")
    (tmp_path / "entry").symlink_to(tmp_path / "other")
    write_entry(tmp_path / "entry", {"a": np.ones(2)})
    assert (tmp_path / "other").read_text() == "kept"
    assert (tmp_path / "entry").stat().st_mode & 0o777 == 0o600
