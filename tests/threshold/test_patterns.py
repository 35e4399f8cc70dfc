import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from jann.threshold import pattern


@given(
    picture=arrays(bool, array_shapes(min_dims=2, max_dims=2)),
    marks=st.sampled_from([("#", "."), ("1", "0"), ("X", "_"), ("+1", "-1"), ("+", "-"), ("■", "□")]),
    ending=st.sampled_from(["\n", "\r\n", "\r", " / ", "\n\n"]),
)
def test_any_picture_is_read_back(picture, marks, ending):
    text = ending.join("".join(row) for row in np.where(picture, *marks))
    assert pattern(text, "binary", grid=picture.shape).tolist() == picture.ravel().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "\n    #...\n    .#.#  \n",
        "\ufeff#...\r\n.#.#\r\n",
        "#\u2026\n.#.#",
        "# . . .\n.\t#\u00a0.\u200b #",
        "1,-1,-1,-1\n-1,1,-1,1\n,,,",
        "1;0;0;0\n0;1;0;1",
        "1 \u22121 \u20131 -1\n-1 1 -1 +1",
        "|x|.|.|.|\n|.|X|.|x|",
        "\uff11\uff10\uff10\uff10\n0101",
    ],
)
def test_text_as_people_type_it(text):
    assert pattern(text, grid=(2, 4)).tolist() == [1, -1, -1, -1, -1, 1, -1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("#.#\n.#", "row 2 of the pattern has 2 cells, but row 1 has 3"),
        ("#.\n.o", "row 2, cell 2 of the pattern is 'o'"),
        ("# #\n# #", "gaps"),
        ("#\n #", "gaps"),
        ("1,,0\n0,,1", "gaps"),
        ("1.0 0.0\n0.0 1.0", "write 1.0 as 1"),
        ("-1-\n1-1", "both '-' and '-1'"),
        (["#."], "must be a string"),
    ],
)
def test_what_could_be_misread_is_refused(text, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        pattern(text)


def test_the_grid_is_checked():
    with pytest.raises(ValueError, match="2 rows of 3, but the grid has 3 of 2"):
        pattern("###/...", grid=(3, 2))
