import pytest

import graphdsl as gd


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda ops, w: f"{w}_x", id="returned"),
        pytest.param(lambda ops, w: w + str(w), id="str"),
        pytest.param(lambda ops, w: ops.io.read_file("data/%s.png" % w), id="percent"),  # noqa: UP031
        pytest.param(lambda ops, w: w == "{}".format(w + "a"), id="format"),
        pytest.param(lambda ops, w: ops.strings.join(["a", f"{w!r}"]), id="in-a-list"),
        pytest.param(lambda ops, w: ops.strings.join([w, w], separator=f"{w}"), id="attr"),
        pytest.param(lambda ops, w: f"{ops.strings.split([w])}", id="ragged"),
        pytest.param(lambda ops, w: ops.cond(w == "a", lambda: f"{w}", lambda: w), id="branch"),
        pytest.param(lambda ops, w: f"{ops.size(w):05d}", id="with-a-spec"),
    ],
)
def test_a_formatted_operand_does_not_enter_the_graph(ops, function):
    words = ops.data.from_tensor_slices(["ash"])
    with pytest.raises(gd.errors.InvalidArgumentError, match=r"ops\.strings\.join") as caught:
        words.map(lambda word: function(ops, word))
    assert __file__ in str(caught.value)


def test_an_operand_may_be_printed_and_named_in_a_message(ops, capsys):
    def look(word):
        print(word, f"{word}")
        ops.assert_that(word != "", [f"{word} is empty"])
        return word + " <Operand other:0 string[]>"

    assert len(list(ops.data.from_tensor_slices(["ash"]).map(look))) == 1
    assert capsys.readouterr().out == "<Operand arg:0 string[]> <Operand arg:0 string[]>\n"
