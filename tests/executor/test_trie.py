import pytest

from graphdsl.executor.trie import WIDTH, Trie


@pytest.mark.parametrize("size", [0, 1, WIDTH, WIDTH + 1, WIDTH**2, WIDTH**2 + 1])
def test_a_trie_grows_and_shrinks_across_its_levels(size):
    before = Trie.of(range(size))
    longer = before.appended("a").appended("b")
    changed = longer.replaced(0, "first").without_last().appended("c")
    assert list(before.items()) == list(range(size))
    assert [longer.at(index) for index in range(longer.size)] == [*range(size), "a", "b"]
    assert list(changed.items()) == ["first", *[*range(size), "a"][1:], "c"]
